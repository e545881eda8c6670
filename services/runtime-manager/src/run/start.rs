//! The first step of a queued operation. Those before it have ended, so what it asks for is checked again.

use ferry_api::operation::now;
use ferry_api::runtime::OperationKind;
use ferry_graph::Object;
use ferry_runtime::Driver;
use ferry_runtime::legacy::Live;
use uuid::Uuid;

use super::{Run, StepError};
use crate::admission::{
    STORED_FOR_LATER, for_a_new_runtime, preview, refuse_if_never_built, suspension_failed, unsuspension_failed,
};
use crate::ledger::{Stage, Step};

impl Run {
    pub(super) async fn start(&mut self) -> Result<(), StepError> {
        let (kind, config) = (self.entry.kind(), self.backend.config.clone());
        if !matches!(kind, OperationKind::Deprovision | OperationKind::Expire) {
            refuse_if_never_built(&self.state)?;
        }
        if kind == OperationKind::Unsuspend {
            return self.start_unsuspension().await;
        }
        let runtime = self.read_runtime().await?.as_ref().map(Object::value);
        let driver = self.state.driver(&config, runtime.as_ref());
        self.entry.start(driver, now());
        let step = match kind {
            OperationKind::Update if self.state.stage == Stage::UnsuspensionFailed => {
                return Err(unsuspension_failed(&self.instance().instance_id).into());
            }
            OperationKind::Update if self.state.is_suspended() => {
                self.merge_without_runtime()?;
                return self.succeed(STORED_FOR_LATER).await;
            }
            OperationKind::Update if driver == Driver::Kim => Step::WriteRuntime(None),
            OperationKind::Update => Step::AwaitIdleProvisioner,
            OperationKind::Migrate => Step::CreateRuntime,
            OperationKind::HandOver | OperationKind::Revert => Step::Relabel,
            _ => {
                self.merge_without_runtime()?;
                if self.instance().runtime_id.is_none() {
                    return self.finish_removal(&self.nothing_to_remove()).await;
                }
                Step::DeleteRuntime
            }
        };
        self.advance(step).await
    }

    /// After a lost order there may be a Shoot of which Ferry knows only the name.
    fn nothing_to_remove(&self) -> String {
        let last_build = self.stored.ledger.entries.iter().rfind(|entry| entry.builds());
        let failure = last_build.and_then(|entry| entry.operation.failure.as_ref());
        match failure.filter(|failure| failure.reason == "PROVISIONER_REPLY_LOST") {
            Some(lost) => format!("nothing was removed, since the order's reply was lost: {}", lost.remedy),
            None => "there was no runtime to remove".into(),
        }
    }

    async fn start_unsuspension(&mut self) -> Result<(), StepError> {
        let config = self.backend.config.clone();
        let mode = config.mode(self.instance().plan);
        self.entry.start(mode.driver(), now());
        if self.state.stage != Stage::Suspended {
            return Err(suspension_failed(&self.instance().instance_id).into());
        }
        self.merge_without_runtime()?;
        preview(&config, self.instance())?;
        (self.state.stage, self.state.mode, self.state.live) = (Stage::Active, mode, Live::default());
        self.state.created_by = Some(self.entry.operation.id.clone());
        self.state.instance.runtime_id = (mode.driver() == Driver::Kim).then(|| Uuid::new_v4().to_string());
        self.advance(Step::first_of_a_build(mode)).await
    }

    fn merge_without_runtime(&mut self) -> Result<(), StepError> {
        if let Some(update) = self.entry.update.take() {
            self.state.instance = for_a_new_runtime(&self.backend.config, self.instance(), &update)?;
        }
        Ok(())
    }
}
