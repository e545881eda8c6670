//! Workload clusters that Cluster API's controllers build with the in-memory backend.

use std::collections::BTreeMap;

use ferry_sandbox::{Contract, Fleet, Snapshot};
use serde_json::{Value, json};

use super::management::{Management, has_condition, name};

pub const NAMESPACE: &str = "fleet";
const CLUSTER_API: &str = "cluster.x-k8s.io/v1beta2";
/// One for the control plane, and one worker.
const MACHINES_EACH: usize = 2;
/// The conditions of a Cluster that its controllers have judged, and in which they want to change nothing.
const SETTLED: [(&str, &str); 8] = [
    ("Available", "True"),
    ("Paused", "False"),
    ("TopologyReconciled", "True"),
    ("ControlPlaneMachinesUpToDate", "True"),
    ("WorkerMachinesUpToDate", "True"),
    ("RollingOut", "False"),
    ("ScalingUp", "False"),
    ("ScalingDown", "False"),
];

/// The spec of each Machine, by name. A rollout changes the names.
pub type Machines = BTreeMap<String, Value>;

/// Creates what a user writes for `count` Clusters, unless it exists, and waits until the controllers have built them.
pub async fn build(cluster: &Management<'_>, count: usize) -> Machines {
    let client = cluster.client();
    client.create_namespace(NAMESPACE).await.unwrap();
    for object in written_by_user(count) {
        if client.get(&object).await.unwrap().is_none() {
            client.create(&object).await.unwrap();
        }
    }
    settled_machines(cluster, count * MACHINES_EACH).await
}

/// Asserts that `holder` has taken up exactly these Machines, and that `other` has kept nothing.
pub async fn assert_arrived(machines: &Machines, holder: &Management<'_>, other: &Management<'_>) {
    assert_eq!(&settled_machines(holder, machines.len()).await, machines);
    let mut left = Snapshot::take(other.client(), NAMESPACE).await.unwrap();
    left.retain(|object| name(object) != "kube-root-ca.crt");
    assert!(left.is_empty(), "left behind: {left:?}");
}

/// Deletes the Clusters, and then their namespace with the ClusterClass.
pub async fn delete(cluster: &Management<'_>) {
    let client = cluster.client();
    for workload in list(cluster, "Cluster").await {
        client.delete(&workload).await.unwrap();
    }
    let remaining = async || list(cluster, "Cluster").await.iter().map(|it| name(it).to_owned()).collect();
    cluster.wait_until("the Clusters are gone", remaining).await;

    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}});
    client.delete(&namespace).await.unwrap();
    let remaining = async || client.get(&namespace).await.unwrap().iter().map(|it| it["status"].to_string()).collect();
    cluster.wait_until("the namespace is gone", remaining).await;
}

/// The generated fleet, without all that its controllers would have written. Templates come before what names them.
fn written_by_user(count: usize) -> Vec<Value> {
    let fleet = Fleet::new(NAMESPACE, Contract::V1Beta2).clusters(count).control_plane_machines(1).workers(1);
    let mut objects = fleet.objects();
    objects.retain(|object| object["kind"] == "Cluster" || !name(object).starts_with("wc"));
    objects.sort_by_key(|object| (object["kind"] == "Cluster", object["kind"] == "ClusterClass"));
    for object in &mut objects {
        object.as_object_mut().unwrap().remove("status");
        object["metadata"] = json!({"name": name(object), "namespace": NAMESPACE});
        if object["kind"] == "Cluster" {
            // The ClusterResourceSet selects by this label.
            object["metadata"]["labels"] = json!({"cni": "default"});
            let spec = object["spec"].take();
            object["spec"] = json!({"clusterNetwork": spec["clusterNetwork"], "topology": spec["topology"]});
        }
    }
    objects
}

/// Waits until there are `count` Machines, and the controllers want to change nothing.
pub async fn settled_machines(cluster: &Management<'_>, count: usize) -> Machines {
    cluster.wait_until("the Clusters have settled", async || unsettled(cluster, count).await).await;
    let machines = list(cluster, "Machine").await;
    machines.iter().map(|machine| (name(machine).to_owned(), machine["spec"].clone())).collect()
}

async fn unsettled(cluster: &Management<'_>, count: usize) -> Vec<String> {
    let mut reasons = Vec::new();
    for workload in list(cluster, "Cluster").await {
        let lacking = SETTLED.iter().filter(|(condition, status)| !has_condition(&workload, condition, status));
        reasons.extend(lacking.map(|(condition, status)| format!("{} lacks {condition}={status}", name(&workload))));
    }
    let machines = list(cluster, "Machine").await;
    if machines.len() != count {
        reasons.push(format!("there are {} Machines", machines.len()));
    }
    for machine in &machines {
        assert!(machine["metadata"]["deletionTimestamp"].is_null(), "the Machine {} is being deleted", name(machine));
        if !has_condition(machine, "Available", "True") {
            reasons.push(format!("the Machine {} is not available: {}", name(machine), machine["status"]["phase"]));
        }
    }
    reasons
}

async fn list(cluster: &Management<'_>, kind: &str) -> Vec<Value> {
    cluster.client().list(CLUSTER_API, kind, NAMESPACE).await.unwrap()
}
