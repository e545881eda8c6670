//! Operations that outlive their callers and their movers.

use std::time::Duration;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{
    CancelOperationRequest, Handover, ListOperationsRequest, MoveRequest, Phase, ResumeOperationRequest, State,
};
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use rustix::process::Signal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tonic::Code;

use crate::rig::wire::{Gate, Wire, creates_a_machine, decides, deletes_a_machine};
use crate::rig::{Case, Finished, Setup, blockers, eventually, ferry, keep_paused, reasons, signal};

async fn is_paused(snapshot: impl Future<Output = ferry_sandbox::Snapshot>) -> Option<bool> {
    snapshot.await.get("Cluster", "wc0000").map(|cluster| cluster["spec"]["paused"] == true)
}

#[tokio::test]
async fn a_repeated_request_id_returns_the_first_operation_from_any_mover() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let request = MoveRequest { request_id: uuid::Uuid::new_v4().to_string(), ..case.move_request() };
    let first = case.setup().start();
    let (id, repeated) = tokio::join!(first.start_move(request.clone()), first.start_move(request.clone()));
    assert_eq!([&id, &repeated], [&request.request_id; 2]);
    let ended = first.ended(&id).await;
    case.assert_moved(&before).await;

    let wire = Wire::cut_before(&case, |_| true).await;
    assert_eq!(wire.setup(&case).start().run_move(request).await, ended);
    assert!(wire.writes().is_empty());
}

#[tokio::test]
async fn another_mover_takes_over_from_a_dead_one_and_watchers_carry_on() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let wire = Wire::cut_before(&case, creates_a_machine).await;
    let first = wire.setup(&case).start();
    let id = first.start_move(case.move_request()).await;
    wire.until_cut().await;
    let seen = first.get(&id).await.unwrap().sequence;
    drop(first);

    let second = case.setup().start();
    second.mover.take_over_orphans();
    let events = second.events(&id, seen).await;
    assert!(events[0].sequence > seen && matches!(events[0].event, Some(Event::Snapshot(_))), "{:?}", events[0]);
    assert!(events.is_sorted_by(|earlier, later| earlier.sequence < later.sequence));
    assert!(events.iter().any(|event| event.event == Some(Event::Phase(Phase::Delete.into()))));
    assert_eq!(second.ended(&id).await.state(), State::Succeeded);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_mover_that_shuts_down_hands_its_operation_on_without_a_wait() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let gate = Gate::new(&case, deletes_a_machine).await;
    let first = gate.wire.setup(&case).start();
    let id = first.start_move(case.move_request()).await;
    gate.until_reached().await;
    tokio::join!(first.mover.shut_down(), async { gate.open() });

    let second = Setup { lease: Duration::from_secs(3600), ..case.setup() }.start();
    assert_eq!(second.get(&id).await.unwrap().state(), State::Running);
    second.mover.take_over_orphans();
    eventually("the end", async || second.get(&id).await.filter(|it| it.state() == State::Succeeded)).await;
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn the_record_shows_a_new_phase_without_waiting_for_a_heartbeat() {
    let case = Case::new().await;
    case.seed(1).await;
    let gate = Gate::new(&case, deletes_a_machine).await;
    let first = Setup { lease: Duration::from_secs(3600), ..gate.wire.setup(&case) }.start();
    let id = first.start_move(case.move_request()).await;
    gate.until_reached().await;

    let reader = case.setup().start();
    let recorded_phase = async || Some(reader.get(&id).await?.progress?.phase());
    eventually("Delete in the record", async || recorded_phase().await.filter(|it| *it == Phase::Delete)).await;
    gate.open();
    assert_eq!(first.ended(&id).await.state(), State::Succeeded);
}

