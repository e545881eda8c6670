//! What a fleet's clusters share: the ClusterClass and the ClusterResourceSet.

use serde_json::json;

use super::Fleet;
use super::blueprint::{Blueprint, Tie};
use super::shape::{conditions, dev_cluster_spec, dev_machine_spec, template};

pub(super) const CLASS: &str = "in-memory";
pub(super) const WORKER_CLASS: &str = "default-worker";
pub(super) const CLUSTER_TEMPLATE: &str = "in-memory-cluster";
pub(super) const CONTROL_PLANE_TEMPLATE: &str = "in-memory-control-plane";
pub(super) const WORKER_TEMPLATE: &str = "in-memory-worker-machine";
pub(super) const BOOTSTRAP_TEMPLATE: &str = "in-memory-worker-bootstrap";
pub(super) const RESOURCE_SET: &str = "cni";
pub(super) const ADDON: &str = "cni-addon";

pub(super) fn blueprints(fleet: &Fleet) -> Vec<Blueprint> {
    let class = cluster_class(fleet);
    let templates = [
        ("DevClusterTemplate", CLUSTER_TEMPLATE, dev_cluster_spec()),
        ("KubeadmControlPlaneTemplate", CONTROL_PLANE_TEMPLATE, json!({"kubeadmConfigSpec": fleet.kubeadm_spec()})),
        ("DevMachineTemplate", CONTROL_PLANE_TEMPLATE, dev_machine_spec()),
        ("DevMachineTemplate", WORKER_TEMPLATE, dev_machine_spec()),
        ("KubeadmConfigTemplate", BOOTSTRAP_TEMPLATE, fleet.kubeadm_spec()),
    ]
    .map(|(kind, name, spec)| {
        Blueprint::new(fleet, kind, name).owned_by(&class, Tie::Plain).update("kubectl-create", template(&spec))
    });

    let set = resource_set(fleet);
    let manifest = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: cni-system\n";
    let addon = Blueprint::new(fleet, "ConfigMap", ADDON)
        .owned_by(&set, Tie::Plain)
        .update("kubectl-create", json!({"data": {"cni.yaml": manifest}}));
    [class, set, addon].into_iter().chain(templates).collect()
}

pub(super) fn resource_set(fleet: &Fleet) -> Blueprint {
    let spec = json!({
        "clusterSelector": {"matchLabels": {"cni": "default"}},
        "resources": [{"kind": "ConfigMap", "name": ADDON}],
        "strategy": "ApplyOnce",
    });
    Blueprint::new(fleet, "ClusterResourceSet", RESOURCE_SET)
        .update("kubectl-create", json!({"spec": spec}))
        .finalizers("capi-manager", &["addons.cluster.x-k8s.io"])
        .status("capi-manager", json!({"conditions": conditions(&["ResourcesApplied"])}))
}

fn cluster_class(fleet: &Fleet) -> Blueprint {
    let mut control_plane = fleet.template_slot("KubeadmControlPlaneTemplate", CONTROL_PLANE_TEMPLATE);
    control_plane["machineInfrastructure"] = fleet.template_slot("DevMachineTemplate", CONTROL_PLANE_TEMPLATE);
    let slots = json!({
        "bootstrap": fleet.template_slot("KubeadmConfigTemplate", BOOTSTRAP_TEMPLATE),
        "infrastructure": fleet.template_slot("DevMachineTemplate", WORKER_TEMPLATE),
    });
    let mut worker = fleet.by_contract(json!({"template": slots}), slots);
    worker["class"] = WORKER_CLASS.into();
    let spec = json!({
        "infrastructure": fleet.template_slot("DevClusterTemplate", CLUSTER_TEMPLATE),
        "controlPlane": control_plane,
        "workers": {"machineDeployments": [worker]},
    });
    Blueprint::new(fleet, "ClusterClass", CLASS)
        .update("kubectl-create", json!({"spec": spec}))
        .status("capi-manager", json!({"conditions": conditions(&["VariablesReady"])}))
}
