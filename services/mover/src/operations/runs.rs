//! The runs of this process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::events::tracker::Tracker;

/// Ended runs stay in memory for late watchers. Dry runs and refusals may be nowhere else.
const ENDED_RUNS_KEPT: usize = 100;
/// Callers choose the prefixes, and each is a series of a metric.
const PREFIXES_KEPT: usize = 1000;

#[derive(Default)]
pub(crate) struct Runs {
    all: Mutex<VecDeque<LocalRun>>,
    /// By cluster and prefix. An entry outlasts its call, so that its age shows when nobody follows any more.
    snapshots: Mutex<BTreeMap<[String; 2], i64>>,
    pub tasks: TaskTracker,
    pub shutdown: CancellationToken,
}

/// A run, without the objects that it holds.
#[derive(Clone)]
pub(crate) struct LocalRun {
    pub id: String,
    pub events: Arc<Tracker>,
    pub cancel: CancellationToken,
}

impl Runs {
    pub fn all(&self) -> Vec<LocalRun> {
        self.lock().iter().cloned().collect()
    }

    pub fn get(&self, id: &str) -> Option<LocalRun> {
        self.lock().iter().find(|run| run.id == id).cloned()
    }

    pub fn running(&self, id: &str) -> Option<LocalRun> {
        self.get(id).filter(|run| run.events.is_running())
    }

    /// Adds a run in the place of any earlier one of its operation.
    pub fn put(&self, run: LocalRun) {
        insert(&mut self.lock(), run);
    }

    /// Adds the run of a new operation, or returns the one of that id which is at work already.
    pub fn put_new(&self, run: LocalRun) -> Result<(), LocalRun> {
        let mut all = self.lock();
        if let Some(first) = all.iter().find(|other| other.id == run.id && other.events.is_running()) {
            return Err(first.clone());
        }
        insert(&mut all, run);
        Ok(())
    }

    /// Notes when the newest snapshot under a prefix was known to be current.
    pub fn note_snapshot(&self, cluster: &str, prefix: &str, time: i64) {
        let mut all = self.snapshots.lock().expect("no code panics while it holds them");
        let key = [cluster.into(), prefix.into()];
        if all.len() < PREFIXES_KEPT || all.contains_key(&key) {
            all.entry(key).and_modify(|known| *known = time.max(*known)).or_insert(time);
        }
    }

    pub fn snapshots(&self) -> BTreeMap<[String; 2], i64> {
        self.snapshots.lock().expect("no code panics while it holds them").clone()
    }

    /// Runs a task until the mover shuts down.
    pub fn in_background(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.shutdown.clone().run_until_cancelled_owned(task));
    }

    pub async fn shut_down(&self) {
        self.shutdown.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<LocalRun>> {
        self.all.lock().expect("no code panics while it holds the runs")
    }
}

fn insert(all: &mut VecDeque<LocalRun>, run: LocalRun) {
    all.retain(|other| other.id != run.id);
    all.push_back(run);
    let has_ended = |run: &LocalRun| !run.events.is_running();
    while all.iter().filter(|run| has_ended(run)).count() > ENDED_RUNS_KEPT
        && let Some(oldest) = all.iter().position(has_ended)
    {
        all.remove(oldest);
    }
}
