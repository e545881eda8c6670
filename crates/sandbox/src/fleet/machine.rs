//! Machines, each with its DevMachine, KubeadmConfig and bootstrap Secret.

use serde_json::{Value, json};

use super::Fleet;
use super::blueprint::{Blueprint, Tie};
use super::shape::{KUBERNETES_VERSION, cloned_from, conditions, dev_machine_spec, labelled, secret};

/// What the machines of one control plane or MachineSet have in common.
pub(super) struct MachineGroup<'a> {
    pub(super) fleet: &'a Fleet,
    pub(super) cluster: &'a str,
    pub(super) owner: &'a Blueprint,
    /// The field manager of the owner's controller.
    pub(super) manager: &'static str,
    pub(super) labels: Value,
    pub(super) annotations: Value,
    /// The DevMachineTemplate's name.
    pub(super) template: &'a str,
    pub(super) bootstrap_bytes: usize,
}

impl MachineGroup<'_> {
    pub(super) fn machines(&self, prefix: &str, count: usize) -> Vec<Blueprint> {
        (0..count).flat_map(|index| self.machine(&format!("{prefix}-{index}"))).collect()
    }

    fn machine(&self, name: &str) -> [Blueprint; 4] {
        let fleet = self.fleet;
        let provider_id = json!({"spec": {"providerID": format!("in-memory://{name}")}});
        let mut fields = json!({"spec": {
            "clusterName": self.cluster,
            "version": KUBERNETES_VERSION,
            "bootstrap": {"configRef": fleet.reference("KubeadmConfig", name)},
            "infrastructureRef": fleet.reference("DevMachine", name),
        }});
        if self.annotations != json!({}) {
            fields["metadata"] = json!({"annotations": self.annotations});
        }
        let provisioned = fleet.by_contract(
            json!({"nodeRef": {"apiVersion": "v1", "kind": "Node", "name": name}, "bootstrapReady": true, "infrastructureReady": true}),
            json!({"nodeRef": {"name": name}, "initialization": {"bootstrapDataSecretCreated": true, "infrastructureProvisioned": true}}),
        );
        let machine = Blueprint::new(fleet, "Machine", name)
            .owned_by(self.owner, Tie::Blocking)
            .apply(self.manager, labelled(&self.labels, &fields))
            .update("capi-manager", provider_id.clone())
            .update("capi-manager", json!({"spec": {"bootstrap": {"dataSecretName": name}}}))
            .finalizers("capi-manager", &["machine.cluster.x-k8s.io"])
            .status("capi-manager", provisioned)
            .status("capi-manager", json!({"phase": "Running", "conditions": conditions(&["Ready"])}));

        let fields = cloned_from("DevMachineTemplate", self.template, &json!({"spec": dev_machine_spec()}));
        let infrastructure = Blueprint::new(fleet, "DevMachine", name)
            .owned_by(&machine, Tie::Blocking)
            .apply(self.manager, labelled(&self.labels, &fields))
            .update("capd-manager", provider_id)
            .finalizers("capd-manager", &["dockermachine.infrastructure.cluster.x-k8s.io"])
            .status("capd-manager", fleet.reached("provisioned"));

        let config = Blueprint::new(fleet, "KubeadmConfig", name)
            .owned_by(&machine, Tie::Blocking)
            .apply(self.manager, labelled(&self.labels, &json!({"spec": fleet.kubeadm_spec()})))
            .status("cabpk-manager", fleet.reached("dataSecretCreated"))
            .status("cabpk-manager", json!({"dataSecretName": name}));

        let data = Blueprint::new(fleet, "Secret", name)
            .owned_by(&config, Tie::Controller)
            .update("cabpk-manager", secret(self.cluster, name, &[("format", 12), ("value", self.bootstrap_bytes)]));
        [machine, infrastructure, config, data]
    }
}
