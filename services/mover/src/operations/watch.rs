//! Streams one operation's events to one watcher. They are read as it takes them, so a stalled one holds one batch.

use std::sync::Arc;

use ferry_api::mover::WatchOperationRequest;
use ferry_api::operation::parse_id;
use ferry_server::shutting_down;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tonic::Status;

use super::{Found, Operations};
use crate::encoded::Encoded;
use crate::tracker::{Reader, snapshot};

impl Operations {
    pub async fn watch(
        self: &Arc<Self>,
        WatchOperationRequest { id, after_sequence: after }: WatchOperationRequest,
    ) -> Result<BoxStream<'static, Result<Encoded, Status>>, Status> {
        let id = parse_id("id", &id)?;
        let source = Source::from(self.find(&id).await?);
        let watcher = Watcher { operations: self.clone(), id, source, after };
        let batches = stream::try_unfold(Some(Box::new(watcher)), async |watcher| {
            let Some(mut watcher) = watcher else { return Ok::<_, Status>(None) };
            let events = watcher.next().await?;
            let goes_on = events.last().is_none_or(|last| !last.is_last);
            Ok(Some((stream::iter(events).map(Ok), goes_on.then_some(watcher))))
        });
        Ok(batches.try_flatten().boxed())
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
    Record(Option<Encoded>),
}

impl From<Found> for Source {
    fn from(found: Found) -> Self {
        match found {
            Found::Local(local) => Self::Run(local.tracker.reader()),
            Found::Stored(stored) => Self::Record(Some(snapshot(stored.record.operation))),
        }
    }
}

impl Watcher {
    /// A shutdown ends the stream only after the last event of a run, so that the next replica can go on from there.
    async fn next(&mut self) -> Result<Vec<Encoded>, Status> {
        loop {
            let events = match &mut self.source {
                Source::Run(reader) => reader.events_after(self.after).await,
                Source::Record(snapshot) => {
                    let is_news = |it: &Encoded| it.sequence > self.after || self.after == 0 || it.is_last;
                    snapshot.take().filter(is_news).into_iter().collect()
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
