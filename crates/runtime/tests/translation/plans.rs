//! What each plan gets by default: sizes, regions, zones and machine types.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

#[test]
fn a_minimal_order_renders_the_whole_runtime() {
    let id = "abababab-abab-4bab-abab-abababababab";
    let expected = json!({
        "apiVersion": "infrastructuremanager.kyma-project.io/v1",
        "kind": "Runtime",
        "metadata": { "name": id, "namespace": "kcp-system", "labels": {
            "kyma-project.io/instance-id": "shop",
            "kyma-project.io/runtime-id": id,
            "kyma-project.io/broker-plan-id": "024e11fb-40df-4753-a992-24d136e2d15c",
            "kyma-project.io/broker-plan-name": "gdch",
            "kyma-project.io/global-account-id": "acme",
            "kyma-project.io/subaccount-id": "retail",
            "kyma-project.io/region": "us-west16",
            "kyma-project.io/shoot-name": "abababa",
            "kyma-project.io/platform-region": "cf-eu10",
            "kyma-project.io/provider": "GDCH",
            "operator.kyma-project.io/kyma-name": id,
        } },
        "spec": {
            "security": {
                "administrators": ["ada@example.com"],
                "networking": { "filter": { "egress": { "enabled": true }, "ingress": { "enabled": false } } },
            },
            "shoot": {
                "name": "abababa", "purpose": "production", "region": "us-west16", "platformRegion": "cf-eu10",
                "secretBindingName": "pool-1",
                "controlPlane": { "highAvailability": { "failureTolerance": { "type": "zone" } } },
                "kubernetes": { "version": "1.33", "kubeAPIServer": { "additionalOidcConfig": [{
                    "clientID": "kyma-clusters", "issuerURL": "https://login.example.com", "groupsClaim": "groups",
                    "groupsPrefix": "-", "usernameClaim": "sub", "usernamePrefix": "-", "signingAlgs": ["RS256"],
                }] } },
                "networking": { "type": "calico", "nodes": "10.250.0.0/16", "pods": "10.96.0.0/13", "services": "10.104.0.0/13" },
                "provider": { "type": "gdch", "additionalWorkers": [], "workers": [{
                    "name": "cpu-worker-0", "minimum": 3, "maximum": 10, "maxSurge": 1, "maxUnavailable": 0,
                    "machine": { "type": "n3-standard-4-gdc", "image": { "name": "gardenlinux", "version": "1592.9.0" } },
                    "volume": { "type": "Standard", "size": "80Gi" }, "zones": ["us-west16-c"],
                }] },
            },
        },
    });
    let one_zone = json!({ "providers": { "gdch": { "regions": { "us-west16": { "zones": ["c"] } } } } });
    assert_eq!(order("gdch").config(one_zone).runtime(), expected);
}

#[test]
fn every_plan_renders_with_its_own_defaults() {
    let table = [
        ("aws preview build-runtime-aws", json!(["aws", "m7i.large", 3, 3, 20, "gp3", "production", "zone"])),
        (
            "azure build-runtime-azure",
            json!(["azure", "Standard_D2s_v5", 3, 3, 20, "StandardSSD_LRS", "production", "zone"]),
        ),
        ("azure_lite", json!(["azure", "Standard_D2s_v5", 1, 2, 10, "StandardSSD_LRS", "production", null])),
        ("gcp build-runtime-gcp", json!(["gcp", "n2-standard-2", 3, 3, 20, "pd-balanced", "production", "zone"])),
        ("sap-converged-cloud", json!(["openstack", "g_c2_m8", 3, 3, 20, null, "production", "zone"])),
        (
            "alicloud build-runtime-alicloud",
            json!(["alicloud", "ecs.g9i.large", 3, 3, 20, "cloud_essd", "production", "zone"]),
        ),
        ("gdch", json!(["gdch", "n3-standard-4-gdc", 3, 3, 10, "Standard", "production", "zone"])),
        ("trial", json!(["azure", "Standard_D4s_v5", 1, 1, 1, "Standard_LRS", "evaluation", null])),
        ("free", json!(["aws", "m7i.xlarge", 1, 1, 1, "gp3", "evaluation", null])),
    ];
    for plan in Plan::all() {
        let (_, expected) = table.iter().find(|(plans, _)| plans.split(' ').any(|name| name == plan.name())).unwrap();
        let runtime = order(plan.name()).edit(|request| request.plan = plan.id().into()).runtime();
        let (shoot, main) = (|path| at(&runtime, "/spec/shoot", path), |path| at(&runtime, MAIN, path));
        let actual = json!([
            shoot("/provider/type"),
            main("/machine/type"),
            main("/zones").as_array().unwrap().len(),
            main("/minimum"),
            main("/maximum"),
            main("/volume/type"),
            shoot("/purpose"),
            shoot("/controlPlane/highAvailability/failureTolerance/type"),
        ]);
        assert_eq!(&actual, expected, "{plan}");
    }
}

