//! Checks a request's adaptation.

use ferry_api::status::invalid;
use ferry_api::{is_dns_label, mover as wire, parse_kinds, parse_selector};
use ferry_graph::Kind;
use ferry_transfer::adaptation::{Adaptation, Edit};
use ferry_transfer::object::marks;
use serde_json::Value;
use tonic::Status;

const MAX_NAMESPACES: usize = 1000;
const MAX_EDITS: usize = 100;
/// Of all patches together. The request is part of a record, which is one ConfigMap.
const MAX_PATCH_BYTES: usize = 64 * 1024;

pub(crate) fn parse(request: Option<&wire::Adaptation>) -> Result<Adaptation, Status> {
    let Some(wire::Adaptation { namespace, namespaces, edits, copy_status }) = request else {
        return Ok(Adaptation::default());
    };
    let field = if namespace.is_empty() { "adaptation.namespaces" } else { "adaptation.namespace" };
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    if namespace.is_some() && !namespaces.is_empty() {
        return Err(invalid(field, "give one namespace for all, or a map, but not both"));
    }
    if namespaces.len() > MAX_NAMESPACES {
        return Err(invalid(field, format!("give at most {MAX_NAMESPACES}")));
    }
    if let Some(name) = namespaces.keys().chain(namespaces.values()).chain(namespace).find(|it| !is_dns_label(it)) {
        return Err(invalid(field, format!("{name:?} is not a namespace name: use up to 63 of a-z, 0-9 and '-'")));
    }

    let bytes: usize = edits.iter().map(|edit| edit.merge_patch_json.len()).sum();
    if edits.len() > MAX_EDITS || bytes > MAX_PATCH_BYTES {
        let message = format!("give at most {MAX_EDITS}, with {MAX_PATCH_BYTES} bytes of patches in all");
        return Err(invalid("adaptation.edits", message));
    }
    let edits = edits.iter().enumerate().map(|(at, edit)| parse_edit(&format!("adaptation.edits[{at}]"), edit));

    let with_status = parse_kinds("adaptation.copy_status", copy_status)?;
    let cluster = Kind::namespaced("cluster.x-k8s.io", "", "Cluster", "clusters");
    if with_status.iter().any(|pattern| pattern.is_of(&cluster)) {
        let message = "a Cluster's status is never copied: the target would connect to the Cluster while it is \
                           paused, and could replace Machines that have no status yet";
        return Err(invalid("adaptation.copy_status", message));
    }
    let edits = edits.collect::<Result<_, _>>()?;
    Ok(Adaptation {
        namespace: namespace.cloned(),
        renaming: namespaces.clone(),
        edits,
        with_status,
        ..Adaptation::default()
    })
}

fn parse_edit(field: &str, edit: &wire::Edit) -> Result<Edit, Status> {
    let given = |text: &String| Some(text.trim().to_owned()).filter(|it| !it.is_empty());
    let kind = parse_kinds(&format!("{field}.kind"), given(&edit.kind).as_slice())?.pop();
    let name = given(&edit.name);
    let selector = parse_selector(&format!("{field}.selector"), &edit.selector)?;
    if kind.is_none() && name.is_none() && selector.is_none() {
        return Err(invalid(field, "choose its objects by kind, name or selector"));
    }
    let field = format!("{field}.merge_patch_json");
    let patch = match serde_json::from_str(&edit.merge_patch_json) {
        Ok(patch @ Value::Object(_)) => patch,
        Ok(_) => return Err(invalid(&field, "a merge patch is a JSON object")),
        Err(error) => return Err(invalid(&field, format!("it is not JSON: {error}"))),
    };
    let may_fit_secrets = kind.as_ref().is_none_or(|kind| kind.is_of(&Kind::secret()));
    match fault(&patch, may_fit_secrets) {
        Some(fault) => Err(invalid(&field, fault)),
        None => Ok(Edit { kind, name, selector, patch }),
    }
}

/// Why no object may get this patch. Its name and type are judged for each object, as restating them is harmless.
fn fault(patch: &Value, may_fit_secrets: bool) -> Option<String> {
    let has = |pointer: &str| patch.pointer(pointer).is_some();
    if has("/status") {
        return Some("it sets status, which belongs to the controllers".into());
    }
    if has("/spec/paused") || patch.get("spec").is_some_and(|spec| !spec.is_object()) {
        return Some("it would change spec.paused, which keeps two managers apart; see --keep-paused".into());
    }
    if may_fit_secrets && (has("/data") || has("/stringData")) {
        return Some(
            "it could set a Secret's data, and requests are recorded; for other objects, name their kind".into(),
        );
    }
    let Value::Object(metadata) = patch.get("metadata")? else { return Some("its metadata is not an object".into()) };
    metadata.iter().find_map(|(field, value)| match (field.as_str(), value) {
        ("name" | "namespace", Value::String(_)) => None,
        ("labels" | "annotations", Value::Object(entries)) => entries.iter().find_map(|(key, value)| {
            let why = match value {
                _ if marks::is_mark(key) => "is one of the marks that a move sets",
                Value::String(_) | Value::Null => return None,
                _ => "must be a string, or null to remove it",
            };
            Some(format!("metadata.{field}.{key} {why}"))
        }),
        ("labels" | "annotations", _) => {
            Some(format!("metadata.{field} must be an object; remove its keys one by one"))
        }
        _ => Some(format!("it changes metadata.{field}; an edit may change labels and annotations, never an identity")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn editing(kind: &str, name: &str, patch: Value) -> Result<Adaptation, Status> {
        let edit = wire::Edit {
            kind: kind.into(),
            name: name.into(),
            merge_patch_json: patch.to_string(),
            ..Default::default()
        };
        parse(Some(&wire::Adaptation { edits: vec![edit], ..Default::default() }))
    }

    #[test]
    fn a_patch_that_no_object_may_get_is_refused_with_its_cause() {
        for (kind, patch, words) in [
            ("Machine", json!([]), "JSON object"),
            ("Machine", json!({"metadata": null}), "metadata"),
            ("Machine", json!({"metadata": {"uid": "u"}}), "metadata.uid"),
            ("Machine", json!({"metadata": {"name": null}}), "metadata.name"),
            ("Machine", json!({"metadata": {"ownerReferences": []}}), "metadata.ownerReferences"),
            ("Machine", json!({"metadata": {"labels": {"a": 1}}}), "metadata.labels.a"),
            ("Machine", json!({"metadata": {"annotations": null}}), "one by one"),
            ("ClusterClass", json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": null}}}), "marks"),
            ("Cluster", json!({"spec": {"paused": false}}), "spec.paused"),
            ("Cluster", json!({"spec": null}), "spec.paused"),
            ("Machine", json!({"status": {}}), "status"),
            ("secrets", json!({"stringData": {"key": "hunter2"}}), "Secret's data"),
            ("", json!({"data": {"key": "hunter2"}}), "Secret's data"),
        ] {
            let error = editing(kind, "x", patch).unwrap_err();
            let message = error.message();
            assert!(message.starts_with("adaptation.edits[0]") && message.contains(words), "{message}");
            assert!(!message.contains("hunter2"));
        }
        assert!(editing("ConfigMap", "", json!({"data": {"key": "v"}})).is_ok());
        assert!(editing("", "", json!({})).is_err());
    }
}
