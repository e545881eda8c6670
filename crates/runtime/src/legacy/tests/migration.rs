use serde_json::{Value, json};

use super::{Order, change, config_with, request, under_kim, worker};
use crate::legacy::{Live, MIGRATOR_LABEL, View, adopt, compare, migrate, upgrade_input};
use crate::{DRIVER_LABEL, Driver, Instance, ProvisionRequest, Rejection, render, update};

fn blamed<T: std::fmt::Debug>(result: Result<T, Rejection>) -> Vec<String> {
    let Err(Rejection::Invalid(violations)) = result else { panic!("not refused as invalid: {result:?}") };
    violations.into_iter().map(|violation| violation.field).collect()
}

/// A cluster that today's catalog would not offer.
fn old_view(order: &Order) -> View {
    order.view_with(|view| {
        view["region"] = "sa-east-1".into();
        view["machineType"] = "m5.xlarge".into();
        view["volumeSizeGB"] = 120.into();
        view["autoScalerMin"] = 2.into();
        view["autoScalerMax"] = 4.into();
        view["oidcConfig"]["clientID"] = "old-client".into();
        view["oidcConfig"]["usernameClaim"] = "email".into();
        view["providerSpecificConfig"] = json!({ "awsZones": [{ "name": "sa-east-1c" }] });
    })
}

#[test]
fn a_migrated_runtime_has_the_platform_region_and_accounts_of_its_instance() {
    let request = ProvisionRequest {
        platform_region: "cf-eu11".to_owned(),
        ..request("aws", json!({ "region": "eu-central-1" }))
    };
    let order = Order::place(super::config(), &request);
    let runtime = migrate(&order.config, &order.instance, &order.view(), &order.live()).unwrap();
    assert_eq!(runtime["spec"]["shoot"]["platformRegion"], "cf-eu11");
    let mut metadata = order.runtime["metadata"].clone();
    metadata["labels"][MIGRATOR_LABEL] = "true".into();
    assert_eq!(runtime["metadata"], metadata);
    assert_eq!(runtime["metadata"]["labels"][DRIVER_LABEL], "true");

    let unplaced = Instance { platform_region: String::new(), ..order.instance.clone() };
    assert_eq!(blamed(migrate(&order.config, &unplaced, &order.view(), &order.live())), ["platformRegion"]);
    let unplaced = ProvisionRequest { platform_region: String::new(), ..request };
    assert_eq!(blamed(adopt(&order.config, &unplaced, &order.view(), &order.live())), ["platformRegion"]);
}

#[test]
fn a_migration_needs_every_live_value_even_where_the_record_has_one() {
    let order = Order::aws();
    let attempt = |live: &Live| migrate(&order.config, &order.instance, &order.view(), live);
    let all = [
        "live.podsCidr",
        "live.servicesCidr",
        "live.egressFilter",
        "live.kubernetesVersion",
        "live.machineImageVersion",
    ];
    assert_eq!(blamed(attempt(&Live::default())), all);
    assert_eq!(blamed(attempt(&Live { pods_cidr: Some("10.0.0.1/8".to_owned()), ..order.live() })), ["live.podsCidr"]);
}

#[test]
fn a_migration_takes_nothing_from_todays_configuration() {
    let order = Order::aws();
    let oidc = json!({ "clientID": "later", "issuerURL": "https://later.example.com" });
    let later = config_with(json!({
        "kubernetesVersion": "1.40", "machineImage": "other", "defaultShootPurpose": "testing", "oidcDefaults": oidc,
        "controlPlaneFailureTolerance": "node", "maxPodsAccounts": ["acme"], "openShellAccounts": ["acme"],
    }));
    let view = order.view_with(|view| view["oidcConfig"] = Value::Null);
    let [then, now] =
        [&order.config, &later].map(|config| migrate(config, &order.instance, &view, &order.live()).unwrap());
    assert_eq!(then, now);
    assert_eq!(now["spec"]["shoot"]["kubernetes"]["kubeAPIServer"], json!({ "additionalOidcConfig": [] }));
}

#[test]
fn a_record_with_gaps_or_of_another_shoot_is_not_migrated() {
    let order = Order::aws();
    let attempt = |view: View| migrate(&order.config, &order.instance, &view, &order.live()).unwrap_err().to_string();
    let gaps = order.view_with(|view| (view["purpose"], view["maxSurge"]) = (Value::Null, "3".into()));
    assert!(attempt(gaps).ends_with("has no purpose, maxSurge"));
    assert!(attempt(order.view_with(|view| view["name"] = "other".into())).contains("not that of the shoot"));
}

