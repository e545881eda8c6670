//! Resolves the names and UIDs in a set of facts to edges.

use std::collections::HashMap;

use crate::rules::Relation;
use crate::{Edge, EdgeKind, Facts, Key};

/// Sorted facts with their edges in both directions.
pub(crate) struct Links<'a> {
    pub facts: &'a [Facts],
    pub edges: Vec<Vec<Edge>>,
    /// Hard and soft ownership, reversed: `to` is the dependent.
    pub dependents: Vec<Vec<Edge>>,
    /// By the node that rules say they belong to. They are no dependents: a host outlives its machine.
    belongings: HashMap<usize, Vec<usize>>,
    by_uid: HashMap<&'a str, usize>,
    by_key: HashMap<&'a Key, usize>,
}

impl<'a> Links<'a> {
    pub fn new(facts: &'a [Facts]) -> Self {
        let mut links = Self {
            facts,
            edges: Vec::with_capacity(facts.len()),
            dependents: vec![Vec::new(); facts.len()],
            belongings: HashMap::new(),
            by_uid: facts.iter().enumerate().map(|(at, object)| (object.uid.as_str(), at)).collect(),
            by_key: facts.iter().enumerate().map(|(at, object)| (&object.key, at)).collect(),
        };
        for (at, object) in facts.iter().enumerate() {
            let edges = links.edges_of(object);
            for edge in edges.iter().filter(|edge| edge.is_ownership()) {
                links.dependents[edge.to].push(Edge { kind: edge.kind, to: at });
            }
            links.edges.push(edges);
            for holder in Vec::from_iter(links.holders(at)) {
                links.belongings.entry(holder).or_default().push(at);
            }
        }
        links
    }

    pub fn with_uid(&self, uid: &str) -> Option<usize> {
        self.by_uid.get(uid).copied()
    }

    /// A reference does not say whether its kind is cluster-scoped, so both readings are tried.
    pub fn named(&self, key: &Key) -> Option<usize> {
        let unscoped = || self.by_key.get(&key.in_namespace(""));
        self.by_key.get(key).or_else(unscoped).copied()
    }

    /// What a node cannot work without: its references, and a Cluster's class.
    pub fn needs(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let is_class = |edge: &Edge| edge.kind == EdgeKind::SoftOwner && self.facts[edge.to].key.is_class();
        self.edges[node]
            .iter()
            .filter(move |edge| edge.kind == EdgeKind::Reference || is_class(edge))
            .map(|edge| edge.to)
    }

    /// The owners that a node's owner references name.
    pub fn owners(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.edges[node].iter().filter(|edge| edge.kind == EdgeKind::Owner).map(|edge| edge.to)
    }

    /// The hard and soft dependents of a node.
    pub fn owned_by(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.dependents[node].iter().map(|edge| edge.to)
    }

    /// What rules say that a node belongs to.
    pub fn holders(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.facts[node].named_as(Relation::BelongsTo).filter_map(|key| self.named(key))
    }

    /// What rules say belongs to a node.
    pub fn belongings(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.belongings.get(&node).into_iter().flatten().copied()
    }

    /// Marks the seeds, and every node that `next` leads to from a marked one.
    pub fn reachable<I: IntoIterator<Item = usize>>(
        &self,
        seeds: impl IntoIterator<Item = usize>,
        next: impl Fn(usize) -> I,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.facts.len()];
        let mut pending: Vec<usize> = seeds.into_iter().collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(next(node));
            }
        }
        reached
    }

    fn edges_of(&self, object: &Facts) -> Vec<Edge> {
        let edge = |kind| move |to| Edge { kind, to };
        let owners = object.owners.iter().filter_map(|owner| self.with_uid(&owner.uid)).map(edge(EdgeKind::Owner));
        let soft = object.soft_owners.iter().filter_map(|key| self.named(key)).map(edge(EdgeKind::SoftOwner));
        let needed = object.references.iter().chain(object.named_as(Relation::Needs));
        let named = needed.filter_map(|key| self.named(key)).map(edge(EdgeKind::Reference));
        let mut edges: Vec<Edge> = owners.chain(soft).chain(named).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}
