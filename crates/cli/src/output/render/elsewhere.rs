//! Where else to look, when a command has found nothing.

use std::collections::BTreeSet;

use ferry_api::discovery::Selection;
use ferry_cluster::DEFAULT_STATE_NAMESPACE;

use super::text::some_of;
use crate::args::{Globals, ManagerFlags, given, placement::Placement};

/// The namespaces that have Clusters, if they could be listed.
type Namespaces = Option<BTreeSet<String>>;

/// For a selection that has no Cluster.
pub fn clusters(selection: &Selection, on_source: Namespaces, on_target: Namespaces) -> Vec<String> {
    let is_selected = |namespace: &&String| selection.all_namespaces || selection.namespaces.contains(namespace);
    let unselected = Vec::from_iter(on_source.iter().flatten().filter(|namespace| !is_selected(namespace)));
    let takes_every_cluster = selection.clusters.is_empty() && selection.selector.is_empty();
    let mut lines = Vec::new();
    if !unselected.is_empty() {
        lines.push(format!(
            "note: the source has Clusters in {}; choose with -n, or take all with -A",
            some_of(&unselected)
        ));
    } else if on_source.is_none() && !selection.all_namespaces {
        lines.push("note: no Cluster was found there; -n looks in another namespace, and -A in all".into());
    } else if on_source.as_ref().map_or(takes_every_cluster, BTreeSet::is_empty) {
        lines.push("note: no namespace of the source has a Cluster; check that it is the right cluster".into());
    }
    let arrived = Vec::from_iter(on_target.iter().flatten().filter(is_selected));
    if !arrived.is_empty() {
        let namespaces = some_of(&arrived);
        lines.push(format!("note: the target has Clusters in {namespaces}; they may have been moved already, or source and target are swapped"));
    }
    lines
}

/// For an empty list of the mover's operations.
pub fn operations(placement: &Placement) -> Vec<String> {
    let Placement::Embedded { target, state_namespace, .. } = placement else {
        return vec![
            "note: a deployed mover lists only its own operations, and of those the ones that you may see".into(),
        ];
    };
    let namespace = state_namespace.as_deref().unwrap_or(DEFAULT_STATE_NAMESPACE);
    let mut lines =
        vec![format!("note: Ferry looked in the namespace {namespace}; --state-namespace looks in another")];
    if target.is_none() {
        lines.push("note: a move or a restore is recorded on its target; --to-kubeconfig looks there too".into());
    }
    lines
}

/// For an empty list of runtimes, or of their operations.
pub fn runtimes(flags: &ManagerFlags, globals: &Globals) -> String {
    let import = "a Runtime that another broker made is listed only after `ferry runtime import`";
    if !globals.servers.is_empty() {
        return format!("note: {import}");
    }
    let namespace = given(&flags.state_namespace).unwrap_or(DEFAULT_STATE_NAMESPACE);
    format!("note: Ferry looked in the namespace {namespace}; --state-namespace looks in another, and {import}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hint_claims_only_what_was_listed() {
        let fleet = Selection { namespaces: vec!["fleet".into()], ..Selection::default() };
        let all = Selection { all_namespaces: true, ..Selection::default() };
        let chosen = Selection { clusters: vec!["a".into()], ..all.clone() };
        let listed = |names: &[&str]| Some(names.iter().map(ToString::to_string).collect());
        for (selection, on_source, on_target, expected) in [
            (&fleet, listed(&["a", "b"]), listed(&["c"]), &["the source has Clusters in a, b;"][..]),
            (&fleet, None, None, &["-n looks in another namespace"]),
            (&fleet, listed(&[]), listed(&["c", "fleet"]), &["no namespace of", "the target has Clusters in fleet;"]),
            (&all, None, None, &["no namespace of the source"]),
            (&chosen, None, None, &[]),
            (&fleet, listed(&["fleet"]), None, &[]),
        ] {
            let lines = clusters(selection, on_source, on_target);
            assert_eq!(lines.len(), expected.len(), "{lines:?}");
            assert!(lines.iter().zip(expected).all(|(line, text)| line.contains(text)), "{lines:?}");
        }
    }
}
