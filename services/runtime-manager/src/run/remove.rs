//! Deprovisioning, suspension and expiration.

use ferry_cluster::Deletion;
use ferry_runtime::Driver;

use super::{Run, StepError};
use crate::ledger::{Stage, Step};
use crate::status;

impl Run {
    /// KIM's finalizer holds the Runtime until the cluster is gone, and is never touched.
    pub(super) async fn delete_runtime(&mut self) -> Result<(), StepError> {
        let (backend, mut runtime) = (self.backend.clone(), self.read_runtime().await?);
        if let Some(living) = runtime.as_ref().filter(|it| it.meta().deletion_timestamp.is_none()) {
            runtime = self.cluster.delete(living, Deletion::Regardless).await?;
        }
        while let Some(current) = runtime {
            let value = current.value_without(&["spec"]);
            self.conditions = status::conditions(&value);
            self.note(status::progress(&value, "waiting for KIM to remove the Runtime"));
            drop(value);
            runtime = self.next_version(&backend.runtimes, current, None).await?;
        }
        self.conditions.clear();
        match self.entry.driver() {
            Driver::Kim => self.finish_removal("the Runtime is gone").await,
            Driver::Provisioner => self.advance(Step::AwaitIdleProvisioner).await,
        }
    }

    pub(super) async fn withdraw_kubeconfig(&mut self) -> Result<(), StepError> {
        let request = self.backend.kubeconfig_requests.read(&self.cluster, self.instance()).await?;
        if let Some(request) = request.filter(|it| it.meta().deletion_timestamp.is_none()) {
            self.cluster.delete(&request, Deletion::Regardless).await?;
        }
        self.finish_removal("the Provisioner has removed the cluster").await
    }

    /// The write that ends a deprovisioning also drops the instance.
    pub(super) async fn finish_removal(&mut self, description: &str) -> Result<(), StepError> {
        (self.state.stage, self.state.instance.runtime_id) = (Stage::Suspended, None);
        self.succeed(description).await
    }
}
