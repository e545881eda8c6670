//! What it takes to restore the output of `kubectl get -o yaml`, as people keep it.

use std::collections::{HashMap, HashSet};

use ferry_graph::{Key, Kind, Object};
use serde_json::Value;

/// The objects that Kubernetes, or an add-on to it, puts into every namespace.
const IN_EVERY_NAMESPACE: [(&str, &str); 4] = [
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("ConfigMap", "istio-ca-root-cert"),
    ("ServiceAccount", "default"),
];

/// Whether an object is true only of the cluster that it was dumped from.
pub(super) fn belongs_to_its_cluster(object: &Object) -> bool {
    let Key { group, kind, name, .. } = object.key();
    let is_token = object.key().is_secret() && object.annotation("kubernetes.io/service-account.name").is_some();
    let is_event = kind == "Event" && matches!(group.as_str(), "" | "events.k8s.io");
    is_token || is_event || (group.is_empty() && IN_EVERY_NAMESPACE.contains(&(kind, name)))
}

/// For an object whose own was stripped. It has slashes, which no real one has.
pub(super) fn made_up_uid(kind: &Kind, namespace: &str, name: &str) -> String {
    format!("{kind}/{namespace}/{name}")
}

/// Finds owners by kind and name where either end has lost its UID. Two UIDs that differ still mean another owner.
pub(super) fn relinked(objects: Vec<Object>) -> Vec<Object> {
    let uids: HashSet<&str> = objects.iter().map(Object::uid).collect();
    let by_key: HashMap<&Key, &str> = objects.iter().map(|object| (object.key(), object.uid())).collect();
    let relinked = |object: &Object| {
        let references = object.meta().owner_references.iter().enumerate();
        let mut value: Option<Value> = None;
        for (at, owner) in references.filter(|(_, owner)| !uids.contains(owner.uid.as_str())) {
            let group = owner.api_version.rsplit_once('/').map_or("", |(group, _)| group);
            let key = Key::new(group, &owner.kind, &object.key().namespace, &owner.name);
            let found = by_key.get(&key).or_else(|| by_key.get(&key.in_namespace("")));
            if let Some(&uid) = found.filter(|uid| owner.uid.is_empty() || uid.contains('/')) {
                value.get_or_insert_with(|| object.value())["metadata"]["ownerReferences"][at]["uid"] = uid.into();
            }
        }
        value.and_then(|value| Object::from_value(object.kind().clone(), &value).ok()).unwrap_or_else(|| object.clone())
    };
    objects.iter().map(relinked).collect()
}
