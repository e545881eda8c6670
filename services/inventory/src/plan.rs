//! Plans: which providers to install or upgrade, and to which versions. No I/O.

mod commands;
mod least;
mod named;
mod upgrade;

use ferry_api::inventory::{Action, Inventory, PlanProvidersResponse, Provider, ProviderOrigin, Step};
use ferry_graph::{Code, Finding};
use semver::Version;

pub(crate) use self::{least::least, named::named, upgrade::upgrade};
use crate::provider::{ProviderType, is_core, is_operated, is_plain_name, parse_version, position, title};
use crate::repository::{Release, Repository};
use crate::simulate::unlisted;
use crate::validate::{LONGEST_STRIDE, accepts, contract, contracts, core, doubt, instances, unsupported};

const STRIDE_LIMITED_FROM: Version = Version::new(1, 10, 0);

/// What would install a provider on this cluster. Beside the operator's core provider, `clusterctl init` would add
/// a second one.
pub(crate) fn installer(cluster: &Inventory, has_operator: bool) -> ProviderOrigin {
    if core(cluster).map_or(has_operator, is_operated) { ProviderOrigin::Operator } else { ProviderOrigin::Clusterctl }
}

/// The version to plan from. The operator may be on its way to a later one, which a plan must not take back.
fn baseline(provider: &Provider) -> Option<Version> {
    parse_version(&provider.version).max(parse_version(&provider.requested_version))
}

/// Whether a version of this provider, with the contract `own`, belongs in a cluster with that contract.
fn fits(provider: &Provider, own: &str, cluster: &str) -> bool {
    if is_core(provider) { own == cluster } else { accepts(cluster, own) }
}

/// A plan in the making.
struct Draft<'a> {
    repository: &'a Repository,
    before: Inventory,
    /// Each provider, and the release that it goes to.
    choices: Vec<(Action, Provider, Option<Release>)>,
    findings: Vec<Finding>,
}

impl<'a> Draft<'a> {
    fn new(cluster: Inventory, repository: &'a Repository) -> Self {
        let before = repository.annotate(cluster);
        Self { repository, findings: instances(&before), before, choices: Vec::new() }
    }

    fn is_blocked(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    /// The contract that follows the cluster's, by the core provider's metadata.
    fn next_contract(&self) -> Option<&'a str> {
        self.repository.offer(core(&self.before)?)?.metadata.contract_after(contract(&self.before))
    }

    /// Whether the provider can stay as it is under a contract. One of unknown contract is taken to have the cluster's.
    fn can_stay(&self, provider: &Provider, cluster: &str) -> bool {
        fits(provider, if provider.contract.is_empty() { contract(&self.before) } else { &provider.contract }, cluster)
    }

    /// An installed provider's later releases, oldest first.
    fn later(&self, provider: &Provider) -> &'a [Release] {
        let releases = self.repository.releases(provider);
        baseline(provider).map_or(&[], |from| &releases[releases.partition_point(|it| it.version <= from)..])
    }

    /// Whether one upgrade can take an installed provider to that release.
    fn reaches(&self, provider: &Provider, release: &Release) -> bool {
        let has_kubeadm = [ProviderType::BOOTSTRAP.name, ProviderType::CONTROL_PLANE.name].contains(&&*provider.r#type);
        let is_limited = is_core(provider) || (has_kubeadm && provider.name == "kubeadm");
        let from = parse_version(&provider.version).filter(|from| is_limited && *from >= STRIDE_LIMITED_FROM);
        let is_near = from.is_none_or(|from| release.version.minor.saturating_sub(from.minor) <= LONGEST_STRIDE);
        let is_next = self.next_contract() == Some(&release.contract);
        is_near && (!is_core(provider) || is_next || accepts(&release.contract, contract(&self.before)))
    }

    /// Upgrades an installed provider to a release, or keeps it.
    fn choose(&mut self, provider: &Provider, release: Option<Release>) {
        let action = if release.is_some() { Action::Upgrade } else { Action::Keep };
        self.choices.push((action, provider.clone(), release));
    }

    fn warn_of_steps(&mut self, provider: &Provider, goal: &Release) {
        let message = format!("one upgrade cannot take {} from {} to {}", title(provider), provider.version, goal.tag);
        self.findings.push(Finding::warning(Code::UpgradeInSteps, message, "carry this plan out, then plan again"));
    }

    /// clusterctl upgrades nothing while any provider's present or later version is in no release series.
    fn require_series(&mut self) {
        for provider in &self.before.providers {
            let Some(offer) = self.repository.offer(provider) else { continue };
            let present = parse_version(&provider.version).filter(|it| offer.metadata.contract_of(it).is_none());
            let later = self.later(provider).iter().find(|it| it.contract.is_empty());
            let version = present.map(|_| &provider.version).or(later.map(|it| &it.tag));
            self.findings.extend(version.map(|version| unlisted(provider, version)));
        }
    }

    /// Checks the cluster as the plan would leave it, and adds the commands if nothing blocks.
    fn finish(mut self) -> PlanProvidersResponse {
        self.choices.sort_by_cached_key(|(_, provider, _)| position(provider));
        let mut steps = Vec::new();
        let mut providers = Vec::new();
        for (action, provider, release) in self.choices {
            let (version, contract) = release.map(|it| (it.tag, it.contract)).unwrap_or_default();
            if action == Action::Keep {
                self.findings.extend(doubt(&provider).filter(|it| it.code() != Code::ContractUnknown));
                providers.push(provider.clone());
            } else {
                self.findings.extend(unnameable(&provider));
                providers.push(Provider { version: version.clone(), contract, ..provider.clone() });
            }
            steps.push(Step { action: action.into(), provider: Some(provider), version });
        }
        let after = Inventory { providers, contract: self.before.contract };
        self.findings.extend(contracts(&after));
        self.findings.extend(unsupported(contract(&after)).map(Finding::lenient));

        let feasible = !self.findings.iter().any(Finding::blocks);
        let (commands, by_hand) = if feasible { commands::commands(&steps) } else { Default::default() };
        let findings = self.findings.into_iter().chain(by_hand).map(Into::into).collect();
        PlanProvidersResponse { feasible, contract: contract(&after).into(), steps, commands, findings }
    }
}

/// Names come from objects that anyone may have written, and go into commands.
fn unnameable(provider: &Provider) -> Option<Finding> {
    let is_typed = ProviderType::ALL.iter().any(|it| it.name == provider.r#type);
    (!is_typed || !is_plain_name(&provider.name)).then(|| {
        let message = format!("no command can name the {:?} {:?}", provider.r#type, provider.name);
        Finding::blocker(Code::ProviderNameInvalid, message, "correct the name and type in its object")
    })
}
