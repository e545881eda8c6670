use super::*;
use crate::{ProviderId, parse_version};

fn map(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[test]
fn every_section_is_read_with_keys_in_any_case() {
    let text = "
---
Providers:
- {NAME: toy, Type: InfrastructureProvider, URL: '${BASE}/infrastructure-toy/latest/c.yaml'}
images:
  all: {repository: mirror.example/capi}
  Infrastructure-Toy/manager: {Name: other, tag: 1.10}
cert-manager: {url: '${BASE}/cert-manager/latest/c.yaml', version: v1.19.0, timeout: 1m30s}
overridesFolder: ${UNSET:=/srv}/overrides
BASE: /not/from/the/file
";
    let config = parse_config(text, &map(&[("BASE", "/repo")])).unwrap();
    let url = "/repo/infrastructure-toy/latest/c.yaml".into();
    assert_eq!(
        config.repositories,
        [ProviderRepository { name: "toy".into(), r#type: "InfrastructureProvider".into(), url }]
    );
    assert_eq!(config.images["all"].repository, "mirror.example/capi");
    let image = ImageOverride { repository: String::new(), name: "other".into(), tag: "1.10".into() };
    assert_eq!(config.images["infrastructure-toy/manager"], image);
    let cert_manager = config.cert_manager.unwrap();
    assert_eq!([cert_manager.url, cert_manager.version], ["/repo/cert-manager/latest/c.yaml", "v1.19.0"]);
    assert_eq!(cert_manager.timeout.unwrap().seconds, 90);
    assert_eq!(config.overrides_folder, "/srv/overrides");
}

#[test]
fn variables_keep_their_spelling_and_yield_to_the_environment() {
    let text = "
github-token: t
GATE: True
word: yes
ACCOUNT: 012345678901
MODE: 0644
VERSION: &version 1.10
AGAIN: *version
SPACED: ' ${KEPT} '
QUOTED: 'null'
BEATEN: file
EMPTIED: file
UNSET:
OTHER_TOOL: {list: [1, {a: b}]}
1: number
";
    let environment = map(&[("BEATEN", "environment"), ("EMPTIED", ""), ("UNRELATED", "x")]);
    let expected = map(&[
        ("GITHUB_TOKEN", "t"),
        ("GATE", "true"),
        ("WORD", "yes"),
        ("ACCOUNT", "012345678901"),
        ("MODE", "0644"),
        ("VERSION", "1.10"),
        ("AGAIN", "1.10"),
        ("SPACED", " ${KEPT} "),
        ("QUOTED", "null"),
        ("BEATEN", "environment"),
        ("EMPTIED", ""),
        ("1", "number"),
    ]);
    assert_eq!(parse_config(text, &environment).unwrap().variables, expected);
}

#[test]
fn a_file_without_settings_is_the_default_configuration() {
    for text in ["", "# nothing\n", "---\n", "providers:\nimages:\n"] {
        assert_eq!(parse_config(text, &map(&[])).unwrap(), ProviderConfig::default(), "{text}");
    }
}

#[test]
fn a_mistake_is_named_by_its_place_and_never_quoted() {
    for (text, expected) in [
        ("A: b\nPASSWORD: hunter2: x", "line 2:"),
        ("PASSWORD: a\nPASSWORD: hunter2", "line 2:"),
        ("PASSWORD=hunter2", "the top level: write a mapping"),
        ("providers: hunter2", "providers: write a list"),
        ("providers: [{name: Hunter2, type: IPAMProvider, url: /a}]", "providers[0].name:"),
        ("providers: [{name: a, type: hunter2, url: /a}]", "providers[0].type:"),
        ("providers: [{name: a, type: CoreProvider, url: /a}]", "providers[0]: the name cluster-api"),
        ("providers: [{name: a, type: IPAMProvider}]", "providers[0].url:"),
        ("providers: [{name: a, type: IPAMProvider, url: '${hunter2'}]", "providers[0].url:"),
        ("images: {all: hunter2}", "images.all: write a mapping"),
        ("cert-manager: {timeout: hunter2}", "cert-manager.timeout:"),
    ] {
        let error = parse_config(text, &map(&[])).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{text}: {error}");
        assert!(!format!("{error} {error:?}").contains("unter2"), "{error}");
    }
}

#[test]
fn well_known_providers_are_found_by_type_and_name() {
    let file = |label| Some(well_known_url(&ProviderId::of_label(label))?.split_once("/releases/")?.1.to_owned());
    assert_eq!(file("cluster-api").unwrap(), "latest/core-components.yaml");
    assert_eq!(file("control-plane-kubeadm").unwrap(), "latest/control-plane-components.yaml");
    assert_eq!(file("infrastructure-docker").unwrap(), "latest/infrastructure-components-development.yaml");
    assert_eq!(file("ipam-aws"), None);
    assert_eq!(well_known_providers().count(), 62);
    assert!(parse_version(CERT_MANAGER_VERSION).is_some());
}
