//! DOT and Mermaid. Arrows run from an owner to its dependent, and from an object to what its spec names.

use ferry_api::discovery::{EdgeKind, Fate, StreamGraphResponse};

use super::nodes::{fate_and_reason, links, name};
use crate::output::render::text::{clean, finding};

pub fn dot(graph: &StreamGraphResponse) -> Vec<String> {
    let mut lines = ["digraph ferry {", "  rankdir=LR;", "  node [shape=box];"].map(String::from).to_vec();
    for (id, node) in graph.nodes.iter().enumerate() {
        let style = match node.fate() {
            Fate::Copied => ", style=rounded",
            Fate::LeftBehind => ", style=dashed",
            Fate::Moved | Fate::Unspecified => "",
        };
        lines.push(format!(r#"  n{id} [label="{}\n{}"{style}];"#, dot_text(&name(node)), fate_and_reason(node)));
    }
    lines.extend(arrows(graph).map(|(from, to, kind)| match kind {
        EdgeKind::SoftOwner => format!("  n{from} -> n{to} [style=dashed];"),
        EdgeKind::Reference => format!("  n{from} -> n{to} [style=dotted];"),
        EdgeKind::Owner | EdgeKind::Unspecified => format!("  n{from} -> n{to};"),
    }));
    lines.extend(graph.findings.iter().map(|it| format!("  // {}", clean(&finding(it)))));
    lines.push("}".to_owned());
    lines
}

pub fn mermaid(graph: &StreamGraphResponse) -> Vec<String> {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (id, node) in graph.nodes.iter().enumerate() {
        lines.push(format!(r#"  n{id}["{}<br>{}"]"#, mermaid_text(&name(node)), fate_and_reason(node)));
    }
    lines.extend(arrows(graph).map(|(from, to, kind)| match kind {
        EdgeKind::SoftOwner => format!("  n{from} -.-> n{to}"),
        EdgeKind::Reference => format!("  n{from} -.->|names| n{to}"),
        EdgeKind::Owner | EdgeKind::Unspecified => format!("  n{from} --> n{to}"),
    }));
    // Mermaid obeys a `%%{…}%%` directive even inside a comment.
    lines.extend(graph.findings.iter().map(|it| format!("  %% {}", clean(&finding(it)).replace('%', "#37;"))));
    lines
}

fn arrows(graph: &StreamGraphResponse) -> impl Iterator<Item = (usize, usize, EdgeKind)> {
    links(&graph.nodes).into_iter().enumerate().flat_map(|(node, links)| {
        links.into_iter().map(move |(kind, other)| match kind {
            EdgeKind::Reference => (node, other, kind),
            _ => (other, node, kind),
        })
    })
}

fn dot_text(text: &str) -> String {
    clean(text).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}

fn mermaid_text(text: &str) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " ./-".contains(c) { c.to_string() } else { format!("#{};", u32::from(c)) }
    };
    clean(text).chars().map(escape).collect()
}
