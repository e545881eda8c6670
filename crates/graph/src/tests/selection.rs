//! What is selected, why, for whom, and with what fate.

use serde_json::json;

use super::{CONTRACTS, MOVE, MOVE_HIERARCHY, World, assert_selects, labelled, node, scope};
use crate::Fate::{Copied, LeftBehind, Moved};
use crate::Reason::{Included, MoveHierarchyLabel, MoveLabel, NotSelected, Owned, Referenced, Root, SoftOwned};
use crate::{Contract, Graph, Namespaces, Scope};

fn tenants(graph: &Graph, id: &str) -> Vec<String> {
    node(graph, id).unwrap().tenants.iter().map(|&tenant| graph.nodes[tenant].key.to_string()).collect()
}

/// The class `library/small`, one template that it owns, and one that it only names.
fn library(contract: Contract) -> World {
    let mut world = World::new(contract);
    let slot = |kind: &str| {
        let reference = json!({"apiVersion": world.definition(kind).kind.api_version(), "kind": kind, "name": "small"});
        world.by_contract(json!({"ref": reference}), json!({"templateRef": reference}))
    };
    let worker = json!({"infrastructure": slot("DevMachineTemplate")});
    let workers = json!({"machinePools": [world.by_contract(json!({"template": worker}), worker)]});
    let spec = json!({"infrastructure": slot("DevClusterTemplate"), "workers": workers});
    world.add_with("ClusterClass library/small", &[], json!({"spec": spec}));
    world.add("DevClusterTemplate library/small", &["ClusterClass library/small"]);
    world.add("DevMachineTemplate library/small", &[]);
    world.add_with("Cluster a/one", &[], world.using("ClusterClass library/small"));
    world
}

#[test]
fn a_cluster_brings_what_it_owns_and_what_its_specs_name() {
    for contract in CONTRACTS {
        let mut world = World::new(contract);
        let spec = json!({"infrastructureRef": world.reference("DevCluster a/one")});
        world.add_with("Cluster a/one", &[], json!({"spec": spec}));
        let bootstrap = json!({"configRef": world.reference("DevConfig a/m"), "dataSecretName": "data"});
        world.add_with("Machine a/m", &["Cluster a/one"], json!({"spec": {"bootstrap": bootstrap}}));
        world.add("DevMachine a/m", &["Machine a/m"]);
        for id in ["DevCluster a/one", "DevConfig a/m", "Secret a/data", "Secret a/bystander", "Cluster b/two"] {
            world.add(id, &[]);
        }
        let graph = world.graph();
        assert_selects(
            &graph,
            &[
                ("Cluster a/one", Root, Moved),
                ("Machine a/m", Owned, Moved),
                ("DevMachine a/m", Owned, Moved),
                ("DevCluster a/one", Referenced, Moved),
                ("DevConfig a/m", Referenced, Moved),
                ("Secret a/data", Referenced, Moved),
            ],
        );
        assert_eq!(tenants(&graph, "Secret a/data"), ["Cluster a/one"]);
        assert_eq!(node(&graph, "Secret a/bystander").map(|it| (it.reason, it.fate)), Some((NotSelected, LeftBehind)));
        assert_eq!((node(&graph, "Cluster b/two"), &graph.findings[..]), (None, &[][..]));
    }
}

#[test]
fn an_ownerless_secret_belongs_to_the_cluster_that_it_is_named_after() {
    let mut world = World::with_cluster();
    world.add("Cluster a/one-b", &[]);
    world.add("ConfigMap a/outsider", &[]);
    let purposes = ["kubeconfig", "ca", "etcd", "sa", "proxy", "apiserver-etcd-client"];
    let ours = purposes.map(|purpose| format!("Secret a/one-{purpose}"));
    let strangers = ["Secret a/one-backup", "Secret a/two-ca", "Secret a/one", "Secret b/one-ca", "ConfigMap a/one-ca"];
    ours.iter().map(String::as_str).chain(strangers).chain(["Secret a/one-b-ca"]).for_each(|id| world.add(id, &[]));
    world.add("Secret a/one-b-sa", &["ConfigMap a/outsider"]);

    let graph = world.graph_of(&scope(&["a", "b"]));
    let mut expected = vec![("Cluster a/one", Root, Moved), ("Cluster a/one-b", Root, Moved)];
    expected.extend(ours.iter().map(String::as_str).chain(["Secret a/one-b-ca"]).map(|id| (id, SoftOwned, Moved)));
    assert_selects(&graph, &expected);
    assert_eq!(tenants(&graph, "Secret a/one-b-ca"), ["Cluster a/one-b"]);
}

#[test]
fn owners_resolve_by_uid_whatever_the_reference_calls_them() {
    let mut world = World::with_cluster();
    for (id, name, uid) in [("Secret a/renamed", "other", "Cluster a/one"), ("Secret a/stale", "one", "an earlier UID")]
    {
        let owner = json!({"apiVersion": "cluster.x-k8s.io/v1alpha3", "kind": "Cluster", "name": name, "uid": uid});
        world.add_with(id, &[], json!({"metadata": {"ownerReferences": [owner]}}));
    }
    assert_selects(&world.graph(), &[("Cluster a/one", Root, Moved), ("Secret a/renamed", Owned, Moved)]);
}

