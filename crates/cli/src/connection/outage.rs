//! Decides whether a broken watch is worth another try.

use std::{error::Error as _, time::Duration};

use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

/// What the user is told, once for each outage.
pub const NOTICE: &str = "The watch broke; reconnecting for up to 2 minutes.";

/// How long to try to reconnect: enough for a service to restart, or for another replica to take over.
const PATIENCE: Duration = Duration::from_secs(120);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A stream that stayed open this long was healthy, even if the operation had nothing to say.
const HEALTHY_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Outage {
    since: Option<Instant>,
}

/// What the end of a stream means.
pub enum Break {
    /// It begins an outage.
    New,
    /// The outage goes on.
    Known,
    /// Another try would not help.
    Final,
}

impl Outage {
    pub fn judge(&mut self, status: &Status) -> Break {
        let transient = status.code() == Code::Unavailable || status.source().is_some();
        match self.since {
            Some(since) if transient && since.elapsed() <= PATIENCE => Break::Known,
            None if transient => {
                self.since = Some(Instant::now());
                Break::New
            }
            _ => Break::Final,
        }
    }

    /// Notes that the watch has brought something new.
    pub fn end(&mut self) {
        self.since = None;
    }

    /// Notes that the stream that was opened then has closed.
    pub fn end_if_healthy(&mut self, opened: Instant) {
        if opened.elapsed() > HEALTHY_AFTER {
            self.end();
        }
    }

    /// Waits until the next try.
    pub async fn pause() {
        sleep(RETRY_PAUSE).await;
    }
}
