//! Readiness probes over plain HTTP.

use std::io;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::network::Network;
use super::{first_container, port_number};
use crate::client::text;

/// Longer than probes ask for, because two clusters' controllers may share a small machine.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Whether the Pod's readiness probe passes. A Pod without one is ready, and any other kind of probe fails.
pub(super) async fn passes(pod: &Value, network: &Network) -> bool {
    let probe = &first_container(pod)["readinessProbe"];
    if probe.is_null() {
        return true;
    }
    let Some(port) = port_number(pod, &probe["httpGet"]["port"]) else { return false };
    let answer = tokio::time::timeout(TIMEOUT, status_code(network, port, text(&probe["httpGet"]["path"]))).await;
    matches!(answer, Ok(Ok(200..400)))
}

async fn status_code(network: &Network, port: u16, path: &str) -> io::Result<u16> {
    let mut connection = network.connect(port).await?;
    connection.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
    let mut status_line = String::new();
    BufReader::new(connection).read_line(&mut status_line).await?;
    status_line.split(' ').nth(1).unwrap_or_default().parse().map_err(io::Error::other)
}
