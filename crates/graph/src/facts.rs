//! What selection needs to know about one object.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::references::{Hint, Named, class_of, text};
use crate::rules::{Moves, Namer, Relation};
use crate::{
    Definition, Finding, Key, Kind, Meta, MoveLabel, Object, OwnerRef, PartialObjectMetadata, Rules, Selector,
    readiness,
};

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
    /// Someone has written to its status subresource.
    pub(crate) has_status: bool,
    /// The GitOps tool that applies the object.
    pub(crate) applied_by: Option<&'static str>,
    /// The objects that own it by convention, if they exist.
    pub(crate) soft_owners: Vec<Key>,
    pub(crate) references: Vec<Key>,
    /// Identities and Secrets that the spec names. They may be shared with anything, so they are not followed.
    pub(crate) mentions: Vec<Key>,
    /// The pools that the spec names.
    pub(crate) pools: Vec<Key>,
    pub(crate) hints: Vec<Hint>,
    /// The file whose rule says when its kind moves.
    pub(crate) moves: Option<(Moves, Arc<str>)>,
    /// What rules say that it names, each with the rule's file.
    pub(crate) ruled_names: Vec<(Relation, Key, Arc<str>)>,
    pub(crate) hands_out: Option<Box<str>>,
    /// What its status says against moving it now.
    pub(crate) unready: Option<Box<Finding>>,
    /// The name in its [`CLUSTER_NAME_LABEL`].
    pub(crate) cluster_name: Option<String>,
    pub(crate) uids_in_spec: Vec<String>,
    /// A Cluster's labels, and the Clusters that a ClusterResourceSet selects by them.
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) selector: Option<Selector>,
}

impl Facts {
    /// Like [`Facts::by_rules`], with the shipped rules.
    pub fn of(object: &Object, definition: &Definition) -> Self {
        Self::by_rules(&Rules::default(), object, definition)
    }

    /// Like [`Facts::alone_by_rules`], with the shipped rules.
    pub fn alone(object: &Object) -> Self {
        Self::alone_by_rules(&Rules::default(), object)
    }

    /// Reduces an object of the given definition. For Secrets and ConfigMaps the metadata is enough.
    pub fn by_rules(rules: &Rules, object: &Object, definition: &Definition) -> Self {
        if object.key().group.is_empty() || !object.has_body() {
            return Self::of_metadata(rules, &object.metadata(), definition);
        }
        let unready = readiness::finding(object, rules).map(Box::new);
        Self { unready, ..Self::new(rules, &object.metadata(), &object.part(&["spec"]), definition) }
    }

    /// Reduces an object whose CRD is not at hand. It counts as selectable, unless a rule says that it stays.
    pub fn alone_by_rules(rules: &Rules, object: &Object) -> Self {
        Self::by_rules(rules, object, &Definition::built_in(object.kind().clone(), true))
    }

    /// Reduces an object whose spec was not read. What only the spec tells, such as its references, is missing.
    pub fn of_metadata(rules: &Rules, object: &PartialObjectMetadata, definition: &Definition) -> Self {
        Self::new(rules, object, &Value::Null, definition)
    }

    /// Like [`Facts::of_metadata`], for an object whose CRD is not at hand.
    pub fn of_metadata_alone(rules: &Rules, object: &PartialObjectMetadata) -> Self {
        Self::of_metadata(rules, object, &Definition::built_in(object.kind().clone(), true))
    }

