//! The switches, the driver label, and what changes while the Provisioner drives.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

fn migrating(kim: Value) -> Value {
    json!({ "provisioner": { "url": "http://provisioner.invalid/graphql", "shootDomain": "example.com" }, "kim": kim })
}

fn legacy(plan: &str) -> Order {
    order(plan).config(migrating(json!({})))
}

#[test]
fn exactly_one_system_builds_a_cluster_under_any_switches() {
    let preview = Plan::find("preview").unwrap();
    for (kim, mode) in [
        (json!({ "kimOnlyPlans": ["preview"] }), Mode::ProvisionerOnly),
        (json!({ "enabled": true, "plans": ["no-plan"], "kimOnlyPlans": ["preview"] }), Mode::ProvisionerOnly),
        (json!({ "enabled": true, "dryRun": true, "kimOnlyPlans": ["preview"] }), Mode::Kim),
        (json!({ "enabled": true, "viewOnly": false }), Mode::DryRun),
        (json!({ "enabled": true, "dryRun": false }), Mode::ViewOnly),
        (json!({ "enabled": true, "dryRun": false, "viewOnly": false }), Mode::Kim),
    ] {
        assert_eq!(load(migrating(kim.clone())).unwrap().mode(preview), mode, "{kim}");
        assert_eq!(load(json!({ "kim": kim })).unwrap().mode(preview), Mode::Kim);
    }
}

#[test]
fn only_the_exact_label_false_means_kim_whatever_the_plan() {
    let (during, after) = (load(migrating(json!({}))).unwrap(), load(json!({})).unwrap());
    for label in [json!("false"), json!("true"), json!("False"), json!(false), Value::Null] {
        let runtime = json!({ "metadata": { "labels": { DRIVER_LABEL: label } } });
        assert_eq!(during.driver(Some(&runtime)) == Driver::Kim, label == "false");
        assert_eq!(after.driver(Some(&runtime)), Driver::Kim);
    }
    assert_eq!(during.driver(None), Driver::Provisioner);
    let kim_only = order("preview").config(migrating(json!({ "enabled": true, "kimOnlyPlans": ["preview"] })));
    assert_eq!(kim_only.runtime()["metadata"]["labels"][DRIVER_LABEL], "false");
}

#[test]
fn what_the_provisioner_cannot_express_is_rejected_rather_than_dropped() {
    let oidc = |key: &str, value: Value| json!({ "oidc": { "clientID": "a", "issuerURL": "https://a", key: value } });
    for (parameters, field) in [
        (pools([pool("a", json!({}))]), "additionalWorkerNodePools"),
        (json!({ "oidc": { "list": [] } }), "oidc.list"),
        (oidc("groupsPrefix", json!("id:")), "oidc.groupsPrefix"),
        (oidc("requiredClaims", json!(["a=b"])), "oidc.requiredClaims"),
        (oidc("encodedJwksArray", json!("e30=")), "oidc.encodedJwksArray"),
        (json!({ "accessControlList": { "allowedCIDRs": ["::/0"] } }), "accessControlList.allowedCIDRs"),
        (json!({ "gvisor": { "enabled": true } }), "gvisor.enabled"),
        (json!({ "ingressFiltering": true }), "ingressFiltering"),
        (json!({ "auditLogAccess": true }), "auditLogAccess"),
        (json!({ "networking": { "nodes": "10.1.0.0/16", "dualStack": true } }), "networking.dualStack"),
        (json!({ "colocateControlPlane": true }), "colocateControlPlane"),
    ] {
        assert_eq!(legacy("aws").with(parameters.clone()).blamed(), [field]);
        let stored = order("aws").with(parameters.clone()).live();
        assert_eq!(blamed(check_for_provisioner(&stored.config, &stored.instance)), [field]);
        if !["networking.dualStack", "colocateControlPlane"].contains(&field) {
            assert_eq!(legacy("aws").live().blamed(parameters), [field]);
        }
    }
    assert_eq!([legacy("alicloud").blamed(), legacy("gdch").blamed()], [["plan"], ["plan"]]);
    let off = json!({ "colocateControlPlane": false, "ingressFiltering": false, "additionalWorkerNodePools": [] });
    assert!(legacy("aws").with(off).with(oidc("groupsPrefix", json!("-"))).blamed().is_empty());
}

