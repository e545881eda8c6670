//! Field managers. Cluster API's controllers rely on their names, and a create does not keep them.

use std::collections::BTreeSet;

use ferry_graph::Object;
use serde_json::{Value, json};

use super::merge;
use super::owners::Owners;

/// The field manager of Ferry's own edits.
pub const MANAGER: &str = "ferry";

fn entries(object: &Object) -> Vec<Value> {
    if let Value::Array(entries) = object.part(&["metadata", "managedFields"]) { entries } else { Vec::new() }
}

fn is_ferrys(entry: &Value) -> bool {
    entry["manager"] == MANAGER
}

fn is_for_status(entry: &Value) -> bool {
    entry["subresource"] == "status"
}

/// Whether Ferry has written to the object and not yet handed the fields back.
pub fn bears_trace(object: &Object) -> bool {
    object.meta().managers.iter().any(|manager| manager.name == MANAGER)
}

/// Whether status is written apart from the rest, so that a create would drop it anyway.
pub fn has_status_subresource(object: &Object) -> bool {
    object.meta().managers.iter().any(|manager| manager.subresource == "status")
}

/// Who wrote which fields, apart from metadata and status.
pub fn written_content(object: &Object) -> BTreeSet<String> {
    let content = |mut entry: Value| {
        merge::remove(&mut entry["fieldsV1"], "f:metadata");
        merge::remove(&mut entry["fieldsV1"], "f:status");
        let fields = entry["fieldsV1"].as_object().filter(|fields| !fields.is_empty())?;
        Some(json!([entry["manager"], fields]).to_string())
    };
    entries(object).into_iter().filter_map(content).collect()
}

/// The name to create a copy under. Where one manager wrote everything, that name saves the repair.
pub fn creator(source: &Object) -> String {
    let mut managers = source.meta().managers.iter().filter(|it| it.subresource.is_empty() && it.name != MANAGER);
    match (managers.next(), managers.next()) {
        (Some(sole), None) if sole.operation == "Update" && !sole.name.is_empty() => sole.name.clone(),
        _ => MANAGER.into(),
    }
}

/// The patch that gives a copy the source's managers, or `None` if it has them.
pub fn repair(source: &Object, copy: &Object, owners: &Owners) -> Option<Value> {
    let mut wanted = entries(source);
    wanted.retain(|entry| !is_for_status(entry) && !is_ferrys(entry));
    for entry in &mut wanted {
        if let Some(Value::Object(fields)) = entry.pointer_mut("/fieldsV1/f:metadata/f:ownerReferences") {
            let field = |uid: &str| format!("k:{}", json!({"uid": uid}));
            for (old, owner) in owners {
                if let Some(owned) = fields.remove(&field(old)) {
                    fields.insert(field(&owner.uid), owned);
                }
            }
        }
    }
    // Most copies come here fresh from their create, and their entries need not be read.
    if bears_trace(copy) && !has_status_subresource(copy) {
        return Some(replacement(wanted));
    }
    let (status, present): (Vec<Value>, Vec<Value>) = entries(copy).into_iter().partition(is_for_status);
    let is_equal =
        wanted.len() == present.len() && wanted.iter().zip(&present).all(|(a, b)| timeless(a).eq(timeless(b)));
    wanted.extend(status);
    (!is_equal).then(|| replacement(wanted))
}

fn timeless(entry: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entry.as_object().into_iter().flatten().filter(|(field, _)| *field != "time")
}

/// The patch that removes Ferry as a manager, or `None` if it is not one.
pub fn erase_trace(object: &Object) -> Option<Value> {
    let (ours, others): (Vec<Value>, Vec<Value>) = entries(object).into_iter().partition(is_ferrys);
    (!ours.is_empty()).then(|| replacement(others))
}

/// A patch that only removes fields, extended to remove Ferry as a manager too.
pub fn leaving_no_trace(object: &Object, mut patch: Value) -> Value {
    if let Some(erasure) = erase_trace(object) {
        merge::join(&mut patch, erasure);
    }
    patch
}

/// An empty list would mean "no change"; a list of one empty entry clears them.
fn replacement(entries: Vec<Value>) -> Value {
    let mut patch = Value::Null;
    patch["metadata"]["managedFields"] = if entries.is_empty() { json!([{}]) } else { entries.into() };
    patch
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::owners::Owner;
    use crate::samples::object as sample;

    fn managed(entries: Value) -> Object {
        sample(json!({"metadata": {"name": "a", "managedFields": entries}}))
    }

    fn owning(manager: &str, uid: &str, time: &str) -> Value {
        let fields = json!({"f:metadata": {"f:ownerReferences": {format!(r#"k:{{"uid":"{uid}"}}"#): {}}}});
        json!({"manager": manager, "operation": "Update", "time": time, "fieldsV1": fields})
    }

    #[test]
    fn a_repair_rewrites_owner_uids_and_is_skipped_when_only_times_differ() {
        let owners = Owners::from([("old".into(), Owner { uid: "new".into(), ..Owner::default() })]);
        let status = json!({"manager": "controller", "subresource": "status"});
        let source = managed(json!([owning("capi", "old", "t1"), status, {"manager": MANAGER}]));
        assert_eq!(creator(&source), "capi");
        assert_eq!(repair(&source, &managed(json!([owning("capi", "new", "t2")])), &owners), None);
        let patch = repair(&source, &managed(json!([owning(MANAGER, "new", "t2")])), &owners).unwrap();
        assert_eq!(patch["metadata"]["managedFields"], json!([owning("capi", "new", "t1")]));
    }
}
