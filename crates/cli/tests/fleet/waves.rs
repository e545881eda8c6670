//! Moves in waves.

use ferry_api::mover::mover_service_server::MoverService;
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{CancelOperationRequest, Handover, MoveRequest, State, WatchOperationRequest};
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest, Snapshot};
use futures::TryStreamExt;
use serde_json::json;
use tonic::Request;

use crate::rig::wire::{Gate, deletes_a_machine};
use crate::rig::{Case, Finished, Setup, assert_state, ferry, own_reasons, succeeded, without};

fn in_waves(case: &Case, wave_size: u32) -> MoveRequest {
    MoveRequest { wave_size, ..case.move_request() }
}

async fn assert_only_the_first_has_moved(case: &Case, fleet: &Snapshot) {
    case.assert_holds(&without(fleet, &["wc0000"]), &without(fleet, &["wc0001", "wc0002"])).await;
}

#[tokio::test]
async fn waves_end_like_one_move_and_no_cluster_is_paused_outside_its_own() {
    let case = Case::new().await;
    let seeded = case.seed(3).await;
    // The first Cluster owns it, and the last merely names it.
    case.add("Secret", "login", &[seeded.get("Cluster", "wc0000").unwrap()]).await;
    let naming = json!({"spec": {"identityRef": {"name": "login"}}});
    case.source.patch(seeded.get("DevCluster", "wc0002-infra").unwrap(), &naming).await.unwrap();
    let fleet = case.on_source().await;
    let mut dry_run = ferry(case.move_arguments());
    dry_run.args(["--wave-size", "2", "--dry-run"]);
    Finished::run(dry_run).await.assert(0, &format!("wave 2 of 2: {}/wc0002", case.namespace));

    let mover = case.setup().start();
    let id = mover.start_move(in_waves(&case, 2)).await;
    let (events, operation) = (mover.events(&id, 0).await, mover.ended(&id).await);
    let request = Request::new(WatchOperationRequest { id: id.clone(), after_sequence: 0 });
    let through_the_trait = mover.mover.watch_operation(request).await.unwrap().into_inner();
    assert_eq!(through_the_trait.try_collect::<Vec<_>>().await.unwrap(), events);
    let (summary, all) = (succeeded(&operation), fleet.len() as u32);
    case.assert_moved(&fleet).await;
    assert_eq!(own_reasons(&operation), [""; 0]);
    assert_eq!([summary.objects, summary.created, summary.deleted, summary.uids.len() as u32], [all; 4]);
    assert_eq!((summary.clusters, summary.adopted), (3, 0));

    let mut reported = Vec::new();
    for event in &events {
        let wave = event.progress.unwrap().wave;
        match event.event.as_ref().unwrap() {
            Event::Object(it) if it.object.as_ref().unwrap().kind == "Cluster" => {
                assert_eq!(wave, if it.object.as_ref().unwrap().name == "wc0002" { 2 } else { 1 }, "{it:?}");
            }
            Event::Pause(pause) => reported.push(pause.clone()),
            _ => {}
        }
    }
    assert_eq!((reported.len(), &reported), (3, &summary.pauses));
    let nanos = |seconds: i64, nanos: i32| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    let [first, last] = [0, 2].map(|at| reported[at].start_time.map(|it| nanos(it.seconds, it.nanos)).unwrap());
    let lasted = reported[0].duration.map(|it| nanos(it.seconds, it.nanos)).unwrap();
    assert!(lasted > 0 && first + lasted <= last, "{reported:?}");
}

#[tokio::test]
async fn a_failure_undoes_only_the_wave_in_hand_and_the_same_command_carries_on() {
    let case = Case::new().await;
    let fleet = case.seed(3).await;
    let refuse = async |request: RelayedRequest| {
        let name = request.body["metadata"]["name"].as_str().unwrap_or_default();
        let refused =
            request.method == Method::POST && request.path.ends_with("/machines") && name.starts_with("wc0001");
        if refused { Fault::Reply { status: 422, message: "over quota".into() } } else { Fault::None }
    };
    let relay = Relay::start(&case.planes.target, refuse).await.unwrap();
    let mut request = in_waves(&case, 1);
    request.selection.as_mut().unwrap().clusters = ["wc0000", "wc0001", "wc0002"].map(String::from).into();

    let failed = Setup { target: relay.kubeconfig().into(), ..case.setup() }.start().run_move(request.clone()).await;
    assert_state(&failed, State::Failed);
    assert_eq!(failed.summary.unwrap().clusters, 1);
    assert_only_the_first_has_moved(&case, &fleet).await;

    assert_eq!(succeeded(&case.setup().start().run_move(request).await).clusters, 2);
    case.assert_moved(&fleet).await;
}

#[tokio::test]
async fn a_cancel_after_a_commit_lets_that_wave_finish_and_no_other_begin() {
    let case = Case::new().await;
    let fleet = case.seed(3).await;
    let gate = Gate::new(&case, deletes_a_machine).await;
    let mover = gate.wire.setup(&case).start();
    let id = mover.start_move(in_waves(&case, 1)).await;
    gate.until_reached().await;
    mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
    gate.open();

    assert_state(&mover.ended(&id).await, State::Cancelled);
    assert_only_the_first_has_moved(&case, &fleet).await;
}

#[tokio::test]
async fn the_next_wave_waits_until_the_last_is_ready_however_often_it_is_asked() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    let ready_timeout = Some(pbjson_types::Duration { seconds: 0, nanos: 1 });
    let request =
        MoveRequest { handover: Some(Handover { ready_timeout, ..Default::default() }), ..in_waves(&case, 1) };
    let mover = case.setup().start();
    for _ in 0..2 {
        let stopped = mover.run_move(request.clone()).await;
        assert_state(&stopped, State::Stopped);
        assert_eq!(stopped.failure.unwrap().reason, "WAVE_NOT_READY");
        assert_only_the_first_has_moved(&case, &fleet).await;
    }

    case.provision_on_target(&without(&fleet, &["wc0001"])).await;
    let finished = mover.run_move(request).await;
    let summary = succeeded(&finished);
    assert_eq!((summary.clusters, Vec::from_iter(summary.not_ready.iter().map(|it| &*it.name))), (2, vec!["wc0001"]));
    case.assert_moved(&fleet).await;
}
