//! The rules for the envelope, the context and the top-level parameters.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

#[test]
fn each_bad_value_is_blamed_on_its_own_field_alone() {
    let list = |entry: Value| json!({ "oidc": { "list": [oidc_entry(entry)] } });
    let object = |entry: Value| json!({ "oidc": oidc_entry(entry) });
    let mut table = vec![
        (json!({ "name": "" }), "name"),
        (json!({ "name": "a_b" }), "name"),
        (json!({ "name": "n".repeat(65) }), "name"),
        (json!({ "region": "mars", "colocateControlPlane": true, "machineType": "mi.large" }), "region"),
        (json!({ "machineType": "c7i.xlarge" }), "machineType"),
        (json!({ "machineType": null }), "machineType"),
        (json!({ "autoScalerMin": 2 }), "autoScalerMin"),
        (json!({ "autoScalerMin": "4" }), "autoScalerMin"),
        (json!({ "autoScalerMin": 4.5 }), "autoScalerMin"),
        (json!({ "autoScalerMin": 50, "autoScalerMax": 301 }), "autoScalerMax"),
        (json!({ "additionalVolumeSizeGi": 101 }), "additionalVolumeSizeGi"),
        (json!({ "administrators": ["a", null] }), "administrators[1]"),
        (json!({ "region": "eu-west-1", "colocateControlPlane": true }), "colocateControlPlane"),
        (json!({ "accessControlList": {} }), "accessControlList.allowedCIDRs"),
        (
            json!({ "accessControlList": { "allowedCIDRs": ["::/0", "192.0.2.1/24"] } }),
            "accessControlList.allowedCIDRs[1]",
        ),
        (json!({ "gvisor": {} }), "gvisor.enabled"),
        (json!({ "modules": [] }), "modules"),
        (json!({ "maxSurge": -1 }), "maxSurge"),
        (json!({ "maxUnavailable": "10%" }), "maxUnavailable"),
        (json!({ "oidc": { "list": [], "clientID": "a" } }), "oidc"),
        (json!({ "oidc": { "list": [], "colour": "red" } }), "oidc.colour"),
        (json!({ "oidc": { "list": [oidc_entry(json!({})), oidc_entry(json!({}))] } }), "oidc.list[1]"),
        (list(json!({ "groupsPrefix": null })), "oidc.list[0].groupsPrefix"),
        (list(json!({ "usernameClaim": "" })), "oidc.list[0].usernameClaim"),
        (list(json!({ "signingAlgs": [] })), "oidc.list[0].signingAlgs"),
        (list(json!({ "requiredClaims": ["-"] })), "oidc.list[0].requiredClaims[0]"),
        (list(json!({ "encodedJwksArray": "-" })), "oidc.list[0].encodedJwksArray"),
        (list(json!({ "colour": "red" })), "oidc.list[0].colour"),
        (object(json!({ "clientID": "" })), "oidc.clientID"),
        (object(json!({ "signingAlgs": ["HS256"] })), "oidc.signingAlgs[0]"),
        (object(json!({ "requiredClaims": ["a=b", "-"] })), "oidc.requiredClaims[1]"),
        (object(json!({ "requiredClaims": ["a=b=c"] })), "oidc.requiredClaims[0]"),
        (object(json!({ "encodedJwksArray": "e30" })), "oidc.encodedJwksArray"),
    ];
    for url in [
        "http://a",
        "https://",
        "https:///a",
        "https://:1",
        "https://u@a",
        "https://a?b",
        "https://a/#b",
        "https://a:b",
        "https://{tenant}.example",
        "https://a^b",
        "https://a|b",
        "https://a`b",
        "https://a%41",
        "https://a/%zz",
        "https://a/%",
        "https://a/%+1",
        "https://a/%aü",
    ] {
        table.push((object(json!({ "issuerURL": url })), "oidc.issuerURL"));
    }
    for (parameters, field) in table {
        assert_eq!(order("aws").with(parameters.clone()).blamed(), [field], "{parameters}");
    }
}

