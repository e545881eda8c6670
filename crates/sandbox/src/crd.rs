//! Schemaless CustomResourceDefinitions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{ApiError, field};

/// Makes a CRD's kind part of what a move discovers.
pub const CLUSTERCTL_LABEL: &str = "clusterctl.cluster.x-k8s.io";
/// Makes an object, or every object of a CRD, move without its dependents.
pub const MOVE_LABEL: &str = "clusterctl.cluster.x-k8s.io/move";
/// Makes an object, or every object of a CRD, move with its dependents.
pub const MOVE_HIERARCHY_LABEL: &str = "clusterctl.cluster.x-k8s.io/move-hierarchy";

pub(crate) const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Whether a kind's objects live in namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// They do.
    Namespaced,
    /// They do not.
    Cluster,
}

/// Builds a CRD that keeps any field and has a status subresource.
#[derive(Clone, Debug)]
pub struct Crd {
    group: String,
    kind: String,
    scope: Scope,
    version: String,
    labels: BTreeMap<String, String>,
}

impl Crd {
    /// A kind at version `v1`, with each of `labels` set to the empty string.
    pub fn new(group: &str, kind: &str, scope: Scope, labels: &[&str]) -> Self {
        Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
            scope,
            version: "v1".to_owned(),
            labels: labels.iter().map(|&key| (key.to_owned(), String::new())).collect(),
        }
    }

    /// Sets the one version that is served and stored.
    #[must_use]
    pub fn version(mut self, version: &str) -> Self {
        version.clone_into(&mut self.version);
        self
    }

    /// Adds a label with a value.
    #[must_use]
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    /// The CustomResourceDefinition object.
    pub fn build(&self) -> Value {
        let plural = plural(&self.kind);
        let scope = match self.scope {
            Scope::Namespaced => "Namespaced",
            Scope::Cluster => "Cluster",
        };
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", self.group), "labels": self.labels},
            "spec": {
                "group": self.group,
                "scope": scope,
                "names": {"kind": self.kind, "plural": plural},
                "versions": [{
                    "name": self.version,
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                }],
            },
        })
    }
}

fn plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}

/// The `apiVersion` and `kind` under which to read a CRD's objects: the storage version if it is
/// served, else any served one.
pub(crate) fn served_type(crd: &Value) -> Result<(String, &str), ApiError> {
    let versions = crd["spec"]["versions"].as_array().into_iter().flatten();
    let version = versions
        .filter(|version| version["served"] == true)
        .max_by_key(|version| version["storage"] == true)
        .and_then(|version| version["name"].as_str())
        .ok_or(ApiError::MissingField("/spec/versions/*/served"))?;
    Ok((format!("{}/{version}", field(crd, "/spec/group")?), field(crd, "/spec/names/kind")?))
}
