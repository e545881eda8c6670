//! One workload cluster: its Cluster, infrastructure, control plane and workers.

use std::net::Ipv4Addr;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::blueprint::{Blueprint, Tie, merged};
use super::machine::MachineGroup;
use super::shape::{
    CLUSTER_NAME_LABEL, KUBERNETES_VERSION, TIMESTAMP, cloned_from, conditions, dev_cluster_spec, dev_machine_spec,
    labelled, secret, template,
};
use super::{Fleet, class};

const TOPOLOGY: &str = "capi-topology";
const CORE: &str = "capi-manager";
const DEPLOYMENT: &str = "md-0";

pub(super) fn blueprints(fleet: &Fleet, name: &str) -> Vec<Blueprint> {
    let labels = json!({CLUSTER_NAME_LABEL: name, "topology.cluster.x-k8s.io/owned": ""});
    let cluster = Workload { root: root(fleet, name, &labels), fleet, name, labels };
    let parts = [vec![cluster.infrastructure(), cluster.binding()], cluster.control_plane(), cluster.workers()];
    std::iter::once(cluster.root).chain(parts.into_iter().flatten()).collect()
}

/// A loopback address and port drawn from the namespace and the name, because Clusters that share an endpoint count as
/// one workload cluster. Nothing listens there.
fn endpoint(fleet: &Fleet, cluster: &str) -> Value {
    let hash = Sha256::digest(format!("{}/{cluster}", fleet.namespace));
    // The upper half of 127.0.0.0/8 is clear of the addresses that local services use.
    let host = Ipv4Addr::new(127, hash[0] | 0x80, hash[1], hash[2]);
    let port = 6443 + u16::from(hash[3]);
    json!({"spec": {"controlPlaneEndpoint": {"host": host.to_string(), "port": port}}})
}

fn replicas(count: usize) -> Value {
    json!({"replicas": count, "readyReplicas": count})
}

