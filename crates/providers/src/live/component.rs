//! One object of a provider.

use std::sync::Arc;

use ferry_graph::{CLUSTERCTL_LABEL, Key, Kind, Object};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";
pub(super) const CORE_LABEL: &str = "clusterctl.cluster.x-k8s.io/core";

/// One object of a provider, or of cert-manager. It has no `Debug`, since any field may hold a variable's value.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Component {
    /// Its kind, at the version of its body.
    pub kind: Arc<Kind>,
    /// The whole object.
    pub body: Value,
}

/// The objects of one tier are written together, once those of the tiers before it exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Namespaces.
    Namespace,
    /// CRDs.
    Definition,
    /// What Pods need: accounts, roles, configuration, Services and certificates.
    Support,
    /// What runs Pods.
    Workload,
    /// Webhook configurations, which refuse writes until their Pods run.
    Webhook,
    /// Objects of the CRDs that come with them. These need the webhooks to serve.
    Custom,
    /// The inventory's entries. They come last, so that the inventory names only what was installed whole.
    Entry,
}

impl From<Object> for Component {
    fn from(object: Object) -> Self {
        Self { kind: object.kind().clone(), body: object.value() }
    }
}

impl Component {
    /// Its name.
    pub fn key(&self) -> Key {
        self.kind.key(self.text("/metadata/namespace"), self.text("/metadata/name"))
    }

    /// The string at a JSON pointer, or the empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.body.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The items of the list at a JSON pointer, or none.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.body.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    /// The value of one label.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.body["metadata"]["labels"][name].as_str()
    }

    /// The value of one annotation.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][name].as_str()
    }

    /// Whether it is a CustomResourceDefinition.
    pub fn is_crd(&self) -> bool {
        self.kind.group == "apiextensions.k8s.io"
    }

    /// Whether it is a Deployment.
    pub fn is_deployment(&self) -> bool {
        self.kind.group == "apps" && self.kind.name == "Deployment"
    }

    /// Whether deleting it would delete users' objects or files.
    pub fn holds_data(&self) -> bool {
        self.tier(&[]) <= Tier::Definition || self.kind.name.starts_with("PersistentVolume")
    }

    /// Whether it is being deleted.
    pub fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// Whether clusterctl or Ferry installed it.
    pub fn has_clusterctl_label(&self) -> bool {
        self.label(CLUSTERCTL_LABEL).is_some()
    }

    /// The Helm release that manages it.
    pub fn helm_release(&self) -> Option<&str> {
        self.annotation("meta.helm.sh/release-name")
    }

    /// The label of the provider that it belongs to.
    pub fn provider(&self) -> Option<&str> {
        self.label(PROVIDER_LABEL)
    }

    /// Whether it is part of the provider with that label in that namespace. Users' objects in other namespaces may
    /// bear the same labels.
    pub fn is_part_of(&self, label: &str, namespace: &str) -> bool {
        let is_near = !self.kind.namespaced || self.text("/metadata/namespace") == namespace;
        is_near && self.has_clusterctl_label() && self.provider() == Some(label)
    }

    /// Its tier, given the kinds that are defined beside it.
    pub fn tier(&self, defined: &[Arc<Kind>]) -> Tier {
        match (self.kind.group.as_str(), self.kind.name.as_str()) {
            ("", "Namespace") => Tier::Namespace,
            (CLUSTERCTL_LABEL, "Provider") => Tier::Entry,
            ("apps" | "batch", _) => Tier::Workload,
            ("admissionregistration.k8s.io", _) => Tier::Webhook,
            _ if self.is_crd() => Tier::Definition,
            (group, name) if defined.iter().any(|kind| kind.group == group && kind.name == name) => Tier::Custom,
            _ => Tier::Support,
        }
    }

    /// Where it keeps the authorities of the webhooks that it names, as JSON pointers.
    pub(super) fn client_configs(&self) -> Vec<String> {
        const OF_CRD: &str = "/spec/conversion/webhook/clientConfig";
        match self.tier(&[]) {
            Tier::Definition if self.body.pointer(OF_CRD).is_some() => vec![OF_CRD.into()],
            Tier::Webhook => {
                (0..self.items("/webhooks").len()).map(|at| format!("/webhooks/{at}/clientConfig")).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether cert-manager fills in those authorities.
    pub(super) fn is_injected(&self) -> bool {
        let mut names = self.body["metadata"]["annotations"].as_object().into_iter().flat_map(|all| all.keys());
        names.any(|name| name.starts_with("cert-manager.io/inject-"))
    }
}
