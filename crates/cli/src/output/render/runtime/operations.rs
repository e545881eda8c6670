//! Operations on runtimes: as a table, one in full, and how one ended.

use ferry_api::{
    runtime::{Condition, Driver, Operation, OperationKind, OperationState},
    types::Failure,
};

use crate::output::render::text::{explained, fields, table, time, words};

pub fn list(operations: &[Operation]) -> Vec<String> {
    if operations.is_empty() {
        return vec!["There are no operations.".to_owned()];
    }
    let rows = operations.iter().map(|it| {
        [it.id.clone(), it.instance_id.clone(), kind(it), state(it), driver(it.driver()), time(it.create_time)]
    });
    table(["ID", "INSTANCE", "KIND", "STATE", "DRIVER", "CREATED"], rows)
}

pub fn describe(operation: &Operation) -> Vec<String> {
    let mut lines = fields([
        ("Id:", operation.id.clone()),
        ("Instance:", operation.instance_id.clone()),
        ("Kind:", kind(operation)),
        ("State:", state(operation)),
        ("Driver:", driver(operation.driver())),
        ("Progress:", progress(operation)),
        ("Created:", time(operation.create_time)),
        ("Started:", time(operation.start_time)),
        ("Updated:", time(operation.update_time)),
    ]);
    lines.extend(failure(operation));
    lines
}

/// The line that names an operation.
pub fn title(operation: &Operation) -> String {
    format!("Operation {}: {} {}", operation.id, kind(operation), operation.instance_id)
}

/// Such as "update: in progress".
pub fn brief(operation: &Operation) -> String {
    format!("{}: {}", kind(operation), state(operation))
}

/// What an operation is doing, and how far it is.
pub fn progress(operation: &Operation) -> String {
    let description = &operation.description;
    operation.percent.map_or_else(|| description.clone(), |percent| format!("{description} ({percent}%)"))
}

/// What an operation that has succeeded did.
pub fn success(operation: &Operation) -> String {
    let done = match operation.kind() {
        OperationKind::Provision => "Provisioned",
        OperationKind::Update => "Updated",
        OperationKind::Suspend => "Suspended",
        OperationKind::Unsuspend => "Unsuspended",
        OperationKind::Expire => "Expired",
        OperationKind::Deprovision => "Deprovisioned",
        OperationKind::Import => "Imported",
        OperationKind::Migrate => "Migrated",
        OperationKind::HandOver => "Handed over",
        OperationKind::Revert => "Reverted",
        OperationKind::Unspecified => "Done with",
    };
    format!("{done} {}.", operation.instance_id)
}

/// Why an operation failed, the Runtime's conditions at that time, and the remedy.
pub fn failure(operation: &Operation) -> Vec<String> {
    match (operation.state(), &operation.failure) {
        (OperationState::Failed, Some(failure)) => explain("error", failure, &operation.conditions),
        (OperationState::Failed, None) => vec!["error: the operation failed".to_owned()],
        _ => Vec::new(),
    }
}

pub(super) fn explain(label: &str, cause: &Failure, conditions: &[Condition]) -> Vec<String> {
    let conditions =
        conditions.iter().map(|it| format!("condition: {}={} ({}): {}", it.r#type, it.status, it.reason, it.message));
    explained(label, cause, conditions)
}

pub fn kind(operation: &Operation) -> String {
    words(operation.kind().as_str_name().trim_start_matches("OPERATION_"))
}

pub fn driver(driver: Driver) -> String {
    match driver {
        Driver::Kim => "KIM",
        Driver::Provisioner => "Provisioner",
        Driver::Unspecified => "-",
    }
    .to_owned()
}

fn state(operation: &Operation) -> String {
    words(operation.state().as_str_name().trim_start_matches("OPERATION_"))
}
