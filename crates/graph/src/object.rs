//! An object as raw JSON, so that no provider's field is lost.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::readable::Readable;
use crate::{Key, Kind, Meta, PartialObjectMetadata};

/// One version of a Kubernetes object. Clones are cheap.
///
/// The body stays text until [`Object::value`] is called: parsed JSON takes about ten times the memory.
#[derive(Clone)]
pub struct Object(Arc<Parts>);

struct Parts {
    metadata: PartialObjectMetadata,
    /// `None` only in what the deprecated outline functions return.
    json: Option<Box<RawValue>>,
}

impl Object {
    /// Wraps the JSON of an object of the given kind.
    ///
    /// JSON nested deeper than 127 levels is refused. The error may quote the input; print its position only.
    pub fn parse(kind: Arc<Kind>, json: Box<RawValue>) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<Readable>(json.get())?;
        let fields: Fields<'_> = serde_json::from_str(json.get())?;
        let meta: Meta = serde_json::from_str(fields.get("metadata").map_or("null", |it| it.get()))?;
        let metadata = PartialObjectMetadata::new(kind, meta);
        Ok(Self(Arc::new(Parts { metadata, json: Some(json) })))
    }

    /// Like [`Object::parse`], from parsed JSON.
    pub fn from_value(kind: Arc<Kind>, value: &Value) -> Result<Self, serde_json::Error> {
        Self::parse(kind, serde_json::value::to_raw_value(value)?)
    }

    pub(crate) fn without_body(metadata: PartialObjectMetadata) -> Self {
        Self(Arc::new(Parts { metadata, json: None }))
    }

    pub(crate) fn has_body(&self) -> bool {
        self.0.json.is_some()
    }

    /// The same version without its body, for holding many whose content does not matter.
    pub fn metadata(&self) -> PartialObjectMetadata {
        self.0.metadata.clone()
    }

    /// Its kind.
    pub fn kind(&self) -> &Arc<Kind> {
        self.0.metadata.kind()
    }

    /// Its name.
    pub fn key(&self) -> &Key {
        self.0.metadata.key()
    }

    /// Its metadata.
    pub fn meta(&self) -> &Meta {
        self.0.metadata.meta()
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        self.0.metadata.uid()
    }

    /// The value of one annotation.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.0.metadata.annotation(name)
    }

    /// The whole object, with `apiVersion` and `kind`, which the items of some lists lack.
    pub fn value(&self) -> Value {
        self.value_without(&[])
    }

    /// The object without some top-level fields, which are then not parsed.
    pub fn value_without(&self, skipped: &[&str]) -> Value {
        let kept = members(self.json()).into_iter().filter(|(name, _)| !skipped.contains(&name.as_str()));
        let mut value: Value = kept.map(|(name, json)| (name, parsed(json))).collect();
        value["apiVersion"] = self.kind().api_version().into();
        value["kind"] = self.kind().name.as_str().into();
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
