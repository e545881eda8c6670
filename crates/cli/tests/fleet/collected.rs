//! Dependents that are created so late that the garbage collector may take them before any list shows them.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use ferry_sandbox::Fault;
use serde_json::{Value, json};

use crate::rig::script::{Script, on, reply};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::World;
use crate::rig::{Case, in_time, owner_ref, reasons, succeeded, without};

/// It owns nothing, so it is among the first to be deleted.
const LEAF: (&str, &str) = ("DevMachine", "wc0000-cp-0");
const DELETE_LEAF: &str = "DELETE devmachines/wc0000-cp-0";
const UNSEEN: &str = "WRITES_UNSEEN";
const OUTAGE: Duration = Duration::from_secs(7);

fn data() -> Value {
    json!({"data": {"key": "Zmlyc3Q="}})
}

/// Plays a garbage collector that is quicker than the mover: once the leaf is gone, so are these dependents.
fn collect_at_once(script: &Script, dependents: &'static [(&str, &str)]) {
    script.repeat(usize::MAX, on(Source, "").after(Source, DELETE_LEAF), move |world, _| async move {
        if world.get(Source, LEAF.0, LEAF.1).await.is_none() {
            for (kind, name) in dependents {
                world.collect(kind, name).await;
            }
        }
        Fault::None
    });
}

#[tokio::test]
async fn a_secret_created_under_a_leaf_just_before_the_commit_reaches_the_target() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "").containing("committed"), async |world| {
        world.create_under(LEAF, "Secret", "late", data()).await;
    });
    collect_at_once(&script, &[("Secret", "late")]);
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_secret_created_just_before_its_owners_delete_reaches_the_target() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, DELETE_LEAF), async |world| world.create_under(LEAF, "Secret", "late", data()).await);
    collect_at_once(&script, &[("Secret", "late")]);
    let operation = script.assert_moves(&case).await;
    assert!(!reasons(&operation).contains(&UNSEEN), "{:?}", operation.findings);
}

#[tokio::test]
async fn a_collected_secret_arrives_with_its_last_update_and_its_own_dependent() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, DELETE_LEAF), async |world| {
        world.create_under(LEAF, "Secret", "late", data()).await;
        world.edit(Source, "Secret", "late", json!({"data": {"key": "c2Vjb25k"}})).await;
        world.create_under(("Secret", "late"), "ConfigMap", "deeper", data()).await;
    });
    collect_at_once(&script, &[("Secret", "late"), ("ConfigMap", "deeper")]);
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn secrets_created_during_an_outage_in_delete_reach_the_target_without_any_watch() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let outage_start = Arc::new(OnceLock::new());
    let start = outage_start.clone();
    script.fail(usize::MAX, on(Source, "WATCH"), reply(403, "forbidden"));
    script.once(on(Source, DELETE_LEAF), move |world| {
        start.get_or_init(Instant::now);
        async move {
            world.create_under(LEAF, "Secret", "under-the-leaf", data()).await;
            world.create_under(("Machine", "wc0000-cp-0"), "Secret", "under-the-machine", data()).await;
        }
    });
    script.repeat(usize::MAX, on(Source, ""), move |_, _| {
        let is_down = outage_start.get().is_some_and(|start| start.elapsed() < OUTAGE);
        std::future::ready(if is_down { Fault::Reset } else { Fault::None })
    });
    collect_at_once(&script, &[("Secret", "under-the-leaf")]);
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn late_dependents_that_are_labelled_for_another_cluster_move_with_their_owners() {
    let case = Case::new().await;
    let script = Script::with_clusters(&case, 2).await;
    let mislabelled = || json!({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "wc0001"}}, "spec": {"a": 1}});
    script.once(on(Target, "POST clusters/wc0000"), move |world| async move {
        world.create_under(LEAF, "IPAddress", "wc0000-during-copy", mislabelled()).await;
    });
    script.once(on(Source, DELETE_LEAF), move |world| async move {
        world.create_under(("MachineSet", "wc0000-md-0-set"), "IPAddress", "wc0000-during-delete", mislabelled()).await;
    });

    succeeded(&script.run(case.choosing("wc0000")).await);
    let fleet = script.world.expected();
    case.assert_holds(&without(&fleet, &["wc0000"]), &without(&fleet, &["wc0001"])).await;
}

/// Creates a Secret under the Cluster, and tells whether the Cluster outlived that write.
async fn write_under_the_cluster(world: &World, name: &str) -> bool {
    let Some(cluster) = world.get(Source, "Cluster", "wc0000").await else { return false };
    world.plant(Source, "Secret", name, &json!({"metadata": {"ownerReferences": [owner_ref(&cluster)]}})).await;
    world.get(Source, "Cluster", "wc0000").await.is_some()
}

#[tokio::test]
async fn a_steady_writer_neither_keeps_the_move_from_ending_nor_loses_a_write() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let acknowledged = Arc::new(Mutex::new(Vec::new()));
    let names = acknowledged.clone();
    script.repeat(usize::MAX, on(Source, "GET secrets").after(Source, DELETE_LEAF), move |world, round| {
        let names = names.clone();
        async move {
            let name = format!("steady-{round}");
            if write_under_the_cluster(&world, &name).await {
                names.lock().unwrap().push(name);
            }
            Fault::None
        }
    });

    succeeded(&in_time("the end of the move", script.run(case.move_request())).await);
    let copies = case.on_target().await;
    let mut lost = acknowledged.lock().unwrap().clone();
    assert!(!lost.is_empty(), "the writer never wrote");
    lost.retain(|name| copies.get("Secret", name).is_none());
    assert_eq!(lost, [""; 0]);
}

#[tokio::test]
async fn a_move_that_may_not_watch_warns_of_writes_that_it_could_not_see() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.fail(usize::MAX, on(Source, "WATCH"), reply(403, "forbidden"));
    assert!(reasons(&script.assert_moves(&case).await).contains(&UNSEEN));
}

#[tokio::test]
async fn a_move_whose_watches_cannot_be_resumed_warns_of_writes_that_it_could_not_see() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let source = script.relay(Source);
    script.once(on(Source, DELETE_LEAF), move |_| {
        source.upgrade().unwrap().cut();
        std::future::ready(())
    });
    script.fail(usize::MAX, on(Source, "WATCH").after(Source, DELETE_LEAF), reply(410, "too old resource version"));
    assert!(reasons(&script.assert_moves(&case).await).contains(&UNSEEN));
}
