//! What the tests stand on: one shared API server, namespaces and stand-ins for each test, and replicas to kill.

mod action;
mod calls;
mod case;
mod requests;
mod service;
mod wire;

use std::time::Duration;

pub use action::{Action, Outcome};
pub use calls::{assert_failed, assert_invalid, assert_refused, assert_remedy, assert_succeeded, assert_verdict};
pub use case::{Case, Row, start_plane};
pub use requests::{Task, aws, change, live, named, switch, target, trial, with_parameters};
pub use service::Service;
pub use wire::{Wire, describe};

/// It only keeps a broken test from hanging.
const LIMIT: Duration = Duration::from_secs(60);
/// The real KIM rests for up to 90 seconds.
const LIVE_LIMIT: Duration = Duration::from_secs(180);
/// The variable that names the folder of the real programs.
pub const LIVE_FOLDER: &str = "FERRY_LIVE_KYMA";

/// Polls until `probe` gives a value.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            if let Some(value) = probe().await {
                return value;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    in_time(what, polling).await
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    let limit = if std::env::var_os(LIVE_FOLDER).is_some() { LIVE_LIMIT } else { LIMIT };
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| panic!("never saw {what}"))
}
