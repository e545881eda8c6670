//! Objects that leave no room for Ferry's marks, or that the target will not take as they are.

use ferry_api::mover::{Handover, MoveRequest, State};
use ferry_sandbox::{Method, RelayedRequest, Snapshot};
use serde_json::{Value, json};

use crate::rig::script::{Script, on, reply};
use crate::rig::wire::interrupt_move;
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::WORKERS;
use crate::rig::{Case, assert_state, in_time, reasons, succeeded};

/// A Machine with a finalizer and no annotations.
const WORKER: &str = "wc0000-md-0-0";
/// Of all keys and values together.
const ANNOTATION_BYTES: usize = 256 << 10;
const ETCD_REQUEST_BYTES: usize = 1536 << 10;

async fn seed_with_full_annotations(case: &Case) -> Snapshot {
    let fleet = case.seed(1).await;
    let key = "example.com/filler";
    let full = json!({"metadata": {"annotations": {key: "x".repeat(ANNOTATION_BYTES - key.len())}}});
    case.source.patch(fleet.get("Machine", WORKER).unwrap(), &full).await.unwrap();
    case.on_source().await
}

/// Pads an object's spec until etcd would take hardly a byte more.
async fn fill_to_etcds_limit(case: &Case, object: &Value) {
    let mut fits = ETCD_REQUEST_BYTES - (8 << 10);
    let mut too_large = ETCD_REQUEST_BYTES;
    while too_large - fits > 4 {
        let size = fits.midpoint(too_large);
        match case.source.patch(object, &json!({"spec": {"filler": "x".repeat(size)}})).await {
            Ok(_) => fits = size,
            Err(_) => too_large = size,
        }
    }
}

#[tokio::test]
async fn a_machine_whose_annotations_are_full_moves_whole() {
    let case = Case::new().await;
    let before = seed_with_full_annotations(&case).await;
    succeeded(&case.setup().start().run_move(case.move_request()).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_machine_whose_annotations_are_full_keeps_its_finalizers_across_a_crash_after_the_strip() {
    let case = Case::new().await;
    let before = seed_with_full_annotations(&case).await;
    let deletes_it =
        |write: &RelayedRequest| write.method == Method::DELETE && write.path.ends_with(&format!("/machines/{WORKER}"));
    interrupt_move(&case, case.move_request(), deletes_it).await;

    succeeded(&case.setup().start().run_move(case.move_request()).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_machine_at_etcds_size_limit_moves_whole_or_fails_before_the_commit() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    fill_to_etcds_limit(&case, fleet.get("Machine", WORKER).unwrap()).await;
    let before = case.on_source().await;
    assert!(before.get("Machine", WORKER).unwrap()["spec"]["filler"].is_string());

    let operation = in_time("the end of the move", case.setup().start().run_move(case.move_request())).await;
    if !operation.committed {
        assert_state(&operation, State::Failed);
        return case.assert_not_moved(&before).await;
    }
    succeeded(&operation);
    assert!(case.on_source().await.is_empty());
    // An API server drops the field managers of an object that is too large with them.
    let mut differences = before.differences(&case.on_target().await);
    differences.retain(|it| !it.starts_with(&format!("Machine/{WORKER} differs in metadata.managedFields")));
    assert_eq!(differences, [""; 0]);
}

#[tokio::test]
async fn with_leave_source_a_late_object_that_the_target_refuses_stays_behind_and_the_move_ends() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "DELETE machines/wc0000-md-0-0"), async |world| {
        world.create_under(("MachineDeployment", WORKERS), "Secret", "late", json!({"data": {"a": "Yg=="}})).await;
    });
    script.fail(usize::MAX, on(Target, "POST secrets/late"), reply(422, "over quota"));

    let handover = Some(Handover { leave_source: true, ..Default::default() });
    let operation = script.run(MoveRequest { handover, ..case.move_request() }).await;
    succeeded(&operation);
    assert!(reasons(&operation).contains(&"SOURCE_LEFT"), "{:?}", operation.findings);
    assert!(script.world.runs(Target, "wc0000").await);
    assert!(script.world.get(Source, "Secret", "late").await.is_some());
}

#[tokio::test]
async fn an_immutable_secret_that_is_replaced_after_the_commit_reaches_the_target() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let sealed = json!({"immutable": true, "data": {"value": "Zmlyc3Q="}});
    script.world.create_under(("Cluster", "wc0000"), "Secret", "sealed", sealed).await;
    script.once(on(Source, "").containing("committed"), async |world| world.rotate("sealed").await);
    script.assert_moves(&case).await;
}
