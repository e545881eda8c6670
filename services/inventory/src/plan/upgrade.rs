//! The one upgrade plan of a cluster: every provider at its latest release, under one contract.

use ferry_api::inventory::{Inventory, PlanProvidersResponse, Provider};
use ferry_graph::{Code, Finding};

use super::{Draft, fits};
use crate::provider::{is_core, title};
use crate::repository::{Release, Repository};
use crate::validate::contract;

/// Without a `wanted` contract, the plan goes to the next one if every provider can follow.
pub(crate) fn upgrade(cluster: Inventory, repository: &Repository, wanted: Option<&str>) -> PlanProvidersResponse {
    let mut draft = Draft::new(cluster, repository);
    if !draft.is_blocked() {
        draft.require_series();
    }
    if draft.is_blocked() {
        return draft.finish();
    }
    let goal = wanted.map_or_else(|| best_contract(&mut draft), str::to_owned);
    for provider in &draft.before.providers.clone() {
        let release = latest(&draft, provider, &goal);
        let is_wanted = |it: &&Release| it.is_stable() && wanted.is_none_or(|goal| fits(provider, &it.contract, goal));
        let furthest = draft.later(provider).iter().rfind(is_wanted).filter(|it| !draft.reaches(provider, it));
        if release.is_none() && is_core(provider) && !draft.can_stay(provider, &goal) {
            let message = format!("one upgrade takes {} to no release with the contract {goal}", title(provider));
            draft.findings.push(Finding::blocker(Code::NoVersionFits, message, "add releases, or drop --contract"));
        } else if repository.releases(provider).is_empty() {
            let message = format!("the repository has no release of {}, so it stays as it is", title(provider));
            draft.findings.push(Finding::warning(Code::NoReleases, message, "add its releases"));
        } else if let Some(furthest) = furthest {
            draft.warn_of_steps(provider, furthest);
        }
        draft.choose(provider, release.cloned());
    }
    draft.finish()
}

/// As in clusterctl, an upgrade never goes to a pre-release.
fn latest<'a>(draft: &Draft<'a>, provider: &Provider, contract: &str) -> Option<&'a Release> {
    let suits = |it: &&Release| it.is_stable() && fits(provider, &it.contract, contract) && draft.reaches(provider, it);
    draft.later(provider).iter().rfind(suits)
}

fn best_contract(draft: &mut Draft<'_>) -> String {
    let present = contract(&draft.before).to_owned();
    let Some(next) = draft.next_contract() else { return present };
    let lags = |it: &&Provider| !draft.can_stay(it, next) && latest(draft, it, next).is_none();
    let lagging: Vec<&Provider> = draft.before.providers.iter().filter(lags).collect();
    if lagging.is_empty() {
        return next.to_owned();
    }
    if !lagging.iter().copied().any(is_core) {
        let names = lagging.into_iter().map(title).collect::<Vec<_>>().join(", ");
        let message = format!("the cluster stays at {present}, as there is no release for {next} of {names}");
        draft.findings.push(Finding::warning(Code::ContractHeldBack, message, "add such releases"));
    }
    present
}
