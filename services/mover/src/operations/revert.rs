//! Turns a finished move into the move that takes it back.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ferry_api::discovery::{Selection, StreamGraphRequest};
use ferry_api::mover::operation::Request;
use ferry_api::mover::{Adaptation, MoveRequest, Operation, RevertOperationRequest, State};
use ferry_api::operation::{not_found, parse_id};
use ferry_graph::{Accepted, Code, Fate, Graph, Kind, Node};
use ferry_server::Caller;
use ferry_transfer::adaptation::Renaming;
use tonic::Status;

use super::endpoints::{Endpoints, other_clusters};
use super::runs::Runs;
use super::start::Start;
use super::{control, stores};
use crate::config::Config;
use crate::failure::Failure;
use crate::peers::Peers;
use crate::record::store::{Record, is_finished};
use crate::required_rights::RequiredRights;
use crate::spec::parse::parse;

/// Starts the move back, or carries on with the one that an earlier call started.
pub(crate) async fn answer(
    config: &Arc<Config>,
    runs: &Arc<Runs>,
    caller: &Caller,
    asked: RevertOperationRequest,
) -> Result<Operation, Status> {
    let id = parse_id("id", &asked.id)?;
    if let Some(earlier) = earlier_revert(config, runs, caller, &id).await?.filter(|_| !asked.validate_only) {
        let rights = RequiredRights::of_operation(&config.backup_root, &earlier).for_running();
        caller.require_over(&earlier.id, &rights).await?;
        return control::resume(config, runs, &earlier.id, asked.handover, Vec::new()).await;
    }
    let Record { operation, journal } = stores::find(config, &id).await?.ok_or_else(|| not_found(&id))?.record;
    let mut moved = Moved::of(&operation, &journal.key.renaming)?;
    let first = MoveRequest { handover: None, ..moved.request.clone() };
    let endpoints = Endpoints::recorded(config, &parse(&Request::Move(first))?, &journal.key, false).await?;
    let (source, target) = endpoints.source.zip(endpoints.target).ok_or_else(other_clusters)?;

    // A namespace may have held only hosts or classes. One from which nothing came is not on the target.
    for namespace in moved.request.selection.iter().flat_map(|it| &it.namespaces) {
        let kind = Kind::namespace();
        let found = target.unfenced.get_metadata(&kind, &kind.key("", moved.renamed(namespace))).await;
        if !matches!(found, Ok(None)) {
            moved.namespaces.insert(namespace);
        }
    }

    let peers = Peers::new(config, config.patience);
    let graph_of = async |selection: &Selection| {
        let selection = Some(selection.clone());
        let request = StreamGraphRequest { cluster: target.name().into(), selection, ..Default::default() };
        peers.graph(request).await.map(|(_, graph)| graph)
    };
    let mut selection = moved.whole_namespaces();
    let mut graph = graph_of(&selection).await?;
    selection.clusters = moved.choice(&graph)?;
    if !selection.clusters.is_empty() {
        graph = graph_of(&selection).await?;
    }
    selection.accept.extend(moved.excuses(&graph).iter().map(Code::to_string).chain(asked.accept));

    let copy_status = moved.request.adaptation.clone().unwrap_or_default().copy_status;
    let namespaces = moved.old_namespaces(&graph)?;
    let back = MoveRequest {
        source: target.name().into(),
        target: source.name().into(),
        selection: Some(selection),
        adaptation: Some(Adaptation { namespaces, edits: asked.edits, copy_status, ..Default::default() }),
        wave_size: if asked.handover.is_some_and(|it| it.keep_paused) { 0 } else { moved.request.wave_size },
        settling: moved.request.settling,
        handover: asked.handover,
        validate_only: asked.validate_only,
        request_id: String::new(),
        reverts: id,
        labels: asked.labels,
    };
    let back = Request::Move(back);
    caller.require(&RequiredRights::of_request(&config.backup_root, &back).for_running()).await?;
    Start { config, runs, caller, provider_config: None }.answer(back).await
}

/// One that was refused or undone does not count.
async fn earlier_revert(config: &Config, runs: &Runs, caller: &Caller, id: &str) -> Result<Option<Operation>, Status> {
    let is_it = |operation: &Operation| {
        matches!(&operation.request, Some(Request::Move(request)) if request.reverts == id && !request.validate_only)
            && !matches!(operation.state(), State::Failed | State::Cancelled)
    };
    Ok(control::list(config, runs, caller).await?.operations.into_iter().find(is_it))
}

/// What a finished move has put on its target.
struct Moved<'a> {
    request: &'a MoveRequest,
    renaming: &'a Renaming,
    /// The UIDs of its copies. A name may since have gone to another object.
    uids: HashSet<&'a str>,
    /// The namespaces that it took something from.
    namespaces: BTreeSet<&'a str>,
}

