//! Chosen Clusters, groups and waves.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;
use crate::{Choice, Key};

/// Clusters that share a class, a template and a ClusterResourceSet. Each has a Machine and a binding.
fn fleet(names: &[&str]) -> World {
    let mut world = World::new(Contract::V1Beta2);
    let template = world.reference("DevClusterTemplate a/template");
    world.add_with("ClusterClass a/class", &[], json!({"spec": {"templateRef": template}}));
    world.add("DevClusterTemplate a/template", &["ClusterClass a/class"]);
    world.add("ClusterResourceSet a/set", &[]);
    world.add("ConfigMap a/addon", &["ClusterResourceSet a/set"]);
    for name in names {
        let cluster = format!("Cluster a/{name}");
        let mut fields = world.using("ClusterClass a/class");
        fields["metadata"]["labels"]["name"] = (*name).into();
        world.add_with(&cluster, &[], fields);
        world.add(&format!("Machine a/{name}"), &[&cluster]);
        let binding = format!("ClusterResourceSetBinding a/{name}");
        world.add_with(&binding, &["ClusterResourceSet a/set"], json!({"spec": {"clusterName": name}}));
    }
    world
}

fn choosing(names: &[&str]) -> Scope {
    let choice = Choice { names: names.iter().map(|name| Key::cluster("", name)).collect(), selector: None };
    Scope { choice, ..scope(&["a"]) }
}

fn fates<const N: usize>(graph: &Graph, ids: [&str; N]) -> [Fate; N] {
    ids.map(|id| node(graph, id).map_or(Fate::LeftBehind, |node| node.fate))
}

fn blockers(graph: &Graph) -> Vec<String> {
    let about = |it: &crate::Finding| it.object.as_ref().map(|key| format!(" {}", key.name)).unwrap_or_default();
    graph.findings.iter().filter(|it| it.blocks()).map(|it| it.reason.clone() + &about(it)).collect()
}

fn drawing_on(pool: &str) -> Value {
    let kind = parts(pool).0;
    json!({"spec": {"addressesFromPools": [{"apiGroup": "ipam.cluster.x-k8s.io", "kind": kind, "name": parts(pool).2}]}})
}

#[test]
fn what_is_shared_is_copied_and_what_is_the_others_stays() {
    let graph = fleet(&["one", "two"]).graph_of(&choosing(&["one"]));
    assert_selects(
        &graph,
        &[
            ("Cluster a/one", Reason::Root, Fate::Moved),
            ("Machine a/one", Reason::Owned, Fate::Moved),
            ("ClusterResourceSetBinding a/one", Reason::Owned, Fate::Moved),
            ("ClusterClass a/class", Reason::Root, Fate::Copied),
            ("DevClusterTemplate a/template", Reason::Owned, Fate::Copied),
            ("ClusterResourceSet a/set", Reason::Root, Fate::Copied),
            ("ConfigMap a/addon", Reason::Owned, Fate::Copied),
        ],
    );
    assert_eq!((node(&graph, "Machine a/two").unwrap().reason, graph.findings.len()), (Reason::NotChosen, 0));
}

#[test]
fn what_is_shared_leaves_with_its_last_user_and_what_nobody_uses_stays() {
    let mut world = fleet(&["one"]);
    world.add("Cluster a/plain", &[]);
    world.add("ClusterClass a/unused", &[]);
    let graph = world.graph_of(&choosing(&["one"]));
    let ids = ["ClusterClass a/class", "ConfigMap a/addon", "ClusterClass a/unused"];
    assert_eq!(fates(&graph, ids), [Fate::Moved, Fate::Moved, Fate::LeftBehind]);
}

#[test]
fn a_set_serves_the_clusters_that_it_selects_before_it_has_bound_them() {
    let mut world = fleet(&["one", "two"]);
    for name in ["one", "two"] {
        let spec = json!({"spec": {"clusterSelector": {"matchLabels": {"name": name}}}});
        world.add_with(&format!("ClusterResourceSet a/for-{name}"), &[], spec);
    }
    let ids = ["ClusterResourceSet a/for-one", "ClusterResourceSet a/for-two"];
    assert_eq!(fates(&world.graph_of(&choosing(&["one"])), ids), [Fate::Moved, Fate::LeftBehind]);
}

