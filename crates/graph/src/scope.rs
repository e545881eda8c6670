//! What a user asks to have selected.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Choice, Pattern};

/// The namespaces that an operation looks in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Namespaces {
    /// Every namespace.
    #[default]
    All,
    /// These alone.
    Only(BTreeSet<String>),
}

impl Namespaces {
    /// Whether it covers a namespace. It never covers cluster-scoped objects.
    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::All => !namespace.is_empty(),
            Self::Only(names) => names.contains(namespace),
        }
    }

    /// Whether some namespace is in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Only(ours), Self::Only(theirs)) => !ours.is_disjoint(theirs),
            _ => true,
        }
    }

    /// The namespace of each list that it takes to read them. The empty one lists across all.
    pub fn to_list(&self) -> Vec<String> {
        match self {
            Self::All => vec![String::new()],
            Self::Only(names) => names.iter().cloned().collect(),
        }
    }
}

/// What to select.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Where to look.
    pub namespaces: Namespaces,
    /// Which Clusters there.
    pub choice: Choice,
    /// Select every object, as a restore does.
    pub everything: bool,
    /// Kinds to treat as if their CRD had the clusterctl label.
    pub include_kinds: Vec<Pattern>,
    /// More roots.
    pub include_objects: Vec<Pattern>,
    /// Owners that may stay behind.
    pub drop_owners: Vec<Pattern>,
    /// Let Flux and Argo CD markers pass with a warning.
    pub accept_gitops: bool,
}
