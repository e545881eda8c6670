//! What selection needs to know about one object.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::references::{Named, class_of, text};
use crate::{Definition, Key, Kind, Meta, MoveLabel, Object, OwnerRef, Selector};

/// Cluster API puts the Cluster's name under this label on nearly all of its objects.
pub const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";

/// An object without its content. It holds no Secret data.
#[derive(Clone, Debug)]
pub struct Facts {
    pub(crate) key: Key,
    pub(crate) kind: Arc<Kind>,
    pub(crate) uid: String,
    pub(crate) resource_version: String,
    pub(crate) owners: Vec<OwnerRef>,
    pub(crate) selectable: bool,
    pub(crate) label: MoveLabel,
    pub(crate) terminating: bool,
    /// The GitOps tool that applies the object.
    pub(crate) applied_by: Option<&'static str>,
    /// The objects that own it by convention, if they exist.
    pub(crate) soft_owners: Vec<Key>,
    pub(crate) references: Vec<Key>,
    /// Identities and Secrets that the spec names. They may be shared with anything, so they are not followed.
    pub(crate) mentions: Vec<Key>,
    /// The IP pools that the spec names.
    pub(crate) pools: Vec<Key>,
    /// What its spec says it serves.
    pub(crate) consumers: Vec<Key>,
    /// The name in its [`CLUSTER_NAME_LABEL`].
    pub(crate) cluster_name: Option<String>,
    pub(crate) uids_in_spec: Vec<String>,
    /// A Cluster's labels, and the Clusters that a ClusterResourceSet selects by them.
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) selector: Option<Selector>,
}

impl Facts {
    /// Reduces an object of the given definition. For Secrets and ConfigMaps the metadata is enough.
    pub fn of(object: &Object, definition: &Definition) -> Self {
        let (key, meta) = (object.key(), object.meta());
        let spec = if key.group.is_empty() || object.is_outline() { Value::Null } else { object.part(&["spec"]) };
        let named = Named::in_spec(key, &spec);
        Self {
            key: key.clone(),
            kind: object.kind().clone(),
            uid: meta.uid.clone(),
            resource_version: meta.resource_version.clone(),
            owners: meta.owner_references.clone(),
            selectable: definition.selectable,
            label: definition.label.max(MoveLabel::among(&meta.labels)),
            terminating: meta.deletion_timestamp.is_some(),
            applied_by: gitops_tool(meta),
            soft_owners: soft_owners(key, meta, &spec),
            references: named.references,
            mentions: named.mentions,
            pools: named.pools,
            consumers: named.consumers,
            cluster_name: meta.labels.get(CLUSTER_NAME_LABEL).cloned(),
            uids_in_spec: named.uids,
            labels: if key.is_cluster() { meta.labels.clone() } else { BTreeMap::new() },
            selector: key.is_resource_set().then(|| Selector::in_spec(&spec["clusterSelector"])).flatten(),
        }
    }

    /// Reduces an object whose CRD is not at hand. It counts as selectable.
    pub fn alone(object: &Object) -> Self {
        Self::of(object, &Definition::built_in(object.kind().clone(), true))
    }

    /// The object's name.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The objects that its spec names and that it cannot work without, a Cluster's class included.
    pub fn needs(&self) -> impl Iterator<Item = &Key> {
        self.references.iter().chain(self.soft_owners.iter().filter(|owner| owner.is_class()))
    }

    /// The objects that own it by convention, if they exist.
    pub fn soft_owners(&self) -> &[Key] {
        &self.soft_owners
    }

    /// The identities and Secrets that its spec names.
    pub fn mentions(&self) -> &[Key] {
        &self.mentions
    }
}

fn soft_owners(key: &Key, meta: &Meta, spec: &Value) -> Vec<Key> {
    let ownerless = meta.owner_references.is_empty();
    if key.is_cluster() {
        class_of(key, spec).into_iter().collect()
    } else if ownerless && key.is_secret() {
        key.namesake_clusters().collect()
    } else if key.is_binding() || (ownerless && key.group.ends_with("cluster.x-k8s.io")) {
        // A paused Cluster's controllers do not adopt a new MachineDeployment, so its spec is all that ties it.
        text(&spec["clusterName"]).map(|name| Key::cluster(&key.namespace, name)).into_iter().collect()
    } else {
        Vec::new()
    }
}

fn gitops_tool(meta: &Meta) -> Option<&'static str> {
    let has = |name: &str| meta.labels.contains_key(name) || meta.annotations.contains_key(name);
    if has("kustomize.toolkit.fluxcd.io/name") || has("helm.toolkit.fluxcd.io/name") {
        Some("Flux")
    } else if has("argocd.argoproj.io/tracking-id") || has("argocd.argoproj.io/instance") {
        Some("Argo CD")
    } else {
        None
    }
}
