//! The whole story: a snapshot, changes that it misses, the loss, and a recovery onto an empty cluster.

use ferry_sandbox::{Fault, Relay};
use serde_json::Value;

use super::management::{
    HELD, add_cluster, add_machine_kind, assert_blocker, machine, recovered_by, resume_as_advised, run_onto, running,
    unmarked_contents, url,
};
use super::workloads::Workload;
use crate::provider_changes::fixtures::Cluster;

const KEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../backup/tests/fixtures/format-1.key");
const RECIPIENT: &str = "age15rmhfz9h5xvcpypasfsvwt0dx9pvgs4xucj0slr06dqdh6e48ctq30rq8w";

#[tokio::test]
async fn a_recovery_onto_an_empty_cluster_runs_the_unchanged_cluster_and_holds_the_others_until_they_are_seen_to() {
    let workloads = Workload::take_all().await;
    let [same, grown, shrunk] = &workloads[..] else { unreachable!() };
    let cut_off = Relay::start(&same.plane, async |_| Fault::Reset).await.unwrap();
    let source = Cluster::installed().await;
    add_machine_kind(&source).await;
    for (name, workload) in [("same", same), ("grown", grown), ("shrunk", shrunk)] {
        let machines = [0, 1].map(|number| format!("{name}-{number}"));
        add_cluster(&source, name, &workload.kubeconfig(), &[&machines[0], &machines[1]]).await;
        tokio::join!(workload.join(&machines[0]), workload.join(&machines[1]));
    }
    add_cluster(&source, "away", &std::fs::read_to_string(cut_off.kubeconfig()).unwrap(), &["away-0"]).await;
    let archives = tempfile::tempdir().unwrap();
    let url = url(&archives);
    let backup = format!("backup -n fleet --snapshot --with-providers --recipient {RECIPIENT} --url {url}");
    source.run(&backup).await.assert(0, "4 Clusters");
    let saved = source.contents().await;

    grown.join("grown-2").await;
    shrunk.remove_node("shrunk-1").await;
    let lost = Relay::start(source.plane(), async |_| Fault::Reset).await.unwrap();
    drop(source);
    let target = Cluster::empty().await;

    let lost = lost.kubeconfig().display();
    let recover = format!("recover --url {url} --identity {KEY} --kubeconfig {lost} --source-is-fenced");
    let recovery = run_onto(&target, &recover).await;
    recovery.assert(HELD, "3 of 4 Clusters stay paused");
    assert_blocker(
        &recovery,
        "fleet/grown",
        &["Node grown-2 has no Machine", "delete the Node", "--accept fleet/grown"],
    );
    assert_blocker(&recovery, "fleet/shrunk", &["Machine shrunk-1 has no Node", "delete the Machine"]);
    assert_blocker(&recovery, "fleet/away", &["WORKLOAD_UNREACHABLE", "mend the network"]);
    assert_eq!(recovery.advised("--kubeconfig"), [""; 0], "a resume would wait for the lost cluster");
    assert_eq!(running(&target, "fleet").await, ["same"]);
    assert_eq!(target.inventory().await, saved.inventory());
    let id = recovered_by(&target, "fleet/same").await;
    assert!(id.is_some());
    for workload in [same, grown, shrunk] {
        assert_eq!(workload.manager().await, id);
    }

    // A held recovery needs its archive no more.
    drop(archives);
    target.client.delete(&machine("shrunk-1")).await.unwrap();
    let second = resume_as_advised(&recovery, "--accept away").await;
    second.assert(HELD, "1 of 4 Clusters stay paused");
    assert_blocker(&second, "fleet/grown", &["Node grown-2 has no Machine"]);
    assert_eq!(running(&target, "fleet").await, ["away", "same", "shrunk"]);
    assert_eq!(recovered_by(&target, "fleet/away").await, None, "its Lease was never taken");
    let deleted = target.client.get(&machine("shrunk-1")).await.unwrap().unwrap();
    assert!(deleted["metadata"]["deletionTimestamp"].is_string(), "the user's delete was taken back");

    grown.remove_node("grown-2").await;
    resume_as_advised(&second, "").await.assert(0, "No Cluster is held.");
    let is_kept = |it: &Value| it["metadata"]["name"] != "shrunk-1";
    unmarked_contents(&target).await.only(is_kept).assert_same_as(&saved.only(is_kept));
    target.assert_released().await;
}
