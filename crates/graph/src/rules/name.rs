//! The places where an object names another.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::group_of;
use crate::references::text;
use crate::{Key, Meta};

/// One place in an object that names another object. Exactly one of the first four is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Name {
    /// A dotted path. Lists on the way are walked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The key of a label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The key of an annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<String>,
    /// The name itself, where the provider has fixed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Where the namespace stands, if not with the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Place>,
    /// `Kind.group`, or a core `Kind`, for a value that does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// What the name means for a move.
    pub relation: Relation,
}

/// A field, a label or an annotation. Exactly one is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Place {
    /// A dotted path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The key of a label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The key of an annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotation: Option<String>,
}

/// What a name means for a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Relation {
    /// The named object must be on the target too.
    Needs,
    /// This object goes wherever the named one goes.
    BelongsTo,
}

/// As much of an object as selection reads.
pub(crate) struct Namer<'a> {
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub spec: &'a Value,
}

impl Name {
    /// The steps to the name from the top of an object. Empty for a fixed name.
    pub fn path(&self) -> Vec<&str> {
        path(&self.field, &self.label, &self.annotation)
    }

    /// The objects that it names.
    pub(crate) fn keys(&self, namer: &Namer<'_>) -> Vec<Key> {
        let values = match &self.name {
            Some(name) => vec![name.as_str().into()],
            None => namer.values(&self.path()),
        };
        let beside = self.namespace.iter().flat_map(|place| namer.values(&place.path())).next().unwrap_or_default();
        let namespace = text(&beside).unwrap_or(&namer.key.namespace);
        values.iter().filter_map(|value| self.key(value, &namer.key.group, namespace)).collect()
    }

    fn key(&self, value: &Value, own_group: &str, namespace: &str) -> Option<Key> {
        let (default_kind, default_group) = match &self.kind {
            Some(kind) => kind.split_once('.').map_or((Some(kind.as_str()), ""), |(kind, group)| (Some(kind), group)),
            None => (None, own_group),
        };
        if let Some(name) = text(value) {
            let (namespace, name) = name.split_once('/').unwrap_or((namespace, name));
            return Some(Key::new(default_group, default_kind?, namespace, name));
        }
        let kind = text(&value["kind"]).or(default_kind)?;
        let stated = text(&value["apiGroup"]).or(text(&value["group"])).or(text(&value["apiVersion"]).map(group_of));
        let group = stated.unwrap_or(if matches!(kind, "Secret" | "ConfigMap") { "" } else { default_group });
        Some(Key::new(group, kind, text(&value["namespace"]).unwrap_or(namespace), text(&value["name"])?))
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if [&self.field, &self.label, &self.annotation, &self.name].into_iter().flatten().count() != 1 {
            return Err("each of its names needs exactly one of field, label, annotation and name".into());
        }
        if self.field.is_none() && self.kind.is_none() {
            return Err("a label, an annotation or a name needs a kind".into());
        }
        if self.kind.as_ref().is_some_and(|kind| !kind.starts_with(|it: char| it.is_ascii_uppercase())) {
            return Err("write a named kind as in a manifest: Secret, or BareMetalHost.metal3.io".into());
        }
        check_place(&self.field, &self.label, &self.annotation)?;
        let Some(Place { field, label, annotation }) = &self.namespace else { return Ok(()) };
        if [field, label, annotation].into_iter().flatten().count() != 1 {
            return Err("a namespace needs exactly one of field, label and annotation".into());
        }
        check_place(field, label, annotation)
    }
}

impl Place {
    /// The steps to it from the top of an object.
    pub fn path(&self) -> Vec<&str> {
        path(&self.field, &self.label, &self.annotation)
    }
}

impl Namer<'_> {
    fn values(&self, path: &[&str]) -> Vec<Value> {
        let mut found = Vec::new();
        match path {
            ["metadata", "name"] => found.push(self.key.name.as_str().into()),
            ["metadata", "labels", key] => found.extend(self.meta.labels.get(*key).cloned().map(Value::from)),
            ["metadata", "annotations", key] => found.extend(self.meta.annotations.get(*key).cloned().map(Value::from)),
            ["spec", rest @ ..] => collect(self.spec, rest, &mut found),
            _ => {}
        }
        found
    }
}

fn collect(value: &Value, path: &[&str], found: &mut Vec<Value>) {
    match (value, path) {
        (Value::Null, _) => {}
        (Value::Array(items), _) => items.iter().for_each(|item| collect(item, path, found)),
        (_, []) => found.push(value.clone()),
        (_, [field, rest @ ..]) => collect(&value[field], rest, found),
    }
}

fn path<'a>(field: &'a Option<String>, label: &'a Option<String>, annotation: &'a Option<String>) -> Vec<&'a str> {
    match (field, label, annotation) {
        (Some(field), ..) => field.split('.').collect(),
        (_, Some(label), _) => vec!["metadata", "labels", label],
        (.., Some(annotation)) => vec!["metadata", "annotations", annotation],
        _ => Vec::new(),
    }
}

/// A status is not read, since the target would not have it.
fn check_place(field: &Option<String>, label: &Option<String>, annotation: &Option<String>) -> Result<(), String> {
    let is_step = |step: &str| !step.is_empty() && step.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    let is_read =
        |field: &str| field == "metadata.name" || (field.starts_with("spec.") && field.split('.').all(is_step));
    if let Some(field) = field.as_ref().filter(|field| !is_read(field)) {
        return Err(format!("the field {field:?} is neither metadata.name nor a path such as spec.files.secret"));
    }
    match label.iter().chain(annotation).find(|key| !is_qualified_name(key)) {
        Some(key) => Err(format!("{key:?} cannot be the key of a label or an annotation")),
        None => Ok(()),
    }
}

pub(super) fn is_qualified_name(key: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    key.splitn(2, '/').all(is_part)
}
