//! Upgrade plans, and the least that a target needs.

use ferry_api::inventory::{Install, PlanProvidersResponse};

use super::*;
use crate::plan::{installer, least, named, upgrade};
use crate::simulate::Wanted;

const PATCH_AWS: &str = "kubectl patch infrastructureproviders.operator.cluster.x-k8s.io aws --namespace aws-system \
                         --type merge --patch {\"spec\":{\"version\":\"v2.10.0\"}}";

/// The commands, with `clusterctl upgrade apply` as `up`, and the reasons.
fn outcome(plan: &PlanProvidersResponse) -> (String, String) {
    assert_eq!(plan.feasible, plan.findings.iter().all(|it| it.severity() == Severity::Warning));
    let commands: Vec<String> = plan.commands.iter().map(|command| command.words.join(" ")).collect();
    (commands.join("; ").replace("clusterctl upgrade apply", "up"), reasons(&plan.findings))
}

fn least_for(source: &[&str], target: &[&str]) -> PlanProvidersResponse {
    let target = inventory("", target);
    let installer = installer(&target, false);
    least(inventory("v1beta2", source), target, &repository(), installer)
}

#[test]
fn an_upgrade_takes_every_provider_to_its_latest_release_under_one_contract() {
    let latest = "cluster-api v1.14.1";
    let v1_10 = "cluster-api v1.10.0";
    let aws = "infrastructure-aws v2.8.0";
    let mixed = format!("up --core cluster-api:v1.14.1; {PATCH_AWS}");
    for (providers, contract, commands, expected) in [
        (&[CORE, aws][..], None, "up --core cluster-api:v1.14.1 --infrastructure aws:v2.10.0", ""),
        // Away from a pre-release, never to one, and never down from one.
        (&["cluster-api v1.13.0-rc.1", "ipam-young v0.1.0-alpha.2"], None, "up --core cluster-api:v1.14.1", ""),
        (&[latest, "infrastructure-aws v2.11.0-rc.2"], None, "", ""),
        (
            &[v1_10, "bootstrap-kubeadm v1.10.0"],
            None,
            "up --core cluster-api:v1.13.2 --bootstrap kubeadm:v1.13.2",
            "UPGRADE_IN_STEPS? UPGRADE_IN_STEPS?",
        ),
        (&["cluster-api v1.9.0"], None, "up --core cluster-api:v1.14.1", ""),
        (&[v1_10, aws], Some("v1beta1"), "up --core cluster-api:v1.10.4 --infrastructure aws:v2.9.1", ""),
        (&["cluster-api v0.4.0"], None, "up --core cluster-api:v1.10.4", "UPGRADE_IN_STEPS?"),
        (
            &["cluster-api v0.4.0", "infrastructure-retired v0.1.0"],
            None,
            "up --core cluster-api:v0.4.8 --infrastructure retired:v0.1.1",
            "CONTRACT_HELD_BACK? UPGRADE_IN_STEPS? CONTRACT_UNSUPPORTED?",
        ),
        (&[latest, "infrastructure-aws v0.7.4"], None, "up --infrastructure aws:v2.10.0", ""),
        (&[latest, "addon-helm v0.1.0"], None, "", "NO_RELEASES?"),
        (&[CORE, "infrastructure-aws v2.8.0 operator"], None, &mixed, ""),
        (&[latest, "infrastructure-aws v2.8.0 operator wants=v2.11.0-rc.2"], None, "", ""),
        (&["cluster-api v1.14.1 operator", aws], None, "", "UPGRADE_BY_HAND?"),
        (&[CORE], Some("v1beta1"), "", "NO_VERSION_FITS"),
        (&[CORE, "infrastructure-retired v0.1.0"], None, "", "PROVIDER_CONTRACT_DIFFERS"),
        (&[CORE, "addon-sloppy v0.1.0"], None, "", "SERIES_MISSING"),
        (&[CORE, aws, "infrastructure-aws v2.8.0 watches=a"], None, "", "PROVIDER_DUPLICATED PROVIDER_RESTRICTED"),
        (&[aws], None, "", "NO_CORE_PROVIDER"),
    ] {
        let plan = upgrade(inventory("", providers), &repository(), contract);
        assert_eq!(outcome(&plan), (commands.into(), expected.into()), "{providers:?}");
    }
}

