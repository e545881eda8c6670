//! What an update changes, and what it leaves alone.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

const FILTER: &str = "/spec/security/networking/filter";

#[test]
fn an_update_gives_the_runtime_that_ordering_the_same_would() {
    let parameters = json!({
        "name": "renamed", "machineType": "mi.xlarge", "additionalVolumeSizeGi": 9, "autoScalerMin": 4, "autoScalerMax": 5,
        "maxSurge": 2, "maxUnavailable": 1, "gvisor": { "enabled": true }, "administrators": ["Bo", "al"],
        "accessControlList": { "allowedCIDRs": ["2001:db8::/32"] }, "ingressFiltering": true, "auditLogAccess": true,
        "oidc": { "list": [oidc_entry(json!({}))] },
    });
    assert_eq!(order("aws").live().update(parameters.clone()).state(), order("aws").with(parameters).live().state());
}

#[test]
fn empty_values_take_features_away() {
    let on = json!({ "additionalVolumeSizeGi": 9, "gvisor": { "enabled": true }, "accessControlList": { "allowedCIDRs": ["0.0.0.0/0"] } });
    let off = json!({ "additionalVolumeSizeGi": 0, "gvisor": { "enabled": false }, "accessControlList": { "allowedCIDRs": [] } });
    assert_eq!(order("aws").with(on).live().update(off).runtime, order("aws").runtime());
}

#[test]
fn an_untouched_form_changes_neither_the_runtime_nor_the_stored_state() {
    let form = json!({
        "name": "shop", "machineType": "mi.large", "autoScalerMin": 3, "autoScalerMax": 20, "ingressFiltering": false,
        "additionalVolumeSizeGi": 0, "additionalWorkerNodePools": [], "administrators": [], "auditLogAccess": false,
        "gvisor": { "enabled": false }, "accessControlList": { "allowedCIDRs": [] }, "oidc": { "clientID": "", "issuerURL": "" },
        "region": "us-east-1", "networking": null, "colocateControlPlane": true,
    });
    for licence in ["CUSTOMER", "INTERNAL"] {
        let live = order("aws").context(json!({ "license_type": licence })).live();
        assert_eq!(live.update(form.clone()).state(), live.state());
    }
}

#[test]
fn bad_updates_are_rejected() {
    let live = order("aws").with(json!({ "auditLogAccess": true, "oidc": { "list": [] } })).live();
    for (key, value, field) in [
        ("name", json!(""), "name"),
        ("machineType", json!(""), "machineType"),
        ("gvisor", json!({}), "gvisor.enabled"),
        ("auditLogAccess", json!(false), "auditLogAccess"),
        ("oidc", oidc_entry(json!({})), "oidc"),
    ] {
        assert_eq!(live.blamed(json!({ key: value })), [field]);
    }
    assert_eq!(live.update(json!({ "oidc": {} })).state(), live.state());
    assert_eq!(
        blamed(live.send(json!({ "context": { "active": "no" }, "parameters": { "name": 1 } }))),
        ["context.active", "name"]
    );
    let strict = live.config(json!({ "rejectUnsupportedParameters": true }));
    assert_eq!(strict.blamed(json!({ "region": "eu-central-1", "modules": {}, "x": 1 })), ["modules", "region", "x"]);
}

#[test]
fn a_repointed_alias_replaces_no_nodes_until_the_request_changes() {
    let repointed = json!({ "providers": { "aws": { "machinesVersions": { "mi.{size}": "m8i.{size}" } } } });
    let live = order("aws").live().config(repointed).edit(MAIN, json!({ "volume": { "size": "99Gi" } }));
    assert_eq!(live.update(json!({ "machineType": "mi.large" })).runtime, live.runtime);
    let changed = live.update(json!({ "machineType": "mi.xlarge" }));
    assert_eq!([changed.at(MAIN, "/machine/type"), changed.at(MAIN, "/volume/size")], ["m8i.xlarge", "80Gi"]);
}

#[test]
fn an_oidc_object_keeps_the_signing_algorithms_that_it_leaves_out() {
    let first = oidc_entry(json!({ "requiredClaims": ["a=b"], "encodedJwksArray": "e30=" }));
    let live = order("aws").with(json!({ "oidc": first })).live();
    let live =
        live.update(json!({ "oidc": { "clientID": "next", "issuerURL": "https://next", "requiredClaims": ["-"] } }));
    let expected = oidc_entry(json!({ "clientID": "next", "issuerURL": "https://next", "jwks": "e30=" }));
    assert_eq!(live.at(API_SERVER, "/additionalOidcConfig"), json!([expected]));
    assert_eq!(render(&live.config, &live.instance, Driver::Kim).unwrap(), live.runtime);
}

#[test]
fn an_oidc_object_starts_from_the_defaults_where_there_is_no_entry() {
    let oidc = json!({ "oidc": { "clientID": "a", "issuerURL": "https://a" } });
    let live = order("aws").live().edit(API_SERVER, json!({ "additionalOidcConfig": [] }));
    assert_eq!(live.update(oidc.clone()).runtime, order("aws").with(oidc).runtime());
}

