//! Finds the Clusters that cannot be parted.
//!
//! Two managers of one pool would hand out the same address. An object that owns Clusters would, on each side,
//! create the ones that it misses.

use std::collections::HashMap;

use crate::links::Links;
use crate::{Code, Facts, Finding, Reason};

/// Sets of nodes, each known by its first.
pub(crate) struct InseparableGroups {
    parents: Vec<usize>,
    /// The pools and owners that tie Clusters together.
    bonds: Vec<usize>,
}

impl InseparableGroups {
    pub fn new(links: &Links<'_>, reasons: &[Reason]) -> Self {
        let all = || 0..reasons.len();
        let key = |node: usize| &links.facts[node].key;
        let clusters = || all().filter(|&node| key(node).is_cluster() && reasons[node].is_selected());
        let mut groups = Self { parents: all().collect(), bonds: Vec::new() };

        let owners = |node| links.owners(node).filter(|&it| reasons[it].is_selected() && !key(it).namespace.is_empty());
        let above = links.reachable(clusters(), owners);
        for node in all().filter(|&node| above[node]) {
            for owner in owners(node) {
                groups.join(node, owner);
                groups.bonds.push(owner);
            }
        }

        let is_pool = |node: usize| links.facts[node].is_pool();
        let draws_on = |node: usize| {
            let named = links.facts[node].pools.iter().filter_map(|pool| links.named(pool));
            let pools = links.owners(node).filter(|&it| is_pool(it)).chain(named);
            let onward = links.owned_by(node).chain(links.needs(node)).filter(|&it| !key(it).is_cluster());
            onward.chain(pools).filter(move |_| !is_pool(node))
        };
        let mut pending: Vec<usize> = all().filter(|&node| is_pool(node)).collect();
        let mut drawers: HashMap<usize, Vec<usize>> = HashMap::new();
        if !pending.is_empty() {
            let used = links.reachable(clusters(), draws_on);
            for node in all().filter(|&node| used[node]) {
                draws_on(node).for_each(|drawn| drawers.entry(drawn).or_default().push(node));
            }
        }
        groups.bonds.extend(&pending);
        while let Some(node) = pending.pop() {
            for drawer in drawers.remove(&node).unwrap_or_default() {
                groups.join(node, drawer);
                pending.push(drawer);
            }
        }
        // A parent always comes before its child, so one pass points every node at its first.
        all().for_each(|node| groups.parents[node] = groups.parents[groups.parents[node]]);
        groups
    }

    /// The same number for all Clusters that must move together.
    pub fn of(&self, node: usize) -> usize {
        self.parents[node]
    }

    /// A blocker for each staying Cluster that a chosen one cannot leave.
    pub fn parted(&self, links: &Links<'_>, chosen: &[usize], staying: &[usize]) -> Vec<Finding> {
        let first = |nodes: &[usize]| HashMap::<_, _>::from_iter(nodes.iter().rev().map(|&it| (self.of(it), it)));
        let chosen = first(chosen);
        let bonds = first(&self.bonds);
        let finding = |&node: &usize| {
            let key = |node: usize| &links.facts[node].key;
            let leaver = key(*chosen.get(&self.of(node))?);
            let Facts { key: bond, hands_out, .. } = &links.facts[*bonds.get(&self.of(node))?];
            let why = match hands_out {
                Some(things) => format!("a pool that is managed on both sides would hand out {things} twice"),
                None => "an owner that is on both sides would create the Clusters that it misses".into(),
            };
            let message = format!("it is not chosen, but {bond} ties it to {leaver}: {why}");
            let remedy = format!("add --cluster {}/{}, or leave both", key(node).namespace, key(node).name);
            Some(Finding::blocker(Code::ClustersParted, message, remedy).about(key(node)))
        };
        staying.iter().filter_map(finding).collect()
    }

    fn join(&mut self, a: usize, b: usize) {
        let a = self.first(a);
        let b = self.first(b);
        self.parents[a.max(b)] = a.min(b);
    }

    fn first(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }
}
