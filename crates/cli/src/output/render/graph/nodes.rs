//! What the tree and the diagrams say of a node alike.

use std::collections::HashMap;

use ferry_api::discovery::{EdgeKind, Node};

use crate::output::render::text::words;

/// For each node, its edges with the position of the node that they point to. Edges that leave the graph are dropped.
pub fn links(nodes: &[Node]) -> Vec<Vec<(EdgeKind, usize)>> {
    let positions: HashMap<_, _> = nodes.iter().enumerate().map(|(position, node)| (&node.uid, position)).collect();
    nodes
        .iter()
        .map(|node| node.edges.iter().filter_map(|edge| Some((edge.kind(), *positions.get(&edge.uid)?))).collect())
        .collect()
}

pub fn name(node: &Node) -> String {
    node.object.as_ref().map_or_else(|| node.uid.clone(), ToString::to_string)
}

/// "moved: owned", or "moved: by the rules of metal3".
pub fn fate_and_reason(node: &Node) -> String {
    let reason = match node.rule.as_str() {
        "" => words(node.reason().as_str_name()),
        flag if flag.starts_with("--") => format!("by {flag}"),
        file => format!("by the rules of {file}"),
    };
    format!("{}: {reason}", words(node.fate().as_str_name()))
}
