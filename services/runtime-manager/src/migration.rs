//! Migrate, Compare, HandOver and Revert, for each runtime of a call.

use std::sync::Arc;

use ferry_api::runtime::{self as api, OperationKind, OperationState, Report, Target, Targets};
use ferry_api::status::invalid;
use ferry_graph::Object;
use ferry_runtime::legacy::{self, Comparison, Live, View};
use ferry_runtime::{Context, Driver, Instance, Mode, Rejection};
use ferry_server::Caller;
use serde_json::Value;
use tonic::{Code, Status};

use crate::admission::{Ticket, provisioned};
use crate::backend::Backend;
use crate::batch::{self, Reports};
use crate::ledger::{Entry, InstanceState, Ledger, Stage};
use crate::provisioner::{Progress, RuntimeStatus};
use crate::refusal::{about, rejected, unanswered, unknown_instance, wrong_state};
use crate::requests;
use crate::store::Stored;

/// A Shoot's provider settings are a few kilobytes.
const LARGEST_RUNTIME: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Migrate,
    Compare,
    HandOver,
    Revert,
}

/// One runtime's part in a migration call.
struct Case<'a> {
    backend: &'a Backend,
    caller: &'a Caller,
    ticket: Ticket<'a>,
    stored: Stored,
    validate_only: bool,
    report: &'a mut Report,
}

impl Backend {
    pub async fn work_on_all<T: Send + 'static>(
        self: Arc<Self>,
        caller: Caller,
        task: Task,
        targets: Option<Targets>,
        validate_only: bool,
        wrap: fn(Option<Report>) -> T,
    ) -> Result<Reports<T>, Status> {
        self.provisioner()?;
        let targets = batch::resolve(targets, |filter| self.ids_matching(filter)).await?;
        let shutdown = self.shutdown.clone();
        let work = move |target| self.clone().work_on(caller.clone(), task, target, validate_only);
        Ok(batch::report_each(&shutdown, targets, work, wrap))
    }

    async fn ids_matching(&self, filter: api::Filter) -> Result<Vec<String>, Status> {
        // "All" must not miss a runtime that another replica has just stored or handed over.
        tokio::try_join!(self.store.refresh(), async { self.runtimes.mirror().await?.refresh().await })?;
        Ok(self.matching(&filter).await?.into_iter().map(|it| it.runtime.instance_id).collect())
    }

    async fn work_on(self: Arc<Self>, caller: Caller, task: Task, target: Target, validate_only: bool) -> Report {
        let mut report = Report { instance_id: target.instance_id.clone(), ..Report::default() };
        let outcome = async {
            let (ticket, stored) = (self.ticket(&target.instance_id, "")?, self.ledger_of(&target.instance_id).await?);
            let mut case = Case { backend: &self, caller: &caller, ticket, stored, validate_only, report: &mut report };
            match task {
                Task::Migrate => case.migrate(target).await,
                Task::Compare => case.compare(&target).await.map(drop),
                Task::HandOver => case.hand_over(&target).await,
                Task::Revert => case.revert().await,
            }
        };
        let outcome = outcome.await;
        batch::conclude(report, outcome)
    }

    async fn legacy_status(&self, instance: &Instance) -> Result<RuntimeStatus, Status> {
        self.provisioner()?.line(instance).await.runtime().await.map_err(unanswered)
    }

    /// The Provisioner's view of a runtime that it is neither changing nor removing.
    pub async fn idle_view(&self, instance: &Instance) -> Result<View, Status> {
        idle(&instance.instance_id, &self.legacy_status(instance).await?)
    }
}

