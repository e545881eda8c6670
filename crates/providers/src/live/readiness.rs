//! Whether a live object is ready. The condition `Available` alone also holds while the old Pods still run.

use super::Component;

/// What it is waiting for, or `None` if it is ready.
pub fn pending(live: &Component) -> Option<String> {
    if live.is_deployment() {
        return rollout(live);
    }
    let is_established = |it: &serde_json::Value| it["type"] == "Established" && it["status"] == "True";
    if live.is_crd() && !live.items("/status/conditions").iter().any(is_established) {
        return Some("it is not established".into());
    }
    let lacks_bundle = |config: &String| live.text(&format!("{config}/caBundle")).is_empty();
    (live.is_injected() && live.client_configs().iter().any(lacks_bundle))
        .then(|| "cert-manager has not injected its caBundle".into())
}

/// How many Pods a Deployment asks for.
pub fn replicas(deployment: &Component) -> u64 {
    deployment.body["spec"]["replicas"].as_u64().unwrap_or(1)
}

fn rollout(deployment: &Component) -> Option<String> {
    let status = |field: &str| deployment.body["status"][field].as_u64().unwrap_or_default();
    let wanted = replicas(deployment);
    if Some(status("observedGeneration")) < deployment.body["metadata"]["generation"].as_u64() {
        Some("its rollout has not begun".into())
    } else if status("updatedReplicas") < wanted || status("replicas") > status("updatedReplicas") {
        Some("its new Pods have not replaced the old".into())
    } else if status("availableReplicas") < wanted {
        Some(format!("{} of {wanted} Pods are available", status("availableReplicas")))
    } else {
        None
    }
}
