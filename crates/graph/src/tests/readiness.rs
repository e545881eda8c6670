//! Whether Clusters and Machines are up.

use serde_json::{Value, json};

use super::{CONTRACTS, World};
use crate::readiness::{is_ready, is_reconciled, unprovisioned};

fn condition(name: &str, holds: bool) -> Value {
    json!({"type": name, "status": if holds { "True" } else { "False" }})
}

fn cluster(world: &World, [infrastructure, initialized, control_plane]: [bool; 3]) -> Value {
    let initialization = json!({"infrastructureProvisioned": infrastructure, "controlPlaneInitialized": control_plane});
    let mut status = world.by_contract(
        json!({"infrastructureReady": infrastructure, "controlPlaneReady": control_plane}),
        json!({"initialization": initialization}),
    );
    status["conditions"] = json!([condition("ControlPlaneInitialized", initialized)]);
    json!({"spec": {"controlPlaneRef": world.reference("DevControlPlane a/one")}, "status": status})
}

#[test]
fn a_cluster_is_provisioned_once_its_infrastructure_and_any_control_plane_are_up() {
    let worlds = CONTRACTS.map(World::new);
    for (world, other) in worlds.iter().zip(worlds.iter().rev()) {
        let provisioned = |fields| unprovisioned(&world.object("Cluster a/one", &[], fields)).is_none();
        assert!(provisioned(cluster(world, [true; 3])));
        for milestones in [[false, true, true], [true, false, true], [true, true, false]] {
            assert!(!provisioned(cluster(world, milestones)), "{milestones:?}");
        }
        assert!(provisioned(json!({"status": cluster(world, [true, true, false])["status"]})));
        assert!(!provisioned(json!({})));
        assert!(!provisioned(cluster(other, [true; 3])), "the other contract's fields do not count");
    }
}

#[test]
fn a_machine_needs_a_node_and_other_kinds_need_nothing() {
    for world in CONTRACTS.map(World::new) {
        let provisioned = |id, status| unprovisioned(&world.object(id, &[], json!({"status": status}))).is_none();
        assert!(provisioned("Machine a/m", json!({"nodeRef": {"name": "node"}})));
        assert!(!provisioned("Machine a/m", json!({"phase": "Provisioning"})));
        assert!(provisioned("DevMachine a/m", Value::Null));
    }
}

#[test]
fn readiness_follows_the_conditions_of_either_contract() {
    let names = [("Ready", "VariablesReconciled"), ("Available", "VariablesReady")];
    for (world, (summary, variables)) in CONTRACTS.map(World::new).iter().zip(names) {
        for holds in [true, false] {
            let mut fields = cluster(world, [true; 3]);
            fields["status"]["conditions"].as_array_mut().unwrap().push(condition(summary, holds));
            assert_eq!(is_ready(&world.object("Cluster a/one", &[], fields)), holds);
            let fields = json!({"status": {"conditions": [condition(variables, holds)]}});
            assert_eq!(is_reconciled(&world.object("ClusterClass a/small", &[], fields)), holds);
        }
        assert!(!is_ready(&world.object("Cluster a/one", &[], json!({}))));
    }
}
