//! What a backup holds.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::Problem;

/// The identity of an object, whatever its API version or file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    /// The API group; empty for the core group.
    pub group: String,
    /// The kind, such as `Cluster`.
    pub kind: String,
    /// The namespace; empty for a cluster-scoped object.
    pub namespace: String,
    /// The name.
    pub name: String,
}

impl ObjectId {
    /// Reads an object's identity, or names the field that is missing or no string.
    pub(crate) fn of(object: &Value) -> Result<Self, &'static str> {
        let text = |value: &Value, field| value.as_str().filter(|s| !s.is_empty()).map(str::to_owned).ok_or(field);
        let api_version = text(&object["apiVersion"], "apiVersion")?;
        Ok(Self {
            group: api_version.split_once('/').map_or("", |(group, _)| group).to_owned(),
            kind: text(&object["kind"], "kind")?,
            name: text(&object["metadata"]["name"], "metadata.name")?,
            namespace: match &object["metadata"]["namespace"] {
                Value::Null => String::new(),
                Value::String(namespace) => namespace.clone(),
                _ => return Err("metadata.namespace"),
            },
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// A Cluster API provider that was installed on the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provider {
    /// The provider's name, such as `aws`.
    pub name: String,
    /// The provider's type, such as `InfrastructureProvider`.
    pub kind: String,
    /// The installed version.
    pub version: String,
    /// The namespace that it runs in.
    pub namespace: String,
}

/// Where a backup was taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The management cluster.
    pub cluster: String,
    /// The namespaces that were backed up.
    pub namespaces: Vec<String>,
    /// The Cluster API contract, such as `v1beta2`.
    pub contract: String,
    /// The installed providers.
    pub providers: Vec<Provider>,
}

/// What a namespace is created with, besides its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamespaceMetadata {
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Its annotations.
    pub annotations: BTreeMap<String, String>,
}

/// The installed objects of the source's providers, as JSON text. They hold credentials, so `Debug` leaves them out.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Components(pub String);

impl fmt::Debug for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Components").finish_non_exhaustive()
    }
}

/// A backup as it was read. It must not be restored while any of its problems blocks.
#[derive(Clone, Debug)]
pub struct Backup {
    /// Where it was taken; `None` without a usable manifest.
    pub origin: Option<Origin>,
    /// The namespaces that had labels or annotations, by name, as far as the manifest has them.
    pub namespaces: BTreeMap<String, NamespaceMetadata>,
    /// The providers' objects, if they were saved.
    pub components: Option<Components>,
    /// The objects to restore, ordered by identity.
    pub objects: Vec<StoredObject>,
    /// Everything that is wrong with it, blocking problems first.
    pub problems: Vec<Problem>,
}

impl Backup {
    /// Whether any problem forbids a restore.
    pub fn is_blocked(&self) -> bool {
        self.problems.iter().any(|problem| problem.blocks)
    }
}

/// One object of a backup.
#[derive(Clone)]
pub struct StoredObject {
    /// Its identity.
    pub id: ObjectId,
    /// The whole object as compact JSON. It may be a Secret, so `Debug` leaves it out.
    pub json: Box<RawValue>,
    /// Whether it was paused on purpose before the backup, so that a restore leaves it paused.
    pub paused_before: bool,
}

impl fmt::Debug for StoredObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredObject")
            .field("id", &self.id)
            .field("paused_before", &self.paused_before)
            .finish_non_exhaustive()
    }
}
