//! The copy of an object on the target: how it is made, and how it follows the source.

use ferry_graph::{Object, Rules};
use serde_json::{Value, json};

use super::content::{content, finalizers};
use super::owners::{Owner, Owners, raw_references};
use super::{managers, marks, merge};

/// What the copy was last made from.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    /// This version of the source.
    Known(&'a Object),
    /// The mover that made it is gone, but the source's content is still the recorded one.
    SameContent,
    /// The mover that made it is gone, and the source has changed since.
    Unknown,
}

/// The body of a create. A pausable object arrives paused: by `operation`, or on purpose if that is `None`.
pub fn creation(rules: &Rules, source: &Object, owners: &Owners, operation: Option<&str>) -> Value {
    let key = source.key();
    let mut body = content(source);
    if !managers::has_status_subresource(source) {
        merge::apply(&mut body, &json!({"status": source.part(&["status"])}));
    }
    let metadata = json!({
        "name": key.name,
        "namespace": key.namespace,
        "finalizers": finalizers(source).collect::<Vec<_>>(),
        "ownerReferences": references(source, owners),
    });
    merge::apply(&mut body["metadata"], &metadata);
    if marks::is_pausable(rules, key) {
        merge::apply(&mut body, &marks::paused(rules, source, operation));
    }
    body
}

/// The patch that carries the source's changes to a copy, and keeps what was changed on the copy meanwhile.
///
/// `stripped`: Ferry itself may have taken finalizers and owners off the source, so the copy's only grow.
pub fn update(source: &Object, stripped: bool, base: Base<'_>, copy: &Object, owners: &Owners) -> Option<Value> {
    let present = content(copy);
    let wanted = match base {
        Base::Known(base) => {
            let mut merged = present.clone();
            if let Some(change) = merge::diff(&content(base), &content(source)) {
                merge::apply(&mut merged, &change);
            }
            merged
        }
        Base::SameContent => present.clone(),
        Base::Unknown => content(source),
    };
    let mut patch = merge::diff(&present, &wanted).unwrap_or_else(|| json!({}));
    let shrinking_from = match base {
        _ if stripped => None,
        Base::Known(base) => Some(base),
        // With nothing to compare with, the source's lists win. Controllers on the target put theirs back.
        Base::SameContent | Base::Unknown => Some(copy),
    };
    if let Some(finalizers) = merged_finalizers(source, shrinking_from, copy) {
        patch["metadata"]["finalizers"] = finalizers.into();
    }
    if let Some(references) = merged_references(source, shrinking_from, copy, owners) {
        patch["metadata"]["ownerReferences"] = references.into();
    }
    (patch != json!({})).then_some(patch)
}

/// The patch that pauses a copy again, or changes whose pause it is.
pub fn pause_again(rules: &Rules, copy: &Object, operation: Option<&str>) -> Option<Value> {
    let key = copy.key();
    // A ClusterClass is unpaused early, and stays so.
    let released = key.is_class() && operation.is_some() && !marks::has_pause(rules, copy);
    let is_paused = || marks::has_pause(rules, copy) && copy.annotation(marks::PAUSED_BY) == operation;
    (marks::is_pausable(rules, key) && !released && !is_paused()).then(|| marks::paused(rules, copy, operation))
}

/// The source's references, rewritten. One whose owner is not on the target is left out.
fn references(source: &Object, owners: &Owners) -> Vec<Value> {
    let rewrite = |mut reference: Value| {
        let Owner { api_version, kind, name, uid, .. } = owners.get(reference["uid"].as_str()?)?;
        merge::apply(&mut reference, &json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid}));
        Some(reference)
    };
    raw_references(source).into_iter().filter_map(rewrite).collect()
}

fn merged_finalizers(source: &Object, base: Option<&Object>, copy: &Object) -> Option<Vec<String>> {
    let has = |object: &Object, name: &String| object.meta().finalizers.contains(name);
    let removed = |name: &String| base.is_some_and(|base| has(base, name)) && !has(source, name);
    let added = |name: &String| base.is_none_or(|base| !has(base, name)) && !has(copy, name);
    let kept = copy.meta().finalizers.iter().filter(|name| !removed(name));
    let merged: Vec<String> = kept.chain(finalizers(source).filter(|name| added(name))).cloned().collect();
    (merged != copy.meta().finalizers).then_some(merged)
}

