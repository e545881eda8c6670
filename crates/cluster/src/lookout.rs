//! One short watch that stands in for repeated lists of one kind's metadata in one namespace.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_graph::{Kind, Object};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::watch::Event;
use crate::{Cluster, Listing};

/// How long an answer or an awaited event may take. After that, a list is the quicker way.
const PATIENCE: Duration = Duration::from_secs(2);

/// The objects that a list and then a watch have shown. It lasts a minute at most, and is never opened again: whoever
/// gets no answer from it lists instead.
pub struct Lookout {
    /// By UID.
    seen: watch::Receiver<HashMap<String, Object>>,
    _watch: AbortOnDropHandle<Option<()>>,
}

impl Lookout {
    /// Begins with a list from the server's cache. `None` if that or the watch cannot be had.
    pub async fn open(cluster: &Cluster, kind: Arc<Kind>, namespace: &str) -> Option<Self> {
        let listing = Listing { not_older_than: "0", ..Listing::metadata(namespace) };
        let (objects, version) = cluster.list_to_watch(&kind, listing, Some).await.ok()?;
        Self::after_list(cluster, kind, namespace, objects, &version).await
    }

    /// Goes on from a list that had these objects at this version. `None` if the watch cannot be had, as when the user
    /// may list but not watch.
    pub async fn after_list(
        cluster: &Cluster,
        kind: Arc<Kind>,
        namespace: &str,
        objects: Vec<Object>,
        version: &str,
    ) -> Option<Self> {
        let opening = cluster.watch(&kind, Listing { not_older_than: version, ..Listing::metadata(namespace) });
        let watch = timeout(PATIENCE, opening).await.ok()?.ok()?;
        let (sender, seen) =
            watch::channel(HashMap::from_iter(objects.into_iter().map(|it| (it.uid().to_owned(), it))));
        let take = move |event: Event<'_>| {
            let object = Object::parse_outline(kind.clone(), event.object).ok()?;
            match event.r#type {
                "ADDED" | "MODIFIED" => sender.send_modify(|seen| drop(seen.insert(object.uid().to_owned(), object))),
                "DELETED" => sender.send_modify(|seen| drop(seen.remove(object.uid()))),
                "BOOKMARK" => {}
                _ => return None,
            }
            Some(())
        };
        Some(Self { seen, _watch: AbortOnDropHandle::new(tokio::spawn(watch.follow(take))) })
    }

    /// Waits until it shows what the caller knows: which UIDs are `present`, and which are `gone`. Tells whether it did.
    pub async fn catch_up(&self, present: &[String], gone: &[String]) -> bool {
        let mut seen = self.seen.clone();
        let catching_up = async {
            for (uids, are_present) in [(present, true), (gone, false)] {
                for uid in uids {
                    seen.wait_for(|seen| seen.contains_key(uid) == are_present).await.ok()?;
                }
            }
            Some(())
        };
        timeout(PATIENCE, catching_up).await == Ok(Some(()))
    }

    /// What it shows now. `None` once the watch has ended.
    pub fn objects(&self) -> Option<Vec<Object>> {
        (!self.has_ended()).then(|| self.seen.borrow().values().cloned().collect())
    }

    /// Whether the watch is over, or broken.
    pub fn has_ended(&self) -> bool {
        self.seen.has_changed().is_err()
    }
}
