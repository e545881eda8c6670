//! Loading the operator's configuration.

use std::time::Duration;

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

const MINIMAL: &str = "kubernetesVersion: 1.30\noidcDefaults: {clientID: a, issuerURL: 'https://a'}\n";

#[test]
fn two_keys_are_enough() {
    let config = Config::load(MINIMAL.as_bytes(), None, None).unwrap();
    let enabled: Vec<_> = Plan::all().filter(|plan| config.is_enabled(*plan)).map(Plan::name).collect();
    assert_eq!(enabled, ["aws", "azure", "azure_lite", "gcp", "trial"]);
    let [create, update, delete, settle] = [60, 180, 60, 1].map(Duration::from_mins);
    assert_eq!(config.timeouts, Timeouts { create, update, delete, settle });
    assert!(config.provisioner.is_none());
}

#[test]
fn a_bad_configuration_names_the_key() {
    let mut table = vec![
        (json!({ "kubernetesVersion": null }), "kubernetesVersion".to_owned()),
        (json!({ "kubernetesVersion": 1.30 }), "kubernetesVersion".into()),
        (json!({ "enablePlan": [] }), "enablePlan".into()),
        (json!({ "enablePlans": ["aws", "all"] }), "enablePlans[1]".into()),
        (json!({ "namespace": "KCP" }), "namespace".into()),
        (json!({ "oidcDefaults": { "clientID": null } }), "oidcDefaults.clientID".into()),
        (json!({ "controlPlaneFailureTolerance": "region" }), "controlPlaneFailureTolerance".into()),
        (json!({ "defaultTrialProvider": "GDCH" }), "defaultTrialProvider".into()),
        (json!({ "trialRegionsMapping": { "cf-x": "mars" } }), "trialRegionsMapping.cf-x".into()),
        (json!({ "seedRegions": { "ibm": [] } }), "seedRegions.ibm".into()),
        (json!({ "timeouts": { "create": 60 } }), "timeouts.create".into()),
        (json!({ "kim": { "dryrun": false } }), "kim.dryrun".into()),
        (json!({ "provisioner": { "url": "provisioner:3000" } }), "provisioner.url".into()),
        (json!({ "plans": { "free,gold": {} } }), "plans.free,gold".into()),
        (json!({ "plans": { "preview": {} } }), "plans.preview".into()),
        (json!({ "providers": { "gcp": { "zonesDiscovery": true } } }), "providers.gcp.zonesDiscovery".into()),
        (
            json!({ "providers": { "aws": { "regions": { "us-east-1": null } } } }),
            "providers.aws.regions.us-east-1.zones".into(),
        ),
    ];
    let aliases = [
        ("", "a"),
        ("a", ""),
        ("{a", "b"),
        ("a}", "b"),
        ("{}", "b"),
        ("{a-b}", "c"),
        ("{a}.{a}", "b"),
        ("{a}{b}", "c"),
        ("{a}", "{b}"),
        ("{a}", "{a}.{a}"),
    ];
    for (input, output) in aliases {
        table.push((
            json!({ "providers": { "gcp": { "machinesVersions": { input: output } } } }),
            format!("providers.gcp.machinesVersions.{input}"),
        ));
    }
    let long = json!({ "providers": { "gcp": { "machinesVersions": { "a": "b".repeat(257) } } } });
    table.push((long, "providers.gcp.machinesVersions.a".into()));
    for (changes, key) in table {
        assert_eq!(load(changes).unwrap_err().key, key);
    }
}

#[test]
fn spaces_around_a_value_count_only_in_an_oidc_prefix() {
    fn pad(value: &mut Value) {
        match value {
            Value::String(text) => *text = format!(" {text}\u{a0}"),
            Value::Array(items) => items.iter_mut().for_each(pad),
            Value::Object(members) => members.values_mut().for_each(pad),
            _ => {}
        }
    }
    let mut clean: Value = document_to_json(EXAMPLE_CONFIG.as_bytes()).unwrap().parse().unwrap();
    patch(&mut clean, json!({ "maxPodsAccounts": ["acme"], "oidcDefaults": { "groupsClaim": "teams" } }));
    let mut padded = clean.clone();
    pad(&mut padded);
    let [clean, padded] = [clean, padded].map(|mut config| {
        patch(&mut config, json!({ "oidcDefaults": { "groupsPrefix": "idp: ", "usernamePrefix": "-" } }));
        load(config).unwrap()
    });
    assert_eq!(format!("{padded:?}"), format!("{clean:?}"));
    let runtime = Order { config: padded, ..order("aws") }.runtime();
    assert_eq!(at(&runtime, API_SERVER, "/additionalOidcConfig/0/groupsPrefix"), "idp: ");
}

#[test]
fn calls_to_the_provisioner_need_a_shoot_domain() {
    let config = load(json!({ "provisioner": { "url": "https://a", "pollInterval": "500ms" } })).unwrap();
    assert_eq!(config.check_shoot_domain().unwrap_err().key, "provisioner.shootDomain");
    assert_eq!(config.provisioner.unwrap().poll_interval, Duration::from_millis(500));
}

#[test]
fn the_brokers_files_replace_the_two_maps_and_may_hold_keys_that_we_do_not_know() {
    let plans = "
azure: &base
  regularMachines: [small]
  additionalMachines:
  marketing: {slogan: fast}
  regions: {default: [north]}
azure_lite, no-plan:
  <<: *base
  regularMachines: [tiny]
";
    let providers = "
A-ZURE:
  machines: {small: Small}
  regions:
    north: {displayName: North, zones: [1]}
moon: 3
";
    let config = Config::load(MINIMAL.as_bytes(), Some(plans.as_bytes()), Some(providers.as_bytes())).unwrap();
    let runtime = Order { config, ..order("azure_lite") }.with(json!({ "region": "north" })).runtime();
    assert_eq!([at(&runtime, MAIN, "/machine/type"), at(&runtime, MAIN, "/zones/0")], ["tiny", "1"]);
    assert_eq!(runtime["spec"]["shoot"]["kubernetes"]["version"], "1.30");
    assert_eq!(at(&runtime, MAIN, "/machine/image"), json!({ "name": "", "version": "" }));
    let replaced = Config::load(EXAMPLE_CONFIG.as_bytes(), None, Some(providers.as_bytes())).unwrap_err();
    assert!(replaced.key.starts_with("providers.aws."));
    assert_eq!(Config::load(MINIMAL.as_bytes(), Some(b"a: ["), None).unwrap_err().key, "plans");
}
