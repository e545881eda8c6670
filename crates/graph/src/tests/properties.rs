//! What holds for any graph, cycles included.

use std::collections::{HashMap, HashSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{CONTRACTS, MOVE, MOVE_HIERARCHY, World, labelled, parts, scope};
use crate::{Contract, EdgeKind, Fate, Graph, Namespaces, Scope};

const KINDS: &[&str] = &[
    "Cluster",
    "Cluster",
    "ClusterClass",
    "ClusterResourceSet",
    "ClusterResourceSetBinding",
    "DevClusterIdentity",
    "Gadget",
    "Machine",
    "Secret",
    "Ticket",
];

/// Names come from a small set, so that soft owners often exist.
#[derive(Clone, Debug)]
struct Sketch {
    id: String,
    owners: Vec<Index>,
    reference: Index,
    /// The name of its class or its Cluster.
    tie: u8,
    label: &'static str,
}

#[derive(Clone, Debug)]
struct Sample {
    contract: Contract,
    sketches: Vec<Sketch>,
    scope: Scope,
}

impl Sample {
    fn world(&self) -> World {
        let mut world = World::new(self.contract);
        let id = |index: &Index| index.get(&self.sketches).id.as_str();
        for sketch in &self.sketches {
            let mut fields = labelled(sketch.label);
            fields["spec"] = match parts(&sketch.id).0 {
                "Cluster" => world.using(&format!("ClusterClass a/{}", sketch.tie))["spec"].take(),
                _ => json!({"clusterName": sketch.tie.to_string()}),
            };
            fields["spec"]["infrastructureRef"] = world.reference(id(&sketch.reference));
            world.add_with(&sketch.id, &sketch.owners.iter().map(id).collect::<Vec<_>>(), fields);
        }
        world
    }

    fn graph(&self) -> Graph {
        self.world().graph_of(&self.scope)
    }
}

fn sketch() -> impl Strategy<Value = Sketch> {
    let id = (select(KINDS), select(&["a", "a", "b"][..]), 0..3).prop_map(|(kind, namespace, name)| match kind {
        "DevClusterIdentity" => format!("{kind} {name}"),
        "Secret" => format!("{kind} {namespace}/{name}-ca"),
        _ => format!("{kind} {namespace}/{name}"),
    });
    let label = select(&["plain", "plain", "plain", "plain", MOVE, MOVE_HIERARCHY][..]);
    (id, vec(any::<Index>(), 0..3), any::<Index>(), 0..3_u8, label)
        .prop_map(|(id, owners, reference, tie, label)| Sketch { id, owners, reference, tie, label })
}

fn sample() -> impl Strategy<Value = Sample> {
    let scopes = vec![scope(&["a"]), scope(&["b"]), Scope { namespaces: Namespaces::All, ..Scope::default() }];
    (select(&CONTRACTS[..]), vec(sketch(), 1..30), select(scopes)).prop_map(|(contract, mut sketches, scope)| {
        let mut ids = HashSet::new();
        sketches.retain(|sketch| ids.insert(sketch.id.clone()));
        Sample { contract, sketches, scope }
    })
}

/// The selected hard and soft owners of a node.
fn owners(graph: &Graph, node: usize) -> impl Iterator<Item = (EdgeKind, usize)> {
    let edges = graph.nodes[node].edges.iter().map(|edge| (edge.kind, edge.to));
    edges.filter(|&(kind, to)| kind != EdgeKind::Reference && graph.nodes[to].is_selected())
}

fn closes_a_cycle(graph: &Graph, node: usize, owner: usize) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![owner];
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(owners(graph, next).map(|(_, to)| to));
        }
    }
    seen.contains(&node)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_order_gives_the_same_graph_and_the_same_steps(sample in sample(), seed: u64) {
        let mut world = sample.world();
        let graph = world.graph_of(&sample.scope);
        // Lists overlap, so an object may come twice.
        world.facts.extend_from_within(..1);
        fastrand::Rng::with_seed(seed).shuffle(&mut world.facts);
        let shuffled = world.graph_of(&sample.scope);
        prop_assert_eq!(graph.order(), shuffled.order());
        prop_assert_eq!(graph, shuffled);
    }

    #[test]
    fn every_object_comes_once_and_after_its_owners_unless_they_close_a_cycle(sample in sample()) {
        let graph = sample.graph();
        let steps = graph.order();
        let places: HashMap<usize, usize> = steps.iter().enumerate().map(|(place, step)| (step.node, place)).collect();
        prop_assert_eq!(steps.len(), places.len());
        prop_assert!(graph.nodes.iter().enumerate().all(|(at, node)| node.is_selected() == places.contains_key(&at)));
        prop_assert!(steps.is_sorted_by_key(|step| step.stage));
        for (place, step) in steps.iter().enumerate() {
            prop_assert!(step.after.iter().all(|owner| places[owner] < place));
            for (kind, owner) in owners(&graph, step.node).filter(|(_, owner)| !step.after.contains(owner)) {
                prop_assert!(closes_a_cycle(&graph, step.node, owner));
                // A soft owner has no reference to be added later.
                prop_assert!(kind == EdgeKind::SoftOwner || step.linked_later.contains(&owner));
            }
            prop_assert!(step.linked_later.iter().all(|&owner| closes_a_cycle(&graph, step.node, owner)));
        }
    }

    #[test]
    fn a_cluster_is_never_copied_and_nothing_else_leaves_from_outside_the_namespaces(sample in sample()) {
        for node in sample.graph().nodes {
            let inside = sample.scope.namespaces.contains(&node.key.namespace);
            if node.key.is_cluster() {
                prop_assert_eq!(node.fate, if inside { Fate::Moved } else { Fate::LeftBehind });
            }
            prop_assert!(inside || node.fate != Fate::Moved);
            prop_assert_eq!(node.is_selected(), !node.tenants.is_empty());
        }
    }

    #[test]
    fn an_ownership_that_a_move_would_cut_is_always_a_finding(sample in sample()) {
        let graph = sample.graph();
        for node in &graph.nodes {
            let about = || graph.findings.iter().filter(|finding| finding.object.as_ref() == Some(&node.key));
            for edge in node.edges.iter().filter(|edge| edge.kind == EdgeKind::Owner) {
                match (node.fate, graph.nodes[edge.to].fate) {
                    (Fate::LeftBehind, Fate::Moved) => prop_assert!(about().next().is_some()),
                    (Fate::Moved | Fate::Copied, Fate::LeftBehind) => prop_assert!(about().any(|it| it.blocks())),
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn a_chain_of_fifty_thousand_owners_does_not_overflow_the_stack() {
    const LENGTH: usize = 50_000;
    // The deepest sorts first, so that a walk from it meets the whole chain.
    let ids: Vec<String> = (0..LENGTH).map(|at| format!("Secret a/{at:05}")).chain(["Cluster a/one".into()]).collect();
    let mut world = World::with_cluster();
    ids.windows(2).for_each(|pair| world.add(&pair[0], &[&pair[1]]));
    let graph = Graph::select(world.facts, &scope(&["a"]));
    assert!(graph.order().iter().map(|step| &graph.nodes[step.node].uid).eq(ids.iter().rev()));
}
