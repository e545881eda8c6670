use serde_json::{Value, json};

use super::{Order, config_with, request, under_kim};
use crate::DRIVER_LABEL;
use crate::legacy::{Comparison, Difference, Live, View, compare, revert_input, reverted};

const WORKER: &str = "/spec/shoot/provider/workers/0";

fn paths(findings: &[Difference]) -> Vec<&str> {
    findings.iter().map(|finding| finding.path.as_str()).collect()
}

fn edited(order: &Order, change: impl FnOnce(&mut Value)) -> Comparison {
    let mut runtime = order.runtime.clone();
    change(&mut runtime["spec"]);
    compare(&order.view(), &order.live(), &runtime)
}

#[test]
fn a_difference_has_its_path_and_both_values() {
    let order = Order::aws();
    let view = order.view_with(|view| view["volumeSizeGB"] = 50.into());
    let path = "spec.shoot.provider.workers[0].volume.size".to_owned();
    let expected = Difference { path, legacy: json!("50Gi"), runtime: json!("80Gi") };
    assert_eq!(compare(&view, &order.live(), &order.runtime).differences, [expected]);
}

#[test]
fn fields_that_the_provisioner_does_not_have_are_not_compared() {
    let comparison = edited(&Order::aws(), |spec| {
        spec["shoot"]["platformRegion"] = "cf-us10".into();
        spec["shoot"]["provider"]["workers"][0]["labels"] = json!({ "team": "shop" });
        spec["shoot"]["kubernetes"]["kubeAPIServer"]["additionalOidcConfig"][0]["groupsPrefix"] = "corp:".into();
    });
    assert_eq!(comparison, Comparison::default());
}

#[test]
fn workers_are_matched_by_name() {
    let order = Order::aws();
    let behind_another = edited(&order, |spec| {
        let workers = spec["shoot"]["provider"]["workers"].as_array_mut().unwrap();
        workers[0]["maximum"] = 5.into();
        workers.insert(0, json!({ "name": "other" }));
    });
    assert_eq!(
        paths(&behind_another.differences),
        ["spec.shoot.provider.workers", "spec.shoot.provider.workers[1].maximum"]
    );
    let renamed = edited(&order, |spec| spec["shoot"]["provider"]["workers"][0]["name"] = "other".into());
    assert_eq!(paths(&renamed.differences), ["spec.shoot.provider.workers"]);
}

#[test]
fn zones_administrators_and_algorithms_are_sets() {
    let oidc = json!({ "clientID": "a", "issuerURL": "https://a.example.com", "signingAlgs": ["RS256", "ES256"] });
    let order = Order::of("aws", json!({ "region": "eu-central-1", "administrators": ["ada", "grace"], "oidc": oidc }));
    let comparison = edited(&order, |spec| {
        spec["shoot"]["provider"]["workers"][0]["zones"].as_array_mut().unwrap().reverse();
        spec["shoot"]["kubernetes"]["kubeAPIServer"]["additionalOidcConfig"][0]["signingAlgs"] =
            json!(["ES256", "RS256"]);
        spec["security"]["administrators"] = json!(["grace", "ada", "grace"]);
    });
    assert_eq!(comparison, Comparison::default());
}

#[test]
fn absent_null_and_empty_are_equal_but_a_value_on_one_side_is_a_difference() {
    let config = config_with(json!({ "machineImage": "", "controlPlaneFailureTolerance": "" }));
    let order = Order::place(config, &request("aws", json!({ "region": "eu-central-1" })));
    let view = order.view_with(|view| view["licenceType"] = "".into());
    assert_eq!(compare(&view, &order.live(), &order.runtime), Comparison::default());
    let without_ingress = edited(&order, |spec| spec["security"]["networking"]["filter"]["ingress"] = Value::Null);
    assert_eq!(without_ingress, Comparison::default());

    let tolerance = ["spec.shoot.controlPlane.highAvailability.failureTolerance.type"];
    let tolerant = Order::aws();
    assert_eq!(compare(&order.view(), &order.live(), &tolerant.runtime).not_compared, tolerance, "it may be forgotten");
    assert!(paths(&compare(&tolerant.view(), &order.live(), &order.runtime).differences).starts_with(&tolerance));
}

