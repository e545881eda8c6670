//! An object's metadata, with or without the object.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Key, Kind};

/// One version of an object, of which only the metadata is known. Clones are cheap.
#[derive(Clone)]
pub struct PartialObjectMetadata(Arc<Parts>);

struct Parts {
    kind: Arc<Kind>,
    key: Key,
    meta: Meta,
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
    /// Who has written to it.
    #[serde(rename = "managedFields", deserialize_with = "null_as_empty")]
    pub managers: Vec<Manager>,
}

/// An entry of `metadata.managedFields`, without the fields.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Manager {
    /// The writer's name.
    #[serde(default, rename = "manager", deserialize_with = "null_as_empty")]
    pub name: String,
    /// `Apply` or `Update`.
    #[serde(default, deserialize_with = "null_as_empty")]
    pub operation: String,
    /// Empty for the object itself.
    #[serde(default, deserialize_with = "null_as_empty")]
    pub subresource: String,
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

impl PartialObjectMetadata {
    /// Reads the metadata in the JSON of an object of the given kind.
    ///
    /// The error may quote the input; print its position only.
    pub fn parse(kind: Arc<Kind>, json: &RawValue) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Meta,
        }
        let item: Item = serde_json::from_str(json.get())?;
        Ok(Self::new(kind, item.metadata))
    }

    pub(crate) fn new(kind: Arc<Kind>, meta: Meta) -> Self {
        let key = kind.key(&meta.namespace, &meta.name);
        Self(Arc::new(Parts { kind, key, meta }))
    }

    /// The object's kind.
    pub fn kind(&self) -> &Arc<Kind> {
        &self.0.kind
    }

    /// The object's name.
    pub fn key(&self) -> &Key {
        &self.0.key
    }

    /// The fields of the metadata.
    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    /// The object's UID.
    pub fn uid(&self) -> &str {
        &self.0.meta.uid
    }

    /// The value of one annotation.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.0.meta.annotations.get(name).map(String::as_str)
    }
}

/// Prints the name alone: an annotation may hold a Secret's data.
impl fmt::Debug for PartialObjectMetadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PartialObjectMetadata({})", self.key())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_annotation_is_read_but_never_printed() {
        let secret = json!({"metadata": {"namespace": "a", "name": "b", "annotations": {"applied": "hunter2"}}});
        let json = serde_json::value::to_raw_value(&secret).unwrap();
        let metadata = PartialObjectMetadata::parse(Kind::secret(), &json).unwrap();
        assert_eq!(metadata.annotation("applied"), Some("hunter2"));
        assert_eq!(format!("{metadata:?}"), "PartialObjectMetadata(Secret a/b)");
    }
}
