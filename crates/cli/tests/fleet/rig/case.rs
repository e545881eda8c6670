//! One test's namespace on the shared clusters.

use std::any::Any;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferry_api::discovery::Selection;
use ferry_api::mover::backup_location::Place;
use ferry_api::mover::{Adaptation, BackupLocation, BackupRequest, Handover, MoveRequest, RestoreRequest, Settling};
use ferry_sandbox::{Client, Contract, ControlPlane, Fleet, Method, Programs, Snapshot};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::sync::{OnceCell, RwLock};

use super::{Finished, Setup, ferry, succeeded};

static PLANES: OnceCell<Planes> = OnceCell::const_new();
static TURN: RwLock<()> = RwLock::const_new(());
static CASES: AtomicUsize = AtomicUsize::new(0);

pub struct Planes {
    pub source: ControlPlane,
    pub target: ControlPlane,
}

impl Planes {
    pub async fn start(contract: Contract) -> Self {
        let programs = Programs::locate().await.unwrap();
        let start = || ControlPlane::start(&programs, contract);
        let (source, target) = tokio::try_join!(start(), start()).unwrap();
        Self { source, target }
    }
}

pub struct Case {
    pub planes: &'static Planes,
    pub source: Client,
    pub target: Client,
    pub namespace: String,
    /// The same, unless the test renames it.
    pub target_namespace: String,
    /// Each test has its own, so that no mover meets another test's records.
    pub state_namespace: String,
    _turn: Box<dyn Any + Send + Sync>,
}

impl Case {
    /// For a test that stays within its own namespaces.
    pub async fn new() -> Self {
        Self::with_turn(Box::new(TURN.read().await)).await
    }

    /// For a test that changes what every move sees: cluster-scoped objects, CRDs, providers, or the servers. No
    /// other test runs meanwhile, and it must put things back.
    pub async fn alone() -> Self {
        Self::with_turn(Box::new(TURN.write().await)).await
    }

    async fn with_turn(turn: Box<dyn Any + Send + Sync>) -> Self {
        let planes = PLANES.get_or_init(|| Planes::start(Contract::V1Beta2)).await;
        let (source, target) = (planes.source.client().clone(), planes.target.client().clone());
        let namespace = format!("fleet-{}", CASES.fetch_add(1, Ordering::SeqCst));
        source.create_namespace(&namespace).await.unwrap();
        let (target_namespace, state_namespace) = (namespace.clone(), format!("{namespace}-state"));
        Self { planes, source, target, namespace, target_namespace, state_namespace, _turn: turn }
    }

    /// The same case with another namespace on the target.
    pub fn renamed(self) -> Self {
        Self { target_namespace: format!("{}-new", self.namespace), ..self }
    }

    /// Another namespace, within this test's turn.
    pub async fn another(&self) -> Self {
        Self::with_turn(Box::new(())).await
    }

    /// Seeds Clusters named wc0000 and up, with one control-plane Machine and one worker each.
    pub async fn seed(&self, clusters: usize) -> Snapshot {
        let fleet = Fleet::new(&self.namespace, Contract::V1Beta2).clusters(clusters);
        fleet.control_plane_machines(1).workers(1).seed(&self.source).await.unwrap();
        self.on_source().await
    }

    /// Gives the copies of Clusters and Machines their status, as the target's controllers would.
    pub async fn provision_on_target(&self, originals: &Snapshot) {
        for object in originals.iter().filter(|it| it["kind"] == "Cluster" || it["kind"] == "Machine") {
            self.target.patch_status(object, &json!({"status": object["status"]})).await.unwrap();
        }
    }

    /// Creates a Secret or a ConfigMap on the source.
    pub async fn add(&self, kind: &str, name: &str, owners: &[&Value]) -> Value {
        let owners: Vec<Value> = owners.iter().copied().map(owner_ref).collect();
        let metadata = json!({"name": name, "namespace": self.namespace, "ownerReferences": owners});
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": {"key": "dmFsdWU="}});
        self.source.create(&object).await.unwrap()
    }

    /// Makes a move wait in Settle, or lets it go on.
    pub async fn block_move(&self, seeded: &Snapshot, blocked: bool) {
        let annotations = json!({"clusterctl.cluster.x-k8s.io/block-move": blocked.then_some("")});
        let cluster = seeded.get("Cluster", "wc0000").unwrap();
        self.source.patch(cluster, &json!({"metadata": {"annotations": annotations}})).await.unwrap();
    }

    pub async fn on_source(&self) -> Snapshot {
        Snapshot::take(&self.source, &self.namespace).await.unwrap()
    }

    pub async fn on_target(&self) -> Snapshot {
        Snapshot::take(&self.target, &self.target_namespace).await.unwrap()
    }

    /// A mover that reaches both clusters directly.
    pub fn setup(&self) -> Setup {
        Setup::new(self.planes.source.kubeconfig(), self.planes.target.kubeconfig(), &self.state_namespace)
    }

