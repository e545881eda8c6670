//! What a namespace holds, and how two of them differ in what a move must carry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use futures::future::try_join_all;
use http::Method;
use serde_json::{Map, Value, json};

use crate::client::{items, text};
use crate::crd::{self, CRDS};
use crate::{ApiError, Client};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    kind: String,
    name: String,
    group: String,
}

impl Key {
    /// `typed` is an object or an owner reference.
    fn new(typed: &Value, name: &Value) -> Self {
        let group = text(&typed["apiVersion"]).rsplit_once('/').map_or("", |(group, _)| group);
        Self { kind: text(&typed["kind"]).to_owned(), name: text(name).to_owned(), group: group.to_owned() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The objects of one namespace at one time.
#[derive(Clone, Default)]
pub struct Snapshot {
    objects: BTreeMap<Key, Value>,
    /// Outlasts `retain`, so that leaving an owner out does not hide a wrong reference to it.
    uids: BTreeMap<Key, Value>,
}

impl fmt::Debug for Snapshot {
    // Names only, because some of the objects are Secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.objects.keys().map(Key::to_string)).finish()
    }
}

impl FromIterator<Value> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Value>>(objects: I) -> Self {
        let mut snapshot = Self::default();
        for object in objects {
            let key = Key::new(&object, &object["metadata"]["name"]);
            snapshot.uids.insert(key.clone(), object["metadata"]["uid"].clone());
            snapshot.objects.insert(key, object);
        }
        snapshot
    }
}

impl Snapshot {
    /// Reads the Secrets, ConfigMaps and custom resources in `namespace`.
    pub async fn take(client: &Client, namespace: &str) -> Result<Self, ApiError> {
        let crds = client.request(Method::GET, CRDS, None).await?;
        let custom = items(&crds["items"]).filter(|crd| crd["spec"]["scope"] == "Namespaced");
        let mut kinds: Vec<_> = custom.filter_map(|crd| crd::served_type(crd).ok()).collect();
        kinds.extend(["Secret", "ConfigMap"].map(|kind| ("v1".to_owned(), kind)));
        let mut lists = Vec::new();
        for (api_version, kind) in &kinds {
            lists.push(async move {
                match client.list(api_version, kind, namespace).await {
                    // Someone sharing the plane is adding or removing this CRD.
                    Err(ApiError::UnknownKind { .. } | ApiError::Status { code: 404, .. }) => Ok(Vec::new()),
                    listed => listed,
                }
            });
        }
        Ok(try_join_all(lists).await?.into_iter().flatten().collect())
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// The object of this kind and name, in any group.
    pub fn get(&self, kind: &str, name: &str) -> Option<&Value> {
        self.objects.iter().find(|(key, _)| key.kind == kind && key.name == name).map(|(_, object)| object)
    }

    /// The objects, by kind and then name.
    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.objects.values()
    }

    /// Keeps only the objects that `keep` accepts. The others still count as live owners.
    pub fn retain(&mut self, mut keep: impl FnMut(&Value) -> bool) {
        self.objects.retain(|_, object| keep(object));
    }

    /// How `actual` departs from this snapshot, one line for each object or field, without values.
    ///
    /// It compares all content but status; labels, annotations, finalizers and the deletion
    /// timestamp; owners, and whether each has the UID of the live object; and the `spec` and
    /// `data` fields of each field manager.
    pub fn differences(&self, actual: &Self) -> Vec<String> {
        let mut lines = Vec::new();
        for key in self.objects.keys().chain(actual.objects.keys()).collect::<BTreeSet<_>>() {
            match (self.objects.get(key), actual.objects.get(key)) {
                (Some(want), Some(got)) => {
                    let fields = differing_fields("", &self.essence(want), &actual.essence(got));
                    lines.extend(fields.iter().map(|field| format!("{key} differs in {field}")));
                }
                (Some(_), None) => lines.push(format!("{key} is missing")),
                (None, _) => lines.push(format!("{key} is unexpected")),
            }
        }
        lines
    }

    fn essence(&self, object: &Value) -> Value {
        let metadata = &object["metadata"];
        let mut kept = json!({
            "ownerReferences": self.owners(metadata),
            "managedFields": managers(metadata),
            "finalizers": items(&metadata["finalizers"]).collect::<Vec<_>>(),
            "deletionTimestamp": metadata["deletionTimestamp"],
        });
        for field in ["labels", "annotations"] {
            kept[field] = metadata[field].as_object().cloned().unwrap_or_default().into();
        }
        let mut essence = object.as_object().cloned().unwrap_or_default();
        essence.remove("status");
        essence.insert("metadata".to_owned(), kept);
        essence.into()
    }

