//! `ferry clusters`, through the real binary.

use std::fs;

use ferry_api::mover::{Handover, MoveRequest, ResumeOperationRequest, State};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Case, Finished, ferry, owner_ref};

/// A user whose services run on the target, and whose kubeconfig has several contexts for the source.
struct Desk {
    case: Case,
    directory: TempDir,
    token: String,
}

impl Desk {
    async fn new() -> Self {
        let (case, directory) = (Case::new().await, tempfile::tempdir().unwrap());
        case.target.create_namespace(&case.state_namespace).await.unwrap();
        let mut kubeconfig: Value = fs::read_to_string(case.planes.source.kubeconfig()).unwrap().parse().unwrap();
        let token = kubeconfig["users"][0]["user"]["token"].as_str().unwrap().to_owned();
        let exec = json!({"command": "/bin/sh", "args": ["-c", ": > ran"]});
        let users = [
            ("file", json!({"tokenFile": "token"})),
            ("wrong", json!({"token": "hunter2"})),
            ("plugin", json!({"exec": exec})),
        ];
        for (name, user) in users {
            kubeconfig["users"].as_array_mut().unwrap().push(json!({"name": name, "user": user}));
            let context = json!({"name": name, "context": {"cluster": "sandbox", "user": name}});
            kubeconfig["contexts"].as_array_mut().unwrap().push(context);
        }
        fs::write(directory.path().join("config"), kubeconfig.to_string()).unwrap();
        fs::write(directory.path().join("token"), format!("{token}\n")).unwrap();
        Self { case, directory, token }
    }

    async fn run(&self, line: &str) -> Finished {
        let mut command = ferry(["clusters"].into_iter().chain(line.split(' ')));
        command.arg("--kubeconfig").arg(self.case.planes.target.kubeconfig()).current_dir(&self.directory);
        command.args(["--state-namespace", &self.case.state_namespace]);
        let finished = Finished::run(command).await;
        let output = format!("{}{}", finished.stdout, finished.stderr);
        assert!(!output.contains(&self.token) && !output.contains("hunter2"), "{output}");
        finished
    }

    async fn add(&self, name: &str, context: &str) -> Finished {
        self.run(&format!("add {name} --cluster-kubeconfig config --cluster-context {context}")).await
    }

    async fn secrets(&self) -> Vec<Value> {
        self.case.target.list("v1", "Secret", &self.case.state_namespace).await.unwrap()
    }

    async fn plant(&self, name: &str, value: &str, owners: &[Value]) -> Value {
        let metadata = json!({"name": name, "namespace": self.case.state_namespace, "ownerReferences": owners});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"value": value}});
        self.case.target.create(&secret).await.unwrap()
    }
}

#[tokio::test]
async fn only_a_context_that_connects_is_added_and_none_is_overwritten_unasked() {
    let desk = Desk::new().await;
    desk.add("east", "plugin").await.assert(1, "Make a service account");
    desk.add("east", "wrong").await.assert(1, "Nothing was registered");
    desk.add("east", "absent").await.assert(1, r#"choose one of ["admin", "file""#);
    desk.add("East", "admin").await.assert(2, "a-z");
    desk.run("add east").await.assert(2, "--cluster-kubeconfig");
    assert!(desk.secrets().await.is_empty() && !desk.directory.path().join("ran").exists());

    desk.add("east", "file").await.assert(0, "registered");
    let stored = desk.secrets().await;
    desk.add("east", "admin").await.assert(0, "unchanged");
    desk.add("east --no-check", "wrong").await.assert(3, "--replace");
    desk.add("east --replace", "wrong").await.assert(1, "Nothing was registered");
    assert_eq!(desk.secrets().await, stored);
    desk.add("east --replace --no-check", "wrong").await.assert(0, "replaced");
    assert_ne!(desk.secrets().await[0]["data"], stored[0]["data"]);
}

#[tokio::test]
async fn secrets_with_another_use_are_neither_replaced_nor_removed() {
    let desk = Desk::new().await;
    let (plain, odd) = (desk.case.planes.source.kubeconfig(), desk.directory.path().join("config"));
    let [plain, odd] = [plain, &odd].map(|path| fs::read_to_string(path).unwrap());
    let password = desk.plant("password", "hunter2", &[]).await;
    desk.plant("live-kubeconfig", &plain, &[owner_ref(&password)]).await;
    desk.plant("copy-kubeconfig", &odd, &[]).await;

    let listed: Value = desk.run("list -o json").await.stdout.parse().unwrap();
    let server = desk.case.planes.source.server().trim_start_matches("https://");
    let copy = json!({"name": "copy", "secret": "copy-kubeconfig", "server": server, "problem": "it sets tokenFile"});
    assert_eq!(listed["clusters"], json!([copy, {"name": "live", "secret": "live-kubeconfig", "server": server}]));
    desk.run("list").await.assert(0, server);

    let before = desk.secrets().await;
    for (name, cause) in [("password", "no registration"), ("live", "belongs to Secret password")] {
        desk.run(&format!("remove {name} --force")).await.assert(3, cause);
        desk.add(&format!("{name} --replace"), "admin").await.assert(3, cause);
    }
    desk.add("copy", "admin").await.assert(3, "already registered");
    desk.run("remove absent").await.assert(1, "no cluster is registered");
    assert_eq!(desk.secrets().await, before);
    desk.run("remove copy").await.assert(0, "removed");
    assert_eq!(desk.secrets().await, before[1..]);
}

#[tokio::test]
async fn a_cluster_that_an_unfinished_operation_needs_is_removed_only_by_force() {
    let desk = Desk::new().await;
    desk.case.seed(1).await;
    for name in ["source", "target", "idle"] {
        desk.add(name, "admin").await.assert(0, "registered");
    }
    let handover = Some(Handover { keep_paused: true, ..Handover::default() });
    let mover = desk.case.setup().start();
    let held = mover.run_move(MoveRequest { handover, ..desk.case.move_request() }).await;
    assert_eq!(held.state(), State::Held);

    for name in ["source", "target"] {
        desk.run(&format!("remove {name}")).await.assert(3, &held.id);
    }
    desk.run("remove idle").await.assert(0, "removed");
    desk.run("remove source --force").await.assert(0, "cannot be resumed");
    mover
        .client()
        .resume_operation(ResumeOperationRequest { id: held.id.clone(), handover: None, accept_clusters: Vec::new() })
        .await
        .unwrap();
    assert_eq!(mover.ended(&held.id).await.state(), State::Succeeded);
    desk.run("remove target").await.assert(0, "removed");
    assert!(desk.secrets().await.is_empty());
}
