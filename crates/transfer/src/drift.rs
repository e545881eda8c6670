//! How a workload cluster differs from the objects that were restored for it.
//!
//! Controllers make the world fit the objects. With stale ones they remove a live etcd member, hand out an address that
//! is in use, or roll machines back. So a Cluster may run only if its Nodes and its Machines agree.

use std::collections::{HashMap, HashSet};

use ferry_graph::{Code, Finding, Key, Object, Rules, readiness};

/// Cluster API names a Node's Machine in this annotation.
const MACHINE: &str = "cluster.x-k8s.io/machine";
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// The Machines and MachinePools among some objects, by their Cluster.
pub fn machines_by_cluster<'a>(objects: impl Iterator<Item = &'a Object>) -> HashMap<Key, Vec<Object>> {
    let mut machines: HashMap<_, Vec<_>> = HashMap::new();
    for object in objects.filter(|it| it.key().is_machine() || is_pool(it)) {
        let cluster = Key::cluster(&object.key().namespace, &text(object, &["spec", "clusterName"]));
        machines.entry(cluster).or_default().push(object.clone());
    }
    machines.values_mut().for_each(|all| all.sort_by(|a, b| a.key().cmp(b.key())));
    machines
}

/// A blocker for each difference between a Cluster's Machines and MachinePools, and its Nodes.
pub fn between(machines: &[Object], nodes: &[Object], rules: &Rules) -> Vec<Finding> {
    let by_id = HashMap::<_, _>::from_iter(nodes.iter().map(|node| (provider_id(node), node)));
    let by_machine =
        HashMap::<_, _>::from_iter(nodes.iter().filter_map(|node| Some((node.annotation(MACHINE)?, node))));
    let mut known = HashSet::new();
    let mut findings = Vec::new();
    for machine in machines.iter().filter(|it| it.key().is_machine() && readiness::gets_a_node(it, rules)) {
        // One that had no instance yet when it was saved is known by its name.
        let node = match provider_id(machine) {
            id if id.is_empty() => by_machine.get(machine.key().name.as_str()),
            id => by_id.get(&id),
        };
        known.extend(node.map(|node| node.key()));
        findings.extend(of_machine(machine, node.copied()));
    }
    for pool in machines.iter().filter(|it| is_pool(it)) {
        for id in pool.part(&["spec", "providerIDList"]).as_array().into_iter().flatten().filter_map(|it| it.as_str()) {
            match by_id.get(id) {
                Some(node) if known.insert(node.key()) => {
                    findings.extend(of_version(pool, &["spec", "template", "spec", "version"], node))
                }
                Some(_) => {}
                None => findings.push(Finding::blocker(
                    Code::MachineWithoutNode,
                    format!("the MachinePool {} lists {id}, which no Node has", pool.key().name),
                    "if the pool has shrunk, correct its replicas",
                )),
            }
        }
    }
    findings.extend(nodes.iter().filter(|node| !known.contains(node.key())).map(without_machine));
    findings
}

fn of_machine(machine: &Object, node: Option<&Object>) -> Option<Finding> {
    let name = &machine.key().name;
    match (node, machine.meta().deletion_timestamp.is_some()) {
        // Someone has done as they were told below.
        (None, true) => None,
        (None, false) => Some(Finding::blocker(
            Code::MachineWithoutNode,
            format!("the Machine {name} has no Node"),
            "if its machine is gone, delete the Machine and correct the replicas; if it is still joining, wait",
        )),
        (Some(node), true) => Some(Finding::blocker(
            Code::Terminating,
            format!("the Machine {name} is being deleted, and its Node {} would go with it", node.key().name),
            "make sure that this is meant",
        )),
        (Some(node), false) => of_version(machine, &["spec", "version"], node),
    }
}

fn of_version(machine: &Object, path: &[&str], node: &Object) -> Option<Finding> {
    let wanted = text(machine, path);
    let running = text(node, &["status", "nodeInfo", "kubeletVersion"]);
    // Distributions add their own suffix, such as `-eks-59bf375` or `+rke2r1`.
    let release = |version: &str| version.trim_start_matches('v').split(['-', '+']).next().map(str::to_owned);
    if wanted.is_empty() || running.is_empty() || release(&wanted) == release(&running) {
        return None;
    }
    let Key { kind, name, .. } = machine.key();
    let message = format!("the {kind} {name} has {wanted}, and its Node {} runs {running}", node.key().name);
    let remedy = "set the running version in the Cluster's objects, or the machines may be rolled back";
    Some(Finding::blocker(Code::VersionDiffers, message, remedy))
}

fn without_machine(node: &Object) -> Finding {
    let message = format!("the Node {} has no Machine", node.key().name);
    let remedy = match node.meta().labels.contains_key(CONTROL_PLANE) {
        true => {
            "its etcd member would be removed; first take it out of the control plane yourself, and delete the Node"
        }
        false => {
            "it would run on unmanaged, and its address or host look free; drain it, delete the Node and its machine"
        }
    };
    Finding::blocker(Code::NodeWithoutMachine, message, remedy)
}

