//! What the tests stand on: two shared clusters, a namespace for each test, and movers that can be killed.

mod case;
pub mod collector;
pub mod menagerie;
mod mover;
mod process;
pub mod prometheus;
pub mod script;
mod service;
pub mod webhook;
pub mod wire;
pub mod world;

use std::time::Duration;

pub use case::{Case, Planes, is_paused, keep_paused, only, owner_ref, restore_request, without};
pub use mover::{Setup, TestMover, assert_state, blockers, own_reasons, reasons, refused, succeeded, watched};
pub use process::{Finished, ferry, signal};
pub use service::{Service, registering};

pub const PAUSED: &str = "cluster.x-k8s.io/paused";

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

/// Waits for something that a broken mover may never do. The limit only keeps the test from hanging.
pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.unwrap_or_else(|_| panic!("never saw {what}"))
}
