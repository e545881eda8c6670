//! Counts the gauges from the ledgers, which every replica has, whether it leads or not.

use std::sync::Arc;
use std::time::Duration;

use ferry_telemetry::Census;

use crate::backend::Backend;

const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug)]
enum QueuePosition {
    Running,
    Queued,
}

impl Backend {
    pub async fn publish_gauges_regularly(self: Arc<Self>) {
        loop {
            let mut gauges = Census::default();
            for stored in self.store.all().await.unwrap_or_default() {
                for (place, entry) in stored.ledger.pending().enumerate() {
                    let position = if place == 0 { QueuePosition::Running } else { QueuePosition::Queued };
                    // Its deadline runs from its start, and so does the time that it may be called stuck.
                    let started = entry.operation.start_time.or(entry.operation.create_time).unwrap_or_default();
                    gauges.operation(entry.kind(), position, &entry.step, started.seconds);
                }
            }
            gauges.publish();
            tokio::time::sleep(INTERVAL).await;
        }
    }
}
