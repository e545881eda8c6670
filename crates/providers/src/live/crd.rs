//! What a CRD defines, and in which versions its objects are stored.

use std::sync::Arc;

use ferry_graph::Kind;
use serde_json::Value;

use super::Component;

/// The kind of CRDs themselves.
pub fn kind() -> Arc<Kind> {
    Kind::cluster_scoped("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions")
}

/// The kind that a CRD defines, at each version that it serves. The storage version is first.
pub fn served(crd: &Value) -> Vec<Arc<Kind>> {
    let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut versions = Vec::from_iter(versions(crd).iter().filter(|version| version["served"] == true));
    versions.sort_by_key(|version| version["storage"] != true);
    let kind = |version: &Value| Kind {
        group: text("/spec/group"),
        version: name(version).into(),
        name: text("/spec/names/kind"),
        plural: text("/spec/names/plural"),
        namespaced: crd["spec"]["scope"] == "Namespaced",
    };
    versions.into_iter().map(kind).map(Arc::new).collect()
}

/// The version in which it stores new writes.
pub fn storage_version(crd: &Component) -> &str {
    versions(&crd.body).iter().find(|version| version["storage"] == true).map_or("", name)
}

/// What must be done before a live CRD can be replaced.
#[derive(Debug, PartialEq, Eq)]
pub enum Replacement {
    /// Nothing.
    Ready,
    /// Some objects may still be stored in a version that the new CRD lacks. Each must be written once.
    AfterMigration,
    /// The new CRD lacks even the version that objects are stored in today.
    Impossible,
}

/// Compares the versions that a live CRD has stored with those of its successor.
pub fn replacement(live: &Component, new: &Component) -> Replacement {
    let has = |wanted: &str| versions(&new.body).iter().any(|version| name(version) == wanted);
    if !has(storage_version(live)) {
        Replacement::Impossible
    } else if live.items("/status/storedVersions").iter().filter_map(Value::as_str).all(has) {
        Replacement::Ready
    } else {
        Replacement::AfterMigration
    }
}

/// The new CRD, still storing objects in the installed one's version. Until that changes, the old release can read
/// all that the new one writes, and so a rollback is safe.
pub fn with_storage_of(installed: &Component, new: &Component) -> Component {
    let mut staged = new.clone();
    for version in staged.body.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        version["storage"] = (name(version) == storage_version(installed)).into();
    }
    staged
}

/// Whether Cluster API could not find the CRD, which it looks up by the usual plural of its kind.
pub fn is_misnamed(crd: &Component) -> bool {
    let usual = format!("{}.{}", Kind::usual_plural(crd.text("/spec/names/kind")), crd.text("/spec/group"));
    let is_excused = crd.annotation("clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check").is_some();
    !is_excused && crd.text("/spec/group").ends_with("cluster.x-k8s.io") && crd.text("/metadata/name") != usual
}

fn versions(crd: &Value) -> &[Value] {
    crd["spec"]["versions"].as_array().map_or(&[], Vec::as_slice)
}

fn name(version: &Value) -> &str {
    version["name"].as_str().unwrap_or_default()
}
