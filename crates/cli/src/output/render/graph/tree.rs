//! The graph as a tree in which every object appears once, under its first owner.

use ferry_api::discovery::{EdgeKind, Fate, Node, StreamGraphResponse};

use super::nodes::{fate_and_reason, links, name};
use crate::output::render::text::{count, finding};

/// Deeper levels are numbered instead of indented, which keeps the output linear in the number of nodes.
const DEEPEST_INDENT: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Every object.
    Full,
    /// Of siblings of one kind, only the first.
    Folded,
}

/// One line to come: a node, and how many siblings of its kind are folded into it.
struct Entry {
    node: usize,
    folded: usize,
    depth: usize,
    is_last: bool,
}

pub fn tree(graph: &StreamGraphResponse, detail: Detail) -> Vec<String> {
    let nodes = &graph.nodes;
    let owners = owners(nodes);
    let parents = without_cycles(owners.iter().map(|owners| owners.first().copied()).collect());
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); nodes.len()]);
    for (node, parent) in parents.iter().enumerate() {
        parent.map_or(&mut roots, |parent| &mut children[parent]).push(node);
    }

    let mut lines = Vec::new();
    let mut pending = entries(nodes, &roots, 0, detail);
    // For each ancestor below the root, whether more of its siblings follow.
    let mut rails: Vec<bool> = Vec::new();
    while let Some(Entry { node, folded, depth, is_last }) = pending.pop() {
        rails.truncate(depth.saturating_sub(1));
        let mut line: String =
            rails.iter().take(DEEPEST_INDENT).map(|&more| if more { "│  " } else { "   " }).collect();
        if depth > 0 {
            line += if is_last { "└─ " } else { "├─ " };
            if rails.len() > DEEPEST_INDENT {
                line += &format!("(level {depth}) ");
            }
            rails.push(!is_last);
        }
        line += &name(&nodes[node]);
        if detail == Detail::Full {
            line += &format!("  [{}]", fate_and_reason(&nodes[node]));
            let others = owners[node].iter().filter(|&&owner| Some(owner) != parents[node]);
            let others: Vec<_> = others.map(|&owner| name(&nodes[owner])).collect();
            if !others.is_empty() {
                line += &format!("  also owned by {}", others.join(", "));
            }
        } else if folded > 0 {
            line += &format!(" and {folded} more");
        }
        lines.push(line);
        pending.extend(entries(nodes, &children[node], depth + 1, detail));
    }
    lines.push(totals(nodes));
    lines.extend(graph.findings.iter().map(finding));
    lines
}

/// Each node's owners. Soft owners count only without real ones, since nearly everything has its Cluster as one.
fn owners(nodes: &[Node]) -> Vec<Vec<usize>> {
    let owners = |links: Vec<(EdgeKind, usize)>| {
        let has_real = links.iter().any(|&(kind, _)| kind == EdgeKind::Owner);
        let wanted = if has_real { EdgeKind::Owner } else { EdgeKind::SoftOwner };
        links.into_iter().filter(|&(kind, _)| kind == wanted).map(|(_, owner)| owner).collect()
    };
    links(nodes).into_iter().map(owners).collect()
}

/// Makes one node of each cycle a root.
fn without_cycles(mut parents: Vec<Option<usize>>) -> Vec<Option<usize>> {
    let mut reached_from = vec![None; parents.len()];
    for start in 0..parents.len() {
        let mut next = Some(start);
        while let Some(node) = next {
            if let Some(earlier) = reached_from[node] {
                if earlier == start {
                    parents[node] = None;
                }
                break;
            }
            reached_from[node] = Some(start);
            next = parents[node];
        }
    }
    parents
}

/// The entries for some siblings, last first, as a stack wants them.
fn entries(nodes: &[Node], siblings: &[usize], depth: usize, detail: Detail) -> Vec<Entry> {
    let kind = |node: usize| nodes[node].object.as_ref().map(|object| &object.kind);
    siblings
        .chunk_by(|&a, &b| detail == Detail::Folded && kind(a) == kind(b))
        .rev()
        .enumerate()
        .map(|(from_end, run)| Entry { node: run[0], folded: run.len() - 1, depth, is_last: from_end == 0 })
        .collect()
}

fn totals(nodes: &[Node]) -> String {
    if nodes.is_empty() {
        return "There is nothing to move.".to_owned();
    }
    let [moved, copied, left] =
        [Fate::Moved, Fate::Copied, Fate::LeftBehind].map(|fate| nodes.iter().filter(|it| it.fate() == fate).count());
    format!("{}: {moved} to move, {copied} to copy, {left} to leave behind.", count(nodes.len(), "object"))
}