#[test]
fn a_plan_that_cannot_be_had_is_the_only_thing_blamed() {
    let orders = [
        order("gold"),
        order("gcp").config(json!({ "enablePlans": ["aws"] })),
        order("gdch").config(json!({ "plans": { "gdch": null } })),
        order("gdch").config(json!({ "plans": { "gdch": { "regularMachines": [] } } })),
        order("gdch").config(json!({ "plans": { "gdch": { "regions": { "cf-eu10": [] } } } })),
        order("free").via("cf-eu30"),
        order("free").via("nowhere"),
    ];
    for order in orders {
        assert_eq!(order.blamed(), ["plan"]);
    }
}

#[test]
fn the_platform_region_beats_the_area_that_a_trial_asks_for() {
    for (platform_region, area, expected) in [
        ("cf-eu11", "us", ["eu-central-1", "switzerlandnorth", "us-central1"]),
        ("cf-sa30", "asia", ["ap-southeast-1", "southeastasia", "me-central2"]),
        ("cf-us10", "asia", ["us-east-1", "eastus", "us-central1"]),
        ("cf-ap21", "", ["ap-southeast-1", "southeastasia", "asia-south1"]),
        ("cf-br10", "europe", ["eu-west-1", "westeurope", "europe-west3"]),
        ("cf-br10", "", ["eu-west-1", "eastus", "europe-west3"]),
    ] {
        let trial =
            |provider| order("trial").via(platform_region).with(json!({ "provider": provider, "region": area }));
        assert_eq!(["AWS", "Azure", "GCP"].map(|provider| trial(provider).admit().unwrap().region), expected);
    }
}

#[test]
fn free_on_aws_is_built_in_the_region_that_it_asks_for_with_that_regions_zones() {
    let instance = order("free").with(json!({ "region": "ap-southeast-1" })).admit().unwrap();
    assert_eq!(instance.region, "ap-southeast-1");
    assert!(instance.zones[0].starts_with("ap-southeast-1"));
}

#[test]
fn an_overridden_region_brings_its_own_zones() {
    let lists = json!({ "plans": { "gcp,build-runtime-gcp": { "regions": { "cf-sa30": null } },
                                   "aws,preview,build-runtime-aws": { "regions": { "cf-eu11": null } } } });
    let free = order("free").via("cf-eu11").with(json!({ "region": "us-east-1" }));
    for (order, region) in [(free, "eu-central-1"), (order("gcp").via("cf-sa30"), "me-central2")] {
        let instance = order.config(lists.clone()).admit().unwrap();
        assert_eq!(instance.region, region);
        assert!(instance.zones.iter().all(|zone| zone.starts_with(region)));
    }
}

#[test]
fn zones_depend_on_the_instance_id_and_on_nothing_else() {
    let zones = |id: &str, suffixes: Value| {
        let config = json!({ "providers": { "aws": { "regions": { "us-east-1": { "zones": suffixes } } } } });
        let order = order("aws").config(config).with(json!({ "region": "us-east-1" }));
        order.edit(|request| request.instance_id = id.into()).admit().unwrap().zones
    };
    // As `printf shop:us-east-1a | sha256sum` and its like rank them.
    assert_eq!(zones("shop", json!(["a", "b", "c", "d"])), ["us-east-1b", "us-east-1c", "us-east-1d"]);
    assert_eq!(zones("shop", json!(["d", "c", "c", "b", "a"])), ["us-east-1b", "us-east-1c", "us-east-1d"]);
    let firsts: std::collections::BTreeSet<_> =
        (0..30).map(|n| zones(&format!("shop-{n}"), json!(["a", "b", "c", "d"])).remove(0)).collect();
    assert_eq!(firsts.len(), 4);
}

#[test]
fn each_cloud_spells_its_zones_its_own_way() {
    for (plan, region, zone) in [
        ("aws", "eu-west-1", "eu-west-1b"),
        ("azure", "eastus", "2"),
        ("gcp", "asia-south1", "asia-south1-b"),
        ("sap-converged-cloud", "eu-de-1", "eu-de-1d"),
        ("alicloud", "eu-central-1", "eu-central-1b"),
        ("alicloud", "cn-shanghai", "cn-shanghai-e"),
    ] {
        assert!(order(plan).with(json!({ "region": region })).admit().unwrap().zones.contains(&zone.into()), "{zone}");
    }
}

#[test]
fn every_zone_gets_one_spare_node_for_a_rolling_update() {
    let surge = |order: Order| at(&order.runtime(), MAIN, "/maxSurge");
    let two_zones = json!({ "providers": { "aws": { "regions": { "eu-central-1": { "zones": ["a", "b"] } } } } });
    assert_eq!(surge(order("aws")), 3);
    assert_eq!(surge(order("aws").config(two_zones)), 2);
    assert_eq!(surge(order("aws").config(json!({ "multiZoneCluster": false }))), 1);
    assert_eq!(surge(order("aws").with(json!({ "maxSurge": 0 }))), 0);
}

