//! Two movers that want the same objects.

use std::time::Duration;

use ferry_api::mover::{CancelOperationRequest, ListOperationsRequest, State};
use ferry_sandbox::{Method, RelayedRequest};
use rustix::process::Signal;
use tonic::Code;

use crate::rig::wire::{Gate, Wire, creates_a_machine, deletes_a_machine};
use crate::rig::{Case, Finished, Setup, blockers, ferry, in_time, signal};

#[tokio::test]
async fn a_live_mover_refuses_the_same_command_and_any_other() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let gate = Gate::new(&case, creates_a_machine).await;
    let first = gate.wire.setup(&case).start();
    let id = first.start_move(case.move_request()).await;
    gate.until_reached().await;

    let second = Setup { lease: Duration::from_secs(60), state_namespace: "elsewhere".into(), ..case.setup() }.start();
    let refusal = second.client().r#move(case.move_request()).await.unwrap_err();
    assert!(refusal.code() == Code::Aborted && refusal.message().contains(&id), "{refusal}");
    let mut other = case.move_request();
    other.selection.as_mut().unwrap().namespaces.push("default".into());
    assert_eq!(blockers(&second.run_move(other).await), ["NAMESPACE_LOCKED"; 2]);

    gate.open();
    assert_eq!(first.ended(&id).await.state(), State::Succeeded);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn of_two_movers_that_both_pass_the_checks_one_works_and_the_other_is_refused() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let creates_the_state_namespace = |write: &RelayedRequest| write.path == "/api/v1/namespaces";
    let late = Gate::new(&case, creates_the_state_namespace).await;
    let early = Gate::new(&case, creates_a_machine).await;
    let (loser, winner) = (late.wire.setup(&case).start(), early.wire.setup(&case).start());
    let lost = loser.start_move(case.move_request()).await;
    late.until_reached().await;
    let won = winner.start_move(case.move_request()).await;
    early.until_reached().await;

    late.open();
    let refused = loser.ended(&lost).await;
    assert_eq!((refused.state(), blockers(&refused)), (State::Failed, vec!["NAMESPACE_LOCKED".to_owned()]));
    early.open();
    assert_eq!(winner.ended(&won).await.state(), State::Succeeded);
    case.assert_moved(&before).await;
}

/// A write that is under way when its mover freezes may still be sent, as docs/safety.md says. So none must be.
async fn until_only_the_gate_is_awaited(gate: &Gate) {
    let count = || gate.wire.writes().iter().filter(|write| !write.path.contains("ferry")).count();
    loop {
        let before = count();
        tokio::time::sleep(Duration::from_millis(500)).await;
        if count() == before {
            return;
        }
    }
}

/// Stops a real process in mid-move, lets `meanwhile` take its operation over, and continues the process.
async fn sleep_through(case: &Case, at: fn(&RelayedRequest) -> bool, meanwhile: impl AsyncFnOnce()) -> Finished {
    let gate = Gate::new(case, at).await;
    let sleeper = ferry(gate.wire.move_arguments(case)).spawn().unwrap();
    gate.until_reached().await;
    until_only_the_gate_is_awaited(&gate).await;
    signal(&sleeper, Signal::STOP);
    gate.open();
    meanwhile().await;
    let writes = gate.wire.writes().len();
    signal(&sleeper, Signal::CONT);
    let finished = Finished::of(sleeper).await;
    let late: Vec<_> = gate.wire.writes().into_iter().skip(writes).collect();
    assert!(late.iter().all(|write| write.path.contains("ferry")), "it wrote more than its lost record: {late:?}");
    finished
}

#[tokio::test]
async fn a_mover_that_sleeps_past_its_lease_writes_nothing_when_it_wakes() {
    let undone = Case::new().await;
    let finished = undone.another().await;
    let successor = |case: &Case| Setup { lease: Duration::from_secs(15), ..case.setup() }.start();
    let undo = async {
        let (case, before) = (&undone, undone.seed(1).await);
        let cancel = async || {
            let mover = successor(case);
            let listed = mover.client().list_operations(ListOperationsRequest::default()).await.unwrap().into_inner();
            let id = listed.operations[0].id.clone();
            mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
            assert_eq!(mover.ended(&id).await.state(), State::Cancelled);
        };
        sleep_through(case, creates_a_machine, cancel).await.assert(130, "ancelled");
        case.assert_not_moved(&before).await;
    };
    let finish = async {
        let (case, before) = (&finished, finished.seed(1).await);
        let repeat = async || assert_eq!(successor(case).run_move(case.move_request()).await.state(), State::Succeeded);
        sleep_through(case, deletes_a_machine, repeat).await.assert(0, "Moved");
        case.assert_moved(&before).await;
    };
    tokio::join!(undo, finish);
}

#[tokio::test]
async fn a_mover_that_wakes_after_its_successor_died_takes_over_again_and_finishes() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let gate = Gate::new(&case, deletes_a_machine).await;
    let sleeper = ferry(gate.wire.move_arguments(&case)).spawn().unwrap();
    gate.until_reached().await;
    signal(&sleeper, Signal::STOP);
    gate.open();

    let deletes_a_cluster =
        |write: &RelayedRequest| write.method == Method::DELETE && write.path.contains("/clusters/");
    let wire = Wire::cut_before(&case, deletes_a_cluster).await;
    let successor = Setup { lease: Duration::from_secs(15), ..wire.setup(&case) }.start();
    successor.start_move(case.move_request()).await;
    wire.until_cut().await;
    drop(successor);

    signal(&sleeper, Signal::CONT);
    in_time("the end of the woken mover", Finished::of(sleeper)).await.assert(0, "Moved");
    case.assert_moved(&before).await;
}
