//! Whether a target can take a source's objects. No I/O.

use std::cmp::Ordering;

use ferry_api::inventory::{CompareClustersResponse, Fit, Inventory, KindVerdict, Provider, ProviderVerdict};
use ferry_api::types::ResourceKind;
use ferry_graph::{Code, Contract, Definition, Finding};

use crate::provider::{is_operated, is_pending, is_same, needed_version, parse_version, position, title};
use crate::validate::{LONGEST_STRIDE, accepts, core, validate_target};

/// What is known of one side.
pub(crate) struct Side {
    pub inventory: Inventory,
    /// The kinds of providers that the caller may not list. With any, the inventory is not whole.
    pub unlisted: Vec<String>,
    /// `None` for a backup.
    pub definitions: Option<Vec<Definition>>,
}

impl Side {
    pub fn recorded(inventory: Inventory) -> Self {
        Self { inventory, unlisted: Vec::new(), definitions: None }
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().flatten()
    }
}

pub(crate) fn compare(source: &Side, target: &Side, mut kinds: Vec<ResourceKind>) -> CompareClustersResponse {
    let mut findings: Vec<Finding> = contract_finding(source, target).into_iter().collect();

    let mut needed: Vec<&Provider> =
        source.inventory.providers.iter().filter(|it| needed_version(it).is_some()).collect();
    needed.sort_by_cached_key(|provider| position(provider));
    if needed.is_empty() && source.unlisted.is_empty() {
        findings.push(no_source_providers());
    }
    let mut providers = Vec::new();
    let mut unlisted = source.unlisted.clone();
    unlisted.extend(target.unlisted.iter().filter(|kind| !source.unlisted.contains(kind)).cloned());
    if unlisted.is_empty() {
        providers = needed.into_iter().map(|it| provider_verdict(it, &target.inventory.providers)).collect();
        findings.extend(providers.iter().filter_map(provider_finding));
    } else {
        let right = format!("list {} in all namespaces, on both sides", unlisted.join(", "));
        findings.push(Finding::unchecked("the providers' versions and instances", &right));
    }
    if target.unlisted.is_empty() {
        findings.extend(validate_target(&target.inventory));
    }

    if kinds.is_empty() {
        kinds = source.definitions().filter(|it| it.selectable).map(|it| (&*it.kind).into()).collect();
    }
    let kinds: Vec<KindVerdict> = kinds.into_iter().map(|kind| kind_verdict(kind, target)).collect();
    findings.extend(kinds.iter().filter_map(kind_finding));

    CompareClustersResponse {
        compatible: !findings.iter().any(Finding::blocks),
        source_contract: source.inventory.contract.clone(),
        target_contract: target.inventory.contract.clone(),
        providers,
        kinds,
        findings: findings.into_iter().map(Into::into).collect(),
    }
}

pub(crate) fn no_source_providers() -> Finding {
    let message = "the source records no providers, so their versions were not compared";
    Finding::warning(Code::NoProviders, message, "check that the target runs the same ones")
}

pub(crate) fn contracts_differ(source: &str, target: &str) -> Finding {
    let message = format!("the source has the contract {source} and the target {target}");
    Finding::blocker(Code::ContractDiffers, message, "upgrade Cluster API on the older side")
}

fn contract_finding(source: &Side, target: &Side) -> Option<Finding> {
    let ours = &source.inventory.contract;
    let theirs = &target.inventory.contract;
    if ours.is_empty() || ours == theirs {
        return None;
    }
    let finding = contracts_differ(ours, theirs);
    if !accepts(theirs, ours) {
        // No release before v1beta1 can be upgraded to from a backup, so its kinds alone decide.
        let is_of_old_backup = source.definitions.is_none() && Contract::of_version(ours).is_none();
        return Some(if is_of_old_backup { Finding { remedy: String::new(), ..finding.lenient() } } else { finding });
    }
    let converted = format!("{}, whose webhooks convert the objects; there is no way back", finding.message);
    version_skew(&source.inventory, &target.inventory).or(Some(Finding::warning(finding.code(), converted, "")))
}

