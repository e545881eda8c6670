//! Backups of a whole cluster, which also holds a drill.

use ferry_sandbox::{Contract, ControlPlane, Fleet, Snapshot};

use super::shelf::{Shelf, cancel_as_advised, versions};
use crate::rig::PAUSED;

/// Leaves one Cluster in the namespace `live`.
pub async fn an_empty_namespace_warns_and_names_those_with_clusters(plane: &ControlPlane) {
    let fleet = Fleet::new("live", Contract::V1Beta2).clusters(1).control_plane_machines(1).workers(1);
    fleet.seed(plane.client()).await.unwrap();
    let shelf = Shelf::new();
    for flags in ["-n default", "-n default --snapshot"] {
        shelf.backup(plane.kubeconfig(), flags).await.assert(0, "no backup is written; there are Clusters in live;");
    }
    assert_eq!(shelf.archives().len(), 0);
}

pub async fn a_held_drill_says_what_it_pauses_and_stops_no_backup(plane: &ControlPlane) {
    let (shelf, kubeconfig) = (Shelf::new(), plane.kubeconfig());
    let take = async |namespace| Snapshot::take(plane.client(), namespace).await.unwrap();
    Fleet::new("drill", Contract::V1Beta2).clusters(0).seed(plane.client()).await.unwrap();
    let (live, before) = (take("live").await, take("drill").await);
    shelf.backup(kubeconfig, "-n live --snapshot").await.assert(0, "Backed up");

    let drill = shelf.restore(kubeconfig, "--keep-paused --to-namespace drill").await;
    drill.assert(0, "/cni: the target had it already, and it stays paused for as long as this restore is held");
    let held = take("drill").await;
    assert!(held.get("ClusterResourceSet", "cni").unwrap()["metadata"]["annotations"][PAUSED].is_string());

    let backup = shelf.backup(kubeconfig, "-A --settle 100ms").await;
    backup.assert(0, "a held restore has locked the namespace drill, so it is saved without a pause");
    backup.assert(0, &format!("Backed up {} objects (2 Clusters)", live.len() + held.len()));
    assert_eq!(versions(&take("drill").await), versions(&held));
    assert_eq!(live.differences(&take("live").await), [""; 0]);

    cancel_as_advised(&drill).await.assert(0, "cancelled");
    assert_eq!(before.differences(&take("drill").await), [""; 0]);
}