#[test]
fn move_takes_an_object_and_move_hierarchy_its_dependents_too() {
    let mut world = World::new(Contract::V1Beta2);
    world.add_with("ConfigMap a/alone", &[], labelled(MOVE));
    world.add_with("ConfigMap a/tree", &[], labelled(MOVE_HIERARCHY));
    world.add("Ticket a/by-crd", &[]);
    world.add("Secret a/stays", &["ConfigMap a/alone", "Ticket a/by-crd"]);
    world.add("Secret a/branch", &["ConfigMap a/tree"]);
    world.add("Secret a/leaf", &["Secret a/branch"]);
    world.add_with("Gadget a/undiscovered", &[], labelled(MOVE));
    assert_selects(
        &world.graph(),
        &[
            ("ConfigMap a/alone", MoveLabel, Moved),
            ("Ticket a/by-crd", MoveLabel, Moved),
            ("ConfigMap a/tree", MoveHierarchyLabel, Moved),
            ("Secret a/branch", Owned, Moved),
            ("Secret a/leaf", Owned, Moved),
        ],
    );
}

#[test]
fn an_identity_and_its_secret_are_copied_even_from_a_selected_namespace() {
    let mut world = World::with_cluster();
    world.add("DevClusterIdentity shared", &[]);
    world.add("Secret provider/credentials", &["DevClusterIdentity shared"]);
    world.add("Secret provider/webhook", &[]);
    for scope in [scope(&["a"]), Scope { namespaces: Namespaces::All, ..Scope::default() }] {
        let graph = world.graph_of(&scope);
        assert_selects(
            &graph,
            &[
                ("Cluster a/one", Root, Moved),
                ("DevClusterIdentity shared", MoveHierarchyLabel, Copied),
                ("Secret provider/credentials", Owned, Copied),
            ],
        );
        assert_eq!(tenants(&graph, "Secret provider/credentials"), ["DevClusterIdentity shared"]);
    }
}

#[test]
fn a_class_in_another_namespace_is_copied_with_its_templates_but_not_its_other_clusters() {
    for contract in CONTRACTS {
        let mut world = library(contract);
        world.add_with("Cluster library/two", &[], world.using("ClusterClass library/small"));
        assert_selects(
            &world.graph(),
            &[
                ("Cluster a/one", Root, Moved),
                ("ClusterClass library/small", Referenced, Copied),
                ("DevClusterTemplate library/small", Owned, Copied),
                ("DevMachineTemplate library/small", Referenced, Copied),
            ],
        );
    }
}

#[test]
fn a_class_stays_on_the_source_for_as_long_as_a_cluster_that_stays_uses_it() {
    for contract in CONTRACTS {
        let mut world = library(contract);
        world.add_with("Cluster library/two", &[], world.using("ClusterClass library/small"));
        world.add("Machine library/m", &["Cluster library/two"]);
        assert_selects(
            &world.graph_of(&scope(&["library"])),
            &[
                ("Cluster library/two", Root, Moved),
                ("Machine library/m", Owned, Moved),
                ("ClusterClass library/small", Root, Copied),
                ("DevClusterTemplate library/small", Owned, Copied),
                ("DevMachineTemplate library/small", Referenced, Copied),
            ],
        );
        assert!(world.graph_of(&scope(&["a", "library"])).nodes.iter().all(|node| node.fate == Moved));
    }
}

#[test]
fn a_binding_has_two_tenants_and_a_resource_set_brings_its_resources() {
    let mut world = World::with_cluster();
    let resources = json!([{"kind": "ConfigMap", "name": "cni"}, {"kind": "Secret", "name": "csi"}]);
    world.add_with("ClusterResourceSet a/set", &[], json!({"spec": {"resources": resources}}));
    let binding = "ClusterResourceSetBinding a/one";
    world.add_with(binding, &["ClusterResourceSet a/set"], json!({"spec": {"clusterName": "one"}}));
    world.add("ConfigMap a/cni", &[]);
    world.add("Secret a/csi", &[]);

    let graph = world.graph();
    assert_eq!(tenants(&graph, binding), ["ClusterResourceSet a/set", "Cluster a/one"]);
    for id in ["ClusterResourceSet a/set", "ConfigMap a/cni", "Secret a/csi"] {
        assert_eq!(tenants(&graph, id), ["ClusterResourceSet a/set"]);
    }
}

#[test]
fn an_included_object_brings_its_dependents_however_it_is_written() {
    let mut world = World::new(Contract::V1Beta2);
    world.add("DevHost a/rack", &[]);
    world.add("DevHost a/spare", &[]);
    world.add("Secret a/bmc", &["DevHost a/rack"]);
    for text in ["DevHost/rack", "devhosts/a/rack", "DEVHOST.infrastructure.cluster.x-k8s.io/rack"] {
        let graph = world.graph_of(&Scope { include_objects: vec![text.parse().unwrap()], ..scope(&["a"]) });
        assert_selects(&graph, &[("DevHost a/rack", Included, Moved), ("Secret a/bmc", Owned, Moved)]);
    }
}

#[test]
fn a_class_and_its_templates_are_copied_before_a_cluster_and_a_cluster_before_what_it_names() {
    for contract in CONTRACTS {
        let mut world = library(contract);
        let spec = json!({"controlPlaneRef": world.reference("DevControlPlane library/two")});
        world.add_with("Cluster library/two", &[], json!({"spec": spec}));
        world.add("DevControlPlane library/two", &[]);
        let graph = world.graph_of(&scope(&["a", "library"]));
        let kinds: Vec<&str> = graph.order().iter().map(|step| graph.nodes[step.node].key.kind.as_str()).collect();
        let templates = ["DevClusterTemplate", "DevMachineTemplate"];
        assert_eq!(kinds, [&["ClusterClass"], &templates[..], &["Cluster", "Cluster", "DevControlPlane"]].concat());
    }
}
