//! Finds the namespaces in an object's references.
//!
//! A namespace counts only beside a name. On its own, such a field usually means one in the workload cluster, where
//! a change would move an add-on.

use std::collections::BTreeMap;

use ferry_graph::{Key, Rules};
use serde_json::{Map, Value};

/// The namespace on the target, by the namespace on the source.
pub type Renaming = BTreeMap<String, String>;

/// Renames the namespaces in an object's references. The data of Secrets and ConfigMaps is not read.
pub(super) fn rename(key: &Key, object: &mut Value, renaming: &Renaming, rules: &Rules) {
    if key.group.is_empty() || renaming.is_empty() {
        return;
    }
    // Each new name is made from the original, so that a place which is found twice is not renamed twice.
    let original = object.clone();
    rename_beside_names(object, false, renaming);
    let qualified = |text: &str| {
        let (namespace, name) = text.split_once('/')?;
        Some(format!("{}/{name}", renaming.get(namespace)?))
    };
    for (name, _) in rules.of(key).names {
        rewrite(&original, object, &name.path(), &qualified);
        if let Some(place) = &name.namespace {
            rewrite(&original, object, &place.path(), &|text| renaming.get(text).cloned());
        }
    }
}

fn rewrite(original: &Value, object: &mut Value, path: &[&str], new: &dyn Fn(&str) -> Option<String>) {
    match (original, object, path) {
        (Value::Array(originals), Value::Array(items), _) => {
            originals.iter().zip(items).for_each(|(original, item)| rewrite(original, item, path, new));
        }
        (Value::String(old), Value::String(text), []) => *text = new(old).unwrap_or_else(|| text.clone()),
        (_, Value::Object(fields), [field, rest @ ..]) => {
            if let Some(value) = fields.get_mut(*field) {
                rewrite(&original[field], value, rest, new);
            }
        }
        _ => {}
    }
}

/// `describes`: the value is the metadata of an object. Within a spec, that may be one for another cluster.
fn rename_beside_names(value: &mut Value, describes: bool, renaming: &Renaming) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rename_beside_names(item, describes, renaming)),
        Value::Object(fields) => {
            let references = Vec::from_iter(fields.keys().map(|field| !describes && qualifies_a_name(field, fields)));
            for ((field, value), is_reference) in fields.iter_mut().zip(references) {
                match value.as_str().and_then(|old| renaming.get(old)).filter(|_| is_reference) {
                    Some(new) => *value = new.as_str().into(),
                    None => rename_beside_names(value, field == "metadata", renaming),
                }
            }
        }
        _ => {}
    }
}

/// `namespace` beside `name`, `classNamespace` beside `class`, `secretNamespace` beside `secretName`.
fn qualifies_a_name(field: &str, siblings: &Map<String, Value>) -> bool {
    let has = |name: &str| siblings.get(name).is_some_and(Value::is_string);
    match field.strip_suffix("Namespace") {
        Some("release") => false,
        Some(stem) => has(stem) || has(&format!("{stem}Name")),
        None => field == "namespace" && has("name"),
    }
}
