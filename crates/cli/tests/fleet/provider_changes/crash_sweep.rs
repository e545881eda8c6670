//! Cuts a change of providers off at each of its writes. It samples its points as the sweep of moves does.

mod trial;

use ferry_sandbox::Fault;
use rustix::process::Signal;
use uuid::Uuid;

use self::trial::{Change, Recovery, Trial};
use super::fixtures::{Cluster, PASSWORD, Release};
use crate::crash_sweep::sample::{Point, sweep};
use crate::rig::wire::Gate;
use crate::rig::{Finished, in_time, signal};

#[tokio::test]
async fn an_install_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Change::Install).await;
}

#[tokio::test]
async fn an_upgrade_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Change::Upgrade).await;
}

#[tokio::test]
async fn a_clone_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Change::Clone).await;
}

#[tokio::test]
async fn a_delete_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Change::Delete).await;
}

#[tokio::test]
async fn an_upgrade_that_does_not_serve_and_is_cut_off_at_any_write_is_rolled_back() {
    sweep_cuts(Change::BrokenUpgrade).await;
}

#[tokio::test]
async fn a_killed_upgrade_is_resumed_by_a_cli_that_has_neither_the_repository_nor_the_variables() {
    let cluster = Cluster::installed().await;
    cluster.repository.publish(Release::acme("v1.1.0"));
    let gate = Gate::between(cluster.plane(), cluster.plane(), |write| write.path.contains("/deployments")).await;
    let id = Uuid::new_v4().to_string();
    let line = format!("providers upgrade --request-id {id}");
    let upgrade = cluster.spawn_through(&gate.wire.source, &line, &[("ACME_REGION", "south")]);
    in_time("the upgrade's write", gate.until_reached()).await;
    signal(&upgrade, Signal::KILL);
    assert_eq!(Finished::of(upgrade).await.code, None);
    std::fs::remove_dir_all(cluster.repository.path()).unwrap();

    cluster.run(&format!("operations resume {id}")).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.1.0"]);
    assert_eq!(cluster.acme_container().await["env"][0]["value"], "south");
    assert_eq!(cluster.acme_password().await, PASSWORD);
    cluster.assert_released().await;
}

/// Every run must end with what a run that is not cut off ends with.
async fn sweep_cuts(change: Change) {
    let (writes, expected) = Trial::prepare(change).await.run_whole().await;
    let cuts = |write| [Fault::Reset, Fault::LoseReply].map(|fault| Point { write, fault });
    sweep(&format!("{change:?} of providers"), (0..writes).flat_map(cuts).collect(), async |point| {
        // A cut before a write leaves nearly what a cut after the previous write does, so each recovery takes one.
        let recovery = if point.fault == Fault::Reset { Recovery::SameCommand } else { Recovery::Resume };
        Trial::prepare(change).await.run(point, recovery, &expected).await;
    })
    .await;
}
