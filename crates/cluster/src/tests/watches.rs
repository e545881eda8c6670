use tokio::sync::mpsc;

use super::*;
use crate::WatchEnd;

const TIMEOUT: Duration = Duration::from_secs(30);

fn event(r#type: &str, version: &str) -> String {
    let object = json!({"metadata": {"name": "a", "resourceVersion": version}, "data": {"at": version}});
    format!("{}\n", json!({"type": r#type, "object": object}))
}

fn error_event(code: u16) -> String {
    format!("{}\n", json!({"type": "ERROR", "object": {"kind": "Status", "code": code}}))
}

/// How a watch from version 1 ends, and at which version.
async fn watch(reply: Reply) -> (WatchEnd, String) {
    let server = Server::always(reply).await;
    let mut version = "1".to_owned();
    let end = server.cluster().await.watch_deletions(&Kind::secret(), "", &mut version, TIMEOUT, drop).await;
    (end, version)
}

#[tokio::test]
async fn every_event_advances_the_version_until_the_watch_ends() {
    for (last, end, version) in [
        (event("BOOKMARK", "3"), WatchEnd::Closed, "3"),
        (error_event(504), WatchEnd::Broken, "2"),
        (event("DELETED", "3")[..20].to_owned(), WatchEnd::Broken, "2"),
        (error_event(410), WatchEnd::Refused, "2"),
        ("<html>\n".to_owned(), WatchEnd::Refused, "2"),
    ] {
        assert_eq!(watch(Reply::new(200, event("ADDED", "2") + &last)).await, (end, version.into()), "{last}");
    }
}

#[tokio::test]
async fn only_a_server_in_trouble_is_worth_another_watch() {
    for code in [401, 403, 404, 410] {
        assert_eq!(watch(Reply::status(code, "")).await.0, WatchEnd::Refused);
    }
    for code in [429, 500, 503] {
        assert_eq!(watch(Reply::status(code, "")).await.0, WatchEnd::Broken);
    }
}

#[tokio::test]
async fn a_dropped_watch_has_handed_over_the_deletions_up_to_its_version() {
    let events = event("MODIFIED", "2") + &event("DELETED", "3");
    let server = Server::always(Reply { stays_open: true, ..Reply::new(200, events) }).await;
    let cluster = server.cluster().await;
    let kind = Kind::secret();
    let (sender, mut deletions) = mpsc::unbounded_channel();
    let mut version = "1".to_owned();

    let watch = cluster.watch_deletions(&kind, "fleet", &mut version, TIMEOUT, |object| sender.send(object).unwrap());
    let watch: futures::future::BoxFuture<'_, WatchEnd> = Box::pin(watch);
    let deleted = tokio::select! {
        end = watch => panic!("{end:?}"),
        deleted = deletions.recv() => deleted.unwrap(),
    };
    assert_eq!(deleted.part(&["data", "at"]), "3");
    assert_eq!(version, "3");
    let line = &server.requests()[0].line;
    assert!(line.contains("/namespaces/fleet/secrets?") && line.contains("timeoutSeconds=30&resourceVersion=1&"));
}
