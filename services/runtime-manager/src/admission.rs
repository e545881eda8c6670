//! Whether a request starts an operation, joins one, or has nothing to do. Each rule changes a ledger and nothing else.

#[cfg(test)]
mod tests;

use ferry_api::runtime::OperationKind;
use ferry_api::status::invalid;
use ferry_runtime::{Config, Instance, Update};
use pbjson_types::Timestamp;
use serde_json::Value;
use tonic::{Code, Status};

use crate::ledger::{Entry, InstanceState, Ledger, Stage, Step};
use crate::refusal::{about, rejected, unknown_instance, wrong_state};

const MOST_PENDING: usize = 8;
/// A ConfigMap holds 1 MiB, and the operations must still have room for their failures.
const MOST_QUEUED_BYTES: usize = 400 << 10;

pub(crate) const STORED_FOR_LATER: &str = "stored; it takes effect when the runtime is unsuspended";

/// One request.
pub(crate) struct Ticket<'a> {
    pub config: &'a Config,
    /// The id of the operation that it may start.
    pub id: String,
    pub now: Timestamp,
}

/// The id of the operation that answers a request, if there is anything to do.
pub(crate) type Answer = Result<Option<String>, Status>;

impl Ticket<'_> {
    /// `admit` is asked only for a new instance, so that a repeat holds even if the configuration has changed.
    pub fn provision(
        &self,
        ledger: &mut Ledger,
        fingerprint: &str,
        admit: impl FnOnce() -> Result<Instance, Status>,
    ) -> Answer {
        if let Some(state) = &ledger.state {
            if state.fingerprint != fingerprint {
                admit()?;
                let problem = "exists with another plan, platform region, context or parameters; update it instead";
                return Err(about(&ledger.instance_id, Code::AlreadyExists, "INSTANCE_EXISTS", problem));
            }
            refuse_if_deprovisioning(state)?;
            return Ok(Some(state.origin.clone()));
        }
        let instance = admit()?;
        let mode = self.config.mode(instance.plan);
        let mut state = InstanceState::new(instance, &self.id, fingerprint, mode);
        state.created_by = Some(self.id.clone());
        let mut entry = self.entry(ledger, OperationKind::Provision);
        entry.start(state.mode.driver(), self.now);
        entry.go_to(Step::first_of_a_build(state.mode));
        if entry.step == Step::Order {
            state.instance.runtime_id = None;
        }
        ledger.state = Some(state);
        self.enqueue(ledger, entry)
    }

    /// `runtime` is the live Runtime. It is left as the update would make it.
    pub fn update(&self, ledger: &mut Ledger, update: &Update, runtime: &mut Option<Value>) -> Answer {
        let state = provisioned(ledger)?;
        let id = &ledger.instance_id;
        if state.expired {
            let refusal = || wrong_state(id, "EXPIRED", "has expired, and can only be deprovisioned");
            return if update.has_global_account() { Ok(None) } else { Err(refusal()) };
        }
        let switch = ledger.pending().rfind(|entry| entry.suspends() || entry.kind() == OperationKind::Unsuspend);
        let will_be_suspended = switch.map_or(state.is_suspended(), Entry::suspends);
        let running_switch = switch.map(|entry| entry.operation.id.clone());
        let has_failed_to = |stage| switch.is_none() && state.stage == stage;

        let kind = match update.active().filter(|_| state.instance.plan.can_suspend()) {
            Some(false) if will_be_suspended && !has_failed_to(Stage::SuspensionFailed) => return Ok(running_switch),
            Some(false) => OperationKind::Suspend,
            _ if has_failed_to(Stage::UnsuspensionFailed) => return Err(unsuspension_failed(id)),
            Some(true) if has_failed_to(Stage::SuspensionFailed) => return Err(suspension_failed(id)),
            Some(true) if will_be_suspended => OperationKind::Unsuspend,
            // One that brings parameters is queued as an update, so that they are not lost.
            Some(true) if switch.is_some() && *update == update.context_only() => return Ok(running_switch),
            Some(true) => return Ok(self.change(ledger, update, runtime, false)?.or(running_switch)),
            None => return self.change(ledger, update, runtime, will_be_suspended),
        };
        let update = update.context_only();
        let instance = for_a_new_runtime(self.config, &state.instance, &update)?;
        *runtime = (kind == OperationKind::Unsuspend).then(|| preview(self.config, &instance)).transpose()?;
        self.enqueue(ledger, Entry { update: Some(update), ..self.entry(ledger, kind) })
    }

    fn change(&self, ledger: &mut Ledger, update: &Update, runtime: &mut Option<Value>, suspended: bool) -> Answer {
        let state = provisioned(ledger)?;
        let (instance, changes_runtime) = if suspended {
            *runtime = None;
            (for_a_new_runtime(self.config, &state.instance, update)?, false)
        } else {
            let driver = state.driver(self.config, runtime.as_ref());
            let updated = ferry_runtime::update(self.config, &state.instance, runtime.as_ref(), update, driver);
            let updated = updated.map_err(rejected)?;
            let is_missing = runtime.is_none() && driver == ferry_runtime::Driver::Kim && ledger.running().is_none();
            (updated.instance, std::mem::replace(runtime, updated.runtime) != *runtime || is_missing)
        };

        // While an earlier request is not merged, the stored state does not tell what this one changes.
        let last = ledger.pending().next_back().filter(|entry| entry.kind() == OperationKind::Update);
        let is_settled = ledger.pending().all(|entry| entry.update.is_none());
        let repeats_last = last.and_then(|entry| entry.update.as_ref()).is_some_and(|it| stored(it) == stored(update));
        let changes_nothing = is_settled && !changes_runtime && instance == state.instance;
        if repeats_last || (changes_nothing && !ledger.has_just_failed()) {
            return Ok(last.map(|entry| entry.operation.id.clone()));
        }
        let mut entry = Entry { update: Some(update.clone()), ..self.entry(ledger, OperationKind::Update) };
        if suspended && ledger.running().is_none() {
            entry.start(self.config.mode(instance.plan).driver(), self.now);
            entry.end(STORED_FOR_LATER);
            ledger.state.iter_mut().for_each(|state| state.instance = instance.clone());
        }
        self.enqueue(ledger, entry)
    }

    pub fn expire(&self, ledger: &mut Ledger) -> Answer {
        let plan = ledger.state.as_ref().map(|state| state.instance.plan).filter(|plan| !plan.can_expire());
        if let Some(plan) = plan {
            return Err(invalid("plan", format!("only trial and free expire, and the instance has {}", plan.name())));
        }
        // A build or a removal that has failed may have left a cluster, which must not outlive its time.
        let state = ledger.state.as_ref().ok_or_else(|| unknown_instance(&ledger.instance_id))?;
        if running_of(ledger, OperationKind::Deprovision).is_some() {
            refuse_if_deprovisioning(state)?;
        }
        let running = running_of(ledger, OperationKind::Expire);
        if running.is_some() || (state.expired && state.stage == Stage::Suspended) {
            return Ok(running);
        }
        ledger.state.iter_mut().for_each(|state| state.expired = true);
        self.enqueue(ledger, self.entry(ledger, OperationKind::Expire))
    }

    pub fn deprovision(&self, ledger: &mut Ledger) -> Answer {
        let running = running_of(ledger, OperationKind::Deprovision);
        let Some(state) = ledger.state.as_mut().filter(|_| running.is_none()) else { return Ok(running) };
        state.deprovisioning = true;
        self.enqueue(ledger, self.entry(ledger, OperationKind::Deprovision))
    }

    pub fn entry(&self, ledger: &Ledger, kind: OperationKind) -> Entry {
        Entry::queued(&self.id, &ledger.instance_id, kind, self.now)
    }

    pub fn enqueue(&self, ledger: &mut Ledger, entry: Entry) -> Answer {
        // An instance can always be removed.
        let is_bounded = !entry.removes() || entry.kind() == OperationKind::Suspend;
        ledger.entries.push(entry);
        ledger.prune(self.now);
        let queued_bytes: usize = ledger.pending().filter_map(|it| it.update.as_ref()).map(|it| stored(it).len()).sum();
        if is_bounded && (ledger.pending().count() > MOST_PENDING || queued_bytes > MOST_QUEUED_BYTES) {
            let problem = "has too many operations waiting; call again when some have ended";
            return Err(about(&ledger.instance_id, Code::ResourceExhausted, "QUEUE_FULL", problem));
        }
        Ok(Some(self.id.clone()))
    }
}

