//! An object as raw JSON, so that no provider's field is lost.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Key, Kind};

/// One version of a Kubernetes object. Clones are cheap.
///
/// The body stays text until [`Object::value`] is called: parsed JSON takes about ten times the memory.
#[derive(Clone)]
pub struct Object(Arc<Parts>);

struct Parts {
    kind: Arc<Kind>,
    key: Key,
    meta: Meta,
    json: Box<RawValue>,
}

/// The part of an object's metadata that Ferry reads.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    name: String,
    namespace: String,
    /// Empty only for an object from a file.
    pub uid: String,
    /// Empty only for an object from a file.
    pub resource_version: String,
    /// Set while the object is terminating.
    pub deletion_timestamp: Option<String>,
    /// Its labels.
    #[serde(deserialize_with = "null_as_empty")]
    pub labels: BTreeMap<String, String>,
    /// Its annotations. They can hold a Secret's data, as `kubectl apply` copies it there.
    #[serde(deserialize_with = "null_as_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Its finalizers.
    #[serde(deserialize_with = "null_as_empty")]
    pub finalizers: Vec<String>,
    /// Its owners.
    #[serde(deserialize_with = "null_as_empty")]
    pub owner_references: Vec<OwnerRef>,
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerRef {
    /// May be out of date: only the UID is trusted.
    pub api_version: String,
    /// The owner's kind.
    pub kind: String,
    /// The owner's name.
    pub name: String,
    /// The owner's UID.
    pub uid: String,
}

fn null_as_empty<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl Object {
    /// Wraps the JSON of an object of the given kind.
    ///
    /// JSON nested deeper than 128 levels is refused. The error may quote the input; print its position only.
    pub fn parse(kind: Arc<Kind>, json: Box<RawValue>) -> Result<Self, serde_json::Error> {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_str(json.get())?;
        let meta: Meta = serde_json::from_value(fields.remove("metadata").unwrap_or_default())?;
        let key = kind.key(&meta.namespace, &meta.name);
        Ok(Self(Arc::new(Parts { kind, key, meta, json })))
    }

    /// Like [`Object::parse`], from parsed JSON.
    pub fn from_value(kind: Arc<Kind>, value: &Value) -> Result<Self, serde_json::Error> {
        Self::parse(kind, serde_json::value::to_raw_value(value)?)
    }

    /// Its kind.
    pub fn kind(&self) -> &Arc<Kind> {
        &self.0.kind
    }

    /// Its name.
    pub fn key(&self) -> &Key {
        &self.0.key
    }

    /// Its metadata.
    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        &self.0.meta.uid
    }

    /// The value of one annotation.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.0.meta.annotations.get(name).map(String::as_str)
    }

    /// The whole object, with `apiVersion` and `kind`, which the items of some lists lack.
    pub fn value(&self) -> Value {
        let mut value: Value = serde_json::from_str(self.0.json.get()).expect("`parse` has read it to the bottom");
        value["apiVersion"] = self.0.kind.api_version().into();
        value["kind"] = self.0.kind.name.as_str().into();
        value
    }
}

/// Prints the name alone: the body may be a Secret's.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({})", self.key())
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}
