//! Streams one operation's events to one watcher.

use std::sync::Arc;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{State, WatchOperationResponse};
use ferry_server::{Sender, shutting_down, stream};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{Found, Operations};
use crate::tracker::snapshot;

impl Operations {
    pub async fn watch(
        self: &Arc<Self>,
        id: String,
        after: u64,
    ) -> Result<ReceiverStream<Result<WatchOperationResponse, Status>>, Status> {
        let found = self.find(&id).await?;
        let operations = self.clone();
        // A shutdown ends the stream only after the last event of a run, so that the next replica can go on from there.
        let never = CancellationToken::new();
        Ok(stream(&never, |sender| async move { operations.follow(&id, found, after, &sender).await }))
    }

    /// Follows the run while it is in this process, and the record while it is not.
    async fn follow(
        &self,
        id: &str,
        mut found: Found,
        mut after: u64,
        sender: &Sender<WatchOperationResponse>,
    ) -> Result<(), Status> {
        loop {
            let events = match &found {
                Found::Local(local) => local.tracker.events_after(after).await,
                Found::Stored(stored) => {
                    let operation = &stored.record.operation;
                    let is_news = operation.sequence > after || after == 0 || operation.state() != State::Running;
                    is_news.then(|| snapshot(operation.clone())).into_iter().collect()
                }
            };
            let is_live = matches!(found, Found::Local(_)) && !events.is_empty();
            for event in events {
                let is_last = matches!(event.event, Some(Event::Ended(_)));
                after = event.sequence;
                if sender.send(Ok(event)).await.is_err() || is_last {
                    return Ok(());
                }
            }
            if !is_live {
                let pause = tokio::time::sleep(self.config.renewal_interval() / 2);
                self.shutdown.run_until_cancelled(pause).await.ok_or_else(shutting_down)?;
                found = self.find(id).await?;
            }
        }
    }
}
