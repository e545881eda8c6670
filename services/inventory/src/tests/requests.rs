//! Releases that are refused, and forms of `metadata.yaml` that are not.

use semver::Version;

use super::*;
use crate::limits::{MAX_METADATA_BYTES, MAX_PROVIDERS, MAX_VERSIONS};
use crate::metadata::Metadata;

const HEAD: &str = "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\n";

#[test]
fn metadata_is_read_as_editors_save_it() {
    let plain = format!("{HEAD}kind: Metadata\nreleaseSeries:\n  - major: 0\n    minor: 10\n    contract: v1beta1\n");
    for text in [
        format!("\u{feff}# a comment\n---\n{plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace("kind: Metadata\n", "metadata: {creationTimestamp: null}\n"),
        plain.replace("major: 0\n    ", ""),
        plain.clone() + "---\n",
    ] {
        assert_eq!(Metadata::parse(&text).unwrap().contract_of(&Version::new(0, 10, 3)), Some("v1beta1"), "{text}");
    }
}

#[test]
fn bad_or_oversized_releases_are_refused_by_field() {
    let good = releases("infrastructure-aws", "v2.0.0", &[(2, 0..=0, "v1beta1")]);
    let yaml = |metadata_yaml: String| vec![ProviderReleases { metadata_yaml, ..good.clone() }];
    let series = |entries: &str| yaml(format!("{HEAD}releaseSeries: [{entries}]"));
    let versions = |versions: Vec<String>| vec![ProviderReleases { versions, ..good.clone() }];
    for (request, expected) in [
        (vec![good.clone(); 2], "releases[1].name: the InfrastructureProvider aws is given twice"),
        (vec![good.clone(); MAX_PROVIDERS + 1], "releases: it has 201 providers"),
        (vec![ProviderReleases { r#type: "Cloud".into(), ..good.clone() }], "releases[0].type: use one of"),
        (vec![ProviderReleases { name: "-x".repeat(9000), ..good.clone() }], "is no provider's name"),
        (versions(vec!["latest".into()]), "\"latest\" is not a semantic version"),
        (versions(vec!["v2.0.0".into(); MAX_VERSIONS + 1]), "it has 1001 versions"),
        (versions(vec!["1".repeat(9000)]), "it has 9000 bytes"),
        (yaml("#".repeat(MAX_METADATA_BYTES + 1)), "it has 65537 bytes"),
        (yaml("kind: Deployment".into()), "of the InfrastructureProvider aws is not valid: its apiVersion"),
        (yaml(String::new()), "it holds 0 YAML documents"),
        (yaml(format!("{HEAD}---\n{HEAD}")), "it holds 2 YAML documents"),
        (series(""), "missing or empty"),
        (series("{major: 2, minor: x, contract: v1beta1}"), "line 2"),
        (series("{major: 2, minro: 1, contract: v1beta1}"), "minro"),
        (series("{major: 2, contract: ''}"), "2.0 needs a contract"),
        (series("{major: 2, contract: v1beta1}, {major: 2, contract: v1beta2}"), "2.0 has two contracts"),
    ] {
        let status = Repository::parse(&request).err().unwrap();
        assert!(status.message().contains(expected) && status.message().len() < 500, "{}", status.message());
    }
}
