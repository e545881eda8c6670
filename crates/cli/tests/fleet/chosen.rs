//! Moves, backups and restores of chosen Clusters.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ferry_api::mover::{MoveRequest, State};
use ferry_sandbox::{Fault, Snapshot};
use serde_json::json;

use crate::rig::script::{Cue, Script, on};
use crate::rig::wire::Wire;
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::World;
use crate::rig::{
    Case, Finished, PAUSED, assert_state, blockers, ferry, own_reasons, owner_ref, succeeded, watched, without,
};

const CLUSTERS: [&str; 3] = ["wc0000", "wc0001", "wc0002"];

/// What a side holds while it has these Clusters: with the last of them, what they share goes too.
fn holding(fleet: &Snapshot, clusters: &[&str]) -> Snapshot {
    let absent = Vec::from_iter(CLUSTERS.into_iter().filter(|it| !clusters.contains(it)));
    if clusters.is_empty() { Snapshot::default() } else { without(fleet, &absent) }
}

#[tokio::test]
async fn three_clusters_that_move_one_by_one_end_as_if_moved_together_and_so_on_the_way_back() {
    let case = Case::new().await;
    let fleet = case.seed(3).await;
    let mover = case.setup().start();
    for (at, cluster) in CLUSTERS.iter().enumerate() {
        let operation = mover.run_move(case.choosing(cluster)).await;
        assert_eq!(succeeded(&operation).adopted, if at == 0 { 0 } else { 8 });
        assert_eq!(own_reasons(&operation), [""; 0]);
        case.assert_holds(&holding(&fleet, &CLUSTERS[at + 1..]), &holding(&fleet, &CLUSTERS[..=at])).await;
    }
    case.provision_on_target(&fleet).await;
    for (at, cluster) in CLUSTERS.iter().enumerate() {
        let back = MoveRequest { source: "target".into(), target: "source".into(), ..case.choosing(cluster) };
        succeeded(&mover.run_move(back).await);
        case.assert_holds(&holding(&fleet, &CLUSTERS[..=at]), &holding(&fleet, &CLUSTERS[at + 1..])).await;
    }
}

#[tokio::test]
async fn an_object_that_two_clusters_own_has_each_side_s_owners_and_both_in_the_end() {
    let case = Case::new().await;
    let seeded = case.seed(2).await;
    let owners = ["wc0000", "wc0001"].map(|name| seeded.get("Cluster", name).unwrap());
    case.add("Secret", "both", &owners).await;
    let fleet = case.on_source().await;
    let mover = case.setup().start();

    succeeded(&mover.run_move(case.choosing("wc0000")).await);
    for (side, cluster) in [(case.on_target().await, "wc0000"), (case.on_source().await, "wc0001")] {
        let owners = &side.get("Secret", "both").unwrap()["metadata"]["ownerReferences"];
        assert_eq!(*owners, json!([owner_ref(side.get("Cluster", cluster).unwrap())]));
    }
    succeeded(&mover.run_move(case.choosing("wc0001")).await);
    case.assert_moved(&fleet).await;
}

#[tokio::test]
async fn a_cluster_that_stays_is_never_written_to_and_need_not_be_ready() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    let (staying, chosen) = (fleet.get("Cluster", "wc0000").unwrap(), fleet.get("Cluster", "wc0001").unwrap());
    case.source.patch_status(staying, &json!({"status": {"initialization": null}})).await.unwrap();
    case.source.patch(chosen, &json!({"metadata": {"labels": {"env": "test"}}})).await.unwrap();
    let (fleet, touched) = (case.on_source().await, Arc::new(AtomicBool::new(false)));
    let seen = touched.clone();
    let wire = Wire::new(&case, move |_, write| {
        seen.fetch_or(write.path.contains("wc0000"), Ordering::SeqCst);
        async { Fault::None }
    });
    let wire = wire.await;

    let mut command = ferry(wire.move_arguments(&case));
    command.args(["--selector", "env in (test)"]);
    Finished::run(command).await.assert(0, "(1 Cluster)");
    case.assert_holds(&without(&fleet, &["wc0001"]), &without(&fleet, &["wc0000"])).await;
    assert!(!touched.load(Ordering::SeqCst));
}