#[test]
fn the_provisioner_sets_a_volume_size_once_and_never_changes_it() {
    let mut config = migrating(json!({}));
    config["volumeSizes"] = json!({ "aws": { "m7i.large": 80, "m7i.xlarge": 80, "m7i.2xlarge": 120 } });
    let live = order("aws").config(config).with(json!({ "additionalVolumeSizeGi": 5 })).live();
    assert_eq!(live.at(MAIN, "/volume/size"), "85Gi");
    assert_eq!(live.blamed(json!({ "additionalVolumeSizeGi": 0 })), ["additionalVolumeSizeGi"]);
    assert_eq!(live.blamed(json!({ "machineType": "mi.2xlarge" })), ["machineType"]);
    let migrated = live.edit(MAIN, json!({ "volume": { "size": "50Gi" } }));
    assert_eq!(
        migrated.update(json!({ "machineType": "mi.xlarge", "additionalVolumeSizeGi": 5 })).at(MAIN, "/volume/size"),
        "50Gi"
    );
}

#[test]
fn a_provisioner_driven_runtime_mirrors_what_the_provisioner_is_told() {
    for (plan, licence) in [
        ("trial", json!("TestDevelopmentAndDemo")),
        ("azure_lite", json!("TestDevelopmentAndDemo")),
        ("free", Value::Null),
    ] {
        assert_eq!(legacy(plan).live().at("/spec/shoot", "/licenceType"), licence);
    }
    let live = legacy("sap-converged-cloud").live();
    assert_eq!(live.runtime["metadata"]["labels"][DRIVER_LABEL], "true");
    let updated =
        live.update(json!({ "machineType": "g_c4_m16", "oidc": { "clientID": "a", "issuerURL": "https://a" } }));
    assert_eq!(updated.at(API_SERVER, "/oidcConfig/clientID"), "a");
    for live in [live, updated] {
        assert_eq!(live.at(API_SERVER, "/oidcConfig"), live.at(API_SERVER, "/additionalOidcConfig/0"));
        assert_eq!(live.at(MAIN, "/volume"), Value::Null);
    }
}

#[test]
fn after_a_handover_a_change_of_identity_provider_leaves_no_trust_in_the_old_one() {
    let issuer = |url: &str| json!({ "clientID": "portal", "issuerURL": url });
    let live = legacy("aws").with(json!({ "oidc": issuer("https://old.example.org") })).live();
    let live = live.edit("/metadata/labels", json!({ DRIVER_LABEL: "false" }));
    assert_eq!(live.at(API_SERVER, "/oidcConfig/issuerURL"), "https://old.example.org");
    assert_eq!(live.update(json!({ "oidc": issuer("https://old.example.org") })).runtime, live.runtime);
    for oidc in [issuer("https://new.example.org"), json!({ "list": [] }), json!({ "list": [oidc_entry(json!({}))] })] {
        assert!(!live.update(json!({ "oidc": oidc })).runtime.to_string().contains("old.example.org"), "{oidc}");
    }

    let operators = live.edit(API_SERVER, json!({ "oidcConfig": issuer("https://operator.example.org") }));
    let updated = operators.update(json!({ "oidc": issuer("https://new.example.org") }));
    assert_eq!(updated.at(API_SERVER, "/oidcConfig/issuerURL"), "https://operator.example.org");
}

#[test]
fn a_migrated_runtime_gets_its_copy_of_the_issuer_back_once_that_can_hold_it() {
    let with_claims =
        |claims: &str| json!({ "oidc": { "clientID": "a", "issuerURL": "https://a", "requiredClaims": [claims] } });
    let labels = json!({ DRIVER_LABEL: "false", legacy::MIGRATOR_LABEL: "true" });
    let strict = legacy("aws").live().edit("/metadata/labels", labels).update(with_claims("a=b"));
    assert_eq!(strict.at(API_SERVER, "/oidcConfig"), Value::Null);
    assert_eq!(strict.update(with_claims("-")).at(API_SERVER, "/oidcConfig/issuerURL"), "https://a");
}
