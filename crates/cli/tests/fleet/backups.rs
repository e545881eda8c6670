//! Backups to a directory, and restores from one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ferry_api::mover::{BackupRequest, RestoreRequest, State};
use ferry_sandbox::{Relay, Snapshot};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::rig::{Case, Finished, PAUSED, blockers, ferry, own_reasons, reasons, restore_request, succeeded, watched};

const DRILL: &str = "6f1c2a52-0c0e-4d3b-9a55-3f6f0f1d7c11";

async fn verify(directory: &TempDir) -> Finished {
    Finished::run(ferry(["backup", "verify", "--directory", directory.path().to_str().unwrap()])).await
}

/// Runs a command on the target and this test's records.
async fn at_target(case: &Case, arguments: &[&str]) -> Finished {
    let mut command = ferry(arguments);
    command.arg("--to-kubeconfig").arg(case.planes.target.kubeconfig());
    command.args(["--state-namespace", &case.state_namespace]);
    Finished::run(command).await
}

fn files(directory: &TempDir) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn file_of(directory: &TempDir, kind: &str, name: &str) -> (PathBuf, Value) {
    let read = |path: PathBuf| Some((path.clone(), serde_json::from_slice::<Value>(&fs::read(path).unwrap()).ok()?));
    let mut objects = files(directory).into_iter().filter_map(read);
    objects.find(|(_, object)| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
}

#[tokio::test]
async fn a_backup_leaves_the_source_as_it_was_and_restores_with_deliberate_pauses() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    case.source.patch(fleet.get("Cluster", "wc0001").unwrap(), &json!({"spec": {"paused": true}})).await.unwrap();
    let pause = json!({"metadata": {"annotations": {PAUSED: "until Monday"}}});
    for (kind, name) in [("ClusterClass", "in-memory"), ("ClusterResourceSet", "cni")] {
        case.source.patch(fleet.get(kind, name).unwrap(), &pause).await.unwrap();
    }
    let before = case.on_source().await;

    let directory = case.backed_up().await;
    case.assert_not_moved(&before).await;
    assert_eq!(files(&directory).len(), before.len() + 1, "a file for each object, and the manifest");
    assert!(files(&directory).iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o777 == 0o600));
    verify(&directory).await.assert(0, &format!("{} objects", before.len()));

    let operation = case.setup().start().run_restore(restore_request(&directory)).await;
    assert_eq!(succeeded(&operation).created as usize, before.len());
    assert!(reasons(&operation).contains(&"SOURCE_UNKNOWN"));
    case.assert_holds(&before, &before).await;
}

#[tokio::test]
async fn a_backup_without_a_manifest_is_unpaused_in_full() {
    let case = Case::new().await;
    let running = case.seed(1).await;
    case.source.patch(running.get("Cluster", "wc0000").unwrap(), &json!({"spec": {"paused": true}})).await.unwrap();
    let directory = case.backed_up().await;
    fs::remove_file(directory.path().join("ferry-manifest.yaml")).unwrap();

    succeeded(&case.setup().start().run_restore(restore_request(&directory)).await);
    assert_eq!(running.differences(&case.on_target().await), [""; 0]);
}

#[tokio::test]
async fn dry_runs_write_to_no_cluster_and_no_directory() {
    let case = Case::new().await;
    let before = case.seed(0).await;
    let (empty, full) = (tempdir().unwrap(), case.backed_up().await);
    let (mover, relays) = watched(&case).await;
    let backup = mover.run_backup(BackupRequest { validate_only: true, ..case.backup_request(&empty) }).await;
    let restore = mover.run_restore(RestoreRequest { validate_only: true, ..restore_request(&full) }).await;

    assert_eq!([backup, restore].map(|it| succeeded(&it).objects as usize), [before.len(); 2]);
    assert_eq!((relays.each_ref().map(Relay::writes), files(&empty).len()), ([0, 0], 0));
}

#[tokio::test]
async fn a_backup_in_format_1_restores_with_exact_values() {
    let case = Case::new().await;
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("backup").join("tests/fixtures/format-1");
    assert_eq!(succeeded(&case.setup().start().run_restore(restore_request(fixture)).await).created, 6);

    let restored = Snapshot::take(&case.target, "fixture").await.unwrap();
    let get = |kind, name| restored.get(kind, name).unwrap();
    let (running, class) = (get("Cluster", "running"), get("ClusterClass", "small"));
    assert_eq!([&get("Cluster", "held")["spec"]["paused"], &running["spec"]["paused"]], [&json!(true), &Value::Null]);
    assert!(class["metadata"]["annotations"][PAUSED].is_null());
    assert_eq!(get("Machine", "running-0")["metadata"]["ownerReferences"][0]["uid"], running["metadata"]["uid"]);
    for (name, text) in [("answer", "yes"), ("mode", "0644"), ("note", "Zürich\nsecond line\n"), ("size", "1e3")] {
        assert_eq!(running["metadata"]["annotations"][format!("example.com/{name}")], text);
    }
    let schema = json!({"default": 0.25, "maximum": 9_007_199_254_740_991_u64, "type": "number"});
    assert_eq!(class["spec"]["variables"][0]["schema"]["openAPIV3Schema"], schema);
}

