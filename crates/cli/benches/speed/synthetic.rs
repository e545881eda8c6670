//! Fleets too large for an API server on one machine, as discovery would hand them to the graph.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Instant;

use ferry_graph::{Facts, Graph, Kind, Namespaces, Object, Scope};
use serde_json::{Value, json};

use crate::figures::Runs;
use crate::{Options, Outcome};

const NAMESPACE: &str = "fleet";
const MACHINES: usize = 11;
/// A Cluster, its two Secrets, its infrastructure, a deployment and a set, and four objects for each Machine.
const OBJECTS_A_CLUSTER: usize = 6 + 4 * MACHINES;

const CORE: &str = "cluster.x-k8s.io";
const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

pub fn at_two_sizes(options: &Options) -> Outcome {
    let measure = |objects| {
        let facts = facts(objects);
        (0..options.runs).map(|_| build_and_order(facts.clone())).collect::<Outcome<Runs>>()
    };
    let (small, large) = (measure(100_000)?, measure(1_000_000)?);
    println!("Building and ordering a graph");
    println!("  100,000 nodes: {small} s; 1,000,000: {large} s; {:.1} times as long", large.median() / small.median());
    Ok(())
}

/// About this many objects in one namespace: kind after kind and each by name, as lists return them.
fn facts(objects: usize) -> Vec<Facts> {
    let clusters = || (0..objects / OBJECTS_A_CLUSTER).map(|index| format!("wc{index:06}"));
    let under = |suffix: &'static str| clusters().map(move |cluster| (format!("{cluster}{suffix}"), cluster));
    let machines = || clusters().flat_map(|it| (0..MACHINES).map(move |at| (format!("{it}-{at:02}"), it.clone())));
    let twins = || machines().map(|(name, _)| (name.clone(), name));
    let reference = |group, kind, name: &str| json!({"apiGroup": group, "kind": kind, "name": name});
    let cluster_spec = |name: &str| json!({"infrastructureRef": reference(INFRASTRUCTURE, "DevCluster", name)});
    let machine_spec = |name: &str| {
        let bootstrap = json!({"configRef": reference(BOOTSTRAP, "KubeadmConfig", name), "dataSecretName": name});
        json!({"bootstrap": bootstrap, "infrastructureRef": reference(INFRASTRUCTURE, "DevMachine", name)})
    };
    let plain = |_: &str| json!({});

    let mut all = Vec::with_capacity(objects);
    all.extend(list((BOOTSTRAP, "KubeadmConfig"), "Machine", twins(), plain));
    all.extend(list((CORE, "Cluster"), "", under(""), cluster_spec));
    all.extend(list((CORE, "MachineDeployment"), "Cluster", under(""), plain));
    all.extend(list((CORE, "Machine"), "MachineSet", machines(), machine_spec));
    all.extend(list((CORE, "MachineSet"), "MachineDeployment", under(""), plain));
    all.extend(list((INFRASTRUCTURE, "DevCluster"), "Cluster", under(""), plain));
    all.extend(list((INFRASTRUCTURE, "DevMachine"), "Machine", twins(), plain));
    all.extend(list(("", "Secret"), "KubeadmConfig", twins(), plain));
    all.extend(list(("", "Secret"), "", under("-ca"), plain));
    all.extend(list(("", "Secret"), "Cluster", under("-kubeconfig"), plain));
    all
}

/// Returns the seconds.
fn build_and_order(facts: Vec<Facts>) -> Outcome<f64> {
    let scope = Scope { namespaces: Namespaces::Only([NAMESPACE.into()].into()), ..Scope::default() };
    let (objects, started) = (facts.len(), Instant::now());
    let graph = Graph::select(facts, &scope);
    let steps = graph.order();
    let seconds = started.elapsed().as_secs_f64();
    if steps.len() == objects && graph.findings.is_empty() { Ok(seconds) } else { Err("the graph is wrong".into()) }
}

/// `names` are those of each object and its owner.
fn list(
    (group, kind): (&str, &str),
    owner_kind: &str,
    names: impl Iterator<Item = (String, String)>,
    spec: impl Fn(&str) -> Value,
) -> impl Iterator<Item = Facts> {
    let kind = Kind::namespaced(group, "v1", kind, &Kind::usual_plural(kind));
    names.map(move |(name, owner)| {
        let owner = json!({"kind": owner_kind, "name": owner, "uid": uid(owner_kind, &owner)});
        let owners = Vec::from_iter((!owner_kind.is_empty()).then_some(owner));
        let metadata =
            json!({"name": name, "namespace": NAMESPACE, "uid": uid(&kind.name, &name), "ownerReferences": owners});
        let object = Object::from_value(Arc::clone(&kind), &json!({"metadata": metadata, "spec": spec(&name)}));
        Facts::alone(&object.expect("it is an object"))
    })
}

/// As scattered as real UIDs, and the same for the same object.
fn uid(kind: &str, name: &str) -> String {
    let hash = |salt: u8| BuildHasherDefault::<DefaultHasher>::default().hash_one((salt, kind, name));
    format!("{:016x}----{:016x}", hash(0), hash(1))
}
