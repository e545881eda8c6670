//! Starts runs, and sees each operation to an end that its watchers can report.

use std::sync::Arc;

use ferry_api::mover::{Operation, State};
use ferry_cluster::Records;
use ferry_graph::Code;
use ferry_server::Slot;
use futures::FutureExt;
use futures::future::join_all;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::runs::{LocalRun, Runs};
use super::stores::Stored;
use super::takeover::{Claim, Intent, claim};
use crate::config::Config;
use crate::events::tracker::Tracker;
use crate::failure::Failure;
use crate::flows::ending::Holder;
use crate::flows::execution::Execution;

const TAKEOVER_ATTEMPTS: usize = 3;

/// Starts a run that was taken over. It was admitted once, so it needs no slot.
pub(crate) fn taken_over(runs: &Arc<Runs>, execution: Execution) -> Operation {
    repeated(runs, Vec::new(), execution, None)
}

/// Starts a run that was taken over, after the undo of those that stand in its way.
pub(crate) fn repeated(
    runs: &Arc<Runs>,
    in_the_way: Vec<Execution>,
    execution: Execution,
    slot: Option<Slot>,
) -> Operation {
    runs.put(local(&execution));
    spawn(runs, in_the_way, execution, slot)
}

/// The same for a new operation. A run of the same id that is at work already wins.
pub(crate) fn new(runs: &Arc<Runs>, in_the_way: Vec<Execution>, execution: Execution, slot: Slot) -> Operation {
    match runs.put_new(local(&execution)) {
        Ok(()) => spawn(runs, in_the_way, execution, Some(slot)),
        Err(first) => first.events.operation(),
    }
}

fn local(execution: &Execution) -> LocalRun {
    LocalRun { id: execution.context().id.clone(), events: execution.events(), cancel: execution.cancel_token() }
}

fn spawn(runs: &Arc<Runs>, in_the_way: Vec<Execution>, execution: Execution, slot: Option<Slot>) -> Operation {
    let events = execution.events();
    let operation = events.operation();
    for earlier in &in_the_way {
        runs.put(local(earlier));
        events.waiting(format!("the interrupted operation {} to be undone", earlier.context().id));
    }
    let config = execution.context().config.clone();
    let records = execution.context().records.clone();
    let undone = join_all(in_the_way.into_iter().map(|earlier| earlier.run(async {})));
    let running = execution.run(undone.map(drop));
    let all = runs.clone();
    runs.tasks.spawn(async move {
        let holder = running.await;
        drop(slot);
        if let (Holder::Successor, Some(records)) = (holder, records) {
            all.in_background(outlast_successor(config, all.clone(), records, events.operation()));
        }
    });
    operation
}

/// A mover that was frozen has lost its operation to another. If that one dies too, nobody else may be left: a CLI has
/// no patrol. So this one takes over again, or tells its watchers that nobody runs the operation.
async fn outlast_successor(config: Arc<Config>, runs: Arc<Runs>, records: Records, mut operation: Operation) {
    let mut failures = 0;
    let error = loop {
        match try_to_take_back(&config, &runs, &records, &mut operation).await {
            Ok(true) => return,
            Ok(false) => failures = 0,
            Err(error) if failures + 1 == TAKEOVER_ATTEMPTS => break error,
            Err(_) => failures += 1,
        }
        sleep(config.renewal_interval()).await;
    };
    let message =
        format!("another mover took the operation over, and this one cannot take it back: {}", error.message());
    let failure = Failure::new(Code::LockLost, message, "if that mover has died, run the same command again");
    let id = operation.id.clone();
    let events = Tracker::carrying_on(operation);
    events.end(Operation { state: State::Stopped.into(), failure: Some(failure.into()), ..events.operation() });
    runs.put(LocalRun { id, events: Arc::new(events), cancel: CancellationToken::new() });
}

/// Tells whether the operation needs no more looking after. `operation` is kept up to date.
async fn try_to_take_back(
    config: &Arc<Config>,
    runs: &Arc<Runs>,
    records: &Records,
    operation: &mut Operation,
) -> Result<bool, Status> {
    let Some(stored) = Stored::load(records, &operation.id).await? else { return Ok(true) };
    operation.clone_from(&stored.record.operation);
    if operation.state() != State::Running || runs.running(&operation.id).is_some() {
        return Ok(true);
    }
    Ok(match claim(config, runs, stored, Intent::TakeOver).await? {
        Claim::Taken(execution) => {
            taken_over(runs, *execution);
            true
        }
        Claim::Finished(_) => true,
        Claim::Alive(_) => false,
    })
}
