//! Decides which selected objects must also stay on the source.

use crate::links::Links;
use crate::narrow::Narrowed;
use crate::{Fate, Reason, Scope};

pub(crate) fn fates(links: &Links<'_>, reasons: &[Reason], narrowed: &Narrowed, scope: &Scope) -> Vec<Fate> {
    let all = || 0..reasons.len();
    let key = |node: usize| &links.facts[node].key;
    let selected = |node: usize| reasons[node].is_selected();
    // A Cluster that was on both sides would have two managers.
    let can_stay = |node: &usize| selected(*node) && !key(*node).is_cluster();

    // So would its Machines and infrastructure, whoever else owns them. Secrets and ConfigMaps have no controller.
    let moving_clusters = all().filter(|&node| selected(node) && key(node).is_cluster());
    let of_moving_cluster =
        links.reachable(moving_clusters.chain(narrowed.own.iter().copied()), |node| links.owned_by(node));
    let follows_owner = |node: &usize| !of_moving_cluster[*node] || key(*node).group.is_empty();

    let out_of_scope = all().filter(|&node| !scope.namespaces.contains(&key(node).namespace));
    let staying_clusters = all().filter(|&node| !selected(node) && key(node).is_cluster());
    let seeds = out_of_scope
        .chain(staying_clusters.flat_map(|node| links.needs(node)))
        .chain(narrowed.shared.iter().copied())
        .filter(can_stay);
    let stays = links.reachable(seeds, |node| {
        let mentioned = links.facts[node].mentions.iter().filter_map(|key| links.named(key));
        links.owned_by(node).filter(follows_owner).chain(links.needs(node)).chain(mentioned).filter(can_stay)
    });

    let fate = |node| match (selected(node), stays[node]) {
        (false, _) => Fate::LeftBehind,
        (true, true) => Fate::Copied,
        (true, false) => Fate::Moved,
    };
    all().map(fate).collect()
}
