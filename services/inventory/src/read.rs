//! Reads a cluster's inventory.

use ferry_api::inventory::Provider;
use ferry_cluster::{Cluster, Error, Listing, Registry};
use ferry_graph::{Kind, Object};

use crate::compare::Side;

/// One side of a comparison. Providers that the caller may not list are unknown rather than an error.
pub(crate) async fn side(registry: &Registry, name: &str) -> Result<Side, Error> {
    let cluster = registry.connect(name).await?;
    cluster.briefly().identity().await?;
    let (catalog, providers) = tokio::join!(cluster.catalog(), providers(&cluster));
    let providers = match providers {
        Err(error) if error.is_forbidden() => None,
        providers => Some(providers?),
    };
    let catalog = catalog?;
    Ok(Side { contract: catalog.contract.version().into(), providers, definitions: Some(catalog.definitions) })
}

/// The providers that `clusterctl init` recorded. A cluster without their CRD has none.
pub(crate) async fn providers(cluster: &Cluster) -> Result<Vec<Provider>, Error> {
    let provider = |object: Object| {
        let fields = object.value();
        let text = |field: &str| fields[field].as_str().unwrap_or_default().to_owned();
        let namespace = object.key().namespace.clone();
        Some(Provider { name: text("providerName"), r#type: text("type"), version: text("version"), namespace })
    };
    match cluster.list(&Kind::provider(), Listing::default(), provider).await {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        listed => listed,
    }
}
