//! Counts the gauges from the ledgers, which every replica has, whether it leads or not.

use std::sync::Arc;
use std::time::Duration;

use ferry_telemetry::Census;

use crate::backend::Backend;

const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug)]
enum Turn {
    Running,
    Queued,
}

impl Backend {
    pub async fn count_regularly(self: Arc<Self>) {
        loop {
            let mut census = Census::default();
            for stored in self.store.all().await.unwrap_or_default() {
                for (place, entry) in stored.ledger.pending().enumerate() {
                    let turn = if place == 0 { Turn::Running } else { Turn::Queued };
                    // Its deadline runs from its start, and so does the time that it may be called stuck.
                    let started = entry.operation.start_time.or(entry.operation.create_time).unwrap_or_default();
                    census.operation(entry.kind(), turn, &entry.step, started.seconds);
                }
            }
            census.publish();
            tokio::time::sleep(INTERVAL).await;
        }
    }
}