/// Cluster API tests the conversion of its objects only over so many releases.
pub(crate) fn version_skew(source: &Inventory, target: &Inventory) -> Option<Finding> {
    let minor = |inventory| parse_version(needed_version(core(inventory)?)?).map(|version| version.minor);
    let (from, to) = minor(source).zip(minor(target)).filter(|(from, to)| *to > from + LONGEST_STRIDE)?;
    let message = format!(
        "the source has Cluster API v1.{from} and the target v1.{to}, more than {LONGEST_STRIDE} minor versions later"
    );
    Some(Finding::blocker(Code::VersionSkew, message, "go through a target with a version in between"))
}

fn provider_verdict(source: &Provider, candidates: &[Provider]) -> ProviderVerdict {
    let target = candidates.iter().filter(|it| is_same(it, source)).max_by_key(|it| parse_version(&it.version));
    let ours = needed_version(source).and_then(parse_version);
    let fit = match target.filter(|it| !is_pending(it)).map(|it| parse_version(&it.version).zip(ours)) {
        None => Fit::Missing,
        Some(None) => Fit::InvalidVersion,
        Some(Some((theirs, ours))) => match theirs.cmp(&ours) {
            Ordering::Less => Fit::Older,
            Ordering::Equal => Fit::Same,
            Ordering::Greater => Fit::Newer,
        },
    };
    ProviderVerdict { target: target.cloned(), source: Some(source.clone()), fit: fit.into() }
}

fn provider_finding(verdict: &ProviderVerdict) -> Option<Finding> {
    let source = verdict.source.as_ref()?;
    let target = verdict.target.as_ref();
    let title = title(source);
    let ours = needed_version(source)?;
    let theirs = target.map_or("", |target| &target.version);
    Some(match verdict.fit() {
        Fit::Same | Fit::Newer | Fit::Unspecified => return None,
        Fit::Missing if target.is_some() => Finding::blocker(
            Code::ProviderMissing,
            format!("the target's operator has not installed {title} yet"),
            "wait for it, or see the conditions of its object",
        ),
        Fit::Missing => Finding::blocker(
            Code::ProviderMissing,
            format!("the target lacks {title}"),
            format!("install {ours} or later there; `ferry providers plan` prints the command"),
        ),
        Fit::Older => Finding::blocker(
            Code::ProviderOlder,
            format!("the target has {title} at {theirs}, older than the source's {ours}"),
            if target.is_some_and(is_operated) {
                "raise spec.version in its object there; `ferry providers plan` prints the command"
            } else {
                "upgrade it there; `ferry providers plan` prints the command"
            },
        ),
        Fit::InvalidVersion => Finding::blocker(
            Code::ProviderVersionInvalid,
            format!("the versions {ours:?} and {theirs:?} of {title} are not both semantic versions"),
            "correct the version in its object",
        ),
    })
}

fn kind_verdict(kind: ResourceKind, target: &Side) -> KindVerdict {
    let known = target.definitions().find(|it| it.kind.group == kind.group && it.kind.name == kind.kind);
    let Some(known) = known else {
        return KindVerdict { kind: Some(kind), served: false, served_versions: Vec::new() };
    };
    KindVerdict {
        served: known.served.contains(&kind.version),
        kind: Some(ResourceKind { version: kind.version, ..(&*known.kind).into() }),
        served_versions: known.served.clone(),
    }
}

fn kind_finding(verdict: &KindVerdict) -> Option<Finding> {
    let ResourceKind { group, version, kind, .. } = verdict.kind.as_ref().filter(|_| !verdict.served)?;
    let message = match verdict.served_versions.as_slice() {
        [] => format!("the target has no CRD for {kind} in the group {group:?}"),
        versions => format!("the target serves {kind}.{group} at {}, but not at {version}", versions.join(", ")),
    };
    Some(Finding::blocker(Code::KindNotServed, message, "install or upgrade its provider on the target"))
}
