//! The discovery service: it streams the object graph of a management cluster. It only reads, and holds no state.

mod collect;
mod confine;

use ferry_api::discovery::discovery_service_server::{DiscoveryService, DiscoveryServiceServer};
use ferry_api::discovery::{GraphHeader, StreamGraphRequest, StreamGraphResponse};
use ferry_api::{check_focus, graph_chunks, parse_selection};
use ferry_cluster::Registry;
use ferry_graph::Graph;
use ferry_server::{Audit, Caller, Policy, Right};
use futures::StreamExt;
use futures::stream::BoxStream;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::collect::{Collected, collect};

pub use ferry_api::discovery::discovery_service_server::SERVICE_NAME;

/// The service, for the clusters of a registry.
pub fn routes(registry: Registry) -> Routes {
    Routes::new(DiscoveryServiceServer::new(Discovery { registry }))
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

struct Discovery {
    registry: Registry,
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
        let confined =
            request.selection.is_some_and(|it| it.confined) || !caller.may(&[reading(&request.cluster)]).await?;
        let cluster = self.registry.connect(&request.cluster).await?.focused_on(&request.focus);
        cluster.briefly().identity().await?;
        let Collected { catalog, facts, findings } = collect(&cluster, &scope, request.allow_cached, confined).await?;

        let mut graph = Graph::select(facts, &scope);
        if confined {
            graph = confine::confine(graph, &scope.namespaces);
        }
        graph.findings.extend(findings);
        let mut header = GraphHeader { contract: catalog.contract.version().into(), ..Default::default() };
        for definition in &catalog.definitions {
            if definition.selectable {
                header.kinds.push((&*definition.kind).into());
            } else if definition.kind.namespaced {
                header.other_kinds.push((&*definition.kind).into());
            }
        }
        tracing::info!(cluster = cluster.name(), nodes = graph.nodes.len(), "built a graph");
        Ok(Response::new(futures::stream::iter(graph_chunks(header, graph).map(Ok)).boxed()))
    }
}
