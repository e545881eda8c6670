//! Which Runtime an operation may change or delete. KIM deletes the cluster with its Runtime, so a doubt means no.

use ferry_graph::Object;
use ferry_runtime::INSTANCE_LABEL;
use pbjson_types::Timestamp;

use super::{Run, StepError};
use crate::ledger::Stage;

/// The annotation with the id of the operation that created a Runtime.
pub(super) const CREATED_BY: &str = "ferry.dev/created-by";

impl Run {
    /// The instance's own Runtime, as it is now. Every step that replaces or deletes a Runtime gets it from here.
    pub(super) async fn read_runtime(&self) -> Result<Option<Object>, StepError> {
        let runtime = self.backend.runtimes.read(&self.cluster, self.instance()).await?;
        Ok(runtime.filter(|runtime| self.owns(runtime)))
    }

    pub(super) fn owns(&self, runtime: &Object) -> bool {
        if let Some(creator) = runtime.meta().annotations.get(CREATED_BY)
            && (*creator == self.entry.operation.id || self.state.created_by.as_ref() == Some(creator))
        {
            return true;
        }
        if runtime.meta().labels.get(INSTANCE_LABEL) != Some(&self.instance().instance_id) {
            return false;
        }
        let has_failed_to_build = matches!(self.state.stage, Stage::ProvisioningFailed | Stage::UnsuspensionFailed);
        if !self.entry.builds() && !has_failed_to_build {
            return true;
        }
        // An order names both ids, so until it has succeeded the label proves nothing. Only a build that an earlier
        // release began has made its Runtime without the annotation.
        self.state.created_by.is_none() && self.is_newer_than_the_order(runtime)
    }

    fn is_newer_than_the_order(&self, runtime: &Object) -> bool {
        let order = self.stored.ledger.entry(&self.state.origin);
        let ordered = order.and_then(|entry| entry.operation.create_time);
        let created = serde_json::from_value::<Timestamp>(runtime.part(&["metadata", "creationTimestamp"]));
        match (ordered, created) {
            (Some(ordered), Ok(created)) => created.seconds >= ordered.seconds,
            _ => false,
        }
    }
}
