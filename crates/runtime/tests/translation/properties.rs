//! What holds for any request, on seeded random ones.

use fastrand::Rng;
use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

fn pick<const N: usize>(rng: &mut Rng, values: [Value; N]) -> Value {
    values[rng.usize(..N)].clone()
}

/// Parameters that are mostly valid for the plan: a few of those that its schema lists, and the hidden ones.
fn parameters(rng: &mut Rng, offered: &Value) -> Value {
    let machine = |rng: &mut Rng| offered["machineType"]["enum"].get(rng.usize(..2)).cloned().unwrap_or_default();
    let pool = |rng: &mut Rng, name: &str| {
        let extra = pick(rng, [json!({}), json!({ "a": "b" })]);
        let changes = json!({ "machineType": machine(rng), "haZones": name == "wide", "autoScalerMin": rng.u8(3..=5), "labels": extra });
        pool(name, changes)
    };
    let names: Vec<_> = ["wide", "one", "two"].into_iter().filter(|_| rng.bool()).collect();
    let pools: Vec<_> = names.into_iter().map(|name| pool(rng, name)).collect();
    let object = oidc_entry(
        json!({ "groupsPrefix": null, "requiredClaims": pick(rng, [json!(["-"]), json!(["a=b"]), json!([])]) }),
    );
    let mut all = json!({
        "machineType": machine(rng), "autoScalerMin": rng.u8(3..8), "autoScalerMax": rng.u8(6..30), "maxSurge": rng.u8(..4),
        "additionalVolumeSizeGi": rng.u8(..3), "additionalWorkerNodePools": pools, "gvisor": { "enabled": rng.bool() },
        "administrators": vec!["bo"; rng.usize(..3)], "ingressFiltering": rng.bool(), "auditLogAccess": rng.bool(),
        "accessControlList": { "allowedCIDRs": vec!["::/0"; rng.usize(..2)] }, "networking": { "nodes": "10.1.0.0/16" },
        "oidc": pick(rng, [json!({}), json!({ "list": [oidc_entry(json!({}))] }), object]),
    });
    if let Value::Object(all) = &mut all {
        all.retain(|key, _| (key == "maxSurge" || offered.get(key).is_some()) && rng.u8(..3) == 0);
    }
    all
}

/// Calls `check` with live runtimes of every plan under both drivers, each with an update that may be invalid.
fn for_random_runtimes(mut check: impl FnMut(&mut Rng, Order, Live, Value)) {
    let provisioner = json!({ "provisioner": { "url": "http://provisioner.invalid" }, "maxPodsAccounts": ["acme"] });
    let mut accepted = 0;
    for (seed, plan) in Plan::all().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        for base in [order(plan.name()), order(plan.name()).config(provisioner.clone())] {
            let offered = schema(&base.config, plan, "", Purpose::Provision)["properties"].take();
            for _ in 0..20 {
                let order = base.clone().with(parameters(&mut rng, &offered));
                let licence = pick(&mut rng, [Value::Null, json!("PARTNER"), json!("SAPDEV")]);
                let request =
                    json!({ "context": { "license_type": licence }, "parameters": parameters(&mut rng, &offered) });
                if order.admit().is_ok() {
                    let live = order.clone().live();
                    accepted += usize::from(live.send(request.clone()).is_ok());
                    check(&mut rng, order, live, request);
                }
            }
        }
    }
    assert!(accepted > 200, "only {accepted} updates were valid");
}

/// The JSON pointer of every value.
fn pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(key, child)| pointers(child, &format!("{here}/{key}")))
        .chain([here.to_owned()])
        .collect()
}

fn damage(rng: &mut Rng, value: &mut Value) {
    let places = pointers(value, "");
    let odd = [
        json!(null),
        json!(""),
        json!("é/{"),
        json!(-1),
        json!(u64::MAX),
        json!(0.5),
        json!([]),
        json!([[null]]),
        json!({}),
        json!(true),
    ];
    *value.pointer_mut(&places[rng.usize(..places.len())]).expect("it was listed") = pick(rng, odd);
}

#[test]
fn an_empty_update_changes_nothing() {
    for_random_runtimes(|_, _, live, request| {
        for live in [live.send(request).ok(), Some(live)].into_iter().flatten() {
            for empty in [json!({}), json!({ "plan": live.instance.plan, "context": {}, "parameters": {} })] {
                assert_eq!(live.send(empty).unwrap().state(), live.state());
            }
        }
    });
}

