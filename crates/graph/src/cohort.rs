//! Finds the Clusters that cannot be parted.
//!
//! Two managers of one IP pool would hand out the same address. An object that owns Clusters would, on each side,
//! create the ones that it misses.

use std::collections::HashMap;

use crate::links::Links;
use crate::{Finding, Reason};

/// Sets of nodes, each known by its first.
pub(crate) struct Cohorts {
    parents: Vec<usize>,
    /// The pools and owners that tie Clusters together.
    bonds: Vec<usize>,
}

impl Cohorts {
    pub fn new(links: &Links<'_>, reasons: &[Reason]) -> Self {
        let (all, key) = (|| 0..reasons.len(), |node: usize| &links.facts[node].key);
        let clusters = || all().filter(|&node| key(node).is_cluster() && reasons[node].is_selected());
        let mut cohorts = Self { parents: all().collect(), bonds: Vec::new() };

        let owners = |node| links.owners(node).filter(|&it| reasons[it].is_selected() && !key(it).namespace.is_empty());
        let above = links.reach(clusters(), owners);
        for node in all().filter(|&node| above[node]) {
            for owner in owners(node) {
                cohorts.join(node, owner);
                cohorts.bonds.push(owner);
            }
        }

        let draws_on = |node: usize| {
            let named = links.facts[node].pools.iter().filter_map(|pool| links.named(pool));
            let pools = links.owners(node).filter(|&it| key(it).is_ip_pool()).chain(named);
            let onward = links.owned_by(node).chain(links.needs(node)).filter(|&it| !key(it).is_cluster());
            onward.chain(pools).filter(move |_| !key(node).is_ip_pool())
        };
        let mut pending: Vec<usize> = all().filter(|&node| key(node).is_ip_pool()).collect();
        let mut drawers: HashMap<usize, Vec<usize>> = HashMap::new();
        if !pending.is_empty() {
            let used = links.reach(clusters(), draws_on);
            for node in all().filter(|&node| used[node]) {
                draws_on(node).for_each(|drawn| drawers.entry(drawn).or_default().push(node));
            }
        }
        cohorts.bonds.extend(&pending);
        while let Some(node) = pending.pop() {
            for drawer in drawers.remove(&node).unwrap_or_default() {
                cohorts.join(node, drawer);
                pending.push(drawer);
            }
        }
        // A parent always comes before its child, so one pass points every node at its first.
        all().for_each(|node| cohorts.parents[node] = cohorts.parents[cohorts.parents[node]]);
        cohorts
    }

    /// The same number for all Clusters that must move together.
    pub fn of(&self, node: usize) -> usize {
        self.parents[node]
    }

    /// A blocker for each staying Cluster that a chosen one cannot leave.
    pub fn parted(&self, links: &Links<'_>, chosen: &[usize], staying: &[usize]) -> Vec<Finding> {
        let first = |nodes: &[usize]| HashMap::<_, _>::from_iter(nodes.iter().rev().map(|&it| (self.of(it), it)));
        let (chosen, bonds) = (first(chosen), first(&self.bonds));
        let finding = |&node: &usize| {
            let key = |node: usize| &links.facts[node].key;
            let (leaver, bond) = (key(*chosen.get(&self.of(node))?), key(*bonds.get(&self.of(node))?));
            let why = if bond.is_ip_pool() {
                "a pool that is managed on both sides would hand out addresses twice"
            } else {
                "an owner that is on both sides would create the Clusters that it misses"
            };
            let message = format!("it is not chosen, but {bond} ties it to {leaver}: {why}");
            let remedy = format!("add --cluster {}/{}, or leave both", key(node).namespace, key(node).name);
            Some(Finding::blocker("CLUSTERS_PARTED", message, remedy).about(key(node)))
        };
        staying.iter().filter_map(finding).collect()
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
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
