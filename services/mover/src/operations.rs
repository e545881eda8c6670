//! The operations that a mover knows: those that it runs, and those in the records that it can reach.

mod census;
mod claim;
mod ends;
mod orphans;
mod start;
mod watch;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use ferry_api::mover::{Handover, Operation, State};
use ferry_api::operation::not_found;
use ferry_api::status::error;
use ferry_cluster::{Error, Head, Records};
use ferry_server::{Caller, Slot};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::{Code, Status};

use self::claim::{Claim, Intent};
use crate::Config;
use crate::reach::Reach;
use crate::record::{Brief, Record, abridged, is_finished, operations_in};
use crate::run::Run;
use crate::tracker::Tracker;

/// Ended runs stay in memory for late watchers. Dry runs and refusals may be nowhere else.
const ENDED_RUNS_KEPT: usize = 100;

pub(crate) struct Operations {
    pub config: Config,
    local: Mutex<VecDeque<Local>>,
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

/// A run of this process, without the objects that it holds.
#[derive(Clone)]
struct Local {
    id: String,
    tracker: Arc<Tracker>,
    cancel: CancellationToken,
}

/// An operation's record, and where it is.
struct Stored {
    records: Records,
    head: Head,
    record: Record,
}

enum Found {
    Local(Local),
    Stored(Box<Stored>),
}

impl Found {
    fn operation(&self) -> Operation {
        match self {
            Self::Local(local) => local.tracker.operation(),
            Self::Stored(stored) => stored.record.operation.clone(),
        }
    }
}

impl Operations {
    pub fn new(config: Config) -> Self {
        Self { config, local: Mutex::default(), tasks: TaskTracker::new(), shutdown: CancellationToken::new() }
    }

    pub async fn shut_down(&self) {
        self.shutdown.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub async fn get(&self, id: &str) -> Result<Operation, Status> {
        Ok(self.find(id).await?.operation())
    }

    /// The operations that a caller may see, abridged, in no order.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Operation>, Status> {
        let mut visible = Vec::new();
        for operation in self.all().await? {
            if caller.may(&self.reach(&operation).rights_to_see()).await? {
                visible.push(operation);
            }
        }
        Ok(visible)
    }

    pub fn reach(&self, operation: &Operation) -> Reach {
        Reach::of_operation(&self.config.backup_root, operation)
    }

    /// Of a record and a run, the one with the later event counts.
    async fn all(&self) -> Result<Vec<Operation>, Status> {
        let mut all: Vec<Operation> = self.local().iter().map(|local| abridged(local.tracker.operation())).collect();
        for records in self.stores().await {
            for head in records?.list().await? {
                match Brief::of(&head) {
                    Ok(brief) => all.push(brief.operation),
                    Err(error) => tracing::warn!(%error, "a record was passed over"),
                }
            }
        }
        all.sort_by_key(|operation| operation.sequence);
        let latest: HashMap<String, Operation> = all.into_iter().map(|it| (it.id.clone(), it)).collect();
        Ok(latest.into_values().collect())
    }

    pub async fn cancel(&self, id: &str) -> Result<Operation, Status> {
        let found = self.find(id).await?;
        let operation = found.operation();
        let has_next_wave = operation.progress.is_some_and(|progress| progress.wave < progress.waves);
        if (operation.committed && !has_next_wave) || operation.state() == State::Succeeded {
            let message = format!("the operation {id} is past its commit, so the only way is forward");
            return Err(error(Code::FailedPrecondition, "COMMITTED", message, &[("operation", id)]));
        }
        if is_finished(operation.state()) {
            return Ok(operation);
        }
        if let Some(local) = self.running(id) {
            local.cancel.cancel();
            // The run is about to record its abort. This is for the case that the process dies first.
            if let Ok(Some(stored)) = self.stored(id).await {
                let _ = stored.records.request_cancel(&stored.head).await;
            }
            return Ok(operation);
        }
        let stored = self.stored(id).await?.ok_or_else(|| not_found(id))?;
        stored.records.request_cancel(&stored.head).await?;
        match self.claim(stored, Intent::Cancel).await? {
            Claim::Taken(run) => Ok(self.launch(run)),
            // Its holder reads the request with its next heartbeat.
            Claim::Alive(operation) | Claim::Finished(operation) => Ok(operation),
        }
    }

