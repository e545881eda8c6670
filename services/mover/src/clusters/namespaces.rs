//! The labels and annotations of namespaces, which policies and identities select them by.

use std::collections::{BTreeMap, BTreeSet};

use ferry_backup::NamespaceMetadata;
use ferry_cluster::{Cluster, Error};
use ferry_graph::Kind;
use ferry_transfer::object::content::LAST_APPLIED;
use serde_json::{Value, json};

/// By name. Those that have none, or that the caller may not read, are left out.
pub(crate) async fn metadata_of(
    cluster: &Cluster,
    names: BTreeSet<String>,
) -> Result<BTreeMap<String, NamespaceMetadata>, Error> {
    let read = |name: String| async move {
        let found = match cluster.get_metadata(&Kind::namespace(), &Kind::namespace().key("", &name)).await {
            Err(error) if error.is_forbidden() => None,
            found => found?,
        };
        let mut labels = found.as_ref().map(|it| it.meta().labels.clone()).unwrap_or_default();
        let mut annotations = found.as_ref().map(|it| it.meta().annotations.clone()).unwrap_or_default();
        // Both repeat the name, which may change.
        labels.remove("kubernetes.io/metadata.name");
        annotations.remove(LAST_APPLIED);
        Ok::<_, Error>((name, NamespaceMetadata { labels, annotations }))
    };
    let all = cluster.for_each(names, read).await?;
    Ok(all.into_iter().filter(|(_, metadata)| *metadata != NamespaceMetadata::default()).collect())
}

/// What to create a namespace from.
pub(crate) fn body(name: &str, metadata: Option<&NamespaceMetadata>) -> Value {
    let NamespaceMetadata { labels, annotations } = metadata.cloned().unwrap_or_default();
    json!({"metadata": {"name": name, "labels": labels, "annotations": annotations}})
}
