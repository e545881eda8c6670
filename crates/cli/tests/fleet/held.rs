//! What it takes to unpause an operation that was to keep its Clusters paused, or that died about to unpause them.

use ferry_api::mover::{MoveRequest, Operation, RestoreRequest, State};
use ferry_sandbox::{Method, RelayedRequest, Snapshot};
use serde_json::{Value, json};

use crate::rig::wire::{creates_a_machine, deletes_a_machine, interrupt_move, interrupt_restore};
use crate::rig::{Case, PAUSED, assert_state, blockers, is_paused, keep_paused, restore_request, succeeded};

const WORKER: &str = "wc0000-md-0-0";

fn held_move(case: &Case) -> MoveRequest {
    MoveRequest { handover: keep_paused(), ..case.move_request() }
}

async fn assert_nothing_runs_on_target(case: &Case) {
    let copies = case.on_target().await;
    assert!(is_paused(&copies), "the Cluster is not paused");
    // The class runs already: Cluster API accepts a Cluster only once its class has been reconciled.
    let set = copies.get("ClusterResourceSet", "cni").unwrap();
    assert!(set["metadata"]["annotations"][PAUSED].is_string(), "the ClusterResourceSet runs");
}

async fn assert_held(case: &Case, operation: &Operation, id: &str) {
    assert_state(operation, State::Held);
    assert_eq!(operation.id, id);
    assert_nothing_runs_on_target(case).await;
}

async fn assert_stopped_for_the_worker(case: &Case, operation: &Operation) {
    assert_state(operation, State::Stopped);
    assert!(blockers(operation).contains(&format!("COPY_LOST {WORKER}")), "{:?}", operation.findings);
    assert_nothing_runs_on_target(case).await;
}

/// The Machine's finalizer keeps it terminating.
async fn begin_to_delete_the_worker(case: &Case, fleet: &Snapshot) {
    case.target.delete(fleet.get("Machine", WORKER).unwrap()).await.unwrap();
}

#[tokio::test]
async fn resuming_an_interrupted_move_holds_it_and_only_resuming_it_again_unpauses() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let id = interrupt_move(&case, held_move(&case), creates_a_machine).await;

    let mover = case.setup().start();
    assert_held(&case, &mover.resume(&id).await, &id).await;
    succeeded(&mover.resume(&id).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn rerunning_an_interrupted_move_without_keep_paused_holds_it_and_only_the_next_rerun_unpauses() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let id = interrupt_move(&case, held_move(&case), deletes_a_machine).await;

    let mover = case.setup().start();
    assert_held(&case, &mover.run_move(case.move_request()).await, &id).await;
    succeeded(&mover.run_move(case.move_request()).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn resuming_an_interrupted_drill_holds_it() {
    let case = Case::new().await;
    case.seed(1).await;
    let directory = case.backed_up().await;
    let drill = RestoreRequest { handover: keep_paused(), ..restore_request(&directory) };
    let id = interrupt_restore(&case, drill, creates_a_machine).await;

    assert_held(&case, &case.setup().start().resume(&id).await, &id).await;
}

#[tokio::test]
async fn rerunning_an_interrupted_drill_without_keep_paused_holds_it() {
    let case = Case::new().await;
    case.seed(1).await;
    let directory = case.backed_up().await;
    let drill = RestoreRequest { handover: keep_paused(), ..restore_request(&directory) };
    let id = interrupt_restore(&case, drill, creates_a_machine).await;

    assert_held(&case, &case.setup().start().run_restore(restore_request(&directory)).await, &id).await;
}

#[tokio::test]
async fn a_held_move_is_never_unpaused_while_a_machine_is_terminating() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let mover = case.setup().start();
    let id = mover.run_move(held_move(&case)).await.id;
    begin_to_delete_the_worker(&case, &fleet).await;

    for _ in 0..2 {
        assert_stopped_for_the_worker(&case, &mover.resume(&id).await).await;
    }
}

#[tokio::test]
async fn a_held_move_stops_once_for_a_missing_machine_and_then_goes_on_without_it() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let mover = case.setup().start();
    let id = mover.run_move(held_move(&case)).await.id;
    // Dependents first, so that the garbage collector leaves none of them terminating.
    for kind in ["Secret", "KubeadmConfig", "DevMachine", "Machine"] {
        let object = fleet.get(kind, WORKER).unwrap();
        case.target.patch(object, &json!({"metadata": {"finalizers": null}})).await.unwrap();
        case.target.delete(object).await.unwrap();
    }

    assert_stopped_for_the_worker(&case, &mover.resume(&id).await).await;
    succeeded(&mover.resume(&id).await);
    let mut rest = fleet.clone();
    rest.retain(|object| object["metadata"]["name"] != WORKER);
    case.assert_moved(&rest).await;
}

#[tokio::test]
async fn a_move_that_died_just_before_its_first_unpause_checks_the_target_again() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let unpauses = |write: &RelayedRequest| {
        !write.path.contains("/clusterclasses/")
            && write.body["metadata"]["annotations"].get("ferry.dev/paused-by") == Some(&Value::Null)
    };
    let id = interrupt_move(&case, case.move_request(), unpauses).await;
    begin_to_delete_the_worker(&case, &fleet).await;

    assert_stopped_for_the_worker(&case, &case.setup().start().resume(&id).await).await;
}

#[tokio::test]
async fn a_machine_deleted_under_a_cluster_that_already_runs_is_left_to_its_controller() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let unlocks = |write: &RelayedRequest| write.method == Method::DELETE && write.path.contains("/leases/");
    let id = interrupt_move(&case, case.move_request(), unlocks).await;
    assert!(!is_paused(&case.on_target().await));
    begin_to_delete_the_worker(&case, &fleet).await;

    succeeded(&case.setup().start().resume(&id).await);
    let differences = fleet.differences(&case.on_target().await);
    assert_eq!(differences, [format!("Machine/{WORKER} differs in metadata.deletionTimestamp")]);
}
