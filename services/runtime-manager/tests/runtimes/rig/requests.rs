//! Requests. An instance's id is also its shoot's name, and its accounts are `ga-<id>` and `sa-<id>`.

use ferry_api::runtime::{LiveValues, ProvisionRequest, Target, Targets, UpdateRequest};
use ferry_runtime::SERVICE_ID;
use serde_json::{Value, json};

/// The calls over many runtimes.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    Import,
    Migrate,
    Compare,
    HandOver,
    Revert,
}

pub fn trial(id: &str) -> ProvisionRequest {
    let (global, sub) = (format!("ga-{id}"), format!("sa-{id}"));
    let context = json!({"globalaccount_id": global, "subaccount_id": sub, "user_id": "Ada@example.com"});
    ProvisionRequest {
        instance_id: id.into(),
        service_id: SERVICE_ID.into(),
        plan: "trial".into(),
        platform_region: "cf-eu10".into(),
        context_json: context.to_string(),
        parameters_json: json!({"name": id}).to_string(),
        secret_binding_name: "pool-1".into(),
        shoot_name: id.into(),
        ..Default::default()
    }
}

pub fn aws(id: &str) -> ProvisionRequest {
    with_parameters(ProvisionRequest { plan: "aws".into(), ..trial(id) }, json!({"region": "eu-central-1"}))
}

pub fn with_parameters(order: ProvisionRequest, more: Value) -> ProvisionRequest {
    let mut parameters: Value = serde_json::from_str(&order.parameters_json).unwrap();
    parameters.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    ProvisionRequest { parameters_json: parameters.to_string(), ..order }
}

pub fn change(id: &str, parameters: Value) -> UpdateRequest {
    UpdateRequest { instance_id: id.into(), parameters_json: parameters.to_string(), ..Default::default() }
}

/// Suspends or unsuspends.
pub fn switch(id: &str, active: bool) -> UpdateRequest {
    UpdateRequest { instance_id: id.into(), context_json: json!({"active": active}).to_string(), ..Default::default() }
}

/// What a cluster has that was built with the example configuration.
pub fn live() -> LiveValues {
    LiveValues {
        pods_cidr: Some("10.96.0.0/13".into()),
        services_cidr: Some("10.104.0.0/13".into()),
        egress_filter: Some(true),
        kubernetes_version: Some("1.33".into()),
        machine_image_version: Some("1592.9.0".into()),
        administrators: Vec::new(),
    }
}

pub fn target(id: &str) -> Target {
    Target { instance_id: id.into(), ..Default::default() }
}

pub fn named(targets: impl IntoIterator<Item = Target>) -> Targets {
    Targets { runtimes: targets.into_iter().collect(), filter: None }
}
