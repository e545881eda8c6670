//! Runs the commands of docs/guides, and compares their output with what the guides print.
//!
//! - Each `$ ` line of a `console` block is run in bash. It must exit with 0, unless `echo $?` comes next.
//! - A line `…` stands for any lines. Ids, times, durations and the like may differ; see [`output`].
//! - The commands of a `console eventually` block are repeated until their output is as printed.
//! - `UPDATE_EXPECT=1` rewrites each output. One that no longer agrees is written whole, so put its `…` back.

mod clusters;
mod output;
mod page;
mod reader;
mod shell;

use ferry_sandbox::StandInControllers;

use self::clusters::{Practice, add_node, add_workloads, configure_repositories, directory_with, free_ports};
use self::reader::{GUIDES, Reader};
use crate::provider_changes::fixtures::{Cluster, Release};

#[test]
fn every_guide_has_a_test() {
    for entry in std::fs::read_dir(GUIDES).unwrap() {
        let guide = entry.unwrap().file_name();
        assert!(include_str!("mod.rs").contains(&format!("Reader::open({guide:?}")), "no test follows {guide:?}");
    }
}

/// These share their clusters, since the first move ends with its revert and the runtimes leave the fleet alone.
#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_first_move_the_runtimes_and_the_services_go_as_printed() {
    let practice = Practice::start(&[]).await;
    Reader::open("README.md", &practice.directory).follow_to_end().await;
    Reader::open("first-move.md", &practice.directory).follow_to_end().await;
    Reader::open("runtimes.md", &practice.directory).follow_to_end().await;

    let mut reader = Reader::open("services.md", &practice.directory);
    for (printed, real) in (7401..).zip(free_ports::<3>()) {
        reader.aliases.add(&format!("127.0.0.1:{printed}"), &format!("127.0.0.1:{real}"));
    }
    reader.follow_to_end().await;
    practice.stop().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_waves_go_as_printed() {
    let practice = Practice::start(&["--clusters", "5"]).await;
    Reader::open("waves.md", &practice.directory).follow_to_end().await;
    practice.stop().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_stopped_operation_goes_as_printed() {
    let practice = Practice::start(&[]).await;
    Reader::open("stopped-operation.md", &practice.directory).follow_to_end().await;
    practice.stop().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_pivot_goes_as_printed() {
    let (old, new) = Cluster::pair().await;
    old.add_workload_cluster().await;
    let _controllers = StandInControllers::start(&new.client, vec![old.get("Cluster fleet/one").await]);
    let directory = directory_with(&[("old", old.plane()), ("new", new.plane())]);
    Reader::open("pivot.md", directory.path()).follow_to_end().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl and age")]
async fn the_recovery_goes_as_printed() {
    let (old, new) = Cluster::pair().await;
    let [_blog, shop] = &add_workloads(&old, ["blog", "shop"]).await;
    let directory = directory_with(&[("old", old.plane()), ("new", new.plane()), ("shop", shop)]);
    let mut reader = Reader::open("protect-and-recover.md", directory.path());
    reader.follow_until("6. See what a recovery would do").await;

    // Other tests need the old cluster's servers, so the reader loses only the way to them.
    add_node(shop, "shop-1").await;
    std::fs::remove_file(directory.path().join("old.kubeconfig")).unwrap();
    reader.follow_to_end().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_upgrade_goes_as_printed() {
    let cluster = Cluster::installed().await;
    cluster.repository.publish(Release::acme("v1.1.0"));
    let directory = directory_with(&[("management", cluster.plane())]);
    configure_repositories(&cluster, directory.path());
    let mut reader = Reader::open("upgrade-providers.md", directory.path());
    reader.follow_until("If the new release does not start").await;

    cluster.repository.publish(Release::acme("v1.2.0").broken());
    reader.follow_to_end().await;
}
