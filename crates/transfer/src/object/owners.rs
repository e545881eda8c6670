//! Owner references, which a move rewrites.

use std::collections::BTreeMap;

use ferry_graph::Object;
use serde_json::{Value, json};

/// An object's owners on the target, by their UIDs on the source.
pub type Owners = BTreeMap<String, Owner>;

/// An owner on the target. Its type comes from the real object, because a reference's may be out of date.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its UID on the target.
    pub uid: String,
    /// Whether this operation created it there.
    pub is_own_copy: bool,
}

/// Whether a copy names all these owners, by their live UIDs.
pub fn are_linked(copy: &Object, owners: &Owners) -> bool {
    let references = &copy.meta().owner_references;
    owners.values().all(|owner| references.iter().any(|reference| reference.uid == owner.uid))
}

/// The patch that takes the owners with some UIDs off an object.
pub fn detach(object: &Object, is_cut: impl Fn(&str) -> bool) -> Option<Value> {
    let mut kept = raw_references(object);
    kept.retain(|reference| !is_cut(reference["uid"].as_str().unwrap_or_default()));
    (kept.len() < object.meta().owner_references.len()).then(|| json!({"metadata": {"ownerReferences": kept}}))
}

pub(crate) fn raw_references(object: &Object) -> Vec<Value> {
    if let Value::Array(references) = object.part(&["metadata", "ownerReferences"]) { references } else { Vec::new() }
}
