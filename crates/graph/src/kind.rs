//! Kinds of objects, and what their CRDs say about moving them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Key;

/// The label by which a CRD asks to be discovered.
pub const CLUSTERCTL_LABEL: &str = "clusterctl.cluster.x-k8s.io";
/// The API group of cluster-api-operator.
pub const OPERATOR_GROUP: &str = "operator.cluster.x-k8s.io";

/// A kind at one API version: all that it takes to address its objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kind {
    /// Empty for the core group.
    pub group: String,
    /// The version within the group.
    pub version: String,
    /// The kind, such as `Machine`.
    pub name: String,
    /// The name in URLs and RBAC rules.
    pub plural: String,
    /// False for a cluster-scoped kind.
    pub namespaced: bool,
}

impl Kind {
    /// A namespaced kind.
    pub fn namespaced(group: &str, version: &str, name: &str, plural: &str) -> Arc<Self> {
        let group = group.into();
        let version = version.into();
        let name = name.into();
        let plural = plural.into();
        Arc::new(Self { group, version, name, plural, namespaced: true })
    }

    /// A cluster-scoped kind.
    pub fn cluster_scoped(group: &str, version: &str, name: &str, plural: &str) -> Arc<Self> {
        let namespaced = Arc::unwrap_or_clone(Self::namespaced(group, version, name, plural));
        Arc::new(Self { namespaced: false, ..namespaced })
    }

    /// Secrets.
    pub fn secret() -> Arc<Self> {
        Self::namespaced("", "v1", "Secret", "secrets")
    }

    /// ConfigMaps.
    pub fn config_map() -> Arc<Self> {
        Self::namespaced("", "v1", "ConfigMap", "configmaps")
    }

    /// Namespaces.
    pub fn namespace() -> Arc<Self> {
        Self::cluster_scoped("", "v1", "Namespace", "namespaces")
    }

    /// clusterctl's inventory of providers.
    pub fn provider() -> Arc<Self> {
        Self::namespaced(CLUSTERCTL_LABEL, "v1alpha3", "Provider", "providers")
    }

    /// Whether its objects ask cluster-api-operator for a provider. Each such kind is named after a type of provider.
    pub fn is_operator_provider(&self) -> bool {
        self.group == OPERATOR_GROUP && self.name.ends_with("Provider")
    }

    /// The plural that a kind has by convention, for when its CRD is not at hand.
    pub fn usual_plural(kind: &str) -> String {
        let kind = kind.to_lowercase();
        match kind.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
            _ if kind.ends_with(['s', 'x']) => kind + "es",
            _ => kind + "s",
        }
    }

    /// The `apiVersion` of its objects.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The key of one of its objects. A cluster-scoped kind ignores the namespace.
    pub fn key(&self, namespace: &str, name: &str) -> Key {
        Key::new(&self.group, &self.name, if self.namespaced { namespace } else { "" }, name)
    }

    /// Whether the key names an object of this kind.
    pub fn has(&self, key: &Key) -> bool {
        self.name == key.kind && self.group == key.group
    }
}

/// Prints the name that kubectl and RBAC use, such as `machines.cluster.x-k8s.io`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.plural) } else { write!(f, "{}.{}", self.plural, self.group) }
    }
}

/// What a cluster knows of a kind.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The kind at its storage version.
    pub kind: Arc<Kind>,
    /// Every version that is served.
    pub served: Vec<String>,
    /// Whether its objects can be selected: they are Secrets or ConfigMaps, or the CRD has the clusterctl label.
    pub selectable: bool,
    /// The move label on the CRD.
    pub label: MoveLabel,
    /// The provider that installed the CRD, as its label names it: `infrastructure-aws`. Empty if it has none.
    pub provider: String,
    /// The contracts that the CRD's labels say it implements.
    pub contracts: Vec<String>,
}

impl Definition {
    /// The definition of a kind that is built into Kubernetes.
    pub fn built_in(kind: Arc<Kind>, selectable: bool) -> Self {
        let served = vec![kind.version.clone()];
        Self { served, kind, selectable, label: MoveLabel::None, provider: String::new(), contracts: Vec::new() }
    }
}

/// How a label, on a CRD or on an object, asks for objects to be moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveLabel {
    /// There is no such label.
    #[default]
    None,
    /// `move`: the object, but not its dependents.
    Object,
    /// `move-hierarchy`: the object and its dependents.
    Hierarchy,
}

impl MoveLabel {
    /// The stronger of the move labels present. Their values do not count.
    pub fn among(labels: &BTreeMap<String, String>) -> Self {
        if labels.contains_key("clusterctl.cluster.x-k8s.io/move-hierarchy") {
            Self::Hierarchy
        } else if labels.contains_key("clusterctl.cluster.x-k8s.io/move") {
            Self::Object
        } else {
            Self::None
        }
    }
}

/// A Cluster API contract: the storage version of the Cluster CRD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contract {
    /// Cluster API up to v1.10.
    V1Beta1,
    /// Cluster API from v1.11.
    V1Beta2,
}

impl Contract {
    /// The version that Clusters are stored in, whether or not Ferry knows it. `None` without Cluster API.
    pub fn stored_version(definitions: &[Definition]) -> Option<&str> {
        let clusters = definitions.iter().find(|it| it.kind.group == "cluster.x-k8s.io" && it.kind.name == "Cluster");
        clusters.map(|it| it.kind.version.as_str())
    }

    /// The contract of that version, if Ferry knows it.
    pub fn of_version(version: &str) -> Option<Self> {
        [Self::V1Beta1, Self::V1Beta2].into_iter().find(|contract| contract.version() == version)
    }

    /// The API version that names it.
    pub fn version(self) -> &'static str {
        match self {
            Self::V1Beta1 => "v1beta1",
            Self::V1Beta2 => "v1beta2",
        }
    }
}
