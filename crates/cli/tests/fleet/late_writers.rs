//! Controllers and people who write after the commit, while the source is being emptied.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ferry_api::mover::{Operation, State};
use ferry_sandbox::Fault;
use serde_json::json;

use crate::rig::script::{Cue, Script, on, reply};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::{WORKERS, World, label};
use crate::rig::{Case, assert_state, blockers, in_time, owner_ref, reasons, succeeded};

const SET: &str = "wc0000-md-0-set";
const FALLBACK: &str = "DELETED_BEFORE_STRIPPING";

/// After the object's finalizers are stripped, and before it is deleted.
fn deleting(object: &str) -> Cue {
    on(Source, &format!("DELETE {object}"))
}

/// One of the two that the MachineSet had: the copy must keep both.
async fn put_finalizer_back(world: &World) {
    let patch = json!({"metadata": {"finalizers": ["cluster.x-k8s.io/machineset"]}});
    world.meddle(Source, "MachineSet", SET, &patch).await;
}

fn warned_of<'a>(operation: &'a Operation, reason: &str) -> Vec<&'a str> {
    let findings = operation.findings.iter().filter(|finding| finding.reason == reason);
    let mut names: Vec<&str> = findings.map(|finding| finding.object.as_ref().unwrap().name.as_str()).collect();
    names.sort_unstable();
    names
}

#[tokio::test]
async fn a_finalizer_put_back_once_never_leaves_the_object_terminating() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machinesets/wc0000-md-0-set"), async |world| put_finalizer_back(&world).await);
    script.once(on(Source, "PATCH machinesets/wc0000-md-0-set").skipping(1), async |world| {
        assert!(world.get(Source, "MachineSet", SET).await.unwrap()["metadata"]["deletionTimestamp"].is_null());
    });
    assert!(!reasons(&script.assert_moves(&case).await).contains(&FALLBACK));
}

#[tokio::test]
async fn a_controller_that_wins_every_race_is_outlasted_and_its_last_write_kept() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.repeat(usize::MAX, deleting("machinesets/wc0000-md-0-set"), async |world, round| {
        put_finalizer_back(&world).await;
        world.edit(Source, "MachineSet", SET, json!({"spec": {"replicas": round + 2}})).await;
        Fault::None
    });
    // With no finalizer to hold it, its last version is the easiest to lose.
    script.repeat(usize::MAX, deleting("secrets/wc0000-kubeconfig"), async |world, round| {
        world.edit(Source, "Secret", "wc0000-kubeconfig", json!({"data": {format!("key-{round}"): "eA=="}})).await;
        Fault::None
    });
    assert_eq!(warned_of(&script.assert_moves(&case).await, FALLBACK), ["wc0000-kubeconfig", SET]);
}

