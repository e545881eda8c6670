//! The end of a run: its state and summary, recorded and then published.

use std::sync::Arc;

use ferry_api::mover::{Operation, State, Summary};
use ferry_api::operation::{RETENTION, now};
use ferry_cluster::{Error, RecordState};
use ferry_graph::{Code, Finding};
use ferry_transfer::checkpoint::Checkpoint;
use ferry_transfer::handled::HandledObjects;

use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::store::{Record, is_finished};
use crate::record::{objects, summary};
use crate::session::Session;

/// Where a flow has come to.
pub(crate) enum Ending {
    Succeeded(Summary),
    /// The target is paused, as the request asked.
    Held(Summary),
    /// Between two waves, it waits for the user.
    Stopped(Failure, Summary),
    /// The journal says why.
    Undone,
}

/// Who has the operation once a run is over.
#[derive(PartialEq, Eq)]
pub(crate) enum Holder {
    Nobody,
    /// Another mover has taken it over.
    Successor,
}

pub(crate) async fn record_and_publish(
    session: &Session,
    journal: Journal,
    outcome: Result<Ending, Failure>,
) -> Holder {
    let is_shutting_down = session.shutdown.is_cancelled();
    let is_recorded = session.recorder.exists();
    let hands_on = outcome.is_err() && is_shutting_down && is_recorded;
    let is_outage = outcome.as_ref().is_err_and(|failure| failure.code == Code::ClusterUnreachable);
    let mut operation = if hands_on { session.events.operation() } else { ended(session, &journal, outcome) };
    let mut unrecorded_objects = None;
    let journal = if is_finished(operation.state()) {
        unrecorded_objects = objects::of(&operation, &journal);
        journal.closed(unrecorded_objects.clone())
    } else {
        journal
    };
    if is_recorded {
        match save(session, journal, &operation, is_shutting_down || is_outage).await {
            Ok(()) => {
                unrecorded_objects = None;
                expire_records(session).await;
            }
            // A record that was deleted leaves nobody else to report the end.
            Err(Error::LockLost) if matches!(session.recorder.records.get(&session.id).await, Ok(Some(_))) => {
                session.events.abandon();
                return Holder::Successor;
            }
            Err(error) => {
                let message = format!("the end of the operation is not recorded: {error}");
                operation
                    .findings
                    .push(Finding::warning(Code::NotRecorded, message, "run the same command again").into());
            }
        }
    }
    if hands_on {
        log(session, &operation);
        session.events.abandon();
    } else {
        let reason = operation.failure.as_ref().map(|failure| failure.reason.as_str());
        ferry_telemetry::operation_ended(session.kind, operation.state(), reason);
        publish(session, operation, unrecorded_objects);
    }
    Holder::Nobody
}

/// The end of an operation that has no record.
pub(crate) fn publish_unrecorded(cx: &Context, journal: &Journal, outcome: Result<Ending, Failure>) {
    let operation = ended(cx, journal, outcome);
    let objects = objects::of(&operation, journal);
    publish(cx, operation, objects);
}

fn publish(cx: &Context, operation: Operation, unrecorded_objects: Option<Arc<HandledObjects>>) {
    log(cx, &operation);
    cx.events.keep_objects(unrecorded_objects);
    cx.events.end(operation);
}

fn log(cx: &Context, operation: &Operation) {
    let reason = operation.failure.as_ref().map(|failure| failure.reason.as_str());
    tracing::info!(operation = cx.id, state = operation.state().as_str_name(), reason, "a run ended");
}

async fn save(session: &Session, journal: Journal, operation: &Operation, in_a_hurry: bool) -> Result<(), Error> {
    let cluster = session.recorder.records.cluster();
    let cluster = if in_a_hurry { cluster.short_timeout() } else { cluster.clone() };
    let state = if is_finished(operation.state()) { RecordState::Finished } else { RecordState::Released };
    session.recorder.save(cluster, &Record { operation: operation.clone(), journal }, state).await
}

async fn expire_records(session: &Session) {
    let records = &session.recorder.records;
    let records = records.through(records.cluster().short_timeout().cancel_on(&session.shutdown));
    if let Err(error) = records.expire(RETENTION).await {
        tracing::warn!(%error, "old records were not removed");
    }
}

/// The operation as its last event shows it.
fn ended(cx: &Context, journal: &Journal, outcome: Result<Ending, Failure>) -> Operation {
    let finished_waves = if journal.waves.are_planned() && journal.checkpoint == Checkpoint::Done {
        Some(summary::of_move(journal))
    } else {
        (journal.waves.current > 0).then(|| journal.waves.earlier.clone())
    };
    let cause = journal.abort_cause.clone().filter(|cause| cause.code != Code::Interrupted);
    let has_written = journal.checkpoint != Checkpoint::Checking;
    let (state, failure, summary) = match outcome {
        Ok(Ending::Succeeded(summary)) => (State::Succeeded, None, Some(summary)),
        Ok(Ending::Held(summary)) => (State::Held, None, Some(summary)),
        Ok(Ending::Stopped(failure, summary)) => (State::Stopped, Some(stopped(failure, None)), Some(summary)),
        Ok(Ending::Undone) if cause.is_none() => (State::Cancelled, None, finished_waves),
        Ok(Ending::Undone) => (State::Failed, cause, finished_waves),
        Err(failure) if has_written => (State::Stopped, Some(stopped(failure, cause)), finished_waves),
        Err(failure) if failure.code == Code::Interrupted => (State::Cancelled, None, finished_waves),
        Err(failure) => (State::Failed, Some(failure), finished_waves),
    };
    let operation = cx.events.operation();
    Operation {
        state: state.into(),
        failure: failure.map(Into::into),
        summary,
        sequence: operation.sequence + 1,
        update_time: Some(now()),
        ..operation
    }
}

/// The failure of an operation that can go neither on nor back. `cause` is why it was to be undone, if it was.
fn stopped(mut failure: Failure, cause: Option<Failure>) -> Failure {
    if let Some(cause) = cause.filter(|cause| cause.message != failure.message) {
        failure.message = format!("{}; and that is not yet undone: {}", cause.message, failure.message);
    }
    let again =
        if failure.remedy.is_empty() { "run the same command again" } else { "then run the same command again" };
    failure.then(again)
}
