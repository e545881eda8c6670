//! Whether Clusters and Machines are up, by their status in either contract.

use serde_json::Value;

use crate::object::group_of;
use crate::{Code, Contract, Finding, Object, Rules};

/// What an object's status says against moving it now.
pub fn finding(object: &Object, rules: &Rules) -> Option<Finding> {
    if object.key().is_machine() && !gets_a_node(object, rules) {
        return None;
    }
    let remedy = "wait for it, or pass --wait-for-machines with a time such as 10m";
    let finding = match unprovisioned(object) {
        Some(cause) => Finding::blocker(Code::NotProvisioned, cause, remedy),
        None => Finding::warning(Code::RollingOut, format!("{}, and the move holds that up", rollout(object)?), remedy),
    };
    Some(finding.about(object.key()))
}

/// Whether a Machine becomes a Node, unlike those of an external etcd.
pub fn gets_a_node(machine: &Object, rules: &Rules) -> bool {
    let mut owners = machine.meta().owner_references.iter();
    !owners.any(|it| rules.of_kind(group_of(&it.api_version), &it.kind).machines_have_no_node)
}

/// What a Cluster, a control plane or a group of workers is in the middle of.
fn rollout(object: &Object) -> Option<&'static str> {
    let key = object.key();
    let has_workers = key.group == "cluster.x-k8s.io" && matches!(&*key.kind, "MachineDeployment" | "MachinePool");
    if !key.is_cluster() && !has_workers && key.group != "controlplane.cluster.x-k8s.io" {
        return None;
    }
    let status = object.part(&["status"]);
    if key.is_cluster() {
        let mut conditions = conditions(&status).filter(|it| it["type"] == "TopologyReconciled");
        let is_upgrading = conditions.any(|it| it["reason"].as_str().is_some_and(|it| it.contains("Upgrad")));
        return is_upgrading.then_some("it is being upgraded");
    }
    let count = |field: &str| status[field].as_u64();
    let up_to_date = count("upToDateReplicas").or(count("updatedReplicas"));
    let has_old_machines = up_to_date.zip(count("replicas")).is_some_and(|(new, all)| new < all);
    let says_so = conditions(&status).any(|it| it["type"] == "RollingOut" && it["status"] == "True");
    (has_old_machines || says_so).then_some("it is replacing its Machines")
}

/// What keeps a Cluster or a Machine from being ready, in its controller's words.
pub fn awaited(object: &Object) -> Option<String> {
    const TELLING: [&str; 7] = [
        "InfrastructureReady",
        "BootstrapConfigReady",
        "ControlPlaneInitialized",
        "ControlPlaneAvailable",
        "NodeHealthy",
        "Available",
        "Ready",
    ];
    let status = object.part(&["status"]);
    if status.is_null() {
        return Some("no controller has given it a status".into());
    }
    let unmet = |name: &str| conditions(&status).find(|it| it["type"] == name).filter(|it| it["status"] != "True");
    let Some(condition) = TELLING.into_iter().find_map(unmet) else { return unprovisioned(object).map(Into::into) };
    let text = |field: &str| condition[field].as_str().unwrap_or_default();
    let detail = if text("message").is_empty() { text("reason") } else { text("message") };
    Some(format!("{} is {}: {detail:.300}", text("type"), text("status")).trim_end_matches(": ").into())
}

/// Why an object is not yet provisioned, or `None` if it is, or is neither a Cluster nor a Machine.
///
/// Status does not move. A target can rebuild it only for infrastructure that is complete.
pub fn unprovisioned(object: &Object) -> Option<&'static str> {
    if object.key().is_machine() {
        return object.part(&["status", "nodeRef"]).is_null().then_some("it has no node yet");
    }
    if !object.key().is_cluster() {
        return None;
    }
    let cluster = object.value();
    let status = &cluster["status"];
    let (infrastructure, control_plane) = match Contract::of_version(&object.kind().version) {
        Some(Contract::V1Beta1) => (&status["infrastructureReady"], &status["controlPlaneReady"]),
        _ => (
            &status["initialization"]["infrastructureProvisioned"],
            &status["initialization"]["controlPlaneInitialized"],
        ),
    };
    if infrastructure != true {
        Some("its infrastructure is not provisioned yet")
    } else if condition(status, "ControlPlaneInitialized") != Some("True") {
        Some("its control plane is not initialized yet")
    } else if !cluster["spec"]["controlPlaneRef"].is_null() && control_plane != true {
        Some("its control plane is not ready yet")
    } else {
        None
    }
}

/// Whether a Cluster is provisioned, and its summary condition, if it has one, is true.
pub fn is_ready(cluster: &Object) -> bool {
    let status = &cluster.value()["status"];
    let summaries = ["Available", "Ready"].into_iter().filter_map(|name| condition(status, name));
    unprovisioned(cluster).is_none() && summaries.into_iter().all(|value| value == "True")
}

/// Whether a ClusterClass's controller has resolved its variables, which Cluster API's Cluster webhook waits for.
pub fn is_reconciled(class: &Object) -> bool {
    let status = &class.value()["status"];
    ["VariablesReady", "VariablesReconciled"].into_iter().any(|name| condition(status, name) == Some("True"))
}

fn conditions(status: &Value) -> impl Iterator<Item = &Value> {
    status["conditions"].as_array().into_iter().flatten()
}

fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a str> {
    conditions(status).find(|condition| condition["type"] == name)?["status"].as_str()
}
