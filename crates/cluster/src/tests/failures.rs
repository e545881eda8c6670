use ferry_graph::Code;
use tokio::net::TcpSocket;
use tokio::time::{Instant, timeout};

use super::*;
use crate::cluster::SHORT_TIMEOUT;

async fn read_error(cluster: Cluster) -> Error {
    cluster.with_retry_timeout(A_FEW_RETRIES).reread(&object()).await.unwrap_err()
}

/// Bound but not listening, so that the port refuses connections and nobody else gets it.
async fn refusing_cluster() -> (TcpSocket, Cluster) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let cluster = connect(&format!("http://{}", socket.local_addr().unwrap()), json!({})).await.unwrap();
    (socket, cluster)
}

/// A server that answers the first message of a TLS handshake with these bytes.
async fn tls_error(answer: &'static [u8]) -> Error {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let _server = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.read(&mut [0; 4096]).await;
            let _ = stream.write_all(answer).await;
        }
    }));
    read_error(connect(&url, json!({})).await.unwrap()).await
}

#[tokio::test]
async fn what_is_too_large_is_sent_once() {
    for (code, message) in [
        (413, "Request entity too large: limit is 3145728"),
        (500, "etcdserver: request is too large"),
        (500, "rpc error: code = ResourceExhausted desc = trying to send message larger than max (3 vs. 2)"),
        (422, r#"ConfigMap "a" is invalid: metadata.annotations: Too long: may not be more than 262144 bytes"#),
    ] {
        let server = Server::always(Reply::status(code, message)).await;
        let error = server.cluster().await.short_timeout().patch(&object(), &json!({})).await.unwrap_err();
        assert!(error.is_too_large(), "{error}");
        assert_eq!(error.is_invalid(), code == 422);
        assert_eq!(error.failure_code(), Code::RequestRefused);
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn only_silence_or_a_load_balancers_error_is_no_answer() {
    for (reply, is_unanswered) in [
        (Reply::new(502, "<html>Bad Gateway</html>"), true),
        (Reply::new(503, json!({"message": "no healthy upstream"})), true),
        (Reply { delay: Duration::from_secs(3600), ..Reply::new(200, "") }, true),
        (Reply::status(503, "shutting down"), false),
        (Reply::status(401, "Unauthorized"), false),
        (Reply::new(403, "Forbidden"), false),
    ] {
        let server = Server::always(reply).await;
        let error = read_error(server.cluster().await).await;
        assert_eq!(error.is_unanswered(), is_unanswered, "{error}");
    }
}

#[tokio::test]
async fn a_server_that_answered_one_attempt_is_not_gone() {
    let mut first = Some(Reply::status(429, "busy"));
    let server = Server::start(move |_| first.take().unwrap_or(Reply::new(502, ""))).await;
    assert_eq!(read_error(server.cluster().await).await.code(), Some(429));
}

#[tokio::test]
async fn a_tls_failure_is_an_answer_and_a_dropped_handshake_is_not() {
    const HANDSHAKE_FAILURE_ALERT: &[u8] = &[21, 3, 3, 0, 2, 2, 40];
    let error = tls_error(HANDSHAKE_FAILURE_ALERT).await;
    assert_eq!(error.failure_code(), Code::KubeconfigUnusable, "{error}");
    assert!(tls_error(b"").await.is_unanswered());
}

#[tokio::test]
async fn a_first_contact_soon_gives_up_where_nothing_listens() {
    let (_socket, cluster) = refusing_cluster().await;
    let started = Instant::now();
    let error = cluster.first_contact().reread(&object()).await.unwrap_err();
    assert!(error.is_unanswered() && error.to_string().contains(cluster.server()), "{error}");
    assert!((SHORT_TIMEOUT..cluster.retry_timeout() / 2).contains(&started.elapsed()));
    assert!(cluster.last_down.borrow().is_some());
}

#[tokio::test]
async fn a_first_contact_waits_for_a_server_that_is_slow_or_busy_or_stalled() {
    let longer = SHORT_TIMEOUT + Duration::from_secs(2);
    let found = Reply::new(200, object().value());
    let slow = Server::always(Reply { delay: longer, ..found.clone() }).await;
    let started = Instant::now();
    let busy =
        Server::start(move |_| if started.elapsed() < longer { Reply::status(429, "busy") } else { found.clone() })
            .await;
    let stalled = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let read = async |url: String| connect(&url, json!({})).await.unwrap().first_contact().reread(&object()).await;

    let (from_slow, from_busy, from_stalled) = tokio::join!(
        read(slow.url()),
        read(busy.url()),
        timeout(longer, read(format!("https://{}", stalled.local_addr().unwrap())))
    );
    assert!(from_slow.unwrap().is_some());
    assert!(from_busy.unwrap().is_some());
    assert!(from_stalled.is_err(), "it gave up: {from_stalled:?}");
}

#[tokio::test]
async fn an_object_that_is_nested_too_deep_is_named_with_the_limit() {
    let deep =
        format!(r#"{{"metadata":{{"namespace":"fleet","name":"a"}},"spec":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let list = Server::always(Reply::new(200, format!(r#"{{"metadata":{{}},"items":[{deep}]}}"#))).await;
    let single = Server::always(Reply::new(200, deep)).await;
    let listed = list.cluster().await.list(&Kind::config_map(), Default::default(), Some).await.unwrap_err();
    for error in [listed, read_error(single.cluster().await).await] {
        assert!(error.to_string().ends_with("fleet/a is nested deeper than Ferry's limit of 127 levels"), "{error}");
        assert!(!error.may_pass());
    }
}
