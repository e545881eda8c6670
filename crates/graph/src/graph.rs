//! The graph itself.

use serde::{Deserialize, Serialize};

use crate::{Finding, Key};

/// A fleet's objects and the links between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    /// Sorted by key. Edges and roots are positions in this list.
    pub nodes: Vec<Node>,
    /// What would go wrong in a move, in the order of the nodes.
    pub findings: Vec<Finding>,
}

/// One object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// Its name.
    pub key: Key,
    /// Its UID.
    pub uid: String,
    /// Its resourceVersion when it was read.
    pub resource_version: String,
    /// Its owners, and the objects that its spec names.
    pub edges: Vec<Edge>,
    /// The nearest roots that it belongs to. A root belongs to itself.
    pub tenants: Vec<usize>,
    /// For a Cluster that cannot be parted from others: the first of them all.
    pub cohort: Option<usize>,
    /// Why it is selected.
    pub reason: Reason,
    /// What a move does with it.
    pub fate: Fate,
}

/// A link to another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// The sort of link.
    pub kind: EdgeKind,
    /// The owner, or the object that is named.
    pub to: usize,
}

impl Edge {
    /// Whether it leads to a hard or a soft owner.
    pub fn is_ownership(&self) -> bool {
        self.kind != EdgeKind::Reference
    }
}

/// The sorts of link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeKind {
    /// An owner reference.
    Owner,
    /// Ownership by convention: a Secret's name, a Cluster's class, or `spec.clusterName`.
    SoftOwner,
    /// A well-known reference in the spec.
    Reference,
}

/// Why a node is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is a Cluster, a ClusterClass or a ClusterResourceSet.
    Root,
    /// It or its CRD has the `move-hierarchy` label.
    MoveHierarchyLabel,
    /// It or its CRD has the `move` label.
    MoveLabel,
    /// The user named it.
    Included,
    /// A selected object owns it.
    Owned,
    /// A selected object owns it by convention.
    SoftOwned,
    /// A selected object's spec names it.
    Referenced,
    /// It is not selected.
    NotSelected,
    /// It would be selected with the whole namespace, but no chosen Cluster uses it.
    NotChosen,
}

impl Reason {
    /// Whether it is selected for itself, and not through another object.
    pub(crate) fn is_root(self) -> bool {
        matches!(self, Self::Root | Self::MoveHierarchyLabel | Self::MoveLabel | Self::Included)
    }

    pub(crate) fn is_selected(self) -> bool {
        !matches!(self, Self::NotSelected | Self::NotChosen)
    }
}

/// What a move does with a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    /// Created on the target and deleted from the source.
    Moved,
    /// Created on the target and kept on the source.
    Copied,
    /// Kept on the source only.
    LeftBehind,
}

impl Node {
    /// Whether it goes to the target.
    pub fn is_selected(&self) -> bool {
        self.fate != Fate::LeftBehind
    }
}