#[test]
fn a_target_gets_the_least_that_a_move_needs() {
    let aws = "infrastructure-aws v2.10.0";
    let old_aws = "infrastructure-aws v2.8.0";
    for (source, target, commands, expected) in [
        (&[CORE, old_aws][..], &["cluster-api v1.14.1", aws, "addon-helm v0.1.0"][..], "", ""),
        (
            &[CORE, "infrastructure-aws v2.9.0 operator"],
            &["cluster-api v1.10.4"],
            "up --core cluster-api:v1.13.0; clusterctl init --infrastructure aws:v2.9.1",
            "",
        ),
        (
            &[CORE, "bootstrap-kubeadm v1.13.0"],
            &[],
            "clusterctl init --core cluster-api:v1.13.0 --bootstrap kubeadm:v1.13.0 --control-plane -",
            "",
        ),
        (&["cluster-api v1.13.0-rc.1"], &["cluster-api v1.11.0"], "up --core cluster-api:v1.13.0-rc.1", ""),
        (&["cluster-api v1.12.0"], &["cluster-api v1.11.0"], "up --core cluster-api:v1.13.0", ""),
        (&[CORE], &["cluster-api v1.13.0-rc.1"], "up --core cluster-api:v1.13.0", ""),
        (&[CORE, old_aws, aws], &[CORE, "infrastructure-aws v2.9.1 operator"], PATCH_AWS, ""),
        (&[CORE], &[CORE, "infrastructure-aws v0.7.4"], "up --infrastructure aws:v2.8.0", ""),
        (&[CORE, "addon-helm v0.3.1"], &[CORE], "clusterctl init --addon helm:v0.3.1", "NO_RELEASES?"),
        (&["cluster-api v1.14.1"], &["cluster-api v1.10.0"], "up --core cluster-api:v1.13.2", "UPGRADE_IN_STEPS?"),
        (&[], &[CORE], "", "NO_PROVIDERS?"),
        (&["cluster-api v1.10.0"], &[CORE], "", ""),
        (&["cluster-api v1.9.0"], &[CORE], "", "VERSION_SKEW"),
        (&[CORE, "infrastructure-aws v2.10.1"], &[CORE], "", "NO_VERSION_FITS"),
        (&[CORE, "addon-helm main"], &[CORE], "", "PROVIDER_VERSION_INVALID"),
        (&[CORE], &["fork v1.0.0"], "", "SEVERAL_CORE_PROVIDERS"),
        (&[CORE], &["cluster-api v1.11.0 watches=a"], "", "PROVIDER_RESTRICTED"),
        (&[CORE, "addon-a,b$(id) v0.1.0"], &[CORE], "", "NO_RELEASES? PROVIDER_NAME_INVALID"),
    ] {
        assert_eq!(outcome(&least_for(source, target)), (commands.into(), expected.into()), "{source:?} {target:?}");
    }
}

#[test]
fn without_a_repository_a_target_gets_the_sources_versions() {
    let source = || inventory("v1beta2", &["cluster-api v1.12.3 contract=v1beta2"]);
    for (target, commands, expected) in [
        (&["cluster-api v1.10.0 contract=v1beta1"][..], "up --core cluster-api:v1.12.3", "NO_RELEASES?"),
        (
            &[],
            "clusterctl init --core cluster-api:v1.12.3 --bootstrap - --control-plane -",
            "NO_PROVIDERS? NO_RELEASES?",
        ),
    ] {
        let nothing = Repository::parse(&[]).unwrap();
        let plan = least(source(), inventory("v1beta1", target), &nothing, ProviderOrigin::Clusterctl);
        assert_eq!(outcome(&plan), (commands.into(), expected.into()));
    }
}

#[test]
fn beside_the_operators_core_a_provider_is_installed_by_the_operator() {
    let plan = least_for(&[CORE, "infrastructure-aws v2.10.0 in=capa"], &["cluster-api v1.13.0 operator"]);
    assert_eq!(outcome(&plan), ("kubectl apply --server-side --filename -".into(), String::new()));
    let input: serde_json::Value = serde_json::from_str(&plan.commands[0].input).unwrap();
    let object = serde_json::json!({
        "apiVersion": "operator.cluster.x-k8s.io/v1alpha2",
        "kind": "InfrastructureProvider",
        "metadata": {"name": "aws", "namespace": "capa"},
        "spec": {"version": "v2.10.0"},
    });
    assert_eq!(input["items"][1], object);
}

#[test]
fn a_named_upgrade_may_repeat_a_version_or_take_a_pre_release_but_never_goes_back_or_too_far() {
    let aws = "infrastructure-aws v2.9.1";
    for (providers, wanted, commands, expected) in [
        ([CORE, aws], aws, "up --infrastructure aws:v2.9.1", ""),
        ([CORE, aws], "infrastructure-aws v2.11.0-rc.2", "up --infrastructure aws:v2.11.0-rc.2", ""),
        ([CORE, aws], "infrastructure-aws v2.8.0", "", "DOWNGRADE"),
        ([CORE, aws], "infrastructure-aws v2.9.9", "", "NO_VERSION_FITS"),
        ([CORE, aws], "bootstrap-kubeadm v1.13.2", "", "PROVIDER_MISSING"),
        (["cluster-api v1.10.0", aws], "cluster-api v1.14.1", "", "UPGRADE_IN_STEPS"),
        (["cluster-api v1.10.0", aws], "infrastructure-aws v2.10.0", "", "PROVIDER_CONTRACT_DIFFERS"),
    ] {
        let Provider { name, r#type, version, .. } = provider(wanted);
        let parsed = Wanted::parse(&[Install { name, r#type, version }]).unwrap();
        let plan = named(inventory("", &providers), &repository(), &parsed);
        assert_eq!(outcome(&plan), (commands.into(), expected.into()), "{providers:?} {wanted}");
    }
}
