//! The clusters that the guides start from.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use ferry_sandbox::{CLUSTERCTL_LABEL, ControlPlane, Crd, Programs, Scope};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::provider_changes::fixtures::Cluster;
use crate::rig::{Finished, ferry, owner_ref, signal};

const VERSION: &str = "v1.34.0";

/// A running `ferry demo --practice`.
pub struct Practice {
    pub directory: PathBuf,
    demo: Child,
}

impl Practice {
    pub async fn start(flags: &[&str]) -> Self {
        let programs = Programs::locate().await.unwrap();
        let mut command = ferry(["demo", "--practice"]);
        command.args(flags).env("KUBEBUILDER_ASSETS", programs.etcd.parent().unwrap());
        let mut demo = command.spawn().unwrap();
        let mut lines = BufReader::new(demo.stdout.as_mut().unwrap()).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            if let Some(directory) = line.strip_prefix("  cd ") {
                return Self { directory: directory.into(), demo };
            }
        }
        panic!("the demo named no directory: {:#?}", Finished::of(demo).await)
    }

    pub async fn stop(self) {
        signal(&self.demo, Signal::INT);
        Finished::of(self.demo).await.assert(0, "The demo's clusters are removed.");
        assert!(!self.directory.exists());
    }
}

/// A directory with a file `NAME.kubeconfig` for each cluster.
pub fn directory_with(clusters: &[(&str, &ControlPlane)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, plane) in clusters {
        fs::copy(plane.kubeconfig(), directory.path().join(format!("{name}.kubeconfig"))).unwrap();
    }
    directory
}

/// Puts the cluster's `clusterctl.yaml` where Ferry looks for it.
pub fn configure_repositories(cluster: &Cluster, home: &Path) {
    let folder = home.join(".config/cluster-api");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(cluster.repository.config_file(), folder.join("clusterctl.yaml")).unwrap();
}

/// Ports that are free now. They are below the ephemeral range, so that no outgoing connection takes one meanwhile.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let bind = || TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..12_000))).ok();
    let listeners = [(); N].map(|()| (0..100).find_map(|_| bind()).unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// Gives the management cluster a Cluster of each name. Each has one Machine, and a real API server with its Node.
pub async fn add_workloads(management: &Cluster, names: [&str; 2]) -> [ControlPlane; 2] {
    let kind = Crd::new("cluster.x-k8s.io", "Machine", Scope::Namespaced, &[CLUSTERCTL_LABEL]).version("v1beta2");
    management.plane().install_crd(&kind.label("cluster.x-k8s.io/provider", "cluster-api").build()).await.unwrap();
    management.client.create_namespace("fleet").await.unwrap();
    tokio::join!(add_workload(management, names[0]), add_workload(management, names[1])).into()
}

async fn add_workload(management: &Cluster, name: &str) -> ControlPlane {
    let workload = ControlPlane::start_bare(&Programs::locate().await.unwrap()).await.unwrap();
    let machine = format!("{name}-0");
    let node = add_node(&workload, &machine).await;

    let cluster = management.create(&format!("Cluster fleet/{name}"), json!({"spec": {}})).await;
    let initialization = json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true});
    let conditions = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
    let status = json!({"status": {"initialization": initialization, "conditions": conditions}});
    management.client.patch_status(&cluster, &status).await.unwrap();
    let owned = |name: &str| json!({"name": name, "namespace": "fleet", "ownerReferences": [owner_ref(&cluster)]});
    let kubeconfig = fs::read_to_string(workload.kubeconfig()).unwrap();
    for (purpose, data) in [("ca", json!({"tls.key": "none"})), ("kubeconfig", json!({"value": kubeconfig}))] {
        let name = format!("{name}-{purpose}");
        management.create(&format!("Secret fleet/{name}"), json!({"metadata": owned(&name), "stringData": data})).await;
    }
    let spec = json!({"clusterName": name, "version": VERSION, "providerID": node["spec"]["providerID"]});
    let machine =
        json!({"apiVersion": cluster["apiVersion"], "kind": "Machine", "metadata": owned(&machine), "spec": spec});
    management.client.apply(&machine, "person").await.unwrap();
    let status = json!({"status": {"nodeRef": {"name": node["metadata"]["name"]}}});
    management.client.patch_status(&machine, &status).await.unwrap();
    workload
}

pub async fn add_node(workload: &ControlPlane, name: &str) -> Value {
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name},
        "spec": {"providerID": format!("acme://{name}")},
        "status": {"nodeInfo": {"kubeletVersion": VERSION}},
    });
    workload.client().create(&node).await.unwrap()
}
