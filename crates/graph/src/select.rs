//! Decides which objects belong to a fleet, and why.

use std::collections::HashMap;

use crate::audit::audit;
use crate::fate::fates;
use crate::inseparable::InseparableGroups;
use crate::left_behind::left_behind;
use crate::links::Links;
use crate::narrow::narrow;
use crate::{Edge, EdgeKind, Explanation, Facts, Fate, Graph, MoveLabel, Node, Reason, Scope};

impl Graph {
    /// Builds the graph of some objects. Their order does not matter, and an object may be given twice.
    ///
    /// Besides the objects in the scope, pass those elsewhere that they need, and the Clusters of other namespaces,
    /// which keep their classes on the source.
    pub fn select(facts: Vec<Facts>, scope: &Scope) -> Self {
        Self::explain(facts, scope).0
    }

    /// Like [`Graph::select`], with what a graph has no place for.
    pub fn explain(mut facts: Vec<Facts>, scope: &Scope) -> (Self, Explanation) {
        facts.sort_unstable_by(|a, b| (&a.key, &b.resource_version).cmp(&(&b.key, &a.resource_version)));
        facts.dedup_by(|a, b| a.key == b.key);
        let links = Links::new(&facts);
        let mut reasons = reasons(&links, scope);
        let groups = InseparableGroups::new(&links, &reasons);
        let narrowed = narrow(&links, &mut reasons, &groups, scope);
        let fates = fates(&links, &reasons, &narrowed, scope);
        let findings =
            [audit(&links, &reasons, &fates, scope), left_behind(&links, &reasons, &fates, &narrowed, scope)];
        let findings = [narrowed.findings, findings.concat()].concat();
        let mut nearest_roots = nearest_roots(&links, &reasons);

        let mut positions = vec![None; facts.len()];
        let shown: Vec<usize> = shown(&links, &fates, scope).collect();
        for (position, &node) in shown.iter().enumerate() {
            positions[node] = Some(position);
        }
        let mut companions: HashMap<usize, Vec<usize>> = HashMap::new();
        for (position, &node) in shown.iter().enumerate().filter(|(_, node)| facts[**node].key.is_cluster()) {
            companions.entry(groups.of(node)).or_default().push(position);
        }
        let first_of_group = |node: usize| Some(companions.get(&groups.of(node)).filter(|all| all.len() > 1)?[0]);
        let renumbered = |edge: &Edge| Some(Edge { kind: edge.kind, to: positions[edge.to]? });
        let nodes = shown.iter().map(|&node| Node {
            key: facts[node].key.clone(),
            uid: facts[node].uid.clone(),
            resource_version: facts[node].resource_version.clone(),
            edges: links.edges[node].iter().filter_map(renumbered).collect(),
            tenants: nearest_roots[node].drain(..).filter_map(|root| positions[root]).collect(),
            cohort: first_of_group(node).filter(|_| facts[node].key.is_cluster()),
            reason: reasons[node],
            fate: fates[node],
        });
        (Self { nodes: nodes.collect(), findings }, Explanation::new(&links, &reasons))
    }
}

fn reasons(links: &Links<'_>, scope: &Scope) -> Vec<Reason> {
    let all = || 0..links.facts.len();
    let eligible = |&node: &usize| {
        let object = &links.facts[node];
        object.selectable && (!object.key.is_cluster() || scope.namespaces.contains(&object.key.namespace))
    };
    let roots: Vec<_> = all().map(|node| root_reason(&links.facts[node], scope).filter(|_| eligible(&node))).collect();
    let labelled = |node: &usize| links.facts[*node].label == MoveLabel::Object && eligible(node);

    // An object with the `move` label brings what it needs, but not its dependents.
    let needed_by_labelled = all().filter(labelled).flat_map(|node| links.needs(node)).filter(eligible);
    let next = |node| links.owned_by(node).chain(links.belongings(node)).chain(links.needs(node)).filter(eligible);
    let from_roots = || all().filter(|&node| roots[node].is_some());
    let rooted = links.reachable(from_roots(), next);
    let with_dependents = links.reachable(from_roots().chain(needed_by_labelled), next);

    let reason = |node: usize| {
        let has = |kind| links.edges[node].iter().any(|edge| edge.kind == kind && with_dependents[edge.to]);
        match roots[node] {
            Some(reason) => reason,
            None if labelled(&node) && !rooted[node] => Reason::MoveLabel,
            None if !with_dependents[node] => Reason::NotSelected,
            None if has(EdgeKind::Owner) => Reason::Owned,
            None if has(EdgeKind::SoftOwner) || links.holders(node).any(|it| with_dependents[it]) => Reason::SoftOwned,
            None => Reason::Referenced,
        }
    };
    all().map(reason).collect()
}

fn root_reason(object: &Facts, scope: &Scope) -> Option<Reason> {
    let key = &object.key;
    if (key.is_cluster() || key.is_class() || key.is_resource_set()) && scope.namespaces.contains(&key.namespace) {
        Some(Reason::Root)
    } else if object.label == MoveLabel::Hierarchy {
        Some(Reason::MoveHierarchyLabel)
    } else if scope.include_objects.iter().any(|pattern| pattern.covers(key, &object.kind.plural)) {
        Some(Reason::Included)
    } else {
        scope.everything.then_some(Reason::Included)
    }
}

/// Walks from each root, and stops at other roots, so the work is no larger than the answer.
fn nearest_roots(links: &Links<'_>, reasons: &[Reason]) -> Vec<Vec<usize>> {
    let is_member = |node: &usize| matches!(reasons[*node], Reason::Owned | Reason::SoftOwned | Reason::Referenced);
    let mut nearest_roots = vec![Vec::new(); reasons.len()];
    for root in (0..reasons.len()).filter(|&node| reasons[node].is_root()) {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if nearest_roots[node].last() != Some(&root) {
                nearest_roots[node].push(root);
                let next = links.owned_by(node).chain(links.belongings(node)).chain(links.needs(node));
                pending.extend(next.filter(is_member));
            }
        }
    }
    nearest_roots
}

/// The selected nodes, their neighbours, and what else the namespaces hold of selectable kinds.
fn shown(links: &Links<'_>, fates: &[Fate], scope: &Scope) -> impl Iterator<Item = usize> {
    let selected = |node: usize| fates[node] != Fate::LeftBehind;
    let in_scope = |object: &Facts| object.selectable && scope.namespaces.contains(&object.key.namespace);
    let mut shown: Vec<bool> =
        links.facts.iter().enumerate().map(|(at, object)| selected(at) || in_scope(object)).collect();
    for (node, edges) in links.edges.iter().enumerate() {
        for edge in edges.iter().filter(|edge| selected(node) || selected(edge.to)) {
            shown[node] = true;
            shown[edge.to] = true;
        }
    }
    shown.into_iter().enumerate().filter_map(|(node, shown)| shown.then_some(node))
}
