//! Controllers and people who write before the commit.

use ferry_api::mover::State;
use serde_json::json;

use crate::rig::script::{Cue, Script, on, reply};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::{WORKERS, label};
use crate::rig::{Case, assert_state, blockers, owner_ref, reasons};

const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";

/// A list of the source once all is paused.
fn settling(resource: &str) -> Cue {
    on(Source, &format!("GET {resource}")).after(Source, "PATCH clusterresourcesets/cni")
}

/// Bindings are created last, so all else has its copy by then.
fn last_copy() -> Cue {
    on(Target, "POST clusterresourcesetbindings/wc0000")
}

#[tokio::test]
async fn edits_new_objects_and_deletions_during_settle_and_copy_reach_the_target() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("secrets"), async |world| {
        world.edit(Source, "Secret", "wc0000-ca", json!({"data": {"tls.crt": "cm90YXRlZA=="}})).await;
    });
    script.once(last_copy(), async |world| {
        world.edit(Target, "MachineSet", "wc0000-md-0-set", label("on-target")).await;
        world.edit(Source, "MachineSet", "wc0000-md-0-set", label("on-source")).await;
        world.edit(Source, "MachineSet", "wc0000-md-0-set", json!({"spec": {"replicas": 7}})).await;
        world.edit(Source, "Cluster", "wc0000", json!({"spec": {"clusterNetwork": {"serviceDomain": null}}})).await;
        world.create_under(("Machine", "wc0000-cp-0"), "Secret", "late", json!({"data": {"a": "Yg=="}})).await;
        world.change_template().await;
        assert!(world.get(Target, "MachineHealthCheck", WORKERS).await.is_some());
        world.delete(Source, "MachineHealthCheck", WORKERS).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_cluster_created_during_settle_is_paused_and_moves_too() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("clusters"), async |world| world.create_cluster("wc0001").await);
    script.once(on(Target, "POST clusters/wc0001"), async |world| assert!(!world.runs(Source, "wc0001").await));
    assert_eq!(script.assert_moves(&case).await.summary.unwrap().clusters, 2);
}

