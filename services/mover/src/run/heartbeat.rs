//! Shows that the run is alive, and learns when it has been replaced or cancelled.

use std::sync::Arc;

use ferry_cluster::{Cluster, Error};
use futures::future::join_all;
use tokio::time::sleep;

use super::Run;
use crate::record::Brief;

impl Run {
    pub(super) async fn beat(&self) -> Result<(), Error> {
        self.beat_through(self.record_cluster().until(&self.shutdown)).await
    }

    async fn beat_through(&self, cluster: Cluster) -> Result<(), Error> {
        let operation = self.tracker.operation();
        let brief = Brief::new(&self.journal(), operation);
        self.recorder().beat(cluster, brief).await?;
        if self.recorder().cancel_requested() {
            self.cancel.cancel();
        }
        Ok(())
    }

    /// Renews the record and each side's Leases, each in its own time, so that one outage does not shut the others.
    pub(super) async fn keep_alive(self: Arc<Self>) {
        if self.job.dry_run {
            return;
        }
        let terms = self.terms();
        let record = self.repeat(|| async {
            if self.recorder().exists() { self.beat_through(self.record_cluster().briefly()).await } else { Ok(()) }
        });
        let mut sides = Vec::new();
        for side in self.sides() {
            sides.push(self.repeat(|| side.renew(&terms, self.config.validity())));
        }
        tokio::join!(record, join_all(sides));
    }

    async fn repeat<F: Future<Output = Result<(), Error>>>(&self, renew: impl Fn() -> F) {
        loop {
            match tokio::join!(renew(), sleep(self.config.renewal_interval())).0 {
                Ok(()) => {}
                Err(Error::LockLost) => return self.sides().for_each(|side| side.fence.lose()),
                Err(error) => tracing::warn!(operation = self.id, %error, "a renewal failed"),
            }
        }
    }
}
