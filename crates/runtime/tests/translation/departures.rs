//! Where we answer otherwise than the broker, on purpose. `docs/runtime-parameters.md` has both answers.

use serde_json::{Value, json};

use crate::order::*;

#[test]
fn a_licence_that_an_update_brought_outlasts_the_next_update() {
    let live = order("aws").context(json!({ "license_type": "SAPDEV" })).live();
    let live = live.send(json!({ "context": { "license_type": "CUSTOMER" } })).unwrap();
    let live = live.update(json!({ "autoScalerMax": 30 }));
    assert_eq!(live.at("/spec/security/networking/filter/egress", "/enabled"), false);
}

#[test]
fn azure_lite_loses_the_parameters_that_its_configuration_withdraws() {
    let withdrawn = json!({ "disableNetworking": true, "disableColocateControlPlane": true, "disableGvisor": true });
    let lite = order("azure_lite").config(json!({ "gvisorAccounts": ["acme"], "plans": { "azure_lite": withdrawn } }));
    let ignored = json!({ "networking": { "nodes": "10.180.0.0/22" }, "colocateControlPlane": true });
    assert_eq!(lite.clone().with(ignored).runtime(), lite.clone().runtime());
    assert_eq!(lite.with(json!({ "gvisor": { "enabled": true } })).blamed(), ["gvisor"]);
}

#[test]
fn a_pool_keeps_its_pod_limit_after_a_move_to_an_account_without_one() {
    let listed = pools([pool("a", json!({}))]);
    let config = json!({ "subaccountMovementEnabled": true, "maxPodsAccounts": ["acme"] });
    let live = order("aws").config(config).with(listed.clone()).live();
    let moved = live.send(json!({ "context": { "globalaccount_id": "buyer" }, "parameters": listed })).unwrap();
    assert_eq!(moved.instance.context.globalaccount_id, "buyer");
    assert_eq!(moved.at(POOLS, "/0/kubernetes/kubelet/maxPods"), 200);
}

#[test]
fn a_feature_that_is_ordered_off_leaves_no_field() {
    let off = json!({
        "accessControlList": { "allowedCIDRs": [] }, "networking": { "nodes": "10.250.0.0/16", "dualStack": false },
    });
    let runtime = order("aws").with(off).runtime();
    assert_eq!(at(&runtime, API_SERVER, "/acl"), Value::Null);
    assert_eq!(at(&runtime, "/spec/shoot/networking", "/dualStack"), Value::Null);
}

#[test]
fn a_context_key_that_the_call_does_not_use_is_not_checked() {
    let live = order("aws").context(json!({ "active": "yes" })).live();
    let updated = live.send(json!({ "context": { "user_id": 7, "globalaccount_id": 7 } })).unwrap();
    assert_eq!(updated.state(), order("aws").live().state());
}
