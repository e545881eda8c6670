//! Provisioning and unsuspension.

use ferry_api::runtime::OperationKind;
use ferry_cluster::Deletion;
use ferry_runtime::{Driver, Instance, Mode, legacy, render};

use super::ownership::CREATED_BY;
use super::{Run, StepError};
use crate::ledger::Step;
use crate::provisioner::Error;
use crate::status;
use crate::store::Claim;

impl Run {
    /// The one call that is not safe to repeat. It is sent again only when it is certain to have done nothing.
    pub(super) async fn order(&mut self) -> Result<(), StepError> {
        self.time_left()?;
        self.require_own_shoot()?;
        let (backend, instance) = (self.backend.clone(), self.instance().clone());
        let runtime = render(&backend.config, &instance, Driver::Provisioner)?;
        let suffix = std::array::from_fn(|_| fastrand::u8(..));
        let input = legacy::provision_input(&backend.config, &instance, &runtime, suffix)?;
        let line = self.interruptible(backend.provisioner()?.line(&instance)).await?;

        self.advance(Step::Ordering).await?;
        self.fence.pass().await?;
        match line.provision(&input).await {
            Ok((runtime_id, operation)) => {
                (self.state.instance.runtime_id, self.entry.provisioner_operation) =
                    (Some(runtime_id), Some(operation));
                let has_runtime = self.state.mode == Mode::ViewOnly;
                self.advance(if has_runtime { Step::CreateRuntime } else { Step::AwaitProvisioner }).await
            }
            // The Provisioner creates the Shoot before it commits its record, so its own error may come after that.
            Err(Error::Lost(cause) | Error::Troubled(cause)) => Err(self.order_lost(&cause)),
            Err(error) => {
                self.advance(Step::Order).await?;
                Err(error.into())
            }
        }
    }

    pub(super) fn order_lost(&self, cause: &str) -> StepError {
        let shoot = &self.instance().shoot_name;
        let message = format!("the Provisioner may be building the shoot {shoot}, but did not confirm it: {cause}");
        let remedy = format!("look for the shoot {shoot} in the Provisioner, and deprovision it there by hand");
        StepError::failed("PROVISIONER_REPLY_LOST", &message, &remedy)
    }

    pub(super) async fn create_runtime(&mut self) -> Result<(), StepError> {
        if self.entry.driver() == Driver::Kim {
            self.require_own_shoot()?;
        }
        let mut body = match &self.entry.migrated {
            Some(migrated) => migrated.clone(),
            None => render(&self.backend.config, self.instance(), self.entry.driver())?,
        };
        if self.entry.builds() {
            body["metadata"]["annotations"][CREATED_BY] = self.entry.operation.id.as_str().into();
        }
        let created = self.backend.runtimes.create(&self.cluster, self.instance(), &body).await?;
        drop(body);
        let runtime = created.filter(|runtime| self.owns(runtime)).ok_or_else(|| self.id_taken())?;
        if self.entry.kind() == OperationKind::Migrate {
            self.succeed("the Runtime is created, and the Provisioner still drives").await
        } else if self.entry.driver() == Driver::Provisioner {
            self.advance(Step::AwaitProvisioner).await
        } else {
            // This is saved with the first progress. Until then, a successor finds the Runtime by creating it.
            self.entry.go_to(Step::AwaitRuntime(None));
            self.await_runtime(Some(runtime), None).await
        }
    }

    /// Where the Provisioner builds the cluster, KIM does not ask for its kubeconfig by itself.
    pub(super) async fn request_kubeconfig(&mut self) -> Result<(), StepError> {
        let backend = self.backend.clone();
        let (requests, body) =
            (&backend.kubeconfig_requests, legacy::gardener_cluster(&backend.config, self.instance()));
        let mut request =
            requests.create(&self.cluster, self.instance(), &body).await?.ok_or_else(|| self.id_taken())?;
        while request.part(&["status", "state"]) != "Ready" {
            let value = request.value();
            self.conditions = status::conditions(&value);
            self.note(status::progress(&value, "waiting for the GardenerCluster to be ready"));
            let next = self.next_version(requests, request, None).await?;
            request = next.ok_or_else(|| StepError::Retry("someone deleted the GardenerCluster".into()))?;
        }
        self.succeed("the runtime is ready").await
    }

    /// The failure is recorded by now, so the Runtime's conditions do not go with it.
    pub(super) async fn abandon(&mut self) -> Result<(), StepError> {
        if let Some(runtime) = self.read_runtime().await?.filter(|it| it.meta().deletion_timestamp.is_none()) {
            self.cluster.delete(&runtime, Deletion::Regardless).await?;
        }
        self.end_as_failed().await
    }

    /// Orders that arrive together all pass the check on arrival. The leader's cache holds every order that it has
    /// begun to build, so at most one of them passes here.
    fn require_own_shoot(&self) -> Result<(), StepError> {
        let Instance { instance_id, shoot_name, .. } = self.instance();
        let is_order = self.entry.kind() == OperationKind::Provision;
        if is_order && self.backend.store.is_taken(&Claim::Shoot(shoot_name.clone()), instance_id) {
            let message = format!("another instance was ordered with the shoot name {shoot_name} at the same time");
            let remedy = "deprovision this instance, and order it with another shoot name";
            return Err(StepError::failed("SHOOT_NAME_TAKEN", &message, remedy));
        }
        Ok(())
    }

    fn id_taken(&self) -> StepError {
        let id = self.instance().runtime_name().unwrap_or_default();
        let message = format!("the runtime id {id} is in use by a resource that this operation did not create");
        StepError::failed("RUNTIME_ID_TAKEN", &message, "deprovision this instance, and order it with another id")
    }
}