impl<'a> Moved<'a> {
    fn of(operation: &'a Operation, renaming: &'a Renaming) -> Result<Self, Status> {
        let id = &operation.id;
        let Some(Request::Move(request)) = &operation.request else {
            return Err(refusal(format!("the operation {id} is no move"), ""));
        };
        if !is_finished(operation.state()) {
            return Err(refusal(format!("the move {id} is not finished"), "resume it or cancel it first"));
        }
        let Some(summary) = operation.summary.as_ref().filter(|summary| summary.clusters > 0) else {
            return Err(refusal(format!("the move {id} has moved no Cluster"), ""));
        };
        let clusters = operation.waves.iter().flat_map(|wave| &wave.clusters);
        let namespaces = clusters.map(|cluster| cluster.namespace.as_str()).collect();
        Ok(Self { request, renaming, uids: summary.uids.values().map(String::as_str).collect(), namespaces })
    }

    fn renamed<'b>(&'b self, namespace: &'b str) -> &'b str {
        self.renaming.get(namespace).map_or(namespace, String::as_str)
    }

    fn has(&self, node: &Node) -> bool {
        self.uids.contains(node.uid.as_str())
    }

    /// The move's selection, for all Clusters in its namespaces on the target.
    fn whole_namespaces(&self) -> Selection {
        let first = self.request.selection.clone().unwrap_or_default();
        let renamed = |pattern: &String| match pattern.trim().split('/').collect::<Vec<_>>()[..] {
            [kind, namespace, name] => format!("{kind}/{}/{name}", self.renamed(namespace)),
            _ => pattern.clone(),
        };
        let named = self.namespaces.iter().filter(|_| !first.all_namespaces);
        Selection {
            namespaces: BTreeSet::from_iter(named.map(|it| self.renamed(it).to_owned())).into_iter().collect(),
            include_objects: first.include_objects.iter().map(renamed).collect(),
            clusters: Vec::new(),
            selector: String::new(),
            accept: Vec::new(),
            ..first
        }
    }

    /// The Clusters to name. None are, if the namespaces hold nothing else: then unused classes go back too.
    fn choice(&self, whole: &Graph) -> Result<Vec<String>, Status> {
        let clusters = whole.nodes.iter().filter(|node| node.key.is_cluster() && self.has(node));
        let clusters = Vec::from_iter(clusters.map(|node| format!("{}/{}", node.key.namespace, node.key.name)));
        if clusters.is_empty() {
            return Err(refusal("none of the move's Clusters is on its target any more".into(), ""));
        }
        let is_foreign_root =
            |(at, node): (usize, &Node)| node.tenants == [at] && node.fate == Fate::Moved && !self.has(node);
        Ok(if whole.nodes.iter().enumerate().any(is_foreign_root) { clusters } else { Vec::new() })
    }

    /// The blockers that the way back need not mind.
    fn excuses(&self, graph: &Graph) -> Vec<Code> {
        // The source's providers have run these objects, however old they are.
        let mut codes = vec![Code::ProviderOlder];
        // The copies bear the marks of the tool that applied the originals.
        let accepted = self.request.selection.as_ref().and_then(|it| Accepted::parse(&it.accept).ok());
        codes.extend(accepted.filter(|it| it.has(&Code::GitopsManaged)).map(|_| Code::GitopsManaged));
        // What was moved was provisioned then. A Machine that the target has begun since must be waited for.
        let moved: HashSet<_> = graph.nodes.iter().filter(|node| self.has(node)).map(|node| &node.key).collect();
        let mut unprovisioned = graph.findings.iter().filter(|finding| finding.code() == Code::NotProvisioned);
        if unprovisioned.all(|finding| finding.object.as_ref().is_some_and(|key| moved.contains(key))) {
            codes.push(Code::NotProvisioned);
        }
        codes
    }

    /// The renaming, turned round, for the namespaces that the move back takes something from.
    fn old_namespaces(&self, graph: &Graph) -> Result<Renaming, Status> {
        let selected = graph.nodes.iter().filter(|node| node.is_selected());
        let present: HashSet<&str> = selected.map(|node| node.key.namespace.as_str()).collect();
        let mut old_names = Renaming::new();
        for old in BTreeSet::from_iter(self.renaming.keys().map(String::as_str).chain(self.namespaces.iter().copied()))
        {
            let new = self.renamed(old);
            if let Some(other) = present.contains(new).then(|| old_names.insert(new.into(), old.into())).flatten() {
                let message = format!("the move has joined the namespaces {other} and {old} in {new}");
                return Err(refusal(message, "move the Clusters of each back with --cluster and --to-namespace"));
            }
        }
        old_names.retain(|new, old| new != old);
        Ok(old_names)
    }
}

fn refusal(message: String, remedy: &str) -> Status {
    Failure::new(Code::NotRevertible, message, remedy).into()
}