#[tokio::test]
async fn a_resume_offers_to_do_without_the_source_only_if_that_is_silent() {
    let case = Case::new().await;
    case.seed(1).await;
    let held = MoveRequest { handover: keep_paused(), ..case.move_request() };
    let id = case.setup().start().run_move(held).await.id;
    let silent = Relay::start(&case.planes.source, async |_| Fault::Reset).await.unwrap();
    let refusing =
        Relay::start(&case.planes.source, async |_| Fault::Reply { status: 403, message: "forbidden".into() })
            .await
            .unwrap();
    for (source, is_offered) in [(&silent, true), (&refusing, false)] {
        let setup = Setup { source: source.kubeconfig().into(), patience: Duration::from_secs(1), ..case.setup() };
        let request = ResumeOperationRequest { id: id.clone(), ..Default::default() };
        let refusal = setup.start().client().resume_operation(request).await.unwrap_err();
        assert_eq!(refusal.message().contains("--source-is-gone"), is_offered, "{refusal}");
    }
}

#[tokio::test]
async fn a_cancel_through_another_mover_reaches_the_one_at_work() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let mut request = case.move_request();
    request.settling.as_mut().unwrap().quiet_period = Some(pbjson_types::Duration { seconds: 3600, nanos: 0 });
    let (first, second) = (case.setup().start(), Setup { lease: Duration::from_secs(8), ..case.setup() }.start());
    let id = first.start_move(request).await;
    eventually("the pause", async || is_paused(case.on_source()).await.filter(|paused| *paused)).await;

    second.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
    assert_eq!(second.ended(&id).await.state(), State::Cancelled);
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_held_move_cannot_be_cancelled_and_is_resumed_from_the_command_line() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let arguments = case.move_arguments();
    Finished::run(ferry(arguments.iter().map(String::as_str).chain(["--keep-paused"])))
        .await
        .assert(0, "operations resume");
    assert_eq!((is_paused(case.on_source()).await, is_paused(case.on_target()).await), (None, Some(true)));

    let mover = case.setup().start();
    let id = mover
        .client()
        .list_operations(ListOperationsRequest::default())
        .await
        .unwrap()
        .into_inner()
        .operations
        .remove(0)
        .id;
    let refusal = mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);

    let clusters = arguments[1..5].iter().map(String::as_str).chain(["--state-namespace", &case.state_namespace]);
    let operations = async |words: &[&str]| {
        Finished::run(ferry(["operations"].iter().chain(words).copied().chain(clusters.clone()))).await
    };
    operations(&["list"]).await.assert(0, &id);
    operations(&["get", &id]).await.assert(0, "held");
    operations(&["resume", &id]).await.assert(0, "Moved");
    operations(&["watch", &id]).await.assert(0, "Moved");
    case.assert_moved(&before).await;
}

/// Kills a move at a write, and gives the next mover a source that never answers.
async fn lose_the_source(case: &Case, at: impl Fn(&RelayedRequest) -> bool + Send + Sync + 'static) -> (Setup, Relay) {
    let wire = Wire::cut_before(case, at).await;
    let first = wire.setup(case).start();
    first.start_move(case.move_request()).await;
    wire.until_cut().await;
    let dead = Relay::start(&case.planes.source, async |_| Fault::Reset).await.unwrap();
    (Setup { source: dead.kubeconfig().into(), patience: Duration::from_secs(2), ..case.setup() }, dead)
}

fn without_source(case: &Case) -> MoveRequest {
    MoveRequest { handover: Some(Handover { source_is_gone: true, ..Default::default() }), ..case.move_request() }
}

#[tokio::test]
async fn a_prepared_target_waits_for_its_source_until_a_user_says_that_it_is_gone() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let (setup, _dead) = lose_the_source(&case, |write| decides(write, "committed")).await;
    let mover = setup.start();
    assert_eq!(mover.client().r#move(case.move_request()).await.unwrap_err().code(), Code::Unavailable);
    assert_eq!(is_paused(case.on_target()).await, Some(true));

    let operation = mover.run_move(without_source(&case)).await;
    assert_eq!(operation.state(), State::Succeeded, "{:?}", operation.failure);
    assert_eq!(before.differences(&case.on_target().await), [""; 0]);
    assert_eq!(is_paused(case.on_source()).await, Some(true));
}

