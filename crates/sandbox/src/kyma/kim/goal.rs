//! What KIM makes of a Runtime.

use serde_json::Value;

use super::{Controls, Trouble};

const DRIVER_LABEL: &str = "kyma-project.io/controlled-by-provisioner";
const NEEDED_LABELS: [&str; 8] = [
    "kyma-project.io/instance-id",
    "kyma-project.io/runtime-id",
    "kyma-project.io/broker-plan-id",
    "kyma-project.io/broker-plan-name",
    "kyma-project.io/global-account-id",
    "kyma-project.io/subaccount-id",
    "kyma-project.io/region",
    "operator.kyma-project.io/kyma-name",
];

/// Where reconciling a Runtime leads. While this stays the same, its status is not written.
#[derive(Debug, PartialEq)]
pub(super) enum Goal {
    /// It cannot be turned into a Shoot, for this reason.
    Refusal(String),
    /// Its Shoot is the Provisioner's.
    DryRun,
    /// A Shoot made from this part of its spec.
    Shoot { spec: Value, trouble: Option<Trouble> },
}

impl Goal {
    pub(super) fn of(runtime: &Value, controls: &Controls) -> Self {
        let labels = &runtime["metadata"]["labels"];
        if let Some(label) = NEEDED_LABELS.iter().find(|&label| labels[label].as_str().is_none_or(str::is_empty)) {
            return Self::Refusal(format!("the label {label} is missing"));
        }
        let workers = runtime["spec"]["shoot"]["provider"]["workers"].as_array().map_or(0, Vec::len);
        if workers != 1 {
            return Self::Refusal(format!("there must be one main worker, not {workers}"));
        }
        if controls.options.honours_label && is_provisioner_driven(runtime) {
            return Self::DryRun;
        }
        Self::Shoot { spec: shoot_spec(runtime), trouble: controls.troubles.get(shoot_name(runtime)).cloned() }
    }
}

pub(super) fn is_provisioner_driven(runtime: &Value) -> bool {
    runtime["metadata"]["labels"][DRIVER_LABEL] != "false"
}

pub(super) fn shoot_name(runtime: &Value) -> &str {
    runtime["spec"]["shoot"]["name"].as_str().unwrap_or_default()
}

/// KIM watches a Runtime for these changes alone, and does not watch Shoots.
pub(super) fn watched(runtime: &Value) -> [Value; 3] {
    ["generation", "labels", "annotations"].map(|field| runtime["metadata"][field].clone())
}

/// Administrators are bound inside the cluster, so the Shoot knows nothing of them. The real KIM notes the first of
/// several such changes in the status, and the stand-in none.
pub(super) fn shoot_spec(runtime: &Value) -> Value {
    let mut spec = runtime["spec"].clone();
    if let Some(administrators) = spec.pointer_mut("/security/administrators") {
        administrators.take();
    }
    spec
}
