use serde_json::{Value, json};

use super::{Order, change, config, config_with, context, request, under_kim, worker};
use crate::legacy::{gardener_cluster, inexpressible, provision_input, resized_volume, revert_input, upgrade_input};
use crate::{DRIVER_LABEL, Driver, Provider, ProvisionRequest, Rejection, update};

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn upgrade(order: &Order, runtime: Option<&Value>, context: Value, parameters: Value) -> Value {
    let change = change(context, parameters);
    let updated = update(&order.config, &order.instance, runtime, &change, Driver::Provisioner).unwrap();
    upgrade_input(&order.config, &change, &updated).unwrap()
}

#[test]
fn each_aws_zone_gets_a_quarter_of_the_nodes_range() {
    let order = Order::aws();
    let aws = &order.gardener()["providerSpecificConfig"]["awsConfig"];
    assert_eq!(aws["vpcCidr"], "10.250.0.0/16");
    assert_eq!(column(&aws["awsZones"], "workerCidr"), json!(["10.250.0.0/19", "10.250.64.0/19", "10.250.128.0/19"]));
    assert_eq!(column(&aws["awsZones"], "publicCidr"), json!(["10.250.32.0/20", "10.250.96.0/20", "10.250.160.0/20"]));
    assert_eq!(
        column(&aws["awsZones"], "internalCidr"),
        json!(["10.250.48.0/20", "10.250.112.0/20", "10.250.176.0/20"])
    );

    let small = Order::of("aws", json!({ "region": "eu-central-1", "networking": { "nodes": "172.16.2.0/23" } }));
    let last = &small.gardener()["providerSpecificConfig"]["awsConfig"]["awsZones"][2];
    assert_eq!(
        [&last["workerCidr"], &last["publicCidr"], &last["internalCidr"]],
        ["172.16.3.0/26", "172.16.3.64/27", "172.16.3.96/27"]
    );
}

#[test]
fn an_azure_zone_gets_an_eighth_of_the_range_or_on_a_small_plan_all_of_it() {
    let parameters = json!({ "region": "westeurope" });
    let single_zone =
        Order::place(config_with(json!({ "multiZoneCluster": false })), &request("azure", parameters.clone()));
    let free = ProvisionRequest { platform_region: "cf-eu20".to_owned(), ..request("free", parameters.clone()) };
    for (order, ranges, has_gateway) in [
        (Order::of("azure", parameters.clone()), json!(["10.250.0.0/19", "10.250.32.0/19", "10.250.64.0/19"]), true),
        (single_zone, json!(["10.250.0.0/19"]), true),
        (Order::of("azure_lite", parameters), json!(["10.250.0.0/16"]), true),
        (Order::of("trial", json!({})), json!(["10.250.0.0/16"]), false),
        (Order::place(config(), &free), json!(["10.250.0.0/16"]), false),
    ] {
        let azure = &order.gardener()["providerSpecificConfig"]["azureConfig"];
        assert_eq!(column(&azure["azureZones"], "cidr"), ranges);
        assert_eq!((&azure["enableNatGateway"], &azure["vnetCidr"]), (&json!(has_gateway), &json!("10.250.0.0/16")));
        assert_eq!(azure["azureZones"][0]["name"], order.instance.zones[0].parse::<i32>().unwrap());
    }
}

#[test]
fn the_provisioner_and_the_runtime_get_the_same_zones() {
    let mut choices = std::collections::BTreeSet::new();
    for number in 0..20 {
        let request = ProvisionRequest {
            instance_id: format!("shop-{number}"),
            ..request("aws", json!({ "region": "us-east-1" }))
        };
        let order = Order::place(config(), &request);
        let sent = column(&order.gardener()["providerSpecificConfig"]["awsConfig"]["awsZones"], "name");
        assert_eq!(sent, worker(&order.runtime)["zones"]);
        choices.insert(sent.to_string());
    }
    assert!(choices.len() > 1);
}

#[test]
fn the_filter_flag_is_always_sent_and_says_the_opposite_of_the_runtime() {
    for (licence, is_disabled) in [("INTERNAL", false), ("CUSTOMER", true)] {
        let request =
            ProvisionRequest { context: context(licence), ..request("gcp", json!({ "region": "us-central1" })) };
        let order = Order::place(config(), &request);
        assert_eq!(order.runtime["spec"]["security"]["networking"]["filter"]["egress"]["enabled"], !is_disabled);
        let flag = |input: &Value| input["gardenerConfig"]["shootNetworkingFilterDisabled"].as_bool();
        assert_eq!(flag(&order.input["clusterConfig"]), Some(is_disabled));
        assert_eq!(flag(&revert_input(&order.runtime)), Some(is_disabled));
        for runtime in [None, Some(&order.runtime)] {
            assert_eq!(flag(&upgrade(&order, runtime, json!({}), json!({}))), Some(is_disabled));
            assert_eq!(flag(&upgrade(&order, runtime, json!({ "license_type": "PARTNER" }), json!({}))), Some(true));
        }
    }
}