fn merged_references(source: &Object, base: Option<&Object>, copy: &Object, owners: &Owners) -> Option<Vec<Value>> {
    let same_owner = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["name"] == b["name"];
    let present = raw_references(copy);
    let mut wanted = references(source, owners);
    let earlier = base.map(raw_references).unwrap_or_default();
    // What the source never had was added on the target.
    let added_there = present.iter().filter(|it| !wanted.iter().chain(&earlier).any(|ours| same_owner(ours, it)));
    let added_there: Vec<Value> = added_there.cloned().collect();
    // An object has one controller at most, and an adopted one keeps its own.
    if added_there.iter().any(|it| it["controller"] == true) {
        wanted.iter_mut().for_each(|it| merge::remove(it, "controller"));
    }
    let merged = [wanted, added_there].concat();
    let ties = |references: &[Value]| {
        let tie = |it: &Value| (it["uid"].to_string(), it["controller"] == true, it["blockOwnerDeletion"] == true);
        references.iter().map(tie).collect::<std::collections::BTreeSet<_>>()
    };
    (ties(&merged) != ties(&present)).then_some(merged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::object as sample;

    fn machine(patch: Value) -> Object {
        let metadata = json!({"name": "m", "namespace": "n", "finalizers": ["capi"], "annotations": {"keep": "1"}});
        let mut value = json!({"kind": "Machine", "metadata": metadata, "spec": {"a": 1, "b": 1}});
        merge::apply(&mut value, &patch);
        sample(value)
    }

    fn owned_by(uid: &str) -> Value {
        let reference = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "name": "c", "uid": uid});
        json!({"metadata": {"ownerReferences": [reference]}})
    }

    fn owners() -> Owners {
        let api_version = "cluster.x-k8s.io/v1beta2".into();
        let owner =
            Owner { api_version, kind: "Cluster".into(), name: "c".into(), uid: "new".into(), is_own_copy: true };
        Owners::from([("old".into(), owner)])
    }

    #[test]
    fn a_creation_has_new_owners_and_nothing_that_the_server_set() {
        let stale = json!({"apiVersion": "v1", "kind": "Wrong", "name": "c", "uid": "old", "controller": true});
        let metadata = json!({"uid": "u", "resourceVersion": "5", "ownerReferences": [stale, {"uid": "dropped"}]});
        let body = creation(
            &Rules::default(),
            &machine(json!({"metadata": metadata, "provider": {"field": 1}})),
            &owners(),
            Some("op"),
        );
        let mut reference = owned_by("new")["metadata"]["ownerReferences"][0].take();
        reference["controller"] = true.into();
        assert_eq!(body["metadata"]["ownerReferences"], json!([reference]));
        assert_eq!((&body["metadata"]["uid"], &body["metadata"]["resourceVersion"]), (&Value::Null, &Value::Null));
        assert_eq!(body["provider"]["field"], 1);
    }

    #[test]
    fn an_update_carries_the_sources_change_and_keeps_the_targets() {
        let source = machine(json!({"spec": {"a": 2}, "metadata": {"annotations": null, "finalizers": ["new"]}}));
        let copy = machine(json!({"spec": {"b": 3}, "metadata": {"finalizers": ["capi", "theirs"]}}));
        let patch = update(&source, false, Base::Known(&machine(json!({}))), &copy, &Owners::new());
        let metadata = json!({"annotations": {"keep": null}, "finalizers": ["theirs", "new"]});
        assert_eq!(patch, Some(json!({"spec": {"a": 2}, "metadata": metadata})));
    }

    #[test]
    fn what_ferry_strips_before_a_delete_is_never_carried() {
        let stripped = machine(json!({"metadata": {"finalizers": null, "annotations": {marks::DELETE_FOR_MOVE: ""}}}));
        let (base, copy) = (machine(owned_by("old")), machine(owned_by("new")));
        for base in [Base::Known(&base), Base::SameContent, Base::Unknown] {
            assert_eq!(update(&stripped, true, base, &copy, &owners()), None);
        }
    }

    #[test]
    fn a_finalizer_and_an_owner_that_were_removed_while_no_mover_ran_are_removed_from_the_copy() {
        let source = machine(json!({"metadata": {"finalizers": null}}));
        let patch = update(&source, false, Base::SameContent, &machine(owned_by("new")), &Owners::new());
        assert_eq!(patch, Some(json!({"metadata": {"finalizers": [], "ownerReferences": []}})));
    }

    #[test]
    fn an_adopted_object_keeps_its_own_controller() {
        let mut controlled = owned_by("old");
        controlled["metadata"]["ownerReferences"][0]["controller"] = true.into();
        let theirs = json!({"kind": "ExternalSecret", "name": "e", "uid": "theirs", "controller": true});
        let (source, copy) = (machine(controlled), machine(json!({"metadata": {"ownerReferences": [theirs]}})));
        let patch = update(&source, false, Base::Known(&source), &copy, &owners()).unwrap();
        assert_eq!(
            patch["metadata"]["ownerReferences"],
            json!([owned_by("new")["metadata"]["ownerReferences"][0], theirs])
        );
    }

    #[test]
    fn an_owner_that_was_created_again_gets_its_new_uid() {
        let source = machine(owned_by("old"));
        let patch = update(&source, false, Base::Known(&source), &machine(owned_by("dead")), &owners());
        assert_eq!(patch, Some(owned_by("new")));
    }
}
