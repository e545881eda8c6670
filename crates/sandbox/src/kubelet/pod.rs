//! The life of one Pod: it is started, probed, reported on, and started again when it exits.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::container::{API_SERVER_PORT, Container, Image};
use super::network::Network;
use super::{Node, PodError, probe};

const RESTART_DELAY: Duration = Duration::from_secs(1);
const PROBE_PERIOD: Duration = Duration::from_millis(250);
const VOLUME_PERIOD: Duration = Duration::from_secs(10);

/// Runs the Pod until this future is dropped.
pub(super) async fn keep_running(node: Arc<Node>, pod: Value) {
    let mut worker = Worker { node, pod, reported: Value::Null };
    loop {
        let Err(error) = worker.run().await;
        worker.report("Pending", false, &error.to_string()).await;
        sleep(RESTART_DELAY).await;
    }
}

struct Worker {
    node: Arc<Node>,
    pod: Value,
    /// The status that the API server has, without its time.
    reported: Value,
}

impl Worker {
    async fn run(&mut self) -> Result<Infallible, PodError> {
        let container = Container::prepare(&self.node, &self.pod).await?;
        let network = Arc::new(Network::create().await?);
        let _routes = self.routes(&network)?;
        let mut process = container.start(&network)?;
        let mut mounted = Instant::now();
        let mut endpoint = None;
        loop {
            sleep(PROBE_PERIOD).await;
            if process.exit_status().is_some() {
                return Err(PodError::Exited(process.log_tail()));
            }
            if !probe::passes(&self.pod, &network).await {
                endpoint = None;
            } else if endpoint.is_none() {
                endpoint = Some(self.node.endpoints.add(&self.pod, &network));
            }
            self.report("Running", endpoint.is_some(), "").await;
            if mounted.elapsed() > VOLUME_PERIOD {
                // As in Kubernetes, a running container keeps the files of a Secret that is gone.
                let _ = container.mount_volumes(&self.node.client, &self.pod).await;
                mounted = Instant::now();
            }
        }
    }

    /// Opens the Pod's only ways out: to the API server, and to the shared ports.
    fn routes(&self, network: &Network) -> Result<Vec<JoinSet<()>>, PodError> {
        let mut routes = vec![network.route(API_SERVER_PORT, self.node.api_server)?];
        if let Some(shared) = &self.node.options.shared_ports
            && shared.image != Image::of(&self.pod).name
        {
            for port in shared.ports.clone() {
                routes.push(network.route(port, (Ipv4Addr::LOCALHOST, port).into())?);
            }
        }
        Ok(routes)
    }

    /// Writes the status if it is new. After a failure, the next report tries again.
    async fn report(&mut self, phase: &str, is_ready: bool, message: &str) {
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        let status = json!({"phase": phase, "message": message, "conditions": [ready]});
        if status == self.reported {
            return;
        }
        let mut patch = json!({"status": status});
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        patch["status"]["conditions"][0]["lastTransitionTime"] = now.to_string().into();
        if self.node.client.patch_status(&self.pod, &patch).await.is_ok() {
            self.reported = status;
        }
    }
}
