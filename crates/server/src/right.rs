//! What a call needs to be allowed, in the terms of Kubernetes RBAC.

use std::fmt;

/// The API group of Ferry's rights. No server serves it; it exists only in RBAC rules.
pub(crate) const GROUP: &str = "ferry.dev";

/// A verb on a resource of the group `ferry.dev`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Right {
    pub(crate) verb: &'static str,
    pub(crate) resource: &'static str,
    /// Empty for all.
    pub(crate) name: String,
    /// Empty for all.
    pub(crate) namespace: String,
}

impl Right {
    /// The right for every name and in every namespace.
    pub fn to(verb: &'static str, resource: &'static str) -> Self {
        Self { verb, resource, name: String::new(), namespace: String::new() }
    }

    /// The same for one name, such as a registered cluster's.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The same in one namespace. The empty one stands for all.
    #[must_use]
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// The same in each of some namespaces. None stands for all.
    pub fn within_each(self, namespaces: &[String]) -> Vec<Self> {
        if namespaces.is_empty() { vec![self] } else { namespaces.iter().map(|it| self.within(it)).collect() }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}.{GROUP}", self.verb, self.resource)?;
        if !self.name.is_empty() {
            write!(f, " named {:.253}", self.name)?;
        }
        match self.namespace.as_str() {
            "" => f.write_str(" cluster-wide"),
            namespace => write!(f, " in {namespace:.63}"),
        }
    }
}