fn is_pool(object: &Object) -> bool {
    object.key().group == "cluster.x-k8s.io" && object.key().kind == "MachinePool"
}

fn provider_id(object: &Object) -> String {
    text(object, &["spec", "providerID"])
}

fn text(object: &Object, path: &[&str]) -> String {
    object.part(path).as_str().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::samples::{named, patched};

    fn machine(name: &str, id: &str) -> Object {
        patched(&named("Machine", name, &[]), json!({"spec": {"providerID": id, "version": "v1.33.1"}}))
    }

    fn node(name: &str, id: &str, version: &str) -> Object {
        let patch = json!({"spec": {"providerID": id}, "status": {"nodeInfo": {"kubeletVersion": version}}});
        patched(&named("Node", name, &[]), patch)
    }

    #[test]
    fn every_difference_between_machines_and_nodes_is_named() {
        let same = node("n", "x://1", "v1.33.1-eks-1");
        let of = |object: &Object, metadata: Value| patched(object, json!({"metadata": metadata}));
        let deleted = of(&machine("m", "x://1"), json!({"deletionTimestamp": "2027-01-01T00:00:00Z"}));
        let annotated = |id| of(&node("n", id, "v1.33.1"), json!({"annotations": {MACHINE: "m"}}));
        let pool = |ids: &[&str]| patched(&named("MachinePool", "p", &[]), json!({"spec": {"providerIDList": ids}}));
        use Code::*;
        for (machines, nodes, expected) in [
            (vec![machine("m", "x://1")], vec![same.clone()], vec![]),
            (vec![machine("m", "x://1")], vec![], vec![MachineWithoutNode]),
            (vec![], vec![same.clone()], vec![NodeWithoutMachine]),
            (vec![machine("m", "x://1")], vec![node("n", "x://1", "v1.34.0")], vec![VersionDiffers]),
            (vec![machine("m", "")], vec![annotated("x://1")], vec![]),
            (vec![machine("m", "")], vec![node("n", "", "v1.33.1")], vec![MachineWithoutNode, NodeWithoutMachine]),
            // The name is the same, but the instance is another.
            (vec![machine("m", "x://1")], vec![annotated("x://2")], vec![MachineWithoutNode, NodeWithoutMachine]),
            (vec![deleted.clone()], vec![], vec![]),
            (vec![deleted], vec![same.clone()], vec![Terminating]),
            (vec![pool(&["x://1"])], vec![same.clone()], vec![]),
            (vec![pool(&["x://1", "x://2"])], vec![same], vec![MachineWithoutNode]),
        ] {
            let found = between(&machines, &nodes, &Rules::default());
            assert_eq!(Vec::from_iter(found.iter().map(Finding::code)), expected, "{found:?}");
        }
    }

    #[test]
    fn a_machine_of_a_pool_is_judged_once_and_a_pool_without_machines_by_its_template() {
        let spec = json!({"providerIDList": ["x://1"], "template": {"spec": {"version": "v1.33.1"}}});
        let pool = patched(&named("MachinePool", "p", &[]), json!({"spec": spec}));
        for machines in [vec![pool.clone()], vec![machine("m", "x://1"), pool]] {
            let found = between(&machines, &[node("n", "x://1", "v1.33.2+rke2r1")], &Rules::default());
            assert_eq!(Vec::from_iter(found.iter().map(Finding::code)), [Code::VersionDiffers], "{found:?}");
        }
    }

    #[test]
    fn only_an_unknown_node_of_the_control_plane_is_warned_of_as_an_etcd_member() {
        let worker = node("n", "x://1", "v1.33.1");
        let member = patched(&worker, json!({"metadata": {"labels": {CONTROL_PLANE: ""}}}));
        let names_etcd = |node| between(&[], &[node], &Rules::default())[0].remedy.contains("etcd");
        assert_eq!([worker, member].map(names_etcd), [false, true]);
    }

    #[test]
    fn machines_belong_to_the_cluster_of_that_name_in_their_own_namespace() {
        let of = |kind, name, namespace| {
            let patch = json!({"metadata": {"namespace": namespace}, "spec": {"clusterName": "one"}});
            patched(&named(kind, name, &[]), patch)
        };
        let objects =
            [of("MachinePool", "p", "a"), of("Machine", "m", "a"), of("MachineSet", "s", "a"), of("Machine", "o", "b")];
        let machines = machines_by_cluster(objects.iter());
        let names =
            |namespace| Vec::from_iter(machines[&Key::cluster(namespace, "one")].iter().map(|it| &it.key().name));
        assert_eq!(names("a"), ["m", "p"]);
        assert_eq!(names("b"), ["o"]);
    }
}
