//! The inventory service: it lists and validates a cluster's providers, plans changes to them, and tells whether one
//! cluster can take another's objects.

mod compare;
mod deployments;
mod entries;
pub mod limits;
mod metadata;
mod plan;
mod policy;
mod provider;
mod read;
mod repository;
mod request;
mod simulate;
#[cfg(test)]
mod tests;
mod validate;

use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_api::inventory::inventory_service_server::{InventoryService, InventoryServiceServer};
use ferry_api::inventory::{
    CompareClustersRequest, CompareClustersResponse, GetProviderRequest, GetProviderResponse, ListProvidersRequest,
    ListProvidersResponse, PlanProvidersRequest, PlanProvidersResponse, Provider, SimulateInstallRequest,
    SimulateInstallResponse, ValidateProvidersRequest, ValidateProvidersResponse,
};
use ferry_api::status::{error, invalid};
use ferry_cluster::Registry;
use ferry_graph::Finding;
use tonic::service::Routes;
use tonic::{Code, Request, Response, Status};

use crate::compare::{Side, compare};
use crate::limits::{MAX_KINDS, MAX_PROVIDERS, at_most};
use crate::provider::{is_plain_name, is_same, position, title};
use crate::read::{Reading, any_cluster, management_cluster};
use crate::repository::Repository;
use crate::simulate::{Wanted, simulate};

pub use ferry_api::inventory::inventory_service_server::SERVICE_NAME;
pub use policy::policy;
pub use provider::{ProviderType, parse_version};

/// The service, for the clusters of a registry.
pub fn routes(registry: Registry) -> Routes {
    Routes::new(InventoryServiceServer::new(Inventory { registry }))
}

struct Inventory {
    registry: Registry,
}

#[tonic::async_trait]
impl InventoryService for Inventory {
    async fn list_providers(
        &self,
        request: Request<ListProvidersRequest>,
    ) -> Result<Response<ListProvidersResponse>, Status> {
        let ListProvidersRequest { cluster, page_size, page_token } = request.into_inner();
        let all = management_cluster(&self.registry, &cluster).await?.whole()?.inventory;
        let (providers, next_page_token) = ferry_api::page(all.providers, position, &cluster, page_size, &page_token)?;
        Ok(Response::new(ListProvidersResponse { providers, next_page_token, contract: all.contract }))
    }

