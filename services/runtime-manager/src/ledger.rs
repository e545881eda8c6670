//! All that is stored for one instance id: the instance and its operations. One guarded write changes it as a whole.
//!
//! This is format 1: add fields with defaults, and never change or remove one.

use ferry_api::operation::RETENTION;
use ferry_api::runtime::{self as api, Operation, OperationKind, OperationState};
use ferry_runtime::legacy::Live;
use ferry_runtime::{Config, Driver, Instance, Mode, Update};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::status::Stale;
use crate::time::elapsed;

pub(crate) const FORMAT: &str = "1";
const FINISHED_KEPT: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ledger {
    pub instance_id: String,
    /// `None` once it is deprovisioned. The operations outlast it.
    #[serde(rename = "life")]
    pub state: Option<InstanceState>,
    /// In order of arrival. Those in progress are at the end, and the first of them runs.
    pub entries: Vec<Entry>,
}

/// An instance, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InstanceState {
    pub instance: Instance,
    /// The operation that brought it here, and the fingerprint of that request.
    pub origin: String,
    pub fingerprint: String,
    /// How its latest runtime was built.
    pub mode: Mode,
    /// Where its finished operations have left it.
    pub stage: Stage,
    /// These two are set when the request arrives, and for good.
    pub expired: bool,
    pub deprovisioning: bool,
    /// What the caller said of the cluster when it was migrated.
    #[serde(default)]
    pub live: Live,
    /// The operation that built its latest runtime, and whose id that Runtime bears. `None` if it was migrated or imported, or
    /// built by a release that did not mark its Runtimes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stage {
    Active,
    ProvisioningFailed,
    Suspended,
    SuspensionFailed,
    UnsuspensionFailed,
}

/// An operation, with all that it takes to go on with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    pub operation: Operation,
    pub step: Step,
    /// The request, until it is merged into the instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update: Option<Update>,
    /// The Runtime that a migration creates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migrated: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provisioner_operation: Option<String>,
}

/// What an operation does next. Each step is safe to run again, except that `Ordering` is never run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    #[default]
    Queued,
    Order,
    /// `provisionRuntime` may have been sent.
    Ordering,
    CreateRuntime,
    /// Holds what the Runtime was like before a write that may have landed.
    WriteRuntime(Option<Stale>),
    /// Holds the status that is not to be believed.
    AwaitRuntime(Option<Stale>),
    RequestKubeconfig,
    /// A build has failed, and its Runtime is to go.
    Abandon,
    DeleteRuntime,
    WithdrawKubeconfig,
    Relabel,
    AwaitIdleProvisioner,
    /// Holds the Provisioner's last operation from before the call, by which a call that got through is known.
    CallProvisioner(Option<String>),
    AwaitProvisioner,
    Ended,
}

impl Ledger {
    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.operation.id == id)
    }

    /// The operation that runs, and those that wait.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_pending())
    }

    pub fn running(&self) -> Option<&Entry> {
        self.pending().next()
    }

    pub fn has_just_failed(&self) -> bool {
        self.entries.last().is_some_and(|entry| entry.operation.state() == OperationState::Failed)
    }

    /// Drops old operations. An instance keeps its first, for a repeated order, and its last, for a retry.
    pub fn prune(&mut self, now: Timestamp) {
        let last = self.entries.last().map(|entry| &entry.operation.id);
        let pinned = self.state.as_ref().map(|state| [Some(state.origin.clone()), last.cloned()]).unwrap_or_default();
        let surplus = self.entries.len().saturating_sub(self.pending().count() + FINISHED_KEPT);
        let mut position = 0;
        self.entries.retain(|entry| {
            position += 1;
            let is_recent = position > surplus && elapsed(entry.operation.update_time, now) < RETENTION;
            is_recent || entry.is_pending() || pinned.iter().flatten().any(|id| *id == entry.operation.id)
        });
    }
}

impl InstanceState {
    pub fn new(instance: Instance, origin: &str, fingerprint: &str, mode: Mode) -> Self {
        let (origin, fingerprint, stage) = (origin.into(), fingerprint.into(), Stage::Active);
        Self {
            instance,
            origin,
            fingerprint,
            mode,
            stage,
            expired: false,
            deprovisioning: false,
            live: Live::default(),
            created_by: None,
        }
    }

