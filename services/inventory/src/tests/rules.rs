//! Validation, look-up and the simulated install.

use ferry_api::inventory::Install;

use super::*;
use crate::look_up;
use crate::simulate::{Wanted, simulate};
use crate::validate::validate;

const OLD_CLUSTER: [&str; 4] = [
    "cluster-api v0.3.25 in=capi-a watches=a",
    "cluster-api v0.3.20 in=capi-b watches=b",
    "infrastructure-aws v0.6.0 in=capa-a watches=a",
    "infrastructure-aws v0.6.0 in=capa-b",
];

fn validated(contract: &str, providers: &[&str]) -> Vec<Finding> {
    validate(&repository().annotate(inventory(contract, providers))).into_iter().map(Into::into).collect()
}

#[test]
fn each_rule_has_its_finding() {
    let aws = "infrastructure-aws v2.10.0";
    for (contract, providers, expected) in [
        ("v1beta2", &[CORE, aws][..], ""),
        ("v1beta2", &["cluster-api v1.13.0-rc.1 operator", "infrastructure-aws v2.11.0-rc.2"], ""),
        ("v1beta2", &[CORE, "bootstrap-kubeadm v1.13.0", "control-plane-kubeadm v1.13.0 contract=v1beta2"], ""),
        ("", &[], "NO_CORE_PROVIDER"),
        ("v1beta2", &[aws], "NO_CORE_PROVIDER"),
        ("v1beta2", &[CORE, "fork v1.0.0 contract=v1beta2"], "SEVERAL_CORE_PROVIDERS"),
        ("v1beta2", &[CORE, aws, "infrastructure-aws v2.9.1 operator in=other"], "PROVIDER_DUPLICATED"),
        ("v1beta2", &[CORE, "infrastructure-aws v2.10.0 operator watches=a"], "PROVIDER_RESTRICTED"),
        ("v1beta2", &[CORE, "infrastructure-aws v2.8.0"], ""),
        ("v1beta1", &["cluster-api v1.10.0", aws], "PROVIDER_CONTRACT_DIFFERS"),
        ("v1beta2", &[CORE, "infrastructure-retired v0.1.0 contract=v1beta2"], "PROVIDER_CONTRACT_DIFFERS"),
        ("v1beta2", &[CORE, "addon-helm v0.1.0 operator contract=v1alpha4"], "PROVIDER_CONTRACT_DIFFERS"),
        ("v1beta2", &[CORE, "addon-helm v0.1.0"], "CONTRACT_UNKNOWN?"),
        ("v1beta2", &[CORE, "addon-helm - operator wants=v0.1.0"], "PROVIDER_PENDING?"),
        ("v1beta2", &[CORE, "addon-helm latest"], "PROVIDER_VERSION_INVALID?"),
    ] {
        assert_eq!(reasons(&validated(contract, providers)), expected, "{providers:?}");
    }
}

#[test]
fn an_old_cluster_is_told_of_every_instance() {
    let findings = validated("v1alpha3", &OLD_CLUSTER);
    let messages: Vec<&str> = findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!(
        messages,
        [
            "there are 2 core providers: cluster-api v0.3.25 in capi-a (clusterctl), \
             cluster-api v0.3.20 in capi-b (clusterctl)",
            "the InfrastructureProvider aws has 2 instances: aws v0.6.0 in capa-a (clusterctl), \
             aws v0.6.0 in capa-b (clusterctl)",
            "the CoreProvider cluster-api in capi-a watches only the namespace a",
            "the CoreProvider cluster-api in capi-b watches only the namespace b",
            "the InfrastructureProvider aws in capa-a watches only the namespace a",
            "the contract is v1alpha3, and Ferry moves objects of v1beta1 and v1beta2",
        ]
    );
}

#[test]
fn a_look_up_needs_the_name_the_type_and_a_single_instance() {
    let kubeadm = ["bootstrap-kubeadm v1.12.0", "control-plane-kubeadm v1.13.0"];
    let all = inventory("", &[&OLD_CLUSTER[..], &kubeadm].concat()).providers;
    let find = |label: &str| {
        let found = look_up(&all, &provider(&format!("{label} -")));
        found.map_or_else(|status| ferry_api::status::reason(&status).unwrap(), |it| it.version.clone())
    };
    let found = ["control-plane-kubeadm", "infrastructure-kubeadm", "infrastructure-aws"].map(find);
    assert_eq!(found, ["v1.13.0", "PROVIDER_MISSING", "PROVIDER_DUPLICATED"]);
}

#[test]
fn a_simulated_install_resolves_versions_and_validates_the_result() {
    let new = &[CORE][..];
    let old = &["cluster-api v1.10.0"][..];
    let operated = &[CORE, "infrastructure-aws v2.9.1 operator"][..];
    for (cluster, installs, added, expected) in [
        (new, &["infrastructure-aws v2.9.1"][..], "v2.9.1", ""),
        (new, &["infrastructure-aws 2.11.0-rc.2"], "v2.11.0-rc.2", ""),
        (new, &["infrastructure-aws latest"], "v2.10.0", ""),
        (old, &["infrastructure-aws -"], "v2.9.1", ""),
        (new, &["ipam-young -"], "v0.1.0-alpha.10", ""),
        (&[], &["infrastructure-aws -", "cluster-api v1.9.0"], "v1.9.0 v2.9.1", ""),
        (&[], &["cluster-api -"], "v1.14.1", ""),
        (operated, &[CORE, "infrastructure-aws v2.9.1"], "", ""),
        (&[], &["infrastructure-aws v2.9.1"], "v2.9.1", "NO_CORE_PROVIDER"),
        (new, &["cluster-api v1.14.1"], "v1.14.1", "SEVERAL_CORE_PROVIDERS"),
        (operated, &["infrastructure-aws v2.10.0"], "v2.10.0", "PROVIDER_DUPLICATED"),
        (new, &["infrastructure-aws v2.8.0", "infrastructure-aws v2.9.1"], "v2.8.0 v2.9.1", "PROVIDER_DUPLICATED"),
        (old, &["infrastructure-aws v2.10.0"], "v2.10.0", "PROVIDER_CONTRACT_DIFFERS"),
        (new, &["infrastructure-retired -"], "v0.1.1", "PROVIDER_CONTRACT_DIFFERS"),
        (new, &["infrastructure-aws v2.9.0"], "", "NO_VERSION_FITS"),
        (new, &["infrastructure-unheard -"], "", "NO_VERSION_FITS"),
        (new, &["addon-sloppy v0.2.0"], "", "SERIES_MISSING"),
    ] {
        let install = |text: &&str| {
            let Provider { name, r#type, version, .. } = provider(text);
            Install { name, r#type, version }
        };
        let wanted = Wanted::parse(&installs.iter().map(install).collect::<Vec<_>>()).unwrap();
        let result = simulate(inventory("", cluster), &wanted, &repository(), ProviderOrigin::Clusterctl);
        let versions = result.added.iter().map(|it| it.version.as_str()).collect::<Vec<_>>().join(" ");
        assert_eq!((&*versions, &*reasons(&result.findings)), (added, expected), "{installs:?} on {cluster:?}");
        assert_eq!(result.valid, expected.is_empty());
    }
}
