//! The three services as three processes.

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::rig::{Case, Finished, Service, ferry, registering};

struct Deployment([Service; 3]);

impl Deployment {
    async fn start(case: &Case, clusters: &[String], mover_flags: &[String]) -> Self {
        let flags = [clusters, &[format!("--state-namespace={}", case.state_namespace)]].concat();
        let (discovery, inventory) =
            tokio::join!(Service::start("discovery", &flags), Service::start("inventory", &flags));
        let peers = [&discovery, &inventory].map(|peer| format!("--{}={}", peer.name, peer.url));
        let mover = Service::start("mover", [&flags, &peers[..], mover_flags].concat()).await;
        Self([discovery, inventory, mover])
    }

    async fn run(&self, line: &str) -> Finished {
        let mut command = ferry(line.split(' '));
        command.args(self.0.iter().map(|service| format!("--server={}={}", service.name, service.url)));
        Finished::run(command).await
    }
}

#[tokio::test]
async fn three_healthy_processes_move_a_fleet_and_stop_cleanly() {
    let case = Case::new().await;
    let (before, namespace) = (case.seed(1).await, &case.namespace);
    let clusters =
        [registering("old", case.planes.source.kubeconfig()), registering("new", case.planes.target.kubeconfig())];
    let deployment = Deployment::start(&case, &clusters, &[]).await;

    for (service, name) in deployment.0.iter().zip(["Discovery", "Inventory", "Mover"]) {
        let mut health = HealthClient::new(ferry_api::channel(&service.url).unwrap());
        for service in [String::new(), format!("ferry.{}.v1.{name}Service", service.name)] {
            let answer = health.check(HealthCheckRequest { service }).await.unwrap();
            assert_eq!(answer.into_inner().status(), ServingStatus::Serving);
        }
    }
    deployment.run(&format!("graph --from old -n {namespace}")).await.assert(0, "wc0000");
    deployment.run("providers list --from new").await.assert(0, "docker");
    deployment.run(&format!("move --from old --to elsewhere -n {namespace}")).await.assert(1, "elsewhere");
    let directory = tempdir().unwrap();
    let backup = format!("backup --from old -n {namespace} --directory {}", directory.path().display());
    deployment.run(&backup).await.assert(1, "--backup-root");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);

    deployment.run(&format!("move --from old --to new -n {namespace} --settle 100ms")).await.assert(0, "Moved");
    case.assert_moved(&before).await;

    for service in deployment.0 {
        service.stop().await;
    }
}

#[tokio::test]
async fn a_secret_registers_a_cluster_unless_it_would_run_a_program() {
    let (case, scratch) = (Case::new().await, tempdir().unwrap());
    let (before, namespace) = (case.seed(1).await, &case.namespace);
    let plain: Value = serde_json::from_slice(&fs::read(case.planes.source.kubeconfig()).unwrap()).unwrap();
    let (mut with_plugin, proof) = (plain.clone(), scratch.path().join("ran"));
    let arguments = ["-c", ": > \"$0\"", proof.to_str().unwrap()];
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": arguments});
    with_plugin["users"][0]["user"] = json!({"exec": exec});
    case.target.create_namespace(&case.state_namespace).await.unwrap();
    for (name, kubeconfig) in [("old", plain), ("plugin", with_plugin)] {
        let (metadata, value) = (json!({"name": name, "namespace": case.state_namespace}), kubeconfig.to_string());
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"value": value}});
        case.target.create(&secret).await.unwrap();
    }
    let clusters = [registering("new", case.planes.target.kubeconfig()), "--state-cluster=new".into()];
    let deployment = Deployment::start(&case, &clusters, &[]).await;

    for command in ["graph", "providers list", "move --to new"] {
        deployment.run(&format!("{command} --from plugin")).await.assert(1, "may not run programs");
    }
    assert!(!proof.exists());
    deployment.run(&format!("move --from old --to new -n {namespace} --settle 100ms")).await.assert(0, "Moved");
    case.assert_moved(&before).await;
    deployment.run("operations list").await.assert(0, namespace);
}

#[tokio::test]
async fn backups_go_under_the_backup_root_and_nowhere_else() {
    let (case, scratch) = (Case::new().await, tempdir().unwrap());
    case.seed(0).await;
    let (root, outside) = (scratch.path().join("root"), scratch.path().join("outside"));
    fs::create_dir_all(root.join("nightly")).unwrap();
    fs::create_dir(&outside).unwrap();
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    let clusters = [registering("old", case.planes.source.kubeconfig())];
    let deployment = Deployment::start(&case, &clusters, &[format!("--backup-root={}", root.display())]).await;
    let backup = format!("backup --from old -n {} --settle 100ms --directory", case.namespace);

    for directory in ["../outside", "link", outside.to_str().unwrap()] {
        let finished = deployment.run(&format!("{backup} {directory}")).await;
        assert!(finished.code != Some(0) && finished.stderr.contains("root"), "{finished:#?}");
    }
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
    deployment.run(&format!("{backup} nightly")).await.assert(0, "Backed up");
    deployment.run("backup verify --directory nightly").await.assert(0, "valid");
    assert!(root.join("nightly/ferry-manifest.yaml").exists());
}
