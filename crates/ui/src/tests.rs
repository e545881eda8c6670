//! The server's answers to single requests. The page itself is tested in a browser, with the CLI's tests.

use std::collections::BTreeSet;
use std::path::Path;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request, StatusCode};
use serde_json::Value;
use tower::ServiceExt;

use super::*;

const HOST: (&str, &str) = ("host", "127.0.0.1:7000");

fn no_services() -> Services {
    let advice = || "give it an address".to_owned();
    Services { discovery: Err(advice()), inventory: Err(advice()), mover: Err(advice()), runtimes: Err(advice()) }
}

/// `TOKEN` in a header stands for the right token.
async fn send(method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (StatusCode, HeaderMap, String) {
    let shared = Shared {
        services: no_services(),
        session: Session::default(),
        command: CommandLine::default(),
        token: Token::new(),
        visited: Notify::new(),
    };
    let mut request = Request::builder().method(method).uri(path);
    for (name, value) in headers {
        request = request.header(*name, value.replace("TOKEN", shared.token.reveal()));
    }
    let request = request.body(Body::from(body.to_owned())).unwrap();
    let (head, body) = router(Arc::new(shared)).oneshot(request).await.unwrap().into_parts();
    (head.status, head.headers, String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap())
}

#[tokio::test]
async fn a_call_needs_the_token_in_its_header() {
    for (header, status) in [
        (("authorization", "Bearer TOKEN"), 200),
        (("authorization", "Bearer TOKEN0"), 401),
        (("authorization", "Bearer "), 401),
        (("cookie", "token=TOKEN"), 401),
    ] {
        assert_eq!(send("POST", "/api/session", &[HOST, header], "{}").await.0, status, "{header:?}");
    }
}

#[tokio::test]
async fn the_token_is_no_use_under_another_name_or_from_another_origin() {
    for (host, origin, status) in [
        ("127.0.0.1:7000", "http://127.0.0.1:7000", 200),
        ("localhost:9", "http://localhost:9", 200),
        ("[::1]:7000", "http://[::1]:7000", 200),
        ("127.0.0.1:7000", "http://127.0.0.1:7001", 403),
        ("127.0.0.1:7000", "http://localhost:7000", 403),
        ("127.0.0.1:7000", "null", 403),
        ("rebound.example:7000", "http://rebound.example:7000", 403),
        ("127.0.0.1.example:7000", "http://127.0.0.1.example:7000", 403),
        ("localhost.example", "http://localhost.example", 403),
        ("", "http://", 403),
    ] {
        let headers = [("host", host), ("origin", origin), ("authorization", "Bearer TOKEN")];
        assert_eq!(send("POST", "/api/session", &headers, "{}").await.0, status, "{host} {origin}");
    }
    assert_eq!(send("GET", "/", &[("host", "rebound.example:7000")], "").await.0, 403);
}

#[tokio::test]
async fn every_answer_is_confined_and_none_is_shared() {
    let preflight = [HOST, ("origin", "http://127.0.0.1:7001"), ("access-control-request-method", "POST")];
    for (method, path, headers) in [
        ("GET", "/", &[HOST][..]),
        ("GET", "/nothing", &[HOST]),
        ("POST", "/api/session", &[HOST, ("authorization", "Bearer TOKEN")]),
        ("OPTIONS", "/api/session", &preflight),
    ] {
        let (_, headers, _) = send(method, path, headers, "").await;
        assert!(headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"), "{path}");
        assert_eq!(headers["referrer-policy"], "no-referrer");
        assert!(!headers.keys().any(|name| name.as_str().starts_with("access-control") || name == "set-cookie"));
    }
}

#[tokio::test]
async fn of_all_the_rpcs_in_the_contracts_only_nine_reads_are_offered() {
    let mut offered = Vec::new();
    for service in ["discovery", "inventory", "mover", "runtime"] {
        let path = format!("{}/../../proto/ferry/{service}/v1/{service}.proto", env!("CARGO_MANIFEST_DIR"));
        let contract = std::fs::read_to_string(path).unwrap();
        for name in contract.lines().filter_map(|line| line.trim().strip_prefix("rpc ")?.split('(').next()) {
            let headers = [HOST, ("authorization", "Bearer TOKEN")];
            let (_, _, line) = send("POST", &format!("/api/{service}/{name}"), &headers, "{}").await;
            if serde_json::from_str::<Value>(&line).unwrap()["error"]["reason"] != "NOT_OFFERED" {
                offered.push(name.to_owned());
            }
        }
    }
    let reads = "StreamGraph ListProviders CompareClusters ListBackups GetOperation StreamOperationObjects \
                 ListOperations WatchOperation ListRuntimes";
    assert_eq!(offered.join(" "), reads);
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused() {
    let (headers, body) = ([HOST, ("authorization", "Bearer TOKEN")], " ".repeat(MAX_REQUEST_BYTES + 1));
    assert_eq!(send("POST", "/api/session", &headers, &body).await.0, 413);
}

#[test]
fn every_file_of_the_page_is_in_the_binary() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets");
    let (mut pending, mut files) = (vec![root.clone()], BTreeSet::new());
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => drop(files.insert(path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned())),
        }
    }
    assert_eq!(files, assets::FILES.iter().map(|(name, _)| name.to_string()).collect());
}
