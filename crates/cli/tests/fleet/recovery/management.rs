//! A small fleet in the namespace `fleet`, on a management cluster whose providers were installed as a user would.

use ferry_sandbox::{CLUSTERCTL_LABEL, Crd, Scope};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::workloads::{VERSION, provider_id, secret_with};
use crate::provider_changes::fixtures::{Cluster, Contents, address};
use crate::rig::{Finished, ferry, owner_ref};

pub const RECOVERED_BY: &str = "ferry.dev/recovered-by";
/// The CLI's exit code while any Cluster is held.
pub const HELD: i32 = 4;

/// Makes the core provider of the fixtures a little more like the real one.
pub async fn add_machine_kind(cluster: &Cluster) {
    let crd = Crd::new("cluster.x-k8s.io", "Machine", Scope::Namespaced, &[CLUSTERCTL_LABEL]).version("v1beta2");
    let crd = crd.label("cluster.x-k8s.io/provider", "cluster-api").label("cluster.x-k8s.io/v1beta2", "v1beta2");
    cluster.plane().install_crd(&crd.build()).await.unwrap();
}

pub async fn add_cluster(source: &Cluster, name: &str, kubeconfig: &str, machines: &[&str]) {
    source.client.create_namespace("fleet").await.unwrap();
    let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AcmeCluster", "name": name});
    let root = source.create(&format!("Cluster fleet/{name}"), json!({"spec": {"infrastructureRef": reference}})).await;
    let owned = |mut fields: Value| {
        fields["metadata"]["ownerReferences"] = json!([owner_ref(&root)]);
        fields
    };
    source.create(&format!("AcmeCluster fleet/{name}"), owned(json!({"spec": {"size": "small"}}))).await;
    source.create(&format!("Secret fleet/{name}-ca"), owned(json!({"data": {"tls.key": "a2V5"}}))).await;
    source.create(&format!("Secret fleet/{name}-kubeconfig"), owned(secret_with(kubeconfig))).await;
    for machine_name in machines {
        let mut machine = owned(machine(machine_name));
        machine["metadata"]["finalizers"] = json!(["cluster.x-k8s.io/machine"]);
        machine["spec"] = json!({"clusterName": name, "version": VERSION, "providerID": provider_id(machine_name)});
        source.client.apply(&machine, "person").await.unwrap();
    }
}

pub fn machine(name: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "fleet"});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": metadata})
}

/// The names of the Clusters in a namespace that are not paused.
pub async fn running(cluster: &Cluster, namespace: &str) -> Vec<String> {
    let clusters = cluster.contents().await.0.into_iter().filter(|it| it["kind"] == "Cluster");
    let running = clusters.filter(|it| it["metadata"]["namespace"] == namespace && it["spec"]["paused"] != true);
    running.map(|it| it["metadata"]["name"].as_str().unwrap().into()).collect()
}

/// The recovery that a Cluster, given as NAMESPACE/NAME, comes from.
pub async fn recovered_by(cluster: &Cluster, name: &str) -> Option<String> {
    let found = cluster.client.get(&address(&format!("Cluster {name}"))).await.unwrap()?;
    found["metadata"]["annotations"][RECOVERED_BY].as_str().map(Into::into)
}

/// What a cluster holds, without the one annotation that a recovery is meant to leave.
pub async fn unmarked_contents(cluster: &Cluster) -> Contents {
    let mut contents = cluster.contents().await;
    for object in contents.0.iter_mut().filter(|it| it["kind"] == "Cluster") {
        if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
            annotations.remove(RECOVERED_BY);
        }
    }
    contents
}

/// A prefix on this machine.
pub fn url(directory: &TempDir) -> String {
    format!("file://{}", directory.path().display())
}

/// An unencrypted snapshot with the providers, under a new prefix.
pub async fn snapshot(source: &Cluster) -> TempDir {
    let archives = tempfile::tempdir().unwrap();
    let line = format!("backup -n fleet --snapshot --with-providers --unencrypted --url {}", url(&archives));
    source.run(&line).await.assert(0, "Backed up");
    archives
}

/// Runs the CLI with a cluster as its target.
pub async fn run_onto(target: &Cluster, line: &str) -> Finished {
    let mut command = ferry(line.split_whitespace());
    command.arg("--to-kubeconfig").arg(target.plane().kubeconfig());
    Finished::run(command).await
}

/// Runs the `operations resume` that an earlier command has advised, word for word, and with more flags.
pub async fn resume_as_advised(earlier: &Finished, flags: &str) -> Finished {
    let output = format!("{}{}", earlier.stdout, earlier.stderr);
    let advice = output.lines().find_map(|line| line.strip_prefix("To compare the held Clusters again: "));
    let words = advice.unwrap_or_else(|| panic!("no resume is advised: {earlier:#?}")).split_whitespace().skip(1);
    Finished::run(ferry(words.chain(flags.split_whitespace()))).await
}

/// Asserts that one blocker is about a Cluster, and has all these texts.
#[track_caller]
pub fn assert_blocker(finished: &Finished, cluster: &str, texts: &[&str]) {
    let is_it = |line: &str| {
        line.contains("blocker: ") && line.contains(cluster) && texts.iter().all(|text| line.contains(text))
    };
    let found = finished.stdout.lines().chain(finished.stderr.lines()).any(is_it);
    assert!(found, "no blocker about {cluster} has {texts:?}: {finished:#?}");
}