#[tokio::test]
async fn edits_between_the_strip_and_the_delete_are_carried_and_the_targets_own_survive() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machinedeployments/wc0000-md-0"), async |world| {
        world.edit(Target, "MachineDeployment", WORKERS, label("on-target")).await;
        world.edit(Source, "MachineDeployment", WORKERS, label("on-source")).await;
        world.edit(Source, "MachineDeployment", WORKERS, json!({"spec": {"replicas": 9}})).await;
    });
    script.once(deleting("secrets/wc0000-ca"), async |world| {
        world.edit(Source, "Secret", "wc0000-ca", json!({"data": {"tls.crt": "cm90YXRlZA==", "tls.key": null}})).await;
    });
    script.once(deleting("clusters/wc0000"), async |world| {
        world.edit(Source, "Cluster", "wc0000", json!({"spec": {"topology": {"version": "v1.35.0"}}})).await;
    });
    // These are edited before Ferry comes to them, so it is the strip that meets the change.
    script.once(deleting("devmachines/wc0000-cp-0"), async |world| {
        world.edit(Source, "KubeadmControlPlane", "wc0000-cp", json!({"spec": {"replicas": 3}})).await;
        world.edit(Source, "ClusterClass", "in-memory", label("on-source")).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn dependents_created_during_delete_are_carried_over() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machines/wc0000-md-0-0"), async |world| {
        let set = json!({"metadata": {"finalizers": ["cluster.x-k8s.io/machineset"]}, "spec": {"replicas": 1}});
        world.create_under(("MachineDeployment", WORKERS), "MachineSet", "rollout", set).await;
        world.create_under(("MachineSet", "rollout"), "ConfigMap", "deeper", json!({"data": {"a": "b"}})).await;
    });
    // The last wave before the Cluster's own.
    script.once(deleting("machinedeployments/wc0000-md-0"), async |world| {
        world.create_under(("Cluster", "wc0000"), "Secret", "late", json!({"data": {"a": "Yg=="}})).await;
        world.create("Secret", "wc0000-apiserver-etcd-client", json!({"data": {"a": "Yg=="}})).await;
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_new_template_that_a_late_edit_names_is_carried_over() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machinedeployments/wc0000-md-0"), async |world| world.change_template().await);
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_pause_removed_during_delete_is_put_back_and_never_carried() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "").containing("committed"), async |world| world.unpause(Source).await);
    script.once(deleting("machines/wc0000-md-0-0"), async |world| world.unpause(Source).await);
    script.once(deleting("machinedeployments/wc0000-md-0"), async |world| {
        assert!(!world.runs(Source, "wc0000").await && !world.runs(Target, "wc0000").await);
    });
    script.once(deleting("clusters/wc0000"), async |world| world.unpause(Source).await);
    script.once(deleting("clusters/wc0000").skipping(1), async |world| assert!(!world.runs(Target, "wc0000").await));
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_binding_that_the_target_deletes_after_the_source_lost_its_own_is_back_before_the_unpause() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("clusters/wc0000"), async |world| {
        assert!(world.get(Source, "ClusterResourceSetBinding", "wc0000").await.is_none());
        world.delete(Target, "ClusterResourceSetBinding", "wc0000").await;
    });
    script.once(on(Target, "PATCH clusterresourcesets/cni").after(Source, "DELETE clusters/wc0000"), async |world| {
        assert!(world.get(Target, "ClusterResourceSetBinding", "wc0000").await.is_some());
    });
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_cluster_created_during_delete_stays_on_the_source_with_its_class() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machines/wc0000-md-0-0"), async |world| {
        let spec = json!({"spec": {"topology": {"classRef": {"name": "in-memory"}, "version": "v1.34.0"}}});
        world.plant(Source, "Cluster", "newcomer", &spec).await;
    });
    assert_state(&script.run(case.move_request()).await, State::Succeeded);

    let moved = script.world.expected();
    let class = moved.iter().filter(|it| it["metadata"]["name"].as_str().unwrap().starts_with("in-memory")).cloned();
    let newcomer = script.world.get(Source, "Cluster", "newcomer").await.unwrap();
    case.assert_holds(&class.chain([newcomer]).collect(), &moved).await;
    assert!(script.world.runs(Source, "newcomer").await);
}

async fn assert_stops_for_a_cluster_applied_again(cue: Cue) {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(cue, async |world| {
        let spec = world.expected().get("Cluster", "wc0000").unwrap()["spec"].clone();
        world.plant(Source, "Cluster", "wc0000", &json!({"spec": spec})).await;
    });
    let stopped = script.run(case.move_request()).await;
    assert_state(&stopped, State::Stopped);
    assert_eq!(blockers(&stopped), ["RUNNING_ON_SOURCE wc0000"]);
    assert!(script.world.runs(Source, "wc0000").await, "the new Cluster is not Ferry's to pause or delete");
    assert!(!script.world.runs(Target, "wc0000").await);

    case.source.delete(&script.world.named("Cluster", "wc0000")).await.unwrap();
    let finished = script.assert_moves(&case).await;
    assert_eq!(finished.id, stopped.id);
    assert_eq!(blockers(&finished), [""; 0]);
}

#[tokio::test]
async fn a_cluster_applied_again_on_the_source_stops_the_move_until_it_is_removed() {
    assert_stops_for_a_cluster_applied_again(deleting("clusterclasses/in-memory")).await;
}

