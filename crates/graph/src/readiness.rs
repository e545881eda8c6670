//! Whether Clusters and Machines are up, by their status in either contract.

use serde_json::Value;

use crate::{Contract, Object};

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

fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a str> {
    status["conditions"].as_array()?.iter().find(|condition| condition["type"] == name)?["status"].as_str()
}
