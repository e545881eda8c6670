//! Stages events just before chosen requests of a mover.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use ferry_api::mover::{MoveRequest, Operation, State};
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::json;

use super::world::Side::{self, Source, Target};
use super::world::World;
use super::{Case, Setup, TestMover, assert_state};

/// The requests of the mover before which something happens.
pub struct Cue {
    text: String,
    after: String,
    side: Side,
    body: &'static str,
    skip: usize,
}

/// `request` is such as "DELETE machines/a", "POST machines/a", "GET machines" or "WATCH". The empty one is every
/// request.
pub fn on(side: Side, request: &str) -> Cue {
    Cue { text: request.into(), after: String::new(), side, body: "", skip: 0 }
}

impl Cue {
    pub fn after(self, side: Side, request: &str) -> Self {
        Self { after: format!("{side:?} {request}"), ..self }
    }

    pub fn containing(self, body: &'static str) -> Self {
        Self { body, ..self }
    }

    pub fn skipping(self, skip: usize) -> Self {
        Self { skip, ..self }
    }
}

struct Step {
    cue: Cue,
    times: usize,
    act: Box<dyn Fn(World, usize) -> BoxFuture<'static, Fault> + Send + Sync>,
    met: AtomicUsize,
    done: AtomicUsize,
}

#[derive(Default)]
struct Stage {
    steps: Mutex<Vec<Arc<Step>>>,
    log: Mutex<Vec<String>>,
    ran_twice: Mutex<Vec<String>>,
}

/// A mover behind two relays. They also watch that it never starts a Cluster that runs on the other side.
pub struct Script {
    pub mover: TestMover,
    pub world: World,
    stage: Arc<Stage>,
    relays: [Arc<Relay>; 2],
}

impl Script {
    /// Seeds the case with one Cluster.
    pub async fn start(case: &Case) -> Self {
        Self::with_clusters(case, 1).await
    }

    pub async fn with_clusters(case: &Case, clusters: usize) -> Self {
        let (world, stage) = (World::new(case, &case.seed(clusters).await), Arc::<Stage>::default());
        let relay = async |side, plane| {
            let (world, stage) = (world.clone(), stage.clone());
            Relay::start(plane, move |request| stage.clone().play(world.clone(), side, request)).await.unwrap()
        };
        let relays = [relay(Source, &case.planes.source).await, relay(Target, &case.planes.target).await];
        let setup = Setup::new(relays[0].kubeconfig(), relays[1].kubeconfig(), &case.state_namespace);
        // Long enough for an API server to start on a busy machine.
        let mover = Setup { patience: Duration::from_secs(180), ..setup }.start();
        Self { mover, world, stage, relays: relays.map(Arc::new) }
    }

    /// A handle that does not keep the relay alive, so that its own steps may hold it.
    pub fn relay(&self, side: Side) -> Weak<Relay> {
        Arc::downgrade(&self.relays[side as usize])
    }

    /// Acts before each of the first `times` requests that fit, given their number, and decides their fate.
    pub fn repeat<F>(&self, times: usize, cue: Cue, act: impl Fn(World, usize) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Fault> + Send + 'static,
    {
        let act = Box::new(move |world, round| act(world, round).boxed());
        self.stage.steps.lock().unwrap().push(Arc::new(Step { cue, times, act, met: 0.into(), done: 0.into() }));
    }

    pub fn once<F: Future<Output = ()> + Send + 'static>(
        &self,
        cue: Cue,
        act: impl Fn(World) -> F + Send + Sync + 'static,
    ) {
        self.repeat(1, cue, move |world, _| act(world).map(|()| Fault::None));
    }

    pub fn fail(&self, times: usize, cue: Cue, fault: Fault) {
        self.repeat(times, cue, move |_, _| std::future::ready(fault.clone()));
    }

    /// Runs a move, and asserts that every step was played to its end. A step that panics is not.
    pub async fn run(&self, request: MoveRequest) -> Operation {
        let operation = self.mover.run_move(request).await;
        for step in self.stage.steps.lock().unwrap().iter() {
            let (Cue { side, text, .. }, failure) = (&step.cue, &operation.failure);
            assert!(step.done.load(SeqCst) > 0, "the step at {side:?} {text} was not played; the failure: {failure:?}");
        }
        assert_eq!(*self.stage.ran_twice.lock().unwrap(), [""; 0], "these ran on both sides");
        operation
    }

    /// Runs the case's move, and asserts that the target ends with every write and the source with nothing.
    pub async fn assert_moves(&self, case: &Case) -> Operation {
        let operation = self.run(case.move_request()).await;
        assert_state(&operation, State::Succeeded);
        case.assert_moved(&self.world.expected()).await;
        operation
    }
}

impl Stage {
    async fn play(self: Arc<Self>, world: World, side: Side, request: RelayedRequest) -> Fault {
        let within = request.path.split(&format!("/namespaces/{}/", world.namespace)).nth(1);
        // Discovery lists the Clusters of all namespaces at once.
        let resource = within.or(request.path.ends_with("/v1beta2/clusters").then_some("clusters")).unwrap_or_default();
        let mut text = match request.method {
            Method::POST => format!("POST {resource}/{}", request.body["metadata"]["name"].as_str().unwrap_or("")),
            _ if request.is_watch() => "WATCH".into(),
            _ => format!("{} {resource}", request.method),
        };
        if request.method != Method::GET && !request.is_write() {
            text.insert_str(0, "dry ");
        } else if request.query.split('&').any(|pair| pair.starts_with("continue=") && pair != "continue=") {
            text += " continued";
        }
        let paused = request.body.pointer("/spec/paused");
        let starts = match text.split_once(" clusters/") {
            Some(("POST", name)) if paused != Some(&json!(true)) => Some(name),
            Some(("PATCH", name)) if paused.is_some_and(|paused| paused != true) => Some(name),
            _ => None,
        };
        if let Some(name) = starts
            && world.runs(if side == Source { Target } else { Source }, name).await
        {
            self.ran_twice.lock().unwrap().push(name.into());
        }

        let (mut fault, steps) = (Fault::None, self.steps.lock().unwrap().clone());
        for step in steps {
            let cue = &step.cue;
            let fits = cue.side == side && (cue.text.is_empty() || cue.text == text);
            let is_due = fits && (cue.after.is_empty() || self.log.lock().unwrap().contains(&cue.after));
            if is_due
                && request.body.to_string().contains(cue.body)
                && let Some(round) = step.met.fetch_add(1, SeqCst).checked_sub(cue.skip).filter(|it| *it < step.times)
            {
                fault = Some((step.act)(world.clone(), round).await).filter(|it| *it != Fault::None).unwrap_or(fault);
                step.done.fetch_add(1, SeqCst);
            }
        }
        self.log.lock().unwrap().push(format!("{side:?} {text}"));
        fault
    }
}

pub fn reply(status: u16, message: &str) -> Fault {
    Fault::Reply { status, message: message.into() }
}