#[test]
fn an_object_that_two_clusters_own_is_copied_without_a_complaint() {
    let mut world = fleet(&["one", "two"]);
    world.add("DevMachineTemplate a/both", &["Cluster a/one", "Cluster a/two"]);
    let graph = world.graph_of(&choosing(&["two"]));
    assert_eq!((fates(&graph, ["DevMachineTemplate a/both"]), graph.findings.len()), ([Fate::Copied], 0));
}

#[test]
fn credentials_travel_only_with_the_clusters_that_name_them() {
    let mut world = fleet(&["one", "two"]);
    for name in ["one", "two"] {
        let identity = format!("DevClusterIdentity {name}");
        world.add(&identity, &[]);
        world.add(&format!("Secret provider/{name}"), &[&identity]);
        let spec = json!({"spec": {"identityRef": {"kind": "DevClusterIdentity", "name": name}}});
        world.add_with(&format!("DevCluster a/{name}"), &[&format!("Cluster a/{name}")], spec);
    }
    world.add("DevClusterIdentity default", &[]);
    let ids = ["Secret provider/one", "Secret provider/two", "DevClusterIdentity default"];
    assert_eq!(fates(&world.graph_of(&choosing(&["one"])), ids), [Fate::Copied, Fate::LeftBehind, Fate::Copied]);
}

#[test]
fn a_labelled_object_follows_its_consumer_and_a_spare_is_never_on_both_sides() {
    let mut world = fleet(&["one", "two"]);
    for name in ["one", "two"] {
        let spec = json!({"spec": {"consumerRef": world.reference(&format!("Machine a/{name}"))}});
        world.add_with(&format!("Ticket a/{name}"), &[], spec);
    }
    world.add("Ticket a/spare", &[]);
    world.add_with("Secret a/labelled", &[], labelled(MOVE));
    let ids = ["Ticket a/one", "Ticket a/two", "Ticket a/spare", "Secret a/labelled"];
    let first = fates(&world.graph_of(&choosing(&["one"])), ids);
    assert_eq!(first, [Fate::Moved, Fate::LeftBehind, Fate::LeftBehind, Fate::Copied]);
    assert_eq!(fates(&world.graph_of(&choosing(&["one", "two"])), ids), [Fate::Moved; 4]);
}

#[test]
fn an_object_under_a_shared_root_goes_with_the_cluster_in_its_label() {
    let mut world = fleet(&["one", "two"]);
    world.add_with("DevChart a/cni", &[], labelled(MOVE_HIERARCHY));
    for name in ["one", "two"] {
        let fields = json!({"metadata": {"labels": {crate::CLUSTER_NAME_LABEL: name}}});
        world.add_with(&format!("DevRelease a/{name}"), &["DevChart a/cni"], fields);
    }
    let ids = ["DevChart a/cni", "DevRelease a/one", "DevRelease a/two"];
    assert_eq!(fates(&world.graph_of(&choosing(&["one"])), ids), [Fate::Copied, Fate::Moved, Fate::LeftBehind]);
}

#[test]
fn names_and_a_selector_add_up_and_each_must_fit() {
    let mut world = fleet(&["one", "two", "three"]);
    let mut scope = choosing(&["one"]);
    scope.choice.selector = "name=two".parse().ok();
    let ids = ["Cluster a/one", "Cluster a/two", "Cluster a/three"];
    assert_eq!(fates(&world.graph_of(&scope), ids), [Fate::Moved, Fate::Moved, Fate::LeftBehind]);

    world.add("Cluster b/one", &[]);
    assert_eq!(blockers(&world.graph_of(&scope)), [""; 0]);
    scope = Scope { namespaces: Namespaces::All, ..choosing(&["one", "four"]) };
    scope.choice.selector = "name=five".parse().ok();
    assert_eq!(
        blockers(&world.graph_of(&scope)),
        ["CLUSTER_NOT_FOUND four", "CLUSTER_AMBIGUOUS one", "CLUSTER_NOT_FOUND"]
    );
}

