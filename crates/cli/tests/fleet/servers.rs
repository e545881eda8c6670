//! API servers that restart, throttle and forget, and the script that stages such events at a chosen request.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferry_api::mover::{Handover, MoveRequest, Operation, State};
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};

use crate::rig::{Case, Setup, TestMover};
use crate::writers::Side::{self, Source, Target};
use crate::writers::{World, assert_state};

/// The requests of the mover before which something happens.
pub struct Cue {
    text: String,
    after: String,
    side: Side,
    body: &'static str,
    skip: usize,
}

/// `request` is such as "DELETE machines/a", "POST machines/a" or "GET machines". The empty one is every request.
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
    _relays: [Relay; 2],
}

impl Script {
    /// Seeds the case with one Cluster.
    pub async fn start(case: &Case) -> Self {
        let (world, stage) = (World::new(case, &case.seed(1).await), Arc::<Stage>::default());
        let relay = async |side, plane| {
            let (world, stage) = (world.clone(), stage.clone());
            Relay::start(plane, move |request| stage.clone().play(world.clone(), side, request)).await.unwrap()
        };
        let relays = [relay(Source, &case.planes.source).await, relay(Target, &case.planes.target).await];
        let setup = Setup::new(relays[0].kubeconfig(), relays[1].kubeconfig(), &case.state_namespace);
        // Long enough for an API server to start on a busy machine.
        let mover = Setup { patience: Duration::from_secs(180), ..setup }.start();
        Self { mover, world, stage, _relays: relays }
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
        let resource = request.path.split(&format!("/namespaces/{}/", world.namespace)).nth(1).unwrap_or_default();
        let mut text = match request.method {
            Method::POST => format!("POST {resource}/{}", request.body["metadata"]["name"].as_str().unwrap_or("")),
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

#[tokio::test]
async fn a_move_outlasts_a_restart_of_each_api_server() {
    let case = Case::alone().await;
    let script = Script::start(&case).await;
    let (stopped, mut to_start) = tokio::sync::mpsc::unbounded_channel();
    for (cue, plane) in [
        (on(Target, "POST machines/wc0000-md-0-0"), &case.planes.target),
        (on(Source, "GET machines").after(Target, "POST clusterresourcesetbindings/wc0000"), &case.planes.source),
        (on(Source, "DELETE machines/wc0000-md-0-0"), &case.planes.source),
    ] {
        let stopped = stopped.clone();
        script.repeat(1, cue, move |_, _| {
            plane.stop_api_server();
            stopped.send(plane).unwrap();
            std::future::ready(Fault::None)
        });
    }
    let mut moving = std::pin::pin!(script.mover.run_move(case.move_request()));
    let mut restarts = 0;
    let operation = loop {
        tokio::select! {
            biased;
            Some(plane) = to_start.recv() => plane.start_api_server().await.unwrap(),
            operation = &mut moving => break operation,
        }
        restarts += 1;
    };
    assert_state(&operation, State::Succeeded);
    assert_eq!(restarts, 3);
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn a_move_outlasts_throttling_on_both_sides() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    for side in [Source, Target] {
        script.repeat(usize::MAX, on(side, ""), async |_, round| match round % 4 {
            0 => reply(429, "Too many requests, please try again later."),
            _ => Fault::None,
        });
    }
    script.assert_moves(&case).await;
}

#[tokio::test]
async fn a_list_whose_continue_token_expires_is_still_read_whole() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    // These fill the first page, so the add-on's ConfigMap is on the second.
    let filler = |index| script.world.named("ConfigMap", &format!("a-{index}"));
    let create = async |index| drop(case.source.create(&filler(index)).await.unwrap());
    futures::stream::iter(0..500).for_each_concurrent(8, create).await;
    // Three times, so that one list meets it twice in a row and another once.
    script.fail(3, on(Source, "GET configmaps continued"), reply(410, "The provided continue parameter is too old"));

    assert_state(&script.run(case.move_request()).await, State::Succeeded);
    assert_eq!(case.source.list("v1", "ConfigMap", &case.namespace).await.unwrap().len(), 500);
    let fillers = format!("/api/v1/namespaces/{}/configmaps", case.namespace);
    case.source.request(Method::DELETE, &fillers, None).await.unwrap();
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn writes_whose_replies_are_lost_take_effect_once() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    for object in ["clusters/wc0000", "clusterclasses/in-memory", "machines/wc0000-cp-0", "secrets/wc0000-ca"] {
        script.fail(1, on(Target, &format!("POST {object}")), Fault::LoseReply);
        script.fail(1, on(Source, &format!("DELETE {object}")), Fault::LoseReply);
    }
    for cue in [
        on(Source, "PATCH clusters/wc0000"),
        on(Source, "PATCH machinesets/wc0000-md-0-set"),
        on(Source, "").containing("committed"),
        on(Target, "PATCH machines/wc0000-md-0-0"),
        on(Target, "PATCH clusters/wc0000").containing(r#""paused":null"#),
    ] {
        script.fail(1, cue, Fault::LoseReply);
    }
    let summary = script.assert_moves(&case).await.summary.unwrap();
    let objects = script.world.expected().len() as u32;
    assert_eq!((summary.created, summary.adopted, summary.deleted), (objects, 0, objects));
}

fn waiting(case: &Case, seconds: i64) -> MoveRequest {
    let ready_timeout = Some(pbjson_types::Duration { seconds, nanos: 0 });
    MoveRequest { handover: Some(Handover { ready_timeout, ..Default::default() }), ..case.move_request() }
}

async fn report_available(world: &World, cluster: &str, available: &str) {
    let conditions: Vec<Value> = [("ControlPlaneInitialized", "True"), ("Available", available)]
        .map(|(name, status)| json!({"type": name, "status": status}))
        .into();
    let initialization = json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true});
    let status = json!({"initialization": initialization, "conditions": conditions});
    world.set_status(Target, &world.named("Cluster", cluster), &status).await;
}

#[tokio::test]
async fn a_wait_lists_the_clusters_that_are_not_ready() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.world.create_cluster("wc0001").await;
    script.once(on(Source, "DELETE clusterclasses/in-memory"), async |world| {
        report_available(&world, "wc0000", "True").await;
        report_available(&world, "wc0001", "False").await;
    });
    let operation = script.run(waiting(&case, 1)).await;
    assert_state(&operation, State::Succeeded);
    let not_ready: Vec<String> = operation.summary.unwrap().not_ready.into_iter().map(|it| it.name).collect();
    assert_eq!(not_ready, ["wc0001"]);
    case.assert_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn a_wait_ends_once_the_clusters_are_ready() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let third_look = on(Target, "GET clusters/wc0000").after(Source, "DELETE clusters/wc0000").skipping(2);
    script.once(third_look, async |world| {
        assert!(world.runs(Target, "wc0000").await);
        report_available(&world, "wc0000", "True").await;
    });
    let early = tokio::time::timeout(Duration::from_secs(600), script.run(waiting(&case, 86_400)));
    let operation = early.await.expect("the wait went on");
    assert_state(&operation, State::Succeeded);
    assert_eq!(operation.summary.unwrap().not_ready, []);
}