    async fn get_provider(
        &self,
        request: Request<GetProviderRequest>,
    ) -> Result<Response<GetProviderResponse>, Status> {
        let GetProviderRequest { cluster, name, r#type } = request.into_inner();
        let wanted = request::named("", &name, &r#type)?;
        let all = management_cluster(&self.registry, &cluster).await?.whole()?.inventory;
        Ok(Response::new(GetProviderResponse { provider: Some(look_up(&all.providers, &wanted)?.clone()) }))
    }

    async fn validate_providers(
        &self,
        request: Request<ValidateProvidersRequest>,
    ) -> Result<Response<ValidateProvidersResponse>, Status> {
        let ValidateProvidersRequest { cluster, releases } = request.into_inner();
        let repository = Repository::parse(&releases)?;
        let inventory = repository.annotate(any_cluster(&self.registry, &cluster).await?.whole()?.inventory);
        let findings = validate::validate(&inventory);
        Ok(Response::new(ValidateProvidersResponse {
            valid: !findings.iter().any(Finding::blocks),
            contract: validate::contract(&inventory).into(),
            providers: inventory.providers,
            findings: findings.into_iter().map(Into::into).collect(),
        }))
    }

    async fn simulate_install(
        &self,
        request: Request<SimulateInstallRequest>,
    ) -> Result<Response<SimulateInstallResponse>, Status> {
        let SimulateInstallRequest { cluster, providers, releases } = request.into_inner();
        let wanted = Wanted::parse(&providers)?;
        let repository = Repository::parse(&releases)?;
        let cluster = any_cluster(&self.registry, &cluster).await?.whole()?;
        let installer = plan::installer(&cluster.inventory, cluster.has_operator());
        Ok(Response::new(simulate(cluster.inventory, &wanted, &repository, installer)))
    }

    async fn plan_providers(
        &self,
        request: Request<PlanProvidersRequest>,
    ) -> Result<Response<PlanProvidersResponse>, Status> {
        let PlanProvidersRequest { cluster, source, releases, contract, upgrades } = request.into_inner();
        let repository = Repository::parse(&releases)?;
        let contract = Some(contract.as_str()).filter(|it| !it.is_empty());
        if contract.is_some_and(|it| !is_plain_name(it)) {
            return Err(invalid("contract", "name a contract such as v1beta2"));
        }
        if !upgrades.is_empty() {
            if contract.is_some() || !source.is_empty() {
                return Err(invalid("upgrades", "they cannot be given with a contract or a source"));
            }
            let wanted = Wanted::parse(&upgrades)?;
            let cluster = management_cluster(&self.registry, &cluster).await?.whole()?;
            return Ok(Response::new(plan::named(cluster.inventory, &repository, &wanted)));
        }
        if source.is_empty() {
            if releases.is_empty() {
                return Err(invalid("releases", "an upgrade plan needs the releases to choose from"));
            }
            let cluster = management_cluster(&self.registry, &cluster).await?.whole()?;
            return Ok(Response::new(plan::upgrade(cluster.inventory, &repository, contract)));
        }
        if contract.is_some() {
            return Err(invalid("contract", "a target gets the contract of its source; leave this out"));
        }
        let (source, target) =
            tokio::try_join!(management_cluster(&self.registry, &source), any_cluster(&self.registry, &cluster))?;
        let source = source.whole()?;
        let target = target.whole()?;
        let installer = plan::installer(&target.inventory, target.has_operator());
        Ok(Response::new(plan::least(source.inventory, target.inventory, &repository, installer)))
    }

    async fn compare_clusters(
        &self,
        request: Request<CompareClustersRequest>,
    ) -> Result<Response<CompareClustersResponse>, Status> {
        let CompareClustersRequest { origin, target: name, kinds, check_deployments } = request.into_inner();
        let origin = origin.ok_or_else(|| invalid("source", "name a cluster, or give source_inventory"))?;
        at_most("kinds", kinds.len(), MAX_KINDS, "kinds")?;
        if let Origin::SourceInventory(recorded) = &origin {
            at_most("source_inventory.providers", recorded.providers.len(), MAX_PROVIDERS, "providers")?;
        }
        let source = async {
            match origin {
                Origin::Source(name) => management_cluster(&self.registry, &name).await.map(Reading::side),
                Origin::SourceInventory(recorded) => Ok(Side::recorded(recorded)),
            }
        };
        let (source, target) = tokio::try_join!(source, management_cluster(&self.registry, &name))?;
        let target = target.side();
        let mut response = compare(&source, &target, kinds);
        if check_deployments {
            // A backup without a manifest does not say which providers it needs.
            let needed = &source.inventory.providers;
            let mut providers = target.inventory.providers;
            providers.retain(|it| needed.is_empty() || needed.iter().any(|other| is_same(it, other)));
            let findings = deployments::check(&self.registry.connect(&name).await?, providers).await?;
            response.compatible &= !findings.iter().any(Finding::blocks);
            response.findings.extend(findings.into_iter().map(Into::into));
        }
        Ok(Response::new(response))
    }
}

/// The one instance of a provider. Among several, none is the answer.
fn look_up<'a>(providers: &'a [Provider], wanted: &Provider) -> Result<&'a Provider, Status> {
    let metadata = [("name", wanted.name.as_str()), ("type", wanted.r#type.as_str())];
    let title = title(wanted);
    match providers.iter().filter(|it| is_same(it, wanted)).collect::<Vec<_>>()[..] {
        [one] => Ok(one),
        [] => {
            let message = format!("the cluster lacks {title}; `ferry providers list` shows what it has");
            Err(error(Code::NotFound, ferry_graph::Code::ProviderMissing.as_str(), message, &metadata))
        }
        ref several => {
            let message = format!("{title} has {} instances: {:.1000}", several.len(), validate::places(several));
            Err(error(Code::FailedPrecondition, ferry_graph::Code::ProviderDuplicated.as_str(), message, &metadata))
        }
    }
}