#[test]
fn all_violations_come_at_once() {
    let order =
        order("aws").context(json!({ "user_id": "", "subaccount_id": "a b", "license_type": 1 })).edit(|request| {
            request.instance_id = "-".into();
            request.service_id = "other".into();
            request.runtime_id = "a_b".into();
            request.shoot_name = "Shoot".into();
            request.secret_binding_name.clear();
            request.parameters = r#"{"autoScalerMin": 30, "oidc": 1}"#.into();
        });
    let expected = "autoScalerMin context.license_type context.subaccount_id context.user_id instanceId name oidc region \
                    runtimeId secretBindingName serviceId shootName";
    assert_eq!(order.blamed().join(" "), expected);
}

#[test]
fn a_minimum_above_the_maximum_is_rejected_before_anything_is_ordered() {
    for parameters in [json!({ "autoScalerMin": 9, "autoScalerMax": 8 }), json!({ "autoScalerMin": 21 })] {
        assert_eq!(order("aws").with(parameters).blamed(), ["autoScalerMin"]);
    }
    assert!(order("azure_lite").with(json!({ "autoScalerMax": 2 })).blamed().is_empty());
    assert_eq!(order("azure_lite").with(json!({ "autoScalerMax": 41 })).blamed(), ["autoScalerMax"]);
}

#[test]
fn a_parameter_that_the_plan_does_not_offer_has_no_effect() {
    let always = json!({ "targetSecret": "other", "zones": ["z"], "purpose": 1, "shootName": "s", "kubeconfig": "k", "Name": null });
    for (plan, parameters) in [
        ("aws", always),
        ("aws", json!({ "provider": "GCP", "modules": { "list": null } })),
        (
            "free",
            json!({ "machineType": "mi.2xlarge", "autoScalerMin": 9, "autoScalerMax": null, "colocateControlPlane": true }),
        ),
        ("trial", json!({ "networking": { "nodes": "10.1.0.0/16" } })),
        (
            "gdch",
            json!({ "networking": { "nodes": "10.1.0.0/16" }, "colocateControlPlane": true, "gvisor": { "enabled": false } }),
        ),
    ] {
        assert_eq!(order(plan).with(parameters).live().state(), order(plan).live().state(), "{plan}");
    }
}

#[test]
fn a_feature_that_the_plan_lacks_is_refused_in_plain_sight() {
    for (plan, key, value) in [
        ("azure_lite", "ingressFiltering", json!(false)),
        ("gcp", "accessControlList", json!(null)),
        ("gdch", "additionalVolumeSizeGi", json!(0)),
        ("free", "additionalWorkerNodePools", json!([])),
        ("trial", "auditLogAccess", json!(false)),
        ("gdch", "gvisor", json!({ "enabled": true })),
        ("gcp", "colocateControlPlane", json!(true)),
    ] {
        assert_eq!(order(plan).with(json!({ key: value })).blamed(), [key]);
    }
    let unoffered = order("aws").config(json!({ "auditLogAccess": false })).with(json!({ "auditLogAccess": true }));
    assert_eq!(at(&unoffered.runtime(), "/spec", "/auditLogAccessEnabled"), Value::Null);
}

#[test]
fn a_strict_configuration_rejects_every_key_that_is_not_offered() {
    let taints = json!({ "taints": [{ "key": "a", "effect": "NoExecute", "x": 1 }] });
    for (plan, parameters, field) in [
        ("aws", json!({ "maxSurge": 1 }), "maxSurge"),
        ("trial", json!({ "region": "us" }), "region"),
        ("trial", json!({ "provider": "AWS" }), "provider"),
        ("aws", json!({ "colour": 1 }), "colour"),
        ("gcp", json!({ "networking": { "nodes": "10.1.0.0/16", "dualStack": false } }), "networking.dualStack"),
        ("aws", json!({ "oidc": { "clientID": "", "issuerURL": "", "x": "" } }), "oidc.x"),
        ("aws", pools([pool("a", taints)]), "additionalWorkerNodePools[0].taints[0].x"),
        (
            "azure_lite",
            pools([pool("a", json!({ "machineType": "Standard_D2s_v5" }))]),
            "additionalWorkerNodePools[0].haZones",
        ),
    ] {
        let order = order(plan).with(parameters);
        assert!(order.blamed().is_empty(), "{field}");
        assert_eq!(order.config(json!({ "rejectUnsupportedParameters": true })).blamed(), [field]);
    }
}

