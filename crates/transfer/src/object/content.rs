//! What "equal" and "changed" mean.

use ferry_graph::Object;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::marks::{CARRY_FINALIZER, DELETE_FOR_MOVE, PAUSED, PAUSED_BY, PAUSED_WITH, PROBED_BY, own_pause};
use super::{managers, merge};

/// kubectl's copy of the object as it was applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An object without its status, its pause, Ferry's marks, and all metadata but labels and annotations.
///
/// Both maps are always present, so that a diff removes their keys one by one and never the whole map.
pub fn content(object: &Object) -> Value {
    let key = object.key();
    let meta = object.meta();
    let mut annotations = meta.annotations.clone();
    let pause = if key.is_class() || key.is_resource_set() { Some(PAUSED) } else { own_pause(object) };
    for mark in [PAUSED_BY, PAUSED_WITH, PROBED_BY, DELETE_FOR_MOVE].into_iter().chain(pause) {
        annotations.remove(mark);
    }
    let mut value = object.value_without(&["metadata", "status"]);
    value["metadata"] = json!({"labels": meta.labels, "annotations": annotations});
    if key.is_cluster() {
        merge::apply(&mut value, &json!({"spec": {"paused": null}}));
    }
    value
}

/// A checksum of the content, which a record can hold in its place.
pub fn digest(object: &Object) -> String {
    hex::encode(Sha256::digest(content(object).to_string()))
}

/// The finalizers that a copy gets.
pub fn finalizers(object: &Object) -> impl Iterator<Item = &String> {
    object.meta().finalizers.iter().filter(|name| *name != CARRY_FINALIZER)
}

/// Whether two versions differ in nothing that a move carries.
pub fn is_unchanged(earlier: &Object, later: &Object) -> bool {
    let owners = |object: &Object| object.meta().owner_references.iter().map(|it| it.uid.clone()).collect::<Vec<_>>();
    earlier.uid() == later.uid()
        && (earlier.meta().resource_version == later.meta().resource_version
            || (finalizers(earlier).eq(finalizers(later))
                && owners(earlier) == owners(later)
                && content(earlier) == content(later)))
}

/// The fields in which a target's object differs from the source's, for adoption. Never their values.
///
/// Labels and annotations that only the target has do not count: adopting such an object loses nothing.
pub fn differences(source: &Object, target: &Object) -> Vec<String> {
    let mut ours = content(source);
    let mut theirs = content(target);
    merge::remove(&mut ours["metadata"]["annotations"], LAST_APPLIED);
    let mut fields = merge::unmet(&ours, &theirs);
    merge::remove(&mut theirs, "metadata");
    fields.extend(merge::unmet(&theirs, &ours));
    fields.sort_unstable();
    fields.dedup();
    fields
}

/// The patch that gives a target's object the labels and annotations that it lacks. It changes none that it has.
pub fn lacking_metadata(source: &Object, target: &Object) -> Option<Value> {
    let mut lacking = content(source)["metadata"].take();
    merge::remove(&mut lacking["annotations"], LAST_APPLIED);
    let mut is_any = false;
    for (field, present) in [("labels", &target.meta().labels), ("annotations", &target.meta().annotations)] {
        let entries = lacking[field].as_object_mut()?;
        entries.retain(|key, _| !present.contains_key(key));
        is_any |= !entries.is_empty();
    }
    is_any.then(|| json!({"metadata": lacking}))
}

/// A target's object as it would be with its [lacking metadata](lacking_metadata).
pub fn completed(source: &Object, target: &Object) -> Object {
    let Some(patch) = lacking_metadata(source, target) else { return target.clone() };
    let mut value = target.value();
    merge::apply(&mut value, &patch);
    Object::from_value(target.kind().clone(), &value).expect("only labels and annotations were added")
}

/// Whether a target's object only adds fields that nobody wrote, as an earlier copy does that got the target's defaults.
pub fn has_only_defaults_more(source: &Object, target: &Object) -> bool {
    let written = managers::written_content(source);
    !written.is_empty() && written == managers::written_content(target) && alterations(source, target).is_empty()
}

