//! Chooses one process among replicas, by a Lease.

use std::time::Duration;

use ferry_graph::Key;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::lease::claim;
use crate::{Cluster, Error, Fence, Lease, LeaseHolder};

/// One process's candidacy.
pub struct Election {
    cluster: Cluster,
    key: Key,
    holder: LeaseHolder,
}

impl Election {
    /// A leader that has not renewed the Lease of this name for `duration` counts as dead.
    pub fn new(cluster: &Cluster, namespace: &str, name: &str, duration: Duration) -> Self {
        let holder = LeaseHolder {
            operation: name.into(),
            record_cluster: cluster.name().into(),
            record_namespace: namespace.into(),
            holder: format!("{:032x}", fastrand::u128(..)),
            duration,
        };
        Self { cluster: cluster.short_timeout(), key: Lease::kind().key(namespace, name), holder }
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
            if let Err(error) = lease.release(&self.cluster, &self.holder).await {
                tracing::warn!(%error, "the next leader must wait for the Lease to run out");
            }
        }
    }

    async fn win(&self, stop: &CancellationToken) -> Option<Lease> {
        let cluster = self.cluster.cancel_on(stop);
        let mut watched = None;
        loop {
            match self.bid(&cluster, &mut watched).await {
                Ok(lease) if lease.is_held_by(&self.holder) => return Some(lease),
                Ok(_) | Err(Error::LockLost | Error::Interrupted) => {}
                Err(error) => tracing::warn!(%error, "cannot stand for leader"),
            }
            stop.run_until_cancelled(sleep(self.holder.duration / 16)).await?;
        }
    }

    /// `watched` is the holder's last heartbeat, and since when this process has seen no other.
    async fn bid(&self, cluster: &Cluster, watched: &mut Option<(String, Instant)>) -> Result<Lease, Error> {
        let Some(lease) = Lease::read_as(cluster, &self.key).await? else {
            return Lease::create_as(cluster, &self.key, claim(&self.holder)).await;
        };
        match watched {
            Some((heartbeat, since)) if *heartbeat == lease.heartbeat() => {
                if since.elapsed() >= self.holder.duration {
                    return lease.take(cluster, &self.holder).await;
                }
            }
            _ => *watched = Some((lease.heartbeat(), Instant::now())),
        }
        Ok(lease)
    }

    /// Returns once the Lease is another's.
    async fn keep(&self, lease: &mut Lease, fence: &Fence) {
        loop {
            let renewal = async { lease.renew(&self.cluster, &self.holder).await.map(|renewed| *lease = renewed) };
            // The last third of the lease is for writes in flight to land.
            match fence.renewed_by(self.holder.duration * 2 / 3, renewal).await {
                Ok(()) => {}
                Err(Error::LockLost) => return,
                Err(error) => tracing::warn!(%error, "a renewal failed"),
            }
            sleep(self.holder.duration / 8).await;
        }
    }
}
