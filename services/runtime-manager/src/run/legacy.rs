//! Upgrades and removals through the Provisioner.
//!
//! It does not recognize a repeated call, but it runs one operation on a runtime at a time. So its last operation is
//! recorded before a call, and a later one of the right sort is taken for that call's.

use ferry_api::runtime::OperationKind;
use ferry_graph::Object;
use ferry_runtime::legacy;
use serde_json::Value;

use super::follow::runtime_gone;
use super::{Run, StepError};
use crate::ledger::Step;
use crate::provisioner::{Error, OperationStatus, Progress};
use crate::status::abridged;

impl Run {
    pub(super) async fn await_idle_provisioner(&mut self) -> Result<(), StepError> {
        let last = self.last_operation().await?.unwrap_or_default();
        if self.entry.removes() && last.deprovisions() && last.progress() != Progress::Failed && last.id.is_some() {
            return self.follow_provisioner(last.id).await;
        }
        if last.progress() == Progress::Running {
            self.note(("waiting for another operation of the Provisioner to end".into(), None));
            return self.pause(self.backend.provisioner()?.poll_interval).await;
        }
        let input = self.upgrade_input().await?;
        self.advance(Step::CallProvisioner(last.id.clone())).await?;
        self.call_provisioner(input, last.id).await
    }

    pub(super) async fn call_provisioner_again(&mut self, previous: Option<String>) -> Result<(), StepError> {
        match self.last_operation().await? {
            Some(last) if self.is_own(&last, &previous) => self.follow_provisioner(last.id).await,
            Some(last) if last.id != previous => self.advance(Step::AwaitIdleProvisioner).await,
            _ => self.call_provisioner(self.upgrade_input().await?, previous).await,
        }
    }

    async fn call_provisioner(&mut self, input: Option<Value>, previous: Option<String>) -> Result<(), StepError> {
        let line = self.interruptible(self.backend.provisioner()?.line(self.instance())).await?;
        self.interruptible(self.fence.pass()).await??;
        let started = match &input {
            Some(input) => line.upgrade(input).await,
            None => line.deprovision().await,
        };
        match started {
            Ok(id) => self.follow_provisioner(Some(id)).await,
            Err(Error::NotFound(_)) if self.entry.removes() => self.advance(Step::WithdrawKubeconfig).await,
            // It also refuses while it is busy, and that may be with an earlier attempt that arrived late.
            Err(refusal @ Error::Refused(_)) => match self.last_operation().await? {
                Some(last) if last.id != previous => Ok(()),
                _ => Err(refusal.into()),
            },
            Err(error) => Err(error.into()),
        }
    }

    async fn follow_provisioner(&mut self, operation: Option<String>) -> Result<(), StepError> {
        self.entry.provisioner_operation = operation;
        self.advance(Step::AwaitProvisioner).await
    }

    pub(super) async fn await_provisioner(&mut self) -> Result<(), StepError> {
        let (backend, id) = (self.backend.clone(), self.entry.provisioner_operation.clone().unwrap_or_default());
        let provisioner = backend.provisioner()?;
        let asked = async { provisioner.line(self.instance()).await.operation(&id).await };
        let status = match self.interruptible(asked).await? {
            // A runtime that it has removed may take its operations with it.
            Err(Error::NotFound(_)) if self.entry.removes() => return self.advance(Step::WithdrawKubeconfig).await,
            status => status?,
        };
        match status.progress() {
            Progress::Running => {
                let message = status.message.unwrap_or_default();
                self.note((
                    abridged(format!("waiting for the Provisioner: {message}").trim_end_matches([':', ' '])),
                    None,
                ));
                self.pause(provisioner.poll_interval).await
            }
            Progress::Failed => {
                let message = format!("the Provisioner failed: {}", status.cause());
                Err(StepError::failed("PROVISIONER_FAILED", &message, self.remedy()))
            }
            Progress::Succeeded if self.entry.builds() => self.advance(Step::RequestKubeconfig).await,
            Progress::Succeeded if self.entry.removes() => self.advance(Step::WithdrawKubeconfig).await,
            Progress::Succeeded => {
                // Every upgrade sends these, so what the caller once said of them is out of date.
                (self.state.live.egress_filter, self.state.live.administrators) = (None, None);
                if self.entry.kind() == OperationKind::Revert {
                    return self.succeed("the Provisioner drives, and has the Runtime's values").await;
                }
                self.advance(Step::WriteRuntime(None)).await
            }
        }
    }

    /// `None` for a removal.
    async fn upgrade_input(&self) -> Result<Option<Value>, StepError> {
        if self.entry.removes() {
            return Ok(None);
        }
        let runtime = self.read_runtime().await?.as_ref().map(Object::value);
        if self.entry.kind() == OperationKind::Revert {
            return Ok(Some(legacy::revert_input(&runtime.ok_or_else(runtime_gone)?)));
        }
        let (update, updated) = self.apply(runtime.as_ref())?;
        Ok(Some(legacy::upgrade_input(&self.backend.config, update, &updated)?))
    }

    async fn last_operation(&self) -> Result<Option<OperationStatus>, StepError> {
        let provisioner = self.backend.provisioner()?;
        match self.interruptible(async { provisioner.line(self.instance()).await.runtime().await }).await? {
            // It cannot describe a runtime whose Shoot is gone. Removing such a runtime again does no harm.
            Err(Error::NotFound(_) | Error::Troubled(_)) if self.entry.removes() => Ok(None),
            status => Ok(status?.last_operation_status),
        }
    }

    fn is_own(&self, last: &OperationStatus, previous: &Option<String>) -> bool {
        let is_right_sort = if self.entry.removes() { last.deprovisions() } else { last.upgrades() };
        is_right_sort && last.id.is_some() && last.id != *previous
    }
}
