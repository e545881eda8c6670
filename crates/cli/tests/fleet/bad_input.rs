//! What the binary says, and how it exits, when it is given something wrong.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ferry_api::mover::WatchOperationResponse;
use ferry_api::mover::watch_operation_response::Event;
use ferry_sandbox::{ControlPlane, Programs};
use futures::future::join_all;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::net::{TcpListener, TcpSocket};

use crate::rig::{Case, Finished, ferry, succeeded};

/// Runs the case's move with another value for one flag.
async fn move_with(case: &Case, flag: &str, value: impl AsRef<Path>) -> Finished {
    let (mut arguments, value) = (case.move_arguments(), value.as_ref().to_str().unwrap().to_owned());
    match arguments.iter().position(|argument| argument == flag) {
        Some(at) => arguments[at + 1] = value,
        None => arguments.extend([flag.to_owned(), value]),
    }
    Finished::run(ferry(arguments)).await
}

/// The source's kubeconfig, with one field replaced.
fn altered_kubeconfig(case: &Case, directory: &TempDir, pointer: &str, value: &str) -> PathBuf {
    let mut config: Value = serde_json::from_slice(&fs::read(case.planes.source.kubeconfig()).unwrap()).unwrap();
    *config.pointer_mut(pointer).unwrap() = value.into();
    let path = directory.path().join(uuid::Uuid::new_v4().to_string());
    fs::write(&path, config.to_string()).unwrap();
    path
}

