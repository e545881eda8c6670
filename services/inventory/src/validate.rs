//! Cluster API's rules for a management cluster: one core provider, one instance of each provider, all namespaces
//! watched, one contract. No I/O.

use std::collections::BTreeMap;

use ferry_api::inventory::{Inventory, Provider};
use ferry_graph::{Code, Contract, Finding};

use crate::provider::{is_core, is_operated, is_pending, parse_version, title};

/// From v1.10 on, Cluster API's own providers may rise by at most this many minor versions at once.
pub(crate) const LONGEST_STRIDE: u64 = 3;

/// Whether a core provider of one contract works with a provider of another. v1beta2 still takes v1beta1.
pub(crate) fn accepts(core: &str, provider: &str) -> bool {
    core == provider || (core, provider) == ("v1beta2", "v1beta1")
}

/// The core provider, if there is exactly one.
pub(crate) fn core(inventory: &Inventory) -> Option<&Provider> {
    let mut cores = inventory.providers.iter().filter(|it| is_core(it));
    cores.next().filter(|_| cores.next().is_none())
}

/// The contract that all providers must fit: the core provider's, or else the one that Clusters are stored in.
pub(crate) fn contract(inventory: &Inventory) -> &str {
    core(inventory).map(|core| core.contract.as_str()).filter(|it| !it.is_empty()).unwrap_or(&inventory.contract)
}

/// Every broken rule as a blocker, and what could not be checked as warnings.
pub(crate) fn validate(inventory: &Inventory) -> Vec<Finding> {
    let mut findings = instances(inventory);
    findings.extend(contracts(inventory));
    findings.extend(unsupported(contract(inventory)));
    findings.extend(inventory.providers.iter().filter_map(doubt));
    findings
}

/// What a move or a restore must know of its target. Doubts about providers that the source does not need are left out.
pub(crate) fn validate_target(target: &Inventory) -> Vec<Finding> {
    if target.providers.is_empty() {
        // A chart can install Cluster API and record nothing. The comparison blocks if the source needs a provider.
        let message = "the target records no providers, so they were not validated";
        let unknown = Finding::warning(Code::NoProviders, message, "check that it runs one instance of each");
        return unsupported(&target.contract).into_iter().chain([unknown]).collect();
    }
    let on_target = |it: Finding| Finding { message: format!("on the target, {}", it.message), ..it };
    validate(target).into_iter().filter(Finding::blocks).map(on_target).collect()
}

/// The rules that no change of versions can mend.
pub(crate) fn instances(inventory: &Inventory) -> Vec<Finding> {
    let mut groups: BTreeMap<_, Vec<&Provider>> = BTreeMap::new();
    for provider in &inventory.providers {
        groups.entry((&provider.r#type, &provider.name)).or_default().push(provider);
    }
    let cores: Vec<&Provider> = inventory.providers.iter().filter(|it| is_core(it)).collect();
    let mut findings = Vec::from_iter(match cores.len() {
        0 => Some(Finding::blocker(Code::NoCoreProvider, "no core provider is recorded", "install cluster-api")),
        1 => None,
        count => Some(Finding::blocker(
            Code::SeveralCoreProviders,
            format!("there are {count} core providers: {}", places(&cores)),
            "keep one; a cluster has one management group",
        )),
    });
    for group in groups.values().filter(|group| group.len() > 1 && !is_core(group[0])) {
        findings.push(Finding::blocker(
            Code::ProviderDuplicated,
            format!("{} has {} instances: {}", title(group[0]), group.len(), places(group)),
            "keep one, and give each tenant an identity of its own",
        ));
    }
    for provider in inventory.providers.iter().filter(|it| !it.watched_namespace.is_empty()) {
        let Provider { namespace, watched_namespace, .. } = provider;
        findings.push(Finding::blocker(
            Code::ProviderRestricted,
            format!("{} in {namespace} watches only the namespace {watched_namespace}", title(provider)),
            if is_operated(provider) {
                "remove spec.manager.cacheNamespace from its object"
            } else {
                "install it again, watching all namespaces"
            },
        ));
    }
    findings
}

/// "aws v2.0.0 in capa-system (clusterctl), …".
pub(crate) fn places(instances: &[&Provider]) -> String {
    const SHOWN: usize = 10;
    let place = |it: &&Provider| {
        let version = if it.version.is_empty() { "not installed" } else { &it.version };
        let origin = if is_operated(it) { "operator" } else { "clusterctl" };
        match it.namespace.as_str() {
            "" => format!("{} {version} (to be installed)", it.name),
            namespace => format!("{} {version} in {namespace} ({origin})", it.name),
        }
    };
    let rest = (instances.len() > SHOWN).then(|| format!("and {} more", instances.len() - SHOWN));
    instances.iter().take(SHOWN).map(place).chain(rest).collect::<Vec<_>>().join(", ")
}

pub(crate) fn contracts(inventory: &Inventory) -> Vec<Finding> {
    let cluster = contract(inventory);
    let known = inventory.providers.iter().filter(|it| !it.contract.is_empty() && !cluster.is_empty());
    let finding = |provider: &Provider| {
        let Provider { version, contract, .. } = provider;
        Finding::blocker(
            Code::ProviderContractDiffers,
            format!("{} {version} has the contract {contract}, and the core provider {cluster}", title(provider)),
            format!("use a version of it for {cluster}"),
        )
    };
    known.filter(|it| !accepts(cluster, &it.contract)).map(finding).collect()
}

pub(crate) fn unsupported(contract: &str) -> Option<Finding> {
    (!contract.is_empty() && Contract::of_version(contract).is_none()).then(|| {
        let message = format!("the contract is {contract}, and Ferry moves objects of v1beta1 and v1beta2");
        Finding::blocker(Code::ContractUnsupported, message, "use a release of Cluster API with one of those")
    })
}

pub(crate) fn doubt(provider: &Provider) -> Option<Finding> {
    let title = title(provider);
    if is_pending(provider) {
        let message = format!("the operator has not installed {title} yet");
        Some(Finding::warning(Code::ProviderPending, message, "see the conditions of its object"))
    } else if parse_version(&provider.version).is_none() {
        let message = format!("the version {:?} of {title} is not a semantic version", provider.version);
        Some(Finding::warning(Code::ProviderVersionInvalid, message, "correct the version in its object"))
    } else if provider.contract.is_empty() {
        let message = format!("the contract of {title} {} is unknown", provider.version);
        Some(Finding::warning(Code::ContractUnknown, message, "give its metadata.yaml, with --repository"))
    } else {
        None
    }
}
