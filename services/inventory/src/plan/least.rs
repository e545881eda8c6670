//! The least that a target needs before it can take a source's objects.

use std::cmp::Reverse;

use ferry_api::inventory::{Action, Inventory, PlanProvidersResponse, Provider, ProviderOrigin};
use ferry_graph::{Code, Finding};

use super::{Draft, baseline, fits};
use crate::compare::{contracts_differ, no_source_providers, version_skew};
use crate::provider::{is_core, is_same, needed_version, parse_version, title};
use crate::repository::{Release, Repository};
use crate::validate::{accepts, contract, core};

pub(crate) fn least(
    source: Inventory,
    target: Inventory,
    repository: &Repository,
    installer: ProviderOrigin,
) -> PlanProvidersResponse {
    let source = repository.annotate(source);
    let mut draft = Draft::new(target, repository);
    let needs = needs(&source, &mut draft.findings);
    let is_missing = |need: &&Need| !draft.before.providers.iter().any(|it| is_same(it, &need.provider));
    let missing: Vec<&Need> = needs.iter().filter(is_missing).collect();
    if missing.iter().any(|need| is_core(&need.provider)) {
        draft.findings.retain(|finding| finding.code() != Code::NoCoreProvider);
        draft.findings.extend(core(&draft.before).map(|other| {
            let message = format!("the target has another core provider, {}", other.name);
            Finding::blocker(Code::SeveralCoreProviders, message, "use the same one on both sides")
        }));
    }
    if draft.is_blocked() {
        return draft.finish();
    }

    if draft.before.providers.is_empty() && !draft.before.contract.is_empty() {
        let message = "the target has Cluster API, but records no providers";
        let remedy = "if a chart installed them, use that in place of these commands";
        draft.findings.push(Finding::warning(Code::NoProviders, message, remedy));
    }

    // Objects can go up a contract, but not down.
    let (ours, theirs) = (contract(&source), contract(&draft.before).to_owned());
    let is_upward = ours != theirs && accepts(&theirs, ours);
    let goal = if is_upward { &theirs } else { ours };
    draft.findings.extend(version_skew(&source, &draft.before).filter(|_| is_upward));
    for provider in &draft.before.providers.clone() {
        let need = needs.iter().find(|need| is_same(&need.provider, provider));
        raise(&mut draft, provider, need, goal);
    }
    for need in missing {
        match need.lowest(repository, goal) {
            Some(release) => {
                let Provider { name, r#type, namespace, .. } = need.provider.clone();
                // clusterctl has its own namespace for each provider; the operator must be given one.
                let namespace = if installer == ProviderOrigin::Operator { namespace } else { String::new() };
                let provider = Provider { name, r#type, namespace, origin: installer.into(), ..Provider::default() };
                draft.findings.extend(need.assumption(repository));
                draft.choices.push((Action::Install, provider, Some(release)));
            }
            None => draft.findings.push(need.unmet(goal)),
        }
    }
    if draft.choices.iter().any(|(action, ..)| *action == Action::Upgrade) {
        draft.require_series();
    }
    draft.finish()
}

/// Takes an installed provider as far as the source or the contract demands, and no further.
fn raise(draft: &mut Draft<'_>, provider: &Provider, need: Option<&Need>, goal: &str) {
    let Some(need) = need.filter(|need| baseline(provider).is_none_or(|it| it < need.release.version)) else {
        let mut release = None;
        if !draft.can_stay(provider, goal) {
            let suits = |it: &&Release| it.is_stable() && fits(provider, &it.contract, goal);
            release = draft.later(provider).iter().find(suits).filter(|it| draft.reaches(provider, it)).cloned();
            if release.is_none() && is_core(provider) {
                draft.findings.push(contracts_differ(goal, contract(&draft.before)));
            }
        }
        return draft.choose(provider, release);
    };
    if baseline(provider).is_none() {
        let message = format!("the target has {} at no semantic version", title(provider));
        let remedy = "correct the version in its object, or wait for the operator to install it";
        return draft.findings.push(Finding::blocker(Code::ProviderVersionInvalid, message, remedy));
    }
    let Some(release) = need.lowest(draft.repository, goal) else {
        return draft.findings.push(need.unmet(goal));
    };
    draft.findings.extend(need.assumption(draft.repository));
    if draft.reaches(provider, &release) {
        return draft.choose(provider, Some(release));
    }
    match draft.later(provider).iter().rfind(|it| it.is_stable() && draft.reaches(provider, it)) {
        Some(halfway) => {
            draft.warn_of_steps(provider, &release);
            draft.choose(provider, Some(halfway.clone()));
        }
        None => {
            let title = title(provider);
            let from = &provider.version;
            let message = format!("one upgrade cannot take {title} from {from} to {}", release.tag);
            draft.findings.push(Finding::blocker(Code::NoVersionFits, message, "add a release between the two"));
        }
    }
}

/// A provider of the source, with the release that the source runs.
struct Need {
    provider: Provider,
    release: Release,
}

impl Need {
    /// The oldest release that would do. Pre-releases count only if the source runs one.
    fn lowest(&self, repository: &Repository, contract: &str) -> Option<Release> {
        let releases = repository.releases(&self.provider);
        if releases.is_empty() {
            return Some(self.release.clone());
        }
        let is_enough = |it: &&Release| it.version >= self.release.version;
        let mut enough = releases.iter().filter(is_enough).filter(|it| it.is_stable() || !self.release.is_stable());
        enough.find(|it| fits(&self.provider, &it.contract, contract)).cloned()
    }

    fn assumption(&self, repository: &Repository) -> Option<Finding> {
        repository.releases(&self.provider).is_empty().then(|| {
            let title = title(&self.provider);
            let tag = &self.release.tag;
            let message = format!("no release of {title} was given, so the plan takes the source's {tag}");
            Finding::warning(Code::NoReleases, message, "check that it can still be installed")
        })
    }

    fn unmet(&self, contract: &str) -> Finding {
        let title = title(&self.provider);
        let tag = &self.release.tag;
        let message = format!("the repository has no release of {title} at {tag} or later for the contract {contract}");
        Finding::blocker(Code::NoVersionFits, message, "add one there")
    }
}

/// Each of the source's providers once, at the latest version of its instances.
fn needs(source: &Inventory, findings: &mut Vec<Finding>) -> Vec<Need> {
    let mut needs = Vec::new();
    for (provider, tag) in source.providers.iter().filter_map(|it| Some((it, needed_version(it)?))) {
        let Some(version) = parse_version(tag) else {
            let message = format!("the source has {} at {tag:?}, which is no semantic version", title(provider));
            findings.push(Finding::blocker(Code::ProviderVersionInvalid, message, "correct the version in its object"));
            continue;
        };
        let release = Release { tag: tag.into(), version, contract: provider.contract.clone() };
        needs.push(Need { provider: provider.clone(), release });
    }
    if source.providers.iter().all(|it| needed_version(it).is_none()) {
        findings.push(no_source_providers());
    }
    needs.sort_by_cached_key(|Need { provider, release }| {
        (provider.r#type.clone(), provider.name.clone(), Reverse(release.version.clone()))
    });
    needs.dedup_by(|later, kept| is_same(&later.provider, &kept.provider));
    needs
}
