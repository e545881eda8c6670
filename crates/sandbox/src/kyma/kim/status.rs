//! The statuses that KIM writes, as merge patches. Like KIM's, they have no `observedGeneration`.

use std::time::SystemTime;

use serde_json::{Value, json};

const DRY_RUN: &str = "ProvisionedDryRun";
const PROVISIONED: &str = "Provisioned";

/// `operation` is Gardener's word for the work under way: `Create` or `Reconcile`.
pub(super) fn pending(operation: &str) -> Value {
    let conditions = [condition(PROVISIONED, "Unknown", "Processing", "Gardener is working on the Shoot")];
    status("Pending", &conditions, last_operation(operation, "Processing", 40, "Waiting for the worker nodes"))
}

pub(super) fn ready(operation: &str) -> Value {
    let conditions = [
        condition(PROVISIONED, "True", "ShootCreationCompleted", "The Shoot is up to date"),
        condition("KubeconfigReady", "True", "GardenerClusterCRReady", "The kubeconfig is in its Secret"),
        condition("Configured", "True", "AdministratorsConfigured", "The administrators are bound"),
    ];
    let mut status = status("Ready", &conditions, last_operation(operation, "Succeeded", 100, "The Shoot is healthy"));
    status["provisioningCompleted"] = true.into();
    status
}

pub(super) fn retrying(operation: &str, message: &str) -> Value {
    let conditions = [condition(PROVISIONED, "False", "GardenerErr", message)];
    status("Pending", &conditions, last_operation(operation, "Error", 40, "Trying again after an error"))
}

/// The condition is vague, and only `shootLastErrors` has Gardener's own words.
pub(super) fn failed(operation: &str, message: &str) -> Value {
    let conditions = [condition(PROVISIONED, "False", "ProcessingErr", "Gardener gave up on the Shoot")];
    let mut status = status("Failed", &conditions, last_operation(operation, "Failed", 40, "Stopped after an error"));
    status["shootLastErrors"] = json!([{"description": message, "lastUpdateTime": now()}]);
    status
}

pub(super) fn invalid(message: &str) -> Value {
    let message = format!("Gardener API shoot update error: {message}");
    json!({"state": "Failed", "conditions": [condition(PROVISIONED, "False", "ProcessingErr", &message)]})
}

pub(super) fn refused(message: &str) -> Value {
    status("Failed", &[condition(PROVISIONED, "False", "ConversionErr", message)], Value::Null)
}

pub(super) fn dry_run() -> Value {
    status("Ready", &[condition(DRY_RUN, "True", "ConfigurationCompleted", "The Shoot was only computed")], Value::Null)
}

/// The condition of a Runtime's dry run. KIM never removes it.
pub(super) fn dry_run_condition(runtime: &Value) -> Option<&Value> {
    Some(&runtime["status"]["conditions"][0]).filter(|condition| condition["type"] == DRY_RUN)
}

pub(super) fn terminating() -> Value {
    let conditions = [condition("Deprovisioned", "Unknown", "Deletion", "Gardener is deleting the Shoot")];
    status("Terminating", &conditions, last_operation("Delete", "Processing", 40, "Removing the worker nodes"))
}

/// The status of a GardenerCluster whose Secret exists.
pub(super) fn kubeconfig_issued() -> Value {
    let condition = condition("KubeconfigManagement", "True", "KubeconfigSecretCreated", "The Secret is written");
    json!({"state": "Ready", "conditions": [condition]})
}

fn status(state: &str, conditions: &[Value], last_operation: Value) -> Value {
    json!({"state": state, "conditions": conditions, "shootLastOperation": last_operation, "shootLastErrors": null})
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": now()})
}

fn last_operation(kind: &str, state: &str, progress: u8, description: &str) -> Value {
    json!({"type": kind, "state": state, "progress": progress, "description": description, "lastUpdateTime": now()})
}

fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}
