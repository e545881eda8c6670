//! Ferry and clusterctl on the same repository. Each has a fresh cluster, and the machine to itself.

use std::time::{Duration, Instant};

use ferry_sandbox::Snapshot;

use super::components;
use super::folder::{Folder, all_of_cluster_api, core_and_kubeadm};
use super::management::Management;

#[tokio::test]
#[ignore = "the live suite needs FERRY_LIVE: see docs/live-suite.md"]
async fn both_tools_install_the_same_objects() {
    let folder = Folder::open().await;
    // The cloud provider's program never runs, so neither tool can wait for it. Both do wait for cert-manager.
    let providers = format!("{} -i aws", core_and_kubeadm(&folder.new_release));

    let cluster = Management::start(&folder).await;
    let (_, clusterctl_time) = cluster.run("clusterctl init", cluster.clusterctl(&format!("init {providers}"))).await;
    let by_clusterctl = components::installed(&cluster).await;
    drop(cluster);

    let cluster = Management::start(&folder).await;
    let install = cluster.ferry_providers(&format!("install {providers} --no-wait"));
    let (_, ferry_time) = cluster.run("ferry providers install --no-wait", install).await;
    let by_ferry = components::installed(&cluster).await;

    print_ratio(ferry_time, clusterctl_time);
    assert!(by_clusterctl.get("Deployment", "capa-system/capa-controller-manager").is_some(), "{by_clusterctl:?}");
    assert_same(&by_clusterctl, &by_ferry);
}

#[tokio::test]
#[ignore = "the live suite needs FERRY_LIVE: see docs/live-suite.md"]
async fn each_tool_upgrades_and_deletes_what_the_other_installed() {
    let folder = Folder::open().await;
    let (clusterctl_time, upgraded_by_ferry) = ferry_follows_clusterctl(&folder).await;
    let (ferry_time, upgraded_by_clusterctl) = clusterctl_follows_ferry(&folder).await;
    print_ratio(ferry_time, clusterctl_time);
    assert_same(&upgraded_by_clusterctl, &upgraded_by_ferry);
}

/// Returns the time of the install, and the objects after the upgrade.
async fn ferry_follows_clusterctl(folder: &Folder) -> (Duration, Snapshot) {
    let cluster = Management::start(folder).await;
    let init = format!("init {} --wait-providers", all_of_cluster_api(&folder.old_release));
    let started = Instant::now();
    cluster.run("clusterctl init --wait-providers", cluster.clusterctl(&init)).await;
    // clusterctl waits only for the Deployments. Ferry also waits for this, so it belongs to a fair comparison.
    cluster.wait_until("the webhooks can be called", async || components::without_ca_bundle(&cluster).await).await;
    let time = started.elapsed();
    println!("clusterctl init --wait-providers, until the webhooks can be called: {time:.1?}");
    components::assert_serving(&cluster, &folder.old_release).await;

    let upgrade = format!("upgrade {}", all_of_cluster_api(&folder.new_release));
    cluster.run("ferry providers upgrade", cluster.ferry_providers(&upgrade)).await;
    components::assert_serving(&cluster, &folder.new_release).await;
    let upgraded = components::installed(&cluster).await;

    let delete = "providers delete --all --include-crd --include-namespace";
    cluster.run("ferry providers delete", cluster.ferry(delete)).await;
    cluster.wait_until("the providers are gone", async || components::of_providers(&cluster).await).await;
    (time, upgraded)
}

/// Returns the time of the install, and the objects after the upgrade.
async fn clusterctl_follows_ferry(folder: &Folder) -> (Duration, Snapshot) {
    let cluster = Management::start(folder).await;
    let install = format!("install {}", all_of_cluster_api(&folder.old_release));
    let (_, time) = cluster.run("ferry providers install", cluster.ferry_providers(&install)).await;
    assert_eq!(components::without_ca_bundle(&cluster).await, [""; 0]);
    components::assert_serving(&cluster, &folder.old_release).await;

    let upgrade = format!("upgrade apply {} --wait-providers", all_of_cluster_api(&folder.new_release));
    cluster.run("clusterctl upgrade apply --wait-providers", cluster.clusterctl(&upgrade)).await;
    components::assert_serving(&cluster, &folder.new_release).await;
    let upgraded = components::installed(&cluster).await;

    // With --include-crd, clusterctl can fail on listing a kind that it has just deleted.
    cluster.run("clusterctl delete", cluster.clusterctl("delete --all --include-namespace")).await;
    let remaining = async || {
        let mut objects = components::of_providers(&cluster).await;
        // Besides the CRDs, clusterctl keeps ClusterRoles and their bindings, whoever installed them.
        objects.retain(|object| !object.starts_with("ClusterRole") && !object.starts_with("CustomResourceDefinition"));
        objects
    };
    cluster.wait_until("the providers are gone", remaining).await;
    (time, upgraded)
}

fn print_ratio(ferry: Duration, clusterctl: Duration) {
    println!("Ferry's install took {:.2} of clusterctl's time", ferry.div_duration_f64(clusterctl));
}

#[track_caller]
fn assert_same(by_clusterctl: &Snapshot, by_ferry: &Snapshot) {
    let differences = by_clusterctl.differences(by_ferry);
    assert!(differences.is_empty(), "Ferry departs from clusterctl: {differences:#?}");
    println!("{} objects are the same", by_ferry.len());
}
