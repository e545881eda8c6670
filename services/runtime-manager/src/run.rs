//! Takes one operation from the step that its ledger records to its end.
//!
//! A step does its work and then records the next. Whoever reads the ledger after a crash runs the same step again.

mod build;
mod change;
mod driver;
mod error;
mod follow;
mod legacy;
mod ownership;
mod remove;
mod start;

use std::sync::Arc;
use std::time::Duration;

use ferry_api::operation::now;
use ferry_api::runtime::{Condition, OperationKind};
use ferry_api::types::Failure;
use ferry_cluster::{Cluster, Fence};
use ferry_runtime::Instance;
use ferry_telemetry::metrics::{self, Retry};
use tokio::time::sleep;
use tracing::Instrument;

use self::error::StepError;
use crate::backend::Backend;
use crate::ledger::{Entry, InstanceState, Ledger, Stage, Step};
use crate::status::abridged;
use crate::store::Stored;
use crate::time::elapsed;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(20);

pub(crate) struct Run {
    backend: Arc<Backend>,
    fence: Fence,
    /// Behind the fence, and interrupted by a shutdown.
    cluster: Cluster,
    stored: Stored,
    /// These two are ahead of the ledger until they are saved.
    entry: Entry,
    state: InstanceState,
    /// The Runtime's conditions as last seen, in case the operation fails.
    conditions: Vec<Condition>,
}

impl Run {
    /// The operation whose turn it is on an instance.
    pub fn next(backend: &Arc<Backend>, fence: &Fence, instance_id: &str) -> Option<Self> {
        let stored = backend.store.cached(instance_id)?;
        Some(Self {
            cluster: backend.for_operations.fenced_by(&[fence]).cancel_on(&backend.shutdown),
            backend: backend.clone(),
            fence: fence.clone(),
            entry: stored.ledger.running()?.clone(),
            state: stored.ledger.state.clone()?,
            conditions: Vec::new(),
            stored,
        })
    }

    pub async fn execute(self) {
        let span = ferry_telemetry::operation_span(self.entry.kind(), &self.entry.operation.id, "");
        self.work().instrument(span).await;
    }

    async fn work(mut self) {
        let mut wait = FIRST_RETRY;
        while self.entry.is_pending() {
            let mut outcome = Box::pin(self.step()).await;
            if let Err(StepError::Retry(cause)) = outcome {
                outcome = self.retry(&cause, wait).await;
                wait = (wait * 2).min(LONGEST_RETRY);
            }
            if let Err(StepError::Failed(failure)) = outcome {
                outcome = self.fail(failure).await;
            }
            if outcome.is_err() {
                // The dispatcher reads the ledger again. This keeps that from spinning.
                self.backend.shutdown.run_until_cancelled(sleep(FIRST_RETRY)).await;
                return;
            }
        }
        let operation = &self.entry.operation;
        let (kind, state) = (operation.kind().as_str_name(), operation.state().as_str_name());
        let reason = operation.failure.as_ref().map(|failure| failure.reason.as_str());
        ferry_telemetry::operation_ended(operation.kind(), operation.state(), reason);
        tracing::info!(operation = operation.id, instance = operation.instance_id, kind, state, reason, "ended");
    }

    async fn step(&mut self) -> Result<(), StepError> {
        match self.entry.step.clone() {
            Step::Queued => self.start().await,
            Step::Order => self.order().await,
            Step::Ordering => Err(self.order_lost("the service stopped before it had recorded one")),
            Step::CreateRuntime => self.create_runtime().await,
            Step::WriteRuntime(before) => self.write_runtime(before).await,
            Step::AwaitRuntime(stale) => self.await_runtime(self.read_runtime().await?, stale).await,
            Step::RequestKubeconfig => self.request_kubeconfig().await,
            Step::Abandon => self.abandon().await,
            Step::DeleteRuntime => self.delete_runtime().await,
            Step::WithdrawKubeconfig => self.withdraw_kubeconfig().await,
            Step::Relabel => self.relabel().await,
            Step::AwaitIdleProvisioner => self.await_idle_provisioner().await,
            Step::CallProvisioner(previous) => self.call_provisioner_again(previous).await,
            Step::AwaitProvisioner => self.await_provisioner().await,
            Step::Ended => Err(StepError::failed("RECORD_UNREADABLE", "the operation has no step to go on with", "")),
        }
    }

    fn instance(&self) -> &Instance {
        &self.state.instance
    }

    async fn advance(&mut self, step: Step) -> Result<(), StepError> {
        self.entry.go_to(step);
        self.save().await
    }

    async fn succeed(&mut self, description: &str) -> Result<(), StepError> {
        self.entry.end(description);
        self.save().await
    }

    async fn retry(&mut self, cause: &str, wait: Duration) -> Result<(), StepError> {
        tracing::warn!(operation = self.entry.operation.id, cause, "retrying");
        metrics::retry(Retry::RuntimeStep);
        self.entry.operation.start_time.get_or_insert_with(now);
        self.entry.operation.description = abridged(&format!("retrying: {cause}"));
        let wait = wait.mul_f64(0.5 + fastrand::f64() / 2.0);
        if self.entry.step == Step::Abandon {
            // A cluster that nobody will use costs money, so this step has no deadline.
            self.interruptible(sleep(wait)).await
        } else {
            self.pause(wait).await
        }
    }

