//! Applies an update to the live Runtime.

use ferry_api::operation::now;
use ferry_api::runtime::RuntimeState;
use ferry_graph::Object;
use ferry_runtime::{Driver, Update, Updated};
use serde_json::Value;

use super::follow::{runtime_gone, runtime_terminating};
use super::{Run, StepError};
use crate::ledger::Step;
use crate::status::{self, Stale};

/// KIM tries a failed Runtime again only once it has changed. KIM's own annotation for forcing that will not do: it turns
/// the Runtime `Ready` even if the Shoot has failed.
const RETRIED_BY: &str = "ferry.dev/retried-by";

impl Run {
    /// A conflict runs the step again, on the Runtime as it is then.
    pub(super) async fn write_runtime(&mut self, mut before: Option<Stale>) -> Result<(), StepError> {
        let by_kim = self.entry.driver() == Driver::Kim;
        let mut runtime = self.read_runtime().await?;
        match &runtime {
            None if by_kim => return Err(runtime_gone()),
            Some(runtime) if by_kim && runtime.meta().deletion_timestamp.is_some() => return Err(runtime_terminating()),
            _ => {}
        }
        let live = runtime.as_ref().map(Object::value);
        let mut updated = self.apply(live.as_ref())?.1;
        if let (true, Some(live), Some(wanted)) = (by_kim, &live, &mut updated.runtime)
            && status::state(live) == RuntimeState::Failed
            && live["spec"] == wanted["spec"]
        {
            wanted["metadata"]["annotations"][RETRIED_BY] = self.entry.operation.id.as_str().into();
        }
        if let (Some(object), Some(live), Some(wanted)) = (&runtime, &live, &updated.runtime)
            && live != wanted
        {
            if by_kim {
                // If the process dies just after the write, only this tells that the status is not to be believed.
                before = Some(Stale::before_writing(live, now()));
                self.advance(Step::WriteRuntime(before.clone())).await?;
            }
            runtime = Some(self.cluster.replace(object.kind(), object.key(), wanted).await?);
        }

        (self.state.instance, self.entry.update) = (updated.instance, None);
        let Some(runtime) = runtime.filter(|_| by_kim) else { return self.succeed("the runtime is updated").await };
        let stale = before.and_then(|before| before.once_written(&runtime.value(), now()));
        self.advance(Step::AwaitRuntime(stale.clone())).await?;
        self.await_runtime(Some(runtime), stale).await
    }

    pub(super) fn apply(&self, runtime: Option<&Value>) -> Result<(&Update, Updated), StepError> {
        let update = self.entry.update.as_ref();
        let update =
            update.ok_or_else(|| StepError::failed("RECORD_UNREADABLE", "the operation has lost its request", ""))?;
        Ok((
            update,
            ferry_runtime::update(&self.backend.config, self.instance(), runtime, update, self.entry.driver())?,
        ))
    }
}
