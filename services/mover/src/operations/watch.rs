//! Streams one operation's events to one watcher.

use std::sync::Arc;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{State, WatchOperationResponse};
use ferry_api::status::error;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status};

use super::{Found, Operations};
use crate::tracker::snapshot;

/// All the memory that a stalled watcher holds, besides one read of the log.
const QUEUE_LENGTH: usize = 16;

type Sender = mpsc::Sender<Result<WatchOperationResponse, Status>>;

impl Operations {
    pub async fn watch(
        self: &Arc<Self>,
        id: String,
        after: u64,
    ) -> Result<ReceiverStream<Result<WatchOperationResponse, Status>>, Status> {
        let found = self.find(&id).await?;
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        let operations = self.clone();
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = operations.follow(&id, found, after, &sender) => outcome,
                () = sender.closed() => Ok(()),
                () = operations.shutdown.cancelled() => {
                    Err(error(Code::Unavailable, "SHUTTING_DOWN", "this mover is shutting down; watch again", &[]))
                }
            };
            if let Err(status) = outcome {
                let _ = sender.send(Err(status)).await;
            }
        });
        Ok(ReceiverStream::new(receiver))
    }

    /// Follows the run while it is in this process, and the record while it is not.
    async fn follow(&self, id: &str, mut found: Found, mut after: u64, sender: &Sender) -> Result<(), Status> {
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
                tokio::time::sleep(self.config.renewal_interval() / 2).await;
                found = self.find(id).await?;
            }
        }
    }
}
