//! A plain backup that is killed, or that a provider never lets go on.

use std::path::Path;

use ferry_api::mover::{BackupRequest, CancelOperationRequest, State};
use serde_json::json;

use super::shelf::{Shelf, run};
use crate::rig::{Case, assert_state, eventually, is_paused};

/// A backup that waits under a block for longer than any test runs.
pub fn patient_backup(case: &Case, directory: &Path) -> BackupRequest {
    let mut request = case.backup_request(directory);
    request.settling.as_mut().unwrap().timeout = Some(pbjson_types::Duration { seconds: 3600, nanos: 0 });
    request
}

#[tokio::test]
async fn a_killed_backup_shows_its_pauses_and_a_stuck_block_does_not_stop_the_next() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    case.block_move(&case.seed(2).await, true).await;
    let before = case.on_source().await;
    let (source, state) = (case.planes.source.kubeconfig(), format!("--state-namespace {}", case.state_namespace));
    let list = format!("operations list --kubeconfig {} {state}", source.display());

    let (mover, directory) = (case.setup().start(), tempfile::tempdir().unwrap());
    let id = mover.start_backup(patient_backup(&case, directory.path())).await;
    eventually("the pause", async || is_paused(&case.on_source().await).then_some(())).await;
    run(&list).await.assert(0, "running (2 Clusters paused)");
    drop(mover);

    // Spares the test half a minute of silence. A heartbeat that was on its way may undo it once.
    let listed = eventually("a dead mover", async || {
        let records = case.source.list("v1", "ConfigMap", &case.state_namespace).await.unwrap();
        let record = records.iter().find(|it| it["data"]["heartbeat"].is_string()).unwrap();
        case.source.patch(record, &json!({"data": {"heartbeat": "2020-01-01T00:00:00Z"}})).await.unwrap();
        Some(run(&list).await).filter(|listed| listed.stdout.contains("dead"))
    });
    let listed = listed.await;
    listed.assert(0, "running (its mover is dead, 2 Clusters paused)");
    listed.assert(0, "To lift its pauses:");
    listed.assert(0, &format!("operations cancel {id} --kubeconfig {} {state}", source.display()));

    // This mover's lease is shorter than the command's.
    let mover = case.setup().start();
    mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
    assert_state(&mover.ended(&id).await, State::Cancelled);
    case.assert_not_moved(&before).await;

    let flags = format!("-n {} {state} --settle 100ms --settle-timeout 1s", case.namespace);
    shelf.backup(source, &flags).await.assert(0, "wc0000: it still has the block-move annotation");
    assert_eq!(shelf.newest().len(), before.len());
    case.assert_not_moved(&before).await;
}
