//! Pauses, and the other marks that Ferry and providers put on objects during a move.

use ferry_graph::{Key, Object};
use serde_json::{Value, json};

use super::managers;

/// Names the operation that paused an object. Ferry lifts no other pause.
pub(crate) const PAUSED_BY: &str = "ferry.dev/paused-by";
/// Names the operation that set [`DELETE_FOR_MOVE`] only to try a dry-run delete.
pub(crate) const PROBED_BY: &str = "ferry.dev/probed-by";
/// Holds a much-written object still between its delete and the last read of it.
pub(crate) const CARRY_FINALIZER: &str = "ferry.dev/carry";
pub(crate) const PAUSED: &str = "cluster.x-k8s.io/paused";
pub(crate) const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub(crate) const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";

/// Whether an annotation is one that a move sets and removes.
pub(crate) fn is_mark(annotation: &str) -> bool {
    [PAUSED_BY, PROBED_BY, PAUSED, DELETE_FOR_MOVE].contains(&annotation)
}

/// Clusters, and the objects with controllers that no Cluster's pause stops.
pub(crate) fn is_pausable(key: &Key) -> bool {
    key.is_cluster() || key.is_class() || key.is_resource_set() || key.is_ip_pool() || key.is_ip_claim()
}

pub(crate) fn is_paused(object: &Object) -> bool {
    if object.key().is_cluster() {
        object.part(&["spec", "paused"]) == true
    } else {
        object.annotation(PAUSED).is_some()
    }
}

pub(crate) fn is_marked_by(object: &Object, operation: &str) -> bool {
    object.annotation(PAUSED_BY) == Some(operation)
}

pub(crate) fn is_marked_for_delete(object: &Object) -> bool {
    object.annotation(DELETE_FOR_MOVE).is_some()
}

/// Whether the object must stay paused on the target.
///
/// Another operation's pause on a shared object will pass. One on a Cluster may mean that it runs somewhere else.
pub(crate) fn is_paused_on_purpose(object: &Object, operation: &str) -> bool {
    let key = object.key();
    let meant = object.annotation(PAUSED_BY).is_none_or(|other| other != operation && key.is_cluster());
    is_pausable(key) && meant && is_paused(object)
}

/// The patch that pauses an object, as the given operation's pause or as nobody's. A reason that someone wrote into
/// the annotation is kept.
pub(crate) fn paused(object: &Object, operation: Option<&str>) -> Value {
    if object.key().is_cluster() {
        json!({"metadata": {"annotations": {PAUSED_BY: operation}}, "spec": {"paused": true}})
    } else {
        json!({"metadata": {"annotations": {PAUSED_BY: operation, PAUSED: object.annotation(PAUSED).unwrap_or_default()}}})
    }
}

/// The patch that takes any pause and marker away.
pub(crate) fn unpaused(object: &Object) -> Value {
    if !object.key().is_cluster() {
        return json!({"metadata": {"annotations": {PAUSED_BY: null, PAUSED: null}}});
    }
    // The schema forbids an empty spec.
    let alone = object.value()["spec"].as_object().is_some_and(|spec| spec.len() == 1 && spec.contains_key("paused"));
    json!({"metadata": {"annotations": {PAUSED_BY: null}}, "spec": {"paused": alone.then_some(false)}})
}

/// Pauses an object unless it is paused.
pub(crate) fn pause(object: &Object, operation: &str) -> Option<Value> {
    (!is_paused(object)).then(|| paused(object, Some(operation)))
}

/// Lifts the operation's own pause.
pub(crate) fn lift(object: &Object, operation: &str) -> Option<Value> {
    is_marked_by(object, operation).then(|| managers::leaving_no_trace(object, unpaused(object)))
}

/// Takes the operation's marker away, and leaves the object paused.
pub(crate) fn disown(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {PAUSED_BY: null}}});
    is_marked_by(object, operation).then(|| managers::leaving_no_trace(object, patch))
}

/// Marks an object for deletion, in a way that can be taken back.
pub(crate) fn probe(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {DELETE_FOR_MOVE: "", PROBED_BY: operation}}});
    (!is_marked_for_delete(object)).then_some(patch)
}

pub(crate) fn unprobe(object: &Object, operation: &str) -> Option<Value> {
    let patch = json!({"metadata": {"annotations": {DELETE_FOR_MOVE: null, PROBED_BY: null}}});
    (object.annotation(PROBED_BY) == Some(operation)).then(|| managers::leaving_no_trace(object, patch))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::sample;

    fn paused_object(kind: &str, marker: Option<&str>) -> Object {
        let mut value = json!({"kind": kind, "metadata": {"name": "a"}, "spec": {"x": 1}});
        let patch = paused(&sample(value.clone()), marker);
        crate::object::merge::apply(&mut value, &patch);
        sample(value)
    }

    #[test]
    fn only_the_operations_own_pause_is_lifted() {
        for kind in ["Cluster", "ClusterClass"] {
            let lifted = [None, Some("other"), Some("ours")].map(|by| lift(&paused_object(kind, by), "ours").is_some());
            assert_eq!(lifted, [false, false, true], "{kind}");
        }
    }

    #[test]
    fn another_operations_pause_is_kept_for_a_cluster_alone() {
        let kept =
            |kind| [None, Some("other"), Some("ours")].map(|by| is_paused_on_purpose(&paused_object(kind, by), "ours"));
        assert_eq!(kept("Cluster"), [true, true, false]);
        assert_eq!(kept("ClusterClass"), [true, false, false]);
    }
}
