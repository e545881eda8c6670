//! Pauses, and the other marks that Ferry and providers put on objects during a move.

use ferry_graph::{Key, Object, Rules};
use serde_json::{Value, json};

use super::managers;

/// Names the operation that paused an object. Ferry lifts no other pause.
pub const PAUSED_BY: &str = "ferry.dev/paused-by";
/// Names the annotation with which Ferry paused an object, if that is not [`PAUSED`]. So lifting a pause needs no rule.
pub const PAUSED_WITH: &str = "ferry.dev/paused-with";
/// Names the operation that set [`DELETE_FOR_MOVE`] only to try a dry-run delete.
pub const PROBED_BY: &str = "ferry.dev/probed-by";
/// Holds a much-written object still between its delete and the last read of it.
pub const CARRY_FINALIZER: &str = "ferry.dev/carry";
/// Pauses an object other than a Cluster.
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
/// Tells providers and their webhooks that a delete does not mean the machine.
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
/// Set by a provider that is still saving state.
pub const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
/// Kubernetes allows this much for all the keys and values of an object's annotations.
const ANNOTATION_BYTES: usize = 256 << 10;
/// The probe's two annotations, with an operation's id.
const MARK_BYTES: usize = DELETE_FOR_MOVE.len() + PROBED_BY.len() + 36;

/// Whether an annotation is one that a move sets and removes.
pub fn is_mark(annotation: &str) -> bool {
    [PAUSED_BY, PAUSED_WITH, PROBED_BY, PAUSED, DELETE_FOR_MOVE].contains(&annotation)
}

/// Clusters, and the objects with controllers that no Cluster's pause stops.
pub fn is_pausable(rules: &Rules, key: &Key) -> bool {
    key.is_cluster() || key.is_class() || key.is_resource_set() || rules.of(key).pause.is_some()
}

fn pause_annotation<'a>(rules: &'a Rules, key: &Key) -> &'a str {
    rules.of(key).pause.unwrap_or(PAUSED)
}

/// The annotation that is Ferry's pause of an object, if it has one.
pub fn own_pause(object: &Object) -> Option<&str> {
    object.annotation(PAUSED_BY)?;
    (!object.key().is_cluster()).then(|| object.annotation(PAUSED_WITH).unwrap_or(PAUSED))
}

/// Whether anyone has paused a Cluster.
pub fn is_paused(cluster: &Object) -> bool {
    cluster.part(&["spec", "paused"]) == true
}

/// Whether anyone has paused an object of any kind.
pub fn has_pause(rules: &Rules, object: &Object) -> bool {
    let key = object.key();
    if key.is_cluster() { is_paused(object) } else { object.annotation(pause_annotation(rules, key)).is_some() }
}

/// Whether this operation has paused it.
pub fn is_marked_by(object: &Object, operation: &str) -> bool {
    object.annotation(PAUSED_BY) == Some(operation)
}

/// Whether it has [`DELETE_FOR_MOVE`].
pub fn is_marked_for_delete(object: &Object) -> bool {
    object.annotation(DELETE_FOR_MOVE).is_some()
}

/// Whether its annotations leave room for the marks of a delete.
pub fn has_room_for_marks(object: &Object) -> bool {
    let used: usize = object.meta().annotations.iter().map(|(name, value)| name.len() + value.len()).sum();
    used + MARK_BYTES <= ANNOTATION_BYTES
}

/// Whether the object must stay paused on the target.
///
/// Another operation's pause on a shared object will pass. One on a Cluster may mean that it runs somewhere else.
pub fn is_paused_on_purpose(rules: &Rules, object: &Object, operation: &str) -> bool {
    let key = object.key();
    let meant = object.annotation(PAUSED_BY).is_none_or(|other| other != operation && key.is_cluster());
    meant && is_pausable(rules, key) && has_pause(rules, object)
}

/// The patch that pauses an object, as the given operation's pause or as nobody's. A reason that someone wrote into
/// the annotation is kept.
pub fn paused(rules: &Rules, object: &Object, operation: Option<&str>) -> Value {
    if object.key().is_cluster() {
        return json!({"metadata": {"annotations": {PAUSED_BY: operation}}, "spec": {"paused": true}});
    }
    let pause = pause_annotation(rules, object.key());
    let named = operation.and(Some(pause)).filter(|pause| *pause != PAUSED);
    let reason = object.annotation(pause).unwrap_or_default();
    json!({"metadata": {"annotations": {PAUSED_BY: operation, PAUSED_WITH: named, pause: reason}}})
}

/// The patch that takes away Ferry's pause, or else Cluster API's, and the markers.
pub fn unpaused(object: &Object) -> Value {
    if !object.key().is_cluster() {
        let pause = own_pause(object).unwrap_or(PAUSED);
        return json!({"metadata": {"annotations": {PAUSED_BY: null, PAUSED_WITH: null, pause: null}}});
    }
    // The schema forbids an empty spec.
    let alone = object.value()["spec"].as_object().is_some_and(|spec| spec.len() == 1 && spec.contains_key("paused"));
    json!({"metadata": {"annotations": {PAUSED_BY: null}}, "spec": {"paused": alone.then_some(false)}})
}

/// Pauses an object unless it is paused.
pub fn pause(rules: &Rules, object: &Object, operation: &str) -> Option<Value> {
    (!has_pause(rules, object)).then(|| paused(rules, object, Some(operation)))
}

/// Lifts the operation's own pause.
pub fn unpause(object: &Object, operation: &str) -> Option<Value> {
    is_marked_by(object, operation).then(|| managers::leaving_no_trace(object, unpaused(object)))
}

/// Takes the operation's marker away, and leaves the object paused.
pub fn remove_marker(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {PAUSED_BY: null, PAUSED_WITH: null}}});
    is_marked_by(object, operation).then(|| managers::leaving_no_trace(object, patch))
}

/// Marks an object for deletion, in a way that can be taken back.
pub fn probe(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {DELETE_FOR_MOVE: "", PROBED_BY: operation}}});
    (!is_marked_for_delete(object)).then_some(patch)
}

/// Takes back what [`probe`] did.
pub fn unprobe(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {DELETE_FOR_MOVE: null, PROBED_BY: null}}});
    (object.annotation(PROBED_BY) == Some(operation)).then(|| managers::leaving_no_trace(object, patch))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::object as sample;

    fn paused_object(kind: &str, marker: Option<&str>) -> Object {
        let mut value = json!({"kind": kind, "metadata": {"name": "a"}, "spec": {"x": 1}});
        let patch = paused(&Rules::default(), &sample(value.clone()), marker);
        crate::object::merge::apply(&mut value, &patch);
        sample(value)
    }

    #[test]
    fn only_the_operations_own_pause_is_lifted() {
        for kind in ["Cluster", "ClusterClass"] {
            let lifted =
                [None, Some("other"), Some("ours")].map(|by| unpause(&paused_object(kind, by), "ours").is_some());
            assert_eq!(lifted, [false, false, true], "{kind}");
        }
    }

    #[test]
    fn another_operations_pause_is_kept_for_a_cluster_alone() {
        let kept = |kind| {
            [None, Some("other"), Some("ours")]
                .map(|by| is_paused_on_purpose(&Rules::default(), &paused_object(kind, by), "ours"))
        };
        assert_eq!(kept("Cluster"), [true, true, false]);
        assert_eq!(kept("ClusterClass"), [true, false, false]);
    }
}
