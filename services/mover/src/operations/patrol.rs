//! Finishes the operations of movers that died, and removes expired records.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::State;
use ferry_api::operation::RETENTION;
use ferry_cluster::{Cluster, Error, RecordHeader, RecordState, Records};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;

use super::launch;
use super::runs::Runs;
use super::stores::{self, Stored};
use super::takeover::{Claim, Intent, claim};
use crate::config::Config;
use crate::record::store::RecordSummary;

const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);
/// A live mover's heartbeat changes at about every round.
const SILENT_ROUNDS: usize = 2;

/// An operation that claims to be running, but not here.
#[derive(Default)]
struct Watched {
    heartbeat: String,
    silent_rounds: usize,
    takeover: Option<AbortOnDropHandle<()>>,
}

pub(crate) async fn run(config: Arc<Config>, runs: Arc<Runs>) {
    let mut watched: HashMap<String, Watched> = HashMap::new();
    let mut next_expiry = Instant::now();
    loop {
        let expire = Instant::now() >= next_expiry;
        if expire {
            next_expiry += EXPIRY_INTERVAL;
        }
        let mut earlier = std::mem::take(&mut watched);
        for records in stores::all(&config, Cluster::short_timeout).await.into_iter().flatten() {
            let found = running_elsewhere(&runs, &records, expire).await;
            for (id, header) in found
                .inspect_err(|error| tracing::warn!(%error, "cannot look for orphaned operations"))
                .unwrap_or_default()
            {
                let known = watched.entry(id.clone()).or_insert_with(|| earlier.remove(&id).unwrap_or_default());
                if known.looks_orphaned(&header) && !known.is_being_taken() {
                    let takeover = take_over(config.clone(), runs.clone(), records.clone(), id);
                    known.takeover = Some(AbortOnDropHandle::new(tokio::spawn(takeover)));
                }
            }
        }
        watched.extend(earlier.into_iter().filter(|(_, known)| known.is_being_taken()));
        sleep(config.renewal_interval()).await;
    }
}

impl Watched {
    /// Only then is its whole record read, which may be megabytes.
    fn looks_orphaned(&mut self, header: &RecordHeader) -> bool {
        self.silent_rounds = if self.heartbeat == header.heartbeat() { self.silent_rounds + 1 } else { 0 };
        self.heartbeat = header.heartbeat().into();
        self.silent_rounds >= SILENT_ROUNDS || header.standing() == RecordState::Released
    }

    fn is_being_taken(&self) -> bool {
        self.takeover.as_ref().is_some_and(|task| !task.is_finished())
    }
}

/// Held and stopped operations wait for a user.
async fn running_elsewhere(runs: &Runs, records: &Records, expire: bool) -> Result<Vec<(String, RecordHeader)>, Error> {
    if expire {
        records.expire(RETENTION).await?;
    }
    let running_elsewhere = |header: RecordHeader| {
        let operation = RecordSummary::of(&header).ok()?.operation;
        (operation.state() == State::Running && runs.running(&operation.id).is_none()).then_some((operation.id, header))
    };
    Ok(records.list_unfinished().await?.into_iter().filter_map(running_elsewhere).collect())
}

async fn take_over(config: Arc<Config>, runs: Arc<Runs>, records: Records, id: String) {
    let attempt = async {
        if let Some(stored) = Stored::load(&records, &id).await?
            && stored.record.operation.state() == State::Running
            && let Claim::Taken(execution) = claim(&config, &runs, stored, Intent::TakeOver).await?
        {
            launch::taken_over(&runs, *execution);
        }
        Ok::<_, Status>(())
    };
    if let Err(error) = attempt.await {
        tracing::warn!(operation = id, error = error.message(), "cannot take an operation over");
        sleep(config.lease).await;
    }
}