    async fn fail(&mut self, failure: Failure) -> Result<(), StepError> {
        let (has_begun, is_abandoned) = (self.entry.step != Step::Queued, self.entry.step == Step::Abandon);
        let operation = &mut self.entry.operation;
        if let Some(first) = operation.failure.as_mut().filter(|_| is_abandoned) {
            first.remedy = format!("its Runtime is still there: {}", failure.message);
            return self.end_as_failed().await;
        }
        (operation.failure, operation.conditions) = (Some(failure), std::mem::take(&mut self.conditions));
        if self.entry.builds() && has_begun {
            let is_first = self.entry.kind() == OperationKind::Provision;
            self.state.stage = if is_first { Stage::ProvisioningFailed } else { Stage::UnsuspensionFailed };
            return self.advance(Step::Abandon).await;
        }
        if self.entry.suspends() && self.state.stage != Stage::ProvisioningFailed {
            self.state.stage = Stage::SuspensionFailed;
        }
        self.end_as_failed().await
    }

    async fn end_as_failed(&mut self) -> Result<(), StepError> {
        self.entry.end("failed");
        self.save().await
    }

    /// Writes the entry and the instance in one go. It never gives up, since what it holds may be a reply that will not
    /// come again.
    async fn save(&mut self) -> Result<(), StepError> {
        let known = self.entry.operation.sequence;
        (self.entry.operation.sequence, self.entry.operation.update_time) = (known + 1, Some(now()));
        let cluster = self.backend.for_operations.fenced_by(&[&self.fence]);
        loop {
            let record = |ledger: &mut Ledger| self.record(ledger, known);
            match self.backend.store.change(&cluster, self.stored.clone(), record).await {
                Ok((stored, ())) => {
                    self.stored = stored;
                    return Ok(());
                }
                Err(StepError::Retry(cause) | StepError::Failed(Failure { message: cause, .. })) => {
                    tracing::warn!(operation = self.entry.operation.id, cause, "cannot record an operation");
                    self.interruptible(sleep(FIRST_RETRY * 4)).await?;
                }
                Err(StepError::Stopped) => return Err(StepError::Stopped),
            }
        }
    }

    fn record(&self, ledger: &mut Ledger, known: u64) -> Result<(), StepError> {
        let ours = &self.entry.operation;
        let entry = ledger.entries.iter_mut().find(|entry| entry.operation.id == ours.id).ok_or(StepError::Stopped)?;
        if entry.operation.sequence != known {
            // It is this very write, whose reply was lost, or else another leader's.
            return if entry.operation == *ours { Ok(()) } else { Err(StepError::Stopped) };
        }
        *entry = self.entry.clone();
        let is_gone = self.entry.kind() == OperationKind::Deprovision && !entry.is_pending() && ours.failure.is_none();
        // Requests that arrive meanwhile set these two.
        let keep_marks = |it: &InstanceState| InstanceState {
            expired: it.expired,
            deprovisioning: it.deprovisioning,
            ..self.state.clone()
        };
        ledger.state = ledger.state.as_ref().filter(|_| !is_gone).map(keep_marks);
        Ok(())
    }

    fn is_saved(&self) -> bool {
        self.stored
            .ledger
            .entry(&self.entry.operation.id)
            .is_some_and(|saved| saved.operation == self.entry.operation && saved.step == self.entry.step)
    }

    /// The time until the operation's deadline, or the failure for having none left.
    fn time_left(&self) -> Result<Duration, StepError> {
        let (timeouts, operation) = (&self.backend.config.timeouts, &self.entry.operation);
        let (key, limit) = match &self.entry {
            entry if entry.builds() => ("create", timeouts.create),
            entry if entry.removes() => ("delete", timeouts.delete),
            _ => ("update", timeouts.update),
        };
        let left = limit.saturating_sub(elapsed(operation.start_time, now()));
        if left.is_zero() {
            let limit = humantime::format_duration(limit);
            let message = format!("it did not end within {limit} (timeouts.{key}), {}", operation.description);
            return Err(StepError::failed("TIMED_OUT", &message, self.remedy()));
        }
        Ok(left)
    }

    /// The way on from a failure whose cause lies with KIM, the Provisioner or the cluster.
    fn remedy(&self) -> &'static str {
        match self.entry.kind() {
            OperationKind::Provision => "mend the cause, deprovision the instance, and order it again",
            OperationKind::Unsuspend => "mend the cause, suspend the instance, and unsuspend it again",
            OperationKind::Update => "mend the cause and send the update again, or send a better one",
            _ => "mend the cause, and send the request again",
        }
    }

    /// Waits before another try. The last try is made at the deadline.
    async fn pause(&mut self, duration: Duration) -> Result<(), StepError> {
        let duration = duration.min(self.time_left()?);
        if !self.is_saved() {
            self.save().await?;
        }
        self.interruptible(sleep(duration)).await
    }

    async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T, StepError> {
        self.backend.shutdown.run_until_cancelled(work).await.ok_or(StepError::Stopped)
    }
}