/// The instance, if it may still be changed.
pub(crate) fn provisioned(ledger: &Ledger) -> Result<&InstanceState, Status> {
    let state = ledger.state.as_ref().ok_or_else(|| unknown_instance(&ledger.instance_id))?;
    refuse_if_deprovisioning(state)?;
    refuse_if_never_built(state).map(|()| state)
}

pub(crate) fn refuse_if_never_built(state: &InstanceState) -> Result<(), Status> {
    let problem = "failed to provision, and can only be deprovisioned";
    let refusal = || wrong_state(&state.instance.instance_id, "PROVISIONING_FAILED", problem);
    if state.stage == Stage::ProvisioningFailed { Err(refusal()) } else { Ok(()) }
}

fn refuse_if_deprovisioning(state: &InstanceState) -> Result<(), Status> {
    let refusal = || wrong_state(&state.instance.instance_id, "DEPROVISIONING", "is being deprovisioned");
    if state.deprovisioning { Err(refusal()) } else { Ok(()) }
}

pub(crate) fn suspension_failed(id: &str) -> Status {
    wrong_state(id, "SUSPENSION_FAILED", "may still have its old cluster; suspend it again first")
}

pub(crate) fn unsuspension_failed(id: &str) -> Status {
    wrong_state(id, "UNSUSPENSION_FAILED", "failed to come back; suspend it, and then unsuspend it again")
}

/// Applies an update to an instance whose next Runtime will be rendered from what is stored.
pub(crate) fn for_a_new_runtime(config: &Config, instance: &Instance, update: &Update) -> Result<Instance, Status> {
    let driver = config.mode(instance.plan).driver();
    Ok(ferry_runtime::update(config, instance, None, update, driver).map_err(rejected)?.instance)
}

/// The Runtime that a build of this instance would start from.
pub(crate) fn preview(config: &Config, instance: &Instance) -> Result<Value, Status> {
    let driver = config.mode(instance.plan).driver();
    if driver == ferry_runtime::Driver::Provisioner {
        ferry_runtime::check_for_provisioner(config, instance).map_err(rejected)?;
    }
    ferry_runtime::render(config, instance, driver).map_err(rejected)
}

fn running_of(ledger: &Ledger, kind: OperationKind) -> Option<String> {
    ledger.pending().find(|entry| entry.kind() == kind).map(|entry| entry.operation.id.clone())
}

fn stored(update: &Update) -> String {
    serde_json::to_string(&update).expect("an update is plain data")
}
