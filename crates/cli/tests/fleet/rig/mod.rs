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

pub use case::{Case, Planes, only, owner_ref, without};
pub use mover::{Setup, TestMover, assert_state, blockers, own_reasons, reasons, succeeded, watched};
pub use process::{Finished, ferry, signal};
pub use service::{Service, registering};

pub const PAUSED: &str = "cluster.x-k8s.io/paused";

/// Polls until `probe` gives a value. The limit only keeps a broken test from hanging.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            if let Some(value) = probe().await {
                return value;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), polling).await.unwrap_or_else(|_| panic!("never saw {what}"))
}