fn root(fleet: &Fleet, name: &str, labels: &Value) -> Blueprint {
    let topology = merged(
        fleet.by_contract(json!({"class": class::CLASS}), json!({"classRef": {"name": class::CLASS}})),
        &json!({
            "version": KUBERNETES_VERSION,
            "controlPlane": {"replicas": fleet.control_plane_machines},
            "workers": {"machineDeployments": [{"class": class::WORKER_CLASS, "name": DEPLOYMENT, "replicas": fleet.workers}]},
        }),
    );
    let network = json!({"pods": {"cidrBlocks": ["10.244.0.0/16"]}, "serviceDomain": "cluster.local"});
    let references = json!({"spec": {
        "infrastructureRef": fleet.reference("DevCluster", &format!("{name}-infra")),
        "controlPlaneRef": fleet.reference("KubeadmControlPlane", &format!("{name}-cp")),
    }});
    let provisioned = fleet.by_contract(
        json!({"infrastructureReady": true, "controlPlaneReady": true}),
        json!({"initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true}}),
    );
    Blueprint::new(fleet, "Cluster", name)
        .update("kubectl-create", labelled(&json!({"cni": "default"}), &json!({"spec": {"clusterNetwork": network, "topology": topology}})))
        .apply(TOPOLOGY, labelled(labels, &references))
        .update(CORE, endpoint(fleet, name))
        .finalizers(CORE, &["cluster.cluster.x-k8s.io"])
        .status(CORE, provisioned)
        .status(CORE, json!({"phase": "Provisioned", "conditions": conditions(&["ControlPlaneInitialized", "InfrastructureReady"])}))
}

struct Workload<'a> {
    fleet: &'a Fleet,
    name: &'a str,
    labels: Value,
    root: Blueprint,
}

impl Workload<'_> {
    /// An object that the topology controller applies under the Cluster.
    fn part(&self, kind: &str, name: &str, tie: Tie, fields: &Value) -> Blueprint {
        Blueprint::new(self.fleet, kind, name).owned_by(&self.root, tie).apply(TOPOLOGY, labelled(&self.labels, fields))
    }

    fn copy_of_template(&self, kind: &str, name: &str, original: &str, spec: &Value) -> Blueprint {
        self.part(kind, name, Tie::Plain, &cloned_from(kind, original, &template(spec)))
    }

    fn health_check(&self, name: &str, selector: &Value) -> Blueprint {
        let spec = merged(
            self.fleet.health_checks(),
            &json!({"clusterName": self.name, "selector": {"matchLabels": selector}}),
        );
        self.part("MachineHealthCheck", name, Tie::Plain, &json!({"spec": spec}))
    }

    fn infrastructure(&self) -> Blueprint {
        let fields = cloned_from("DevClusterTemplate", class::CLUSTER_TEMPLATE, &json!({"spec": dev_cluster_spec()}));
        self.part("DevCluster", &format!("{}-infra", self.name), Tie::Blocking, &fields)
            .update("capd-manager", endpoint(self.fleet, self.name))
            .finalizers("capd-manager", &["dockercluster.infrastructure.cluster.x-k8s.io"])
            .status("capd-manager", self.fleet.reached("provisioned"))
    }

    fn binding(&self) -> Blueprint {
        let resource = json!({
            "kind": "ConfigMap",
            "name": class::ADDON,
            "applied": true,
            "hash": format!("sha256:{}", hex::encode(Sha256::digest(class::ADDON))),
            "lastAppliedTime": TIMESTAMP,
        });
        let bindings = json!([{"clusterResourceSetName": class::RESOURCE_SET, "resources": [resource]}]);
        Blueprint::new(self.fleet, "ClusterResourceSetBinding", self.name)
            .owned_by(&class::resource_set(self.fleet), Tie::Plain)
            .update(CORE, json!({"spec": {"clusterName": self.name, "bindings": bindings}}))
    }

    fn control_plane(&self) -> Vec<Blueprint> {
        let (fleet, name) = (self.fleet, format!("{}-cp", self.name));
        let machines = json!({"infrastructureRef": fleet.reference("DevMachineTemplate", &name)});
        let fields = json!({"spec": {
            "replicas": fleet.control_plane_machines,
            "version": KUBERNETES_VERSION,
            "kubeadmConfigSpec": fleet.kubeadm_spec(),
            "machineTemplate": fleet.by_contract(machines.clone(), json!({"spec": machines})),
        }});
        let fields = cloned_from("KubeadmControlPlaneTemplate", class::CONTROL_PLANE_TEMPLATE, &fields);
        let owner = self
            .part("KubeadmControlPlane", &name, Tie::Blocking, &fields)
            .finalizers("kcp-manager", &["kubeadm.controlplane.cluster.x-k8s.io"])
            .status(
                "kcp-manager",
                merged(fleet.reached("controlPlaneInitialized"), &replicas(fleet.control_plane_machines)),
            );

        let role = json!({"cluster.x-k8s.io/control-plane": "", "cluster.x-k8s.io/control-plane-name": name});
        let mut parts = vec![
            self.copy_of_template("DevMachineTemplate", &name, class::CONTROL_PLANE_TEMPLATE, &dev_machine_spec()),
            self.health_check(&name, &role),
        ];
        for purpose in ["ca", "etcd", "proxy", "sa", "kubeconfig"] {
            let name = format!("{}-{purpose}", self.name);
            let sizes: &[_] =
                if purpose == "kubeconfig" { &[("value", 5500)] } else { &[("tls.crt", 1070), ("tls.key", 1680)] };
            let blueprint = Blueprint::new(fleet, "Secret", &name).owned_by(&owner, Tie::Blocking);
            parts.push(blueprint.update("kcp-manager", secret(self.name, &name, sizes)));
        }
        let group = MachineGroup {
            fleet,
            cluster: self.name,
            owner: &owner,
            manager: "capi-kubeadmcontrolplane",
            labels: merged(role, &self.labels),
            annotations: json!({"pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup": ""}),
            template: &name,
            bootstrap_bytes: 13_700,
        };
        parts.extend(group.machines(&name, fleet.control_plane_machines));
        parts.insert(0, owner);
        parts
    }

    fn workers(&self) -> Vec<Blueprint> {
        let (fleet, name) = (self.fleet, format!("{}-{DEPLOYMENT}", self.name));
        let set_name = format!("{name}-set");
        let scalable = |labels: &Value| {
            json!({
                "metadata": {"labels": labels, "annotations": {"machinedeployment.clusters.x-k8s.io/revision": "1"}},
                "spec": {
                    "clusterName": self.name,
                    "replicas": fleet.workers,
                    "selector": {"matchLabels": labels},
                    "template": {"metadata": {"labels": labels}, "spec": {
                        "clusterName": self.name,
                        "version": KUBERNETES_VERSION,
                        "bootstrap": {"configRef": fleet.reference("KubeadmConfigTemplate", &name)},
                        "infrastructureRef": fleet.reference("DevMachineTemplate", &name),
                    }},
                },
            })
        };
        let labels = merged(json!({"topology.cluster.x-k8s.io/deployment-name": DEPLOYMENT}), &self.labels);
        let deployment = self
            .part("MachineDeployment", &name, Tie::Plain, &scalable(&labels))
            .finalizers(CORE, &["machinedeployment.topology.cluster.x-k8s.io", "cluster.x-k8s.io/machinedeployment"])
            .status(CORE, replicas(fleet.workers));
        let health_check = self.health_check(&name, &labels);

        let labels = merged(labels, &json!({"cluster.x-k8s.io/deployment-name": name, "machine-template-hash": "1"}));
        let set = Blueprint::new(fleet, "MachineSet", &set_name)
            .owned_by(&deployment, Tie::Blocking)
            .apply("capi-machinedeployment", scalable(&labels))
            .finalizers(CORE, &["cluster.x-k8s.io/machineset", "machineset.topology.cluster.x-k8s.io"])
            .status(CORE, replicas(fleet.workers));
        let group = MachineGroup {
            fleet,
            cluster: self.name,
            owner: &set,
            manager: "capi-machineset",
            labels: merged(labels, &json!({"cluster.x-k8s.io/set-name": set_name})),
            annotations: json!({}),
            template: &name,
            bootstrap_bytes: 1200,
        };
        let machines = group.machines(&name, fleet.workers);
        let templates = [
            self.copy_of_template("DevMachineTemplate", &name, class::WORKER_TEMPLATE, &dev_machine_spec()),
            self.copy_of_template("KubeadmConfigTemplate", &name, class::BOOTSTRAP_TEMPLATE, &fleet.kubeadm_spec()),
        ];
        [deployment, set, health_check].into_iter().chain(templates).chain(machines).collect()
    }
}
