//! What a provider needs on a cluster beside the objects that bear its label.

use std::sync::Arc;

use ferry_graph::{Key, Kind};
use serde_json::Value;

use super::Component;

/// The Secrets, ConfigMaps and PriorityClasses that a workload or a ServiceAccount names.
pub fn named_by(component: &Component) -> Vec<(Arc<Kind>, Key)> {
    let holder = match component.kind.name.as_str() {
        "ServiceAccount" => &component.body,
        _ => &component.body["spec"]["template"]["spec"],
    };
    let mut names = Vec::new();
    collect(holder, "", &mut names);
    let namespace = component.text("/metadata/namespace");
    names.into_iter().map(|(kind, name)| (kind.clone(), kind.key(namespace, name))).collect()
}

/// The label selectors by which a ClusterRole takes in the rules of others, such as those that users add.
pub fn aggregated_by(component: &Component) -> Vec<String> {
    let selector = |selector: &Value| {
        let labels = selector["matchLabels"].as_object()?.iter();
        let terms = labels.map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default()));
        Some(Vec::from_iter(terms).join(",")).filter(|it| !it.is_empty())
    };
    component.items("/aggregationRule/clusterRoleSelectors").iter().filter_map(selector).collect()
}

fn collect<'a>(value: &'a Value, parent: &str, names: &mut Vec<(Arc<Kind>, &'a str)>) {
    for item in value.as_array().into_iter().flatten() {
        collect(item, parent, names);
    }
    for (field, value) in value.as_object().into_iter().flatten() {
        match value.as_str() {
            Some(name) => names.extend(kind_named_at(parent, field, name).map(|kind| (kind, name))),
            None => collect(value, field, names),
        }
    }
}

fn kind_named_at(parent: &str, field: &str, name: &str) -> Option<Arc<Kind>> {
    match (parent, field) {
        ("secret", "secretName") | ("secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets", "name") => {
            Some(Kind::secret())
        }
        ("configMap" | "configMapRef" | "configMapKeyRef", "name") => Some(Kind::config_map()),
        // Every cluster has the system's classes.
        (_, "priorityClassName") if !name.starts_with("system-") => {
            Some(Kind::cluster_scoped("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses"))
        }
        _ => None,
    }
}
