//! Whether a target's providers are running.

use ferry_api::inventory::Provider;
use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Code, Finding, Kind, Object};
use ferry_providers::ProviderId;

use crate::provider::title;

/// A finding for each provider that does not run, or of which that cannot be told.
pub(crate) async fn check(target: &Cluster, providers: Vec<Provider>) -> Result<Vec<Finding>, Error> {
    let kind = &Kind::namespaced("apps", "v1", "Deployment", "deployments");
    let check = |provider: Provider| async move {
        let labels = format!("cluster.x-k8s.io/provider={}", label(&provider));
        match target.list(kind, Listing { labels: &labels, ..Listing::whole(&provider.namespace) }, Some).await {
            Ok(deployments) => Ok(judge(&provider, &deployments)),
            Err(error) if error.is_forbidden() => {
                let right = format!("list {kind} in the providers' namespaces");
                Ok(Some(Finding::unchecked("that the target's providers run", &right)))
            }
            Err(error) => Err(error),
        }
    };
    let mut findings = Vec::from_iter(target.for_each(providers, check).await?.into_iter().flatten());
    findings.dedup();
    Ok(findings)
}

/// A name comes from an object that anyone may have written, and goes into a selector.
fn label(provider: &Provider) -> String {
    let mut label = ProviderId::of(provider).map_or(provider.name.clone(), |it| it.label());
    label.retain(|it| it.is_ascii_alphanumeric() || "-.".contains(it));
    label
}

fn judge(provider: &Provider, deployments: &[Object]) -> Option<Finding> {
    let title = title(provider);
    if deployments.is_empty() {
        let message = format!("the target has no Deployment for {title} in {}", provider.namespace);
        return Some(Finding::warning(Code::ProviderNotDeployed, message, "check that it runs some other way"));
    }
    // One that is scaled to zero has the condition Available all the same.
    let is_down = |it: &&Object| it.part(&["status", "availableReplicas"]).as_u64().unwrap_or_default() == 0;
    let down = deployments.iter().find(is_down)?.key();
    let message = format!("{title} does not run on the target: {down} has no available replica");
    Some(Finding::blocker(Code::ProviderUnavailable, message, "mend it, or wait for it"))
}
