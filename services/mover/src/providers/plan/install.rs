//! Plans an install. The inventory service chooses the versions, and checks the rules.

use ferry_api::inventory::{ProviderOrigin, SimulateInstallRequest};
use ferry_cluster::concurrently;
use ferry_graph::Code;
use ferry_providers::{ProviderId, ProviderType, parse_version};

use super::cert_manager;
use crate::context::Context;
use crate::failure::Failure;
use crate::providers::draft::Draft;
use crate::providers::site::Site;
use crate::providers::sources::Sources;
use crate::spec::providers::{ProviderSpec, Wanted};

pub(crate) async fn plan(cx: &Context, spec: &ProviderSpec, site: &Site, sources: &Sources) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    let has_core = site.providers.iter().any(|it| it.r#type == ProviderType::CORE.name);
    let mut wanted = if has_core { spec.named.wanted.clone() } else { spec.named.with_defaults() };
    wanted.retain(|wanted| is_new(&mut draft, site, wanted));
    if wanted.is_empty() || draft.is_blocked() {
        return Ok(draft);
    }

    let offer =
        |wanted: Wanted| async move { sources.repositories.offer(&wanted.provider, wanted.version.as_deref()).await };
    let request = SimulateInstallRequest {
        cluster: spec.change.cluster.clone(),
        providers: wanted.iter().map(Wanted::to_install).collect(),
        releases: concurrently(wanted, offer).await?,
    };
    let simulated = cx.peers().simulate(request).await?;
    draft.findings.extend(simulated.findings.into_iter().map(Into::into));
    if simulated.added.iter().any(|it| it.origin() == ProviderOrigin::Operator) {
        let message = "cluster-api-operator manages this cluster's providers".into();
        draft.block(
            Code::ManagedElsewhere,
            message,
            "create an object for the operator, such as an InfrastructureProvider",
        );
    }
    if draft.is_blocked() {
        return Ok(draft);
    }

    let added = simulated.added.into_iter().filter_map(|it| Some((ProviderId::of(&it)?, it.version)));
    let render = |(provider, version): (ProviderId, String)| async move {
        let fetched = sources.render(&provider, &version, &spec.change.target_namespace, Vec::new()).await?;
        Ok::<_, Failure>((provider, version, fetched))
    };
    for (provider, version, fetched) in concurrently(added, render).await? {
        draft.add_release(&provider, "", &version, fetched);
    }
    cert_manager::install_if_missing(&mut draft, site, sources).await?;
    Ok(draft)
}

/// An install never changes a provider that is there.
fn is_new(draft: &mut Draft, site: &Site, Wanted { provider, version }: &Wanted) -> bool {
    let Some(installed) = site.installed(provider) else { return true };
    let message = format!("the cluster has {} {} in {}", provider.label(), installed.version, installed.namespace);
    let remedy = "to change its version or its variables, run `ferry providers upgrade`";
    match version {
        Some(version) if parse_version(version) != parse_version(&installed.version) => {
            draft.block(Code::ProviderDuplicated, message, remedy);
        }
        _ => draft.warn(Code::ProviderKept, message + ", which is left alone", remedy),
    }
    false
}
