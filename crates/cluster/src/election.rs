//! Chooses one process among replicas, by a Lease.

use std::time::Duration;

use ferry_graph::Key;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::lease::claim;
use crate::{Cluster, Error, Fence, Lease, Terms};

/// One process's candidacy.
pub struct Election {
    cluster: Cluster,
    key: Key,
    terms: Terms,
}

impl Election {
    /// A leader that has not renewed the Lease of this name for `duration` counts as dead.
    pub fn new(cluster: &Cluster, namespace: &str, name: &str, duration: Duration) -> Self {
        let terms = Terms {
            operation: name.into(),
            record_cluster: cluster.name().into(),
            record_namespace: namespace.into(),
            holder: format!("{:032x}", fastrand::u128(..)),
            duration,
        };
        Self { cluster: cluster.briefly(), key: Lease::kind().key(namespace, name), terms }
    }

    /// Runs `lead` whenever this process is the leader, until `stop`.
    ///
    /// `lead` must write only behind its fence, and return after `stop`. It is dropped if another takes the Lease.
    pub async fn stand<F: Future<Output = ()>>(&self, stop: &CancellationToken, lead: impl Fn(Fence) -> F) {
        while let Some(mut lease) = self.win(stop).await {
            tracing::info!(lease = self.key.name, "leading");
            let fence = Fence::default();
            tokio::select! {
                () = self.keep(&mut lease, &fence) => tracing::warn!(lease = self.key.name, "lost the lead"),
                () = lead(fence.clone()) => {}
            }
            fence.lose();
            if let Err(error) = lease.release(&self.cluster, &self.terms).await {
                tracing::warn!(%error, "the next leader must wait for the Lease to run out");
            }
        }
    }

    async fn win(&self, stop: &CancellationToken) -> Option<Lease> {
        let (cluster, mut watched) = (self.cluster.until(stop), None);
        loop {
            match self.bid(&cluster, &mut watched).await {
                Ok(lease) if lease.is_held_by(&self.terms) => return Some(lease),
                Ok(_) | Err(Error::LockLost | Error::Interrupted) => {}
                Err(error) => tracing::warn!(%error, "cannot stand for leader"),
            }
            stop.run_until_cancelled(sleep(self.terms.duration / 16)).await?;
        }
    }

    /// `watched` is the holder's last heartbeat, and since when this process has seen no other.
    async fn bid(&self, cluster: &Cluster, watched: &mut Option<(String, Instant)>) -> Result<Lease, Error> {
        let Some(lease) = Lease::read_as(cluster, &self.key).await? else {
            return Lease::create_as(cluster, &self.key, claim(&self.terms)).await;
        };
        match watched {
            Some((heartbeat, since)) if *heartbeat == lease.heartbeat() => {
                if since.elapsed() >= self.terms.duration {
                    return lease.take(cluster, &self.terms).await;
                }
            }
            _ => *watched = Some((lease.heartbeat(), Instant::now())),
        }
        Ok(lease)
    }

    /// Returns once the Lease is another's.
    async fn keep(&self, lease: &mut Lease, fence: &Fence) {
        loop {
            let renewal = async { lease.renew(&self.cluster, &self.terms).await.map(|renewed| *lease = renewed) };
            // The last third of the lease is for writes in flight to land.
            match fence.renewed_by(self.terms.duration * 2 / 3, renewal).await {
                Ok(()) => {}
                Err(Error::LockLost) => return,
                Err(error) => tracing::warn!(%error, "a renewal failed"),
            }
            sleep(self.terms.duration / 8).await;
        }
    }
}
