//! What is stored of an operation.

use ferry_api::mover::{ListOperationsRequest, State};
use ferry_cluster::{KubeconfigSource, Records, Registry, Revision, Standing};
use serde_json::{Value, json};

use crate::rig::Case;

const FORMAT_1: &str = include_str!("../../../../services/mover/tests/fixtures/record-format-1.json");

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
    let revision = |body| Revision { format: 1, summary: "", body: Some(body), standing: Standing::Held };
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
