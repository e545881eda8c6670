//! What a delete refuses, and what it leaves.

use serde_json::{Value, json};

use super::fixtures::Cluster;
use crate::rig::wire::Gate;
use crate::rig::{Finished, eventually, ferry, in_time, owner_ref};

fn is_acmes(object: &Value) -> bool {
    object["metadata"]["labels"]["cluster.x-k8s.io/provider"] == "infrastructure-acme"
}

async fn assert_refused(cluster: &Cluster, flags: &str, text: &str) {
    let before = cluster.contents().await;
    cluster.run(&format!("providers delete {flags}")).await.assert(3, text);
    cluster.contents().await.assert_untouched_since(&before);
}

#[tokio::test]
async fn a_delete_refuses_a_provider_in_use_and_the_core_provider_before_the_others() {
    let cluster = Cluster::installed().await;
    assert_refused(&cluster, "--core cluster-api", "needed by infrastructure-acme").await;
    assert_refused(&cluster, "-i acme:v1.1.0", "lacks infrastructure-acme v1.1.0").await;

    cluster.add_workload_cluster().await;
    assert_refused(&cluster, "-i acme", "AcmeCluster fleet/one: its provider is in use").await;

    let orphaned = json!({"metadata": {"ownerReferences": null, "finalizers": ["acme.invalid/cleanup"]}});
    cluster.patch("AcmeCluster fleet/one", orphaned).await;
    assert_refused(&cluster, "-i acme", "AcmeCluster fleet/one: its provider is in use").await;

    cluster.patch("AcmeCluster fleet/one", json!({"metadata": {"finalizers": null}})).await;
    assert_refused(&cluster, "-i acme --include-crd", "OBJECTS_REMAIN").await;
    assert_refused(&cluster, "--all", " Cluster fleet/one: its provider is in use").await;

    cluster.create("ConfigMap acme-system/notes", json!({})).await;
    assert_refused(&cluster, "-i acme --include-namespace", "notes").await;

    // Providers make a cluster-scoped identity the owner of its Secret, which lies in their own namespace.
    let identity = cluster.create("ClusterRole /identity", json!({})).await;
    cluster
        .patch("ConfigMap acme-system/notes", json!({"metadata": {"ownerReferences": [owner_ref(&identity)]}}))
        .await;
    assert_refused(&cluster, "-i acme --include-namespace", "notes").await;
    cluster.assert_released().await;
}

#[tokio::test]
async fn a_cluster_that_is_created_after_the_checks_stops_a_delete() {
    let cluster = Cluster::installed().await;
    let gate = Gate::between(cluster.plane(), cluster.plane(), |write| write.path.ends_with("/secrets")).await;
    let mut command = ferry(["providers", "delete", "--all", "--kubeconfig"]);
    let delete = command.arg(gate.wire.source.kubeconfig()).spawn().unwrap();
    in_time("the plan saved", gate.until_reached()).await;
    cluster.add_workload_cluster().await;
    let before = cluster.contents().await;

    gate.open();
    Finished::of(delete).await.assert(3, "PROVIDER_IN_USE");
    cluster.contents().await.assert_untouched_since(&before);
    cluster.assert_released().await;
}

#[tokio::test]
async fn a_delete_leaves_no_role_and_spares_the_crd_the_namespace_and_all_that_is_not_the_providers() {
    let cluster = Cluster::installed().await;
    cluster.client.create_namespace("fleet").await.unwrap();
    cluster.create("AcmeCluster fleet/unused", json!({})).await;
    cluster.create("ConfigMap acme-system/notes", json!({})).await;
    let labels = json!({"clusterctl.cluster.x-k8s.io": "", "cluster.x-k8s.io/provider": "infrastructure-acme"});
    cluster.create("Secret fleet/same-labels", json!({"metadata": {"labels": labels}})).await;
    let before = cluster.contents().await;

    cluster.run("providers delete -i acme --dry-run").await.assert(0, "acme-leader-election");
    cluster.contents().await.assert_untouched_since(&before);

    cluster.run("providers delete -i acme").await.assert(0, "");
    let after = cluster.contents().await;
    let spared = [
        "CustomResourceDefinition /acmeclusters.infrastructure.cluster.x-k8s.io",
        "Namespace /acme-system",
        "Secret fleet/same-labels",
    ];
    assert_eq!(after.clone().only(is_acmes).names(), spared);
    after.only(|it| !is_acmes(it)).assert_untouched_since(&before.only(|it| !is_acmes(it)));
    cluster.assert_released().await;
}

#[tokio::test]
async fn a_delete_of_everything_leaves_only_cert_manager_and_the_inventorys_crd() {
    let cluster = Cluster::installed().await;
    let is_shared = |it: &Value| {
        it["metadata"]["labels"]["clusterctl.cluster.x-k8s.io/core"].is_string() && it["kind"] != "Provider"
    };
    let shared = cluster.contents().await.only(is_shared);
    // A controller's object that hangs under a generated one, as a network plugin's does under each Pod.
    let generated = cluster.create("Lease acme-system/leader", json!({})).await;
    cluster
        .create("ConfigMap acme-system/derived", json!({"metadata": {"ownerReferences": [owner_ref(&generated)]}}))
        .await;

    cluster.run("providers delete --all --include-crd --include-namespace").await.assert(0, "");

    for namespace in ["Namespace /acme-system", "Namespace /capi-system"] {
        eventually("the namespace gone", async || (!cluster.has(namespace).await).then_some(())).await;
    }
    cluster.contents().await.assert_untouched_since(&shared);
    cluster.assert_released().await;
}
