//! gRPC-Web, and the web pages that may not use it.

use ferry_api::discovery::{StreamGraphRequest, StreamGraphResponse};
use prost::Message;
use reqwest::{Certificate, Client, Method, RequestBuilder};

use super::site::{Site, framed};
use crate::rig::{Case, Service, registering};

pub const GRAPH: &str = "/ferry.discovery.v1.DiscoveryService/StreamGraph";
const ALLOWED: &str = "https://ui.example";

fn browser(authorities: impl IntoIterator<Item = Certificate>) -> Client {
    ferry_cluster::set_up_tls();
    Client::builder().no_proxy().http1_only().tls_certs_only(authorities).build().unwrap()
}

fn call(client: &Client, url: String, message: &[u8]) -> RequestBuilder {
    client.post(url).header("content-type", "application/grpc-web+proto").body(framed(message))
}

/// A call by gRPC-Web that no client library's own timer ends.
pub fn plain_call(service: &Service, path: &str, message: &[u8]) -> RequestBuilder {
    call(&browser([]), format!("{}{path}", service.url), message)
}

/// The code with which a call without an identity is refused.
pub async fn code_over_tls(site: &Site<'_>, service: &Service, path: &str, message: &[u8]) -> String {
    let client = browser([Certificate::from_pem(&std::fs::read(site.authority.file()).unwrap()).unwrap()]);
    let response = call(&client, format!("{}{path}", service.url), message).send().await.unwrap();
    response.headers()["grpc-status"].to_str().unwrap().into()
}

/// The messages of a reply, and last its trailers.
pub fn frames(mut body: &[u8]) -> Vec<&[u8]> {
    let mut frames = Vec::new();
    while let Some(([_, length @ ..], rest)) = body.split_first_chunk::<5>() {
        let frame;
        (frame, body) = rest.split_at(u32::from_be_bytes(*length) as usize);
        frames.push(frame);
    }
    frames
}

pub fn graph_request(case: &Case) -> Vec<u8> {
    let selection = case.move_request().selection;
    StreamGraphRequest { cluster: "source".into(), selection, ..Default::default() }.encode_to_vec()
}

#[tokio::test]
async fn a_page_of_an_allowed_origin_gets_a_stream_and_no_other_page_gets_anything() {
    let case = Case::new().await;
    let (seeded, cluster) = (case.seed(0).await, registering("source", case.planes.source.kubeconfig()));
    let closed = Service::start("discovery", [&cluster]).await;
    let open = Service::start("discovery", [cluster, format!("--allow-origin={ALLOWED}/")]).await;
    let graph = |service| plain_call(service, GRAPH, &graph_request(&case));
    let preflight = |service: &Service| browser([]).request(Method::OPTIONS, format!("{}{GRAPH}", service.url));

    for refused in [
        graph(&closed).header("origin", ALLOWED),
        graph(&closed).header("origin", &closed.url),
        graph(&closed).header("host", "rebound.example"),
        preflight(&closed).header("origin", ALLOWED),
        graph(&open).header("origin", "https://ui.example.org"),
        graph(&open).header("origin", "null"),
    ] {
        let response = refused.send().await.unwrap();
        assert_eq!(response.status(), 403);
        assert!(!response.headers().contains_key("access-control-allow-origin"));
    }
    assert_eq!(graph(&closed).send().await.unwrap().status(), 200);

    let allowance = preflight(&open).header("origin", ALLOWED).send().await.unwrap();
    assert!(allowance.status().is_success());
    assert!(allowance.headers()["access-control-allow-headers"].to_str().unwrap().contains("authorization"));
    let response = graph(&open).header("origin", ALLOWED).send().await.unwrap();
    assert_eq!(response.headers()["access-control-allow-origin"], ALLOWED);
    let body = response.bytes().await.unwrap();
    let mut messages = frames(&body);
    assert!(messages.pop().unwrap().starts_with(b"grpc-status:0"));
    let nodes = messages.into_iter().flat_map(|message| StreamGraphResponse::decode(message).unwrap().nodes);
    assert_eq!(nodes.count(), seeded.iter().count());
}
