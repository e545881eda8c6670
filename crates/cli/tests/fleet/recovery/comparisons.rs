//! Refusals, the drill, and `restore --compare`, on the shared clusters with the sandbox's full fleet.

use ferry_sandbox::{Fault, Relay, Snapshot};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::management::{HELD, assert_blocker, resume_as_advised, url};
use super::workloads::{Workload, secret_with};
use crate::rig::{Case, Finished, PAUSED, ferry};

async fn run(line: &str) -> Finished {
    Finished::run(ferry(line.split_whitespace())).await
}

async fn snapshot(case: &Case, archives: &TempDir) {
    let source = case.planes.source.kubeconfig().display();
    let line = format!("backup --snapshot --kubeconfig {source} -n {} --url {}", case.namespace, url(archives));
    run(&line).await.assert(0, "Backed up");
}

/// The flags that name the archives and the shared target.
fn from(archives: &TempDir, case: &Case) -> String {
    let target = case.planes.target.kubeconfig().display();
    format!("--url {} --to-kubeconfig {target} --state-namespace {}", url(archives), case.state_namespace)
}

/// Gives a seeded Cluster a workload cluster whose Nodes match its Machines.
async fn connect(case: &Case, seeded: &Snapshot, cluster: &str, workload: &Workload, kubeconfig: &str) {
    let secret = seeded.get("Secret", &format!("{cluster}-kubeconfig")).unwrap();
    case.source.patch(secret, &secret_with(kubeconfig)).await.unwrap();
    for machine in ["cp-0", "md-0-0"] {
        workload.join(&format!("{cluster}-{machine}")).await;
    }
}

#[tokio::test]
async fn a_refusal_and_a_drill_write_nothing_and_a_stored_kubeconfig_runs_and_reads_nothing() {
    let workloads = Workload::take_all().await;
    let case = Case::new().await;
    let seeded = case.seed(3).await;
    let counted = async |plane| Relay::start(plane, async |_| Fault::None).await.unwrap();
    let (target, workload) = (counted(&case.planes.target).await, counted(&workloads[0].plane).await);
    connect(&case, &seeded, "wc0000", &workloads[0], &std::fs::read_to_string(workload.kubeconfig()).unwrap()).await;

    // Both would work, and match, if Ferry did as they say.
    let files = tempdir().unwrap();
    let (token_file, trace) = (files.path().join("token"), files.path().join("ran"));
    let with_user = |workload: &Workload, user: &dyn Fn(&str) -> Value| {
        let mut kubeconfig: Value = serde_json::from_str(&workload.kubeconfig()).unwrap();
        kubeconfig["users"][0]["user"] = user(kubeconfig["users"][0]["user"]["token"].as_str().unwrap());
        kubeconfig.to_string()
    };
    let version = "client.authentication.k8s.io/v1";
    let with_program = with_user(&workloads[1], &|token| {
        let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
        let script = format!(": > {}; echo '{credential}'", trace.display());
        json!({"exec": {"apiVersion": version, "command": "/bin/sh", "args": ["-c", script]}})
    });
    let with_file = with_user(&workloads[2], &|token| {
        std::fs::write(&token_file, token).unwrap();
        json!({"tokenFile": token_file})
    });
    connect(&case, &seeded, "wc0001", &workloads[1], &with_program).await;
    connect(&case, &seeded, "wc0002", &workloads[2], &with_file).await;
    let archives = tempdir().unwrap();
    snapshot(&case, &archives).await;
    let (url, state) = (url(&archives), &case.state_namespace);
    let recover =
        format!("recover --url {url} --state-namespace {state} --to-kubeconfig {}", target.kubeconfig().display());

    run(&recover).await.assert(2, "--source-is-fenced");
    let source = case.planes.source.kubeconfig().display();
    run(&format!("{recover} --source-is-fenced --kubeconfig {source}")).await.assert(1, "it answers");
    let turned_away = case.planes.source.tenant_kubeconfig().display();
    run(&format!("{recover} --source-is-fenced --kubeconfig {turned_away}")).await.assert(1, "it answers");
    run(&format!("recover --url {url} --source-is-fenced")).await.assert(2, "--to-kubeconfig");

    let drill = run(&format!("{recover} --dry-run")).await;
    drill.assert(3, "2 of 3 Clusters would stay paused");
    assert_blocker(&drill, "wc0001", &["it sets exec"]);
    assert_blocker(&drill, "wc0002", &["it sets tokenFile"]);
    assert!(!trace.exists());

    // A nightly drill needs no standby.
    let drill = format!("recover --url {url} --dry-run --cluster wc0000");
    run(&drill).await.assert(0, "Nothing was changed.");
    workloads[0].join("stray").await;
    let drifted = run(&drill).await;
    drifted.assert(3, "1 of 1 Clusters would stay paused");
    assert_blocker(&drifted, "wc0000", &["Node stray has no Machine"]);
    run(&format!("{drill} --accept wc0000")).await.assert(0, "Node stray has no Machine");

    assert_eq!((target.writes(), workload.writes()), (0, 0));
    assert!(target.requests() > 0 && workload.requests() > 0);
}