#[test]
fn administrators_and_a_percentage_surge_that_an_operator_set_stay() {
    let live = order("aws")
        .live()
        .edit("/spec/security", json!({ "administrators": ["on-call"] }))
        .edit(MAIN, json!({ "maxSurge": "50%" }));
    let live = live.update(json!({ "autoScalerMax": 30 }));
    assert_eq!([live.at("/spec/security", "/administrators/0"), live.at(MAIN, "/maxSurge")], ["on-call", "50%"]);
}

#[test]
fn bounds_are_checked_against_the_live_runtime_or_else_the_stored_ones() {
    let live = order("aws").live().edit(MAIN, json!({ "minimum": 10, "maximum": 50 }));
    assert!(live.blamed(json!({ "autoScalerMin": 40 })).is_empty());
    assert_eq!(live.blamed(json!({ "autoScalerMax": 9 })), ["autoScalerMax"]);
    let request = queued(&json!({ "parameters": { "autoScalerMin": 40 } })).unwrap();
    assert_eq!(blamed(update(&live.config, &live.instance, None, &request, Driver::Kim)), ["autoScalerMin"]);
}

#[test]
fn an_update_that_leaves_out_licence_and_plan_is_checked_against_the_stored_ones() {
    let live = order("aws").context(json!({ "license_type": "CUSTOMER" })).live();
    let gpu = pools([pool("a", json!({ "machineType": "g6.xlarge" }))]);
    let send = |licence: Value| blamed(live.send(json!({ "context": { "license_type": licence }, "parameters": gpu })));
    assert_eq!(send(Value::Null), ["additionalWorkerNodePools[0].machineType"]);
    assert!(send(json!("SAPDEV")).is_empty());
}

#[test]
fn a_licence_change_moves_the_egress_filter_and_leaves_ingress_alone() {
    let live = order("aws").with(json!({ "ingressFiltering": true })).live();
    let live = live
        .send(json!({ "context": { "license_type": "PARTNER" }, "parameters": { "ingressFiltering": false } }))
        .unwrap();
    assert_eq!(live.at(FILTER, ""), json!({ "egress": { "enabled": false }, "ingress": { "enabled": true } }));
}

#[test]
fn a_plan_change_rewrites_two_labels_and_is_checked_against_the_new_plan() {
    let live = order("aws").live().config(json!({ "enablePlans": ["aws"] }));
    assert_eq!(
        live.send(json!({ "plan": "build-runtime-aws" })).unwrap().state(),
        order("build-runtime-aws").live().state()
    );
    let with_ingress = json!({ "plan": "build-runtime-aws", "parameters": { "ingressFiltering": true } });
    assert_eq!(blamed(live.send(with_ingress)), ["ingressFiltering"]);
    assert_eq!(blamed(live.send(json!({ "plan": "preview" }))), ["plan"]);
    let locked = live.config(json!({ "enablePlanUpgrades": false }));
    assert_eq!(blamed(locked.send(json!({ "plan": "build-runtime-aws" }))), ["plan"]);
    assert!(blamed(locked.send(json!({ "plan": "aws" }))).is_empty());
}

#[test]
fn after_a_plan_change_the_new_plans_default_machine_can_still_be_asked_for() {
    let live = order("free").config(json!({ "plans": { "free": { "upgradableToPlans": ["aws", "azure"] } } })).live();
    assert_eq!(blamed(live.send(json!({ "plan": "azure" }))), ["plan"]);
    let live = live.send(json!({ "plan": "aws" })).unwrap();
    assert_eq!(live.at(MAIN, "/machine/type"), "m7i.xlarge");
    assert_eq!(live.update(json!({ "machineType": "mi.large" })).at(MAIN, "/machine/type"), "m7i.large");
}

#[test]
fn a_subaccount_moves_only_where_that_is_enabled() {
    let request = json!({ "context": { "globalaccount_id": "buyer", "user_id": "eve" } });
    let live = order("aws").with(pools([pool("a", json!({}))])).live();
    assert_eq!(live.send(request.clone()).unwrap().state(), live.state());
    let moved =
        live.config(json!({ "subaccountMovementEnabled": true, "maxPodsAccounts": ["buyer"] })).send(request).unwrap();
    assert_eq!(moved.runtime["metadata"]["labels"]["kyma-project.io/global-account-id"], "buyer");
    assert_eq!(
        [moved.at(MAIN, "/kubernetes/kubelet/maxPods"), moved.at(POOLS, "/0/kubernetes/kubelet/maxPods")],
        [200, 200]
    );
    assert_eq!(moved.instance.context.user_id, "ada@example.com");
}

#[test]
fn an_update_without_a_runtime_takes_effect_at_the_next_rendering() {
    let Live { config, instance, .. } = order("trial").live();
    let request = queued(&json!({ "parameters": { "administrators": ["bo"], "machineType": "huge" } })).unwrap();
    let updated = update(&config, &instance, None, &request, Driver::Kim).unwrap();
    assert_eq!(updated.runtime, None);
    assert_eq!(
        render(&config, &updated.instance, Driver::Kim).unwrap(),
        order("trial").with(json!({ "administrators": ["bo"] })).runtime()
    );
    let carried = Parameters { administrators: Some(vec!["bo".into()]), ..Parameters::default() };
    assert_eq!(request.carried(&config, &updated.instance), carried);
}