#[tokio::test]
async fn an_edited_backup_is_refused_before_any_write_unless_edits_are_accepted() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let directory = case.backed_up().await;
    let (file, mut addon) = file_of(&directory, "ConfigMap", "cni-addon");
    addon["data"]["cni.yaml"] = "edited".into();
    fs::write(file, addon.to_string()).unwrap();
    fs::remove_file(file_of(&directory, "Secret", "wc0000-proxy").0).unwrap();
    let metadata = json!({"name": "extra", "namespace": case.namespace});
    let extra = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    fs::write(directory.path().join("extra.yaml"), extra.to_string()).unwrap();

    let verified = verify(&directory).await;
    ["cni-addon", "wc0000-proxy", "extra"].into_iter().for_each(|name| verified.assert(3, name));
    let (mover, relays) = watched(&case).await;
    let operation = mover.run_restore(restore_request(&directory)).await;
    assert_eq!(operation.state(), State::Failed);
    assert_eq!(blockers(&operation), ["OBJECT_CHANGED cni-addon", "OBJECT_MISSING wc0000-proxy"]);
    assert!(reasons(&operation).contains(&"OBJECT_UNLISTED"));
    assert_eq!(relays.each_ref().map(Relay::writes), [0, 0]);

    succeeded(&mover.run_restore(RestoreRequest { accept_edits: true, ..restore_request(&directory) }).await);
    assert_eq!(
        before.differences(&case.on_target().await),
        [
            "ConfigMap/cni-addon differs in data.cni.yaml",
            "ConfigMap/extra is unexpected",
            "Secret/wc0000-proxy is missing"
        ]
    );
}

/// Restores a fleet with `--keep-paused`, and returns what the source holds and the backup.
async fn drill(case: &Case) -> (Snapshot, TempDir) {
    let before = case.seed(1).await;
    let directory = case.backed_up().await;
    let arguments =
        ["restore", "--keep-paused", "--request-id", DRILL, "--directory", directory.path().to_str().unwrap()];
    at_target(case, &arguments).await.assert(0, "resume");
    let held = case.on_target().await;
    assert_eq!(held.len(), before.len());
    assert_eq!(held.get("Cluster", "wc0000").unwrap()["spec"]["paused"], true);
    (before, directory)
}

#[tokio::test]
async fn a_drill_stays_paused_until_it_is_resumed() {
    let case = Case::new().await;
    let (before, _directory) = drill(&case).await;
    at_target(&case, &["operations", "resume", DRILL]).await.assert(0, "Restored");
    case.assert_holds(&before, &before).await;
}

#[tokio::test]
async fn a_held_restore_is_resumed_without_its_directory() {
    let case = Case::new().await;
    let (before, directory) = drill(&case).await;
    directory.close().unwrap();
    at_target(&case, &["operations", "resume", DRILL]).await.assert(0, "Restored");
    case.assert_holds(&before, &before).await;
}

#[tokio::test]
async fn a_cancelled_drill_leaves_nothing_on_the_target() {
    let case = Case::new().await;
    let (before, _directory) = drill(&case).await;
    at_target(&case, &["operations", "cancel", DRILL]).await.assert(0, "cancelled");
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_cluster_that_is_not_ready_only_warns_and_is_saved() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let unready = json!({"status": {"initialization": null}});
    case.source.patch_status(before.get("Cluster", "wc0000").unwrap(), &unready).await.unwrap();

    let (mover, directory) = (case.setup().start(), tempdir().unwrap());
    let operation = mover.run_backup(case.backup_request(&directory)).await;
    assert_eq!(succeeded(&operation).objects as usize, before.len());
    assert_eq!((own_reasons(&operation), blockers(&operation).len()), (vec!["NOT_PROVISIONED"], 0));
    succeeded(&mover.run_restore(restore_request(&directory)).await);
    case.assert_holds(&before, &before).await;
}

#[tokio::test]
async fn a_backup_does_not_replace_that_of_another_namespace() {
    let case = Case::new().await;
    let other = case.another().await;
    tokio::join!(case.seed(1), other.seed(1));
    let directory = case.backed_up().await;
    let refusal = other.setup().start().client().backup(other.backup_request(&directory)).await.unwrap_err();
    assert!(refusal.message().contains(&format!("a backup of Cluster {}/wc0000", case.namespace)), "{refusal}");
    verify(&directory).await.assert(0, "");
}
