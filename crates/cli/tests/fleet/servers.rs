//! API servers that restart, throttle and forget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ferry_api::mover::{Handover, MoveRequest, State};
use ferry_sandbox::{Fault, Method};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::rig::script::{Script, on, reply};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::World;
use crate::rig::{Case, assert_state};

#[tokio::test]
async fn a_move_outlasts_a_restart_of_each_api_server() {
    let case = Case::alone().await;
    let script = Script::start(&case).await;
    let (stopped, mut to_start) = tokio::sync::mpsc::unbounded_channel();
    for (cue, plane) in [
        (on(Target, "POST machines/wc0000-md-0-0"), &case.planes.target),
        (on(Source, "GET machines").after(Target, "POST clusterresourcesetbindings/wc0000"), &case.planes.source),
        (on(Source, "DELETE machines/wc0000-md-0-0"), &case.planes.source),
    ] {
        let stopped = stopped.clone();
        script.repeat(1, cue, move |_, _| {
            plane.stop_api_server();
            stopped.send(plane).unwrap();
            std::future::ready(Fault::None)
        });
    }
    let mut moving = std::pin::pin!(script.mover.run_move(case.move_request()));
    let mut restarts = 0;
    let operation = loop {
        tokio::select! {
            biased;
            Some(plane) = to_start.recv() => plane.start_api_server().await.unwrap(),
            operation = &mut moving => break operation,
        }
        restarts += 1;
    };
    assert_state(&operation, State::Succeeded);
    assert_eq!(restarts, 3);
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn a_move_outlasts_throttling_on_both_sides() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    for side in [Source, Target] {
        script.repeat(usize::MAX, on(side, ""), async |_, round| match round % 4 {
            0 => reply(429, "Too many requests, please try again later."),
            _ => Fault::None,
        });
    }
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_list_whose_continue_token_expires_is_still_read_whole() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    // These fill the first page, so the add-on's ConfigMap is on the second.
    let filler = |index| script.world.named("ConfigMap", &format!("a-{index}"));
    let create = async |index| drop(case.source.create(&filler(index)).await.unwrap());
    futures::stream::iter(0..500).for_each_concurrent(8, create).await;
    // Three times, so that one list meets it twice in a row and another once.
    script.fail(3, on(Source, "GET configmaps continued"), reply(410, "The provided continue parameter is too old"));

    assert_state(&script.run(case.move_request()).await, State::Succeeded);
    assert_eq!(case.source.list("v1", "ConfigMap", &case.namespace).await.unwrap().len(), 500);
    let fillers = format!("/api/v1/namespaces/{}/configmaps", case.namespace);
    case.source.request(Method::DELETE, &fillers, None).await.unwrap();
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn writes_whose_replies_are_lost_take_effect_once() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    for object in ["clusters/wc0000", "clusterclasses/in-memory", "machines/wc0000-cp-0", "secrets/wc0000-ca"] {
        script.fail(1, on(Target, &format!("POST {object}")), Fault::LoseReply);
        script.fail(1, on(Source, &format!("DELETE {object}")), Fault::LoseReply);
    }
    for cue in [
        on(Source, "PATCH clusters/wc0000"),
        on(Source, "PATCH machinesets/wc0000-md-0-set"),
        on(Source, "").containing("committed"),
        on(Target, "PATCH machines/wc0000-md-0-0"),
        on(Target, "PATCH clusters/wc0000").containing(r#""paused":null"#),
    ] {
        script.fail(1, cue, Fault::LoseReply);
    }
    let summary = script.assert_moves(&case).await.summary.unwrap();
    let objects = script.world.expected().len() as u32;
    assert_eq!((summary.created, summary.adopted, summary.deleted), (objects, 0, objects));
}

fn waiting(case: &Case, seconds: i64) -> MoveRequest {
    let ready_timeout = Some(pbjson_types::Duration { seconds, nanos: 0 });
    MoveRequest { handover: Some(Handover { ready_timeout, ..Default::default() }), ..case.move_request() }
}

async fn report_available(world: &World, cluster: &str, available: &str) {
    let conditions: Vec<Value> = [("ControlPlaneInitialized", "True"), ("Available", available)]
        .map(|(name, status)| json!({"type": name, "status": status}))
        .into();
    let initialization = json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true});
    let status = json!({"initialization": initialization, "conditions": conditions});
    world.set_status(Target, &world.named("Cluster", cluster), &status).await;
}

#[tokio::test]
async fn a_wait_lists_the_clusters_that_are_not_ready() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.world.create_cluster("wc0001").await;
    script.once(on(Source, "DELETE clusterclasses/in-memory"), async |world| {
        report_available(&world, "wc0000", "True").await;
        report_available(&world, "wc0001", "False").await;
    });
    let operation = script.run(waiting(&case, 1)).await;
    assert_state(&operation, State::Succeeded);
    let not_ready: Vec<String> = operation.summary.unwrap().not_ready.into_iter().map(|it| it.name).collect();
    assert_eq!(not_ready, ["wc0001"]);
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn a_wait_ends_once_the_clusters_are_ready() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let third_look = on(Target, "GET clusters/wc0000").after(Source, "DELETE clusters/wc0000").skipping(2);
    script.once(third_look, async |world| {
        assert!(world.runs(Target, "wc0000").await);
        report_available(&world, "wc0000", "True").await;
    });
    let early = tokio::time::timeout(Duration::from_secs(600), script.run(waiting(&case, 86_400)));
    let operation = early.await.expect("the wait went on");
    assert_state(&operation, State::Succeeded);
    assert_eq!(operation.summary.unwrap().not_ready, []);
}

#[tokio::test]
async fn a_request_that_is_never_answered_is_sent_again() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let sent = Arc::new(AtomicUsize::new(0));
    let counter = sent.clone();
    script.repeat(2, on(Target, "POST machines/wc0000-cp-0"), move |_, round| {
        counter.fetch_add(1, SeqCst);
        async move { if round == 0 { std::future::pending().await } else { Fault::None } }
    });
    script.assert_moves(&case).await;
    assert_eq!(sent.load(SeqCst), 2);
}
