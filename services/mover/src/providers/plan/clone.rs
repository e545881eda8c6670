//! Plans a clone from the source's live objects, which hold its variables, image overrides and hand edits.

use std::collections::BTreeMap;

use ferry_api::inventory::Provider;
use ferry_api::mover::ProviderStep;
use ferry_cluster::Listing;
use ferry_graph::{Code, Finding, Kind};
use ferry_providers::live::cert_manager::{Installation, LABEL};
use ferry_providers::live::{Component, installable, is_generated, readiness, references};
use ferry_providers::{ProviderId, ProviderType, override_images};
use serde_json::Value;

use super::cert_manager;
use crate::failure::Failure;
use crate::providers::draft::{Draft, managed_by_helm, managed_elsewhere};
use crate::providers::site::{Site, label};
use crate::providers::sources::Sources;

pub(crate) async fn plan(source: &Site, target: &Site, sources: &Sources) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    if source.providers.is_empty() {
        let remedy = "check the kubeconfig; if a chart installed them, install that chart on the target";
        draft.block(Code::NoProviders, "the source records no providers".into(), remedy);
    }
    for provider in &source.providers {
        if is_wanted(&mut draft, source, target, provider) {
            let Provider { namespace, version, .. } = provider.clone();
            let step = ProviderStep { label: label(provider), namespace, to_version: version, ..Default::default() };
            let objects = take(&mut draft, source, target, source.parts_of(provider), &step.label, sources).await?;
            draft.add_provider(step, objects);
        }
    }
    draft.findings.extend(unrecorded(source).await?);
    if draft.steps.is_empty() {
        return Ok(draft);
    }
    let has_core = target.providers.iter().any(|it| it.r#type == ProviderType::CORE.name);
    if has_core && target.contract != source.contract {
        let message = format!("the source has the contract {}, and the target {}", source.contract, target.contract);
        draft.block(Code::ContractDiffers, message, "see `ferry providers plan`");
    }
    if let (Installation::Own(version), Installation::Missing) = (&source.cert_manager, &target.cert_manager) {
        draft.cert_manager.objects =
            take(&mut draft, source, target, source.parts_of_cert_manager(), LABEL, sources).await?;
        draft.steps.insert(0, cert_manager::step("", version));
    }
    Ok(draft)
}

fn is_wanted(draft: &mut Draft, source: &Site, target: &Site, provider: &Provider) -> bool {
    if let Some(installed) = ProviderId::of(provider).and_then(|it| target.installed(&it)) {
        if installed.version != provider.version {
            let message = format!(
                "the target keeps {} {}; the source has {}",
                label(provider),
                installed.version,
                provider.version
            );
            draft.warn(Code::ProviderKept, message, "to change it, run `ferry providers upgrade`");
        }
        return false;
    }
    let Some(finding) = managed_elsewhere(source, provider) else { return true };
    let message = format!("on the source, {}, so it is not cloned", finding.message);
    let finding = Finding::blocker(Code::ManagedElsewhere, message, "install it on the target in the same way");
    // The others cannot run without the core provider. They can without this one, and a move checks what it needs.
    draft.findings.push(if provider.r#type == ProviderType::CORE.name { finding } else { finding.lenient() });
    false
}

/// The parts and what they need, as the target can create them.
async fn take(
    draft: &mut Draft,
    source: &Site,
    target: &Site,
    mut parts: Vec<Component>,
    label: &str,
    sources: &Sources,
) -> Result<Vec<Value>, Failure> {
    let is_stopped = |it: &&Component| it.is_terminating() || (it.is_deployment() && readiness::replicas(it) == 0);
    if let Some(stopped) = parts.iter().find(is_stopped) {
        let message = format!("it is scaled to zero or terminating, so {label} may be halfway through an upgrade");
        draft
            .findings
            .push(Finding::blocker(Code::ProviderUnavailable, message, "mend the source first").about(&stopped.key()));
    }
    for needed in needed_by(source, &parts).await? {
        // The target's own pull Secret or role of that name is not Ferry's to replace.
        if target.get(&needed.kind, &needed.key()).await?.is_none() {
            parts.push(needed);
        }
    }
    parts.iter().for_each(|part| draft.secrets.extend_from(part));
    let mut objects = Vec::from_iter(parts.iter().map(|part| installable(part).body));
    if let Err(error) = override_images(&mut objects, label, &sources.config.images) {
        draft.block(Code::ReleaseUnusable, format!("{label}: {error}"), "mend the image override");
    }
    Ok(objects)
}

/// Pull Secrets, CA bundles, PriorityClasses and users' roles, which bear no label of the provider.
async fn needed_by(source: &Site, parts: &[Component]) -> Result<Vec<Component>, Failure> {
    let mut needed = Vec::new();
    for part in parts {
        for (kind, key) in references::named_by(part) {
            needed.extend(source.get(&kind, &key).await?);
        }
        for labels in &references::aggregated_by(part) {
            let listing = Listing { labels, ..Listing::default() };
            needed.extend(source.client.list(&part.kind, listing, |role| Some(Component::from(role))).await?);
        }
    }
    // What has the label belongs to some provider, and comes with that one or not at all.
    needed.retain(|it| {
        !it.has_clusterctl_label() && it.provider().is_none() && it.helm_release().is_none() && !is_generated(it)
    });
    Ok(BTreeMap::from_iter(needed.into_iter().map(|it| (it.key(), it))).into_values().collect())
}

/// A warning for each provider that a chart runs on the source. Such a one has no entry in the inventory.
async fn unrecorded(source: &Site) -> Result<Vec<Finding>, Failure> {
    let kind = Kind::namespaced("apps", "v1", "Deployment", "deployments");
    let listing = Listing { labels: "cluster.x-k8s.io/provider", ..Listing::metadata("") };
    let finding = |deployment: Component| {
        let name = deployment.provider().filter(|name| source.providers.iter().all(|it| label(it) != *name))?;
        let message = match deployment.helm_release() {
            Some(release) => managed_by_helm(name, release).message,
            None => format!("{name} has no entry in the inventory"),
        };
        let message = format!("on the source, {message}, so it is not cloned");
        Some(Finding::warning(Code::ManagedElsewhere, message, "install it on the target in the same way"))
    };
    Ok(source.client.list(&kind, listing, |object| finding(object.into())).await?)
}
