//! The whole life of a management cluster, under the real controllers.

use serde_json::Value;

use super::components;
use super::folder::{Folder, all_of_cluster_api};
use super::management::Management;
use super::workloads::{self, Machines, NAMESPACE};
use crate::rig::Finished;

const CLUSTERS: usize = 3;
const DELETE_EVERYTHING: &str = "providers delete --all --include-crd --include-namespace";

#[tokio::test]
#[ignore = "the live suite needs FERRY_LIVE: see docs/live-suite.md"]
async fn no_machine_rolls_through_a_pivot_waves_reverts_and_an_upgrade() {
    let folder = Folder::open().await;
    let source = Management::start_hosting_workloads(&folder).await;
    let target = Management::start(&folder).await;

    let install = format!("install {}", all_of_cluster_api(&folder.old_release));
    source.run("install", source.ferry_providers(&install)).await;
    components::assert_serving(&source, &folder.old_release).await;
    let machines = workloads::build(&source, CLUSTERS).await;

    move_and_revert(&source, &target, "--with-providers", &machines).await;
    components::assert_serving(&target, &folder.old_release).await;
    let cloned = components::installed(&target).await;
    assert_eq!(components::installed(&source).await.differences(&cloned), [""; 0]);

    move_and_revert(&source, &target, "--wave-size 1", &machines).await;
    upgrade(&source, &folder.new_release, &machines).await;

    Finished::run(source.ferry(DELETE_EVERYTHING)).await.assert(3, "its provider is in use");
    components::assert_serving(&source, &folder.new_release).await;
    workloads::delete(&source).await;
    for cluster in [&source, &target] {
        cluster.run("delete", cluster.ferry(DELETE_EVERYTHING)).await;
        cluster.wait_until("the providers are gone", async || components::of_providers(cluster).await).await;
    }
}

async fn move_and_revert(source: &Management<'_>, target: &Management<'_>, flags: &str, machines: &Machines) {
    let command = source.ferry_towards(target, &format!("move -n {NAMESPACE} {flags} --wait -o json"));
    let (moved, _) = source.run(&format!("move {flags} --wait"), command).await;
    workloads::assert_arrived(machines, target, source).await;

    let last_event: Value = moved.stdout.lines().last().unwrap().parse().unwrap();
    let id = last_event["ended"]["id"].as_str().unwrap();
    source.run("revert", source.ferry_towards(target, &format!("operations revert {id}"))).await;
    workloads::assert_arrived(machines, source, target).await;
}

async fn upgrade(cluster: &Management<'_>, release: &str, machines: &Machines) {
    cluster.run("upgrade", cluster.ferry_providers(&format!("upgrade {}", all_of_cluster_api(release)))).await;
    components::assert_serving(cluster, release).await;

    // The Clusters still carry the old controllers' verdict. One more can only be built once all new ones are at work.
    let after = workloads::build(cluster, CLUSTERS + 1).await;
    for (name, spec) in machines {
        assert_eq!(after.get(name), Some(spec), "the Machine {name} has rolled");
    }
}
