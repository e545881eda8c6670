//! One watch on a kind, and a task for each of its objects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::sync::{SemaphorePermit, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::Shared;
use crate::ApiError;

const RETRY: Duration = Duration::from_millis(200);

/// When a reconciler wants its next turn. A change to the object or the controls always gives it one.
pub(super) enum Next {
    /// At once, with the object as its write left it.
    Written(Value),
    At(Instant),
    Idle,
}

/// Looks after one object from its first sight to its end.
pub(super) trait Reconciler: Send + 'static {
    fn new(object: &Value) -> Self;

    /// Takes one step, which is taken again if it fails.
    fn step(&mut self, kim: &Shared, object: &Value) -> impl Future<Output = Result<Next, ApiError>> + Send;

    /// Clears up after an object that is gone.
    fn gone(&self, _kim: &Shared, _object: &Value) -> impl Future<Output = Result<(), ApiError>> + Send {
        async { Ok(()) }
    }
}

/// Reconciles the collection at `path` for ever. Each new watch starts from a fresh list.
pub(super) async fn run<R: Reconciler>(kim: Arc<Shared>, path: String) {
    let mut objects = Objects { kim: Arc::clone(&kim), latest: HashMap::new(), tasks: JoinSet::new() };
    loop {
        if let Ok(mut list) = kim.client.request(Method::GET, &path, None).await
            && let Some(Value::Array(items)) = list.get_mut("items").map(Value::take)
        {
            let listed: HashSet<_> = items.iter().map(uid).collect();
            objects.latest.retain(|uid, _| listed.contains(uid.as_str()));
            items.into_iter().for_each(|item| objects.observe::<R>(item));
            let version = list["metadata"]["resourceVersion"].as_str().unwrap_or_default();
            let watch = kim.client.watch(&path, version, |mut event| match event["type"].as_str() {
                Some("ADDED" | "MODIFIED") => objects.observe::<R>(event["object"].take()),
                Some("DELETED") => drop(objects.latest.remove(uid(&event["object"]))),
                _ => {}
            });
            // However it ends, the remedy is the next list.
            let _ = watch.await;
        }
        sleep(RETRY).await;
    }
}

struct Objects {
    kim: Arc<Shared>,
    /// By UID. Dropping a sender tells the task that its object is gone.
    latest: HashMap<String, watch::Sender<Value>>,
    tasks: JoinSet<()>,
}

impl Objects {
    fn observe<R: Reconciler>(&mut self, object: Value) {
        if let Some(sender) = self.latest.get(uid(&object)) {
            sender.send_replace(object);
            return;
        }
        while self.tasks.try_join_next().is_some() {}
        let uid = uid(&object).to_owned();
        let (sender, receiver) = watch::channel(object);
        self.latest.insert(uid, sender);
        self.tasks.spawn(follow::<R>(Arc::clone(&self.kim), receiver));
    }
}

async fn follow<R: Reconciler>(kim: Arc<Shared>, mut latest: watch::Receiver<Value>) {
    let mut controls = kim.controls.subscribe();
    let mut object = latest.borrow().clone();
    let mut reconciler = R::new(&object);
    loop {
        let turn = turn(&kim).await;
        controls.mark_unchanged();
        if latest.has_changed().is_err() {
            break;
        }
        // The watch may lag behind our own writes.
        if version(&latest.borrow_and_update()) > version(&object) {
            object = latest.borrow().clone();
        }
        let next = reconciler.step(&kim, &object).await;
        drop(turn);
        let wake = match next {
            Ok(Next::Written(written)) => {
                object = written;
                continue;
            }
            Ok(Next::At(instant)) => Some(instant),
            Ok(Next::Idle) => None,
            Err(_) => Some(Instant::now() + RETRY),
        };
        tokio::select! {
            _ = latest.changed() => {}
            _ = controls.changed() => {}
            () = sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
        }
    }
    loop {
        let _turn = turn(&kim).await;
        if reconciler.gone(&kim, &object).await.is_ok() {
            return;
        }
        sleep(RETRY).await;
    }
}

/// Waits for a free worker at a time when the stand-in is not held.
async fn turn(kim: &Shared) -> SemaphorePermit<'_> {
    let worker = kim.workers.acquire().await.expect("the semaphore is never closed");
    drop(kim.controls.subscribe().wait_for(|controls| !controls.held).await);
    worker
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

fn version(object: &Value) -> Option<u64> {
    object["metadata"]["resourceVersion"].as_str()?.parse().ok()
}
