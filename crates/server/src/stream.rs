//! A server stream that is fed by a task.

use ferry_api::status::error;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

/// All the messages that a stalled caller holds.
const QUEUE_LENGTH: usize = 16;

/// The feeding end of a stream.
pub type Sender<T> = mpsc::Sender<Result<T, Status>>;

/// The error of a replica that leaves a call to the others.
pub fn shutting_down() -> Status {
    error(Code::Unavailable, "SHUTTING_DOWN", "this replica is shutting down; call again", &[])
}

/// Runs `feed` until it ends, the caller hangs up, or the service shuts down.
pub fn stream<T: Send + 'static, F: Future<Output = Result<(), Status>> + Send + 'static>(
    shutdown: &CancellationToken,
    feed: impl FnOnce(Sender<T>) -> F,
) -> ReceiverStream<Result<T, Status>> {
    let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
    let (feeding, shutdown) = (feed(sender.clone()), shutdown.clone());
    tokio::spawn(async move {
        let outcome = tokio::select! {
            outcome = feeding => outcome,
            () = sender.closed() => Ok(()),
            () = shutdown.cancelled() => Err(shutting_down()),
        };
        if let Err(status) = outcome {
            let _ = sender.send(Err(status)).await;
        }
    });
    ReceiverStream::new(receiver)
}
