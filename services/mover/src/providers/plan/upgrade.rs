//! Plans an upgrade. The inventory service chooses the versions, and checks the rules.

use ferry_api::inventory::{Action, PlanProvidersRequest, Provider, ProviderReleases};
use ferry_cluster::concurrently;
use ferry_graph::Code;
use ferry_providers::{ProviderId, parse_version};

use super::cert_manager;
use crate::context::Context;
use crate::failure::Failure;
use crate::providers::draft::{Draft, managed_elsewhere};
use crate::providers::site::Site;
use crate::providers::sources::Sources;
use crate::spec::providers::{ProviderSpec, Wanted};

pub(crate) async fn plan(cx: &Context, spec: &ProviderSpec, site: &Site, sources: &Sources) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    let releases = match spec.named.wanted.is_empty() {
        true => all_releases(&mut draft, site, sources, spec.change.patch_only).await?,
        false => named_releases(&mut draft, site, sources, &spec.named.wanted).await?,
    };
    if releases.is_empty() {
        let message = "the cluster has no provider that Ferry can upgrade".into();
        draft.block(Code::NoReleases, message, "see `ferry providers list`, and the repositories in clusterctl.yaml");
    }
    if draft.is_blocked() {
        return Ok(draft);
    }
    let request = PlanProvidersRequest {
        cluster: spec.change.cluster.clone(),
        contract: spec.change.contract.clone(),
        upgrades: spec.named.wanted.iter().map(Wanted::to_install).collect(),
        releases,
        source: String::new(),
    };
    let planned = cx.peers().plan(request).await?;
    // That warning is about what clusterctl cannot do.
    let findings = planned.findings.into_iter().filter(|it| it.reason != Code::UpgradeByHand.as_str());
    draft.findings.extend(findings.map(Into::into));
    if draft.is_blocked() {
        return Ok(draft);
    }

    for step in planned.steps.iter().filter(|step| step.action() == Action::Upgrade) {
        let Some((installed, provider)) = step.provider.as_ref().and_then(|it| Some((it, ProviderId::of(it)?))) else {
            continue;
        };
        let parts = site.parts_of(installed);
        let live = parts.iter().filter(|it| !it.is_crd()).map(|it| it.body.clone()).collect();
        let fetched = sources.render(&provider, &step.version, &installed.namespace, live).await?;
        draft.add_release(&provider, &installed.version, &step.version, fetched);
        draft.providers.replaced.extend(parts);
    }
    if draft.needs_cert_manager() {
        cert_manager::install_if_missing(&mut draft, site, sources).await?;
    }
    cert_manager::upgrade_if_older(&mut draft, site, sources, spec.change.patch_only).await?;
    Ok(draft)
}

/// A provider that is offered no releases stays as it is.
async fn all_releases(
    draft: &mut Draft,
    site: &Site,
    sources: &Sources,
    patch_only: bool,
) -> Result<Vec<ProviderReleases>, Failure> {
    let mut upgradable = Vec::new();
    for installed in &site.providers {
        match managed_elsewhere(site, installed) {
            Some(finding) => draft.findings.push(finding.lenient()),
            None => {
                let known = ProviderId::of(installed).filter(|it| sources.repositories.knows(it));
                upgradable.extend(known.map(|provider| (provider, installed.clone())));
            }
        }
    }
    let fetch = |(provider, installed): (ProviderId, Provider)| async move {
        let mut releases = sources.repositories.releases(&provider).await?;
        releases.versions.retain(|version| !patch_only || series(version) == series(&installed.version));
        Ok(releases)
    };
    concurrently(upgradable, fetch).await
}

async fn named_releases(
    draft: &mut Draft,
    site: &Site,
    sources: &Sources,
    wanted: &[Wanted],
) -> Result<Vec<ProviderReleases>, Failure> {
    let mut releases = Vec::new();
    for Wanted { provider, version } in wanted {
        draft.findings.extend(site.installed(provider).and_then(|installed| managed_elsewhere(site, installed)));
        releases.push(sources.repositories.offer(provider, version.as_deref()).await?);
    }
    Ok(releases)
}

fn series(version: &str) -> Option<(u64, u64)> {
    parse_version(version).map(|it| (it.major, it.minor))
}