#[tokio::test]
async fn a_restore_that_compares_holds_a_cluster_whose_older_snapshot_has_another_version() {
    let workloads = Workload::take_all().await;
    let case = Case::new().await;
    let seeded = case.seed(2).await;
    for (cluster, workload) in ["wc0000", "wc0001"].into_iter().zip(workloads.iter()) {
        connect(&case, &seeded, cluster, workload, &workload.kubeconfig()).await;
    }
    let archives = tempdir().unwrap();
    let start = jiff::Timestamp::now();
    snapshot(&case, &archives).await;
    let older = case.on_source().await;
    let upgrade = jiff::Timestamp::now();
    workloads[1].upgrade_node("wc0001-cp-0", "v1.35.0").await;
    let machine = seeded.get("Machine", "wc0001-cp-0").unwrap();
    case.source.patch(machine, &json!({"spec": {"version": "v1.35.0"}})).await.unwrap();
    snapshot(&case, &archives).await;
    let restore = format!("restore --compare {}", from(&archives, &case));

    run(&format!("{restore} --dry-run")).await.assert(0, "Nothing was changed.");
    let too_early = start - jiff::SignedDuration::from_secs(1);
    run(&format!("{restore} --before {too_early}")).await.assert(1, "no dated archive from before");
    let archive = std::fs::read_dir(&archives).unwrap().next().unwrap().unwrap().path();
    let of_one = format!("recover --dry-run --url file://{} --before {too_early}", archive.display());
    run(&of_one).await.assert(2, "this names one backup");

    let held = run(&format!("{restore} --before {upgrade}")).await;
    held.assert(HELD, "1 of 2 Clusters stay paused");
    assert_blocker(&held, "wc0001", &["Machine wc0001-cp-0 has v1.34.0", "runs v1.35.0", "VERSION_DIFFERS"]);
    let copies = case.on_target().await;
    let is_paused = |cluster| copies.get("Cluster", cluster).unwrap()["spec"]["paused"] == true;
    assert_eq!(["wc0000", "wc0001"].map(is_paused), [false, true]);
    // No Cluster's pause stops a ClusterResourceSet, and the running Cluster needs its class.
    let has_pause = |kind, name| copies.get(kind, name).unwrap()["metadata"]["annotations"][PAUSED].is_string();
    assert_eq!([has_pause("ClusterResourceSet", "cni"), has_pause("ClusterClass", "in-memory")], [true, false]);

    let wrong = resume_as_advised(&held, "--accept wc0000").await;
    wrong.assert(HELD, "--accept wc0000 names no Cluster that is waiting");
    run(&format!("{restore} --before {upgrade} --accept wc0001")).await.assert(0, "No Cluster is held.");
    case.assert_holds(&case.on_source().await, &older).await;
    for workload in workloads.iter() {
        assert_eq!(workload.manager().await, None, "only a recovery takes the Lease");
    }
}