#[tokio::test]
async fn a_bad_kubeconfig_context_or_namespace_is_named_and_nothing_changes() {
    let (case, directory) = (Case::new().await, tempdir().unwrap());
    let before = case.seed(0).await;
    let (missing, broken) = (directory.path().join("missing"), directory.path().join("broken"));
    fs::write(&broken, "users:\n- user:\n    token: hunter2: [\n").unwrap();
    let expired = altered_kubeconfig(&case, &directory, "/users/0/user/token", "hunter2");

    for flag in ["--kubeconfig", "--to-kubeconfig"] {
        let said =
            [(&missing, missing.to_str().unwrap()), (&broken, broken.to_str().unwrap()), (&expired, "credentials")];
        for (path, text) in said {
            let finished = move_with(&case, flag, path).await;
            finished.assert(1, text);
            assert!(!format!("{finished:?}").contains("hunter2"), "{finished:#?}");
        }
        move_with(&case, &format!("{flag}-context"), "nowhere").await.assert(1, "nowhere");
    }
    move_with(&case, "-n", "misspelt").await.assert(1, "misspelt does not exist");
    move_with(&case, "-n", "Not/A/Name").await.assert(2, "Not/A/Name");
    Finished::run(ferry(["move", "--dry-run"])).await.assert(1, "KUBECONFIG");
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_server_that_refuses_connections_or_stays_silent_is_named() {
    let (case, directory) = (Case::new().await, tempdir().unwrap());
    // Bound but not listening, so that the port refuses connections and nobody else gets it.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let [closed_at, silent_at] = [closed.local_addr(), silent.local_addr()].map(|it| it.unwrap().to_string());

    let attempts = [("https", &closed_at), ("http", &silent_at), ("https", &silent_at)].map(|(scheme, address)| {
        let server = format!("{scheme}://{address}");
        (altered_kubeconfig(&case, &directory, "/clusters/0/cluster/server", &server), address)
    });
    // A silent server may be a slow one, so it is given a minute. No other test need wait for that.
    drop(case);
    let embedded = join_all(attempts.map(async |(path, address)| {
        let mut command = ferry(["move", "-n", "fleet"]);
        command.arg("--kubeconfig").arg(&path).arg("--to-kubeconfig").arg(&path);
        Finished::run(command).await.assert(1, address);
    }));
    let deployed = join_all([&closed_at, &silent_at].map(async |address| {
        let arguments = ["graph", "--from", "old", "--server", &format!("http://{address}")];
        Finished::run(ferry(arguments)).await.assert(1, address);
    }));
    tokio::join!(embedded, deployed);
}

#[tokio::test]
async fn a_cluster_without_cluster_api_is_no_source_and_no_target() {
    let bare = ControlPlane::start_bare(&Programs::locate().await.unwrap()).await.unwrap();
    let case = Case::new().await;
    let before = case.seed(0).await;
    bare.client().create_namespace(&case.namespace).await.unwrap();
    for flag in ["--kubeconfig", "--to-kubeconfig"] {
        move_with(&case, flag, bare.kubeconfig()).await.assert(1, "not a management cluster");
    }
    case.assert_not_moved(&before).await;
    let state = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": case.state_namespace}});
    assert_eq!(bare.client().get(&state).await.unwrap(), None);
}

#[tokio::test]
async fn wrong_usage_names_the_flag_before_any_kubeconfig_is_read() {
    for (line, named) in [
        ("move", "--to-kubeconfig"),
        ("move --to-kubeconfig a --to-directory b", "--to-directory"),
        ("move --from-directory a --to-directory b", "--from-directory"),
        ("move --from-directory a --kubeconfig b", "--kubeconfig"),
        ("move --to-kubeconfig a -n fleet --all-namespaces", "--all-namespaces"),
        ("move --to-kubeconfig a --keep-paused --wait", "--keep-paused"),
        ("move --to-kubeconfig a --accept-edits", "--accept-edits"),
        ("move --to-kubeconfig a --settle soon", "--settle"),
        ("move --from old --to new", "--server"),
        ("move --server http://127.0.0.1:0 --from old --to-kubeconfig a", "--to-kubeconfig"),
        ("backup", "--directory"),
        ("backup --directory a --config b", "--config"),
    ] {
        Finished::run(ferry(line.split(' '))).await.assert(2, named);
    }
}

#[tokio::test]
async fn a_directory_that_cannot_be_used_is_named_and_nothing_is_paused() {
    let (case, parent) = (Case::new().await, tempdir().unwrap());
    let before = case.seed(0).await;
    let [missing, file, read_only] = ["missing", "file", "read-only"].map(|name| parent.path().join(name));
    fs::write(&file, "").unwrap();
    fs::create_dir(&read_only).unwrap();
    fs::set_permissions(&read_only, fs::Permissions::from_mode(0o500)).unwrap();
    // The mode does not stop root.
    let read_only = (!rustix::process::geteuid().is_root()).then_some(&read_only);

    for directory in [&missing, &file].into_iter().chain(read_only) {
        let directory = directory.to_str().unwrap();
        for (verb, flag) in [("backup", "--kubeconfig"), ("restore", "--to-kubeconfig")] {
            let mut command = ferry([verb, "--directory", directory, "--state-namespace", &case.state_namespace]);
            command.arg(flag).arg(case.planes.source.kubeconfig());
            command.args((verb == "backup").then(|| format!("--namespace={}", case.namespace)));
            Finished::run(command).await.assert(1, directory);
        }
    }
    assert!(!missing.exists());
    assert!(before.iter().eq(case.on_source().await.iter()), "an object was written to");
}

#[tokio::test]
async fn a_namespace_with_nothing_to_move_says_so() {
    let case = Case::new().await;
    case.add("Secret", "bystander", &[]).await;
    Finished::run(ferry(case.move_arguments())).await.assert(0, "nothing to move");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": case.namespace}});
    assert_eq!(case.target.get(&namespace).await.unwrap(), None);
}

#[tokio::test]
async fn with_json_output_every_line_parses_whether_the_move_starts_or_not() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let mut command = ferry(case.move_arguments());
    command.args(["-o", "json", "--kubeconfig-context", "nowhere"]);
    let failed = Finished::run(command).await;
    let error = &serde_json::from_str::<Value>(&failed.stdout).unwrap()["error"];
    assert_eq!(
        (failed.code, &error["exitCode"], &error["reason"]),
        (Some(1), &json!(1), &json!("KUBECONFIG_UNUSABLE"))
    );

    let moved = move_with(&case, "-o", "json").await;
    assert_eq!(moved.code, Some(0), "{moved:#?}");
    let events: Vec<WatchOperationResponse> =
        moved.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let Some(Event::Ended(operation)) = &events.last().unwrap().event else { panic!("{moved:#?}") };
    assert_eq!(succeeded(operation).uids.len(), before.len());
    assert!(moved.stderr.contains(&operation.id));
}

#[tokio::test]
async fn kubeconfigs_work_as_kubectl_leaves_them() {
    let (case, home) = (Case::new().await, tempfile::tempdir().unwrap());
    let mut kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(case.planes.source.kubeconfig()).unwrap()).unwrap();
    let token = kubeconfig["users"][0]["user"]["token"].take();
    kubeconfig["users"][0]["user"] = json!({"tokenFile": "token"});
    std::fs::write(home.path().join("token"), format!("{}\n", token.as_str().unwrap())).unwrap();
    std::fs::write(home.path().join("empty"), "clusters: null\ncurrent-context: \"\"\nusers: null\n").unwrap();
    std::fs::write(home.path().join("real"), kubeconfig.to_string()).unwrap();

    let mut command = ferry(["providers", "list"]);
    command
        .env("KUBECONFIG", std::env::join_paths(["missing", "empty", "real"].map(|it| home.path().join(it))).unwrap());
    Finished::run(command).await.assert(0, "CoreProvider");
}
