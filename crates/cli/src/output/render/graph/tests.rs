use ferry_api::{
    discovery::{Edge, EdgeKind, Fate, Node, Reason, StreamGraphResponse},
    types::{Finding, ObjectRef},
};

use super::*;

fn node(name: &str, owners: &[&str]) -> Node {
    Node {
        object: Some(ObjectRef { kind: "K".into(), namespace: "n".into(), name: name.into(), group: String::new() }),
        uid: name.into(),
        edges: owners.iter().map(|&uid| Edge { kind: EdgeKind::Owner.into(), uid: uid.into() }).collect(),
        reason: Reason::Owned.into(),
        fate: Fate::Moved.into(),
        ..Node::default()
    }
}

fn graph(nodes: impl IntoIterator<Item = Node>) -> StreamGraphResponse {
    StreamGraphResponse { nodes: nodes.into_iter().collect(), ..StreamGraphResponse::default() }
}

fn family() -> StreamGraphResponse {
    graph([node("a", &["gone"]), node("b", &["a"]), node("c", &["a"]), node("d", &["b", "c"])])
}

#[test]
fn a_node_with_two_owners_appears_once_and_names_the_other() {
    let expected = [
        "K n/a  [moved: owned]",
        "├─ K n/b  [moved: owned]",
        "│  └─ K n/d  [moved: owned]  also owned by K n/c",
        "└─ K n/c  [moved: owned]",
        "4 objects: 4 to move, 0 to copy, 0 to leave behind.",
    ];
    assert_eq!(tree(&family(), Detail::Full), expected);
}

#[test]
fn a_folded_tree_counts_siblings_of_one_kind() {
    assert_eq!(tree(&family(), Detail::Folded)[..3], ["K n/a", "└─ K n/b and 1 more", "   └─ K n/d"]);
}

#[test]
fn a_cycle_is_opened_at_one_of_its_members() {
    let cyclic = graph([node("a", &["b"]), node("b", &["c"]), node("c", &["b"]), node("d", &["d"])]);
    let expected = [
        "K n/b  [moved: owned]  also owned by K n/c",
        "├─ K n/a  [moved: owned]",
        "└─ K n/c  [moved: owned]",
        "K n/d  [moved: owned]  also owned by K n/d",
    ];
    assert_eq!(tree(&cyclic, Detail::Full)[..4], expected);
}

#[test]
fn a_long_chain_needs_neither_a_deep_stack_nor_long_lines() {
    let chain = graph((0..50_000).map(|n| node(&n.to_string(), &[&(n + 1).to_string()])));
    let lines = tree(&chain, Detail::Full);
    assert_eq!(lines.len(), 50_001);
    assert!(lines.iter().all(|line| line.len() < 200));
}

#[test]
fn names_and_findings_cannot_break_out_of_a_diagram() {
    let mut odd = graph([node("a\"]\n<b>\\", &[]), node("b", &["a\"]\n<b>\\"])]);
    odd.findings.push(Finding { message: "x\n%%{init}%%".into(), ..Finding::default() });

    let dot = dot(&odd);
    assert_eq!(dot[3], r#"  n0 [label="K n/a\"] <b>\\\nmoved: owned"];"#);
    assert_eq!(dot[5..], ["  n0 -> n1;", "  // warning: x %%{init}%%", "}"]);

    let mermaid = mermaid(&odd);
    assert_eq!(mermaid[1], r#"  n0["K n/a#34;#93; #60;b#62;#92;<br>moved: owned"]"#);
    assert_eq!(mermaid[3..], ["  n0 --> n1", "  %% warning: x #37;#37;{init}#37;#37;"]);
}
