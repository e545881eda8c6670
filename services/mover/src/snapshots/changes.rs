//! Waits for a change that may make a new snapshot worth reading. The watches only prompt a read: they have no order
//! across kinds, so nothing that they show is ever saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ferry_cluster::{Cluster, Listing};
use ferry_graph::{Key, Kind, Object, Rules};
use ferry_transfer::object::unpaused::substance;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use super::read::Moment;

/// What a snapshot held, without the objects.
pub(crate) struct Baseline {
    revision: u64,
    collections: BTreeSet<(Arc<Kind>, String)>,
    substance: BTreeMap<Key, [u8; 32]>,
    /// A change to one of these may bring it into the snapshot, but a heartbeat cannot.
    unselected: BTreeMap<Key, [u8; 32]>,
    rules: Rules,
}

impl Baseline {
    pub fn of(Moment { snapshot, unselected, revision, collections }: &Moment) -> Self {
        let rules = &snapshot.adaptation.rules;
        let checksum = |(key, object): (&Key, &Object)| (key.clone(), substance(rules, object));
        Self {
            revision: *revision,
            collections: collections.clone(),
            substance: snapshot.objects.iter().map(checksum).collect(),
            unselected: unselected.iter().map(checksum).collect(),
            rules: rules.clone(),
        }
    }

    /// Equal for two snapshots that differ only in heartbeats.
    pub fn digest(&self) -> Sha256 {
        self.substance.values().fold(Sha256::new(), Digest::chain_update)
    }

    /// Also returns if any watch ends, as each does after `longest`. Without the right to watch, the cluster is thus
    /// read at every interval.
    pub async fn changed(&self, client: &Cluster, longest: Duration) {
        let change = &Notify::new();
        let watch = |(kind, namespace): (Arc<Kind>, String)| async move {
            // Unrelated Secrets can be large, and none has a status.
            let listing = Listing { metadata_only: kind.group.is_empty(), ..Listing::whole(&namespace) };
            let judge = |object: Object, is_deleted: bool| {
                if is_deleted || listing.metadata_only || !self.has(&object) {
                    change.notify_one();
                }
            };
            client.watch_events(&kind, listing, &mut self.revision.to_string(), longest, judge).await
        };
        let mut watches = FuturesUnordered::from_iter(self.collections.iter().cloned().map(watch));
        tokio::select! {
            () = change.notified() => {}
            _ = watches.next() => {}
        }
    }

    /// Whether the last read saw this object as it is, but for its heartbeats.
    fn has(&self, object: &Object) -> bool {
        let known = self.substance.get(object.key()).or_else(|| self.unselected.get(object.key()));
        known == Some(&substance(&self.rules, object))
    }
}

#[cfg(test)]
mod tests {
    use ferry_transfer::SourceSnapshot;
    use serde_json::{Value, json};

    use super::*;

    fn machine(name: &str, status: Value) -> Object {
        let kind = Kind::namespaced("cluster.x-k8s.io", "v1beta2", "Machine", "machines");
        Object::from_value(kind, &json!({"metadata": {"name": name, "uid": name}, "status": status})).unwrap()
    }

    fn baseline(objects: &[&Object]) -> Baseline {
        let objects = objects.iter().map(|&it| (it.key().clone(), it.clone())).collect();
        let snapshot = SourceSnapshot { objects, ..SourceSnapshot::default() };
        let other = machine("other", json!({}));
        let unselected = [(other.key().clone(), other)].into();
        Baseline::of(&Moment { snapshot, unselected, revision: 1, collections: BTreeSet::new() })
    }

    #[test]
    fn a_watch_and_the_digest_agree_on_what_has_changed() {
        let known = baseline(&[&machine("a", json!({"phase": "Running"}))]);
        for (object, is_same) in [
            (machine("a", json!({"phase": "Running", "conditions": [{"type": "Ready"}]})), true),
            (machine("a", json!({"phase": "Deleting"})), false),
            (machine("b", json!({"phase": "Running"})), false),
        ] {
            assert_eq!(known.has(&object), is_same);
            assert_eq!(known.digest().finalize() == baseline(&[&object]).digest().finalize(), is_same);
        }
        assert!(known.has(&machine("other", json!({"conditions": []}))));
        assert!(!known.has(&machine("other", json!({"phase": "Running"}))));
        assert_ne!(known.digest().finalize(), baseline(&[]).digest().finalize());
    }
}
