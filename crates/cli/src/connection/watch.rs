//! An operation's events as one stream, however often the connection breaks.

use ferry_api::{
    MoverClient,
    mover::{WatchOperationRequest, WatchOperationResponse, watch_operation_response::Event},
};
use tokio::{sync::mpsc::Sender, time::Instant};
use tonic::Status;

use super::outage::{Break, Outage};

pub enum Update {
    Event(Box<WatchOperationResponse>),
    /// The connection broke. Sent once for each outage.
    Reconnecting,
    /// The watch failed for good.
    Lost(Status),
}

/// Sends the events after `after_sequence`, up to `ended` or `Update::Lost`.
pub async fn relay(client: MoverClient, id: String, after_sequence: u64, updates: Sender<Update>) {
    let mut watch =
        Watch { client, request: WatchOperationRequest { id, after_sequence }, updates, outage: Outage::default() };
    while let Err(status) = watch.stream().await {
        match watch.outage.judge(&status) {
            Break::Final => return watch.send(Update::Lost(status)).await,
            Break::New => watch.send(Update::Reconnecting).await,
            Break::Known => {}
        }
        Outage::pause().await;
    }
}

struct Watch {
    client: MoverClient,
    request: WatchOperationRequest,
    updates: Sender<Update>,
    outage: Outage,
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
                self.outage.end();
            }
            self.send(Update::Event(event)).await;
        };
        self.outage.end_if_healthy(opened);
        self.send(Update::Event(ending.ok_or(broken)?)).await;
        Ok(())
    }

    async fn send(&self, update: Update) {
        // The receiver goes only together with this task.
        let _ = self.updates.send(update).await;
    }
}
