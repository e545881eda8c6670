//! A management cluster whose Pods run, and the two tools that manage its providers.

use std::process::Stdio;
use std::time::{Duration, Instant};

use ferry_sandbox::{Client, ControlPlane, KubeletOptions, Programs, SharedPorts, StandInKubelet};
use serde_json::Value;
use tokio::process::Command;

use super::folder::Folder;
use crate::rig::{Finished, ferry};

/// It only keeps a test from hanging. Controllers wait for leases, and back off after errors.
const PATIENCE: Duration = Duration::from_secs(420);
const POLL: Duration = Duration::from_secs(1);

pub struct Management<'a> {
    folder: &'a Folder,
    _kubelet: StandInKubelet,
    plane: ControlPlane,
}

impl<'a> Management<'a> {
    /// Starts a cluster that has no CRDs.
    pub async fn start(folder: &'a Folder) -> Self {
        Self::start_with(folder, false).await
    }

    /// Starts the cluster on which workload clusters are built.
    ///
    /// Those live in the memory of its provider's process, which cannot hand them on. So that process plays the cloud:
    /// the controllers of every management cluster find the workload clusters there, also after a move.
    pub async fn start_hosting_workloads(folder: &'a Folder) -> Self {
        Self::start_with(folder, true).await
    }

    async fn start_with(folder: &'a Folder, publish: bool) -> Self {
        let plane = ControlPlane::start_bare(&Programs::locate().await.unwrap()).await.unwrap();
        // The in-memory backend gives each workload cluster the next port from 20000.
        let workload_ports = SharedPorts { image: "capd-manager".into(), ports: 20_000..20_008, publish };
        let options = KubeletOptions { images: folder.programs(), shared_ports: Some(workload_ports) };
        Self { folder, _kubelet: StandInKubelet::start(&plane, options).await.unwrap(), plane }
    }

    pub fn client(&self) -> &Client {
        self.plane.client()
    }

    pub fn plane(&self) -> &ControlPlane {
        &self.plane
    }

    /// `ferry providers` on this cluster, with the folder's configuration.
    pub fn ferry_providers(&self, line: &str) -> Command {
        let mut command = self.ferry(&format!("providers {line}"));
        command.arg("--config").arg(self.folder.config());
        command
    }

    /// `ferry` with this cluster as the source.
    pub fn ferry_towards(&self, target: &Self, line: &str) -> Command {
        let mut command = self.ferry(line);
        command.arg("--to-kubeconfig").arg(target.plane.kubeconfig());
        command
    }

    pub fn ferry(&self, line: &str) -> Command {
        let mut command = ferry(line.split(' '));
        command.arg("--kubeconfig").arg(self.plane.kubeconfig());
        command
    }

    pub fn clusterctl(&self, line: &str) -> Command {
        let mut command = Command::new(self.folder.clusterctl());
        command.args(line.split(' '));
        command.arg("--kubeconfig").arg(self.plane.kubeconfig());
        command.arg("--config").arg(self.folder.config());
        command.env_clear().env("HOME", self.plane.directory());
        command.env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true").env("GOPROXY", "off");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub async fn pods(&self) -> Vec<Value> {
        self.client().list("v1", "Pod", "").await.unwrap()
    }

    /// Waits until `pending` names nothing more.
    pub async fn wait_until(&self, goal: &str, pending: impl AsyncFn() -> Vec<String>) {
        let started = Instant::now();
        loop {
            let pending = pending().await;
            if pending.is_empty() {
                return;
            }
            if started.elapsed() > PATIENCE {
                panic!("never saw that {goal}: {pending:#?}\n{}", self.pods_not_ready().await.join("\n"));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Runs a command that must succeed, and prints how long it took.
    pub async fn run(&self, step: &str, command: Command) -> (Finished, Duration) {
        let started = Instant::now();
        let finished = Finished::run(command).await;
        let time = started.elapsed();
        if finished.code != Some(0) {
            let pods = self.pods_not_ready().await.join("\n");
            panic!("{step} exited with {:?}:\n{}{}\n{pods}", finished.code, finished.stdout, finished.stderr);
        }
        println!("{step}: {time:.1?}");
        (finished, time)
    }

    /// Each Pod that is not ready, with the reason.
    pub async fn pods_not_ready(&self) -> Vec<String> {
        let not_ready = self.pods().await.into_iter().filter(|pod| !has_condition(pod, "Ready", "True"));
        let message = |pod: &Value| pod["status"]["message"].as_str().unwrap_or_default().to_owned();
        not_ready.map(|pod| format!("Pod {} is not ready: {}", name(&pod), message(&pod))).collect()
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn has_condition(object: &Value, condition: &str, status: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|it| it["type"] == condition && it["status"] == status)
}
