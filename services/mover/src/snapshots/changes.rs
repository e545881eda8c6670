//! Waits for a change that may make a new snapshot worth reading. The watches only prompt a read: they have no order
//! across kinds, so nothing that they show is ever saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ferry_cluster::{Cluster, Listing, WatchEnd};
use ferry_graph::{Key, Kind, Object, Rules};
use ferry_transfer::object::unpaused::substance;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use super::read::Moment;

const WATCH_TIME: Duration = Duration::from_secs(300);

/// What a snapshot held, without the objects.
pub(crate) struct Baseline {
    revision: u64,
    collections: BTreeSet<(Arc<Kind>, String)>,
    substance: BTreeMap<Key, [u8; 32]>,
    rules: Rules,
}

impl Baseline {
    pub fn of(Moment { snapshot, revision, collections }: &Moment) -> Self {
        let rules = snapshot.adaptation.rules.clone();
        let substance = snapshot.objects.iter().map(|(key, object)| (key.clone(), substance(&rules, object))).collect();
        Self { revision: *revision, collections: collections.clone(), substance, rules }
    }

    /// Equal for two snapshots that differ only in heartbeats.
    pub fn digest(&self) -> Sha256 {
        self.substance.values().fold(Sha256::new(), Digest::chain_update)
    }

    /// Also returns if a watch fails. Without the right to watch, the cluster is thus read at every interval.
    pub async fn changed(&self, client: &Cluster) {
        let change = &Notify::new();
        let watch = |(kind, namespace): (Arc<Kind>, String)| async move {
            // Unrelated Secrets can be large, and none has a status.
            let metadata_only = kind.group.is_empty();
            let listing = Listing { metadata_only, ..Listing::whole(&namespace) };
            let judge = |object: Object, is_deleted: bool| {
                if is_deleted
                    || metadata_only
                    || self.substance.get(object.key()) != Some(&substance(&self.rules, &object))
                {
                    change.notify_one();
                }
            };
            let mut version = self.revision.to_string();
            while client.watch_events(&kind, listing, &mut version, WATCH_TIME, judge).await == WatchEnd::Closed {}
        };
        let mut watches = FuturesUnordered::from_iter(self.collections.iter().cloned().map(watch));
        tokio::select! {
            () = change.notified() => {}
            _ = watches.next() => {}
        }
    }
}
