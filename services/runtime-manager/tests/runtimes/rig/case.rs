//! One test's namespaces, stand-ins and configuration.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferry_runtime::{EXAMPLE_CONFIG, INSTANCE_LABEL, document_to_json};
use ferry_sandbox::kyma::{API_VERSION, Call, Kim, KimOptions, Provisioner, install_crds};
use ferry_sandbox::{Client, ControlPlane, Programs};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Service, Wire, eventually, until};

static PLANE: OnceCell<ControlPlane> = OnceCell::const_new();
static CASES: AtomicUsize = AtomicUsize::new(0);

/// What the switches make of a new runtime.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    /// No Provisioner is configured.
    Phase3,
    /// KIM drives, beside a Provisioner.
    Kim,
    /// The Provisioner drives, and there is no Runtime.
    Legacy,
    /// The Provisioner drives, and there is a Runtime.
    Mirrored,
}

impl Row {
    pub const BESIDE_A_PROVISIONER: [Self; 3] = [Self::Kim, Self::Legacy, Self::Mirrored];

    pub fn is_kims(self) -> bool {
        matches!(self, Self::Phase3 | Self::Kim)
    }
}

pub struct Case<'a> {
    pub plane: &'a ControlPlane,
    pub client: Client,
    pub namespace: String,
    pub state_namespace: String,
    pub kim: Kim,
    pub provisioner: Provisioner,
    pub wire: Wire,
    /// These two are for the replicas that start from now on.
    pub config: Value,
    pub lease: &'static str,
}

/// An API server without KIM's CRDs. Nothing here has owners, so it needs no garbage collector.
pub async fn start_plane() -> ControlPlane {
    let programs = Programs { controller_manager: None, ..Programs::locate().await.unwrap() };
    ControlPlane::start_bare(&programs).await.unwrap()
}

impl<'a> Case<'a> {
    pub async fn new(row: Row) -> Self {
        let start = async || {
            let plane = start_plane().await;
            install_crds(plane.client()).await.unwrap();
            plane
        };
        Self::on(PLANE.get_or_init(start).await, row).await
    }

    pub async fn on(plane: &'a ControlPlane, row: Row) -> Self {
        let (client, namespace) = (plane.client().clone(), format!("kcp-{}", CASES.fetch_add(1, Ordering::SeqCst)));
        client.create_namespace(&namespace).await.unwrap();
        let mut config: Value = serde_json::from_str(&document_to_json(EXAMPLE_CONFIG.as_bytes()).unwrap()).unwrap();
        config["namespace"] = namespace.as_str().into();
        config["timeouts"] = json!({"settle": "30s"});
        let options = KimOptions { honours_label: row != Row::Phase3, ..KimOptions::default() };
        let mut case = Self {
            kim: Kim::start(&client, &namespace, options).await.unwrap(),
            provisioner: Provisioner::start().await.unwrap(),
            wire: Wire::start(plane).await,
            state_namespace: format!("{namespace}-state"),
            lease: "2s",
            plane,
            client,
            namespace,
            config,
        };
        case.switch_to(row);
        case
    }

    pub fn switch_to(&mut self, row: Row) {
        let url = self.provisioner.url();
        self.config["provisioner"] = json!({"url": url, "pollInterval": "100ms", "shootDomain": "kyma.example.com"});
        let (enabled, view_only) = (row != Row::Legacy, row == Row::Mirrored);
        self.config["kim"] =
            json!({"enabled": enabled, "plans": ["aws", "trial"], "dryRun": false, "viewOnly": view_only});
        if row == Row::Phase3 {
            self.config.as_object_mut().unwrap().remove("provisioner");
        }
    }

    /// A replica on the wire.
    pub async fn start(&self) -> Service {
        self.start_with(self.wire.relay.kubeconfig()).await.unwrap()
    }

    pub async fn start_with(&self, kubeconfig: &Path) -> Result<Service, String> {
        let flags = ["--state-namespace", &self.state_namespace, "--lease", self.lease];
        Service::start(&self.config, kubeconfig, &flags).await
    }

    /// Replaces a replica in good order, with one that has the present configuration.
    pub async fn restart(&self, service: Service) -> Service {
        assert!(service.terminate().await.success());
        self.start().await
    }

    pub async fn all(&self, kind: &str) -> Vec<Value> {
        self.client.list(API_VERSION, kind, &self.namespace).await.unwrap()
    }

    /// An instance's Runtime or GardenerCluster.
    pub async fn find(&self, kind: &str, id: &str) -> Option<Value> {
        let mut found = self.all(kind).await;
        found.retain(|it| it["metadata"]["labels"][INSTANCE_LABEL] == id);
        assert!(found.len() < 2, "{id} has more than one {kind}");
        found.pop()
    }

    pub async fn runtime(&self, id: &str) -> Value {
        eventually("the Runtime", async || self.find("Runtime", id).await).await
    }

    pub async fn main_pool(&self, id: &str) -> Value {
        self.runtime(id).await["spec"]["shoot"]["provider"]["workers"][0].take()
    }

    /// Changes a Runtime as an operator would.
    pub async fn edit(&self, id: &str, patch: Value) {
        self.client.patch(&self.runtime(id).await, &patch).await.unwrap();
    }

    pub async fn await_state(&self, id: &str, state: &str) {
        until(state, async || self.runtime(id).await["status"]["state"] == state).await;
    }

    /// Waits until KIM has changed the Shoot so often, and is done.
    pub async fn await_patched(&self, id: &str, times: usize) {
        until("KIM patch the Shoot", async || self.kim.shoot(id).patched >= times).await;
        self.await_state(id, "Ready").await;
    }

    /// Waits until a Runtime that KIM holds on to has been deleted.
    pub async fn await_deletion(&self, id: &str) {
        until("the deletion", async || self.runtime(id).await["metadata"]["deletionTimestamp"].is_string()).await;
    }

    pub async fn await_no(&self, kind: &str, id: &str) {
        until(&format!("the {kind} go"), async || self.find(kind, id).await.is_none()).await;
    }

    pub async fn ledgers(&self) -> Vec<Value> {
        self.client.list("v1", "ConfigMap", &self.state_namespace).await.unwrap()
    }

    /// What is stored for an instance.
    pub async fn ledger(&self, id: &str) -> Value {
        let mut ledgers = self.ledgers().await.into_iter();
        let stored = ledgers.find(|it| it["metadata"]["labels"]["ferry.dev/instance-id"] == id).unwrap();
        serde_json::from_str(stored["data"]["ledger"].as_str().unwrap()).unwrap()
    }

    /// The calls that asked the Provisioner to change something for an instance.
    pub fn mutations(&self, id: &str) -> Vec<Call> {
        let is_its = |call: &Call| call.query.starts_with("mutation") && call.headers["tenant"] == format!("ga-{id}");
        self.provisioner.calls().into_iter().filter(is_its).collect()
    }

    pub fn mutation_names(&self, id: &str) -> Vec<String> {
        self.mutations(id).into_iter().map(|call| call.name).collect()
    }

    /// The `gardenerConfig` of each cluster that the Provisioner has for an instance.
    pub fn legacy_clusters(&self, id: &str) -> Vec<Value> {
        let all = self.provisioner.runtimes().into_iter().map(|it| it.gardener_config);
        all.filter(|config| config["name"] == id).collect()
    }
}
