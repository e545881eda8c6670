//! One cluster of an operation: the Leases that a run holds there, and the fence that they keep open.

use std::collections::BTreeMap;
use std::ops::{Bound, Deref};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use ferry_api::mover::Endpoint;
use ferry_cluster::{Cluster, Decision, Error, Fence, Lease, LeaseHolder, concurrently};

/// Beside the first Lease, each heartbeat renews this many of the others, in turn.
const OTHERS_RENEWED: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Source,
    Target,
}

/// The cluster that has the originals.
#[derive(Clone)]
pub(crate) struct Source(pub Arc<LockedCluster>);

/// The cluster that gets the copies.
#[derive(Clone)]
pub(crate) struct Target(pub Arc<LockedCluster>);

impl Deref for Source {
    type Target = LockedCluster;

    fn deref(&self) -> &LockedCluster {
        &self.0
    }
}

impl Deref for Target {
    type Target = LockedCluster;

    fn deref(&self) -> &LockedCluster {
        &self.0
    }
}

pub(crate) struct LockedCluster {
    pub role: Role,
    /// For reads, and for the Leases themselves, which guard their own writes.
    pub unfenced: Cluster,
    pub identity: String,
    pub fence: Fence,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    leases: BTreeMap<String, Lease>,
    /// The namespace whose Lease bears the decision, and shows a successor that this run is alive.
    first: String,
    last_renewed: String,
}

impl LockedCluster {
    pub fn new(role: Role, unfenced: Cluster, identity: String) -> Arc<Self> {
        Arc::new(Self { role, unfenced, identity, fence: Fence::default(), held: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        self.unfenced.name()
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint { server: self.unfenced.server().into(), context: self.unfenced.context().into() }
    }

    pub fn holds_a_lease(&self) -> bool {
        !self.held().leases.is_empty()
    }

    /// Those of the operation's namespaces, in the journal's order, whose Lease this run does not hold.
    pub fn unheld(&self, locks: &[String]) -> Vec<String> {
        let held = self.held();
        locks.iter().filter(|namespace| !held.leases.contains_key(*namespace)).cloned().collect()
    }

    /// Notes a Lease that this run has taken, of the operation's `locks`.
    pub fn hold(&self, lease: Lease, locks: &[String]) {
        let mut held = self.held();
        held.first = locks.first().cloned().unwrap_or_default();
        held.leases.insert(lease.namespace().into(), lease);
    }

    /// What the first Lease said when this run last wrote it.
    pub fn decision(&self) -> Option<Decision> {
        self.first_lease()?.decision()
    }

    /// Records a decision unless a final one stands, and returns the one that does. `None` if the Lease is not held.
    pub async fn decide(
        &self,
        through: &Cluster,
        holder: &LeaseHolder,
        decision: Decision,
    ) -> Result<Option<Decision>, Error> {
        let Some(lease) = self.first_lease() else { return Ok(None) };
        Ok(lease.decide(through, holder, decision).await?.decision())
    }

    fn first_lease(&self) -> Option<Lease> {
        let held = self.held();
        held.leases.get(&held.first).cloned()
    }

    /// Opens the fence, if this run still holds its Leases.
    ///
    /// A Lease never expires: it is taken only together with the record, by a successor that has seen the first Lease
    /// stand still. So the others are renewed only to notice that someone has removed one, and a few at a time will do.
    pub async fn renew(&self, holder: &LeaseHolder, validity: Duration) -> Result<(), Error> {
        let due = self.held().next_to_renew();
        if due.is_empty() {
            return Ok(());
        }
        let cluster = &self.unfenced.short_timeout();
        let renew = |lease: Lease| async move {
            let renewed = lease.renew(cluster, holder).await;
            // A Lease that was released meanwhile is neither lost nor held.
            match self.held().leases.get_mut(lease.namespace()).filter(|held| held.is_same(&lease)) {
                Some(held) => renewed.map(|renewed| *held = renewed),
                None => Ok(()),
            }
        };
        self.fence.renewed_by(validity, async { concurrently(due, renew).await.map(drop) }).await
    }

    pub async fn release(&self, through: &Cluster, holder: &LeaseHolder) -> Result<(), Error> {
        let leases = std::mem::take(&mut *self.held()).leases;
        let release = |lease: Lease| async move { lease.release(through, holder).await };
        through.for_each(leases.into_values(), release).await.map(drop)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().expect("no code panics while it holds the leases")
    }
}

impl Held {
    fn next_to_renew(&mut self) -> Vec<Lease> {
        let last = self.last_renewed.as_str();
        let after = self.leases.range::<str, _>((Bound::Excluded(last), Bound::Unbounded));
        let before = self.leases.range::<str, _>((Bound::Unbounded, Bound::Included(last)));
        let others = after.chain(before).filter(|(namespace, _)| **namespace != self.first);
        let mut due = Vec::from_iter(others.take(OTHERS_RENEWED).map(|(_, lease)| lease.clone()));
        if let Some(lease) = due.last() {
            self.last_renewed = lease.namespace().into();
        }
        due.extend(self.leases.get(&self.first).cloned());
        due
    }
}
