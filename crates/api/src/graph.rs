//! A graph as a stream of chunks, and back.

use std::collections::HashMap;
use std::sync::Arc;

use ferry_graph::{Edge, EdgeKind, Fate, Graph, Node, Reason};

use crate::discovery::{self as wire, GraphHeader, StreamGraphResponse};

/// Keeps a chunk far below the 4 MiB that gRPC clients accept by default.
const CHUNK_LENGTH: usize = 500;

const EDGE_KINDS: [(EdgeKind, wire::EdgeKind); 3] = [
    (EdgeKind::Owner, wire::EdgeKind::Owner),
    (EdgeKind::SoftOwner, wire::EdgeKind::SoftOwner),
    (EdgeKind::Reference, wire::EdgeKind::Reference),
];
const FATES: [(Fate, wire::Fate); 3] =
    [(Fate::Moved, wire::Fate::Moved), (Fate::Copied, wire::Fate::Copied), (Fate::LeftBehind, wire::Fate::LeftBehind)];
const REASONS: [(Reason, wire::Reason); 9] = [
    (Reason::Root, wire::Reason::Root),
    (Reason::MoveHierarchyLabel, wire::Reason::MoveHierarchyLabel),
    (Reason::MoveLabel, wire::Reason::MoveLabel),
    (Reason::Included, wire::Reason::Included),
    (Reason::Owned, wire::Reason::Owned),
    (Reason::SoftOwned, wire::Reason::SoftOwned),
    (Reason::Referenced, wire::Reason::Referenced),
    (Reason::NotSelected, wire::Reason::NotSelected),
    (Reason::NotChosen, wire::Reason::NotChosen),
];

