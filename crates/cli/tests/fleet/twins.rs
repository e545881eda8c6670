//! Restores of a Cluster that already runs on the target, in another namespace.

use ferry_api::mover::{Adaptation, Operation, RestoreRequest, State};
use ferry_sandbox::{RelayedRequest, Snapshot};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::wire::interrupt_restore;
use crate::rig::{Case, assert_state, blockers, is_paused, keep_paused, restore_request, succeeded};

/// Restores a fleet under its own namespace. Returns the backup, and a request to restore it under the case's other.
async fn restore_once(case: &Case) -> (TempDir, RestoreRequest) {
    case.seed(1).await;
    let directory = case.backed_up().await;
    succeeded(&case.setup().start().run_restore(restore_request(&directory)).await);
    let elsewhere = Adaptation { namespace: case.target_namespace.clone(), ..Default::default() };
    let again = RestoreRequest { adaptation: Some(elsewhere), ..restore_request(&directory) };
    (directory, again)
}

#[track_caller]
fn assert_blocked(operation: &Operation) {
    assert_eq!(blockers(operation), ["ENDPOINT_IN_USE wc0000"], "it ended as {:?}", operation.state());
}

#[tokio::test]
async fn a_second_restore_of_a_running_cluster_is_refused() {
    let case = Case::new().await.renamed();
    let (_directory, again) = restore_once(&case).await;

    let second = case.setup().start().run_restore(again).await;
    assert_blocked(&second);
    assert_state(&second, State::Failed);
    assert!(case.on_target().await.is_empty());
}

#[tokio::test]
async fn a_drill_beside_a_running_cluster_passes_but_cannot_be_resumed() {
    let case = Case::new().await.renamed();
    let (_directory, again) = restore_once(&case).await;
    let mover = case.setup().start();
    let drill = mover.run_restore(RestoreRequest { handover: keep_paused(), ..again }).await;
    assert_state(&drill, State::Held);

    assert_blocked(&mover.resume(&drill.id).await);
    assert!(is_paused(&case.on_target().await));
}

#[tokio::test]
async fn a_committed_restore_does_not_unpause_beside_a_twin_that_began_to_run_while_it_was_interrupted() {
    let case = Case::new().await.renamed();
    let (_directory, again) = restore_once(&case).await;
    let first = Snapshot::take(&case.target, &case.namespace).await.unwrap();
    let twin = first.get("Cluster", "wc0000").unwrap();
    case.target.patch(twin, &json!({"spec": {"paused": true}})).await.unwrap();
    let unpauses = |write: &RelayedRequest| write.body.pointer("/spec/paused").is_some_and(|paused| paused != true);
    let id = interrupt_restore(&case, again, unpauses).await;
    case.target.patch(twin, &json!({"spec": {"paused": false}})).await.unwrap();

    assert_blocked(&case.setup().start().resume(&id).await);
    assert!(is_paused(&case.on_target().await));
}