#[test]
fn an_order_has_its_name_labels_and_domain() {
    let dns =
        json!([{ "domainsInclude": ["example.com"], "primary": true, "secretName": "dns", "type": "aws-route53" }]);
    let provisioner = json!({
        "url": "http://provisioner.invalid", "shootDomain": "k.example.com", "dnsProviders": dns,
        "enableKubernetesVersionAutoUpdate": false, "exposureClassName": "public",
    });
    let parameters = json!({ "name": "Shop-Of-A-Name-That-Is-Far-Too-Long", "region": "eu-central-1" });
    let request = ProvisionRequest { platform_region: "cf-eu11".to_owned(), ..request("aws", parameters) };
    let order = Order::place(config_with(json!({ "provisioner": provisioner })), &request);
    let labels = json!({
        "broker_instance_id": "shop-1", "global_subaccount_id": "retail",
        "operator_grafanaUrl": "https://grafana.c-1a2b3c4.k.example.com",
    });
    assert_eq!(
        order.input["runtimeInput"],
        json!({ "name": "shop-of-a-name-that-is-far-too-abzav", "labels": labels })
    );
    assert_eq!(order.input["clusterConfig"]["administrators"], json!(["ada@example.com"]));
    let mut gardener = order.gardener().clone();
    gardener["providerSpecificConfig"].take();
    let expected = json!({
        "name": "c-1a2b3c4", "region": "eu-central-1", "purpose": "production", "provider": "aws", "targetSecret": "pool-1",
        "kubernetesVersion": "1.33", "controlPlaneFailureTolerance": "zone", "euAccess": true,
        "machineType": "m7i.large", "machineImage": "gardenlinux", "machineImageVersion": "1592.9.0",
        "diskType": "gp3", "volumeSizeGB": 80, "autoScalerMin": 3, "autoScalerMax": 20, "maxSurge": 3, "maxUnavailable": 0,
        "workerCidr": "10.250.0.0/16", "podsCidr": "10.96.0.0/13", "servicesCidr": "10.104.0.0/13",
        "shootNetworkingFilterDisabled": false, "providerSpecificConfig": null,
        "oidcConfig": {
            "clientID": "kyma-clusters", "issuerURL": "https://login.example.com", "signingAlgs": ["RS256"],
            "groupsClaim": "groups", "usernameClaim": "sub", "usernamePrefix": "-",
        },
        "dnsConfig": { "domain": "c-1a2b3c4.k.example.com", "providers": dns },
        "enableKubernetesVersionAutoUpdate": false, "exposureClassName": "public",
    });
    assert_eq!(gardener, expected);
}

#[test]
fn what_a_cluster_lacks_is_not_sent() {
    let config =
        config_with(json!({ "machineImage": "", "machineImageVersion": "", "controlPlaneFailureTolerance": "" }));
    let order = Order::place(config, &request("sap-converged-cloud", json!({ "region": "eu-de-1" })));
    for key in [
        "machineImage",
        "machineImageVersion",
        "diskType",
        "volumeSizeGB",
        "controlPlaneFailureTolerance",
        "licenceType",
    ] {
        assert_eq!(order.gardener().get(key), None, "{key}");
    }
    let cloud = json!({ "openStackConfig": { "zones": order.instance.zones, "loadBalancerProvider": "f5" } });
    assert_eq!(order.gardener()["providerSpecificConfig"], cloud);
    assert_eq!(Order::of("trial", json!({})).gardener()["licenceType"], "TestDevelopmentAndDemo");
}

#[test]
fn no_order_is_made_for_a_cloud_or_for_zones_that_the_provisioner_cannot_express() {
    let Order { config, mut instance, mut runtime, .. } = Order::aws();
    runtime["spec"]["shoot"]["provider"]["workers"][0]["zones"] = json!(["a", "b", "c", "d", "e"]);
    assert!(matches!(provision_input(&config, &instance, &runtime, [0; 5]), Err(Rejection::Gap(_))));
    instance.provider = Provider::Alicloud;
    assert!(provision_input(&config, &instance, &runtime, [0; 5]).unwrap_err().to_string().starts_with("plan:"));
    assert_eq!(inexpressible(&instance, &runtime), ["Alicloud"]);
}

