//! The requests to provision and to update a runtime.

use ferry_api::runtime::{ProvisionRequest, UpdateRequest, Zones};
use ferry_runtime::{DiscoveredZones, DocumentError};

use super::file::load;
use crate::outcome::Error;

pub fn provision(path: &str) -> Result<ProvisionRequest, Error> {
    load(path, parse_provision)
}

pub fn update(path: &str) -> Result<UpdateRequest, Error> {
    let request = load(path, ferry_runtime::UpdateRequest::from_document)?;
    Ok(UpdateRequest {
        instance_id: request.instance_id,
        plan: request.plan,
        context_json: request.context,
        parameters_json: request.parameters,
        discovered_zones: zones(request.discovered_zones),
        ..UpdateRequest::default()
    })
}

pub fn parse_provision(bytes: &[u8]) -> Result<ProvisionRequest, DocumentError> {
    let request = ferry_runtime::ProvisionRequest::from_document(bytes)?;
    Ok(ProvisionRequest {
        instance_id: request.instance_id,
        service_id: request.service_id,
        plan: request.plan,
        platform_region: request.platform_region,
        context_json: request.context,
        parameters_json: request.parameters,
        secret_binding_name: request.secret_binding_name,
        discovered_zones: zones(request.discovered_zones),
        runtime_id: request.runtime_id,
        shoot_name: request.shoot_name,
        ..ProvisionRequest::default()
    })
}

fn zones<M: FromIterator<(String, Zones)>>(discovered: DiscoveredZones) -> M {
    discovered.into_iter().map(|(machine, names)| (machine, Zones { names })).collect()
}
