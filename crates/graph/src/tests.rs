//! Graphs of made-up objects. An object is written `Kind namespace/name` or `Kind name`, which is also its UID.

mod choice;
mod findings;
mod properties;
mod readiness;
mod rules;
mod selection;
mod staying;

use serde_json::{Value, json};

use crate::{
    Contract, Definition, Facts, Fate, Graph, Kind, MoveLabel, Namespaces, Node, Object, Reason, Rules, Scope,
};

const CONTRACTS: [Contract; 2] = [Contract::V1Beta1, Contract::V1Beta2];
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";
const UNLABELLED: [&str; 5] = ["Gadget", "Gizmo", "BareMetalHost", "Workflow", "PolicyReport"];
const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
const MOVE_HIERARCHY: &str = "clusterctl.cluster.x-k8s.io/move-hierarchy";

struct World {
    contract: Contract,
    rules: Rules,
    facts: Vec<Facts>,
}

impl World {
    fn new(contract: Contract) -> Self {
        Self { contract, rules: Rules::default(), facts: Vec::new() }
    }

    /// A world with the Cluster `a/one`.
    fn with_cluster() -> Self {
        let mut world = Self::new(Contract::V1Beta2);
        world.add("Cluster a/one", &[]);
        world
    }

    /// A Ticket's CRD has the label `move`, and a DevClusterIdentity's has `move-hierarchy`.
    fn definition(&self, kind: &str) -> Definition {
        let group = match kind {
            "Secret" | "ConfigMap" => "",
            "Gadget" | "Gizmo" | "Ticket" => "example.com",
            "BareMetalHost" => "metal3.io",
            "Hardware" | "Workflow" => "tinkerbell.org",
            "PolicyReport" => "wgpolicyk8s.io",
            "EtcdadmCluster" => "etcdcluster.cluster.x-k8s.io",
            "Metal3Machine" | "TinkerbellMachine" | "VSphereCluster" | "VSphereClusterIdentity" => INFRASTRUCTURE,
            "ClusterResourceSet" | "ClusterResourceSetBinding" => "addons.cluster.x-k8s.io",
            _ if kind.contains("IP") => "ipam.cluster.x-k8s.io",
            _ if kind.starts_with("Dev") => INFRASTRUCTURE,
            _ => "cluster.x-k8s.io",
        };
        let version = if group.is_empty() { "v1" } else { self.contract.version() };
        let plural = kind.to_lowercase() + "s";
        let (typed, label) = match kind {
            "DevClusterIdentity" => (Kind::cluster_scoped(group, version, kind, &plural), MoveLabel::Hierarchy),
            "VSphereClusterIdentity" => (Kind::cluster_scoped(group, version, kind, &plural), MoveLabel::None),
            "Ticket" | "Hardware" => (Kind::namespaced(group, version, kind, &plural), MoveLabel::Object),
            _ => (Kind::namespaced(group, version, kind, &plural), MoveLabel::None),
        };
        Definition { label, ..Definition::built_in(typed, !UNLABELLED.contains(&kind)) }
    }

    /// An object whose `fields` may set anything, its UID and owners included.
    fn object(&self, id: &str, owners: &[&str], mut fields: Value) -> Object {
        let (kind, namespace, name) = parts(id);
        let owner = |id: &&str| {
            let (kind, _, name) = parts(id);
            json!({"apiVersion": self.definition(kind).kind.api_version(), "kind": kind, "name": name, "uid": id})
        };
        let owners: Value = owners.iter().map(owner).collect();
        for (field, value) in
            [("namespace", namespace.into()), ("name", name.into()), ("uid", id.into()), ("ownerReferences", owners)]
        {
            if fields["metadata"][field].is_null() {
                fields["metadata"][field] = value;
            }
        }
        Object::from_value(self.definition(kind).kind, &fields).unwrap()
    }

    fn add(&mut self, id: &str, owners: &[&str]) {
        self.add_with(id, owners, json!({}));
    }

    fn add_with(&mut self, id: &str, owners: &[&str], fields: Value) {
        self.facts.push(Facts::by_rules(&self.rules, &self.object(id, owners, fields), &self.definition(parts(id).0)));
    }

    fn by_contract(&self, v1beta1: Value, v1beta2: Value) -> Value {
        if self.contract == Contract::V1Beta1 { v1beta1 } else { v1beta2 }
    }

    /// A reference such as `infrastructureRef`.
    fn reference(&self, id: &str) -> Value {
        let (kind, namespace, name) = parts(id);
        let typed = self.definition(kind).kind;
        self.by_contract(
            json!({"apiVersion": typed.api_version(), "kind": kind, "namespace": namespace, "name": name}),
            json!({"apiGroup": typed.group, "kind": kind, "name": name}),
        )
    }

    /// The fields of a Cluster that uses a class.
    fn using(&self, class: &str) -> Value {
        let (_, namespace, name) = parts(class);
        let topology = self.by_contract(
            json!({"class": name, "classNamespace": namespace}),
            json!({"classRef": {"name": name, "namespace": namespace}}),
        );
        json!({"spec": {"topology": topology}})
    }

    /// The graph of the namespace `a`.
    fn graph(&self) -> Graph {
        self.graph_of(&scope(&["a"]))
    }

    fn graph_of(&self, scope: &Scope) -> Graph {
        Graph::select(self.facts.clone(), scope)
    }
}

fn parts(id: &str) -> (&str, &str, &str) {
    let (kind, rest) = id.split_once(' ').unwrap();
    let (namespace, name) = rest.split_once('/').unwrap_or(("", rest));
    (kind, namespace, name)
}

fn labelled(label: &str) -> Value {
    json!({"metadata": {"labels": {label: ""}}})
}

fn scope(namespaces: &[&str]) -> Scope {
    Scope { namespaces: Namespaces::Only(namespaces.iter().map(|&name| name.into()).collect()), ..Scope::default() }
}

fn node<'a>(graph: &'a Graph, id: &str) -> Option<&'a Node> {
    graph.nodes.iter().find(|node| node.key.to_string() == id)
}

/// Asserts which objects are selected, why, and with what fate.
#[track_caller]
fn assert_selects(graph: &Graph, expected: &[(&str, Reason, Fate)]) {
    let selected = graph.nodes.iter().filter(|node| node.is_selected());
    let mut actual: Vec<_> = selected.map(|node| (node.key.to_string(), node.reason, node.fate)).collect();
    let mut expected: Vec<_> = expected.iter().map(|&(id, reason, fate)| (id.to_owned(), reason, fate)).collect();
    actual.sort_by(|a, b| a.0.cmp(&b.0));
    expected.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(actual, expected);
}

/// The findings, as "Severity REASON object".
fn found(graph: &Graph) -> Vec<String> {
    let line = |finding: &crate::Finding| {
        assert!(!finding.blocks() || !finding.remedy.is_empty(), "{finding:?}");
        let object = finding.object.iter().map(|key| format!(" {key}")).collect::<String>();
        format!("{:?} {}{object}", finding.severity, finding.reason)
    };
    graph.findings.iter().map(line).collect()
}
