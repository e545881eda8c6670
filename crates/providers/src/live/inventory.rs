//! The objects of clusterctl's inventory.

use ferry_graph::{CLUSTERCTL_LABEL, Kind};
use serde_json::json;

use super::component::{CORE_LABEL, PROVIDER_LABEL};
use super::{Component, crd};
use crate::ProviderId;

/// The inventory's CRD. clusterctl creates its own only where there is none, and works with this one.
pub fn definition() -> Component {
    let kind = Kind::provider();
    let text = json!({"type": "string"});
    let schema = json!({
        "type": "object",
        "properties": {
            "apiVersion": text, "kind": text, "metadata": {"type": "object"},
            "providerName": text, "type": text, "version": text, "watchedNamespace": text,
        },
    });
    let column = |name: &str, field: &str| json!({"name": name, "type": "string", "jsonPath": field});
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let columns = [age, column("Type", ".type"), column("Provider", ".providerName"), column("Version", ".version")];
    let body = json!({
        "apiVersion": crd::kind().api_version(),
        "kind": crd::kind().name,
        "metadata": {"name": kind.to_string(), "labels": {CORE_LABEL: "inventory"}},
        "spec": {
            "group": kind.group,
            "names": {"kind": kind.name, "plural": kind.plural, "categories": ["cluster-api"]},
            "scope": "Namespaced",
            "versions": [{
                "name": kind.version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
                "additionalPrinterColumns": columns,
            }],
        },
    });
    Component { kind: crd::kind(), body }
}

/// A provider's entry.
pub fn entry(provider: &ProviderId, namespace: &str, version: &str) -> Component {
    let kind = Kind::provider();
    let label = provider.label();
    let body = json!({
        "apiVersion": kind.api_version(),
        "kind": kind.name,
        "metadata": {
            "name": label,
            "namespace": namespace,
            "labels": {CLUSTERCTL_LABEL: "", CORE_LABEL: "inventory", PROVIDER_LABEL: label},
        },
        "providerName": provider.name,
        "type": provider.sort.name,
        "version": version,
    });
    Component { kind, body }
}
