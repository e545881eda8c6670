//! Whether a target can take a source's objects. No I/O.

use std::cmp::Ordering;

use ferry_api::inventory::{CompareClustersResponse, Fit, Inventory, KindVerdict, Provider, ProviderVerdict};
use ferry_api::types::ResourceKind;
use ferry_graph::{Definition, Finding, Kind};
use semver::Version;

/// The order in which clusterctl lists providers.
const TYPES: [&str; 7] = [
    "CoreProvider",
    "BootstrapProvider",
    "ControlPlaneProvider",
    "InfrastructureProvider",
    "IPAMProvider",
    "RuntimeExtensionProvider",
    "AddonProvider",
];

/// What is known of one side.
pub(crate) struct Side {
    pub contract: String,
    /// `None` if the caller may not list them.
    pub providers: Option<Vec<Provider>>,
    /// `None` for a backup.
    pub definitions: Option<Vec<Definition>>,
}

impl Side {
    pub fn recorded(Inventory { contract, providers }: Inventory) -> Self {
        Self { contract, providers: Some(providers), definitions: None }
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().flatten()
    }
}

/// Sorts providers by type, then name.
pub(crate) fn position(provider: &Provider) -> String {
    let rank = TYPES.iter().position(|name| *name == provider.r#type).unwrap_or(TYPES.len());
    format!("{rank} {} {} {} {}", provider.r#type, provider.name, provider.namespace, provider.version)
}

pub(crate) fn compare(source: &Side, target: &Side, mut kinds: Vec<ResourceKind>) -> CompareClustersResponse {
    let mut findings: Vec<Finding> = contract_finding(source, target).into_iter().collect();

    let mut providers = Vec::new();
    if let (Some(ours), Some(theirs)) = (&source.providers, &target.providers) {
        let mut ours = ours.clone();
        ours.sort_by_cached_key(position);
        providers = ours.into_iter().map(|provider| provider_verdict(provider, theirs)).collect();
        findings.extend(providers.iter().filter_map(provider_finding));
        if providers.is_empty() {
            let message = "the source records no providers, so their versions were not compared";
            findings.push(Finding::warning("NO_PROVIDERS", message, "check that the target runs the same ones"));
        }
    } else {
        let right = format!("list {} in all namespaces, on both sides", Kind::provider());
        findings.push(Finding::unchecked("the providers' versions", &right));
    }

    if kinds.is_empty() {
        kinds = source.definitions().filter(|it| it.selectable).map(|it| (&*it.kind).into()).collect();
    }
    let kinds: Vec<KindVerdict> = kinds.into_iter().map(|kind| kind_verdict(kind, target)).collect();
    findings.extend(kinds.iter().filter_map(kind_finding));

    CompareClustersResponse {
        compatible: !findings.iter().any(Finding::blocks),
        source_contract: source.contract.clone(),
        target_contract: target.contract.clone(),
        providers,
        kinds,
        findings: findings.into_iter().map(Into::into).collect(),
    }
}

fn contract_finding(source: &Side, target: &Side) -> Option<Finding> {
    if source.contract.is_empty() || source.contract == target.contract {
        return None;
    }
    let message = format!("the source has the contract {} and the target {}", source.contract, target.contract);
    let finding = Finding::blocker("CONTRACT_DIFFERS", message, "upgrade Cluster API on the older side");
    // A backup cannot be upgraded, and a target that still serves its versions converts them.
    Some(if source.definitions.is_none() { Finding { remedy: String::new(), ..finding.lenient() } } else { finding })
}

fn version(provider: &Provider) -> Option<Version> {
    provider.version.strip_prefix('v').unwrap_or(&provider.version).parse().ok()
}

fn provider_verdict(source: Provider, candidates: &[Provider]) -> ProviderVerdict {
    let same = candidates.iter().filter(|other| other.name == source.name && other.r#type == source.r#type);
    let target = same.max_by_key(|other| version(other));
    let fit = match target.map(|target| version(target).zip(version(&source))) {
        None => Fit::Missing,
        Some(None) => Fit::InvalidVersion,
        Some(Some((theirs, ours))) => match theirs.cmp_precedence(&ours) {
            Ordering::Less => Fit::Older,
            Ordering::Equal => Fit::Same,
            Ordering::Greater => Fit::Newer,
        },
    };
    ProviderVerdict { target: target.cloned(), source: Some(source), fit: fit.into() }
}

fn provider_finding(verdict: &ProviderVerdict) -> Option<Finding> {
    let Provider { name, r#type: sort, version: ours, .. } = verdict.source.as_ref()?;
    let theirs = verdict.target.as_ref().map_or("", |target| &target.version);
    Some(match verdict.fit() {
        Fit::Same | Fit::Newer | Fit::Unspecified => return None,
        Fit::Missing => Finding::blocker(
            "PROVIDER_MISSING",
            format!("the target lacks the {sort} {name}"),
            format!("install {ours} or later there, with `clusterctl init`"),
        ),
        Fit::Older => Finding::blocker(
            "PROVIDER_OLDER",
            format!("the target has the {sort} {name} at {theirs}, older than the source's {ours}"),
            "upgrade it there, with `clusterctl upgrade apply`",
        ),
        Fit::InvalidVersion => Finding::blocker(
            "PROVIDER_VERSION_INVALID",
            format!("the versions {ours:?} and {theirs:?} of the {sort} {name} are not both semantic versions"),
            "correct the version in its Provider object",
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
    Some(Finding::blocker("KIND_NOT_SERVED", message, "install or upgrade its provider on the target"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(name: &str, sort: &str, version: &str) -> Provider {
        Provider { name: name.into(), r#type: sort.into(), version: version.into(), namespace: "any".into() }
    }

    fn side(contract: &str, providers: Vec<Provider>) -> Side {
        let machines = Kind::namespaced("cluster.x-k8s.io", contract, "Machine", "machines");
        let definitions = Some(vec![Definition::built_in(machines, true)]);
        Side { contract: contract.into(), providers: Some(providers), definitions }
    }

    fn reasons(response: &CompareClustersResponse) -> Vec<&str> {
        response.findings.iter().map(|finding| finding.reason.as_str()).collect()
    }

    #[test]
    fn versions_compare_by_semantic_precedence() {
        for (ours, theirs, fit) in [
            ("v1.13.0", vec!["v1.13.0"], Fit::Same),
            ("v1.13.0+build.2", vec!["1.13.0+build.1"], Fit::Same),
            ("v1.9.0", vec!["v1.10.0"], Fit::Newer),
            ("v1.13.0", vec!["v1.13.0-rc.1"], Fit::Older),
            ("v1.13.0-rc.2", vec!["v1.13.0-rc.10"], Fit::Newer),
            ("v1.13.0", vec!["v1.12.0", "v1.14.0", "latest"], Fit::Newer),
            ("v1.13.0", vec!["latest"], Fit::InvalidVersion),
            ("v1.13.0", vec![], Fit::Missing),
        ] {
            let candidates: Vec<_> = theirs.iter().map(|version| provider("aws", TYPES[3], version)).collect();
            assert_eq!(provider_verdict(provider("aws", TYPES[3], ours), &candidates).fit(), fit, "{ours} {theirs:?}");
        }
    }

    #[test]
    fn every_provider_gets_a_verdict_and_a_name_does_not_match_across_types() {
        let kubeadm = |sort| provider("kubeadm", sort, "v1.13.0");
        let source = side("v1beta2", vec![provider("aws", TYPES[3], "v2.0.0"), kubeadm(TYPES[2]), kubeadm(TYPES[1])]);
        let target = side("v1beta2", vec![provider("aws", TYPES[3], "v1.0.0"), kubeadm(TYPES[1])]);
        let response = compare(&source, &target, Vec::new());
        let fits: Vec<Fit> = response.providers.iter().map(ProviderVerdict::fit).collect();
        assert_eq!(fits, [Fit::Same, Fit::Missing, Fit::Older]);
        assert_eq!(reasons(&response), ["PROVIDER_MISSING", "PROVIDER_OLDER"]);
        assert!(!response.compatible);
    }

    #[test]
    fn another_contract_blocks_a_cluster_but_not_a_backup() {
        let target = side("v1beta2", Vec::new());
        let response = compare(&side("v1beta1", Vec::new()), &target, Vec::new());
        assert_eq!(reasons(&response), ["CONTRACT_DIFFERS", "NO_PROVIDERS", "KIND_NOT_SERVED"]);
        let backup = Side::recorded(Inventory { contract: "v1beta1".into(), providers: Vec::new() });
        assert!(compare(&backup, &target, Vec::new()).compatible);
    }

    #[test]
    fn providers_that_cannot_be_listed_are_a_warning() {
        let source = side("v1beta2", vec![provider("aws", TYPES[3], "v2.0.0")]);
        let response = compare(&source, &Side { providers: None, ..side("v1beta2", Vec::new()) }, Vec::new());
        assert_eq!((response.compatible, reasons(&response)), (true, vec!["CHECK_SKIPPED"]));
    }
}
