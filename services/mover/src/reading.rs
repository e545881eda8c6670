//! Reads many objects with few requests.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing, concurrently};
use ferry_graph::{Key, Kind, Object};

/// An object to read.
pub(crate) type Wanted = (Arc<Kind>, Key);

/// Reads the named objects: one list for each kind and namespace, or a get where one object is wanted of it.
pub(crate) async fn read(cluster: &Cluster, wanted: Vec<Wanted>) -> Result<HashMap<Key, Object>, Error> {
    let mut groups: BTreeMap<(Arc<Kind>, String), HashSet<Key>> = BTreeMap::new();
    for (kind, key) in wanted {
        groups.entry((kind, key.namespace.clone())).or_default().insert(key);
    }
    let read_group = |((kind, namespace), keys): ((Arc<Kind>, String), HashSet<Key>)| async move {
        if let (1, Some(key)) = (keys.len(), keys.iter().next()) {
            return Ok(cluster.get(&kind, key).await?.into_iter().collect());
        }
        let keep = |object: Object| keys.contains(object.key()).then_some(object);
        none_if_unserved(cluster.list(&kind, Listing::whole(&namespace), keep).await)
    };
    let found: Vec<Vec<Object>> = concurrently(groups, read_group).await?;
    Ok(found.into_iter().flatten().map(|object| (object.key().clone(), object)).collect())
}

/// Lists some kinds in some namespaces. Cluster-scoped kinds are listed once, and passed over if that is forbidden.
///
/// `whole` says for which kinds the metadata is not enough.
pub(crate) async fn list_all(
    cluster: &Cluster,
    kinds: &[Arc<Kind>],
    namespaces: &[String],
    whole: fn(&Kind) -> bool,
) -> Result<Vec<Object>, Error> {
    let mut lists = Vec::new();
    for kind in kinds {
        let places = if kind.namespaced { namespaces } else { &[String::new()] };
        lists.extend(places.iter().map(|namespace| (kind.clone(), namespace.clone())));
    }
    let list = |(kind, namespace): (Arc<Kind>, String)| async move {
        let listing = Listing { metadata_only: !whole(&kind), ..Listing::whole(&namespace) };
        match cluster.list(&kind, listing, Some).await {
            Err(error) if error.is_forbidden() && !kind.namespaced => Ok(Vec::new()),
            listed => none_if_unserved(listed),
        }
    };
    Ok(concurrently(lists, list).await?.into_iter().flatten().collect())
}

/// A cluster without a kind has no objects of it.
fn none_if_unserved(listed: Result<Vec<Object>, Error>) -> Result<Vec<Object>, Error> {
    listed.or_else(|error| if error.is_not_found() { Ok(Vec::new()) } else { Err(error) })
}
