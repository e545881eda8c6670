//! Lists all that some namespaces hold.

use std::collections::HashSet;
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Kind, Object};

use crate::plan::Places;

/// Above this many namespaces, one list across the cluster is cheaper than one for each.
const MOST_SEPARATE_LISTS: usize = 8;

/// How much a list must tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Outlines, which may be a moment old.
    Glance,
    /// Outlines as of now.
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
        // An exact list of a built-in kind is cheap, unless most of it is then left out.
        let is_cached = depth == Depth::Glance && (kind.group.contains('.') || cluster.is_focused());
        let not_older_than = if is_cached { "0" } else { "" };
        let listing = Listing { not_older_than, ..Listing::whole(&namespace) };
        if depth == Depth::Specs && !kind.group.is_empty() {
            cluster.list(&kind, listing, Some).await
        } else {
            cluster.list_outlines(&kind, listing, Some).await
        }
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
    for (kind, listed) in cluster.for_each(kinds.to_vec(), across).await? {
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
    found.extend(cluster.for_each(places, within).await?.into_iter().flatten());
    Ok(found)
}

fn tolerated(error: Error) -> Result<(), Error> {
    if error.is_forbidden() || error.is_not_found() { Ok(()) } else { Err(error) }
}