#[test]
fn a_version_that_is_newer_on_the_cluster_is_only_a_note() {
    let order = Order::aws();
    let versions = ["spec.shoot.kubernetes.version", "spec.shoot.provider.workers[0].machine.image.version"];
    let live = |kubernetes: &str, image: &str| Live {
        kubernetes_version: Some(kubernetes.to_owned()),
        machine_image_version: Some(image.to_owned()),
        ..order.live()
    };
    let newer = compare(&order.view(), &live("1.33.2", "1592.10.0"), &order.runtime);
    assert_eq!((paths(&newer.notes), paths(&newer.differences)), (versions.to_vec(), vec![]));

    let old_view = order
        .view_with(|view| (view["kubernetesVersion"], view["machineImageVersion"]) = ("1.4".into(), "934.1".into()));
    let older = compare(&old_view, &live("1.9.7", "1443.3.0"), &order.runtime);
    assert_eq!((paths(&older.notes), paths(&older.differences)), (vec![], versions.to_vec()));
    assert_eq!(older.differences[0].legacy, "1.9.7");
    assert_eq!(compare(&order.view(), &live("1.9.7", "1443.3.0"), &order.runtime), Comparison::default());
}

#[test]
fn what_the_view_does_not_give_is_listed_unless_it_is_known_live() {
    let order = Order::aws();
    let view = order.view_with(|view| {
        for key in ["podsCidr", "servicesCidr", "shootNetworkingFilterDisabled"] {
            view[key] = Value::Null;
        }
    });
    let not_compared = [
        "spec.shoot.networking.pods",
        "spec.shoot.networking.services",
        "spec.security.networking.filter.egress.enabled",
        "spec.security.administrators",
    ];
    let expected = Comparison { not_compared: not_compared.map(str::to_owned).into(), ..Comparison::default() };
    assert_eq!(compare(&view, &Live::default(), &order.runtime), expected);
    assert_eq!(compare(&view, &order.live(), &order.runtime), Comparison::default());
    assert_eq!(compare(&View::default(), &Live::default(), &order.runtime).differences, []);

    let unfiltered = Live { egress_filter: Some(false), ..order.live() };
    assert_eq!(paths(&compare(&order.view(), &unfiltered, &order.runtime).differences), [not_compared[2]]);
}

#[test]
fn after_a_revert_both_sides_agree_on_what_changed_under_kim() {
    let order = Order::aws();
    let mut runtime = order.runtime.clone();
    runtime["metadata"]["labels"][DRIVER_LABEL] = "false".into();
    runtime["spec"]["shoot"]["kubernetes"]["version"] = "1.34".into();
    runtime.pointer_mut(WORKER).unwrap()["machine"]["image"]["version"] = "1877.0.0".into();
    let oidc = json!({ "clientID": "new", "issuerURL": "https://new.example.com" });
    let parameters = json!({ "machineType": "mi.xlarge", "autoScalerMin": 4, "maxSurge": 1, "administrators": ["grace"], "oidc": oidc });
    let runtime = under_kim(&order.config, &order.instance, &runtime, parameters).runtime.unwrap();
    assert_eq!(compare(&order.view(), &order.live(), &runtime).differences.len(), 8);

    let input = revert_input(&runtime);
    let view = order.view_with(|view| {
        view.as_object_mut().unwrap().extend(input["gardenerConfig"].as_object().unwrap().clone());
        view["administrators"] = input["administrators"].clone();
    });
    let reverted = reverted(&runtime);
    assert_eq!(reverted["metadata"]["labels"][DRIVER_LABEL], "true");
    assert_eq!(compare(&view, &Live::default(), &reverted), Comparison::default());
}
