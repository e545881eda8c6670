//! Public items that Ferry no longer uses, kept for programs that do.

#![allow(deprecated, reason = "these items are built on one another")]

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_graph::{Kind, Object};
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::watch::{Event, WATCH_TIME};
use crate::{Cluster, Error, Fence, LeaseHolder, Listing, RETRY_TIMEOUT, RecordHeader, Reflector};

// These two are re-exports, because a trait has no alias, and variants cannot be imported through a type alias. The
// compiler gives no warning for their use.
#[deprecated(note = "renamed to `Projection`")]
pub use crate::Projection as Reflection;
#[deprecated(note = "renamed to `RecordState`")]
pub use crate::RecordState as Standing;

/// How long transient errors are retried.
#[deprecated(note = "renamed to `RETRY_TIMEOUT`")]
pub const PATIENCE: Duration = RETRY_TIMEOUT;

/// Who takes a Lease, and for what.
#[deprecated(note = "renamed to `LeaseHolder`")]
pub type Terms = LeaseHolder;

/// One version of a record's header.
#[deprecated(note = "renamed to `RecordHeader`")]
pub type Head = RecordHeader;

/// A copy in memory of one kind's objects.
#[deprecated(note = "renamed to `Reflector`")]
pub type Mirror<P = ()> = Reflector<P>;

impl Cluster {
    /// How long transient errors are retried.
    #[deprecated(note = "renamed to `retry_timeout`")]
    pub fn patience(&self) -> Duration {
        self.retry_timeout()
    }

    /// The same connection, retrying transient errors for this long.
    #[deprecated(note = "renamed to `with_retry_timeout`")]
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        self.with_retry_timeout(patience)
    }

    /// The same connection, giving up within seconds.
    #[deprecated(note = "renamed to `short_timeout`")]
    #[must_use]
    pub fn briefly(&self) -> Self {
        self.short_timeout()
    }

    /// The same connection, starting nothing once the token is cancelled.
    #[deprecated(note = "renamed to `cancel_on`")]
    #[must_use]
    pub fn until(&self, interrupt: &CancellationToken) -> Self {
        self.cancel_on(interrupt)
    }

    /// The same connection, writing only while all these fences are open.
    #[deprecated(note = "renamed to `fenced_by`")]
    #[must_use]
    pub fn behind(&self, fences: &[&Fence]) -> Self {
        self.fenced_by(fences)
    }

    /// The same connection, whose lists leave out what is labelled for Clusters of other names. No names is no limit.
    #[deprecated(note = "list with the labels of `Listing::selectors_for`")]
    #[must_use]
    pub fn focused_on(&self, clusters: &[String]) -> Self {
        Self { focus: clusters.into(), ..self.clone() }
    }

    /// Whether its lists are narrowed to some Clusters.
    #[deprecated(note = "list with the labels of `Listing::selectors_for`")]
    pub fn is_focused(&self) -> bool {
        !self.focus.is_empty()
    }

    /// The same connection, on which a patch of a custom resource returns its outline. That spares both ends the
    /// encoding of the rest. Secrets stay whole, so that their values can be kept out of later errors.
    #[deprecated(note = "call `Object::metadata` on the result of the patch")]
    #[must_use]
    pub fn outlining_patched(&self) -> Self {
        Self { outlines_patched: true, ..self.clone() }
    }

    /// Lists [outlines](Object::outline).
    #[deprecated(note = "use `list_metadata`")]
    pub async fn list_outlines<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.list_to_watch(kind, Listing { metadata_only: true, ..listing }, keep).await?.0)
    }

    /// Lists objects or outlines, as the listing says, with the resourceVersion from which a watch goes on.
    #[deprecated(note = "use `list_versioned` or `list_metadata`")]
    pub async fn list_to_watch<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<(Vec<T>, String), Error> {
        if !listing.metadata_only {
            return self.list_versioned(kind, listing, keep).await;
        }
        let keep = |json: &RawValue| Object::parse_outline(kind.clone(), json).map(&keep);
        self.list_in_focus(kind, listing, keep).await
    }
}

/// How long an answer or an awaited event may take. After that, a list is the quicker way.
const LOOKOUT_TIMEOUT: Duration = Duration::from_secs(2);

/// The objects that a list and then a watch have shown. It lasts a minute at most, and is never opened again: whoever
/// gets no answer from it lists instead.
#[deprecated(note = "list with `Cluster::list_metadata`, or use `Cluster::watch_deletions`")]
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
        let opening =
            cluster.watch(&kind, Listing { not_older_than: version, ..Listing::metadata(namespace) }, WATCH_TIME);
        let watch = timeout(LOOKOUT_TIMEOUT, opening).await.ok()?.ok()?;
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
        timeout(LOOKOUT_TIMEOUT, catching_up).await == Ok(Some(()))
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
