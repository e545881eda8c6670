//! The three services in this process, on a runtime of their own, so that dropping them is a kill.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{
    BackupRequest, GetOperationRequest, Handover, MoveRequest, Operation, RestoreRequest, ResumeOperationRequest,
    State, Summary, WatchOperationRequest, WatchOperationResponse,
};
use ferry_api::types::{Finding, Severity};
use ferry_api::{DiscoveryClient, Link, MoverClient};
use ferry_cluster::{KubeconfigSource, Registry};
use ferry_mover::{BackupRoot, Config, Mover};
use ferry_repository::Allowed;
use ferry_sandbox::{Fault, Relay};
use ferry_server::in_memory;
use tokio::runtime::{Builder, Runtime};
use tonic::Status;

use super::Case;

/// How to start a mover. Its clusters are named `source` and `target`.
#[derive(Clone)]
pub struct Setup {
    pub rules: ferry_graph::Rules,
    pub source: PathBuf,
    pub target: PathBuf,
    pub state_namespace: String,
    pub lease: Duration,
    pub patience: Duration,
}

impl Setup {
    pub fn new(source: &Path, target: &Path, state_namespace: &str) -> Self {
        let (lease, patience) = (Duration::from_secs(4), Duration::from_secs(60));
        let (source, target) = (source.into(), target.into());
        Self { source, target, state_namespace: state_namespace.into(), lease, patience, rules: Default::default() }
    }

    pub fn start(self) -> TestMover {
        self.start_on(|registry| in_memory(ferry_discovery::routes(registry.clone())).into())
    }

    /// With a discovery service of the test's own.
    pub fn start_with(self, discovery: Link) -> TestMover {
        self.start_on(|_| discovery)
    }

    fn start_on(self, discovery: impl FnOnce(&Registry) -> Link) -> TestMover {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let _entered = runtime.enter();
        let clusters = [("source", self.source), ("target", self.target)];
        let registry = Registry::new(
            clusters.map(|(name, path)| (name.into(), KubeconfigSource { path: Some(path), context: None })),
        );
        let discovery = discovery(&registry);
        let inventory = in_memory(ferry_inventory::routes(registry.clone()));
        let mover = Mover::new(Config {
            state_namespace: self.state_namespace,
            backup_root: BackupRoot::Anywhere,
            repositories: Allowed::Under(vec![std::env::temp_dir().display().to_string()]),
            lease: self.lease,
            patience: self.patience,
            rules: self.rules,
            ..Config::new(registry, discovery.clone(), inventory)
        });
        let client = ferry_api::mover_client(in_memory(mover.routes()));
        TestMover { client, discovery: ferry_api::discovery_client(discovery), mover, runtime: Some(runtime) }
    }
}

pub struct TestMover {
    client: MoverClient,
    discovery: DiscoveryClient,
    pub mover: Mover,
    runtime: Option<Runtime>,
}

impl TestMover {
    pub fn client(&self) -> MoverClient {
        self.client.clone()
    }

    pub fn discovery(&self) -> DiscoveryClient {
        self.discovery.clone()
    }

    /// Starts a move, and returns its id.
    pub async fn start_move(&self, request: MoveRequest) -> String {
        self.client().r#move(request).await.unwrap().into_inner().operation.unwrap().id
    }

    /// Runs a move to its end.
    pub async fn run_move(&self, request: MoveRequest) -> Operation {
        self.ended(&self.start_move(request).await).await
    }

    pub async fn start_backup(&self, request: BackupRequest) -> String {
        self.client().backup(request).await.unwrap().into_inner().operation.unwrap().id
    }

    pub async fn run_backup(&self, request: BackupRequest) -> Operation {
        self.ended(&self.start_backup(request).await).await
    }

    pub async fn start_restore(&self, request: RestoreRequest) -> String {
        self.client().restore(request).await.unwrap().into_inner().operation.unwrap().id
    }

    pub async fn run_restore(&self, request: RestoreRequest) -> Operation {
        self.ended(&self.start_restore(request).await).await
    }

    /// Resumes an operation as the CLI does without flags, and waits for its end.
    pub async fn resume(&self, id: &str) -> Operation {
        let request =
            ResumeOperationRequest { id: id.into(), handover: Some(Handover::default()), accept_clusters: Vec::new() };
        self.client().resume_operation(request).await.unwrap();
        self.ended(id).await
    }

    /// The events after a sequence number, up to the end.
    pub async fn events(&self, id: &str, after_sequence: u64) -> Vec<WatchOperationResponse> {
        let request = WatchOperationRequest { id: id.into(), after_sequence };
        let mut stream = self.client().watch_operation(request).await.unwrap().into_inner();
        let mut events = Vec::new();
        while let Some(event) = stream.message().await.unwrap() {
            events.push(event);
        }
        events
    }

    /// The operation, if this mover can find it.
    pub async fn get(&self, id: &str) -> Option<Operation> {
        self.client().get_operation(GetOperationRequest { id: id.into() }).await.ok()?.into_inner().operation
    }

    pub async fn ended(&self, id: &str) -> Operation {
        match self.events(id, 0).await.pop().and_then(|last| last.event) {
            Some(Event::Ended(operation)) => operation,
            other => panic!("the stream ended with {other:?}"),
        }
    }
}

impl Drop for TestMover {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

/// The reasons of an operation's findings.
pub fn reasons(operation: &Operation) -> Vec<&str> {
    operation.findings.iter().map(|finding| finding.reason.as_str()).collect()
}

/// An operation's blockers as "REASON name", sorted.
pub fn blockers(operation: &Operation) -> Vec<String> {
    let name = |finding: &Finding| finding.object.clone().unwrap_or_default().name;
    let blocking = operation.findings.iter().filter(|finding| finding.severity() == Severity::Blocker);
    let mut lines: Vec<String> = blocking.map(|it| format!("{} {}", it.reason, name(it)).trim_end().into()).collect();
    lines.sort();
    lines
}

#[track_caller]
pub fn assert_state(operation: &Operation, state: State) {
    assert_eq!(operation.state(), state, "{:?} {:#?}", operation.failure, operation.findings);
}

#[track_caller]
pub fn succeeded(operation: &Operation) -> &Summary {
    assert_state(operation, State::Succeeded);
    operation.summary.as_ref().unwrap()
}

/// Asserts that a call was refused for a reason, and returns the refusal.
#[track_caller]
pub fn refused<T>(outcome: Result<T, Status>, reason: &str) -> Status {
    let Err(status) = outcome else { panic!("the call was accepted, not refused with {reason}") };
    assert_eq!(ferry_api::status::reason(&status).as_deref(), Some(reason), "{status}");
    status
}

/// Which warnings an API server sends depends on its release.
pub fn own_reasons(operation: &Operation) -> Vec<&str> {
    reasons(operation).into_iter().filter(|reason| *reason != "API_WARNING").collect()
}

/// A mover whose relays, to the source and to the target, count its writes.
pub async fn watched(case: &Case) -> (TestMover, [Relay; 2]) {
    let relay = async |plane| Relay::start(plane, async |_| Fault::None).await.unwrap();
    let relays = [relay(&case.planes.source).await, relay(&case.planes.target).await];
    (Setup::new(relays[0].kubeconfig(), relays[1].kubeconfig(), &case.state_namespace).start(), relays)
}
