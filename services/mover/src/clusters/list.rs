//! Lists all that some namespaces hold of some kinds.

use std::collections::HashSet;
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Key, Kind, Object, PartialObjectMetadata};
use ferry_transfer::Collections;
use serde::{Deserialize, Serialize};

/// Above this many namespaces, one list across the cluster is cheaper than one for each.
const MOST_SEPARATE_LISTS: usize = 4;

/// What to list.
#[derive(Clone, Copy)]
pub(crate) struct Lists<'a> {
    pub kinds: &'a [Arc<Kind>],
    pub namespaces: &'a [String],
    /// Any other list counts as empty if it is forbidden, or its kind is not served.
    pub essential: &'a Collections,
}

/// One list that was made. A watch from its resourceVersion shows all that has happened since.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListVersion {
    pub kind: Arc<Kind>,
    /// Empty for a list across the cluster.
    pub namespace: String,
    pub resource_version: String,
}

pub(crate) struct Listed<T> {
    pub objects: Vec<T>,
    pub versions: Vec<ListVersion>,
}

impl Lists<'_> {
    pub async fn metadata(self, cluster: &Cluster) -> Result<Listed<PartialObjectMetadata>, Error> {
        let list = |kind: Arc<Kind>, namespace: String| async move {
            self.client(cluster, &kind, &namespace).list_metadata(&kind, Listing::whole(&namespace), Some).await
        };
        self.each(cluster, list, PartialObjectMetadata::key).await
    }

    pub async fn objects(self, cluster: &Cluster) -> Result<Vec<Object>, Error> {
        let list = |kind: Arc<Kind>, namespace: String| async move {
            let cluster = self.client(cluster, &kind, &namespace);
            Ok((cluster.list(&kind, Listing::whole(&namespace), Some).await?, String::new()))
        };
        Ok(self.each(cluster, list, Object::key).await?.objects)
    }

    /// Whether a list goes across the cluster only to save one for each namespace.
    fn stands_for_several(self, kind: &Kind, namespace: &str) -> bool {
        kind.namespaced && namespace.is_empty() && self.namespaces.len() > MOST_SEPARATE_LISTS
    }

    fn client(self, cluster: &Cluster, kind: &Kind, namespace: &str) -> Cluster {
        if self.stands_for_several(kind, namespace) { cluster.skipping_broken_kinds() } else { cluster.clone() }
    }

    async fn each<T, F: Future<Output = Result<(Vec<T>, String), Error>>>(
        self,
        cluster: &Cluster,
        list: impl Fn(Arc<Kind>, String) -> F,
        key: fn(&T) -> &Key,
    ) -> Result<Listed<T>, Error> {
        let wanted: HashSet<&String> = self.namespaces.iter().collect();
        let is_wide = self.namespaces.len() > MOST_SEPARATE_LISTS;
        let separately = |kind: &Arc<Kind>| Vec::from_iter(self.namespaces.iter().map(|it| (kind.clone(), it.clone())));
        let mut pending = Vec::new();
        for kind in self.kinds {
            pending.extend(if is_wide || !kind.namespaced {
                vec![(kind.clone(), String::new())]
            } else {
                separately(kind)
            });
        }

        let list = &list;
        let attempt = |collection: (Arc<Kind>, String)| async move {
            match list(collection.0.clone(), collection.1.clone()).await {
                Err(error)
                    if (error.is_forbidden() || error.is_not_found()) && !self.essential.contains(&collection) =>
                {
                    Ok((collection, None))
                }
                // Another namespace may hold an object that a dead webhook cannot convert.
                Err(error)
                    if error.is_conversion_failure() && self.stands_for_several(&collection.0, &collection.1) =>
                {
                    Ok((collection, None))
                }
                listed => listed.map(|listed| (collection, Some(listed))),
            }
        };
        let mut all = Listed { objects: Vec::new(), versions: Vec::new() };
        while !pending.is_empty() {
            for ((kind, namespace), listed) in cluster.for_each(std::mem::take(&mut pending), attempt).await? {
                let is_across = self.stands_for_several(&kind, &namespace);
                match listed {
                    Some((objects, resource_version)) => {
                        all.objects
                            .extend(objects.into_iter().filter(|it| !is_across || wanted.contains(&key(it).namespace)));
                        all.versions.push(ListVersion { kind, namespace, resource_version });
                    }
                    // The user may have the right in each namespace.
                    None if is_across => pending.extend(separately(&kind)),
                    None => {}
                }
            }
        }
        Ok(all)
    }
}
