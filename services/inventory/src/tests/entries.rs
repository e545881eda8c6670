//! One inventory from several sources.

use ferry_graph::{Definition, Kind};

use super::*;

fn assembled(entries: &[&str], definitions: &[Definition]) -> Vec<Provider> {
    crate::entries::inventory(inventory("", entries).providers, definitions).providers
}

#[test]
fn a_provider_that_the_operator_took_over_is_one_instance() {
    let record = "addon-helm v0.1.0";
    for (operated, expected) in [
        ("addon-helm v0.2.0 operator", &["addon-helm v0.2.0 operator"][..]),
        ("addon-helm - operator wants=v0.2.0", &["addon-helm v0.1.0 operator wants=v0.2.0"]),
        ("addon-helm v0.2.0 operator in=other", &[record, "addon-helm v0.2.0 operator in=other"]),
    ] {
        assert_eq!(assembled(&[record, operated], &[]), inventory("", expected).providers);
    }
}

#[test]
fn a_contract_comes_from_the_labels_on_the_providers_own_crds() {
    for (stored, labels, expected) in [
        ("v1beta2", &["v1beta1", "v1beta2"][..], "v1beta2"),
        ("v1beta1", &["v1beta1", "v1beta2"], "v1beta1"),
        ("v1beta2", &["v1alpha3", "v1alpha4"], "v1alpha4"),
        ("v1beta2", &[], ""),
    ] {
        let clusters = Definition::built_in(Kind::namespaced("cluster.x-k8s.io", stored, "Cluster", "clusters"), true);
        let own = Definition {
            provider: "infrastructure-aws".into(),
            contracts: labels.iter().map(|&label| label.into()).collect(),
            ..Definition::built_in(Kind::namespaced("example.com", "v1", "AWSCluster", "awsclusters"), true)
        };
        let providers = assembled(&[CORE, "infrastructure-aws v2.0.0", "ipam-aws v2.0.0"], &[clusters, own]);
        assert_eq!(providers.iter().map(|it| it.contract.as_str()).collect::<Vec<_>>(), [stored, expected, ""]);
    }
}