    pub async fn resume(&self, id: &str, handover: Option<Handover>) -> Result<Operation, Status> {
        let operation = self.get(id).await?;
        if is_finished(operation.state()) {
            return Ok(operation);
        }
        let stored = self.stored(id).await?.ok_or_else(|| not_found(id))?;
        match self.claim(stored, Intent::Resume(handover)).await? {
            Claim::Taken(run) => Ok(self.launch(run)),
            Claim::Finished(operation) => Ok(operation),
            Claim::Alive(_) => Err(busy(id)),
        }
    }

    /// Starts a run that was taken over. It was admitted once, so it needs no slot.
    fn launch(&self, run: Arc<Run>) -> Operation {
        self.launch_after(Vec::new(), run, None)
    }

    /// Starts a run, after those that stand in its way. A run of the same id that is at work already wins.
    fn launch_after(&self, predecessors: Vec<Arc<Run>>, run: Arc<Run>, slot: Option<Slot>) -> Operation {
        let mut local = self.local();
        if let Some(first) = local.iter().find(|it| it.id == run.id && it.tracker.is_running() && run.is_first()) {
            return first.tracker.operation();
        }
        for run in predecessors.iter().chain([&run]) {
            local.retain(|it| it.id != run.id);
            local.push_back(Local { id: run.id.clone(), tracker: run.tracker.clone(), cancel: run.cancel.clone() });
        }
        let mut surplus = local.iter().filter(|it| !it.tracker.is_running()).count().saturating_sub(ENDED_RUNS_KEPT);
        local.retain(|it| it.tracker.is_running() || surplus.checked_sub(1).inspect(|less| surplus = *less).is_none());

        let operation = run.tracker.operation();
        predecessors
            .iter()
            .for_each(|it| run.tracker.waiting(format!("the interrupted operation {} to be undone", it.id)));
        let undone = futures::future::join_all(predecessors.into_iter().map(|it| it.execute(async {})));
        self.tasks.spawn(run.execute(async { drop(undone.await) }).map(|()| drop(slot)));
        operation
    }

    fn running(&self, id: &str) -> Option<Local> {
        self.local().iter().find(|local| local.id == id && local.tracker.is_running()).cloned()
    }

    /// A run of this process that stopped may have been resumed elsewhere since, so its record is asked too.
    async fn find(&self, id: &str) -> Result<Found, Status> {
        let local = self.local().iter().find(|local| local.id == id && !local.tracker.is_abandoned()).cloned();
        let Some(local) = local else {
            return Ok(Found::Stored(Box::new(self.stored(id).await?.ok_or_else(|| not_found(id))?)));
        };
        let operation = local.tracker.operation();
        if matches!(operation.state(), State::Held | State::Stopped)
            && let Ok(Some(stored)) = self.stored(id).await
            && stored.record.operation.sequence > operation.sequence
        {
            return Ok(Found::Stored(Box::new(stored)));
        }
        Ok(Found::Local(local))
    }

    /// Looks in every store at once. One that cannot be reached matters only if no other has the record.
    async fn stored(&self, id: &str) -> Result<Option<Stored>, Error> {
        let load = |records: Result<Records, Error>| async move {
            let records = records?;
            let loaded = Record::load(&records, id).await?;
            Ok(loaded.map(|(head, record)| Stored { records, head, record }))
        };
        let mut loads: futures::stream::FuturesUnordered<_> = self.stores().await.into_iter().map(load).collect();
        let mut result = Ok(None);
        while let Some(loaded) = futures::StreamExt::next(&mut loads).await {
            match loaded {
                Ok(Some(stored)) => return Ok(Some(stored)),
                Ok(None) => {}
                Err(error) => result = Err(error),
            }
        }
        result
    }

    /// Where records can be: in the home cluster, or else in any cluster that the mover was given.
    async fn stores(&self) -> Vec<Result<Records, Error>> {
        let Config { registry, state_namespace, .. } = &self.config;
        let records = |cluster: &ferry_cluster::Cluster| operations_in(cluster.briefly(), state_namespace);
        if let Some(home) = registry.home() {
            return vec![Ok(records(home))];
        }
        let mut stores = Vec::new();
        for name in registry.given() {
            stores.push(registry.connect(name).await.map(|cluster| records(&cluster)));
        }
        stores
    }

    fn local(&self) -> MutexGuard<'_, VecDeque<Local>> {
        self.local.lock().expect("no code panics while it holds the runs")
    }
}

fn busy(id: &str) -> Status {
    let message = format!("the operation {id} is already at work on these objects; watch it, or wait for it to end");
    error(Code::Aborted, "OPERATION_RUNNING", message, &[("operation", id)])
}
