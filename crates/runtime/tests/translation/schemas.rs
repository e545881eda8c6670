//! The published JSON Schemas.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

fn keys(plan: &str, purpose: Purpose) -> String {
    let schema = schema(&order(plan).config, Plan::find(plan).expect("a plan"), "", purpose);
    schema["properties"].as_object().expect("properties").keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_schema_shows_what_is_offered_and_nothing_hidden() {
    assert_eq!(keys("trial", Purpose::Provision), "administrators gvisor modules name oidc");
    assert_eq!(keys("free", Purpose::Provision), "administrators gvisor modules name networking oidc region");
    assert_eq!(
        keys("gdch", Purpose::Update),
        "additionalWorkerNodePools administrators auditLogAccess autoScalerMax autoScalerMin machineType name oidc"
    );
}

#[test]
fn the_choices_and_bounds_of_every_schema_are_those_of_the_validator() {
    let mut checked = 0;
    for plan in Plan::all() {
        let order = order(plan.name());
        let schema = schema(&order.config, plan, "cf-eu10", Purpose::Provision);
        for (key, property) in schema["properties"].as_object().unwrap() {
            let accepts = |value: Value| {
                let order =
                    order.clone().with(json!({ "autoScalerMax": schema["properties"]["autoScalerMax"]["maximum"] }));
                !order.with(json!({ key: value })).blamed().contains(key)
            };
            for choice in property["enum"].as_array().into_iter().flatten() {
                assert!(accepts(choice.clone()) && !accepts(json!("other")), "{plan} {key}");
                checked += 1;
            }
            if let Some((least, most)) = property["minimum"].as_i64().zip(property["maximum"].as_i64()) {
                assert_eq!([least - 1, least, most, most + 1].map(|n| accepts(n.into())), [false, true, true, false]);
                checked += 1;
            }
        }
    }
    assert!(checked > 50);
}

#[test]
fn an_update_schema_requires_nothing_and_suggests_no_defaults() {
    let schema = schema(&order("aws").config, Plan::find("aws").unwrap(), "", Purpose::Update);
    assert_eq!(schema["required"], json!([]));
    assert!(!schema.to_string().contains("\"default\""));
}

#[test]
fn the_schema_follows_the_platform_region_and_strictness() {
    let config = load(json!({ "rejectUnsupportedParameters": true })).unwrap();
    let free = |platform_region| schema(&config, Plan::find("free").unwrap(), platform_region, Purpose::Provision);
    assert_eq!(free("cf-ch20")["properties"]["region"]["enum"], json!(["switzerlandnorth"]));
    assert_eq!(free("cf-ch20")["additionalProperties"], false);
    assert_eq!(free("cf-eu30")["not"], json!({}));
}
