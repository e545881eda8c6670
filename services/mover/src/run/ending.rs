//! The end of a run: its state and summary, recorded and then published.

use ferry_api::mover::{Operation, State, Summary};
use ferry_api::operation::{RETENTION, now};
use ferry_cluster::{Error, Standing};
use ferry_graph::{Fate, Finding};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::journal::Point;
use crate::plan::Item;
use crate::record::{Record, is_finished};

impl Run {
    pub(super) async fn finish(&self, outcome: Result<State, Failure>) {
        let recorded = self.recorder.as_ref().is_some_and(|recorder| recorder.exists());
        let handing_on = outcome.is_err() && self.shutdown.is_cancelled() && recorded;
        let brief = self.shutdown.is_cancelled() || outcome.as_ref().is_err_and(Failure::is_outage);
        let mut operation = if handing_on { self.tracker.operation() } else { self.ended(outcome) };
        if recorded {
            let standing = if is_finished(operation.state()) { Standing::Finished } else { Standing::Released };
            let cluster = if brief { self.record_cluster().briefly() } else { self.record_cluster().clone() };
            let mut record = Record { operation: operation.clone(), ..self.record() };
            if standing == Standing::Finished {
                record.journal = record.journal.closed();
            }
            match self.recorder().save(cluster, &record, standing).await {
                Ok(()) => self.expire_records().await,
                Err(Error::LockLost) if self.was_taken_over().await => return self.tracker.abandon(),
                Err(error) => {
                    let message = format!("the end of the operation is not recorded: {error}");
                    operation
                        .findings
                        .push(Finding::warning("NOT_RECORDED", message, "run the same command again").into());
                }
            }
        }
        let reason = operation.failure.as_ref().map(|failure| failure.reason.as_str());
        tracing::info!(operation = self.id, state = operation.state().as_str_name(), reason, "a run ended");
        if !handing_on && !self.job.dry_run {
            ferry_telemetry::operation_ended(self.job.task, operation.state(), reason);
        }
        if handing_on { self.tracker.abandon() } else { self.tracker.end(operation) }
    }

    /// As opposed to the record having been deleted, which leaves nobody else to report the end.
    async fn was_taken_over(&self) -> bool {
        matches!(self.recorder().records.get(&self.id).await, Ok(Some(_)))
    }

    async fn expire_records(&self) {
        let records = self.recorder().records.through(self.record_cluster().briefly().until(&self.shutdown));
        if let Err(error) = records.expire(RETENTION).await {
            tracing::warn!(%error, "old records were not removed");
        }
    }

    fn ended(&self, outcome: Result<State, Failure>) -> Operation {
        let (point, cause, has_waves, earlier) = {
            let journal = self.journal();
            let earlier = (journal.waves.current > 0).then(|| journal.waves.earlier.clone());
            (journal.point, journal.abort_cause.clone(), journal.waves.are_planned(), earlier)
        };
        let (state, failure) = match outcome {
            Ok(State::Failed) => (State::Failed, cause),
            Ok(state) => (state, None),
            Err(failure) if point == Point::Checking && failure.is_interruption() => (State::Cancelled, None),
            Err(failure) if point == Point::Checking => (State::Failed, Some(failure)),
            Err(failure) => (State::Stopped, Some(stopped(failure, cause))),
        };
        let mut operation = self.tracker.operation();
        operation.set_state(state);
        operation.failure = failure.map(Into::into);
        operation.summary = if matches!(state, State::Succeeded | State::Held) || (has_waves && point == Point::Done) {
            Some(self.summary())
        } else {
            earlier
        };
        (operation.sequence, operation.update_time) = (operation.sequence + 1, Some(now()));
        operation
    }

    /// What the finished waves and the plan in hand did. An object that several waves share counts once.
    pub(super) fn summary(&self) -> Summary {
        let leftovers = self.leftovers().iter().map(Into::into).collect();
        let not_ready =
            self.not_ready.lock().expect("no code panics while it holds the list").iter().map(Into::into).collect();
        let (archive, journal) = (self.archive_url(), self.journal());
        let (plan, earlier) = (&journal.plan, journal.waves.earlier.clone());
        let is_new = |item: &Item| !earlier.uids.contains_key(&item.source_uid);
        let count = |test: &dyn Fn(&Item) -> bool| {
            plan.items().filter(|it| it.fate != Fate::LeftBehind && test(it)).count() as u32
        };
        let deleted =
            |item: &Item| self.job.task == Task::Move && item.fate == Fate::Moved && (item.gone || self.job.dry_run);
        Summary {
            objects: earlier.objects + count(&is_new),
            clusters: earlier.clusters + count(&|item| item.key.is_cluster()),
            created: earlier.created + count(&|item| is_new(item) && !item.is_adopted()),
            adopted: earlier.adopted + count(&|item| is_new(item) && item.is_adopted()),
            deleted: earlier.deleted + count(&deleted),
            uids: earlier.uids.into_iter().chain(plan.uids()).collect(),
            leftovers: [earlier.leftovers, leftovers].concat(),
            not_ready,
            archive,
            pauses: [earlier.pauses, journal.pauses.clone()].concat(),
        }
    }
}

/// The failure of an operation that can go neither on nor back. `cause` is why it was to be undone, if it was.
fn stopped(mut failure: Failure, cause: Option<Failure>) -> Failure {
    if let Some(cause) = cause.filter(|cause| !cause.is_interruption() && cause.message != failure.message) {
        failure.message = format!("{}; and that is not yet undone: {}", cause.message, failure.message);
    }
    let again = "run the same command again";
    failure.remedy = if failure.remedy.is_empty() { again.into() } else { format!("{}; then {again}", failure.remedy) };
    failure
}