#[test]
fn the_account_decides_on_filters_machines_and_extras() {
    for (licence, is_internal) in
        [("CUSTOMER", false), ("PARTNER", false), ("TRIAL", false), ("customer", true), ("", true)]
    {
        let order = order("aws").context(json!({ "license_type": licence }));
        assert_eq!(at(&order.clone().runtime(), "/spec/security", "/networking/filter/egress/enabled"), is_internal);
        assert_eq!(order.clone().with(json!({ "ingressFiltering": true })).blamed().is_empty(), is_internal);
        assert_eq!(
            order.with(pools([pool("a", json!({ "machineType": "g6.xlarge" }))])).blamed().is_empty(),
            is_internal
        );
    }
    let gvisor = order("trial").with(json!({ "gvisor": { "enabled": true } }));
    assert_eq!(gvisor.clone().context(json!({ "globalaccount_id": "other" })).blamed(), ["gvisor.enabled"]);
    assert_eq!(gvisor.clone().context(json!({ "globalaccount_id": "" })).blamed(), ["context.globalaccount_id"]);
    let runtime =
        gvisor.config(json!({ "maxPodsAccounts": ["acme"], "maxPods": 150, "openShellAccounts": ["acme"] })).runtime();
    assert_eq!(at(&runtime, MAIN, "/cri/containerRuntimes/0/type"), "gvisor");
    assert_eq!(at(&runtime, MAIN, "/kubernetes/kubelet/maxPods"), 150);
    assert_eq!(runtime["spec"]["shoot"]["enableNvidiaOpenshell"], true);
}

#[test]
fn ranges_are_ipv4_canonical_and_no_wider_than_kim_takes() {
    for (plan, networking, fields) in [
        ("aws", json!({}), "networking.nodes"),
        ("aws", json!({ "nodes": "fd00::/16" }), "networking.nodes"),
        ("aws", json!({ "nodes": "10.1.0.1/16" }), "networking.nodes"),
        ("aws", json!({ "nodes": "10.1.0.0/24" }), "networking.nodes"),
        ("aws", json!({ "nodes": "10.2.0.0/15" }), "networking.nodes"),
        ("free", json!({ "nodes": "10.2.0.0/15" }), "networking.nodes"),
        ("alicloud", json!({ "nodes": "10.2.0.0/15" }), "networking.nodes"),
        ("gcp", json!({ "nodes": "10.2.0.0/15" }), ""),
        ("aws", json!({ "nodes": "10.1.0.0/23", "services": "192.168.0.0/16" }), "networking.services"),
        ("aws", json!({ "nodes": "10.243.128.0/17" }), "networking.nodes"),
        ("aws", json!({ "nodes": "10.1.0.0/16", "pods": "10.0.0.0/12" }), "networking.pods"),
        ("aws", json!({ "nodes": "10.96.0.0/16", "pods": "wide" }), "networking.pods"),
    ] {
        assert_eq!(order(plan).with(json!({ "networking": networking })).blamed().join(" "), fields, "{networking}");
    }
}

#[test]
fn a_given_range_may_not_collide_with_a_defaulted_one() {
    let with = |networking: Value| order("aws").with(json!({ "networking": networking }));
    let rejection = with(json!({ "nodes": "10.97.0.0/16" })).admit().unwrap_err().to_string();
    assert!(rejection.starts_with("networking.nodes: must not overlap the default pods range 10.96.0.0/13"));
    assert_eq!(with(json!({ "nodes": "10.1.0.0/16", "pods": "10.104.0.0/14" })).blamed(), ["networking.pods"]);
    let runtime = with(json!({ "nodes": "10.97.0.0/16", "pods": "172.20.0.0/14", "dualStack": false })).runtime();
    let expected =
        json!({ "type": "calico", "nodes": "10.97.0.0/16", "pods": "172.20.0.0/14", "services": "10.104.0.0/13" });
    assert_eq!(runtime["spec"]["shoot"]["networking"], expected);
}

