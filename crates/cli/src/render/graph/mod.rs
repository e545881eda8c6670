//! An object graph as a tree, DOT or Mermaid. A whole graph is a `StreamGraphResponse` with all chunks joined.

mod diagram;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashMap;

use ferry_api::discovery::{EdgeKind, Node};

pub use self::{
    diagram::{dot, mermaid},
    tree::{Detail, tree},
};
use super::text::words;

/// For each node, its edges with the position of the node that they point to. Edges that leave the graph are dropped.
fn links(nodes: &[Node]) -> Vec<Vec<(EdgeKind, usize)>> {
    let positions: HashMap<_, _> = nodes.iter().enumerate().map(|(position, node)| (&node.uid, position)).collect();
    nodes
        .iter()
        .map(|node| node.edges.iter().filter_map(|edge| Some((edge.kind(), *positions.get(&edge.uid)?))).collect())
        .collect()
}

fn name(node: &Node) -> String {
    node.object.as_ref().map_or_else(|| node.uid.clone(), ToString::to_string)
}

/// "moved: owned", or "moved: by the rules of metal3".
fn fate_and_reason(node: &Node) -> String {
    let reason = match node.rule.as_str() {
        "" => words(node.reason().as_str_name()),
        flag if flag.starts_with("--") => format!("by {flag}"),
        file => format!("by the rules of {file}"),
    };
    format!("{}: {reason}", words(node.fate().as_str_name()))
}
