use super::*;

#[tokio::test]
async fn a_reply_may_take_longer_than_the_limit_on_silence_but_may_not_stall() {
    let found = Reply::new(200, object().value());
    let limit = Duration::from_secs(3);
    let trickling = Server::always(Reply { pause: limit / 7, ..found.clone() }).await;
    let stalling = Server::always(Reply { stays_open: true, ..found }).await;
    let read = async |server: &Server| server.cluster().await.with_retry_timeout(limit).reread(&object()).await;
    let (trickled, stalled) = tokio::join!(read(&trickling), read(&stalling));
    assert!(trickled.unwrap().is_some());
    assert!(stalled.unwrap_err().to_string().contains("silent for 3 s"));
}

#[tokio::test]
async fn crds_come_compressed_and_in_pages() {
    let server = Server::start(|request| {
        let next = if request.line.contains("continue=second") { "" } else { "second" };
        let page = Reply::new(200, json!({"metadata": {"continue": next}, "items": []}));
        Reply { is_compressed: true, ..page }
    })
    .await;
    server.cluster().await.definitions().await.unwrap();
    let is_lean = |it: &Request| it.line.contains("limit=50&") && it.headers.contains("accept-encoding: gzip");
    assert_eq!(Vec::from_iter(server.requests().iter().map(is_lean)), [true, true]);
}
