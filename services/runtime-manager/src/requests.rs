//! Turns the messages of calls into the domain's types.

use ferry_api::runtime::{self as api, Filter, LiveValues, Target, Zones};
use ferry_api::status::invalid;
use ferry_runtime::legacy::Live;
use ferry_runtime::{DiscoveredZones, Plan, ProvisionRequest, Update, UpdateRequest, check_instance_id};
use tonic::Status;

use crate::refusal::rejected;

pub(crate) fn order(request: api::ProvisionRequest) -> ProvisionRequest {
    ProvisionRequest {
        instance_id: request.instance_id,
        service_id: request.service_id,
        plan: request.plan,
        platform_region: request.platform_region,
        context: request.context_json,
        parameters: request.parameters_json,
        secret_binding_name: request.secret_binding_name,
        discovered_zones: zones(request.discovered_zones),
        runtime_id: request.runtime_id,
        shoot_name: request.shoot_name,
    }
}

/// A target's order, which may leave the instance's id out.
pub(crate) fn order_of(target: &Target) -> Result<Option<ProvisionRequest>, Status> {
    let Some(given) = target.order.clone() else { return Ok(None) };
    if ![&target.instance_id, ""].contains(&given.instance_id.as_str()) {
        return Err(invalid("order.instanceId", "it is not the instance that the order is given for"));
    }
    Ok(Some(ProvisionRequest { instance_id: target.instance_id.clone(), ..order(given) }))
}

pub(crate) fn update(request: api::UpdateRequest) -> Result<Update, Status> {
    let request = UpdateRequest {
        instance_id: request.instance_id,
        plan: request.plan,
        context: request.context_json,
        parameters: request.parameters_json,
        discovered_zones: zones(request.discovered_zones),
    };
    Update::parse(&request).map_err(rejected)
}

pub(crate) fn instance_id(id: &str) -> Result<&str, Status> {
    check_instance_id(id).map(|()| id).map_err(rejected)
}

pub(crate) fn filter(filter: Option<Filter>) -> Result<Filter, Status> {
    let filter = filter.unwrap_or_default();
    if !filter.plan.is_empty() && Plan::find(&filter.plan).is_none() {
        let names = Vec::from_iter(Plan::all().map(Plan::name));
        return Err(invalid("filter.plan", format!("use one of {}", names.join(", "))));
    }
    if api::Driver::try_from(filter.driver).is_err() {
        return Err(invalid("filter.driver", "use a value of the enum Driver"));
    }
    if api::RuntimeState::try_from(filter.state).is_err() {
        return Err(invalid("filter.state", "use a value of the enum RuntimeState"));
    }
    Ok(filter)
}

pub(crate) fn live(values: LiveValues) -> Live {
    Live {
        pods_cidr: values.pods_cidr,
        services_cidr: values.services_cidr,
        egress_filter: values.egress_filter,
        kubernetes_version: values.kubernetes_version,
        machine_image_version: values.machine_image_version,
        administrators: Some(values.administrators).filter(|administrators| !administrators.is_empty()),
        ..Live::default()
    }
}

fn zones(zones: impl IntoIterator<Item = (String, Zones)>) -> DiscoveredZones {
    zones.into_iter().map(|(machine_type, zones)| (machine_type, zones.names)).collect()
}
