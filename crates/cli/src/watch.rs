//! An operation's events as one stream, however often the connection breaks.

use std::{error::Error as _, time::Duration};

use ferry_api::{
    MoverClient,
    mover::{WatchOperationRequest, WatchOperationResponse, watch_operation_response::Event},
};
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep},
};
use tonic::{Code, Status};

/// How long to try to reconnect: enough for a mover to restart, or for another to take over.
const PATIENCE: Duration = Duration::from_secs(120);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A stream that stayed open this long was healthy, even if the operation had nothing to say.
const HEALTHY_AFTER: Duration = Duration::from_secs(30);

pub enum Update {
    Event(Box<WatchOperationResponse>),
    /// The connection broke. Sent once for each outage.
    Reconnecting,
    /// The watch failed for good.
    Lost(Status),
}

/// Sends the events after `after_sequence`, up to `ended` or `Update::Lost`.
pub async fn relay(client: MoverClient, id: String, after_sequence: u64, updates: Sender<Update>) {
    let mut watch = Watch { client, request: WatchOperationRequest { id, after_sequence }, updates, outage: None };
    while let Err(status) = watch.stream().await {
        let transient = status.code() == Code::Unavailable || status.source().is_some();
        if !transient || watch.outage.is_some_and(|since| since.elapsed() > PATIENCE) {
            return watch.send(Update::Lost(status)).await;
        }
        if watch.outage.is_none() {
            watch.outage = Some(Instant::now());
            watch.send(Update::Reconnecting).await;
        }
        sleep(RETRY_PAUSE).await;
    }
}

struct Watch {
    client: MoverClient,
    request: WatchOperationRequest,
    updates: Sender<Update>,
    outage: Option<Instant>,
}

impl Watch {
    async fn stream(&mut self) -> Result<(), Status> {
        let mut stream = self.client.watch_operation(self.request.clone()).await?.into_inner();
        let opened = Instant::now();
        // The history of a resumed operation may hold an earlier ending. Only the one that closes the stream counts.
        let mut ending = None;
        let broken = loop {
            let event = match stream.message().await {
                Ok(Some(event)) => Box::new(event),
                Ok(None) => break Status::unavailable("the mover closed the watch before the operation ended"),
                Err(status) => break status,
            };
            if matches!(event.event, Some(Event::Ended(_))) {
                ending = Some(event);
                continue;
            }
            ending = None;
            if event.sequence > self.request.after_sequence {
                self.request.after_sequence = event.sequence;
                self.outage = None;
            }
            self.send(Update::Event(event)).await;
        };
        if opened.elapsed() > HEALTHY_AFTER {
            self.outage = None;
        }
        self.send(Update::Event(ending.ok_or(broken)?)).await;
        Ok(())
    }

    async fn send(&self, update: Update) {
        // The receiver goes only together with this task.
        let _ = self.updates.send(update).await;
    }
}
