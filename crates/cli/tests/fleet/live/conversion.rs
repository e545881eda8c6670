//! A fleet of the contract v1beta1, through the real conversion webhooks of a v1beta2 target.
//!
//! The source is a stand-in: an API server with schemaless v1beta1 kinds and a generated fleet, which no controller runs.

use std::collections::BTreeSet;

use ferry_sandbox::{Contract, ControlPlane, Fleet, Programs, Snapshot};
use serde_json::Value;

use super::folder::{Folder, all_of_cluster_api};
use super::management::{Management, name};
use super::workloads::NAMESPACE;
use crate::rig::ferry;

#[tokio::test]
#[ignore = "the live suite needs FERRY_LIVE: see docs/live-suite.md"]
async fn a_v1beta1_fleet_is_converted_and_keeps_its_field_managers() {
    let folder = Folder::open().await;
    let target = Management::start(&folder).await;
    let install = format!("install {}", all_of_cluster_api(&folder.old_release));
    target.run("install", target.ferry_providers(&install)).await;
    let source = ControlPlane::start(&Programs::locate().await.unwrap(), Contract::V1Beta1).await.unwrap();
    let fleet = Fleet::new(NAMESPACE, Contract::V1Beta1).clusters(2).control_plane_machines(1).workers(1);
    fleet.seed(source.client()).await.unwrap();
    let originals = Snapshot::take(source.client(), NAMESPACE).await.unwrap();

    // The generated Clusters have no workload clusters, so the target's controllers must not take them up.
    let mut command = ferry(["move", "-n", NAMESPACE, "--keep-paused"]);
    command.arg("--kubeconfig").arg(source.kubeconfig()).arg("--to-kubeconfig").arg(target.plane().kubeconfig());
    let (moved, _) = target.run("move from v1beta1", command).await;
    let said = moved.stdout + &moved.stderr;
    assert!(said.contains("whose webhooks convert the objects"), "{said}");
    assert!(!said.contains("admission changed"), "{said}");

    let copies = Snapshot::take(target.client(), NAMESPACE).await.unwrap();
    for original in originals.iter() {
        let copy = copies.get(original["kind"].as_str().unwrap(), name(original)).unwrap();
        let (before, after) = (managers(original), managers(copy));
        assert!(before.is_subset(&after), "{} {}: {before:?} became {after:?}", original["kind"], name(original));
    }
    let cluster = copies.get("Cluster", "wc0000").unwrap();
    assert_eq!(cluster["spec"]["infrastructureRef"]["apiGroup"], "infrastructure.cluster.x-k8s.io");
    assert!(Snapshot::take(source.client(), NAMESPACE).await.unwrap().is_empty());
}

/// Each manager with its operation, apart from those of the status.
fn managers(object: &Value) -> BTreeSet<String> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries
        .filter(|it| it["subresource"].is_null())
        .map(|it| format!("{} {}", it["manager"], it["operation"]))
        .collect()
}
