//! Nothing is dropped in silence.

use serde_json::json;

use super::{MOVE, World, found, labelled, node, scope};
use crate::{Fate, Scope};

#[test]
fn an_owner_outside_the_selection_blocks_until_it_is_included_or_dropped() {
    let mut world = World::with_cluster();
    world.add("ConfigMap a/outsider", &[]);
    world.add("Machine a/m", &["Cluster a/one", "ConfigMap a/outsider"]);
    let graph = world.graph();
    assert_eq!(found(&graph), ["Blocker FOREIGN_OWNER Machine a/m"]);
    assert!(graph.findings[0].message.contains("ConfigMap a/outsider"));

    let pattern = |text: &str| vec![text.parse().unwrap()];
    let dropping = |text| found(&world.graph_of(&Scope { drop_owners: pattern(text), ..scope(&["a"]) }));
    let including = |text| found(&world.graph_of(&Scope { include_objects: pattern(text), ..scope(&["a"]) }));
    assert_eq!(including("ConfigMap/outsider"), [""; 0]);
    assert_eq!(including("ConfigMap/misspelt"), ["Blocker INCLUDE_NOT_FOUND", "Blocker FOREIGN_OWNER Machine a/m"]);
    for text in ["ConfigMap", "configmaps/outsider", "ConfigMap/a/outsider"] {
        assert_eq!(dropping(text), ["Warning OWNER_DROPPED Machine a/m"], "{text}");
    }
    assert_eq!(dropping("ConfigMap/b/outsider"), found(&graph));
}

#[test]
fn an_owner_that_was_not_read_blocks_and_can_be_dropped_by_kind_or_plural() {
    let mut world = World::with_cluster();
    world.add("Machine a/m", &["Cluster a/one", "Gadget a/unread"]);
    assert_eq!(found(&world.graph()), ["Blocker FOREIGN_OWNER Machine a/m"]);
    for text in ["Gadget", "gadget.example.com/unread", "gadgets", "gadgets.example.com/unread"] {
        let graph = world.graph_of(&Scope { drop_owners: vec![text.parse().unwrap()], ..scope(&["a"]) });
        assert_eq!(found(&graph), ["Warning OWNER_DROPPED Machine a/m"], "{text}");
    }
}

#[test]
fn an_unlabelled_kind_blocks_only_where_the_move_would_lose_it() {
    let mut world = World::with_cluster();
    world.add("Gadget a/dependent", &["Cluster a/one"]);
    world.add("Gadget a/needed", &[]);
    let spec = json!({"infrastructureRef": world.reference("Gadget a/needed")});
    world.add_with("Machine a/m", &["Cluster a/one"], json!({"spec": spec}));
    world.add("Gadget a/unrelated", &[]);
    world.add("DevClusterIdentity shared", &[]);
    world.add("Gadget a/of-what-stays", &["DevClusterIdentity shared"]);
    assert_eq!(
        found(&world.graph()),
        ["Blocker UNLABELLED_KIND Gadget a/dependent", "Blocker UNLABELLED_KIND Gadget a/needed"]
    );
}

#[test]
fn a_dependent_that_the_move_label_leaves_behind_is_named() {
    let mut world = World::with_cluster();
    world.add_with("ConfigMap a/labelled", &[], labelled(MOVE));
    world.add("Secret a/dependent", &["ConfigMap a/labelled"]);
    let graph = world.graph();
    assert_eq!(found(&graph), ["Warning DEPENDENT_STAYS Secret a/dependent"]);
    assert_eq!(node(&graph, "Secret a/dependent").unwrap().fate, Fate::LeftBehind);
}

#[test]
fn a_terminating_object_blocks_only_if_it_is_selected() {
    let mut world = World::with_cluster();
    let terminating = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
    world.add_with("Machine a/m", &["Cluster a/one"], terminating.clone());
    world.add_with("Secret a/bystander", &[], terminating);
    assert_eq!(found(&world.graph()), ["Blocker TERMINATING Machine a/m"]);
}

#[test]
fn gitops_markers_block_what_moves_until_they_are_accepted() {
    for (place, marker) in [
        ("labels", "kustomize.toolkit.fluxcd.io/name"),
        ("labels", "helm.toolkit.fluxcd.io/name"),
        ("labels", "argocd.argoproj.io/instance"),
        ("annotations", "argocd.argoproj.io/tracking-id"),
    ] {
        let mut world = World::with_cluster();
        for id in ["Cluster a/synced", "DevClusterIdentity copied", "Secret a/bystander"] {
            world.add_with(id, &[], json!({"metadata": {place: {marker: "fleet"}}}));
        }
        assert_eq!(found(&world.graph()), ["Blocker GITOPS_MANAGED Cluster a/synced"], "{marker}");
        let accepted = world.graph_of(&Scope { accept_gitops: true, ..scope(&["a"]) });
        assert_eq!(found(&accepted), ["Warning GITOPS_MANAGED Cluster a/synced"], "{marker}");
    }
}

#[test]
fn a_secret_that_a_moved_spec_names_but_that_stays_is_a_warning() {
    for spec in [
        json!({"identityRef": {"kind": "Secret", "name": "cloud"}}),
        json!({"files": [{"contentFrom": {"secret": {"name": "cloud", "key": "a"}}}]}),
        json!({"credentialsRef": {"name": "cloud", "namespace": "unread"}}),
        json!({"secretName": "cloud"}),
    ] {
        let mut world = World::with_cluster();
        world.add("Secret a/cloud", &[]);
        world.add_with("DevCluster a/one", &["Cluster a/one"], json!({"spec": spec}));
        let graph = world.graph();
        assert_eq!(found(&graph), ["Warning NAMED_OBJECT_STAYS DevCluster a/one"], "{spec}");
        assert!(graph.findings[0].remedy.contains("/cloud"));
    }
}

#[test]
fn a_uid_in_a_spec_is_a_warning_only_if_it_will_change() {
    let [moving, staying] = ["0b8f6a1e-5c1d-4f0a-9c39-1d2e3f4a5b6c", "7a1c9e52-3b4d-4e6f-8a90-b1c2d3e4f5a6"];
    let mut world = World::with_cluster();
    world.add_with("Machine a/m", &["Cluster a/one"], json!({"metadata": {"uid": moving}}));
    world.add_with("Secret a/bystander", &[], json!({"metadata": {"uid": staying}}));
    for (id, uid) in [("DevMachine a/affected", moving), ("DevMachine a/safe", staying)] {
        world.add_with(id, &["Cluster a/one"], json!({"spec": {"tags": [format!("größe://{uid}/ü")]}}));
    }
    assert_eq!(found(&world.graph()), ["Warning UID_IN_SPEC DevMachine a/affected"]);
}
