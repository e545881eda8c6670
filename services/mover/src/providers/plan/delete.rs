//! Plans a delete.

use ferry_api::inventory::Provider;
use ferry_api::mover::ProviderStep;
use ferry_graph::Code;
use ferry_providers::live::{Tier, crd};
use ferry_providers::{ProviderType, parse_version};

use crate::providers::draft::{Draft, managed_elsewhere};
use crate::providers::site::{Site, label};
use crate::spec::providers::{ProviderSpec, Wanted};

pub(crate) fn plan(spec: &ProviderSpec, site: &Site) -> Draft {
    let mut draft = Draft::default();
    let chosen = match spec.change.all {
        true => Vec::from_iter(&site.providers),
        false => spec.named.wanted.iter().filter_map(|wanted| find(&mut draft, site, wanted)).collect(),
    };
    let staying = Vec::from_iter(site.providers.iter().filter(|it| !chosen.contains(it)).map(label));
    if chosen.iter().any(|it| it.r#type == ProviderType::CORE.name) && !staying.is_empty() {
        let message = format!("the core provider is needed by {}", staying.join(", "));
        draft.block(Code::ProviderInUse, message, "delete those first, or use --all");
    }
    for provider in chosen.into_iter().rev() {
        draft.findings.extend(managed_elsewhere(site, provider));
        let mut parts = site.parts_of(provider);
        let kinds = parts.iter().filter(|it| it.is_crd()).filter_map(|it| crd::served(&it.body).into_iter().next());
        draft.providers.abandoned.extend(kinds);
        parts.retain(|part| match part.tier(&[]) {
            Tier::Namespace => spec.change.include_namespaces,
            Tier::Definition => spec.change.include_crds,
            _ => true,
        });
        draft.providers.deletes.extend(parts);
        let Provider { namespace, version, .. } = provider.clone();
        draft.steps.push(ProviderStep {
            label: label(provider),
            namespace,
            from_version: version,
            ..Default::default()
        });
    }
    draft
}

fn find<'a>(draft: &mut Draft, site: &'a Site, Wanted { provider, version }: &Wanted) -> Option<&'a Provider> {
    let has_version =
        |it: &&Provider| version.as_ref().is_none_or(|wanted| parse_version(wanted) == parse_version(&it.version));
    let found = site.installed(provider).filter(has_version);
    if found.is_none() {
        let message = format!("the cluster lacks {} {}", provider.label(), version.as_deref().unwrap_or_default());
        draft.block(Code::ProviderMissing, message.trim_end().into(), "see `ferry providers list`");
    }
    found
}
