//! Follows one operation for one watcher. Events are read as it takes them, so a stalled one holds one batch.

use std::sync::Arc;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{WatchOperationRequest, WatchOperationResponse};
use ferry_api::operation::parse_id;
use ferry_server::shutting_down;
use tonic::Status;

use super::control::{Found, find};
use super::runs::Runs;
use crate::config::Config;
use crate::events::tracker::{Reader, snapshot};

pub(crate) struct Watcher {
    config: Arc<Config>,
    runs: Arc<Runs>,
    id: String,
    origin: Origin,
    after: u64,
}

/// The run while it is in this process, and the record while it is not.
enum Origin {
    Run(Reader),
    /// `None` once it has been looked at.
    Record(Option<Box<WatchOperationResponse>>),
}

impl From<Found> for Origin {
    fn from(found: Found) -> Self {
        match found {
            Found::Local(local) => Self::Run(local.events.reader()),
            Found::Stored(operation) => Self::Record(Some(Box::new(snapshot(*operation)))),
        }
    }
}

pub(crate) fn is_last(event: &WatchOperationResponse) -> bool {
    matches!(event.event, Some(Event::Ended(_)))
}

impl Watcher {
    pub async fn new(config: &Arc<Config>, runs: &Arc<Runs>, request: WatchOperationRequest) -> Result<Self, Status> {
        let id = parse_id("id", &request.id)?;
        let origin = find(config, runs, &id).await?.into();
        Ok(Self { config: config.clone(), runs: runs.clone(), id, origin, after: request.after_sequence })
    }

    /// A shutdown ends the stream only after the last event of a run, so that the next replica can go on from there.
    pub async fn next(&mut self) -> Result<Vec<WatchOperationResponse>, Status> {
        loop {
            let events = match &mut self.origin {
                Origin::Run(reader) => reader.events_after(self.after).await,
                Origin::Record(snapshot) => {
                    let is_news =
                        |it: &WatchOperationResponse| it.sequence > self.after || self.after == 0 || is_last(it);
                    snapshot.take().map(|it| *it).filter(is_news).into_iter().collect()
                }
            };
            if let Some(last) = events.last() {
                self.after = last.sequence;
                return Ok(events);
            }
            let pause = tokio::time::sleep(self.config.renewal_interval() / 2);
            self.runs.shutdown.run_until_cancelled(pause).await.ok_or_else(shutting_down)?;
            self.origin = find(&self.config, &self.runs, &self.id).await?.into();
        }
    }
}
