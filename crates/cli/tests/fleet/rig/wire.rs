//! Relays that count a mover's writes, and cut it off or hold it at a chosen one.

use std::sync::{Arc, Mutex};

use ferry_api::mover::{MoveRequest, RestoreRequest};
use ferry_sandbox::{ControlPlane, Fault, Method, Relay, RelayedRequest};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Notify, Semaphore, watch};

use super::{Case, Setup, in_time};

type Hook = dyn Fn(usize, &RelayedRequest) -> BoxFuture<'static, Fault> + Send + Sync;

/// A relay in front of each cluster, with one count of writes for both.
pub struct Wire {
    pub source: Relay,
    pub target: Relay,
    state: Arc<State>,
}

struct State {
    writes: Mutex<Vec<RelayedRequest>>,
    /// The write at which the wire was cut. Nothing gets through after it.
    cut: Mutex<Option<String>>,
    /// The mover has sent that write again, so the first has had all its effect.
    settled: watch::Sender<bool>,
}

impl Wire {
    /// `hook` gets each write with its number. Any fault that it returns cuts the wire for good.
    pub async fn new<F: Future<Output = Fault> + Send + 'static>(
        case: &Case,
        hook: impl Fn(usize, &RelayedRequest) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::between(&case.planes.source, &case.planes.target, hook).await
    }

    /// The same for clusters that are not the shared ones.
    pub async fn between<F: Future<Output = Fault> + Send + 'static>(
        source: &ControlPlane,
        target: &ControlPlane,
        hook: impl Fn(usize, &RelayedRequest) -> F + Send + Sync + 'static,
    ) -> Self {
        let hook: Arc<Hook> = Arc::new(move |number, request| hook(number, request).boxed());
        let state =
            Arc::new(State { writes: Mutex::default(), cut: Mutex::default(), settled: watch::Sender::new(false) });
        let relay = |plane| {
            let (state, hook) = (state.clone(), hook.clone());
            Relay::start(plane, move |request| state.clone().pass(hook.clone(), request))
        };
        let (source, target) = tokio::try_join!(relay(source), relay(target)).unwrap();
        Self { source, target, state }
    }

    /// A wire that is cut just before the first write that passes a test.
    pub async fn cut_before(case: &Case, test: impl Fn(&RelayedRequest) -> bool + Send + Sync + 'static) -> Self {
        Self::new(case, move |_, request| std::future::ready(if test(request) { Fault::Reset } else { Fault::None }))
            .await
    }

    pub fn setup(&self, case: &Case) -> Setup {
        Setup { source: self.source.kubeconfig().into(), target: self.target.kubeconfig().into(), ..case.setup() }
    }

    /// The case's move as the CLI's arguments, through this wire.
    pub fn move_arguments(&self, case: &Case) -> Vec<String> {
        let mut arguments = case.move_arguments();
        for (flag, relay) in [("--kubeconfig", &self.source), ("--to-kubeconfig", &self.target)] {
            let at = arguments.iter().position(|argument| argument == flag).unwrap();
            arguments[at + 1] = relay.kubeconfig().to_str().unwrap().into();
        }
        arguments
    }

    pub async fn until_cut(&self) {
        self.state.settled.subscribe().wait_for(|settled| *settled).await.unwrap();
    }

    pub fn is_cut(&self) -> bool {
        self.state.cut.lock().unwrap().is_some()
    }

    pub fn writes(&self) -> Vec<RelayedRequest> {
        self.state.writes.lock().unwrap().clone()
    }
}

impl State {
    async fn pass(self: Arc<Self>, hook: Arc<Hook>, request: RelayedRequest) -> Fault {
        let name = format!("{} {} {}", request.method, request.path, request.body["metadata"]["name"]);
        if let Some(cut) = &*self.cut.lock().unwrap() {
            if *cut == name {
                self.settled.send_replace(true);
            }
            return Fault::Reset;
        }
        if !request.is_write() || is_heartbeat(&request) {
            return Fault::None;
        }
        let number = {
            let mut writes = self.writes.lock().unwrap();
            writes.push(request.clone());
            writes.len() - 1
        };
        let fault = hook(number, &request).await;
        if fault != Fault::None {
            self.cut.lock().unwrap().get_or_insert(name);
        }
        fault
    }
}

/// Holds a mover at the writes that pass a test, with its heartbeats going on, until it is opened.
pub struct Gate {
    pub wire: Wire,
    reached: Arc<Notify>,
    open: Arc<Semaphore>,
}

impl Gate {
    pub async fn new(case: &Case, test: fn(&RelayedRequest) -> bool) -> Self {
        Self::between(&case.planes.source, &case.planes.target, test).await
    }

    /// The same for clusters that are not the shared ones.
    pub async fn between(source: &ControlPlane, target: &ControlPlane, test: fn(&RelayedRequest) -> bool) -> Self {
        let (reached, open) = (Arc::new(Notify::new()), Arc::new(Semaphore::new(0)));
        let shared = (reached.clone(), open.clone());
        let wire = Wire::between(source, target, move |_, write| {
            let ((reached, open), held) = (shared.clone(), test(write));
            async move {
                if held {
                    reached.notify_one();
                    open.acquire().await.unwrap_err();
                }
                Fault::None
            }
        });
        Self { wire: wire.await, reached, open }
    }

    pub async fn until_reached(&self) {
        self.reached.notified().await;
    }

    pub fn open(&self) {
        self.open.close();
    }
}

/// Starts a move, kills its mover just before the first write that passes a test, and returns the move's id.
pub async fn interrupt_move(case: &Case, request: MoveRequest, test: fn(&RelayedRequest) -> bool) -> String {
    let wire = Wire::cut_before(case, test).await;
    let mover = wire.setup(case).start();
    let id = mover.start_move(request).await;
    in_time("the write to cut at", wire.until_cut()).await;
    id
}

/// The same for a restore.
pub async fn interrupt_restore(case: &Case, request: RestoreRequest, test: fn(&RelayedRequest) -> bool) -> String {
    let wire = Wire::cut_before(case, test).await;
    let mover = wire.setup(case).start();
    let id = mover.start_restore(request).await;
    in_time("the write to cut at", wire.until_cut()).await;
    id
}

/// Heartbeats come by the clock, so they have no place in the order of writes.
fn is_heartbeat(request: &RelayedRequest) -> bool {
    renews_a_lease(request) || renews_a_record(request)
}

pub fn renews_a_lease(request: &RelayedRequest) -> bool {
    let spec = &request.body["spec"];
    request.method == Method::PATCH && spec["renewTime"].is_string() && spec["holderIdentity"].is_null()
}

pub fn renews_a_record(request: &RelayedRequest) -> bool {
    let body = &request.body;
    request.method == Method::PATCH && body["data"]["heartbeat"].is_string() && body["binaryData"].is_null()
}

/// Whether a write records this decision in a Lease.
pub fn decides(request: &RelayedRequest, decision: &str) -> bool {
    request.body["metadata"]["annotations"]["ferry.dev/decision"] == decision
}

pub fn creates_a_machine(request: &RelayedRequest) -> bool {
    request.method == Method::POST && request.path.ends_with("/machines")
}

pub fn deletes_a_machine(request: &RelayedRequest) -> bool {
    request.method == Method::DELETE && request.path.contains("/machines/")
}