#[test]
fn an_upgrade_has_what_was_asked_for_and_the_resulting_oidc_and_administrators() {
    let oidc = json!({ "clientID": "own", "issuerURL": "https://own.example.com", "usernameClaim": "email" });
    let order = Order::of("aws", json!({ "region": "eu-central-1", "oidc": oidc, "administrators": ["grace"] }));
    let asked = json!({
        "machineType": "mi.xlarge", "autoScalerMax": 20, "maxUnavailable": 0,
        "oidc": { "clientID": "new", "issuerURL": "https://new.example.com" },
    });
    let expected = json!({
        "administrators": ["grace"],
        "gardenerConfig": {
            "machineType": "m7i.xlarge", "autoScalerMax": 20, "maxUnavailable": 0, "shootNetworkingFilterDisabled": false,
            "oidcConfig": {
                "clientID": "new", "issuerURL": "https://new.example.com", "signingAlgs": ["RS256"],
                "groupsClaim": "groups", "usernameClaim": "email", "usernamePrefix": "-",
            },
        },
    });
    for runtime in [None, Some(&order.runtime)] {
        assert_eq!(upgrade(&order, runtime, json!({}), asked.clone()), expected);
        let bare = upgrade(&order, runtime, json!({}), json!({}));
        assert_eq!(bare["gardenerConfig"].as_object().unwrap().len(), 2);
        assert_eq!(bare["gardenerConfig"]["oidcConfig"], order.gardener()["oidcConfig"]);
    }
}

#[test]
fn an_upgrade_leaves_out_what_the_plan_ignores() {
    let input =
        upgrade(&Order::of("trial", json!({})), None, json!({}), json!({ "machineType": "huge", "autoScalerMax": 9 }));
    assert_eq!(
        (input["gardenerConfig"].get("machineType"), input["gardenerConfig"].get("autoScalerMax")),
        (None, None)
    );
}

#[test]
fn each_feature_that_the_provisioner_lacks_bars_a_revert() {
    let order = Order::aws();
    assert_eq!(inexpressible(&order.instance, &order.runtime), [""; 0]);
    let oidc = |key: &str, value: Value| json!({ "oidc": { "clientID": "a", "issuerURL": "https://a.example.com", key: value } });
    let pool =
        json!({ "name": "batch", "machineType": "mi.large", "haZones": false, "autoScalerMin": 0, "autoScalerMax": 1 });
    for (parameters, feature) in [
        (json!({ "additionalWorkerNodePools": [pool] }), "additional worker pools"),
        (json!({ "oidc": { "list": [] } }), "the OIDC list form"),
        (oidc("groupsPrefix", json!("corp:")), "an OIDC groups prefix"),
        (oidc("requiredClaims", json!(["team=shop"])), "required OIDC claims"),
        (oidc("encodedJwksArray", json!("e30=")), "an OIDC key set (JWKS)"),
        (json!({ "accessControlList": { "allowedCIDRs": ["192.0.2.0/24"] } }), "an access control list"),
        (json!({ "gvisor": { "enabled": true } }), "gVisor"),
        (json!({ "ingressFiltering": true }), "ingress filtering"),
        (json!({ "auditLogAccess": true }), "audit log access"),
    ] {
        let updated = under_kim(&order.config, &order.instance, &order.runtime, parameters);
        assert_eq!(inexpressible(&updated.instance, &updated.runtime.unwrap()), [feature]);
    }
    let mut edited = order.runtime.clone();
    edited["spec"]["shoot"]["networking"]["dualStack"] = true.into();
    edited["spec"]["shoot"]["enforceSeedLocation"] = true.into();
    assert_eq!(inexpressible(&order.instance, &edited), ["dual stack", "a colocated control plane"]);
}

#[test]
fn a_volume_bars_a_revert_only_if_it_has_changed_since_it_was_built() {
    let order = Order::of("aws", json!({ "region": "eu-central-1", "additionalVolumeSizeGi": 20 }));
    assert_eq!(resized_volume(&order.view(), &order.runtime), None);
    let updated = under_kim(&order.config, &order.instance, &order.runtime, json!({ "additionalVolumeSizeGi": 0 }));
    assert_eq!(resized_volume(&order.view(), &updated.runtime.unwrap()).unwrap(), "a volume resize from 100Gi to 80Gi");
}

#[test]
fn the_gardener_cluster_asks_for_the_secret_that_kim_would_write() {
    let order = Order::aws();
    let cluster = gardener_cluster(&order.config, &order.instance);
    let secret = json!({ "name": "kubeconfig-runtime-1", "namespace": "kcp-system", "key": "config" });
    assert_eq!(cluster["spec"], json!({ "shoot": { "name": "c-1a2b3c4" }, "kubeconfig": { "secret": secret } }));
    let mut metadata = order.runtime["metadata"].clone();
    metadata["labels"].as_object_mut().unwrap().remove(DRIVER_LABEL);
    assert_eq!((&cluster["metadata"], &cluster["apiVersion"]), (&metadata, &order.runtime["apiVersion"]));
}
