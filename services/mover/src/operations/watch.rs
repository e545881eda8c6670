//! Streams one operation's events to one watcher.

use std::sync::Arc;

use ferry_api::mover::WatchOperationResponse;
use ferry_api::mover::watch_operation_response::Event;
use ferry_server::{Sender, shutting_down};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{Found, Operations};
use crate::tracker::{EVENTS_PER_READ, Reader, snapshot};

impl Operations {
    pub async fn watch(
        self: &Arc<Self>,
        id: String,
        after: u64,
    ) -> Result<ReceiverStream<Result<WatchOperationResponse, Status>>, Status> {
        let source = Source::from(self.find(&id).await?);
        let watcher = Watcher { operations: self.clone(), id, source, after };
        // A batch that is queued whole leaves in few packets. It is also all that a stalled watcher holds.
        let (sender, receiver) = mpsc::channel(EVENTS_PER_READ);
        tokio::spawn(async move {
            tokio::select! { _ = watcher.feed(&sender) => {}, () = sender.closed() => {} }
        });
        Ok(ReceiverStream::new(receiver))
    }
}

struct Watcher {
    operations: Arc<Operations>,
    id: String,
    source: Source,
    after: u64,
}

/// The run while it is in this process, and the record while it is not.
enum Source {
    Run(Reader),
    /// `None` once it has been looked at.
    Record(Option<Box<WatchOperationResponse>>),
}

impl From<Found> for Source {
    fn from(found: Found) -> Self {
        match found {
            Found::Local(local) => Self::Run(local.tracker.reader()),
            Found::Stored(stored) => Self::Record(Some(Box::new(snapshot(stored.record.operation)))),
        }
    }
}

impl Watcher {
    async fn feed(mut self, sender: &Sender<WatchOperationResponse>) -> Option<()> {
        loop {
            let mut room = sender.reserve_many(EVENTS_PER_READ).await.ok()?;
            let events = match self.next().await {
                Ok(events) => events,
                Err(status) => return room.next().map(|place| place.send(Err(status))),
            };
            let is_over = matches!(events.last()?.event, Some(Event::Ended(_)));
            room.zip(events).for_each(|(place, event)| place.send(Ok(event)));
            if is_over {
                return Some(());
            }
        }
    }

    /// A shutdown ends the stream only after the last event of a run, so that the next replica can go on from there.
    async fn next(&mut self) -> Result<Vec<WatchOperationResponse>, Status> {
        loop {
            let events = match &mut self.source {
                Source::Run(reader) => reader.events_after(self.after).await,
                Source::Record(snapshot) => {
                    let is_news = |it: &WatchOperationResponse| {
                        it.sequence > self.after || self.after == 0 || matches!(it.event, Some(Event::Ended(_)))
                    };
                    snapshot.take().map(|it| *it).filter(is_news).into_iter().collect()
                }
            };
            if let Some(last) = events.last() {
                self.after = last.sequence;
                return Ok(events);
            }
            let Operations { config, shutdown, .. } = &*self.operations;
            let pause = tokio::time::sleep(config.renewal_interval() / 2);
            shutdown.run_until_cancelled(pause).await.ok_or_else(shutting_down)?;
            self.source = self.operations.find(&self.id).await?.into();
        }
    }
}