/// A stream that does not add up to a graph.
#[derive(Debug, thiserror::Error)]
#[error("the discovery service sent a graph with {0}")]
pub struct BrokenGraph(&'static str);

/// The chunks of a graph. Each is built only when the reader is ready for it.
pub fn graph_chunks(header: GraphHeader, graph: Graph) -> impl Iterator<Item = StreamGraphResponse> {
    shared_graph_chunks(header, Arc::new(graph))
}

/// The same for a graph that has many readers.
pub fn shared_graph_chunks(header: GraphHeader, graph: Arc<Graph>) -> impl Iterator<Item = StreamGraphResponse> {
    let header = GraphHeader { node_count: graph.nodes.len() as u32, ..header };
    let for_nodes = graph.clone();
    let node_chunks = (0..graph.nodes.len()).step_by(CHUNK_LENGTH).map(move |start| {
        let nodes = &for_nodes.nodes;
        let chunk = nodes[start..].iter().take(CHUNK_LENGTH);
        StreamGraphResponse { nodes: chunk.map(|node| to_wire(node, nodes)).collect(), ..Default::default() }
    });
    let finding_chunks = (0..graph.findings.len()).step_by(CHUNK_LENGTH).map(move |start| {
        let chunk = graph.findings[start..].iter().take(CHUNK_LENGTH);
        StreamGraphResponse { findings: chunk.cloned().map(Into::into).collect(), ..Default::default() }
    });
    let first = StreamGraphResponse { header: Some(header), ..Default::default() };
    std::iter::once(first).chain(node_chunks).chain(finding_chunks)
}

/// Puts the chunks of a whole stream together again.
pub fn assemble_graph(chunks: Vec<StreamGraphResponse>) -> Result<(GraphHeader, Graph), BrokenGraph> {
    let mut header = None;
    let mut nodes = Vec::new();
    let mut findings = Vec::new();
    for chunk in chunks {
        header = header.or(chunk.header);
        nodes.extend(chunk.nodes);
        findings.extend(chunk.findings.into_iter().map(Into::into));
    }
    let header = header.ok_or(BrokenGraph("no header"))?;
    if nodes.len() != header.node_count as usize {
        return Err(BrokenGraph("nodes missing"));
    }
    let positions: HashMap<&str, usize> = nodes.iter().enumerate().map(|(at, node)| (node.uid.as_str(), at)).collect();
    let nodes = nodes.iter().map(|node| from_wire(node, &positions)).collect::<Option<_>>();
    Ok((header, Graph { nodes: nodes.ok_or(BrokenGraph("an unknown node or value"))?, findings }))
}

fn to_wire(node: &Node, all: &[Node]) -> wire::Node {
    let edge = |edge: &Edge| wire::Edge { kind: encode(&EDGE_KINDS, edge.kind), uid: all[edge.to].uid.clone() };
    wire::Node {
        object: Some((&node.key).into()),
        uid: node.uid.clone(),
        resource_version: node.resource_version.clone(),
        edges: node.edges.iter().map(edge).collect(),
        tenants: node.tenants.iter().map(|&tenant| all[tenant].uid.clone()).collect(),
        cohort: node.cohort.map(|first| all[first].uid.clone()).unwrap_or_default(),
        reason: encode(&REASONS, node.reason),
        fate: encode(&FATES, node.fate),
        rule: String::new(),
    }
}

fn from_wire(node: &wire::Node, positions: &HashMap<&str, usize>) -> Option<Node> {
    let position = |uid: &String| positions.get(uid.as_str()).copied();
    let edge = |edge: &wire::Edge| Some(Edge { kind: decode(&EDGE_KINDS, edge.kind())?, to: position(&edge.uid)? });
    Some(Node {
        key: node.object.clone()?.into(),
        uid: node.uid.clone(),
        resource_version: node.resource_version.clone(),
        edges: node.edges.iter().map(edge).collect::<Option<_>>()?,
        tenants: node.tenants.iter().map(position).collect::<Option<_>>()?,
        cohort: position(&node.cohort),
        reason: decode(&REASONS, node.reason())?,
        fate: decode(&FATES, node.fate())?,
    })
}

fn encode<D: PartialEq, W: Copy + Into<i32>>(table: &[(D, W)], value: D) -> i32 {
    table.iter().find(|(domain, _)| *domain == value).expect("the table lists every variant").1.into()
}

fn decode<D: Copy, W: PartialEq>(table: &[(D, W)], value: W) -> Option<D> {
    table.iter().find(|(_, wire)| *wire == value).map(|(domain, _)| *domain)
}

#[cfg(test)]
mod tests {
    use ferry_graph::{Finding, Key};

    use super::*;

    fn chain(length: usize) -> Graph {
        let node = |at: usize| Node {
            key: Key::new("", "ConfigMap", "fleet", &format!("c{at:05}")),
            uid: format!("uid-{at}"),
            resource_version: at.to_string(),
            edges: vec![Edge { kind: EDGE_KINDS[at % 3].0, to: length - 1 - at }],
            tenants: vec![0],
            cohort: at.checked_sub(1),
            reason: REASONS[at % REASONS.len()].0,
            fate: FATES[at % 3].0,
        };
        let findings = vec![Finding::blocker("A", "b", "c").about(&node(0).key), Finding::warning("D", "e", "")];
        Graph { nodes: (0..length).map(node).collect(), findings }
    }

    #[test]
    fn a_graph_of_several_chunks_survives_the_stream() {
        let graph = chain(2 * CHUNK_LENGTH + 1);
        let chunks: Vec<_> = graph_chunks(GraphHeader::default(), graph.clone()).collect();
        assert_eq!(chunks.len(), 5);
        assert_eq!(assemble_graph(chunks).unwrap().1, graph);
    }

    #[test]
    fn a_stream_that_ends_early_is_no_graph() {
        let chunks = graph_chunks(GraphHeader::default(), chain(CHUNK_LENGTH + 1)).take(2).collect();
        assert!(assemble_graph(chunks).unwrap_err().to_string().contains("nodes missing"));
    }
}
