//! An object as raw JSON, so that no provider's field is lost.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::readable::Readable;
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
    /// `None` in an outline.
    json: Option<Box<RawValue>>,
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

impl Object {
    /// Wraps the JSON of an object of the given kind.
    ///
    /// JSON nested deeper than 128 levels is refused. The error may quote the input; print its position only.
    pub fn parse(kind: Arc<Kind>, json: Box<RawValue>) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<Readable>(json.get())?;
        let fields: Fields<'_> = serde_json::from_str(json.get())?;
        let meta: Meta = serde_json::from_str(fields.get("metadata").map_or("null", |it| it.get()))?;
        let key = kind.key(&meta.namespace, &meta.name);
        Ok(Self(Arc::new(Parts { kind, key, meta, json: Some(json) })))
    }

    /// Like [`Object::parse`], from parsed JSON.
    pub fn from_value(kind: Arc<Kind>, value: &Value) -> Result<Self, serde_json::Error> {
        Self::parse(kind, serde_json::value::to_raw_value(value)?)
    }

    /// Like [`Object::parse`], but keeps only what an [outline](Object::outline) has, and reads the JSON once.
    pub fn parse_outline(kind: Arc<Kind>, json: &RawValue) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Meta,
        }
        let Head { metadata } = serde_json::from_str(json.get())?;
        Ok(Self::outlining(kind, metadata))
    }

    /// The same version with nothing but its [`Meta`], for holding many whose content does not matter.
    #[must_use]
    pub fn outline(&self) -> Self {
        if self.is_outline() { self.clone() } else { Self::outlining(self.0.kind.clone(), self.0.meta.clone()) }
    }

    fn outlining(kind: Arc<Kind>, meta: Meta) -> Self {
        let key = kind.key(&meta.namespace, &meta.name);
        Self(Arc::new(Parts { kind, key, meta, json: None }))
    }

    /// Whether it has no body. [`Object::value`] and [`Object::part`] then panic, rather than show it as empty.
    pub fn is_outline(&self) -> bool {
        self.0.json.is_none()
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
        self.value_without(&[])
    }

    /// The object without some top-level fields, which are then not parsed.
    pub fn value_without(&self, skipped: &[&str]) -> Value {
        let kept = members(self.json()).into_iter().filter(|(name, _)| !skipped.contains(&name.as_str()));
        let mut value: Value = kept.map(|(name, json)| (name, parsed(json))).collect();
        value["apiVersion"] = self.0.kind.api_version().into();
        value["kind"] = self.0.kind.name.as_str().into();
        value
    }

    /// One part of the object, such as `["metadata", "ownerReferences"]`, or null. The rest is not parsed.
    pub fn part(&self, path: &[&str]) -> Value {
        path.iter().try_fold(self.json(), |json, name| members(json).remove(*name)).map(parsed).unwrap_or_default()
    }

    fn json(&self) -> &RawValue {
        self.0.json.as_deref().expect("an outline is read again before its body is used")
    }
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Anything but a JSON object has none.
fn members(json: &RawValue) -> Fields<'_> {
    serde_json::from_str(json.get()).unwrap_or_default()
}

fn parsed(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).expect("`parse` has read it to the bottom")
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
