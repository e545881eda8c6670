//! What is stored of an operation.

use std::fs;
use std::path::Path;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{ListOperationsRequest, State};
use ferry_cluster::{KubeconfigSource, RecordState, Records, Registry, Revision};
use serde_json::{Value, json};

use crate::rig::Case;

const FORMAT_1: &str = include_str!("../../../../services/mover/tests/fixtures/record-format-1.json");
/// Records that a release has written. They stand for what users have stored, so they are never written again.
const RECORDS: &str = "../../services/mover/tests/fixtures/records";

#[tokio::test]
async fn a_record_in_format_1_opens_at_every_checkpoint() {
    // The name, the kind of operation, its state, and whether it is committed.
    let expected = [
        ("checking", "move", State::Running, false),
        ("preparing", "move", State::Running, false),
        ("prepared", "move", State::Running, false),
        ("committed", "move", State::Running, true),
        ("handing-over", "move", State::Running, true),
        ("done", "move", State::Running, true),
        ("undoing", "move", State::Running, false),
        ("undone", "move", State::Running, false),
        ("second-wave", "move", State::Running, false),
        ("held-move", "move", State::Held, true),
        ("held-drill", "restore", State::Held, false),
        ("interrupted-backup", "backup", State::Running, true),
    ];
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(RECORDS);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), expected.len(), "a fixture is not tested");

    let case = Case::new().await;
    case.target.create_namespace(&case.state_namespace).await.unwrap();
    let mover = case.setup().start();
    for (name, kind, state, committed) in expected {
        let text = fs::read_to_string(directory.join(format!("{name}.json"))).unwrap();
        let mut record: Value = serde_json::from_str(&text).unwrap();
        record["metadata"]["namespace"] = case.state_namespace.clone().into();
        let record = case.target.create(&record).await.unwrap();
        let id = record["metadata"]["name"].as_str().unwrap().strip_prefix("ferry-operation-").unwrap();

        let operation = mover.get(id).await.unwrap_or_else(|| panic!("{name} does not open"));
        let actual_kind = match operation.request.as_ref().unwrap() {
            Request::Move(_) => "move",
            Request::Backup(_) => "backup",
            Request::Restore(_) => "restore",
            Request::Providers(_) => "providers",
        };
        assert_eq!((actual_kind, operation.state(), operation.committed), (kind, state, committed), "{name}");
        // Several fixtures are of one operation.
        case.target.delete(&record).await.unwrap();
    }
}

#[tokio::test]
async fn a_record_in_format_1_opens_and_a_finished_one_expires() {
    let case = Case::new().await;
    case.target.create_namespace(&case.state_namespace).await.unwrap();
    let mut record: Value = serde_json::from_str(FORMAT_1).unwrap();
    record["metadata"]["namespace"] = case.state_namespace.clone().into();
    record["data"]["heartbeat"] = "2020-01-01T00:00:00Z".into();
    let record = case.target.create(&record).await.unwrap();
    let id = record["metadata"]["name"].as_str().unwrap().strip_prefix("ferry-operation-").unwrap();

    // Any operation that ends removes the expired records.
    let mover = case.setup().start();
    let expire = async || {
        let other = case.another().await;
        other.seed(1).await;
        assert_eq!(mover.run_move(other.move_request()).await.state(), State::Succeeded);
    };
    expire().await;
    let operation = mover.get(id).await.unwrap();
    assert_eq!((operation.state(), operation.committed), (State::Running, true));
    case.target.patch(&record, &json!({"metadata": {"labels": {"ferry.dev/finished": "true"}}})).await.unwrap();
    expire().await;
    assert_eq!(mover.get(id).await, None);
    assert_eq!(
        mover.client().list_operations(ListOperationsRequest::default()).await.unwrap().into_inner().operations.len(),
        2
    );
}

#[tokio::test]
async fn a_record_larger_than_a_config_map_is_kept_in_parts_and_leaves_none_behind() {
    let case = Case::new().await;
    let source = KubeconfigSource { path: Some(case.planes.source.kubeconfig().into()), context: None };
    let cluster = Registry::new([("source".into(), source)]).connect("source").await.unwrap();
    let records = Records::new(cluster, &case.namespace, "sample");
    let revision = |body| Revision { format: 1, summary: "", body: Some(body), standing: RecordState::Held };
    let mut large = vec![0; 2 << 20];
    fastrand::Rng::with_seed(1).fill(&mut large);

    let head = records.create("a", "first", revision(b"small")).await.unwrap();
    let head = records.update(&head, "first", revision(&large)).await.unwrap();
    assert!(records.body(&head).await.unwrap() == Some(large.clone()));
    assert_eq!(case.on_source().await.len(), 4);

    let taken = records.take(&head, "second").await.unwrap();
    assert!(records.update(&head, "first", revision(b"late")).await.is_err());
    let head = records.update(&taken, "second", revision(b"small")).await.unwrap();
    assert_eq!(records.body(&head).await.unwrap().unwrap(), b"small");
    assert_eq!(case.on_source().await.len(), 1);
}