#[test]
fn the_shoot_gives_the_live_values_and_its_provider_settings_are_copied() {
    let order = Order::aws();
    let mut shoot = json!({
        "kind": "Shoot",
        "metadata": { "name": "c-1a2b3c4" },
        "spec": {
            "kubernetes": { "version": "1.33.4" },
            "networking": { "pods": "100.64.0.0/12", "services": "100.104.0.0/13" },
            "provider": {
                "infrastructureConfig": { "networks": { "vpc": { "cidr": "10.250.0.0/16" } } },
                "controlPlaneConfig": { "kind": "ControlPlaneConfig" },
                "workers": [{ "name": "cpu-worker-0", "machine": { "image": { "version": "1592.10.0" } } }],
            },
        },
    });
    let (name, live) = Live::from_shoot(&shoot.to_string()).unwrap();
    let runtime = migrate(&order.config, &order.instance, &order.view(), &live).unwrap();
    let spec = &runtime["spec"]["shoot"];
    assert_eq!(spec["name"], name);
    assert_eq!([&spec["networking"]["pods"], &spec["networking"]["services"]], ["100.64.0.0/12", "100.104.0.0/13"]);
    assert_eq!(
        [&spec["kubernetes"]["version"], &worker(&runtime)["machine"]["image"]["version"]],
        ["1.33.4", "1592.10.0"]
    );
    for key in ["infrastructureConfig", "controlPlaneConfig"] {
        assert_eq!(spec["provider"][key], shoot["spec"]["provider"][key]);
    }
    let filter = json!({ "egress": { "enabled": false }, "ingress": { "enabled": false } });
    assert_eq!(
        runtime["spec"]["security"],
        json!({ "administrators": ["ada@example.com"], "networking": { "filter": filter } })
    );

    for (disabled, is_on) in [(json!(null), true), (json!(false), true), (json!(true), false)] {
        shoot["spec"]["extensions"] =
            json!([{ "type": "dns" }, { "type": "shoot-networking-filter", "disabled": disabled }]);
        assert_eq!(Live::from_shoot(&shoot.to_string()).unwrap().1.egress_filter, Some(is_on));
    }
    shoot["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z".into();
    assert!(matches!(Live::from_shoot(&shoot.to_string()), Err(Rejection::Gap(_))));
    for bad in ["", "[]", "{}", &order.runtime.to_string()] {
        assert_eq!(blamed(Live::from_shoot(bad)), ["shoot"]);
    }
}

#[test]
fn an_old_azure_cluster_keeps_its_plain_list_of_zones() {
    let order = Order::of("azure", json!({ "region": "westeurope" }));
    let view =
        order.view_with(|view| view["providerSpecificConfig"] = json!({ "azureZones": null, "zoneNames": ["2"] }));
    assert_eq!(worker(&migrate(&order.config, &order.instance, &view, &order.live()).unwrap())["zones"], json!(["2"]));
}

#[test]
fn an_adopted_instance_can_be_updated_under_either_driver() {
    let order = Order::aws();
    let (config, view, live) = (&order.config, old_view(&order), Live { administrators: None, ..order.live() });
    let instance = adopt(config, &request("aws", json!({ "administrators": ["grace"] })), &view, &live).unwrap();
    assert_eq!((instance.name(), instance.region.as_str()), ("shop", "sa-east-1"));
    let rendered = render(config, &instance, Driver::Provisioner).unwrap();
    assert_eq!(compare(&view, &live, &rendered).differences, []);

    let grow = change(json!({}), json!({ "autoScalerMax": 6 }));
    let input =
        upgrade_input(config, &grow, &update(config, &instance, None, &grow, Driver::Provisioner).unwrap()).unwrap();
    assert_eq!(input["gardenerConfig"]["oidcConfig"]["clientID"], "old-client");
    assert_eq!(input["administrators"], json!(["grace"]));
    let too_many = change(json!({}), json!({ "autoScalerMin": 5 }));
    assert_eq!(blamed(update(config, &instance, None, &too_many, Driver::Provisioner)), ["autoScalerMin"]);

    let runtime = migrate(config, &instance, &view, &live).unwrap();
    assert_eq!(under_kim(config, &instance, &runtime, json!({})).runtime.unwrap(), runtime);
    let pool =
        json!({ "name": "batch", "machineType": "mi.large", "haZones": false, "autoScalerMin": 0, "autoScalerMax": 1 });
    let oidc = json!({ "clientID": "new", "issuerURL": "https://new.example.com" });
    let parameters = json!({ "machineType": "mi.large", "oidc": oidc, "additionalWorkerNodePools": [pool] });
    let updated = under_kim(config, &instance, &runtime, parameters).runtime.unwrap();
    let shoot = &updated["spec"]["shoot"];
    assert_eq!([&worker(&updated)["machine"]["type"], &worker(&updated)["volume"]["size"]], ["m7i.large", "120Gi"]);
    assert_eq!(shoot["provider"]["additionalWorkers"][0]["zones"], json!(["sa-east-1c"]));
    assert_eq!(shoot["kubernetes"]["kubeAPIServer"]["additionalOidcConfig"][0]["usernameClaim"], "email");
}

#[test]
fn an_adoption_that_contradicts_the_provisioner_is_refused() {
    let order = Order::aws();
    let request = ProvisionRequest {
        runtime_id: String::new(),
        shoot_name: "other".to_owned(),
        ..request("gcp", json!({ "name": "a b", "administrators": [1] }))
    };
    let blamed = blamed(adopt(&order.config, &request, &order.view(), &Live::default()));
    assert_eq!(blamed, ["runtimeId", "shootName", "plan", "name", "administrators"]);
}
