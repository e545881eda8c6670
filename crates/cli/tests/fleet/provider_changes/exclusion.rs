//! No move runs on a cluster while its providers change.

use ferry_sandbox::{Method, RelayedRequest};
use tokio::process::Child;

use super::fixtures::{Cluster, Release};
use crate::rig::wire::Gate;
use crate::rig::{Finished, ferry, in_time};

const MOVE: &str = "move -n fleet --settle 100ms";

/// Two clusters with the same providers, of which the first has a Cluster. Both have an upgrade to make.
async fn pair() -> (Cluster, Cluster) {
    let (source, target) = Cluster::pair().await;
    tokio::join!(source.add_workload_cluster(), target.install());
    source.repository.publish(Release::acme("v1.0.1"));
    target.repository.publish(Release::acme("v1.0.1"));
    (source, target)
}

/// Starts an upgrade, and holds it at its write of a Deployment.
async fn held_upgrade(cluster: &Cluster) -> (Gate, Child) {
    let gate = Gate::between(cluster.plane(), cluster.plane(), |write| write.path.contains("/deployments")).await;
    let upgrade = cluster.spawn_through(&gate.wire.source, "providers upgrade", &[]);
    in_time("the upgrade's write", gate.until_reached()).await;
    (gate, upgrade)
}

#[tokio::test]
async fn while_providers_change_a_move_from_or_to_their_cluster_and_another_change_are_refused() {
    let (source, target) = pair().await;
    // The target goes first, since a move refuses one that is older than its source.
    for changing in [&target, &source] {
        let (gate, upgrade) = held_upgrade(changing).await;
        source.run_to(&target, MOVE).await.assert(3, "are being changed");
        changing.run("providers delete -i acme").await.assert(3, "operation");
        assert!(source.has("Cluster fleet/one").await);
        assert!(!target.has("Cluster fleet/one").await);
        gate.open();
        Finished::of(upgrade).await.assert(0, "");
    }
    source.run_to(&target, MOVE).await.assert(0, "");
}

#[tokio::test]
async fn while_a_move_runs_the_providers_of_neither_cluster_can_change() {
    let (source, target) = pair().await;
    // At this write the target has no Cluster yet that could show which namespace is locked.
    let creates_the_cluster =
        |write: &RelayedRequest| write.method == Method::POST && write.path.ends_with("/clusters");
    let gate = Gate::between(source.plane(), target.plane(), creates_the_cluster).await;
    let mut command = ferry(MOVE.split(' '));
    command.arg("--kubeconfig").arg(gate.wire.source.kubeconfig());
    command.arg("--to-kubeconfig").arg(gate.wire.target.kubeconfig());
    let moving = command.spawn().unwrap();
    in_time("the move's write", gate.until_reached()).await;

    for cluster in [&source, &target] {
        cluster.run_configured("providers upgrade", &[]).await.assert(3, "the namespace fleet");
        assert_eq!(cluster.acme_container().await["image"], "registry.invalid/acme/controller:v1.0.0");
    }
    target.run("providers delete -i acme").await.assert(3, "the namespace fleet");

    gate.open();
    Finished::of(moving).await.assert(0, "");
    target.run_configured("providers upgrade", &[]).await.assert(0, "");
    assert_eq!(target.acme_container().await["image"], "registry.invalid/acme/controller:v1.0.1");
}
