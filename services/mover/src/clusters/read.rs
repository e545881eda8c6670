//! Reads objects by name.
//!
//! A few of a kind get a request each, and more are listed. Secrets and ConfigMaps share their namespaces with large
//! foreign ones, so their data is listed only if they are labelled for a Cluster.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{CLUSTER_NAME_LABEL, Key, Kind, Object, PartialObjectMetadata};
use ferry_transfer::ObjectName;

/// Of one kind in one namespace.
const MOST_GETS: usize = 16;

/// Those of the named objects that exist.
pub(crate) async fn read(cluster: &Cluster, wanted: Vec<ObjectName>) -> Result<HashMap<Key, Object>, Error> {
    read_again(cluster, wanted, &HashMap::new()).await
}

/// Like [`read`], but a version that is `known` is not fetched or held twice.
pub(crate) async fn read_again(
    cluster: &Cluster,
    wanted: Vec<ObjectName>,
    known: &HashMap<Key, Object>,
) -> Result<HashMap<Key, Object>, Error> {
    Reader { cluster, known, means_absent: |_| false, all_exist: false }.read(wanted).await
}

/// Like [`read`], for objects that are known to exist at the connection's revision.
pub(crate) async fn read_present(cluster: &Cluster, wanted: Vec<ObjectName>) -> Result<HashMap<Key, Object>, Error> {
    Reader { cluster, known: &HashMap::new(), means_absent: |_| false, all_exist: true }.read(wanted).await
}

/// Like [`read`], but a kind that is not served has no objects.
pub(crate) async fn read_if_served(cluster: &Cluster, wanted: Vec<ObjectName>) -> Result<HashMap<Key, Object>, Error> {
    Reader { cluster, known: &HashMap::new(), means_absent: Error::is_not_found, all_exist: false }.read(wanted).await
}

/// Like [`read`], but what cannot be read counts as absent. Other checks report a missing kind or right.
pub(crate) async fn read_for_check(cluster: &Cluster, wanted: Vec<ObjectName>) -> Result<HashMap<Key, Object>, Error> {
    let means_absent = |error: &Error| error.is_not_found() || error.is_forbidden();
    Reader { cluster, known: &HashMap::new(), means_absent, all_exist: false }.read(wanted).await
}

struct Reader<'a> {
    cluster: &'a Cluster,
    known: &'a HashMap<Key, Object>,
    means_absent: fn(&Error) -> bool,
    all_exist: bool,
}

/// The wanted objects of one kind in one namespace.
struct Group {
    kind: Arc<Kind>,
    namespace: String,
    unread: HashSet<Key>,
    found: Vec<Object>,
}

impl Reader<'_> {
    async fn read(&self, wanted: Vec<ObjectName>) -> Result<HashMap<Key, Object>, Error> {
        let list = |mut group: Group| async move {
            let listed = self.list(&mut group).await;
            Ok::<_, Error>(self.unless_absent(listed)?.map(|()| group))
        };
        let mut found = Vec::new();
        let mut unread = Vec::new();
        for group in self.cluster.for_each(groups(wanted), list).await?.into_iter().flatten() {
            found.extend(group.found);
            unread.extend(group.unread.into_iter().map(|key| (group.kind.clone(), key)));
        }
        let get = |(kind, key): ObjectName| async move { self.unless_absent(self.cluster.get(&kind, &key).await) };
        found.extend(self.cluster.for_each(unread, get).await?.into_iter().flatten().flatten());
        Ok(found.into_iter().map(|object| (object.key().clone(), object)).collect())
    }

    /// Leaves unread what is better read one by one.
    async fn list(&self, group: &mut Group) -> Result<(), Error> {
        let is_core = group.kind.group.is_empty();
        let any_known = group.unread.iter().any(|key| self.known.contains_key(key));
        if group.unread.len() > MOST_GETS && (is_core || any_known) && !self.all_exist {
            self.keep_unchanged(group).await?;
        }
        if group.unread.len() <= MOST_GETS {
            return Ok(());
        }
        let labels = if is_core { CLUSTER_NAME_LABEL } else { "" };
        let listing = Listing { labels, ..Listing::whole(&group.namespace) };
        let keep = |object: Object| group.unread.contains(object.key()).then_some(object);
        for object in self.cluster.list(&group.kind, listing, keep).await? {
            group.unread.remove(object.key());
            group.found.push(object);
        }
        if !is_core {
            group.unread.clear();
        }
        Ok(())
    }

    /// Learns from the metadata which objects are absent, and which are known already.
    async fn keep_unchanged(&self, group: &mut Group) -> Result<(), Error> {
        let wanted = std::mem::take(&mut group.unread);
        let keep = |object: PartialObjectMetadata| wanted.contains(object.key()).then_some(object);
        let (present, _) = self.cluster.list_metadata(&group.kind, Listing::whole(&group.namespace), keep).await?;
        for object in present {
            let is_same = |known: &&Object| {
                known.uid() == object.uid() && known.meta().resource_version == object.meta().resource_version
            };
            if let Some(known) = self.known.get(object.key()).filter(is_same) {
                group.found.push(known.clone());
            } else {
                group.unread.insert(object.key().clone());
            }
        }
        Ok(())
    }

    fn unless_absent<T>(&self, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(error) if (self.means_absent)(&error) => Ok(None),
            result => result.map(Some),
        }
    }
}

fn groups(wanted: Vec<ObjectName>) -> Vec<Group> {
    let mut groups: BTreeMap<(Arc<Kind>, String), HashSet<Key>> = BTreeMap::new();
    for (kind, key) in wanted {
        groups.entry((kind, key.namespace.clone())).or_default().insert(key);
    }
    groups.into_iter().map(|((kind, namespace), unread)| Group { kind, namespace, unread, found: Vec::new() }).collect()
}
