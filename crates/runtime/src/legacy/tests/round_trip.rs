//! Seeded properties over every plan that the Provisioner can express.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Order, config_with, context, request};
use crate::catalog::Catalog;
use crate::legacy::{
    Comparison, Live, adopt, compare, inexpressible, migrate, provision_input, revert_input, reverted,
};
use crate::{Plan, Provider, ProvisionRequest};

fn plans() -> impl Iterator<Item = Plan> {
    Plan::all().filter(|plan| !matches!(plan.provider(), Some(Provider::Alicloud | Provider::Gdch)))
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    rng.choice(choices).unwrap().clone()
}

fn any_order(rng: &mut Rng, plan: Plan) -> (ProvisionRequest, Order) {
    let config = config_with(json!({
        "multiZoneCluster": rng.bool(),
        "useSmallerMachineTypes": rng.bool(),
        "controlPlaneFailureTolerance": pick(rng, &["", "node", "zone"]),
    }));
    let platform_region = pick(rng, &["cf-eu10", "cf-eu11", "cf-eu20", "cf-ch20", "cf-ap21"]);
    let catalog = Catalog::new(&config, plan, platform_region).unwrap();
    let mut parameters =
        json!({ "maxUnavailable": rng.u8(..3), "administrators": pick(rng, &[&[][..], &["a"], &["b", "\"} a"]]) });
    if plan.can_suspend() {
        parameters["provider"] = pick(rng, &["AWS", "Azure", "GCP"]).into();
    } else {
        parameters["region"] = pick(rng, catalog.regions()).into();
        parameters["networking"] =
            json!({ "nodes": format!("172.{}.0.0/{}", rng.u8(16..32), rng.u8(16..24)), "pods": "100.64.0.0/12" });
    }
    if plan.is_paid() {
        parameters["machineType"] = pick(rng, &catalog.offer().regular_machines).into();
        parameters["autoScalerMax"] = rng.u8(3..40).into();
    }
    if ["aws", "azure", "gcp"].contains(&plan.name()) {
        parameters["additionalVolumeSizeGi"] = rng.u8(..100).into();
    }
    if rng.bool() {
        parameters["oidc"] =
            json!({ "clientID": "own", "issuerURL": "https://own.example.com", "signingAlgs": ["PS256", "ES256"] });
    }
    let request = ProvisionRequest {
        instance_id: format!("shop-{}", rng.u32(..)),
        platform_region: platform_region.to_owned(),
        context: context(pick(rng, &["INTERNAL", "CUSTOMER"])),
        ..request(plan.name(), parameters)
    };
    let order = Order::place(config, &request);
    (request, order)
}

/// The path and the JSON pointer of each value below `value`. A list of texts is one value.
fn leaves(value: &Value, path: &str, pointer: &str) -> Vec<(String, String)> {
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, value)| leaves(value, &format!("{path}.{key}"), &format!("{pointer}/{key}")))
            .collect(),
        Value::Array(items) if items.iter().all(Value::is_object) => {
            let items = items.iter().enumerate();
            items.flat_map(|(at, item)| leaves(item, &format!("{path}[{at}]"), &format!("{pointer}/{at}"))).collect()
        }
        _ => vec![(path.to_owned(), pointer.to_owned())],
    }
}

#[test]
fn a_runtime_turned_into_provisioner_input_and_back_compares_equal() {
    let mut rng = Rng::with_seed(5);
    for plan in plans().flat_map(|plan| [plan; 20]) {
        let (request, order) = any_order(&mut rng, plan);
        let (config, view, live) = (&order.config, order.view(), order.live());
        let migrated = migrate(config, &order.instance, &view, &live).unwrap();
        for runtime in [&order.runtime, &migrated] {
            assert_eq!(compare(&view, &live, runtime), Comparison::default(), "{plan}");
            assert_eq!(inexpressible(&order.instance, runtime), [""; 0], "{plan}");
        }
        for (path, pointer) in leaves(&migrated["spec"], "spec", "/spec") {
            assert_eq!(migrated.pointer(&pointer), order.runtime.pointer(&pointer), "{plan}: {path}");
        }
        assert_eq!(provision_input(config, &order.instance, &migrated, [0, 1, 25, 26, 255]).unwrap(), order.input);
        let adopted = adopt(config, &request, &view, &live).unwrap();
        assert_eq!(migrate(config, &adopted, &view, &live).unwrap(), migrated);
    }
}

#[test]
fn a_change_to_any_field_that_both_sides_have_is_the_one_difference() {
    let own = ["platformRegion", "groupsPrefix", "workers[0].name"];
    let mut rng = Rng::with_seed(6);
    for plan in plans() {
        let (_, order) = any_order(&mut rng, plan);
        let shared = leaves(&order.runtime["spec"], "spec", "/spec").into_iter();
        for (path, pointer) in shared.filter(|(path, _)| !own.iter().any(|end| path.ends_with(end))) {
            let mut runtime = order.runtime.clone();
            let value = runtime.pointer_mut(&pointer).unwrap();
            *value = match &*value {
                Value::Bool(flag) => (!flag).into(),
                Value::Number(number) => (number.as_i64().unwrap() + 1).into(),
                Value::String(text) => format!("9{text}").into(),
                _ => json!(["other"]),
            };
            let differences = compare(&order.view(), &order.live(), &runtime).differences;
            assert_eq!(differences.into_iter().map(|found| found.path).collect::<Vec<_>>(), [path], "{plan}");
        }
    }
}

#[test]
fn an_odd_runtime_or_view_causes_no_panic() {
    let mut rng = Rng::with_seed(7);
    let odd = [json!(null), json!(true), json!(-1), json!(1e30), json!(""), json!("0.0.0.0/0"), json!([[]]), json!({})];
    let mut spoil = |root: &mut Value| {
        let (_, leaf) = pick(&mut rng, &leaves(root, "", ""));
        let ends: Vec<_> = leaf.match_indices('/').map(|(end, _)| end).skip(1).chain([leaf.len()]).collect();
        *root.pointer_mut(&leaf[..pick(&mut rng, &ends)]).unwrap() = pick(&mut rng, &odd);
    };
    let (request, order) = (request("aws", json!({})), Order::aws());
    for _ in 0..1000 {
        let (mut runtime, view) = (json!({ "spec": order.runtime["spec"] }), order.view_with(&mut spoil));
        spoil(&mut runtime);
        compare(&view, &Live::default(), &reverted(&runtime));
        inexpressible(&order.instance, &runtime);
        drop(provision_input(&order.config, &order.instance, &runtime, [0; 5]));
        drop(adopt(&order.config, &request, &view, &Live::default()));
        assert!(revert_input(&runtime)["gardenerConfig"].is_object());
        if let Ok(migrated) = migrate(&order.config, &order.instance, &view, &order.live()) {
            assert_eq!(compare(&view, &order.live(), &migrated).differences, [], "{view:?}");
        }
    }
}