#[tokio::test]
async fn a_cluster_applied_again_while_its_copy_is_unpaused_gets_the_copy_paused_again() {
    let unpausing = on(Target, "PATCH clusters/wc0000").containing(r#""paused":null"#);
    assert_stops_for_a_cluster_applied_again(unpausing).await;
}

#[tokio::test]
async fn a_replaced_object_is_carried_a_deleted_one_is_reported_and_a_dependent_of_another_kind_is_spared() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("machines/wc0000-md-0-0"), async |world| {
        let mut template = world.get(Source, "DevClusterTemplate", "in-memory-cluster").await.unwrap();
        world.delete(Source, "DevClusterTemplate", "in-memory-cluster").await;
        template["spec"]["replaced"] = true.into();
        let metadata = json!({"ownerReferences": template["metadata"]["ownerReferences"]});
        world
            .create("DevClusterTemplate", "in-memory-cluster", json!({"metadata": metadata, "spec": template["spec"]}))
            .await;
    });
    let (source, namespace) = (case.source.clone(), case.namespace.clone());
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "late", "namespace": namespace}});
    let late = account.clone();
    script.once(deleting("machinesets/wc0000-md-0-set"), move |world| {
        let (source, mut late) = (source.clone(), late.clone());
        async move {
            source.delete(&world.named("KubeadmConfigTemplate", "in-memory-worker-bootstrap")).await.unwrap();
            late["metadata"]["ownerReferences"] =
                json!([owner_ref(&world.get(Source, "Cluster", "wc0000").await.unwrap())]);
            source.create(&late).await.unwrap();
        }
    });
    let operation = script.assert_moves(&case).await;
    assert_eq!(warned_of(&operation, "DELETED_ON_SOURCE"), ["in-memory-worker-bootstrap"]);
    assert_eq!(warned_of(&operation, "CREATED_ON_SOURCE"), ["late"]);
    assert!(case.source.get(&account).await.unwrap().unwrap()["metadata"]["ownerReferences"].is_null());
}

#[tokio::test]
async fn a_machine_whose_status_never_rests_is_never_terminating_with_its_providers_finalizer() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let was_exposed = Arc::new(AtomicBool::new(false));
    for method in ["PATCH", "DELETE"] {
        let was_exposed = was_exposed.clone();
        script.repeat(usize::MAX, on(Source, &format!("{method} machines/wc0000-md-0-0")), move |world, round| {
            let was_exposed = was_exposed.clone();
            async move {
                let Some(machine) = world.get(Source, "Machine", "wc0000-md-0-0").await else { return Fault::None };
                let is_terminating = machine["metadata"]["deletionTimestamp"].is_string();
                let has_finalizer = machine["metadata"]["finalizers"].to_string().contains("machine.cluster.x-k8s.io");
                was_exposed.fetch_or(is_terminating && has_finalizer, SeqCst);
                world.set_status(Source, &machine, &json!({"phase": format!("{method} {round}")})).await;
                Fault::None
            }
        });
    }
    in_time("the end of the move", script.assert_moves(&case)).await;
    assert!(!was_exposed.load(SeqCst), "its controller would have destroyed the machine");
}

#[tokio::test]
async fn a_staying_clusters_template_that_a_late_edit_names_is_copied_and_not_deleted() {
    let case = Case::new().await;
    let script = Script::with_clusters(&case, 2).await;
    let naming = || json!({"spec": {"template": {"spec": {"infrastructureRef": {"name": "shared"}}}}});
    script.world.create("DevMachineTemplate", "shared", json!({"spec": {"template": {"spec": {"size": "xl"}}}})).await;
    script.world.edit(Source, "MachineDeployment", "wc0001-md-0", naming()).await;
    script.once(deleting("machinedeployments/wc0000-md-0"), move |world| async move {
        world.edit(Source, "MachineDeployment", WORKERS, naming()).await;
    });

    succeeded(&script.run(case.choosing("wc0000")).await);
    for side in [Source, Target] {
        assert!(script.world.get(side, "DevMachineTemplate", "shared").await.is_some(), "the {side:?} lacks it");
    }
}

#[tokio::test]
async fn a_proxys_404_does_not_hide_a_cluster_that_was_applied_again_on_the_source() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(deleting("clusterclasses/in-memory"), async |world| {
        let spec = world.expected().get("Cluster", "wc0000").unwrap()["spec"].clone();
        world.plant(Source, "Cluster", "wc0000", &json!({"spec": spec})).await;
    });
    // Unlike the API server's, this answer has no details that name the object.
    let reading = on(Source, "GET clusters/wc0000").after(Source, "DELETE clusterclasses/in-memory");
    script.fail(8, reading, reply(404, "no route to the backend"));

    assert_state(&script.run(case.move_request()).await, State::Stopped);
    assert!(!script.world.runs(Target, "wc0000").await);
}
