//! Objects and plans for the tests.

use std::collections::HashMap;

use ferry_graph::{Facts, Graph, Key, Kind, Object, PartialObjectMetadata, Scope};
use serde_json::{Value, json};

use crate::item::TargetState;
use crate::object::merge;
use crate::plan::Plan;
use crate::planning;
use crate::snapshot::SourceSnapshot;

pub const OPERATION: &str = "op";

/// Without a kind it is a ConfigMap.
pub fn object(value: Value) -> Object {
    let kind = match value["kind"].as_str() {
        None | Some("ConfigMap") => Kind::config_map(),
        Some("Secret") => Kind::secret(),
        Some(kind) => Kind::namespaced("cluster.x-k8s.io", "v1beta2", kind, "any"),
    };
    Object::from_value(kind, &value).unwrap()
}

/// An object whose UID is its name.
pub fn named(kind: &str, name: &str, owners: &[&str]) -> Object {
    let owners = Vec::from_iter(owners.iter().map(|uid| json!({"uid": uid})));
    let metadata =
        json!({"name": name, "namespace": "n", "uid": name, "resourceVersion": "1", "ownerReferences": owners});
    object(json!({"kind": kind, "metadata": metadata}))
}

/// A later version.
pub fn patched(earlier: &Object, patch: Value) -> Object {
    let mut value = earlier.value();
    value["metadata"]["resourceVersion"] = format!("{}0", earlier.meta().resource_version).into();
    merge::apply(&mut value, &patch);
    object(value)
}

pub fn snapshot(objects: &[Object]) -> SourceSnapshot {
    let scope = Scope { everything: true, ..Scope::default() };
    SourceSnapshot {
        graph: Graph::select(objects.iter().map(Facts::alone).collect(), &scope),
        kinds: objects.iter().map(|it| it.kind().clone()).collect(),
        objects: by_key(objects),
        ..SourceSnapshot::default()
    }
}

pub fn by_key(objects: &[Object]) -> HashMap<Key, Object> {
    objects.iter().map(|it| (it.key().clone(), it.clone())).collect()
}

pub fn metadata(objects: &[Object]) -> Vec<PartialObjectMetadata> {
    objects.iter().map(Object::metadata).collect()
}

/// A paused Cluster, with a Machine that has a Secret.
pub fn fleet() -> [Object; 3] {
    let pause = json!({"spec": {"paused": true}, "metadata": {"annotations": {"ferry.dev/paused-by": OPERATION}}});
    [
        patched(&named("Cluster", "cluster", &[]), pause),
        named("Machine", "machine", &["cluster"]),
        named("Secret", "secret", &["machine"]),
    ]
}

/// The plan for objects that the target lacks.
pub fn plan(objects: &[Object]) -> Plan {
    planning::plan(&snapshot(objects), Plan::default(), &HashMap::new(), OPERATION).0
}

/// The plan once they are copied. Each copy is its original, UID and all.
pub fn copied(objects: &[Object]) -> Plan {
    let mut plan = plan(objects);
    for item in plan.items_mut() {
        item.target_state = TargetState::Created(item.source_uid.clone());
        item.target = item.source.clone();
        item.base = item.source.clone();
        item.untried = false;
    }
    plan
}
