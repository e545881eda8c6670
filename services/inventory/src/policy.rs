//! The rights that the inventory's RPCs need: `get` on `providers`, for each cluster that is read.

use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_api::inventory::*;
use ferry_server::Audit::Never;
use ferry_server::{Policy, Right};

use crate::SERVICE_NAME;

/// Who may call the service. Providers belong to a whole cluster, so no right in a namespace counts.
pub fn policy() -> Policy {
    Policy::new(SERVICE_NAME)
        .rule("ListProviders", Never, |it: ListProvidersRequest| Ok(reading(it.cluster, None)))
        .rule("GetProvider", Never, |it: GetProviderRequest| Ok(reading(it.cluster, None)))
        .rule("ValidateProviders", Never, |it: ValidateProvidersRequest| Ok(reading(it.cluster, None)))
        .rule("SimulateInstall", Never, |it: SimulateInstallRequest| Ok(reading(it.cluster, None)))
        .rule("PlanProviders", Never, |it: PlanProvidersRequest| {
            Ok(reading(it.cluster, Some(it.source).filter(|source| !source.is_empty())))
        })
        .rule("CompareClusters", Never, |it: CompareClustersRequest| match it.origin {
            Some(Origin::Source(source)) => Ok(reading(it.target, Some(source))),
            Some(Origin::SourceInventory(_)) | None => Ok(reading(it.target, None)),
        })
}

fn reading(cluster: String, other: Option<String>) -> Vec<Right> {
    [cluster].into_iter().chain(other).map(|name| Right::to("get", "providers").named(&name)).collect()
}
