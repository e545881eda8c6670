//! Gets, lists, cancels and resumes operations.

use std::collections::HashMap;
use std::sync::Arc;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Handover, Operation, State};
use ferry_api::operation::not_found;
use ferry_api::status::{error, invalid};
use ferry_cluster::{Cluster, Error, Records};
use ferry_graph::Code;
use ferry_server::Caller;
use futures::future::join_all;
use tonic::Status;

use super::launch;
use super::runs::{LocalRun, Runs};
use super::stores::{self, Stored};
use super::takeover::{Claim, Intent, claim};
use crate::config::Config;
use crate::record::store::{RecordSummary, abridged, is_finished};
use crate::required_rights::RequiredRights;

pub(crate) enum Found {
    Local(LocalRun),
    Stored(Box<Operation>),
}

/// A run of this process that stopped may have been resumed elsewhere since, so its record is asked too.
pub(crate) async fn find(config: &Config, runs: &Runs, id: &str) -> Result<Found, Status> {
    let Some(local) = runs.get(id).filter(|local| !local.events.is_abandoned()) else {
        let Stored { header, record, .. } = require_stored(config, id).await?;
        return Ok(Found::Stored(Box::new(RecordSummary::of(&header)?.show(&header, config.lease, record.operation))));
    };
    let operation = local.events.operation();
    if matches!(operation.state(), State::Held | State::Stopped)
        && let Ok(Some(stored)) = stores::find(config, id).await
        && stored.record.operation.sequence > operation.sequence
    {
        return Ok(Found::Stored(Box::new(stored.record.operation)));
    }
    Ok(Found::Local(local))
}

pub(crate) async fn get(config: &Config, runs: &Runs, id: &str) -> Result<Operation, Status> {
    Ok(match find(config, runs, id).await? {
        Found::Local(local) => local.events.operation(),
        Found::Stored(operation) => *operation,
    })
}

async fn require_stored(config: &Config, id: &str) -> Result<Stored, Status> {
    stores::find(config, id).await?.ok_or_else(|| not_found(id))
}

pub(crate) struct Visible {
    /// Abridged, and in no order.
    pub operations: Vec<Operation>,
    /// Why the records of some clusters are missing.
    pub unread: Vec<Error>,
}

/// The operations that a caller may see. It fails only if no store can be read.
pub(crate) async fn list(config: &Config, runs: &Runs, caller: &Caller) -> Result<Visible, Status> {
    let list = |records: Result<Records, Error>| async move { records?.list().await };
    let listed = join_all(stores::all(config, Cluster::first_contact).await.into_iter().map(list)).await;
    let unread = Vec::from_iter(listed.iter().filter_map(|headers| headers.as_ref().err().cloned()));
    if let Some(first) = unread.first().filter(|_| unread.len() == listed.len()) {
        return Err(first.clone().into());
    }
    let mut all = Vec::from_iter(runs.all().iter().map(|local| abridged(local.events.operation())));
    for header in listed.into_iter().flatten().flatten() {
        match RecordSummary::of(&header) {
            Ok(summary) => all.push(summary.show(&header, config.lease, summary.operation.clone())),
            Err(error) => tracing::warn!(%error, "a record was passed over"),
        }
    }
    // Of a record and a run, the one with the later event counts.
    all.sort_by_key(|operation| operation.sequence);
    let latest: HashMap<String, Operation> = all.into_iter().map(|it| (it.id.clone(), it)).collect();
    let mut operations = Vec::new();
    for operation in latest.into_values() {
        if caller.may(&RequiredRights::of_operation(&config.backup_root, &operation).for_seeing()).await? {
            operations.push(operation);
        }
    }
    Ok(Visible { operations, unread })
}

pub(crate) async fn cancel(config: &Arc<Config>, runs: &Arc<Runs>, id: &str) -> Result<Operation, Status> {
    let operation = get(config, runs, id).await?;
    let has_next_wave = operation.progress.is_some_and(|progress| progress.wave < progress.waves);
    if (operation.committed && !has_next_wave) || operation.state() == State::Succeeded {
        let message = format!("the operation {id} is past its commit, so the only way is forward");
        return Err(error(tonic::Code::FailedPrecondition, Code::Committed.as_str(), message, &[("operation", id)]));
    }
    if is_finished(operation.state()) {
        return Ok(operation);
    }
    if let Some(local) = runs.running(id) {
        local.cancel.cancel();
        // The run is about to record its abort. This is for the case that the process dies first.
        if let Ok(Some(stored)) = stores::find(config, id).await {
            let _ = stored.records.request_cancel(&stored.header).await;
        }
        return Ok(operation);
    }
    let stored = require_stored(config, id).await?;
    stored.records.request_cancel(&stored.header).await?;
    match claim(config, runs, stored, Intent::Cancel).await? {
        Claim::Taken(execution) => Ok(launch::taken_over(runs, *execution)),
        // Its holder reads the request with its next heartbeat.
        Claim::Alive(operation) | Claim::Finished(operation) => Ok(operation),
    }
}

pub(crate) async fn resume(
    config: &Arc<Config>,
    runs: &Arc<Runs>,
    id: &str,
    handover: Option<Handover>,
    accepted: Vec<String>,
) -> Result<Operation, Status> {
    let operation = get(config, runs, id).await?;
    if is_finished(operation.state()) {
        return Ok(operation);
    }
    if !accepted.is_empty() && !matches!(operation.request, Some(Request::Restore(_))) {
        return Err(invalid("accept_clusters", "only a recovery, or a restore that compares, holds Clusters"));
    }
    match claim(config, runs, require_stored(config, id).await?, Intent::Resume(handover, accepted)).await? {
        Claim::Taken(execution) => Ok(launch::taken_over(runs, *execution)),
        Claim::Finished(operation) => Ok(operation),
        Claim::Alive(_) => Err(busy(id)),
    }
}

pub(crate) fn busy(id: &str) -> Status {
    let message = format!("the operation {id} is already at work on these objects; watch it, or wait for it to end");
    error(tonic::Code::Aborted, Code::OperationRunning.as_str(), message, &[("operation", id)])
}
