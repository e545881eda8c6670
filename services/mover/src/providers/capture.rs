//! Takes a cluster's providers from their live objects, which hold the variables, image overrides and hand edits.

use std::collections::BTreeMap;

use ferry_api::inventory::Provider;
use ferry_cluster::{Error, Listing};
use ferry_graph::{Code, Finding, Kind};
use ferry_providers::live::cert_manager::{Installation, LABEL};
use ferry_providers::live::{Capture, Captured, Component, Obstacle, installable, is_generated, readiness, references};

use super::draft::{managed_by_helm, managed_elsewhere};
use super::site::{Site, label};
use crate::clusters::locked::Source;
use crate::context::Context;
use crate::failure::Failure;

pub(crate) async fn read(cx: &Context, source: &Source) -> Result<Capture, Failure> {
    let site = &Site::read(cx, source).await?;
    let mut capture = Capture { contract: site.contract.clone(), ..Capture::default() };
    if let Installation::Own(version) = &site.cert_manager {
        let named =
            Captured { label: LABEL.into(), namespace: LABEL.into(), version: version.clone(), ..Captured::default() };
        capture.cert_manager = Some(take(site, named, site.parts_of_cert_manager()).await?);
    }
    for provider in &site.providers {
        let Provider { namespace, version, .. } = provider.clone();
        let named = Captured { label: label(provider), namespace, version, ..Captured::default() };
        capture.providers.push(match managed_elsewhere(site, provider) {
            Some(finding) => Captured { obstacle: Some(Obstacle::ManagedElsewhere(finding.message)), ..named },
            None => take(site, named, site.parts_of(provider)).await?,
        });
    }
    capture.providers.extend(unrecorded(site).await?);
    Ok(capture)
}

/// Why a provider cannot be installed from its capture, as a blocker.
pub(crate) fn objection(Captured { label, obstacle, .. }: &Captured) -> Option<Finding> {
    Some(match obstacle.as_ref()? {
        Obstacle::ManagedElsewhere(cause) => Finding::blocker(
            Code::ManagedElsewhere,
            format!("on the source, {cause}, so it is not cloned"),
            "install it on the target in the same way",
        ),
        Obstacle::Stopped(object) => Finding::blocker(
            Code::ProviderNotServing,
            format!(
                "on the source, {object} is scaled to zero or terminating, so {label} may be halfway through an upgrade"
            ),
            "mend the source, or install the provider on the target with `ferry providers install`",
        ),
    })
}

async fn take(site: &Site, named: Captured, parts: Vec<Component>) -> Result<Captured, Error> {
    let is_stopped = |it: &&Component| it.is_terminating() || (it.is_deployment() && readiness::replicas(it) == 0);
    Ok(Captured {
        obstacle: parts.iter().find(is_stopped).map(|it| Obstacle::Stopped(it.key().to_string())),
        needed: needed_by(site, &parts).await?.iter().map(installable).collect(),
        parts: parts.iter().map(installable).collect(),
        ..named
    })
}

async fn needed_by(site: &Site, parts: &[Component]) -> Result<Vec<Component>, Error> {
    let mut needed = Vec::new();
    for part in parts {
        for (kind, key) in references::named_by(part) {
            needed.extend(site.get(&kind, &key).await?);
        }
        for labels in &references::aggregated_by(part) {
            let listing = Listing { labels, ..Listing::default() };
            needed.extend(site.client.list(&part.kind, listing, |role| Some(Component::from(role))).await?);
        }
    }
    // What belongs to some provider or chart comes with that, or not at all.
    let is_claimed =
        |it: &Component| it.has_clusterctl_label() || it.provider().is_some() || it.helm_release().is_some();
    needed.retain(|it| !is_claimed(it) && !is_generated(it));
    Ok(BTreeMap::from_iter(needed.into_iter().map(|it| (it.key(), it))).into_values().collect())
}

/// The providers that run without an entry in the inventory, as a chart's do.
async fn unrecorded(site: &Site) -> Result<Vec<Captured>, Error> {
    let kind = Kind::namespaced("apps", "v1", "Deployment", "deployments");
    let listing = Listing { labels: "cluster.x-k8s.io/provider", ..Listing::metadata("") };
    let captured = |deployment: Component| {
        let name = deployment.provider().filter(|name| site.providers.iter().all(|it| label(it) != *name))?;
        let cause = match deployment.helm_release() {
            Some(release) => managed_by_helm(name, release).message,
            None => format!("{name} has no entry in the inventory"),
        };
        Some(Captured { label: name.into(), obstacle: Some(Obstacle::ManagedElsewhere(cause)), ..Captured::default() })
    };
    site.client.list(&kind, listing, |object| captured(object.into())).await
}
