//! Waits for KIM to be installed, so that a Pod that came first does not crash over and over.

use std::time::Duration;

use ferry_cluster::Error;

use crate::Manager;

const INTERVAL: Duration = Duration::from_secs(3);

impl Manager {
    /// After a [`Manager::start`] that failed: refuses what needs the cluster, with the cause, and starts once it can.
    pub fn stand_by(&self, cause: Error) {
        tracing::warn!(%cause, "waiting for KIM");
        self.obstacle.send_replace(Some(cause));
        let manager = self.clone();
        self.tasks.spawn(async move { manager.shutdown.run_until_cancelled(manager.start_when_possible()).await });
    }

    async fn start_when_possible(&self) {
        let Some(backend) = &self.backend else { return };
        while self.obstacle.borrow().is_some() {
            tokio::time::sleep(INTERVAL).await;
            // This takes one request, and a start takes many.
            let attempt = match backend.require_kim().await {
                Ok(()) => self.start().await,
                missing => missing,
            };
            self.obstacle.send_replace(attempt.err());
        }
        tracing::info!("KIM is installed");
    }
}