    fn new(rules: &Rules, object: &PartialObjectMetadata, spec: &Value, definition: &Definition) -> Self {
        let key = object.key();
        let meta = object.meta();
        let of_kind = rules.of(key);
        let named = Named::in_spec(key, spec, rules);
        let mut ruled_names = Vec::new();
        for &(name, file) in &of_kind.names {
            let keys = name.keys(&Namer { key, meta, spec });
            ruled_names.extend(keys.into_iter().map(|named| (name.relation, named, file.clone())));
        }
        let by_rule =
            if matches!(of_kind.moves, Some((Moves::Always, _))) { MoveLabel::Hierarchy } else { MoveLabel::None };
        Self {
            key: key.clone(),
            kind: object.kind().clone(),
            uid: meta.uid.clone(),
            resource_version: meta.resource_version.clone(),
            owners: meta.owner_references.clone(),
            selectable: of_kind.selects(definition),
            label: definition.label.max(MoveLabel::among(&meta.labels)).max(by_rule),
            terminating: meta.deletion_timestamp.is_some(),
            has_status: meta.managers.iter().any(|manager| manager.subresource == "status"),
            applied_by: gitops_tool(meta),
            soft_owners: soft_owners(key, meta, spec),
            references: named.references,
            mentions: named.mentions,
            pools: named.pools,
            hints: named.hints.into_iter().chain(Hint::in_annotations(meta)).collect(),
            moves: of_kind.moves.map(|(moves, file)| (moves, file.clone())),
            ruled_names,
            hands_out: of_kind.hands_out.map(Into::into),
            unready: None,
            cluster_name: meta.labels.get(CLUSTER_NAME_LABEL).cloned(),
            uids_in_spec: named.uids,
            labels: if key.is_cluster() { meta.labels.clone() } else { BTreeMap::new() },
            selector: key.is_resource_set().then(|| Selector::in_spec(&spec["clusterSelector"])).flatten(),
        }
    }

    /// The object's name.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Its owner references.
    pub fn owners(&self) -> &[OwnerRef] {
        &self.owners
    }

    /// The objects that its spec names and that it cannot work without, a Cluster's class included.
    pub fn needs(&self) -> impl Iterator<Item = &Key> {
        let class = self.soft_owners.iter().filter(|owner| owner.is_class());
        self.references.iter().chain(self.named_as(Relation::Needs)).chain(class)
    }

    /// The objects that rules say it names in one way.
    pub fn named_as(&self, relation: Relation) -> impl Iterator<Item = &Key> {
        self.ruled_names.iter().filter(move |(how, ..)| *how == relation).map(|(_, key, _)| key)
    }

    /// Whether it hands out things that must not be handed out twice.
    pub fn is_pool(&self) -> bool {
        self.hands_out.is_some()
    }

    /// Whether it has, or asks for, something that this pool hands out.
    pub fn draws_on(&self, pool: &Self) -> bool {
        let is_pool = |key: &Key| *key == pool.key || key.in_namespace("") == pool.key;
        let mut named = self.pools.iter().chain(self.named_as(Relation::Needs));
        self.owners.iter().any(|owner| owner.uid == pool.uid) || named.any(is_pool)
    }

    pub(crate) fn stays_by_rule(&self) -> bool {
        matches!(self.moves, Some((Moves::Never, _)))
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
    } else if key.is_binding() || (ownerless && key.is_of_cluster_api()) {
        // A paused Cluster's controllers do not adopt a new MachineDeployment, so its spec is all that ties it.
        text(&spec["clusterName"]).map(|name| Key::cluster(&key.namespace, name)).into_iter().collect()
    } else {
        Vec::new()
    }
}

fn gitops_tool(meta: &Meta) -> Option<&'static str> {
    let has = |name: &str| meta.labels.contains_key(name) || meta.annotations.contains_key(name);
    // Before 3.0, Argo CD marks its objects with a label that Helm charts use too.
    let is_written_by_argo = meta.managers.iter().any(|it| it.name.starts_with("argocd-") && it.subresource.is_empty());
    if has("kustomize.toolkit.fluxcd.io/name") || has("helm.toolkit.fluxcd.io/name") {
        Some("Flux")
    } else if has("argocd.argoproj.io/tracking-id") || has("argocd.argoproj.io/instance") || is_written_by_argo {
        Some("Argo CD")
    } else {
        None
    }
}
