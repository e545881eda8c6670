//! Tables for the rules, and the shorthand that they are written in.

mod comparison;
mod entries;
mod plans;
mod requests;
mod rules;

use ferry_api::inventory::{Inventory, Provider, ProviderOrigin, ProviderReleases};
use ferry_api::types::{Finding, Severity};

use crate::ProviderType;
use crate::repository::Repository;

const CORE: &str = "cluster-api v1.13.0";

/// A label and a version (`-` for none), then `operator` and any of `in=`, `watches=`, `contract=` and `wants=`.
fn provider(text: &str) -> Provider {
    let words: Vec<&str> = text.split_whitespace().collect();
    let option = |key| words.iter().find_map(|word| word.strip_prefix(key)).map(str::to_owned);
    let (sort, name) = ProviderType::of_label(words[0]);
    Provider {
        name: name.into(),
        r#type: sort.name.into(),
        version: words[1].trim_start_matches('-').into(),
        namespace: option("in=").unwrap_or_else(|| format!("{name}-system")),
        origin: if words.contains(&"operator") { ProviderOrigin::Operator } else { ProviderOrigin::Clusterctl }.into(),
        watched_namespace: option("watches=").unwrap_or_default(),
        contract: option("contract=").unwrap_or_default(),
        requested_version: option("wants=").unwrap_or_default(),
    }
}

fn inventory(contract: &str, providers: &[&str]) -> Inventory {
    Inventory { contract: contract.into(), providers: providers.iter().copied().map(provider).collect() }
}

/// `series` has the major version, the range of minor versions and their contract.
fn releases(label: &str, versions: &str, series: &[(u64, std::ops::RangeInclusive<u64>, &str)]) -> ProviderReleases {
    let mut metadata_yaml = "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nreleaseSeries:\n".to_owned();
    for (major, minors, contract) in series {
        for minor in minors.clone().rev() {
            metadata_yaml += &format!("- {{major: {major}, minor: {minor}, contract: {contract}}}\n");
        }
    }
    let (sort, name) = ProviderType::of_label(label);
    let versions = versions.split_whitespace().map(Into::into).collect();
    ProviderReleases { name: name.into(), r#type: sort.name.into(), versions, metadata_yaml }
}

fn repository() -> Repository {
    let versions = "v1.14.1 v0.4.8 v1.9.0 v1.10.0 v1.10.4 v1.11.0 v1.13.0-rc.1 v1.13.0 v1.13.2 v1.15.0-beta.0";
    let series = [(0, 3..=3, "v1alpha3"), (0, 4..=4, "v1alpha4"), (1, 0..=10, "v1beta1"), (1, 11..=15, "v1beta2")];
    let aws = [(0, 6..=6, "v1alpha3"), (0, 7..=7, "v1alpha4"), (2, 0..=9, "v1beta1"), (2, 10..=11, "v1beta2")];
    Repository::parse(&[
        releases("cluster-api", versions, &series),
        releases("bootstrap-kubeadm", versions, &series),
        releases("infrastructure-aws", "v0.7.4 v2.8.0 v2.9.1 v2.10.0 v2.11.0-rc.2 v2.11.0-rc.10", &aws),
        releases("infrastructure-retired", "v0.1.0 v0.1.1", &[(0, 1..=1, "v1alpha4")]),
        releases("ipam-young", "v0.1.0-alpha.2 v0.1.0-alpha.10", &[(0, 1..=1, "v1beta2")]),
        releases("addon-sloppy", "v0.1.0 v0.2.0", &[(0, 1..=1, "v1beta1")]),
    ])
    .unwrap()
}

/// The reasons, with a question mark after each warning.
fn reasons(findings: &[Finding]) -> String {
    let reason = |it: &Finding| it.reason.clone() + if it.severity() == Severity::Warning { "?" } else { "" };
    findings.iter().map(reason).collect::<Vec<_>>().join(" ")
}
