//! Keeps a graph within its namespaces, for a caller who has no rights beyond them.

use ferry_graph::{CLUSTERCTL_LABEL, Code, Definition, Edge, Facts, Finding, Graph, Namespaces, Node, Pattern};

const REMEDY: &str = "have a user with cluster-wide rights do this, or see that the target has what is needed";

/// Says what a confined graph may lack.
pub(crate) fn warnings(facts: &[Facts], namespaces: &Namespaces) -> Vec<Finding> {
    let inside = facts.iter().filter(|object| namespaces.contains(&object.key().namespace));
    let mut outside = Vec::from_iter(inside.flat_map(Facts::needs).filter(|key| !namespaces.contains(&key.namespace)));
    outside.sort_unstable();
    outside.dedup();
    let general = "nothing outside the namespaces is included, such as cluster-scoped identities and their Secrets";
    let needed =
        |key| Finding::warning(Code::Confined, "it is needed, but lies outside the namespaces", REMEDY).about(key);
    [Finding::warning(Code::Confined, general, REMEDY)].into_iter().chain(outside.into_iter().map(needed)).collect()
}

/// Blocks an option that names only kinds that cannot be selected.
pub(crate) fn refusal(pattern: &Pattern, definitions: &[Definition]) -> Option<Finding> {
    let named = || definitions.iter().filter(|definition| pattern.is_of(&definition.kind));
    let kind = &named().next()?.kind;
    let message =
        format!("{kind} cannot be included in a confined selection: its CRD lacks the label {CLUSTERCTL_LABEL}");
    named().all(|it| !it.selectable).then(|| Finding::blocker(Code::KindNotPermitted, message, REMEDY))
}

/// Drops the Clusters of other namespaces, which were read so that the classes they use are kept.
pub(crate) fn confine(Graph { nodes, mut findings }: Graph, namespaces: &Namespaces) -> Graph {
    let is_inside = |node: &Node| namespaces.contains(&node.key.namespace);
    let mut free = 0..;
    let positions = Vec::from_iter(nodes.iter().map(|node| if is_inside(node) { free.next() } else { None }));
    let renumbered = |node: Node| Node {
        edges: node.edges.iter().filter_map(|edge| Some(Edge { to: positions[edge.to]?, ..*edge })).collect(),
        tenants: node.tenants.iter().filter_map(|&tenant| positions[tenant]).collect(),
        cohort: node.cohort.and_then(|first| positions[first]),
        ..node
    };
    findings.retain(|finding| finding.object.as_ref().is_none_or(|key| namespaces.contains(&key.namespace)));
    Graph { nodes: nodes.into_iter().filter(is_inside).map(renumbered).collect(), findings }
}
