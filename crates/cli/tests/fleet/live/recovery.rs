//! Snapshots of a fleet that its controllers are changing, and its recovery from one.

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::pin;

use ferry_sandbox::{Fault, Relay, Snapshot};
use futures::future::maybe_done;
use serde_json::{Value, json};

use super::folder::{Folder, all_of_cluster_api};
use super::management::{Management, name};
use super::workloads::{self, Machines, NAMESPACE};
use crate::rig::{Finished, ferry};

const CLUSTERS: [&str; 2] = ["wc0000", "wc0001"];
/// The in-memory provider is not among them, because it plays the cloud.
const FENCED: [&str; 3] = ["capi-system", "capi-kubeadm-bootstrap-system", "capi-kubeadm-control-plane-system"];

#[tokio::test]
#[ignore = "the live suite needs FERRY_LIVE: see docs/live-suite.md"]
async fn snapshots_change_nothing_during_a_scale_up_and_a_recovery_rolls_nothing() {
    let folder = Folder::open().await;
    let source = Management::start_hosting_workloads(&folder).await;
    let target = Management::start(&folder).await;
    let install = format!("install {}", all_of_cluster_api(&folder.old_release));
    source.run("install", source.ferry_providers(&install)).await;
    workloads::build(&source, CLUSTERS.len()).await;

    let store = tempfile::tempdir().unwrap();
    let url = format!("file://{}", store.path().display());
    let machines = scale_up_under_snapshots(&source, &url).await;
    let snapshot = format!("backup -n {NAMESPACE} --snapshot --with-providers --unencrypted --url {url}");
    source.run("snapshot with providers", source.ferry(&snapshot)).await;
    fence(&source).await;

    // The in-memory workload clusters serve Nodes but no Leases, so that is the one finding that must be accepted.
    let mut command = ferry(["recover", "--source-is-fenced", "--url", &url, "-o", "json", "--to-kubeconfig"]);
    command.arg(target.plane().kubeconfig()).args(CLUSTERS.map(|cluster| format!("--accept={cluster}")));
    let (recovered, _) = target.run("recover", command).await;
    let last_event: Value = recovered.stdout.lines().last().unwrap().parse().unwrap();
    let findings = last_event["ended"]["findings"].as_array().unwrap();
    let of_clusters = Vec::from_iter(findings.iter().filter(|it| it["object"]["kind"] == "Cluster"));
    assert_eq!(of_clusters.len(), CLUSTERS.len(), "{findings:#?}");
    assert!(of_clusters.iter().all(|it| it["message"].as_str().unwrap().contains("Lease")), "{findings:#?}");

    assert_eq!(workloads::settled_machines(&target, machines.len()).await, machines);
}

/// Gives the first Cluster a second worker, and takes snapshots until it has that.
async fn scale_up_under_snapshots(source: &Management<'_>, url: &str) -> Machines {
    let relay = Relay::start(source.plane(), async |_| Fault::None).await.unwrap();
    let before = Snapshot::take(source.client(), NAMESPACE).await.unwrap();
    let cluster = before.get("Cluster", CLUSTERS[0]).unwrap();
    let mut workers = cluster["spec"]["topology"]["workers"].clone();
    workers["machineDeployments"][0]["replicas"] = 2.into();
    source.client().patch(cluster, &json!({"spec": {"topology": {"workers": workers}}})).await.unwrap();

    let count = before.iter().filter(|it| it["kind"] == "Machine").count() + 1;
    let mut scaled = pin!(maybe_done(workloads::settled_machines(source, count)));
    let mut taken = 0;
    while scaled.as_mut().output_mut().is_none() {
        let mut snapshot = pin!(take_snapshot(relay.kubeconfig(), url));
        tokio::select! {
            () = &mut snapshot => {}
            () = &mut scaled => snapshot.await,
        }
        taken += 1;
    }
    println!("snapshots during the scale-up: {taken}");

    assert_eq!(relay.writes(), 0);
    let after = Snapshot::take(source.client(), NAMESPACE).await.unwrap();
    assert_eq!(versions_at_rest(&after), versions_at_rest(&before));
    scaled.take_output().unwrap()
}

async fn take_snapshot(kubeconfig: &Path, url: &str) {
    let mut command = ferry(["backup", "-n", NAMESPACE, "--snapshot", "--url", url, "--kubeconfig"]);
    command.arg(kubeconfig);
    Finished::run(command).await.assert(0, "2 Clusters");
}

/// The resourceVersion of each object that the controllers have no reason to change.
fn versions_at_rest(objects: &Snapshot) -> BTreeMap<String, &Value> {
    let at_rest = objects.iter().filter(|it| !name(it).starts_with(CLUSTERS[0]));
    at_rest.map(|it| (format!("{} {}", it["kind"], name(it)), &it["metadata"]["resourceVersion"])).collect()
}

async fn fence(source: &Management<'_>) {
    let is_fenced = |object: &Value| FENCED.iter().any(|namespace| object["metadata"]["namespace"] == *namespace);
    let deployments = source.client().list("apps/v1", "Deployment", "").await.unwrap();
    for deployment in deployments.iter().filter(|it| is_fenced(it)) {
        source.client().patch(deployment, &json!({"spec": {"replicas": 0}})).await.unwrap();
    }
    let running = async || source.pods().await.iter().filter(|it| is_fenced(it)).map(|it| name(it).into()).collect();
    source.wait_until("the source's controllers have stopped", running).await;
}
