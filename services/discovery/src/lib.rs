//! The discovery service: it streams the object graph of a management cluster. It only reads, and holds no state.

mod collect;
mod confine;
mod flights;

use std::sync::Arc;

use ferry_api::discovery::discovery_service_server::{DiscoveryService, DiscoveryServiceServer};
use ferry_api::discovery::{GraphHeader, KindList, StreamGraphRequest, StreamGraphResponse};
use ferry_api::{check_focus, parse_selection, shared_graph_chunks};
use ferry_cluster::Registry;
use ferry_graph::{Graph, Scope};
use ferry_server::{Audit, Caller, Policy, Right};
use futures::StreamExt;
use futures::stream::BoxStream;
use prost::Message;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::collect::{Collected, collect};
use crate::flights::Flights;

pub use ferry_api::discovery::discovery_service_server::SERVICE_NAME;

/// The service, for the clusters of a registry.
pub fn routes(registry: Registry) -> Routes {
    Routes::new(DiscoveryServiceServer::new(Discovery { registry, flights: Flights::default() }))
}

/// Who may call the service.
pub fn policy() -> Policy {
    Policy::new(SERVICE_NAME).rule("StreamGraph", Audit::Never, |request: StreamGraphRequest| {
        parse_selection(request.selection.as_ref())?;
        Ok(reading(&request.cluster).within_each(&request.selection.unwrap_or_default().namespaces))
    })
}

fn reading(cluster: &str) -> Right {
    Right::to("get", "graphs").named(cluster)
}

type Built = Result<(Arc<GraphHeader>, Arc<Graph>), Status>;

struct Discovery {
    registry: Registry,
    flights: Flights<(Vec<u8>, bool), Built>,
}

#[tonic::async_trait]
impl DiscoveryService for Discovery {
    type StreamGraphStream = BoxStream<'static, Result<StreamGraphResponse, Status>>;

    async fn stream_graph(
        &self,
        request: Request<StreamGraphRequest>,
    ) -> Result<Response<Self::StreamGraphStream>, Status> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        let scope = parse_selection(request.selection.as_ref())?;
        check_focus(&request.focus)?;
        let confined = request.selection.as_ref().is_some_and(|it| it.confined)
            || !caller.may(&[reading(&request.cluster)]).await?;
        // The caller's rights shape the graph only by whether it is confined.
        let key = (request.encode_to_vec(), confined);
        let (header, graph) = self.flights.share(key, build(self.registry.clone(), request, scope, confined)).await?;
        let chunks = shared_graph_chunks(Arc::unwrap_or_clone(header), graph);
        Ok(Response::new(futures::stream::iter(chunks.map(Ok)).boxed()))
    }
}

async fn build(registry: Registry, request: StreamGraphRequest, scope: Scope, confined: bool) -> Built {
    let cluster = registry.connect(&request.cluster).await?.focused_on(&request.focus);
    cluster.briefly().identity().await?;
    let Collected { catalog, facts, mut lists, findings } =
        collect(&cluster, &scope, request.allow_cached, confined).await?;

    let mut graph = Graph::select(facts, &scope);
    if confined {
        graph = confine::confine(graph, &scope.namespaces);
    }
    graph.findings.extend(findings);
    // A count of what lies outside is not for a confined caller to know.
    let may_tell = |list: &KindList| !confined || scope.namespaces.contains(&list.namespace);
    lists.retain(|list| request.report_lists && request.focus.is_empty() && may_tell(list));
    let mut header = GraphHeader { contract: catalog.contract.version().into(), lists, ..Default::default() };
    for definition in &catalog.definitions {
        if definition.selectable {
            header.kinds.push((&*definition.kind).into());
        } else if definition.kind.namespaced {
            header.other_kinds.push((&*definition.kind).into());
        }
    }
    tracing::info!(cluster = cluster.name(), nodes = graph.nodes.len(), "built a graph");
    Ok((Arc::new(header), Arc::new(graph)))
}