impl Case<'_> {
    async fn migrate(&mut self, target: Target) -> Result<(), Status> {
        let (backend, config, id) = (self.backend, self.ticket.config, &target.instance_id);
        let (state, view) = match (&self.stored.ledger.state, &target.order) {
            (Some(_), _) => {
                let state = self.at_rest()?.clone();
                self.refuse_if_migrated(&state.instance).await?;
                let view = backend.idle_view(&state.instance).await?;
                (state, view)
            }
            (None, Some(_)) => self.adopt(&target).await?,
            (None, None) => return Err(unknown_instance(id)),
        };
        let live = given_live(&target, &state.instance.shoot_name)?;
        let runtime = legacy::migrate(config, &state.instance, &view, &live).map_err(rejected)?;
        let json = runtime.to_string();
        if json.len() > LARGEST_RUNTIME {
            return Err(invalid("shoot", format!("its settings give a Runtime of more than {LARGEST_RUNTIME} bytes")));
        }
        self.report.runtime_json = if self.validate_only { json } else { String::new() };
        self.run(OperationKind::Migrate, with_live(state, live), Some(runtime)).await
    }

    /// Makes an instance for a runtime that an earlier broker ordered.
    async fn adopt(&self, target: &Target) -> Result<(InstanceState, View), Status> {
        let (backend, config) = (self.backend, self.ticket.config);
        let order = requests::order_of(target)?.unwrap_or_default();
        let context = order.check_envelope().and_then(|_| Context::from_request(&order)).map_err(rejected)?;
        if order.runtime_id.is_empty() {
            return Err(invalid("runtimeId", "it is required: the id by which the Provisioner knows the runtime"));
        }
        let status = backend.provisioner()?.line_for(&context, Some(&order.runtime_id)).await.runtime().await;
        let view = idle(&order.instance_id, &status.map_err(unanswered)?)?;
        let live = given_live(target, "")?;
        let instance = legacy::adopt(config, &order, &view, &live).map_err(rejected)?;
        backend.store.watch().await?;
        backend.require_free_ids(&instance, &[])?;
        self.refuse_if_migrated(&instance).await?;
        let fingerprint = order.fingerprint(config).map_err(rejected)?;
        Ok((InstanceState::new(instance, &self.ticket.id, &fingerprint, Mode::ProvisionerOnly), view))
    }

    async fn refuse_if_migrated(&self, instance: &Instance) -> Result<(), Status> {
        match self.backend.runtimes.namesake(&self.backend.for_calls, instance).await? {
            Some(_) => {
                Err(wrong_state(&instance.instance_id, "ALREADY_MIGRATED", "has a Runtime, which is left as it is"))
            }
            None => Ok(()),
        }
    }

    async fn compare(&mut self, target: &Target) -> Result<InstanceState, Status> {
        let state = with_runtime(&self.stored.ledger)?.clone();
        let runtime = self.runtime(&state).await?;
        require_legacy(&state)?;
        let view = self.backend.legacy_status(&state.instance).await?.view().map_err(unanswered)?;
        let live = given_live(target, &state.instance.shoot_name)?;
        let state = with_live(state, live);
        let comparison = legacy::compare(&view, &state.live, &runtime);
        self.report.comparison = Some(describe(&comparison));
        require_agreement(&state, &comparison).map(|()| state)
    }

    async fn hand_over(&mut self, target: &Target) -> Result<(), Status> {
        let state = self.at_rest()?;
        if self.ticket.config.driver(Some(&self.runtime(state).await?)) == Driver::Kim {
            return Err(wrong_state(&target.instance_id, "ALREADY_HANDED_OVER", "is driven by KIM already"));
        }
        self.backend.idle_view(&state.instance).await?;
        let state = self.compare(target).await?;
        self.run(OperationKind::HandOver, state, None).await
    }

    async fn revert(&mut self) -> Result<(), Status> {
        let (state, ledger) = (self.at_rest()?, &self.stored.ledger);
        require_legacy(state)?;
        let runtime = self.backend.runtimes.read(&self.backend.for_calls, &state.instance).await?;
        let runtime = runtime.as_ref().map(Object::value);
        // A revert that failed after it had changed the label has not told the Provisioner yet.
        let last_revert = ledger.entries.iter().rfind(|entry| entry.kind() == OperationKind::Revert);
        let is_unfinished = last_revert.is_some_and(|entry| entry.operation.state() == OperationState::Failed);
        let Some(runtime) = runtime.filter(|it| is_unfinished || self.ticket.config.driver(Some(it)) == Driver::Kim)
        else {
            return Err(wrong_state(&ledger.instance_id, "ALREADY_REVERTED", "is driven by the Provisioner already"));
        };
        require_expressible(state, &self.backend.idle_view(&state.instance).await?, &runtime)?;
        self.run(OperationKind::Revert, state.clone(), None).await
    }

    /// Starts an operation on the ledger that was checked, and waits for its end.
    async fn run(&mut self, kind: OperationKind, state: InstanceState, migrated: Option<Value>) -> Result<(), Status> {
        let (ticket, checked) = (&self.ticket, self.stored.ledger.clone());
        let rule = |ledger: &mut Ledger| {
            if *ledger != *checked {
                return Err(busy(&ledger.instance_id));
            }
            ledger.state = Some(state.clone());
            ticket.enqueue(ledger, Entry { migrated: migrated.clone(), ..ticket.entry(ledger, kind) })
        };
        self.report.operation =
            self.backend.submit(self.caller, self.stored.clone(), ticket, self.validate_only, rule).await?;
        if self.report.operation.is_some() {
            self.report.operation = Some(self.backend.operation_after(&ticket.id, u64::MAX).await?);
        }
        Ok(())
    }

    fn at_rest(&self) -> Result<&InstanceState, Status> {
        let ledger = &self.stored.ledger;
        provisioned(ledger)?;
        if ledger.running().is_some() { Err(busy(&ledger.instance_id)) } else { with_runtime(ledger) }
    }

    async fn runtime(&self, state: &InstanceState) -> Result<Value, Status> {
        let id = &state.instance.instance_id;
        match self.backend.runtimes.read(&self.backend.for_calls, &state.instance).await? {
            None => Err(wrong_state(id, "NOT_MIGRATED", "has no Runtime; migrate it first")),
            Some(it) if it.meta().deletion_timestamp.is_some() => {
                Err(wrong_state(id, "DEPROVISIONING", "is being deleted"))
            }
            Some(runtime) => Ok(runtime.value()),
        }
    }
}

