//! What kube-proxy does: a Service's address leads to a ready Pod that the Service selects.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::network::{Network, forward};
use super::{port_number, uid};
use crate::client::{items, text};

/// A ready Pod.
pub(super) struct Endpoint {
    pod: Value,
    network: Arc<Network>,
}

/// The ready Pods, oldest first.
#[derive(Default)]
pub(super) struct Endpoints(Mutex<Vec<Weak<Endpoint>>>);

impl Endpoints {
    /// Sends connections to the Pod for as long as the result is kept.
    pub(super) fn add(&self, pod: &Value, network: &Arc<Network>) -> Arc<Endpoint> {
        let endpoint = Arc::new(Endpoint { pod: pod.clone(), network: Arc::clone(network) });
        let mut all = self.lock();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&endpoint));
        endpoint
    }

    /// Forwards each connection to the newest Pod for which `port_of` gives a port.
    pub(super) fn serve(
        self: &Arc<Self>,
        listener: TcpListener,
        port_of: impl Fn(&Value) -> Option<u16> + Send + 'static,
    ) -> JoinSet<()> {
        let endpoints = Arc::clone(self);
        forward(listener, move || {
            let chosen = endpoints.newest(&port_of);
            async move {
                let (network, port) = chosen.ok_or(io::ErrorKind::ConnectionRefused)?;
                network.connect(port).await
            }
        })
    }

    fn newest(&self, port_of: impl Fn(&Value) -> Option<u16>) -> Option<(Arc<Network>, u16)> {
        let all = self.lock();
        let mut ready = all.iter().rev().filter_map(Weak::upgrade);
        ready.find_map(|endpoint| Some((Arc::clone(&endpoint.network), port_of(&endpoint.pod)?)))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Weak<Endpoint>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Listens on the addresses of Services, which a control plane allocates inside 127.0.0.0/8.
pub(super) struct ServiceProxy {
    endpoints: Arc<Endpoints>,
    /// The listeners of each Service, by its UID and spec.
    listeners: HashMap<String, Vec<JoinSet<()>>>,
}

impl ServiceProxy {
    pub(super) fn new(endpoints: Arc<Endpoints>) -> Self {
        Self { endpoints, listeners: HashMap::new() }
    }

    pub(super) async fn sync(&mut self, services: &[Value]) {
        let mut outdated = std::mem::take(&mut self.listeners);
        for service in services.iter().filter(|service| service["spec"]["selector"].is_object()) {
            let key = format!("{} {}", uid(service), service["spec"]);
            let listeners = match outdated.remove(&key) {
                Some(listeners) => Some(listeners),
                None => self.listen(service).await,
            };
            self.listeners.extend(listeners.map(|listeners| (key, listeners)));
        }
    }

    /// Gives nothing while an outdated listener still has the address. The next sync tries again.
    async fn listen(&self, service: &Value) -> Option<Vec<JoinSet<()>>> {
        let mut listeners = Vec::new();
        for port in items(&service["spec"]["ports"]) {
            let address = format!("{}:{}", text(&service["spec"]["clusterIP"]), port["port"]);
            let listener = TcpListener::bind(address.parse::<SocketAddr>().ok()?).await.ok()?;
            let service = service.clone();
            let target = port["targetPort"].clone();
            let port_of = move |pod: &Value| port_number(pod, &target).filter(|_| selects(&service, pod));
            listeners.push(self.endpoints.serve(listener, port_of));
        }
        Some(listeners)
    }
}

fn selects(service: &Value, pod: &Value) -> bool {
    let mut selector = service["spec"]["selector"].as_object().into_iter().flatten();
    service["metadata"]["namespace"] == pod["metadata"]["namespace"]
        && selector.all(|(label, value)| pod["metadata"]["labels"][label] == *value)
}
