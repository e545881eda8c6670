//! One cluster of an operation: the Leases that a run holds there, and the fence that they keep open.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use ferry_cluster::{Cluster, Error, Fence, Lease, Terms, concurrently};

pub(crate) struct Side {
    /// Not fenced: for reads, and for the Leases themselves, which guard their own writes.
    pub cluster: Cluster,
    pub identity: String,
    pub fence: Fence,
    held: Mutex<BTreeMap<String, Lease>>,
}

impl Side {
    pub fn new(cluster: Cluster, identity: String) -> Self {
        Self { cluster, identity, fence: Fence::default(), held: Mutex::default() }
    }

    pub fn lease(&self, namespace: &str) -> Option<Lease> {
        self.held().get(namespace).cloned()
    }

    pub fn hold(&self, lease: Lease) {
        self.held().insert(lease.namespace().into(), lease);
    }

    /// Renews every Lease once, and opens the fence if all were renewed.
    pub async fn renew(&self, terms: &Terms, validity: Duration) -> Result<(), Error> {
        let cluster = &self.cluster.briefly();
        let renew = |lease: Lease| async move {
            let renewed = lease.renew(cluster, terms).await;
            // A Lease that was released meanwhile is neither lost nor held.
            match self.held().get_mut(lease.namespace()).filter(|held| held.is_same(&lease)) {
                Some(held) => renewed.map(|renewed| *held = renewed),
                None => Ok(()),
            }
        };
        let renewal = async {
            let leases: Vec<Lease> = self.held().values().cloned().collect();
            concurrently(leases, renew).await.map(drop)
        };
        self.fence.renewed_by(validity, renewal).await
    }

    pub async fn release(&self, through: &Cluster, terms: &Terms) -> Result<(), Error> {
        let leases = std::mem::take(&mut *self.held());
        concurrently(leases.into_values(), |lease| async move { lease.release(through, terms).await }).await.map(drop)
    }

    fn held(&self) -> MutexGuard<'_, BTreeMap<String, Lease>> {
        self.held.lock().expect("no code panics while it holds the leases")
    }
}