#[tokio::test]
async fn a_set_that_runs_on_the_target_is_paused_before_the_next_cluster_comes_and_its_empty_binding_is_filled() {
    let case = Case::new().await;
    let script = Script::with_clusters(&case, 2).await;
    succeeded(&script.run(case.choosing("wc0000")).await);
    script.once(on(Target, "POST clusters/wc0001"), async |world| {
        let set = world.get(Target, "ClusterResourceSet", "cni").await.unwrap();
        assert!(set["metadata"]["annotations"][PAUSED].is_string());
        // As its controller would, from a cache that does not show the pause yet.
        let empty = json!({"metadata": {"ownerReferences": [owner_ref(&set)]}, "spec": {"clusterName": "wc0001"}});
        world.plant(Target, "ClusterResourceSetBinding", "wc0001", &empty).await;
    });
    succeeded(&script.run(case.choosing("wc0001")).await);
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn objects_that_are_labelled_for_another_cluster_still_move_with_their_own() {
    let mislabelled = || json!({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "wc0001"}}});
    let moments =
        [None, Some(on(Target, "POST clusters/wc0000")), Some(on(Source, "DELETE clusterresourcesetbindings/wc0000"))];
    let test = async |moment: Option<Cue>| {
        let case = Case::new().await;
        let script = Script::with_clusters(&case, 2).await;
        let relabel =
            move |world: World| async move { world.edit(Source, "MachineSet", "wc0000-md-0-set", mislabelled()).await };
        match moment {
            Some(cue) => script.once(cue, relabel),
            None => relabel(script.world.clone()).await,
        }
        script.once(on(Source, "DELETE machinedeployments/wc0000-md-0"), async |world| {
            world.create_under(("Cluster", "wc0000"), "ConfigMap", "wc0000-late", json!({})).await;
        });
        succeeded(&script.run(case.choosing("wc0000")).await);
        let fleet = script.world.expected();
        case.assert_holds(&without(&fleet, &["wc0000"]), &without(&fleet, &["wc0001"])).await;
    };
    for moment in moments {
        test(moment).await;
    }
}

#[tokio::test]
async fn an_unknown_cluster_an_idle_selector_and_a_parted_pool_are_refused_before_any_write() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    let ipam = |kind: &str, name: &str, owners, spec| {
        let metadata = json!({"name": name, "namespace": case.namespace, "ownerReferences": owners});
        json!({"apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": kind, "metadata": metadata, "spec": spec})
    };
    case.source.create(&ipam("InClusterIPPool", "pool", json!([]), json!({}))).await.unwrap();
    for name in ["wc0000", "wc0001"] {
        let spec = json!({"poolRef": {"apiGroup": "ipam.cluster.x-k8s.io", "kind": "InClusterIPPool", "name": "pool"}});
        let owners = json!([owner_ref(fleet.get("Cluster", name).unwrap())]);
        case.source.create(&ipam("IPAddressClaim", name, owners, spec)).await.unwrap();
    }
    let (mover, relays) = watched(&case).await;
    let mut by_label = case.move_request();
    by_label.selection.as_mut().unwrap().selector = "env=none".into();
    for (request, expected) in [
        (case.choosing("wc9"), "CLUSTER_NOT_FOUND wc9"),
        (by_label, "CLUSTER_NOT_FOUND"),
        (case.choosing("wc0000"), "CLUSTERS_PARTED wc0001"),
    ] {
        let operation = mover.run_move(request).await;
        assert_state(&operation, State::Failed);
        assert_eq!(blockers(&operation), [expected]);
    }
    assert_eq!(relays.each_ref().map(|relay| relay.writes()), [0, 0]);

    let kubeconfig = case.planes.source.kubeconfig().to_str().unwrap();
    let graph = ferry(["graph", "--kubeconfig", kubeconfig, "-n", &case.namespace, "--cluster", "wc0000", "-o", "dot"]);
    Finished::run(graph).await.assert(3, "InClusterIPPool");
}

#[tokio::test]
async fn a_backup_holds_the_chosen_clusters_and_a_restore_chooses_among_them() {
    let case = Case::new().await.renamed();
    let seeded = case.seed(3).await;
    case.add("Secret", "wc0001-too", &["wc0001", "wc0002"].map(|name| seeded.get("Cluster", name).unwrap())).await;
    let (fleet, directory) = (case.on_source().await, tempfile::tempdir().unwrap());
    let run = async |verb: &str, kubeconfig: [&str; 2], more: &[&str]| {
        let mut command = ferry([verb, "--state-namespace", &case.state_namespace]);
        command.args(kubeconfig).args(more).arg("--directory").arg(directory.path());
        Finished::run(command).await
    };
    let [source, target] = [&case.planes.source, &case.planes.target].map(|it| it.kubeconfig().to_str().unwrap());
    let back_up = async |clusters| {
        run("backup", ["--kubeconfig", source], &["-n", &case.namespace, "--settle", "0s", "--cluster", clusters]).await
    };
    let restore = async |cluster| {
        run("restore", ["--to-kubeconfig", target], &["--cluster", cluster, "--to-namespace", &case.target_namespace])
            .await
    };

    back_up("wc0000,wc0001").await.assert(0, "(2 Clusters)");
    back_up("wc0002").await.assert(1, "holds a backup of Cluster");
    let beside_the_original = ["--cluster", "wc0000", "--to-namespace", "twin"];
    run("restore", ["--to-kubeconfig", source], &beside_the_original).await.assert(3, "already running it");
    restore("wc0002").await.assert(3, "no such Cluster");
    restore("wc0000").await.assert(0, "(1 Cluster)");
    let mut expected = without(&fleet, &["wc0001", "wc0002"]);
    assert_eq!(expected.differences(&case.on_target().await), [""; 0]);
    restore("wc0001").await.assert(0, "8 adopted");
    expected = without(&fleet, &["wc0002"]);
    let differences = expected.differences(&case.on_target().await);
    assert_eq!(differences, ["Secret/wc0001-too differs in metadata.ownerReferences.Cluster/wc0002"]);
}