#[tokio::test]
async fn a_half_copied_target_is_neither_unpaused_nor_emptied_without_its_source() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let (setup, _dead) = lose_the_source(&case, creates_a_machine).await;
    let stopped = setup.start().run_move(without_source(&case)).await;
    assert_eq!((stopped.state(), stopped.failure.unwrap().reason.as_str()), (State::Stopped, "NOT_PREPARED"));
    assert_eq!(is_paused(case.on_target()).await, Some(true));

    let mover = case.setup().start();
    mover
        .client()
        .resume_operation(ResumeOperationRequest {
            id: stopped.id.clone(),
            handover: None,
            accept_clusters: Vec::new(),
        })
        .await
        .unwrap();
    assert_eq!(mover.ended(&stopped.id).await.state(), State::Succeeded);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn the_source_is_unpaused_although_the_target_dies_for_good() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let wire = Wire::cut_before(&case, creates_a_machine).await;
    let setup = Setup { target: wire.target.kubeconfig().into(), patience: Duration::from_secs(5), ..case.setup() };
    let stopped = setup.start().run_move(case.move_request()).await;
    assert_eq!(stopped.state(), State::Stopped);
    assert_eq!(before.differences(&case.on_source().await), [""; 0]);
    assert_eq!(is_paused(case.on_target()).await, Some(true));

    let operation = case.setup().start().run_move(case.move_request()).await;
    assert!(operation.state() == State::Succeeded && operation.id != stopped.id, "{operation:?}");
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn the_first_ctrl_c_undoes_and_the_second_leaves_at_once() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    for impatient in [false, true] {
        let gate = Gate::new(&case, creates_a_machine).await;
        let mut child = ferry(gate.wire.move_arguments(&case)).spawn().unwrap();
        gate.until_reached().await;
        signal(&child, Signal::INT);
        let mut advice = BufReader::new(child.stderr.take().unwrap()).lines();
        while !advice.next_line().await.unwrap().unwrap().contains("ancelling") {}
        if impatient {
            signal(&child, Signal::INT);
            while !advice.next_line().await.unwrap().unwrap().contains("same command") {}
            assert_eq!(Finished::of(child).await.code, Some(130));
        } else {
            gate.open();
            assert_eq!(Finished::of(child).await.code, Some(130));
            case.assert_not_moved(&before).await;
        }
    }
    assert_eq!(case.setup().start().run_move(case.move_request()).await.state(), State::Succeeded);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn an_emptied_source_is_not_taken_for_a_finished_move() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let unpauses = |write: &RelayedRequest| {
        write.path.contains("/clusters/") && write.body.pointer("/spec/paused") == Some(&Value::Null)
    };
    let wire = Wire::cut_before(&case, unpauses).await;
    let first = wire.setup(&case).start();
    let id = first.start_move(case.move_request()).await;
    wire.until_cut().await;
    drop(first);

    let mover = Setup { state_namespace: "elsewhere".into(), ..case.setup() }.start();
    let mut other = case.move_request();
    other.selection.as_mut().unwrap().namespaces.push("default".into());
    assert_eq!(blockers(&mover.run_move(other).await), ["NAMESPACE_LOCKED"; 2]);
    // The Leases lead the same command to the record, whatever its own state namespace.
    let operation = mover.run_move(case.move_request()).await;
    assert_eq!((operation.state(), operation.id), (State::Succeeded, id));
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_move_that_lost_its_source_halfway_can_be_given_up_and_keeps_its_copies() {
    let case = Case::new().await;
    case.seed(1).await;
    let (setup, _dead) = lose_the_source(&case, creates_a_machine).await;
    let mover = setup.start();
    let id = mover.run_move(without_source(&case)).await.id;
    mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
    let cancelled = mover.ended(&id).await;
    assert!(cancelled.state() == State::Cancelled && reasons(&cancelled).contains(&"COPIES_KEPT"), "{cancelled:?}");
    assert_eq!(is_paused(case.on_target()).await, Some(true));
    let lease = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/ferry", case.namespace);
    assert_eq!(case.target.request(Method::GET, &lease, None).await.unwrap_err().code(), Some(404));
}