#[tokio::test]
async fn a_pause_removed_on_the_source_is_back_before_the_commit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| world.unpause(Source).await);
    script.once(on(Source, "").containing("committed"), async |world| {
        assert!(!world.runs(Source, "wc0000").await && !world.runs(Target, "wc0000").await);
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn copies_that_the_target_unpauses_or_deletes_are_mended_before_the_commit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "GET clusters").after(Target, "POST clusterresourcesetbindings/wc0000"), async |world| {
        world.unpause(Target).await;
        world.delete(Target, "ClusterResourceSetBinding", "wc0000").await;
    });
    script.once(on(Source, "").containing("committed"), async |world| {
        assert!(!world.runs(Target, "wc0000").await);
        assert!(world.get(Target, "ClusterResourceSetBinding", "wc0000").await.is_some());
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn nothing_is_copied_until_a_provider_has_saved_its_state() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("devmachines"), async |world| {
        world.edit(Source, "DevMachine", "wc0000-cp-0", json!({"metadata": {"annotations": {BLOCK_MOVE: ""}}})).await;
    });
    // Several quiet periods later, so only the block can have held the move.
    script.once(settling("devmachines").skipping(4), async |world| {
        assert!(world.get(Target, "ClusterClass", "in-memory").await.is_none());
        let saved = json!({"metadata": {"annotations": {BLOCK_MOVE: null, "example.com/status": "powered on"}}});
        world.edit(Source, "DevMachine", "wc0000-cp-0", saved).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_block_that_never_lifts_is_named_and_the_move_undone() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(settling("devmachines"), async |world| {
        world.edit(Source, "DevMachine", "wc0000-cp-0", json!({"metadata": {"annotations": {BLOCK_MOVE: ""}}})).await;
    });
    let mut request = case.move_request();
    request.settling.as_mut().unwrap().timeout = Some(pbjson_types::Duration { seconds: 1, nanos: 0 });
    let operation = script.run(request).await;
    assert_state(&operation, State::Failed);
    let message = operation.failure.unwrap().message;
    assert!(message.contains("wc0000-cp-0") && message.contains("block-move"), "{message}");
    case.assert_not_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn an_undo_keeps_the_class_that_a_strangers_cluster_now_uses() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| {
        let spec = json!({"spec": {"topology": {"classRef": {"name": "in-memory"}, "version": "v1.34.0"}}});
        world.plant(Target, "Cluster", "stranger", &spec).await;
    });
    script.fail(1, last_copy(), reply(422, "the binding is invalid"));
    let operation = script.run(case.move_request()).await;
    assert_state(&operation, State::Failed);
    assert!(reasons(&operation).contains(&"COPY_KEPT"));

    let before = script.world.expected();
    let class = before.iter().filter(|it| it["metadata"]["name"].as_str().unwrap().contains("in-memory")).cloned();
    let stranger = script.world.get(Target, "Cluster", "stranger").await.unwrap();
    case.assert_holds(&before, &class.chain([stranger]).collect()).await;
    assert!(script.world.runs(Target, "stranger").await);
}

#[tokio::test]
async fn an_undo_keeps_a_strangers_owner_and_stops_a_running_copy_first() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| {
        let owners = [owner_ref(&world.get(Target, "Cluster", "wc0000").await.unwrap())];
        world.plant(Target, "ConfigMap", "stranger", &json!({"metadata": {"ownerReferences": owners}})).await;
        world.unpause(Target).await;
    });
    script.fail(1, last_copy(), reply(422, "the binding is invalid"));
    assert_state(&script.run(case.move_request()).await, State::Failed);

    assert_eq!(script.world.expected().differences(&case.on_source().await), [""; 0]);
    let kept = case.on_target().await;
    let (stranger, owner) = (kept.get("ConfigMap", "stranger").unwrap(), kept.get("Cluster", "wc0000").unwrap());
    assert_eq!(stranger["metadata"]["ownerReferences"][0]["uid"], owner["metadata"]["uid"]);
    assert_eq!(owner["spec"]["paused"], true);
    assert!(kept.get("Machine", "wc0000-cp-0").is_none(), "{kept:?}");
}

#[tokio::test]
async fn a_copy_that_someone_begins_to_delete_is_made_anew_before_or_after_the_commit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(last_copy(), async |world| world.delete(Target, "Machine", "wc0000-md-0-0").await);
    script
        .once(on(Source, "DELETE clusters/wc0000"), async |world| world.delete(Target, "Machine", "wc0000-cp-0").await);
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_strangers_object_that_takes_a_name_during_the_copy_is_neither_overwritten_nor_removed() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Target, "POST clusters/wc0000"), async |world| {
        let mut data = world.get(Source, "Secret", "wc0000-ca").await.unwrap();
        data["data"]["theirs"] = "eA==".into();
        let fields =
            json!({"metadata": {"labels": data["metadata"]["labels"]}, "type": data["type"], "data": data["data"]});
        world.plant(Target, "Secret", "wc0000-ca", &fields).await;
    });
    let operation = script.run(case.move_request()).await;
    assert_eq!((operation.state(), blockers(&operation)), (State::Failed, vec!["TARGET_DIFFERS wc0000-ca".to_owned()]));
    let on_target = case.on_target().await;
    assert!(on_target.len() == 1 && on_target.get("Secret", "wc0000-ca").unwrap()["data"]["theirs"] == "eA==");
    assert_eq!(script.world.expected().differences(&case.on_source().await), [""; 0]);
}

#[tokio::test]
async fn the_source_is_unpaused_although_the_targets_credentials_expire() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.fail(usize::MAX, on(Target, "").after(Target, "POST clusters/wc0000"), reply(401, "Unauthorized"));
    assert_state(&script.run(case.move_request()).await, State::Stopped);
    assert_eq!(script.world.expected().differences(&case.on_source().await), [""; 0]);
}
