//! The sandbox against real servers.

#![cfg(test)]

mod cleanup;
mod fleet;
mod kim;
mod provisioner;
mod relay;

use std::time::{Duration, Instant};

use ferry_sandbox::{Contract, ControlPlane, Programs};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

async fn programs() -> Programs {
    Programs::locate().await.unwrap()
}

/// One plane for many tests, each of which has a runtime of its own.
async fn shared() -> &'static ControlPlane {
    static PLANE: OnceCell<ControlPlane> = OnceCell::const_new();
    PLANE.get_or_init(async || ControlPlane::start(&programs().await, Contract::V1Beta2).await.unwrap()).await
}

async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(180), "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn config_map(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}})
}