    fn owners(&self, metadata: &Value) -> Map<String, Value> {
        let mut owners = Map::new();
        for owner in items(&metadata["ownerReferences"]) {
            let key = Key::new(owner, &owner["name"]);
            let mut name = key.to_string();
            while owners.contains_key(&name) {
                name.push_str(" again");
            }
            let facts = json!({
                "group": key.group,
                "controller": owner["controller"] == true,
                "blockOwnerDeletion": owner["blockOwnerDeletion"] == true,
                "uid": self.uids.get(&key) == Some(&owner["uid"]),
            });
            owners.insert(name, facts);
        }
        owners
    }
}

fn managers(metadata: &Value) -> Map<String, Value> {
    let mut managers = Map::new();
    for entry in items(&metadata["managedFields"]).filter(|entry| text(&entry["subresource"]).is_empty()) {
        for field in ["f:spec", "f:data"] {
            if let Some(owned) = entry["fieldsV1"].get(field) {
                let name = format!("{}/{}/{field}", text(&entry["manager"]), text(&entry["operation"]));
                // As text, so that one manager yields one line.
                managers.insert(name, owned.to_string().into());
            }
        }
    }
    managers
}

fn differing_fields(path: &str, want: &Value, got: &Value) -> Vec<String> {
    let (Value::Object(want), Value::Object(got)) = (want, got) else {
        return if want == got { Vec::new() } else { vec![path.to_owned()] };
    };
    let mut fields = Vec::new();
    for name in want.keys().chain(got.keys()).collect::<BTreeSet<_>>() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        match (want.get(name), got.get(name)) {
            (Some(want), Some(got)) => fields.extend(differing_fields(&path, want, got)),
            _ => fields.push(path),
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot(uid: &str, change: impl FnOnce(&mut Value)) -> Snapshot {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "o", "uid": uid}});
        let mut secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "data": {"key": "hidden"},
            "status": {"seen": uid},
            "metadata": {
                "name": "s",
                "resourceVersion": uid,
                "labels": {"a": ""},
                "annotations": {"b": ""},
                "finalizers": ["c"],
                "deletionTimestamp": null,
                "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "o", "uid": uid, "controller": true}],
                "managedFields": [{"manager": "m", "operation": "Apply", "fieldsV1": {"f:data": {"f:key": {}}}}],
            },
        });
        change(&mut secret);
        [owner, secret].into_iter().collect()
    }

    #[test]
    fn a_faithful_copy_with_new_uids_has_no_differences() {
        assert_eq!(snapshot("1", |_| {}).differences(&snapshot("2", |_| {})), [""; 0]);
    }

    #[test]
    fn each_change_is_named_without_its_value() {
        for (pointer, field) in [
            ("/data/key", "data.key"),
            ("/metadata/labels/a", "metadata.labels.a"),
            ("/metadata/annotations/b", "metadata.annotations.b"),
            ("/metadata/finalizers/0", "metadata.finalizers"),
            ("/metadata/deletionTimestamp", "metadata.deletionTimestamp"),
            ("/metadata/ownerReferences/0/uid", "metadata.ownerReferences.ConfigMap/o.uid"),
            ("/metadata/ownerReferences/0/controller", "metadata.ownerReferences.ConfigMap/o.controller"),
            ("/metadata/managedFields/0/fieldsV1/f:data", "metadata.managedFields.m/Apply/f:data"),
        ] {
            let changed = snapshot("2", |secret| *secret.pointer_mut(pointer).unwrap() = "1".into());
            assert_eq!(snapshot("1", |_| {}).differences(&changed), [format!("Secret/s differs in {field}")]);
        }
    }

    #[test]
    fn missing_and_unexpected_objects_are_named() {
        let (all, mut some) = (snapshot("1", |_| {}), snapshot("1", |_| {}));
        some.retain(|object| object["kind"] == "Secret");
        assert_eq!(all.differences(&some), ["ConfigMap/o is missing"]);
        assert_eq!(some.differences(&all), ["ConfigMap/o is unexpected"]);
    }
}
