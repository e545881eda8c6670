//! Waits for KIM, through the watch that all operations share.

use std::time::Duration;

use ferry_api::operation::now;
use ferry_cluster::version_of;
use ferry_graph::Object;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Run, StepError};
use crate::ledger::Step;
use crate::resources::Resources;
use crate::status::{self, Stale, Verdict};

/// Progress that is overtaken within this time is not worth a write.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

impl Run {
    pub(super) async fn await_runtime(
        &mut self,
        mut runtime: Option<Object>,
        mut stale: Option<Stale>,
    ) -> Result<(), StepError> {
        let backend = self.backend.clone();
        loop {
            let current = runtime.ok_or_else(runtime_gone)?;
            let verdict = {
                let value = current.value_without(&["spec"]);
                self.conditions = status::conditions(&value);
                status::judge(&value, &mut stale, backend.config.timeouts.settle, now())
            };
            self.entry.step = Step::AwaitRuntime(stale.clone());
            match verdict {
                Verdict::Ready => return self.succeed("the runtime is ready").await,
                Verdict::Failed(cause) => return Err(StepError::failed("RUNTIME_FAILED", &cause, self.remedy())),
                Verdict::Terminating => return Err(runtime_terminating()),
                Verdict::Waiting { description, percent, recheck } => {
                    self.note((description, percent));
                    runtime = self.next_version(&backend.runtimes, current, recheck).await?;
                }
            }
        }
    }

    /// Progress, which is saved when the operation next waits.
    pub(super) fn note(&mut self, progress: (String, Option<u32>)) {
        (self.entry.operation.description, self.entry.operation.percent) = progress;
    }

    /// Waits for an object to change. `None` if it has gone.
    ///
    /// At the deadline, and after `at_most`, it is read from the server, so that a watch that is behind decides nothing.
    pub(super) async fn next_version(
        &mut self,
        resources: &Resources,
        current: Object,
        at_most: Option<Duration>,
    ) -> Result<Option<Object>, StepError> {
        let until = Instant::now() + self.time_left()?.min(at_most.unwrap_or(Duration::MAX));
        let (mirror, shutdown) = (resources.mirror().await?, self.backend.shutdown.clone());
        loop {
            tokio::select! {
                newer = mirror.newer_than(&current.key().name, version_of(&current)) => {
                    return Ok(newer.filter(|newer| newer.uid() == current.uid()));
                }
                () = sleep_until(until) => return Ok(self.cluster.reread(&current).await?),
                () = sleep(PROGRESS_DELAY), if !self.is_saved() => self.save().await?,
                () = shutdown.cancelled() => return Err(StepError::Stopped),
            }
        }
    }
}

pub(super) fn runtime_gone() -> StepError {
    StepError::failed(
        "RUNTIME_GONE",
        "the Runtime does not exist; someone else has deleted it",
        "deprovision the instance",
    )
}

pub(super) fn runtime_terminating() -> StepError {
    StepError::failed("RUNTIME_TERMINATING", "someone else is deleting the Runtime", "deprovision the instance")
}
