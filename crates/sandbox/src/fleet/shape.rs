//! Pieces of objects that several kinds share, each in its contract's own shape.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Fleet;
use super::blueprint::merged;
use crate::Contract;
use crate::catalog::group_of;

pub(super) const KUBERNETES_VERSION: &str = "v1.34.0";
pub(super) const TIMESTAMP: &str = "2026-01-01T00:00:00Z";
pub(super) const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";

impl Fleet {
    pub(super) fn by_contract(&self, v1beta1: Value, v1beta2: Value) -> Value {
        match self.contract {
            Contract::V1Beta1 => v1beta1,
            Contract::V1Beta2 => v1beta2,
        }
    }

    /// A reference such as `infrastructureRef`.
    pub(super) fn reference(&self, kind: &str, name: &str) -> Value {
        self.by_contract(
            json!({"apiVersion": self.contract.api_version(kind), "kind": kind, "name": name, "namespace": self.namespace}),
            json!({"apiGroup": group_of(kind), "kind": kind, "name": name}),
        )
    }

    /// The part of a ClusterClass that holds a reference to a template.
    pub(super) fn template_slot(&self, kind: &str, name: &str) -> Value {
        self.by_contract(
            json!({"ref": self.reference(kind, name)}),
            json!({"templateRef": {"apiVersion": self.contract.api_version(kind), "kind": kind, "name": name}}),
        )
    }

    pub(super) fn health_checks(&self) -> Value {
        self.by_contract(
            json!({"unhealthyConditions": [{"type": "Ready", "status": "False", "timeout": "5m0s"}]}),
            json!({"checks": {"unhealthyNodeConditions": [{"type": "Ready", "status": "False", "timeoutSeconds": 300}]}}),
        )
    }

    pub(super) fn kubeadm_spec(&self) -> Value {
        let arguments = self.by_contract(json!({"max-pods": "110"}), json!([{"name": "max-pods", "value": "110"}]));
        json!({"joinConfiguration": {"nodeRegistration": {
            "criSocket": "unix:///run/containerd/containerd.sock",
            "kubeletExtraArgs": arguments,
        }}})
    }

    /// The status of a provider's object that has reached `milestone`.
    pub(super) fn reached(&self, milestone: &str) -> Value {
        self.by_contract(json!({"ready": true}), json!({"initialization": {milestone: true}}))
    }
}

pub(super) fn dev_cluster_spec() -> Value {
    json!({"backend": {"inMemory": {}}})
}

pub(super) fn dev_machine_spec() -> Value {
    let part = json!({"provisioning": {"startupDuration": "2s", "startupJitter": "0.1"}});
    json!({"backend": {"inMemory": {"vm": part, "node": part, "etcd": part, "apiServer": part}}})
}

pub(super) fn template(spec: &Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

pub(super) fn labelled(labels: &Value, fields: &Value) -> Value {
    merged(json!({"metadata": {"labels": labels}}), fields)
}

pub(super) fn cloned_from(kind: &str, name: &str, fields: &Value) -> Value {
    let annotations = json!({
        "cluster.x-k8s.io/cloned-from-groupkind": format!("{kind}.{}", group_of(kind).unwrap_or_default()),
        "cluster.x-k8s.io/cloned-from-name": name,
    });
    merged(json!({"metadata": {"annotations": annotations}}), fields)
}

pub(super) fn conditions(types: &[&str]) -> Value {
    let condition =
        |name| json!({"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": TIMESTAMP});
    types.iter().map(condition).collect()
}

/// A Secret's fields, with filler of the given size under each key, distinct for each Secret.
pub(super) fn secret(cluster: &str, name: &str, sizes: &[(&str, usize)]) -> Value {
    let mut data = json!({});
    for &(key, size) in sizes {
        let filler: Vec<u8> = format!("placeholder {key} of {name}\n").bytes().cycle().take(size).collect();
        data[key] = BASE64_STANDARD.encode(filler).into();
    }
    json!({"metadata": {"labels": {CLUSTER_NAME_LABEL: cluster}}, "type": "cluster.x-k8s.io/secret", "data": data})
}