#[test]
fn clusters_on_one_pool_cannot_be_parted_however_they_draw_on_it() {
    let mut world = fleet(&["a", "b", "c", "d", "e"]);
    world.add_with("InClusterIPPool a/pool", &[], labelled(MOVE_HIERARCHY));
    world.add_with("DevMachine a/a", &["Machine a/a"], drawing_on("InClusterIPPool a/pool"));
    world.add("IPAddress a/c", &["Machine a/c", "InClusterIPPool a/pool"]);
    // A second pool, whose CRD need not be labelled, chains a third Cluster to them.
    world.add("OtherIPPool a/other", &[]);
    for name in ["c", "e"] {
        world.add_with(
            &format!("IPAddressClaim a/{name}"),
            &[&format!("Machine a/{name}")],
            drawing_on("OtherIPPool a/other"),
        );
    }

    let parted = world.graph_of(&choosing(&["a", "b"]));
    assert_eq!(blockers(&parted), ["CLUSTERS_PARTED c", "CLUSTERS_PARTED e"]);
    assert!(parted.findings[0].message.contains("InClusterIPPool a/pool"), "{:?}", parted.findings);
    let together = world.graph_of(&choosing(&["a", "c", "e"]));
    assert_eq!((blockers(&together).len(), fates(&together, ["InClusterIPPool a/pool"])), (0, [Fate::Moved]));
    assert_eq!(fates(&world.graph_of(&choosing(&["b"])), ["InClusterIPPool a/pool"]), [Fate::LeftBehind]);

    let waves = |size| {
        Vec::from_iter(world.graph().waves(size).iter().map(|it| String::from_iter(it.iter().map(|it| &*it.name))))
    };
    assert_eq!(waves(1), ["ace", "b", "d"]);
    assert_eq!(waves(2), ["ace", "bd"]);
    assert_eq!(waves(4), ["aceb", "d"]);
}

#[test]
fn clusters_under_one_owner_cannot_be_parted() {
    let mut world = World::with_cluster();
    world.add_with("DevFleet a/fleet", &[], labelled(MOVE_HIERARCHY));
    world.add("Cluster a/left", &["DevFleet a/fleet"]);
    world.add("Cluster a/right", &["DevFleet a/fleet"]);
    assert_eq!(blockers(&world.graph_of(&choosing(&["left"]))), ["CLUSTERS_PARTED right"]);
    assert_eq!(fates(&world.graph_of(&choosing(&["one"])), ["DevFleet a/fleet"]), [Fate::LeftBehind]);
}

/// Objects get random owners and references among four Clusters, which then leave in a random order.
#[test]
fn clusters_that_leave_one_by_one_take_everything_and_nothing_that_is_still_needed() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut names = ["w", "x", "y", "z"];
        let mut world = fleet(&names);
        let mut ids = Vec::from_iter(names.map(|name| format!("Machine a/{name}")));
        for number in 0..12 {
            let mut pick = || ids[random.usize(..ids.len())].clone();
            let owners = [pick(), pick()];
            let named = pick();
            let owners = Vec::from_iter(owners.iter().take(random.usize(1..=2)).map(String::as_str));
            let reference = (named.starts_with("Dev") && random.bool()).then(|| world.reference(&named));
            ids.push(format!("DevMachineTemplate a/t{number}"));
            world.add_with(&ids[ids.len() - 1], &owners, json!({"spec": {"infrastructureRef": reference}}));
        }
        random.shuffle(&mut names);
        let everything = world.facts.len();
        let mut arrived = BTreeSet::new();
        for name in names {
            let graph = world.graph_of(&choosing(&[name]));
            assert_eq!(blockers(&graph), [""; 0], "seed {seed}");
            for node in &graph.nodes {
                for needed in node.edges.iter().filter(|edge| !edge.is_ownership()).map(|edge| &graph.nodes[edge.to]) {
                    assert!(
                        !node.is_selected() || needed.is_selected(),
                        "seed {seed}: the target lacks {}",
                        needed.key
                    );
                    assert!(node.fate == Fate::Moved || needed.fate != Fate::Moved, "seed {seed}: {} left", needed.key);
                }
            }
            arrived.extend(graph.nodes.iter().filter(|node| node.is_selected()).map(|node| node.key.clone()));
            let moved = BTreeSet::from_iter(graph.nodes.iter().filter(|it| it.fate == Fate::Moved).map(|it| &it.uid));
            world.facts.retain(|object| !moved.contains(&object.uid));
            world.facts.iter_mut().for_each(|object| object.owners.retain(|owner| !moved.contains(&owner.uid)));
        }
        assert_eq!((arrived.len(), world.facts.len()), (everything, 0), "seed {seed}");
    }
}
