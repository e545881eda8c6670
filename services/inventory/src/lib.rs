//! The inventory service: it lists a cluster's providers, and tells whether one cluster can take another's objects.

mod compare;
mod read;

use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_api::inventory::inventory_service_server::{InventoryService, InventoryServiceServer};
use ferry_api::inventory::{
    CompareClustersRequest, CompareClustersResponse, ListProvidersRequest, ListProvidersResponse,
};
use ferry_api::status::invalid;
use ferry_cluster::Registry;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::compare::{Side, compare, position};

pub use ferry_api::inventory::inventory_service_server::SERVICE_NAME;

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
        let ListProvidersRequest { cluster: name, page_size, page_token } = request.into_inner();
        let cluster = self.registry.connect(&name).await?;
        cluster.briefly().identity().await?;
        let (catalog, providers) = tokio::try_join!(cluster.catalog(), read::providers(&cluster))?;
        let (providers, next_page_token) = ferry_api::page(providers, position, &name, page_size, &page_token)?;
        let contract = catalog.contract.version().into();
        Ok(Response::new(ListProvidersResponse { providers, next_page_token, contract }))
    }

    async fn compare_clusters(
        &self,
        request: Request<CompareClustersRequest>,
    ) -> Result<Response<CompareClustersResponse>, Status> {
        let CompareClustersRequest { origin, target, kinds } = request.into_inner();
        let origin = origin.ok_or_else(|| invalid("source", "name a cluster, or give source_inventory"))?;
        let source = async {
            match origin {
                Origin::Source(name) => read::side(&self.registry, &name).await,
                Origin::SourceInventory(recorded) => Ok(Side::recorded(recorded)),
            }
        };
        let (source, target) = tokio::try_join!(source, read::side(&self.registry, &target))?;
        Ok(Response::new(compare(&source, &target, kinds)))
    }
}
