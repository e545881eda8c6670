//! Calls to the discovery and inventory services.

use std::time::Duration;

use ferry_api::discovery::{GraphHeader, StreamGraphRequest};
use ferry_api::inventory::{
    CompareClustersRequest, CompareClustersResponse, ListProvidersRequest, PlanProvidersRequest, PlanProvidersResponse,
    Provider, SimulateInstallRequest, SimulateInstallResponse, ValidateProvidersRequest, ValidateProvidersResponse,
};
use ferry_api::{DiscoveryClient, InventoryClient, assemble_graph, status};
use ferry_graph::{Code, Graph};
use ferry_telemetry::metrics::{self, Retry};
use ferry_telemetry::traced;
use tokio::time::{Instant, sleep};
use tonic::Status;

use crate::config::Config;
use crate::failure::Failure;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
const REPLICAS_LOST: usize = 3;

#[derive(Clone)]
pub(crate) struct Peers {
    discovery: DiscoveryClient,
    inventory: InventoryClient,
    /// How long to wait for a service that restarts, or for a cluster that it gave up on at first contact.
    retry_timeout: Duration,
}

impl Peers {
    pub fn new(config: &Config, retry_timeout: Duration) -> Self {
        Self {
            discovery: ferry_api::discovery_client(config.discovery.clone()),
            inventory: ferry_api::inventory_client(config.inventory.clone()),
            retry_timeout,
        }
    }

    pub async fn graph(&self, request: StreamGraphRequest) -> Result<(GraphHeader, Graph), Failure> {
        let read = || async {
            let mut stream = self.discovery.clone().stream_graph(traced(request.clone())).await?.into_inner();
            let mut chunks = Vec::new();
            while let Some(chunk) = stream.message().await? {
                chunks.push(chunk);
            }
            Ok(chunks)
        };
        let broken = |problem: String| Failure::new(Code::GraphBroken, problem, "run the same release of all services");
        let (header, graph) =
            assemble_graph(self.with_retries(read).await?).map_err(|error| broken(error.to_string()))?;
        let confines = request.selection.as_ref().filter(|selection| selection.confined && !selection.all_namespaces);
        if confines.is_some_and(|it| graph.nodes.iter().any(|node| !it.namespaces.contains(&node.key.namespace))) {
            return Err(broken("the discovery service sent objects from outside the namespaces".into()));
        }
        Ok((header, graph))
    }

    pub async fn compare(&self, request: CompareClustersRequest) -> Result<CompareClustersResponse, Failure> {
        let call = || async { self.inventory.clone().compare_clusters(traced(request.clone())).await };
        Ok(self.with_retries(call).await?.into_inner())
    }

    /// Unlike a list, this also works for a cluster without Cluster API.
    pub async fn validate(&self, cluster: &str) -> Result<ValidateProvidersResponse, Failure> {
        let request = ValidateProvidersRequest { cluster: cluster.into(), releases: Vec::new() };
        let call = || async { self.inventory.clone().validate_providers(traced(request.clone())).await };
        Ok(self.with_retries(call).await?.into_inner())
    }

    pub async fn simulate(&self, request: SimulateInstallRequest) -> Result<SimulateInstallResponse, Failure> {
        let call = || async { self.inventory.clone().simulate_install(traced(request.clone())).await };
        Ok(self.with_retries(call).await?.into_inner())
    }

    pub async fn plan(&self, request: PlanProvidersRequest) -> Result<PlanProvidersResponse, Failure> {
        let call = || async { self.inventory.clone().plan_providers(traced(request.clone())).await };
        Ok(self.with_retries(call).await?.into_inner())
    }

    pub async fn providers(&self, cluster: &str) -> Result<Vec<Provider>, Failure> {
        let mut request = ListProvidersRequest { cluster: cluster.into(), ..Default::default() };
        let mut providers = Vec::new();
        loop {
            let call = || async { self.inventory.clone().list_providers(traced(request.clone())).await };
            let page = self.with_retries(call).await?.into_inner();
            providers.extend(page.providers);
            if page.next_page_token.is_empty() {
                return Ok(providers);
            }
            request.page_token = page.next_page_token;
        }
    }

    /// One deadline covers the service's own retries and these, so the two do not multiply. A replica that dies under
    /// a call has retried nothing, so the call goes to the next however long it had lasted.
    async fn with_retries<T, F: Future<Output = Result<T, Status>>>(&self, call: impl Fn() -> F) -> Result<T, Status> {
        let deadline = Instant::now() + self.retry_timeout;
        let mut lost = 0;
        loop {
            match call().await {
                Err(error) if status::is_broken_connection(&error) && lost < REPLICAS_LOST => {
                    metrics::retry(Retry::PeerCall);
                    lost += 1;
                }
                Err(error) if is_transient(&error) && Instant::now() < deadline => {
                    metrics::retry(Retry::PeerCall);
                    sleep(RETRY_INTERVAL).await;
                }
                result => return result,
            }
        }
    }
}

fn is_transient(error: &Status) -> bool {
    let is_busy =
        matches!(status::reason(error).as_deref().map(Code::from), Some(Code::RateExceeded | Code::TooManyCalls));
    error.code() == tonic::Code::Unavailable || is_busy || status::is_broken_connection(error)
}
