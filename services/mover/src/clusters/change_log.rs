//! Watches that keep the last version of whatever is deleted from the source.
//!
//! The garbage collector takes a dependent that was created between a list and its owner's delete, and no later list
//! shows it. Its last version is in the watch's event. The log only ever adds to what the lists show.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ferry_cluster::{Cluster, WatchEnd};
use ferry_graph::{Kind, Object};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::list::ListVersion;

/// Each takes a connection.
pub(crate) const MOST_WATCHES: usize = 256;
const WATCH_TIMEOUT: Duration = Duration::from_secs(300);
const REOPEN_PAUSE: Duration = Duration::from_millis(500);
/// The shortest timeout that the API server takes.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
const FLUSH_ATTEMPTS: usize = 5;

pub(crate) struct ChangeLog {
    cluster: Cluster,
    /// By kind and namespace. Each ends by telling whether it has missed nothing.
    watches: HashMap<(Arc<Kind>, String), AbortOnDropHandle<bool>>,
    /// It is drained before each deletion batch, which bounds it.
    sender: UnboundedSender<Object>,
    deleted: UnboundedReceiver<Object>,
    flush: CancellationToken,
    /// The kinds of which some events may be missing.
    gaps: BTreeSet<Arc<Kind>>,
}

impl ChangeLog {
    pub fn new(cluster: Cluster) -> Self {
        let (sender, deleted) = unbounded_channel();
        Self {
            cluster,
            watches: HashMap::new(),
            sender,
            deleted,
            flush: CancellationToken::new(),
            gaps: BTreeSet::new(),
        }
    }

    /// Watches from each of these lists, unless an earlier watch of it goes on.
    pub fn follow(&mut self, lists: &[ListVersion]) {
        for list in lists {
            let collection = (list.kind.clone(), list.namespace.clone());
            match self.watches.get(&collection) {
                Some(watch) if !watch.is_finished() => continue,
                Some(_) => self.note_gap(&list.kind),
                None if self.watches.len() >= MOST_WATCHES => {
                    self.note_gap(&list.kind);
                    continue;
                }
                None => {}
            }
            let watch = Watch { cluster: self.cluster.clone(), from: list.clone(), sender: self.sender.clone() };
            self.watches.insert(collection, AbortOnDropHandle::new(tokio::spawn(watch.run(self.flush.clone()))));
        }
    }

    pub fn note_gap(&mut self, kind: &Arc<Kind>) {
        self.gaps.insert(kind.clone());
    }

    /// The objects that were deleted since the last call.
    pub fn drain(&mut self) -> Vec<Object> {
        std::iter::from_fn(|| self.deleted.try_recv().ok()).collect()
    }

    /// Waits for the events of all that has happened so far, and ends the watches. Returns the kinds with gaps.
    pub async fn flush(&mut self) -> BTreeSet<Arc<Kind>> {
        self.flush.cancel();
        for ((kind, _), watch) in std::mem::take(&mut self.watches) {
            if !watch.await.unwrap_or(false) {
                self.note_gap(&kind);
            }
        }
        std::mem::take(&mut self.gaps)
    }
}

struct Watch {
    cluster: Cluster,
    /// Its version moves on with each event.
    from: ListVersion,
    sender: UnboundedSender<Object>,
}

impl Watch {
    async fn run(mut self, flush: CancellationToken) -> bool {
        let following = async {
            while !matches!(self.request(WATCH_TIMEOUT).await, (WatchEnd::Refused, _)) {
                sleep(REOPEN_PAUSE).await;
            }
        };
        let was_refused = flush.run_until_cancelled(following).await.is_some();
        !was_refused && self.catch_up().await
    }

    /// A watch that is silent may be up to date, behind, or cut off. So a new one is opened, which the server itself
    /// ends after a second.
    async fn catch_up(&mut self) -> bool {
        let mut is_live = false;
        for _ in 0..FLUSH_ATTEMPTS {
            let opened = Instant::now();
            let (end, deletions) = self.request(FLUSH_TIMEOUT).await;
            is_live = matches!(end, WatchEnd::Closed) && opened.elapsed() >= FLUSH_TIMEOUT;
            match end {
                WatchEnd::Refused => return false,
                WatchEnd::Broken => sleep(REOPEN_PAUSE).await,
                WatchEnd::Closed if is_live && deletions == 0 => break,
                // It was behind, and may be so still.
                WatchEnd::Closed => {}
            }
        }
        is_live
    }

    async fn request(&mut self, timeout: Duration) -> (WatchEnd, usize) {
        let ListVersion { kind, namespace, resource_version } = &mut self.from;
        let mut deletions = 0;
        let keep = |object| {
            deletions += 1;
            // The receiver goes only together with this task.
            let _ = self.sender.send(object);
        };
        let end = self.cluster.watch_deletions(kind, namespace, resource_version, timeout, keep).await;
        (end, deletions)
    }
}
