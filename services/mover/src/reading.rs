//! Reads many objects with few requests.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing, concurrently};
use ferry_graph::{Key, Kind, Object};

use crate::plan::Places;

/// An object to read.
pub(crate) type Wanted = (Arc<Kind>, Key);

/// Reads the named objects: one list for each kind and namespace, or a get where one object is wanted of it. Within a
/// focus, where the wanted are few among many, each has its own get.
pub(crate) async fn read(cluster: &Cluster, wanted: Vec<Wanted>) -> Result<HashMap<Key, Object>, Error> {
    read_since(cluster, wanted, |_| None).await
}

/// Like [`read`], for objects that were seen a moment ago. The server may answer from its cache, once that has the
/// resourceVersions that `seen` gives.
pub(crate) async fn read_since(
    cluster: &Cluster,
    wanted: Vec<Wanted>,
    seen: impl Fn(&Key) -> Option<u64>,
) -> Result<HashMap<Key, Object>, Error> {
    if cluster.is_focused() {
        let get = |(kind, key): Wanted| async move { cluster.get(&kind, &key).await };
        let found = concurrently(HashSet::<Wanted>::from_iter(wanted), get).await?;
        return Ok(found.into_iter().flatten().map(|object| (object.key().clone(), object)).collect());
    }
    let mut groups: BTreeMap<(Arc<Kind>, String), HashSet<Key>> = BTreeMap::new();
    for (kind, key) in wanted {
        groups.entry((kind, key.namespace.clone())).or_default().insert(key);
    }
    let seen = &seen;
    let read_group = |((kind, namespace), keys): ((Arc<Kind>, String), HashSet<Key>)| async move {
        if let (1, Some(key)) = (keys.len(), keys.iter().next()) {
            return Ok(cluster.get(&kind, key).await?.into_iter().collect());
        }
        let latest = keys.iter().try_fold(0, |latest, key| Some(seen(key)?.max(latest)));
        let not_older_than = &latest.map(|version| version.to_string()).unwrap_or_default();
        let keep = |object: Object| keys.contains(object.key()).then_some(object);
        match cluster.list(&kind, Listing { not_older_than, ..Listing::whole(&namespace) }, keep).await {
            // A cluster without a kind has no objects of it.
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed,
        }
    };
    let found: Vec<Vec<Object>> = concurrently(groups, read_group).await?;
    Ok(found.into_iter().flatten().map(|object| (object.key().clone(), object)).collect())
}

/// Above this many namespaces, one list across the cluster is cheaper than one for each.
const MOST_SEPARATE_LISTS: usize = 8;

/// How much a list must tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Metadata, which may be a moment old.
    Glance,
    Metadata,
    /// Whole objects, except for the core kinds, which have no references and may hold secrets.
    Specs,
}

/// Lists some kinds in some namespaces.
///
/// A list that is forbidden, or whose kind is not served, counts as empty unless its place is `essential`.
pub(crate) async fn list_all(
    cluster: &Cluster,
    kinds: &[Arc<Kind>],
    namespaces: &[String],
    essential: &Places,
    depth: Depth,
) -> Result<Vec<Object>, Error> {
    let list = |kind: Arc<Kind>, namespace: String| async move {
        let listing = Listing {
            metadata_only: depth != Depth::Specs || kind.group.is_empty(),
            not_older_than: if depth == Depth::Glance { "0" } else { "" },
            ..Listing::whole(&namespace)
        };
        cluster.list(&kind, listing, Some).await
    };
    let wanted: &HashSet<&String> = &namespaces.iter().collect();
    let across = |kind: Arc<Kind>| async move {
        let listed = if kind.namespaced && namespaces.len() > MOST_SEPARATE_LISTS {
            list(kind.clone(), String::new()).await.map(Some).or_else(|error| tolerated(error).map(|()| None))?
        } else {
            None
        };
        Ok::<_, Error>((kind, listed))
    };
    let (mut found, mut places) = (Vec::new(), Vec::new());
    for (kind, listed) in concurrently(kinds.to_vec(), across).await? {
        match listed {
            Some(listed) => found.extend(listed.into_iter().filter(|it| wanted.contains(&it.key().namespace))),
            None if kind.namespaced => places.extend(namespaces.iter().map(|it| (kind.clone(), it.clone()))),
            None => places.push((kind, String::new())),
        }
    }
    let within = |place: (Arc<Kind>, String)| async move {
        match list(place.0.clone(), place.1.clone()).await {
            Err(error) if !essential.contains(&place) => tolerated(error).map(|()| Vec::new()),
            listed => listed,
        }
    };
    found.extend(concurrently(places, within).await?.into_iter().flatten());
    Ok(found)
}

fn tolerated(error: Error) -> Result<(), Error> {
    if error.is_forbidden() || error.is_not_found() { Ok(()) } else { Err(error) }
}