    /// No Runtime means the Provisioner, unless the Provisioner never knew of it.
    pub fn driver(&self, config: &Config, runtime: Option<&Value>) -> Driver {
        if runtime.is_none() && self.mode == Mode::Kim { Driver::Kim } else { config.driver(runtime) }
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.stage, Stage::Suspended | Stage::SuspensionFailed)
    }
}

impl Entry {
    pub fn queued(id: &str, instance_id: &str, kind: OperationKind, now: Timestamp) -> Self {
        let operation = Operation {
            id: id.into(),
            instance_id: instance_id.into(),
            kind: kind.into(),
            state: OperationState::InProgress.into(),
            description: "waiting for its turn".into(),
            sequence: 1,
            create_time: Some(now),
            update_time: Some(now),
            ..Operation::default()
        };
        Self { operation, ..Self::default() }
    }

    pub fn kind(&self) -> OperationKind {
        self.operation.kind()
    }

    pub fn is_pending(&self) -> bool {
        self.operation.state() == OperationState::InProgress
    }

    pub fn builds(&self) -> bool {
        matches!(self.kind(), OperationKind::Provision | OperationKind::Unsuspend)
    }

    pub fn suspends(&self) -> bool {
        matches!(self.kind(), OperationKind::Suspend | OperationKind::Expire)
    }

    pub fn removes(&self) -> bool {
        self.suspends() || self.kind() == OperationKind::Deprovision
    }

    pub fn driver(&self) -> Driver {
        if self.operation.driver() == api::Driver::Provisioner { Driver::Provisioner } else { Driver::Kim }
    }

    /// Its turn has come. The driver holds until it ends, whatever becomes of the label and the switches.
    pub fn start(&mut self, driver: Driver, now: Timestamp) {
        self.operation.start_time = Some(now);
        self.operation.set_driver(api_driver(driver));
    }

    pub fn go_to(&mut self, step: Step) {
        (self.operation.description, self.operation.percent) = (step.description().into(), None);
        self.step = step;
    }

    /// Ends it, as failed if it has a failure.
    pub fn end(&mut self, description: &str) {
        let mut operation = std::mem::take(&mut self.operation);
        let failed = operation.failure.is_some();
        operation.set_state(if failed { OperationState::Failed } else { OperationState::Succeeded });
        (operation.description, operation.percent) = (description.into(), None);
        *self = Self { operation, step: Step::Ended, ..Self::default() };
    }
}

impl Step {
    pub fn first_of_a_build(mode: Mode) -> Self {
        if mode == Mode::Kim { Self::CreateRuntime } else { Self::Order }
    }

    fn description(&self) -> &'static str {
        match self {
            Self::Queued | Self::Ended => "",
            Self::Order | Self::Ordering => "ordering the cluster from the Provisioner",
            Self::CreateRuntime => "creating the Runtime",
            Self::WriteRuntime(_) => "changing the Runtime",
            Self::AwaitRuntime(_) => "waiting for KIM",
            Self::RequestKubeconfig => "waiting for the GardenerCluster to be ready",
            Self::Abandon => "deleting the Runtime that failed",
            Self::DeleteRuntime => "waiting for KIM to remove the Runtime",
            Self::WithdrawKubeconfig => "deleting the GardenerCluster",
            Self::Relabel => "changing the driver label",
            Self::AwaitIdleProvisioner | Self::CallProvisioner(_) => "calling the Provisioner",
            Self::AwaitProvisioner => "waiting for the Provisioner",
        }
    }
}

pub(crate) fn api_driver(driver: Driver) -> api::Driver {
    match driver {
        Driver::Kim => api::Driver::Kim,
        Driver::Provisioner => api::Driver::Provisioner,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_of_format_1_opens_without_loss() {
        let stored: Value = include_str!("../tests/fixtures/steps-format-1.json").parse().unwrap();
        let steps = Vec::<Step>::deserialize(&stored).unwrap();
        assert_eq!(serde_json::to_value(steps).unwrap(), stored);
    }
}
