//! What the page says of operations that have ended, and of the servers behind it.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::browser::Browser;
use super::stage::{View, cluster_flags, run};
use crate::rig::Case;
use crate::rig::script::reply;

/// The objects of one Cluster that `Case::seed` makes, and those that all its Clusters share.
const OWN: usize = 24;
const SHARED: usize = 8;

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn a_finished_operation_shows_what_it_did_whatever_becomes_of_the_clusters() {
    let case = Case::new().await;
    let (browser, fleet) = tokio::join!(Browser::start(), case.seed(2));
    assert_eq!(fleet.len(), 2 * OWN + SHARED);
    let source = Relay::start(&case.planes.source, async |_| Fault::None).await.unwrap();
    let flags = cluster_flags(&case, source.kubeconfig(), case.planes.target.kubeconfig());
    let mut view = View::start(flags.split(' ')).await;
    let [backup, first_move] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());

    let directory = tempfile::tempdir().unwrap();
    let options = format!("-n {} --state-namespace {} --settle 100ms", case.namespace, case.state_namespace);
    let places = format!("--kubeconfig={} --directory={}", source.kubeconfig().display(), directory.path().display());
    run(&format!("backup {places} {options} --request-id {backup}")).await.assert(0, "Backed up");
    case.add("Secret", "after-the-backup", &[fleet.get("Cluster", "wc0001").unwrap()]).await;
    let shows_the_backup = async || {
        browser.open(&view.link_to(&format!("/operations/{backup}"))).await;
        browser.shows_exactly(".legend li", &format!("Saved {}", fleet.len())).await;
        assert_eq!(browser.figure("Objects").await, format!("{0}: {0} saved", fleet.len()));
    };
    shows_the_backup().await;

    // The first move copies what the Clusters share. The second takes that from the source.
    case.move_with(&["--cluster", "wc0000", "--request-id", &first_move]).await.assert(0, "Moved");
    case.move_with(&[]).await.assert(0, "Moved");
    case.target.delete(fleet.get("Secret", "wc0000-proxy").unwrap()).await.unwrap();
    let shows_the_move = async || {
        browser.open(&view.link_to(&format!("/operations/{first_move}"))).await;
        browser.shows_exactly(".legend li", &format!("Moved {OWN}\nCopied {SHARED}")).await;
        assert_eq!(browser.figure("Objects").await, format!("{0}: {0} created, {OWN} deleted", OWN + SHARED));
        assert_eq!(browser.text(".card-top").await, "wc0000\nShared and other");
    };
    shows_the_move().await;
    browser.shows(".route", case.planes.target.server().trim_start_matches("https://")).await;
    shows_the_backup().await;

    // The backup's record is on the source, and those of the moves are on the target.
    browser.open(&view.link_to("/operations")).await;
    browser.shows("tbody", "Backup").await;
    drop(source);
    browser.shows(".notice", "This list is incomplete").await;
    assert_eq!(browser.text(".row-link").await, format!("Move of {0}\nMove of wc0000 in {0}", case.namespace));
    shows_the_move().await;

    forget_objects(&case, &first_move).await;
    browser.command("/refresh", json!({})).await;
    browser.shows(".notes", "Its objects were not recorded").await;
    assert_eq!(browser.figure("Objects").await, format!("{0}: {0} created, {OWN} deleted", OWN + SHARED));
    assert_eq!(browser.text(".legend li, .card").await, "");

    browser.shows("#connection", "Connected").await;
    view.child.kill().await.unwrap();
    browser.shows_exactly("#connection", "Disconnected").await;
    browser.shows("#outage [role=alert]", "start it again and open its new link").await;
    browser.assert_no_errors().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn a_move_that_fails_in_its_second_wave_says_what_stays_moved_at_every_width() {
    let case = Case::new().await;
    let (browser, _) = tokio::join!(Browser::start(), case.seed(3));
    let refuse = async |request: RelayedRequest| {
        let is_of_second = request.body["metadata"]["name"].as_str().is_some_and(|name| name.starts_with("wc0001"));
        let is_machine = request.method == Method::POST && request.path.ends_with("/machines");
        if request.is_write() && is_machine && is_of_second { reply(422, "over quota") } else { Fault::None }
    };
    let target = Relay::start(&case.planes.target, refuse).await.unwrap();
    let flags = cluster_flags(&case, case.planes.source.kubeconfig(), target.kubeconfig());
    let namespace = &case.namespace;
    let line = format!("move {flags} -n {namespace} --wave-size 1 --settle 100ms");
    run(&line).await.assert(1, "over quota");

    let view = View::start(flags.split(' ')).await;
    browser.open(&view.link).await;
    browser.shows("tbody", "1 of 3 waves moved").await;
    browser.assert_readable("operations").await;

    browser.open(&view.link_to("/operations/latest")).await;
    browser.shows("[role=alert]", "The move has failed in wave 2 of 3").await;
    let expected = [
        "Wave 1 of 3 stays moved".into(),
        format!("Moved: Cluster {namespace}/wc0000"),
        format!("Not moved: Cluster {namespace}/wc0001, Cluster {namespace}/wc0002"),
        "To go on, run the same command again. It carries on with the rest.".into(),
    ];
    browser.shows_exactly(".notice.warn :is(strong, .line)", &expected.join("\n")).await;
    assert_eq!(browser.figure("Last phase").await, "Undo: 1 wave committed");
    browser.shows_exactly(".legend li", &format!("Moved {OWN}\nCopied {SHARED}\nNot moved {OWN}")).await;
    assert_eq!(browser.figure("Objects").await, format!("{}: {} copied or moved", 2 * OWN + SHARED, OWN + SHARED));
    browser.assert_readable("failed-wave").await;
    browser.click(".card").await;
    browser.shows("dialog[open]", "Machine").await;
    browser.assert_readable("drawer").await;
    browser.assert_no_errors().await;
}

/// Makes a record on the target what a release without the list of objects would have left.
async fn forget_objects(case: &Case, id: &str) {
    let metadata = json!({"name": format!("ferry-operation-{id}"), "namespace": case.state_namespace});
    let name = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let record = case.target.get(&name).await.unwrap().unwrap();
    let compressed = BASE64_STANDARD.decode(record["binaryData"]["body"].as_str().unwrap()).unwrap();
    let mut body: Value = serde_json::from_reader(GzDecoder::new(&compressed[..])).unwrap();
    body["journal"].as_object_mut().unwrap().remove("objects").unwrap();

    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body.to_string().as_bytes()).unwrap();
    let patch = json!({"binaryData": {"body": BASE64_STANDARD.encode(encoder.finish().unwrap())}});
    case.target.patch(&record, &patch).await.unwrap();
}