#[test]
fn an_update_keeps_every_field_that_it_does_not_own() {
    let owned = [
        ("machineType", format!("{MAIN}/machine/type {MAIN}/volume/size")),
        ("additionalVolumeSizeGi", format!("{MAIN}/volume/size")),
        ("autoScalerMin", format!("{MAIN}/minimum")),
        ("autoScalerMax", format!("{MAIN}/maximum")),
        ("maxSurge", format!("{MAIN}/maxSurge")),
        ("gvisor", format!("{MAIN}/cri")),
        ("additionalWorkerNodePools", POOLS.into()),
        ("administrators", "/spec/security/administrators".into()),
        ("ingressFiltering", "/spec/security/networking/filter/ingress/enabled".into()),
        ("accessControlList", format!("{API_SERVER}/acl")),
        ("oidc", format!("{API_SERVER}/additionalOidcConfig {API_SERVER}/oidcConfig")),
    ];
    for_random_runtimes(|_, _, mut live, request| {
        live.runtime["status"] = json!({ "state": "Ready" });
        for pointer in pointers(&live.runtime, "") {
            if let Some(Value::Object(members)) = live.runtime.pointer_mut(&pointer) {
                members.insert("future".into(), pointer.into());
            }
        }
        let Ok(updated) = live.send(request.clone()) else { return };
        let carried = owned.iter().filter(|(key, _)| request["parameters"].get(key).is_some());
        let paths: Vec<_> = carried
            .flat_map(|(_, paths)| paths.split(' '))
            .chain(["/spec/security/networking/filter/egress/enabled"])
            .collect();
        for pointer in pointers(&live.runtime, "") {
            if !paths.iter().any(|path| pointer.starts_with(path) || path.starts_with(&format!("{pointer}/"))) {
                let before = live.runtime.pointer(&pointer).filter(|value| !value.is_object());
                assert!(before.is_none() || before == updated.runtime.pointer(&pointer), "{pointer} after {request}");
            }
        }
        for worker in updated.at(POOLS, "").as_array().unwrap() {
            let existed = live.instance.pool_zones.contains_key(worker["name"].as_str().unwrap());
            assert_eq!(
                [&worker["future"], &worker["machine"]["future"], &worker["volume"]["future"]].map(Value::is_string),
                [existed; 3]
            );
        }
    });
}

#[test]
fn an_update_can_be_repeated_whether_or_not_the_instance_was_stored() {
    for_random_runtimes(|_, _, live, request| {
        let Ok(updated) = live.send(request.clone()) else { return };
        let crashed = Live { runtime: updated.runtime.clone(), ..live };
        assert_eq!(crashed.send(request.clone()).unwrap().state(), updated.state(), "{request}");
        assert_eq!(updated.send(request.clone()).unwrap().state(), updated.state(), "{request}");
    });
}

#[test]
fn stored_state_survives_storage_and_renders_the_updated_runtime() {
    for_random_runtimes(|_, _, live, request| {
        // For an external account the Runtime keeps its ingress filter, whatever is stored.
        let Some(updated) = live.send(request).ok().filter(|updated| !updated.instance.context.is_external()) else {
            return;
        };
        let stored: Instance = serde_json::from_str(&json!(updated.instance).to_string()).unwrap();
        assert_eq!(stored, updated.instance);
        assert_eq!(render(&live.config, &stored, live.config.driver(Some(&live.runtime))).unwrap(), updated.runtime);
    });
}

#[test]
fn no_request_and_no_runtime_causes_a_panic_or_a_rejection_without_a_reason() {
    fn has_reason<T>(result: Result<T, Rejection>) -> bool {
        result.err().is_none_or(|rejection| !rejection.to_string().is_empty())
    }
    for_random_runtimes(|rng, order, live, request| {
        for _ in 0..4 {
            let mut order = order.clone();
            let raw = if rng.u8(..4) == 0 { &mut order.request.context } else { &mut order.request.parameters };
            let mut value = raw.parse().unwrap();
            damage(rng, &mut value);
            *raw = value.to_string();
            assert!(has_reason(order.request.fingerprint(&order.config)));
            assert!(has_reason(order.admit().map(|_| order.clone().live())));

            let mut parameters = request["parameters"].clone();
            damage(rng, &mut parameters);
            assert!(has_reason(live.send(json!({ "parameters": parameters }))));

            let mut odd = live.clone();
            (0..3).for_each(|_| damage(rng, &mut odd.runtime));
            assert!(has_reason(odd.send(request.clone())));
        }
    });
}

#[test]
fn no_damaged_file_causes_a_panic() {
    let mut rng = Rng::with_seed(1);
    let loaded = (0..200).filter(|_| {
        let mut bytes = EXAMPLE_CONFIG.as_bytes().to_vec();
        let place = rng.usize(..bytes.len());
        bytes[place] = *rng.choice(b"{}[]&*!:-,'\"\n\t 0\xff").unwrap();
        Config::load(&bytes, None, None).is_ok()
    });
    assert!((1..200).contains(&loaded.count()));
}

#[test]
fn an_imported_runtime_renders_and_takes_updates_as_the_original_does() {
    for_random_runtimes(|rng, order, original, request| {
        let given = rng.bool().then_some(&order.request);
        let instance = import(&original.config, &original.runtime, given).unwrap().instance;
        let driver = original.config.driver(Some(&original.runtime));
        assert_eq!(render(&original.config, &instance, driver).unwrap(), original.runtime);

        let imported = Live { instance, ..original.clone() };
        if let Ok(updated) = original.send(request.clone()) {
            assert_eq!(imported.send(request).unwrap().runtime, updated.runtime);
        }
    });
}