pub(crate) fn require_agreement(state: &InstanceState, comparison: &Comparison) -> Result<(), Status> {
    if comparison.differences.is_empty() {
        return Ok(());
    }
    let paths = Vec::from_iter(comparison.differences.iter().map(|it| it.path.as_str())).join(", ");
    let problem = format!("differs between the Provisioner and its Runtime at {paths}; make them agree");
    Err(wrong_state(&state.instance.instance_id, "VIEWS_DIFFER", &problem))
}

pub(crate) fn require_expressible(state: &InstanceState, view: &View, runtime: &Value) -> Result<(), Status> {
    let mut features = legacy::inexpressible(&state.instance, runtime);
    features.extend(legacy::resized_volume(view, runtime));
    let problem = format!("uses what the Provisioner cannot express: {}", features.join(", "));
    if features.is_empty() { Ok(()) } else { Err(wrong_state(&state.instance.instance_id, "INEXPRESSIBLE", &problem)) }
}

fn require_legacy(state: &InstanceState) -> Result<(), Status> {
    let refusal =
        || wrong_state(&state.instance.instance_id, "NEVER_LEGACY", "was built by KIM; the Provisioner never had it");
    if state.mode == Mode::Kim { Err(refusal()) } else { Ok(()) }
}

fn with_runtime(ledger: &Ledger) -> Result<&InstanceState, Status> {
    let state = provisioned(ledger)?;
    let is_up = state.stage == Stage::Active && state.instance.runtime_id.is_some();
    if is_up { Ok(state) } else { Err(wrong_state(&ledger.instance_id, "SUSPENDED", "has no runtime")) }
}

fn idle(id: &str, status: &RuntimeStatus) -> Result<View, Status> {
    match &status.last_operation_status {
        Some(last) if last.deprovisions() => {
            Err(wrong_state(id, "DEPROVISIONING", "is being deleted by the Provisioner"))
        }
        Some(last) if last.progress() == Progress::Running => Err(busy(id)),
        _ => status.view().map_err(unanswered),
    }
}

fn busy(id: &str) -> Status {
    about(id, Code::Aborted, "OPERATION_RUNNING", "has an operation running; call again when it has ended")
}

/// `shoot_name` is empty where it is not known yet.
fn given_live(target: &Target, shoot_name: &str) -> Result<Live, Status> {
    let given = requests::live(target.live.clone().unwrap_or_default());
    if target.shoot_json.is_empty() {
        return Ok(given);
    }
    let (name, of_shoot) = Live::from_shoot(&target.shoot_json).map_err(|rejection| match rejection {
        Rejection::Gap(_) => wrong_state(&target.instance_id, "DEPROVISIONING", "has a Shoot that is being deleted"),
        invalid => rejected(invalid),
    })?;
    if !shoot_name.is_empty() && name != shoot_name {
        return Err(invalid("shoot", format!("it is not the instance's Shoot, {shoot_name}")));
    }
    Ok(given.or(of_shoot))
}

/// The provider's settings are in the Runtime, and are not compared.
fn with_live(state: InstanceState, live: Live) -> InstanceState {
    InstanceState {
        live: Live { infrastructure_config: None, control_plane_config: None, ..live.or(state.live) },
        ..state
    }
}

fn describe(comparison: &Comparison) -> api::Comparison {
    let describe = |it: &legacy::Difference| api::Difference {
        path: it.path.clone(),
        legacy_json: it.legacy.to_string(),
        runtime_json: it.runtime.to_string(),
    };
    api::Comparison {
        differences: comparison.differences.iter().map(describe).collect(),
        notes: comparison.notes.iter().map(describe).collect(),
        not_compared: comparison.not_compared.clone(),
    }
}
