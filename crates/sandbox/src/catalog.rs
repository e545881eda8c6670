//! The kinds and providers that `clusterctl init` would install.

use serde_json::{Value, json};

use crate::crd::{CLUSTERCTL_LABEL, Crd, MOVE_HIERARCHY_LABEL, Scope};

const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";
const CORE_LABEL: &str = "clusterctl.cluster.x-k8s.io/core";
const IDENTITY: &str = "DevClusterIdentity";

/// Each group, the provider that installs it, and its kinds.
const GROUPS: [(&str, &str, &[&str]); 6] = [
    (
        "cluster.x-k8s.io",
        "cluster-api",
        &["Cluster", "ClusterClass", "Machine", "MachineSet", "MachineDeployment", "MachineHealthCheck", "MachinePool"],
    ),
    ("addons.cluster.x-k8s.io", "cluster-api", &["ClusterResourceSet", "ClusterResourceSetBinding"]),
    ("ipam.cluster.x-k8s.io", "cluster-api", &["IPAddressClaim", "IPAddress", "InClusterIPPool"]),
    ("bootstrap.cluster.x-k8s.io", "bootstrap-kubeadm", &["KubeadmConfig", "KubeadmConfigTemplate"]),
    ("controlplane.cluster.x-k8s.io", "control-plane-kubeadm", &["KubeadmControlPlane", "KubeadmControlPlaneTemplate"]),
    (
        "infrastructure.cluster.x-k8s.io",
        "infrastructure-docker",
        &["DevCluster", "DevClusterTemplate", "DevMachine", "DevMachineTemplate", IDENTITY],
    ),
];

/// Each provider's namespace, object name, provider name and type.
const PROVIDERS: [[&str; 4]; 4] = [
    ["capi-system", "cluster-api", "cluster-api", "CoreProvider"],
    ["capi-kubeadm-bootstrap-system", "bootstrap-kubeadm", "kubeadm", "BootstrapProvider"],
    ["capi-kubeadm-control-plane-system", "control-plane-kubeadm", "kubeadm", "ControlPlaneProvider"],
    ["capd-system", "infrastructure-docker", "docker", "InfrastructureProvider"],
];

/// A generation of the Cluster API types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contract {
    /// Cluster API up to v1.10.
    V1Beta1,
    /// Cluster API from v1.11.
    V1Beta2,
}

impl Contract {
    /// The version of every Cluster API kind in the sandbox, such as `v1beta2`.
    pub fn version(self) -> &'static str {
        match self {
            Self::V1Beta1 => "v1beta1",
            Self::V1Beta2 => "v1beta2",
        }
    }

    /// The version of every provider in the sandbox's inventory.
    pub fn release(self) -> &'static str {
        match self {
            Self::V1Beta1 => "v1.10.0",
            Self::V1Beta2 => "v1.13.0",
        }
    }

    /// The `apiVersion` of one of the sandbox's Cluster API kinds, and `v1` for any other kind.
    pub fn api_version(self, kind: &str) -> String {
        match group_of(kind) {
            Some(group) => format!("{group}/{}", self.version()),
            None if kind == "Provider" => format!("{CLUSTERCTL_LABEL}/v1alpha3"),
            None => "v1".to_owned(),
        }
    }

    pub(crate) fn crds(self) -> Vec<Value> {
        let inventory = Crd::new(CLUSTERCTL_LABEL, "Provider", Scope::Namespaced, &[]);
        let mut crds = vec![inventory.version("v1alpha3").label(CORE_LABEL, "inventory").build()];
        let version = self.version();
        for (group, provider, kinds) in GROUPS {
            for &kind in kinds {
                let crd = if kind == IDENTITY {
                    Crd::new(group, kind, Scope::Cluster, &[CLUSTERCTL_LABEL, MOVE_HIERARCHY_LABEL])
                } else {
                    Crd::new(group, kind, Scope::Namespaced, &[CLUSTERCTL_LABEL])
                };
                let crd = crd.version(version).label(PROVIDER_LABEL, provider);
                crds.push(crd.label(&format!("cluster.x-k8s.io/{version}"), version).build());
            }
        }
        crds
    }

    pub(crate) fn providers(self) -> [Value; 4] {
        PROVIDERS.map(|[namespace, name, provider, role]| {
            json!({
                "apiVersion": self.api_version("Provider"),
                "kind": "Provider",
                "metadata": {
                    "namespace": namespace,
                    "name": name,
                    "labels": {CLUSTERCTL_LABEL: "", CORE_LABEL: "inventory", PROVIDER_LABEL: name},
                },
                "providerName": provider,
                "type": role,
                "version": self.release(),
            })
        })
    }
}

/// A stand-in for a provider's controller. Nothing in the sandbox runs Pods, so only its status says that it is up.
pub(crate) fn stand_in_deployment(provider: &Value) -> Value {
    let labels = json!({PROVIDER_LABEL: provider["metadata"]["name"]});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "manager", "image": "none"}]}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": provider["metadata"]["namespace"], "name": "controller-manager", "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": pod},
    })
}

pub(crate) fn group_of(kind: &str) -> Option<&'static str> {
    GROUPS.iter().find(|(_, _, kinds)| kinds.contains(&kind)).map(|(group, ..)| *group)
}
