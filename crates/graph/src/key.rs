//! The name of an object.

use std::fmt;

use serde::{Deserialize, Serialize};

const CLUSTER_API: &str = "cluster.x-k8s.io";
const ADDONS: &str = "addons.cluster.x-k8s.io";
const SECRET_PURPOSES: [&str; 6] = ["-kubeconfig", "-ca", "-etcd", "-sa", "-proxy", "-apiserver-etcd-client"];

/// Names an object, whatever its API version. A move changes at most its namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Empty for the core group.
    pub group: String,
    /// The kind, such as `Machine`.
    pub kind: String,
    /// The object's name.
    pub name: String,
}

impl Key {
    /// A key from its parts.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), group: group.into(), kind: kind.into(), name: name.into() }
    }

    /// The key of a Cluster.
    pub fn cluster(namespace: &str, name: &str) -> Self {
        Self::new(CLUSTER_API, "Cluster", namespace, name)
    }

    pub(crate) fn class(namespace: &str, name: &str) -> Self {
        Self::new(CLUSTER_API, "ClusterClass", namespace, name)
    }

    /// The same name in another namespace.
    #[must_use]
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self::new(&self.group, &self.kind, namespace, &self.name)
    }

    /// Whether it is Cluster API's Cluster, as opposed to another group's kind of that name.
    pub fn is_cluster(&self) -> bool {
        self.is(CLUSTER_API, "Cluster")
    }

    /// Whether it is a ClusterClass.
    pub fn is_class(&self) -> bool {
        self.is(CLUSTER_API, "ClusterClass")
    }

    /// Whether it is a ClusterResourceSet.
    pub fn is_resource_set(&self) -> bool {
        self.is(ADDONS, "ClusterResourceSet")
    }

    /// Whether it is an IP pool of any IPAM provider.
    #[deprecated(note = "ask `Rules::of` what it hands out")]
    pub fn is_ip_pool(&self) -> bool {
        self.group.starts_with("ipam.") && self.kind.ends_with("Pool")
    }

    /// Whether it is a claim on an IP pool.
    #[deprecated(note = "ask `Rules::of` for its pause")]
    pub fn is_ip_claim(&self) -> bool {
        self.group.starts_with("ipam.") && self.kind.ends_with("Claim")
    }

    /// Whether it is a Secret.
    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    /// Whether it is Cluster API's Machine.
    pub fn is_machine(&self) -> bool {
        self.is(CLUSTER_API, "Machine")
    }

    /// Whether it is a ClusterResourceSetBinding.
    pub fn is_binding(&self) -> bool {
        self.is(ADDONS, "ClusterResourceSetBinding")
    }

    /// The Clusters that would own this object by its name, `<cluster>-<purpose>`, if they existed.
    pub fn namesake_clusters(&self) -> impl Iterator<Item = Self> + '_ {
        let purposes = SECRET_PURPOSES.iter().filter(|_| self.is_secret());
        purposes.filter_map(|purpose| self.name.strip_suffix(purpose)).map(|name| Self::cluster(&self.namespace, name))
    }

    /// Whether its kind is of Cluster API or of a provider that uses one of its groups.
    pub fn is_of_cluster_api(&self) -> bool {
        self.group.ends_with(CLUSTER_API)
    }

    /// How an option such as `--include` names this object and no other.
    pub fn pattern(&self) -> String {
        let kind = if self.group.is_empty() { self.kind.clone() } else { format!("{}.{}", self.kind, self.group) };
        match self.namespace.as_str() {
            "" => format!("{kind}/{}", self.name),
            namespace => format!("{kind}/{namespace}/{}", self.name),
        }
    }

    fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}
