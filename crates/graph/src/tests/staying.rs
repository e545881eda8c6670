//! What is said of the objects that stay, where no rule knows their kind.

use serde_json::{Value, json};

use super::{MOVE, World, found, labelled, node, scope};
use crate::{CLUSTER_NAME_LABEL, Choice, Fate, Key, Scope};

#[test]
fn one_refusal_names_the_unlabelled_kinds_at_every_depth() {
    let mut world = World::with_cluster();
    let with_status = json!({"metadata": {"managedFields": [{"manager": "m", "subresource": "status"}]}});
    world.add("Gadget a/top", &["Cluster a/one"]);
    world.add("Secret a/between", &["Gadget a/top"]);
    world.add_with("Gizmo a/bottom", &["Secret a/between"], with_status);
    world.add("PolicyReport a/report", &["Gadget a/top"]);
    let graph = world.graph();
    assert_eq!(found(&graph), ["Blocker UNLABELLED_KIND Gadget a/top", "Blocker UNLABELLED_KIND Gizmo a/bottom"]);
    let copies_status = graph.findings.iter().map(|finding| finding.remedy.contains("--copy-status"));
    assert_eq!(Vec::from_iter(copies_status), [false, true]);
}

/// The findings for a Gadget named `g` that nothing owns, beside a machine with these fields.
fn findings_for(gadget: Value, machine: Value) -> Vec<String> {
    let mut world = World::with_cluster();
    world.add_with("Gadget a/g", &[], gadget);
    world.add_with("DevMachine a/m", &["Cluster a/one"], machine);
    found(&world.graph())
}

#[test]
fn an_object_that_stays_is_reported_if_a_label_or_a_name_ties_it_to_the_move() {
    let related = ["Warning RELATED_OBJECT_STAYS Gadget a/g"];
    for machine in [
        json!({"spec": {"host": "g"}}),
        json!({"spec": {"disks": [{"ref": {"kind": "Gadget", "name": "g", "namespace": "a"}}]}}),
        json!({"metadata": {"annotations": {"example.com/host": "a/g"}}}),
    ] {
        assert_eq!(findings_for(json!({}), machine.clone()), related, "{machine}");
    }
    let of_cluster = |name: &str| json!({"metadata": {"labels": {CLUSTER_NAME_LABEL: name}}});
    assert_eq!(findings_for(of_cluster("one"), json!({})), related);
    assert_eq!(findings_for(labelled(MOVE), json!({})), ["Warning LABELLED_OBJECT_STAYS Gadget a/g"]);

    assert_eq!(findings_for(of_cluster("other"), json!({"spec": {"host": "b/g", "size": "gg"}})), [""; 0]);
}

#[test]
fn a_name_that_a_moving_object_has_too_counts_only_beside_the_kind() {
    for (field, expected) in [("machineName", 0), ("gadgetName", 1), ("gadgetRef", 1)] {
        let mut world = World::with_cluster();
        world.add("Gadget a/m", &[]);
        world.add_with("DevMachine a/m", &["Cluster a/one"], json!({"spec": {field: "m"}}));
        assert_eq!(found(&world.graph()).len(), expected, "{field}");
    }
}

#[test]
fn in_a_partial_move_a_labelled_object_goes_with_the_cluster_that_names_it() {
    let mut world = World::with_cluster();
    world.add("Cluster a/two", &[]);
    for name in ["one", "two"] {
        let spec = json!({"spec": {"seat": format!("of-{name}")}});
        world.add_with(&format!("DevMachine a/{name}"), &[&format!("Cluster a/{name}")], spec);
        world.add(&format!("Ticket a/of-{name}"), &[]);
    }
    let choice = Choice { names: [Key::cluster("", "one")].into(), selector: None };
    let partial = Scope { choice, ..scope(&["a"]) };
    let graph = world.graph_of(&partial);
    let fates = ["Ticket a/of-one", "Ticket a/of-two"].map(|id| node(&graph, id).unwrap().fate);
    assert_eq!(fates, [Fate::Moved, Fate::LeftBehind]);
    assert_eq!(found(&graph), [""; 0]);

    world.add_with("DevMachine a/rival", &["Cluster a/two"], json!({"spec": {"seat": "of-one"}}));
    assert_eq!(found(&world.graph_of(&partial)), ["Warning MANAGED_TWICE Ticket a/of-one"]);
}

#[test]
fn the_remedy_for_a_mentioned_object_selects_it_also_if_it_is_cluster_scoped() {
    let mut world = World::with_cluster();
    let spec = json!({"identityRef": {"kind": "VSphereClusterIdentity", "name": "red"}});
    world.add_with("DevCluster a/one", &["Cluster a/one"], json!({"spec": spec}));
    world.add("VSphereClusterIdentity red", &[]);
    let remedy = world.graph().findings.remove(0).remedy;
    let advised = remedy.split([' ', ',']).skip_while(|word| *word != "--include").nth(1).unwrap();
    let graph = world.graph_of(&Scope { include_objects: vec![advised.parse().unwrap()], ..scope(&["a"]) });
    assert_eq!(found(&graph), [""; 0]);
    assert_eq!(node(&graph, "VSphereClusterIdentity red").unwrap().fate, Fate::Copied);
}

#[test]
fn argo_cd_is_known_by_its_field_manager() {
    let written = |subresource| json!({"metadata": {"managedFields": [{"manager": "argocd-controller", "subresource": subresource}]}});
    assert_eq!(findings_for(json!({}), written("")), ["Blocker GITOPS_MANAGED DevMachine a/m"]);
    assert_eq!(findings_for(json!({}), written("status")), [""; 0]);
}
