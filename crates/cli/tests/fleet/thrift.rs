//! What a move asks of the API servers, and that it stays safe where a saving is not to be had.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ferry_cluster::{Cluster, KubeconfigSource, Registry};
use ferry_graph::Kind;
use ferry_sandbox::{Client, Fault, Method, Relay};
use serde_json::json;

use crate::rig::script::{Script, on, reply};
use crate::rig::world::Side::Source;
use crate::rig::{Case, succeeded};

const STRANGER_BYTES: usize = 900_000;

/// Moves a Cluster whose MachineSet gets a dependent of a kind that had no objects, just before its turn.
async fn assert_carries_a_late_dependent(case: &Case, script: &Script) {
    script.once(on(Source, "DELETE machines/wc0000-md-0-0"), async |world| {
        world.create_under(("MachineSet", "wc0000-md-0-set"), "IPAddress", "late", json!({"spec": {"a": 1}})).await;
    });
    script.assert_moves(case).await;
}

#[tokio::test]
async fn a_user_who_may_not_watch_loses_no_late_dependent() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.fail(usize::MAX, on(Source, "WATCH"), reply(403, "forbidden"));
    assert_carries_a_late_dependent(&case, &script).await;
}

#[tokio::test]
async fn watches_that_break_lose_no_late_dependent() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let source = script.relay(Source);
    script.once(on(Source, "DELETE devmachines/wc0000-cp-0"), move |_| {
        source.upgrade().unwrap().cut();
        std::future::ready(())
    });
    assert_carries_a_late_dependent(&case, &script).await;
}

async fn connect(kubeconfig: &Path) -> Cluster {
    let source = KubeconfigSource { path: Some(kubeconfig.into()), context: None };
    Registry::new([("a".into(), source)]).connect("a").await.unwrap()
}

async fn bytes_of_secrets_sent(client: &Client) -> usize {
    let metrics = client.request(Method::GET, "/metrics", None).await.unwrap();
    let sums = metrics.as_str().unwrap().lines().filter(|line| line.starts_with("apiserver_response_sizes_sum{"));
    let reads = sums.filter(|it| it.contains(r#"resource="secrets""#) && !it.contains(r#"verb="WATCH""#));
    reads.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as usize).sum()
}

#[tokio::test]
async fn the_data_of_unrelated_secrets_is_fetched_from_neither_side() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let metadata = json!({"name": "stranger", "namespace": case.namespace});
    let data = json!({"filler": "x".repeat(STRANGER_BYTES)});
    let stranger = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data});
    case.target.create_namespace(&case.namespace).await.unwrap();
    let mut sent = Vec::new();
    for client in [&case.source, &case.target] {
        client.create(&stranger).await.unwrap();
        sent.push((client, bytes_of_secrets_sent(client).await));
    }

    succeeded(&case.setup().start().run_move(case.move_request()).await);
    for (client, earlier) in sent {
        assert!((1..STRANGER_BYTES).contains(&(bytes_of_secrets_sent(client).await - earlier)));
        client.delete(&stranger).await.unwrap();
    }
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_server_that_turns_requests_away_gets_fewer_at_once() {
    assert_eq!(window_after_three_refusals("Too many requests, please try again later.").await, 6);
}

#[tokio::test]
async fn a_cache_that_is_being_filled_is_no_overload() {
    assert_eq!(window_after_three_refusals("storage is (re)initializing").await, 48);
}

async fn window_after_three_refusals(message: &'static str) -> usize {
    let (case, refusals) = (Case::new().await, AtomicUsize::new(0));
    let busy =
        move |_| std::future::ready(if refusals.fetch_add(1, SeqCst) < 3 { reply(429, message) } else { Fault::None });
    let relay = Relay::start(&case.planes.source, busy).await.unwrap();
    let cluster = connect(relay.kubeconfig()).await;
    cluster.get(&Kind::secret(), &Kind::secret().key(&case.namespace, "absent")).await.unwrap();
    cluster.window(0)
}