#[test]
fn the_oidc_object_lies_over_the_defaults_and_the_list_does_without_them() {
    let entries =
        |oidc: Value| at(&order("aws").with(json!({ "oidc": oidc })).runtime(), API_SERVER, "/additionalOidcConfig");
    let mut default = at(&order("aws").runtime(), API_SERVER, "/additionalOidcConfig");
    assert_eq!(entries(json!({})), default);
    assert_eq!(entries(json!({ "clientID": "", "issuerURL": "", "signingAlgs": [] })), default);
    assert_eq!(entries(json!({ "list": [] })), json!([]));
    let extras = json!({ "requiredClaims": ["a=1", "b=2", "a=3"], "encodedJwksArray": "e30=" });
    let expected = oidc_entry(json!({ "requiredClaims": { "a": "3", "b": "2" }, "jwks": "e30=" }));
    assert_eq!(entries(json!({ "list": [oidc_entry(extras)] })), json!([expected]));
    patch(&mut default[0], json!({ "clientID": "a", "issuerURL": "https://[::1]:8443/a" }));
    let object = json!({ "clientID": "a", "issuerURL": "https://[::1]:8443/a", "groupsClaim": "", "requiredClaims": ["-"], "encodedJwksArray": "-" });
    assert_eq!(entries(object), default);
}

#[test]
fn an_unusual_issuer_that_go_can_parse_is_written_as_it_came() {
    for url in ["HTTPS://A.example", "https://a:", "https://a/%41", "https://a%C3%BC", "https://ü", "https://a_b/c\\d"]
    {
        let runtime = order("aws").with(json!({ "oidc": { "clientID": "a", "issuerURL": url } })).runtime();
        assert_eq!(at(&runtime, API_SERVER, "/additionalOidcConfig/0/issuerURL"), url);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let padded = |bytes: usize| {
        order("aws").edit(|request| request.parameters += &" ".repeat(bytes - request.parameters.len())).blamed()
    };
    assert!(padded(limits::MAX_PARAMETERS_BYTES).is_empty());
    assert_eq!(padded(limits::MAX_PARAMETERS_BYTES + 1), ["parameters"]);
    assert_eq!(order("aws").context(json!({ "x": "y".repeat(limits::MAX_CONTEXT_BYTES) })).blamed(), ["context"]);
    assert_eq!(
        order("aws").discovered(json!({ "m": vec!["z"; limits::MAX_ZONES + 1] })).blamed(),
        ["discoveredZones.m"]
    );
    for raw in ["", "null", "[]", "{", &"[".repeat(10_000)] {
        assert_eq!(order("aws").edit(|request| request.parameters = raw.into()).blamed(), ["parameters"]);
    }
    assert_eq!(
        order("aws").with(json!({ "administrators": vec![0; 5000] })).blamed().len(),
        limits::MAX_VIOLATIONS + 1
    );
}

#[test]
fn requests_are_equal_whatever_their_spelling() {
    let print = |order: Order| order.request.fingerprint(&order.config).unwrap();
    let first = print(order("aws"));
    for same in [
        order("aws").via("cf-eu10").edit(|request| request.plan = Plan::find("aws").unwrap().id().into()),
        order("aws").edit(|request| request.parameters = r#" {"region": "eu-central-1", "name": "sh\u006fp"}"#.into()),
        order("aws").with(pools([])).with(json!({ "kubeconfig": "k" })),
        order("aws")
            .context(json!({ "user_id": "ada@example.com", "origin": null, "sm_operator_credentials": { "a": "b" } })),
    ] {
        assert_eq!(print(same), first);
    }
    for other in [
        order("preview"),
        order("aws").via("cf-us10"),
        order("aws").with(json!({ "autoScalerMin": "many" })),
        order("aws").context(json!({ "license_type": "PARTNER" })),
    ] {
        assert_ne!(print(other), first);
    }
}
