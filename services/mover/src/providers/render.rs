//! `RenderProviders`: the objects of an install, without a cluster.

use ferry_api::mover::render_providers_response::Item;
use ferry_api::mover::{ProviderStep, RenderProvidersRequest, RenderProvidersResponse};
use ferry_graph::Code;
use ferry_providers::live::{cert_manager, inventory};
use ferry_providers::{ProviderType, parse_version};
use serde_json::Value;
use tonic::Status;

use super::sources::{Fetched, Sources};
use crate::config::Config;
use crate::failure::Failure;
use crate::spec::providers::{Named, Wanted, check_namespace};

pub(crate) async fn answer(
    config: &Config,
    request: RenderProvidersRequest,
) -> Result<Vec<RenderProvidersResponse>, Status> {
    let RenderProvidersRequest { providers, target_namespace, config: given, cert_manager, describe } = request;
    check_namespace(&target_namespace)?;
    let named = Named::parse(&providers)?;
    let mut wanted = if named.wanted.is_empty() { named.with_defaults() } else { named.wanted };
    wanted.sort_by_key(|it| ProviderType::ALL.iter().position(|sort| *sort == it.provider.sort));
    let sources = Sources::open(config, given.unwrap_or_default())?;

    let mut releases = Vec::new();
    if cert_manager {
        let to_version = sources.repositories.cert_manager_version();
        let step = ProviderStep { label: cert_manager::LABEL.into(), to_version, ..ProviderStep::default() };
        releases.push((step, sources.render_cert_manager().await?));
    }
    for wanted in &wanted {
        releases.push(release(&sources, wanted, &target_namespace, describe).await?);
    }
    let mut items = Vec::new();
    for (step, objects) in releases {
        items.push(Item::Release(step));
        items.extend(objects.iter().filter(|_| !describe).map(|object| Item::ObjectJson(object.to_string())));
    }
    Ok(items.into_iter().map(|item| RenderProvidersResponse { item: Some(item) }).collect())
}

async fn release(
    sources: &Sources,
    Wanted { provider, version }: &Wanted,
    namespace: &str,
    describe: bool,
) -> Result<(ProviderStep, Vec<Value>), Failure> {
    let label = provider.label();
    let offered = sources.repositories.offer(provider, version.as_deref()).await?.versions;
    // A pre-release is the latest only where there is nothing else.
    let latest = offered.into_iter().max_by_key(|it| parse_version(it).map(|it| (it.pre.is_empty(), it)));
    let to_version = latest.ok_or_else(|| Failure::new(Code::NoReleases, format!("{label} has no release"), ""))?;
    let Fetched { variables, rendered } = sources.render(provider, &to_version, namespace, Vec::new()).await?;
    let mut step = ProviderStep { label, to_version, variables, ..ProviderStep::default() };
    let mut rendered = match rendered {
        Ok(rendered) => rendered,
        Err(finding) if describe && finding.code() == Code::VariablesMissing => return Ok((step, Vec::new())),
        Err(finding) => return Err(Failure::new(finding.code(), finding.message, finding.remedy)),
    };
    // With the entries, a cluster that is kept by GitOps can be checked, cloned and moved to like any other.
    if provider.sort == ProviderType::CORE {
        rendered.objects.push(inventory::definition().body);
    }
    rendered.objects.push(inventory::entry(provider, &rendered.namespace, &step.to_version).body);
    step.namespace = rendered.namespace;
    Ok((step, rendered.objects))
}