    /// A move of this namespace, with a short quiet period.
    pub fn move_request(&self) -> MoveRequest {
        let quiet_period = Some(pbjson_types::Duration { seconds: 0, nanos: 100_000_000 });
        let renamed = Adaptation { namespace: self.target_namespace.clone(), ..Default::default() };
        MoveRequest {
            adaptation: (self.target_namespace != self.namespace).then_some(renamed),
            source: "source".into(),
            target: "target".into(),
            selection: Some(Selection { namespaces: vec![self.namespace.clone()], ..Default::default() }),
            settling: Some(Settling { quiet_period, ..Default::default() }),
            ..Default::default()
        }
    }

    /// The same move, of one Cluster.
    pub fn choosing(&self, cluster: &str) -> MoveRequest {
        let mut request = self.move_request();
        request.selection.as_mut().unwrap().clusters = vec![cluster.into()];
        request
    }

    /// A backup of this namespace, with a short quiet period.
    pub fn backup_request(&self, directory: impl AsRef<Path>) -> BackupRequest {
        let MoveRequest { source, selection, settling, .. } = self.move_request();
        BackupRequest { source, selection, settling, location: location(directory), ..Default::default() }
    }

    /// Backs this namespace up to a new directory.
    pub async fn backed_up(&self) -> TempDir {
        let directory = tempdir().unwrap();
        succeeded(&self.setup().start().run_backup(self.backup_request(&directory)).await);
        directory
    }

    /// The case's move as the CLI's arguments.
    pub fn move_arguments(&self) -> Vec<String> {
        let [source, target] = [&self.planes.source, &self.planes.target].map(|it| it.kubeconfig().to_str().unwrap());
        let (namespace, state) = (self.namespace.as_str(), self.state_namespace.as_str());
        let clusters = ["move", "--kubeconfig", source, "--to-kubeconfig", target];
        let options = ["-n", namespace, "--state-namespace", state, "--settle", "100ms"];
        clusters.into_iter().chain(options).map(String::from).collect()
    }

    /// Runs the case's move with the CLI, and these arguments after its own.
    pub async fn move_with(&self, more: &[&str]) -> Finished {
        let arguments = self.move_arguments();
        Finished::run(ferry(arguments.iter().map(String::as_str).chain(more.iter().copied()))).await
    }

    /// Asserts what each side holds, and that neither has a Lease or any other trace of Ferry.
    pub async fn assert_holds(&self, on_source: &Snapshot, on_target: &Snapshot) {
        let (source, target) = tokio::join!(self.on_source(), self.on_target());
        for (side, client, namespace, expected, actual) in [
            ("source", &self.source, &self.namespace, on_source, source),
            ("target", &self.target, &self.target_namespace, on_target, target),
        ] {
            assert_eq!(expected.differences(&actual), [""; 0], "on the {side}");
            for object in actual.iter() {
                let metadata = object["metadata"].to_string();
                let has_trace = metadata.contains("ferry.dev") || metadata.contains(r#""manager":"ferry""#);
                assert!(!has_trace, "a trace on the {side}: {metadata}");
            }
            let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
            assert_eq!(client.request(Method::GET, &leases, None).await.unwrap()["items"], json!([]), "on the {side}");
        }
    }

    pub async fn assert_moved(&self, before: &Snapshot) {
        self.assert_holds(&Snapshot::default(), before).await;
    }

    pub async fn assert_not_moved(&self, before: &Snapshot) {
        self.assert_holds(before, &Snapshot::default()).await;
    }
}

fn location(directory: impl AsRef<Path>) -> Option<BackupLocation> {
    Some(BackupLocation { place: Some(Place::Directory(directory.as_ref().to_str().unwrap().into())) })
}

pub fn restore_request(directory: impl AsRef<Path>) -> RestoreRequest {
    RestoreRequest { location: location(directory), target: "target".into(), ..Default::default() }
}

pub fn keep_paused() -> Option<Handover> {
    Some(Handover { keep_paused: true, ..Default::default() })
}

/// Whether a snapshot has the first Cluster, and has it paused.
pub fn is_paused(snapshot: &Snapshot) -> bool {
    snapshot.get("Cluster", "wc0000").is_some_and(|cluster| cluster["spec"]["paused"] == true)
}

/// The objects of a snapshot that pass a test.
pub fn only(snapshot: &Snapshot, keep: impl FnMut(&Value) -> bool) -> Snapshot {
    let mut kept = snapshot.clone();
    kept.retain(keep);
    kept
}

/// A snapshot without the objects of some Clusters, which are named after them.
pub fn without(snapshot: &Snapshot, clusters: &[&str]) -> Snapshot {
    only(snapshot, |it| !clusters.iter().any(|cluster| it["metadata"]["name"].as_str().unwrap().starts_with(cluster)))
}

pub fn owner_ref(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]})
}
