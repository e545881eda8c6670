//! What a move is told of its target.

use ferry_api::inventory::{Fit, ProviderVerdict};
use ferry_graph::{Definition, Kind};

use super::*;
use crate::compare::{Side, compare};

fn side(contract: &str, providers: &[&str]) -> Side {
    let machines = Kind::namespaced("cluster.x-k8s.io", contract, "Machine", "machines");
    let definitions = Some(vec![Definition::built_in(machines, true)]);
    Side { inventory: inventory(contract, providers), unlisted: Vec::new(), definitions }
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
        ("v1.13.0 operator wants=v1.14.0", vec!["v1.13.0"], Fit::Same),
        ("- operator wants=v1.14.0", vec!["v1.13.0"], Fit::Older),
        ("v1.13.0", vec!["v1.12.0 operator wants=v1.13.0"], Fit::Older),
        ("v1.13.0", vec!["- operator wants=v1.13.0"], Fit::Missing),
    ] {
        let with = |versions: &[&str]| {
            let providers = versions.iter().map(|version| provider(&format!("infrastructure-aws {version}"))).collect();
            Side::recorded(Inventory { providers, ..Inventory::default() })
        };
        assert_eq!(compare(&with(&[ours]), &with(&theirs), Vec::new()).providers[0].fit(), fit, "{ours} {theirs:?}");
    }
}

#[test]
fn every_provider_gets_a_verdict_and_a_name_does_not_match_across_types() {
    let bootstrap = "bootstrap-kubeadm v1.13.0";
    let source = side("v1beta2", &["infrastructure-aws v2.0.0", "control-plane-kubeadm v1.13.0", bootstrap]);
    let target = side("v1beta2", &[CORE, "infrastructure-aws v1.0.0 operator", bootstrap]);
    let response = compare(&source, &target, Vec::new());
    let fits: Vec<Fit> = response.providers.iter().map(ProviderVerdict::fit).collect();
    assert_eq!(fits, [Fit::Same, Fit::Missing, Fit::Older]);
    assert_eq!(reasons(&response.findings), "PROVIDER_MISSING PROVIDER_OLDER");
    assert!(!response.compatible && response.findings[1].remedy.starts_with("raise spec.version"));
}

#[test]
fn a_broken_rule_blocks_on_the_target_and_not_on_the_source() {
    let twice = [CORE, "infrastructure-aws v2.0.0 watches=a", "infrastructure-aws v2.1.0 in=b"];
    for (source, target, expected) in [
        (&[CORE][..], &twice[..], "PROVIDER_DUPLICATED PROVIDER_RESTRICTED"),
        (&twice, &[CORE, "infrastructure-aws v2.1.0"], ""),
        (&[CORE], &[CORE, "addon-helm v0.1.0 contract=v1alpha4"], "PROVIDER_CONTRACT_DIFFERS"),
        (&[CORE], &[CORE, "addon-helm main", "ipam-young - operator"], ""),
        (&[CORE, "ipam-young - operator"], &[CORE], ""),
        (&[], &[CORE], "NO_PROVIDERS?"),
        (&[], &[], "NO_PROVIDERS? NO_PROVIDERS?"),
        (&[], &["addon-helm v0.1.0"], "NO_PROVIDERS? NO_CORE_PROVIDER"),
        (&[CORE], &[], "PROVIDER_MISSING NO_PROVIDERS?"),
    ] {
        let response = compare(&side("v1beta2", source), &side("v1beta2", target), Vec::new());
        assert_eq!(reasons(&response.findings), expected, "{source:?} {target:?}");
    }
}

#[test]
fn objects_may_go_up_a_contract_by_three_minor_versions_but_not_down() {
    for (ours, theirs, expected) in [
        (("v1beta1", "cluster-api v1.10.4"), ("v1beta2", "cluster-api v1.13.0"), "CONTRACT_DIFFERS?"),
        (("v1beta1", "cluster-api v1.9.4"), ("v1beta2", "cluster-api v1.13.0"), "VERSION_SKEW"),
        (("v1beta2", "cluster-api v1.11.0"), ("v1beta1", "cluster-api v1.10.4"), "CONTRACT_DIFFERS PROVIDER_OLDER"),
    ] {
        let backup = Side::recorded(inventory(ours.0, &[ours.1]));
        let response = compare(&backup, &side(theirs.0, &[theirs.1]), Vec::new());
        assert_eq!(reasons(&response.findings), expected, "{ours:?} {theirs:?}");
    }
}

#[test]
fn the_target_must_still_serve_the_version_of_the_earlier_contract() {
    let response = compare(&side("v1beta1", &[]), &side("v1beta2", &[CORE]), Vec::new());
    assert_eq!(reasons(&response.findings), "CONTRACT_DIFFERS? NO_PROVIDERS? KIND_NOT_SERVED");
}

#[test]
fn providers_that_cannot_be_listed_are_a_warning_that_hides_no_other() {
    let hidden = Side { unlisted: vec!["coreproviders".into()], ..side("v1beta2", &["addon-helm v0.1.0"]) };
    for (source, target, expected) in [
        (&side("v1beta2", &[CORE]), &hidden, "CHECK_SKIPPED?"),
        (&side("v1beta2", &[]), &hidden, "NO_PROVIDERS? CHECK_SKIPPED?"),
        (&hidden, &side("v1beta2", &[CORE, CORE]), "CHECK_SKIPPED? SEVERAL_CORE_PROVIDERS"),
    ] {
        assert_eq!(reasons(&compare(source, target, Vec::new()).findings), expected);
    }
}
