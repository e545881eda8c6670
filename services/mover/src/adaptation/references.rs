//! Finds the namespaces in an object's references.
//!
//! A namespace counts only beside a name. On its own, such a field usually means one in the workload cluster, where
//! a change would move an add-on.

use ferry_graph::Key;
use serde_json::{Map, Value};

use super::Renaming;

/// Metal3 ties a machine to its host with this annotation, as `namespace/name`.
const HOST_ANNOTATION: &str = "/metadata/annotations/metal3.io~1BareMetalHost";

/// Renames the namespaces in an object's references. The data of Secrets and ConfigMaps is not read.
pub(super) fn rename(key: &Key, object: &mut Value, renaming: &Renaming) {
    if key.group.is_empty() {
        return;
    }
    if let Some(Value::String(host)) = object.pointer_mut(HOST_ANNOTATION)
        && let Some((namespace, name)) = host.split_once('/')
        && let Some(new) = renaming.get(namespace)
    {
        *host = format!("{new}/{name}");
    }
    visit(object, &mut Vec::new(), false, &mut |text, is_reference, _| {
        if let Some(new) = renaming.get(text).filter(|_| is_reference) {
            text.clone_from(new);
        }
    });
}

/// The paths in a spec that look as if they held a renamed namespace, and that [`rename`] leaves alone.
pub(super) fn doubtful(mut spec: Value, renaming: &Renaming) -> Vec<String> {
    let mut paths = Vec::new();
    visit(&mut spec, &mut vec!["spec".into()], false, &mut |text, is_reference, path| {
        let sounds_like_one = || path.iter().any(|field| field.to_lowercase().contains("namespace"));
        if !is_reference && renaming.contains_key(text) && sounds_like_one() {
            paths.push(path.join("."));
        }
    });
    paths
}

/// Gives `each` every string, whether it is the namespace of a reference, and its path.
fn visit(
    value: &mut Value,
    path: &mut Vec<String>,
    is_reference: bool,
    each: &mut impl FnMut(&mut String, bool, &[String]),
) {
    match value {
        Value::String(text) => each(text, is_reference, path),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, path, false, each)),
        Value::Object(fields) => {
            // Metadata within a spec is that of an object to be created, perhaps in another cluster.
            let describes = path.last().is_some_and(|field| field == "metadata");
            let references: Vec<bool> =
                fields.keys().map(|field| !describes && qualifies_a_name(field, fields)).collect();
            for ((field, value), is_reference) in fields.iter_mut().zip(references) {
                path.push(field.clone());
                visit(value, path, is_reference, each);
                path.pop();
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
