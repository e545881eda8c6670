//! Real API servers as workload clusters. They run nothing, so their Nodes are the test's own.

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Client, ControlPlane, Method, Programs};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

/// The version of every Machine and Node, unless a test changes it.
pub const VERSION: &str = "v1.34.0";
const COUNT: usize = 3;

static WORKLOADS: Mutex<Vec<Workload>> = Mutex::const_new(Vec::new());

pub struct Workload {
    pub plane: ControlPlane,
}

impl Workload {
    /// All three, empty. A test takes them before any other cluster, so that no two tests wait for each other.
    pub async fn take_all() -> MutexGuard<'static, Vec<Self>> {
        let mut all = WORKLOADS.lock().await;
        if all.is_empty() {
            let programs = Programs::locate().await.unwrap();
            let start = async |_| Self { plane: ControlPlane::start_bare(&programs).await.unwrap() };
            *all = join_all((0..COUNT).map(start)).await;
        }
        for workload in all.iter() {
            workload.client().request(Method::DELETE, "/api/v1/nodes", None).await.unwrap();
            workload.remove_lease().await;
        }
        all
    }

    fn client(&self) -> &Client {
        self.plane.client()
    }

    pub fn kubeconfig(&self) -> String {
        std::fs::read_to_string(self.plane.kubeconfig()).unwrap()
    }

    /// Adds the Node of the Machine with this name.
    pub async fn join(&self, name: &str) {
        let mut node = node(name);
        node["spec"] = json!({"providerID": provider_id(name)});
        node["status"] = json!({"nodeInfo": {"kubeletVersion": VERSION}});
        self.client().create(&node).await.unwrap();
    }

    pub async fn remove_node(&self, name: &str) {
        self.client().delete(&node(name)).await.unwrap();
    }

    pub async fn upgrade_node(&self, name: &str, version: &str) {
        let status = json!({"status": {"nodeInfo": {"kubeletVersion": version}}});
        self.client().patch_status(&node(name), &status).await.unwrap();
    }

    /// The operation that the Lease names.
    pub async fn manager(&self) -> Option<String> {
        let lease = self.client().get(&lease()).await.unwrap()?;
        Some(lease["spec"]["holderIdentity"].as_str().unwrap().into())
    }

    pub async fn remove_lease(&self) {
        if self.manager().await.is_some() {
            self.client().delete(&lease()).await.unwrap();
        }
    }
}

/// As the sandbox's fleets have it.
pub fn provider_id(machine: &str) -> String {
    format!("in-memory://{machine}")
}

/// The content of a Cluster's kubeconfig Secret.
pub fn secret_with(kubeconfig: &str) -> Value {
    json!({"data": {"value": BASE64_STANDARD.encode(kubeconfig)}})
}

fn node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}

fn lease() -> Value {
    let metadata = json!({"name": "ferry-manager", "namespace": "kube-system"});
    json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
}
