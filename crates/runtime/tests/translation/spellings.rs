//! What the broker takes in several spellings, and what it passes over.

use ferry_runtime::*;
use serde_json::json;

use crate::order::*;

#[test]
fn each_spelling_gives_what_the_plain_one_does_in_an_order_and_in_an_update() {
    let keys = |keys: &str| json!({ "oidc": oidc_entry(json!({ "encodedJwksArray": keys })) });
    let loud_pool = json!({
        "NAME": "db", "machinetype": "mi.large", "HAZones": false, "autoscalerMin": 1.0, "autoScalerMax": 5,
        "Labels": { "Name": "Ada" },
    });
    for (odd, plain) in [
        (json!({ "autoscalerMax": 50 }), json!({ "autoScalerMax": 50 })),
        (json!({ "autoScalerMax": 4.0, "MAXSURGE": 2.0 }), json!({ "autoScalerMax": 4, "maxSurge": 2 })),
        (json!({ "OIDC": { "List": [] } }), json!({ "oidc": { "list": [] } })),
        (keys("e3\r\n0=\n"), keys("e30=")),
        (pools([loud_pool]), pools([pool("db", json!({ "labels": { "Name": "Ada" } }))])),
    ] {
        let live = order("aws").live();
        assert_ne!(live.update(plain.clone()).runtime, live.runtime);
        assert_eq!(live.update(odd.clone()).state(), live.update(plain.clone()).state(), "{odd}");
        assert_eq!(order("aws").with(odd.clone()).live().state(), order("aws").with(plain).live().state(), "{odd}");
    }
}

#[test]
fn the_keys_of_the_context_may_come_in_any_case() {
    let plain = order("aws").context(json!({ "license_type": "CUSTOMER" }));
    let context = json!({
        "GLOBALACCOUNT_ID": "acme", "Subaccount_ID": "retail", "User_Id": "ada@example.com", "LICENSE_TYPE": "CUSTOMER",
    });
    let odd = order("aws").edit(|request| request.context = context.to_string());
    assert_eq!(odd.request.fingerprint(&odd.config), order("aws").request.fingerprint(&odd.config));
    let customer = plain.live();
    assert_eq!(customer.at("/spec/security/networking/filter/egress", "/enabled"), false);
    assert_eq!(odd.live().state(), customer.state());

    let updated = order("aws").live().send(json!({ "context": { "License_Type": "CUSTOMER" } })).unwrap();
    assert_eq!(updated.state(), customer.state());
    assert_eq!(queued(&json!({ "context": { "Active": false } })).unwrap().active(), Some(false));
}

#[test]
fn a_context_key_in_another_case_is_dropped_beside_the_exact_one_or_with_another_type() {
    let odd = order("aws").context(json!({ "USER_ID": "eve", "Region": { "id": 1 }, "Origin": true }));
    assert_eq!(odd.live().state(), order("aws").live().state());
}

#[test]
fn two_odd_spellings_of_one_key_and_a_decimal_out_of_range_are_refused() {
    for parameters in [json!({ "autoscalerMax": 5, "autoscalermax": 6 }), json!({ "autoScalerMax": 1e30 })] {
        assert_eq!(order("aws").with(parameters.clone()).blamed(), ["autoScalerMax"]);
        assert_eq!(order("aws").live().blamed(parameters), ["autoScalerMax"]);
    }
}

#[test]
fn each_key_that_is_passed_over_gets_a_warning_without_its_value() {
    let order = order("trial").with(json!({ "autoScalerMax": 5, "gvisor": { "enabled": false, "token": "s3cret" } }));
    let live = order.clone().live();
    let expected =
        ["autoScalerMax: is not offered for plan trial, and is ignored", "gvisor.token: is unknown, and is ignored"];
    assert_eq!(warnings(&order.config, &order.request, &live.instance), expected);

    let update = queued(&json!({ "parameters": { "colour": "red", "Name": "bar" } })).unwrap();
    assert_eq!(update.warnings(&live.config, &live.instance), ["colour: is unknown, and is ignored"]);
}

#[test]
fn a_runtime_id_is_lowered_everywhere() {
    let live = order("aws").edit(|request| request.runtime_id = "AB-1".into()).live();
    assert_eq!(live.instance.runtime_id.as_deref(), Some("ab-1"));
    assert!(!live.runtime.to_string().contains("AB-1"));
}

#[test]
fn a_form_that_was_left_blank_may_not_follow_a_list() {
    let blank = json!({ "oidc": { "clientID": "", "issuerURL": "", "signingAlgs": [] } });
    let live = order("aws").live();
    assert_eq!(live.update(blank.clone()).state(), live.state());
    for list in [json!([]), json!([oidc_entry(json!({}))])] {
        let live = live.update(json!({ "oidc": { "list": list } }));
        assert_eq!(live.blamed(blank.clone()), ["oidc"]);
        assert_eq!(live.update(json!({ "oidc": {} })).state(), live.state());
    }
}
