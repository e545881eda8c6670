//! Reads many objects by name, with few requests.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing, version_of};
use ferry_graph::{CLUSTER_NAME_LABEL, Key, Kind, Object};

/// An object to read.
pub(crate) type Wanted = (Arc<Kind>, Key);

/// Up to this many Secrets or ConfigMaps, a get for each is cheaper than a list.
const MOST_GETS: usize = 4;

/// Reads the named objects: one list for each kind and namespace, or a get where one object is wanted of it. Within a
/// focus, where the wanted are few among many, each has its own get.
pub(crate) async fn read(cluster: &Cluster, wanted: Vec<Wanted>) -> Result<HashMap<Key, Object>, Error> {
    read_since(cluster, wanted, |_| None).await
}

/// Like [`read`], for a check: what may not be read counts as absent, and the check of rights says why.
pub(crate) async fn read_if_allowed(cluster: &Cluster, wanted: Vec<Wanted>) -> Result<HashMap<Key, Object>, Error> {
    read(cluster, wanted).await.or_else(|error| if error.is_forbidden() { Ok(HashMap::new()) } else { Err(error) })
}

/// Like [`read`], for objects that were seen a moment ago. The server may answer from its cache, once that has the
/// resourceVersions that `seen` gives.
pub(crate) async fn read_since(
    cluster: &Cluster,
    wanted: Vec<Wanted>,
    seen: impl Fn(&Key) -> Option<u64>,
) -> Result<HashMap<Key, Object>, Error> {
    let (mut found, mut one_by_one) = (Vec::new(), Vec::new());
    let read_group = |group: Group| async move { group.list_bodies(cluster).await };
    for (listed, unlisted) in cluster.for_each(Group::all(wanted, seen), read_group).await? {
        found.extend(listed);
        one_by_one.extend(unlisted);
    }
    let mut found = by_key(found);
    found.extend(read_each(cluster, one_by_one).await?);
    Ok(found)
}

/// Like [`read`], with a get for each, for objects that are few among many.
pub(crate) async fn read_each(cluster: &Cluster, wanted: Vec<Wanted>) -> Result<HashMap<Key, Object>, Error> {
    let get = |(kind, key): Wanted| async move { cluster.get(&kind, &key).await };
    Ok(by_key(cluster.for_each(wanted, get).await?.into_iter().flatten().collect()))
}

/// The outlines of the objects that have these names now. Custom resources come from a cache that has these versions.
pub(crate) async fn reread_outlines(cluster: &Cluster, known: &[Object]) -> Result<HashMap<Key, Object>, Error> {
    let wanted = known.iter().map(|object| (object.kind().clone(), object.key().clone())).collect();
    let known: &HashMap<&Key, &Object> = &known.iter().map(|object| (object.key(), object)).collect();
    // A version that is known is not held twice.
    let keep = |listed: Object| {
        let &earlier = known.get(listed.key())?;
        let is_same = earlier.uid() == listed.uid() && version_of(earlier) == version_of(&listed);
        Some(if is_same { earlier.clone() } else { listed })
    };
    let list = |group: Group| async move { or_none(cluster.list_outlines(&group.kind, group.listing(), keep).await) };
    let groups = Group::all(wanted, |key| known.get(key).copied().filter(|_| !key.group.is_empty()).map(version_of));
    Ok(by_key(cluster.for_each(groups, list).await?.concat()))
}

fn by_key(objects: Vec<Object>) -> HashMap<Key, Object> {
    objects.into_iter().map(|object| (object.key().clone(), object)).collect()
}

/// The wanted objects of one kind in one namespace.
struct Group {
    kind: Arc<Kind>,
    namespace: String,
    keys: HashSet<Key>,
    /// The latest of their versions. Empty unless all have been seen.
    not_older_than: String,
}

impl Group {
    fn all(wanted: Vec<Wanted>, seen: impl Fn(&Key) -> Option<u64>) -> Vec<Self> {
        let mut groups: BTreeMap<(Arc<Kind>, String), HashSet<Key>> = BTreeMap::new();
        for (kind, key) in wanted {
            groups.entry((kind, key.namespace.clone())).or_default().insert(key);
        }
        let group = |((kind, namespace), keys): ((Arc<Kind>, String), HashSet<Key>)| {
            let latest = keys.iter().try_fold(0, |latest, key| Some(seen(key)?.max(latest)));
            Self { kind, namespace, keys, not_older_than: latest.map(|it| it.to_string()).unwrap_or_default() }
        };
        groups.into_iter().map(group).collect()
    }

    /// Those that a list brings, and those that are left to gets.
    async fn list_bodies(mut self, cluster: &Cluster) -> Result<(Vec<Object>, Vec<Wanted>), Error> {
        if cluster.is_focused() || self.keys.len() == 1 {
            return Ok((Vec::new(), self.into_wanted()));
        }
        if !self.kind.group.is_empty() {
            return Ok((or_none(cluster.list(&self.kind, self.listing(), |it| self.keep(it)).await)?, Vec::new()));
        }
        // Secrets and ConfigMaps share their namespaces with large strangers, whose data is not to be fetched.
        if self.not_older_than.is_empty() {
            let present = cluster.list_outlines(&self.kind, self.listing(), |it| Some(self.keep(it)?.key().clone()));
            self.keys = present.await?.into_iter().collect();
        }
        let mut listed = Vec::new();
        if self.keys.len() > MOST_GETS {
            let labelled = Listing { labels: CLUSTER_NAME_LABEL, ..self.listing() };
            listed = cluster.list(&self.kind, labelled, |it| self.keep(it)).await?;
        }
        listed.iter().for_each(|object| _ = self.keys.remove(object.key()));
        Ok((listed, self.into_wanted()))
    }

    fn listing(&self) -> Listing<'_> {
        Listing { not_older_than: &self.not_older_than, ..Listing::whole(&self.namespace) }
    }

    fn keep(&self, object: Object) -> Option<Object> {
        self.keys.contains(object.key()).then_some(object)
    }

    fn into_wanted(self) -> Vec<Wanted> {
        self.keys.into_iter().map(|key| (self.kind.clone(), key)).collect()
    }
}

/// A cluster without a kind has no objects of it.
fn or_none(listed: Result<Vec<Object>, Error>) -> Result<Vec<Object>, Error> {
    listed.or_else(|error| if error.is_not_found() { Ok(Vec::new()) } else { Err(error) })
}
