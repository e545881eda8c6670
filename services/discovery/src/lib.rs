//! The discovery service: it streams the object graph of a management cluster. It only reads, and holds no state.

mod single_flight;

use std::collections::HashMap;
use std::sync::Arc;

use ferry_api::discovery::discovery_service_server::{DiscoveryService, DiscoveryServiceServer};
use ferry_api::discovery::{
    GraphHeader, KindList, ListRulesRequest, ListRulesResponse, StreamGraphRequest, StreamGraphResponse,
};
use ferry_api::{
    MAX_RULE_BYTES, MAX_RULE_BYTES_IN_FORCE, check_focus, parse_accepted, parse_left_kinds, parse_rules,
    parse_selection, rule_files, shared_graph_chunks,
};
use ferry_cluster::Registry;
use ferry_collect::{Asked, ListOptions, Reading};
use ferry_graph::{Accepted, Graph, Key, Rules};
use ferry_server::{Audit, Caller, Policy, Right};
use futures::StreamExt;
use futures::stream::BoxStream;
use prost::Message;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::single_flight::SingleFlight;

pub use ferry_api::discovery::discovery_service_server::SERVICE_NAME;

/// The service, for the clusters of a registry.
pub fn routes(registry: Registry) -> Routes {
    routes_with_rules(registry, Rules::default())
}

/// The same, with other rules than just the shipped ones.
pub fn routes_with_rules(registry: Registry, rules: Rules) -> Routes {
    Routes::new(DiscoveryServiceServer::new(Discovery { registry, rules, builds: SingleFlight::default() }))
}

/// Who may call the service.
pub fn policy() -> Policy {
    Policy::new(SERVICE_NAME).filtered("ListRules").rule("StreamGraph", Audit::Never, |request: StreamGraphRequest| {
        parse_selection(request.selection.as_ref())?;
        Ok(reading(&request.cluster).within_each(&request.selection.unwrap_or_default().namespaces))
    })
}

fn reading(cluster: &str) -> Right {
    Right::to("get", "graphs").named(cluster)
}

struct Built {
    header: GraphHeader,
    graph: Arc<Graph>,
    /// The rule that decided each object's fate, where one did.
    rules: HashMap<Key, Arc<str>>,
}

struct Discovery {
    registry: Registry,
    rules: Rules,
    builds: SingleFlight<(Vec<u8>, bool), Result<Arc<Built>, Status>>,
}

#[tonic::async_trait]
impl DiscoveryService for Discovery {
    type StreamGraphStream = BoxStream<'static, Result<StreamGraphResponse, Status>>;

    async fn stream_graph(
        &self,
        request: Request<StreamGraphRequest>,
    ) -> Result<Response<Self::StreamGraphStream>, Status> {
        let caller = Caller::of(&request)?;
        let request = request.into_inner();
        let scope = parse_selection(request.selection.as_ref())?;
        check_focus(&request.focus)?;
        let selection = request.selection.clone().unwrap_or_default();
        let whole_cluster = [reading(&request.cluster)];
        // A rule can make any kind selectable.
        if !selection.rules.is_empty() {
            caller.require(&whole_cluster).await?;
        }
        let rules = if request.only_given_rules && !selection.rules.is_empty() {
            Rules::only(parse_rules("selection.rules", &selection.rules, MAX_RULE_BYTES_IN_FORCE)?)
        } else {
            self.rules.with(parse_rules("selection.rules", &selection.rules, MAX_RULE_BYTES)?)
        };
        let leave_kinds = parse_left_kinds("selection.leave_kinds", &selection.leave_kinds)?;
        let accepted = parse_accepted("selection.accept", &selection.accept)?;
        let confined = selection.confined || !caller.may(&whole_cluster).await?;

        // The caller's rights shape the graph only by whether it is confined.
        let key = (request.encode_to_vec(), confined);
        let asked = Asked { scope, rules, leave_kinds, confined };
        let built = self.builds.share(key, build(self.registry.clone(), request, asked, accepted)).await?;
        let chunks = shared_graph_chunks(built.header.clone(), built.graph.clone()).map(move |mut chunk| {
            for node in chunk.nodes.iter_mut().filter(|_| !built.rules.is_empty()) {
                let rule = node.object.clone().and_then(|object| built.rules.get(&object.into()));
                node.rule = rule.map(ToString::to_string).unwrap_or_default();
            }
            Ok(chunk)
        });
        Ok(Response::new(futures::stream::iter(chunks).boxed()))
    }

    async fn list_rules(&self, request: Request<ListRulesRequest>) -> Result<Response<ListRulesResponse>, Status> {
        let rules = self.rules.with(parse_rules("rules", &request.get_ref().rules, MAX_RULE_BYTES)?);
        Ok(Response::new(ListRulesResponse { rules: rule_files(&rules) }))
    }
}

async fn build(
    registry: Registry,
    request: StreamGraphRequest,
    asked: Asked,
    accepted: Accepted,
) -> Result<Arc<Built>, Status> {
    let Asked { ref scope, confined, .. } = asked;
    let cluster = registry.connect(&request.cluster).await?;
    cluster.first_contact().identity().await?;
    let options = ListOptions { allow_cached: request.allow_cached, focus: &request.focus, on_body: None };
    let Reading { catalog, mut graph, rules, mut lists } = ferry_collect::read(&cluster, &asked, options).await?;
    graph.findings = graph.findings.into_iter().map(|finding| accepted.judge(finding)).collect();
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
    Ok(Arc::new(Built { header, graph: Arc::new(graph), rules }))
}
