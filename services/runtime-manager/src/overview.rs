//! A runtime as Get and List show it.

use ferry_api::runtime::{self as api, Filter, OperationKind, OperationState, Runtime, RuntimeState};
use ferry_runtime::{Config, Driver, GLOBAL_ACCOUNT_LABEL, Mode, PLAN_NAME_LABEL, Plan, SUBACCOUNT_LABEL};
use serde_json::Value;

use crate::ledger::{Entry, InstanceState, Ledger, Stage, api_driver};
use crate::provisioner::{Progress, RuntimeStatus};
use crate::status;

/// Everything but the JSON fields and the Provisioner's view. `resource` needs only its metadata and status.
pub(crate) fn outline(config: &Config, ledger: &Ledger, state: &InstanceState, resource: Option<&Value>) -> Runtime {
    let started = ledger.running().filter(|entry| entry.operation.start_time.is_some() && entry.removes());
    let driver = started.map_or_else(|| state.driver(config, resource), Entry::driver);
    let instance = &state.instance;
    Runtime {
        instance_id: instance.instance_id.clone(),
        runtime_id: instance.runtime_id.clone().unwrap_or_default(),
        name: instance.name().into(),
        plan: instance.plan.name().into(),
        platform_region: instance.platform_region.clone(),
        region: instance.region.clone(),
        global_account_id: instance.context.globalaccount_id.clone(),
        subaccount_id: instance.context.subaccount_id.clone(),
        shoot_name: instance.shoot_name.clone(),
        driver: api_driver(driver).into(),
        state: runtime_state(ledger, state, driver, resource).into(),
        expired: state.expired,
        has_resource: resource.is_some(),
        last_operation: ledger.running().or(ledger.entries.last()).map(|entry| entry.operation.clone()),
        ..Runtime::default()
    }
}

/// What a filter can ask of a Runtime that has no instance yet.
pub(crate) fn of_resource(config: &Config, resource: &Value) -> Runtime {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let labels = &resource["metadata"]["labels"];
    Runtime {
        plan: text(&labels[PLAN_NAME_LABEL]),
        global_account_id: text(&labels[GLOBAL_ACCOUNT_LABEL]),
        subaccount_id: text(&labels[SUBACCOUNT_LABEL]),
        region: text(&resource["spec"]["shoot"]["region"]),
        driver: api_driver(config.driver(Some(resource))).into(),
        state: status::state(resource).into(),
        ..Runtime::default()
    }
}

fn runtime_state(ledger: &Ledger, state: &InstanceState, driver: Driver, resource: Option<&Value>) -> RuntimeState {
    let touches_cluster = |entry: &&Entry| {
        !matches!(entry.kind(), OperationKind::Import | OperationKind::Migrate | OperationKind::HandOver)
    };
    let last = ledger.running().or(ledger.entries.iter().rfind(touches_cluster)).filter(touches_cluster);
    match (resource.filter(|_| driver == Driver::Kim), last) {
        (Some(resource), _) => status::state(resource),
        (None, Some(entry)) if entry.is_pending() && entry.builds() => RuntimeState::Pending,
        _ if state.stage == Stage::Suspended => RuntimeState::Suspended,
        (None, Some(entry)) if entry.is_pending() && entry.removes() => RuntimeState::Terminating,
        _ if state.stage != Stage::Active => RuntimeState::Failed,
        _ if driver == Driver::Kim => RuntimeState::Gone,
        (None, Some(entry)) if entry.is_pending() => RuntimeState::Pending,
        (None, Some(entry)) if entry.operation.state() == OperationState::Failed => RuntimeState::Failed,
        (None, _) => RuntimeState::Ready,
    }
}

/// Adds the spec and the status.
pub(crate) fn fill(runtime: &mut Runtime, config: &Config, state: &InstanceState, resource: Option<&Value>) {
    let is_dry_run = resource.is_none() && state.mode == Mode::DryRun && state.instance.runtime_id.is_some();
    let rendered =
        is_dry_run.then(|| ferry_runtime::render(config, &state.instance, Driver::Provisioner).ok()).flatten();
    let Some(resource) = resource.or(rendered.as_ref()) else { return };
    let json = |field| resource.get(field).map(Value::to_string).unwrap_or_default();
    (runtime.spec_json, runtime.status_json) = (json("spec"), json("status"));
}

/// Adds the Provisioner's view, which has the last word on the state of a runtime that no operation is at work on.
pub(crate) fn add_view(runtime: &mut Runtime, status: Result<RuntimeStatus, String>) {
    let status = match status {
        Ok(status) => status,
        Err(error) => return runtime.provisioner = Some(api::ProvisionerView { error, ..Default::default() }),
    };
    let is_idle = runtime.last_operation.as_ref().is_none_or(|it| it.state() != OperationState::InProgress);
    if let Some(last) = status.last_operation_status.as_ref().filter(|_| is_idle) {
        runtime.set_state(match (last.progress(), last.deprovisions()) {
            (Progress::Failed, _) => RuntimeState::Failed,
            (Progress::Running, true) => RuntimeState::Terminating,
            (Progress::Running, false) => RuntimeState::Pending,
            (Progress::Succeeded, true) => RuntimeState::Gone,
            (Progress::Succeeded, false) => RuntimeState::Ready,
        });
    }
    runtime.provisioner = Some(api::ProvisionerView {
        cluster_config_json: status.cluster_config().to_string(),
        last_operation_json: serde_json::json!(status.last_operation_status).to_string(),
        error: String::new(),
    });
}

pub(crate) fn matches(filter: &Filter, runtime: &Runtime) -> bool {
    let fits = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
    (filter.plan.is_empty() || Plan::find(&filter.plan).is_some_and(|plan| plan.name() == runtime.plan))
        && fits(&filter.global_account_id, &runtime.global_account_id)
        && fits(&filter.subaccount_id, &runtime.subaccount_id)
        && fits(&filter.region, &runtime.region)
        && [0, runtime.driver].contains(&filter.driver)
        && [0, runtime.state].contains(&filter.state)
}