#[test]
fn a_trial_region_without_zones_is_a_gap_in_the_configuration() {
    let config = json!({ "plans": null, "providers": { "azure": { "regions": { "westeurope": null } } } });
    let gap = order("trial").config(config).admit().unwrap_err();
    assert!(matches!(gap, Rejection::Gap(gap) if gap.contains("providers.azure.regions.westeurope.zones")));
}

#[test]
fn an_unknown_trial_region_is_rejected_with_the_valid_ones() {
    let rejection = order("trial").with(json!({ "region": "westeurope" })).admit().unwrap_err();
    assert_eq!(rejection.to_string(), "region: must be one of europe, us, asia, \"\"");
}

#[test]
fn under_discovery_the_main_pool_takes_the_zones_of_its_machine_type() {
    let order = order("aws").config(json!({ "providers": { "aws": { "zonesDiscovery": true, "regions": null } } }));
    assert_eq!(order.blamed(), ["machineType"]);
    assert_eq!(order.clone().discovered(json!({ "mi.large": ["x", "y", "y"] })).blamed(), ["machineType"]);
    assert_eq!(order.clone().discovered(json!({ "m7i.large": ["x", "y", "z"] })).blamed(), ["machineType"]);
    let mut zones = order.discovered(json!({ "mi.large": ["x", "y", "z"] })).admit().unwrap().zones;
    zones.sort();
    assert_eq!(zones, ["x", "y", "z"]);
}

#[test]
fn the_most_specific_alias_wins_and_placeholders_are_greedy() {
    for (aliases, requested, resolved) in [
        (json!({ "q.{size}": "general.{size}", "q.big": "exact" }), "q.big", "exact"),
        (json!({ "{a}.big": "long", "q.{a}": "short" }), "q.big", "long"),
        (json!({ "{a}.b": "second", "q.{a}": "first" }), "q.b", "first"),
        (json!({ "{a}x{b}": "{b}-{a}" }), "1x2x3", "3-1x2"),
        (json!({ "q.{a}": "never" }), "q.big.ger", "q.big.ger"),
        (json!({ "q{a}": "never" }), "q", "q"),
    ] {
        let config = json!({ "plans": { "gdch": { "regularMachines": [requested] } }, "providers": { "gdch": { "machinesVersions": aliases } } });
        let live = order("gdch").config(config).with(json!({ "machineType": requested })).live();
        assert_eq!(live.at(MAIN, "/machine/type"), resolved);
        assert_eq!(live.instance.parameters.machine_type.unwrap(), requested);
    }
}

#[test]
fn the_table_of_volume_sizes_takes_over_and_must_be_complete() {
    let order = order("aws").config(json!({ "volumeSizes": { "AWS": { "M7i.Large": 64, "m7i.xlarge": 0 } } }));
    assert_eq!(at(&order.clone().with(json!({ "additionalVolumeSizeGi": 6 })).runtime(), MAIN, "/volume/size"), "70Gi");
    for parameters in
        [json!({ "machineType": "mi.xlarge" }), pools([pool("a", json!({ "machineType": "c7i.xlarge" }))])]
    {
        assert!(
            matches!(order.clone().with(parameters).admit(), Err(Rejection::Gap(gap)) if gap.contains("volumeSizes.aws"))
        );
    }
}

#[test]
fn a_shoot_name_starts_with_a_letter_and_a_resource_name_is_lower_case() {
    assert_eq!(Generated::from_random([0x01; 20]).shoot_name, "c-0101010");
    let runtime = order("aws").edit(|request| request.runtime_id = "RT-1".into()).runtime();
    let metadata = &runtime["metadata"];
    assert_eq!([&metadata["name"], &metadata["labels"]["kyma-project.io/runtime-id"]], ["rt-1", "rt-1"]);
}

#[test]
fn an_empty_platform_region_has_no_label() {
    let runtime = order("aws").config(json!({ "defaultRequestRegion": "" })).runtime();
    assert_eq!(at(&runtime, "/metadata/labels", "/kyma-project.io~1platform-region"), Value::Null);
    assert_eq!(runtime["spec"]["shoot"]["platformRegion"], "");
}

#[test]
fn a_plan_can_be_ordered_only_through_a_platform_region_that_offers_it() {
    let only_in_eu11 = json!({ "regions": { "default": null, "cf-eu11": ["europe-west3"] } });
    let config = load(json!({ "plans": { "gcp,build-runtime-gcp": only_in_eu11 } })).unwrap();
    for (plan, platform_region, expected) in [
        ("gcp", "cf-eu11", true),
        ("gcp", "", false),
        ("free", "cf-eu10", true),
        ("free", "cf-us30", false),
        ("trial", "cf-us30", true),
    ] {
        assert_eq!(
            can_be_ordered(&config, Plan::find(plan).unwrap(), platform_region),
            expected,
            "{plan} {platform_region}"
        );
        let order = Order { config: config.clone(), ..order(plan).via(platform_region) };
        assert_eq!(order.admit().is_ok(), expected, "{plan} {platform_region}");
    }
}