/// The fields of the source's object that a copy lacks or has otherwise. Defaults that it adds do not count.
pub fn alterations(source: &Object, copy: &Object) -> Vec<String> {
    let [mut source, mut copy] = [source, copy].map(content);
    drop_versions_of_references(&mut source);
    drop_versions_of_references(&mut copy);
    merge::unmet(&source, &copy)
}

/// A reference names the same object at every version. v1beta2 stores only its group, so a conversion changes the rest.
fn drop_versions_of_references(value: &mut Value) {
    let is_reference = value["kind"].is_string() && value["name"].is_string();
    if let Some(Value::String(api_version)) = value.get_mut("apiVersion").filter(|_| is_reference) {
        api_version.truncate(api_version.find('/').unwrap_or_default());
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(drop_versions_of_references),
        Value::Array(items) => items.iter_mut().for_each(drop_versions_of_references),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::object as sample;

    fn cluster(version: &str, patch: Value) -> Object {
        let metadata = json!({"name": "a", "uid": "u", "resourceVersion": version});
        let mut value = json!({"kind": "Cluster", "metadata": metadata, "spec": {"x": 1}});
        merge::apply(&mut value, &patch);
        sample(value)
    }

    #[test]
    fn status_pauses_and_marks_are_no_change() {
        let annotations = json!({PAUSED_BY: "op", DELETE_FOR_MOVE: ""});
        let metadata = json!({"annotations": annotations, "generation": 2, "finalizers": [CARRY_FINALIZER]});
        let later = cluster("2", json!({"metadata": metadata, "spec": {"paused": true}, "status": {"phase": "x"}}));
        assert!(is_unchanged(&cluster("1", json!({})), &later));
    }

    #[test]
    fn a_conversion_may_change_the_version_of_a_reference_but_not_its_group() {
        let naming = |api_version: &str| {
            cluster("1", json!({"spec": {"ref": {"apiVersion": api_version, "kind": "Cloud", "name": "a"}}}))
        };
        assert_eq!(alterations(&naming("infra/v1beta1"), &naming("infra/v1beta2")), [""; 0]);
        assert_eq!(alterations(&naming("infra/v1beta1"), &naming("other/v1beta1")), ["spec.ref.apiVersion"]);
    }

    #[test]
    fn everything_else_is() {
        for patch in [
            json!({"spec": {"x": 2}}),
            json!({"metadata": {"labels": {"a": "b"}}}),
            json!({"metadata": {"annotations": {PAUSED: ""}}}),
            json!({"metadata": {"finalizers": ["a"]}}),
            json!({"metadata": {"ownerReferences": [{"uid": "o"}]}}),
            json!({"metadata": {"uid": "other"}}),
        ] {
            assert!(!is_unchanged(&cluster("1", json!({})), &cluster("2", patch.clone())), "{patch}");
        }
    }

    #[test]
    fn a_default_on_the_target_is_told_from_a_field_that_someone_added() {
        let with = |spec: Value, written: Value| {
            let managers = json!([{"manager": "m", "fieldsV1": {"f:spec": written, "f:metadata": spec}}]);
            cluster("1", json!({"spec": spec, "metadata": {"managedFields": managers}}))
        };
        let source = with(json!({}), json!({"f:x": {}}));
        assert!(has_only_defaults_more(&source, &with(json!({"y": 2}), json!({"f:x": {}}))));
        assert!(!has_only_defaults_more(&source, &with(json!({"y": 2}), json!({"f:x": {}, "f:y": {}}))));
        assert!(!has_only_defaults_more(&source, &with(json!({"x": 2}), json!({"f:x": {}}))));
        assert!(!has_only_defaults_more(&cluster("1", json!({})), &cluster("1", json!({"spec": {"y": 2}}))));
    }

    #[test]
    fn adoption_allows_more_labels_on_the_target_but_no_other_difference() {
        let (plain, labelled) = (cluster("1", json!({})), cluster("1", json!({"metadata": {"labels": {"a": "b"}}})));
        assert_eq!(differences(&plain, &labelled), [""; 0]);
        assert_eq!(differences(&labelled, &plain), ["metadata.labels.a"]);
        assert_eq!(differences(&plain, &cluster("1", json!({"spec": {"x": 2, "y": 3}}))), ["spec.x", "spec.y"]);
    }
}
