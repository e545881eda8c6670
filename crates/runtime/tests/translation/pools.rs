//! Additional worker pools, new and changed.

use serde_json::{Value, json};

use crate::order::*;

fn spread(name: &str, machine: &str) -> Value {
    pool(name, json!({ "machineType": machine, "haZones": true, "autoScalerMin": 3 }))
}

#[test]
fn each_bad_pool_is_blamed_on_its_own_field_alone() {
    let taint = json!({ "key": "a", "effect": "NoSchedule" });
    for (changes, field) in [
        (json!({ "name": "first" }), "name"),
        (json!({ "name": "cpu-worker-0" }), "name"),
        (json!({ "name": "Big" }), "name"),
        (json!({ "name": "a-" }), "name"),
        (json!({ "name": "n".repeat(16) }), "name"),
        (json!({ "machineType": "m7i.large" }), "machineType"),
        (json!({ "haZones": null }), "haZones"),
        (json!({ "haZones": true }), "autoScalerMin"),
        (json!({ "autoScalerMin": 6 }), "autoScalerMin"),
        (json!({ "autoScalerMax": 0 }), "autoScalerMax"),
        (json!({ "machineType": "g6.xlarge", "haZones": true, "autoScalerMin": 3 }), "haZones"),
        (json!({ "labels": { "Example.com/a": "b" } }), "labels.Example.com/a"),
        (json!({ "labels": { "a": "b c" } }), "labels.a"),
        (json!({ "annotations": { "a/b/c": "d" } }), "annotations.a/b/c"),
        (json!({ "taints": [{ "key": "a", "effect": "Never" }] }), "taints[0].effect"),
        (json!({ "taints": [taint, { "key": "a", "effect": "NoExecute" }, taint] }), "taints[2]"),
        (json!({ "additionalVolumeSizeGi": 101 }), "additionalVolumeSizeGi"),
    ] {
        let order = order("aws").with(pools([pool("first", json!({})), pool("second", changes)]));
        assert_eq!(order.blamed(), [format!("additionalWorkerNodePools[1].{field}")]);
    }
}

#[test]
fn a_pool_volume_that_the_plan_does_not_offer_may_only_be_zero() {
    let with =
        |size: i32| order("preview").with(pools([pool("a", json!({ "additionalVolumeSizeGi": size }))])).blamed();
    assert!(with(0).is_empty());
    assert_eq!(with(9000), ["additionalWorkerNodePools[0].additionalVolumeSizeGi"]);
}

#[test]
fn a_costly_pool_scales_down_to_zero_in_a_zone_that_has_its_machines() {
    let gpu = json!({
        "machineType": "g6.xlarge", "autoScalerMin": 0, "labels": { "a": "" }, "annotations": {}, "additionalVolumeSizeGi": 5,
        "taints": [{ "key": "gpu", "value": "", "effect": "NoSchedule" }],
    });
    let config = json!({ "providers": { "aws": { "regionsSupportingMachine": { "g": {}, "g6.x": { "eu-central-1": ["q"] } } } } });
    let order =
        order("aws").config(config).with(pools([pool("gpu", gpu)])).with(json!({ "gvisor": { "enabled": true } }));
    let expected = json!([{
        "name": "gpu", "minimum": 0, "maximum": 5, "maxSurge": 1, "maxUnavailable": 0, "zones": ["eu-central-1q"],
        "machine": { "type": "g6.xlarge", "image": { "name": "gardenlinux", "version": "1592.9.0" } },
        "volume": { "type": "gp3", "size": "85Gi" }, "labels": { "a": "" }, "taints": [{ "key": "gpu", "effect": "NoSchedule" }],
    }]);
    assert_eq!(at(&order.clone().runtime(), POOLS, ""), expected);
    assert_eq!(order.with(json!({ "region": "eu-west-1" })).blamed(), ["additionalWorkerNodePools[0].machineType"]);
}

#[test]
fn a_pool_inherits_the_zones_that_the_main_pool_has_now() {
    let live = order("aws").live().edit(MAIN, json!({ "zones": ["y", "x"] }));
    let live = live.update(pools([spread("wide", "mi.large"), pool("narrow", json!({}))]));
    assert_eq!([live.at(POOLS, "/0/zones"), live.at(POOLS, "/1/zones")], [json!(["y", "x"]), json!(["y"])]);
    assert_eq!(live.at(POOLS, "/0/maxSurge"), 2);
}

#[test]
fn under_discovery_a_pool_needs_zones_of_its_own() {
    let order = order("aws").config(json!({ "providers": { "aws": { "zonesDiscovery": true } } }));
    let order =
        order.discovered(json!({ "mi.large": ["a", "b", "c"], "g6.xlarge": ["d", "e", "f"], "c7i.xlarge": ["g"] }));
    for bad in [spread("a", "c7i.xlarge"), pool("a", json!({ "machineType": "mi.xlarge" }))] {
        assert_eq!(order.clone().with(pools([bad])).blamed(), ["additionalWorkerNodePools[0].machineType"]);
    }
    let live = order.with(pools([spread("a", "g6.xlarge"), pool("b", json!({ "machineType": "c7i.xlarge" }))])).live();
    assert_eq!([live.at(POOLS, "/0/maxSurge"), live.at(POOLS, "/1/zones")], [json!(3), json!(["g"])]);
}

#[test]
fn a_lite_pool_is_small_regular_and_in_one_zone() {
    let with = |changes: Value| {
        let mut lite = pool("a", json!({ "machineType": "Standard_D4s_v5", "haZones": true }));
        patch(&mut lite, changes);
        order("azure_lite")
            .config(json!({ "plans": { "azure_lite": { "additionalMachines": ["big"] } } }))
            .with(pools([lite]))
    };
    assert_eq!(at(&with(json!({})).runtime(), POOLS, "/0/maxSurge"), 1);
    assert_eq!(with(json!({ "autoScalerMax": 41 })).blamed(), ["additionalWorkerNodePools[0].autoScalerMax"]);
    assert_eq!(with(json!({ "machineType": "big" })).blamed(), ["additionalWorkerNodePools[0].machineType"]);
}

#[test]
fn an_update_states_the_complete_list_and_each_pools_settings_anew() {
    let rich = json!({ "labels": { "a": "b" }, "gvisor": { "enabled": true }, "additionalVolumeSizeGi": 7 });
    let live = order("aws").with(pools([pool("gone", json!({})), pool("kept", rich)])).live();
    let plain = pools([pool("new", json!({})), pool("kept", json!({}))]);
    assert_eq!(live.update(plain.clone()).state(), order("aws").with(plain).live().state());
    assert_eq!(live.update(pools([])).at(POOLS, ""), json!([]));
}

#[test]
fn an_update_keeps_what_an_operator_did_to_a_pool() {
    let edits = json!({
        "machine": { "type": "m8i.large", "image": { "version": "2000.0.0" } }, "maxSurge": "25%", "zones": ["elsewhere"],
        "volume": { "size": "500Gi", "encrypted": true }, "sysctls": { "vm.swappiness": "1" },
    });
    let live = order("aws").with(pools([pool("a", json!({}))])).live().edit(&format!("{POOLS}/0"), edits);
    let mut expected = live.at(POOLS, "/0");
    expected["maximum"] = 9.into();
    assert_eq!(live.update(pools([pool("a", json!({ "autoScalerMax": 9 }))])).at(POOLS, "/0"), expected);
    patch(&mut expected, json!({ "maximum": 5, "machine": { "type": "m7i.large" }, "volume": { "size": "81Gi" } }));
    assert_eq!(live.update(pools([pool("a", json!({ "additionalVolumeSizeGi": 1 }))])).at(POOLS, "/0"), expected);
}

#[test]
fn a_pool_keeps_its_spread_and_moves_only_between_regular_machines() {
    let change = |from: &str, to: Value| {
        order("aws").with(pools([pool("a", json!({ "machineType": from }))])).live().blamed(pools([to]))
    };
    let on = |machine: &str| pool("a", json!({ "machineType": machine }));
    assert!(change("mi.large", on("m6i.xlarge")).is_empty());
    assert!(change("c7i.xlarge", on("c7i.xlarge")).is_empty());
    assert_eq!(change("mi.large", on("c7i.xlarge")), ["additionalWorkerNodePools[0].machineType"]);
    assert_eq!(change("c7i.xlarge", on("mi.large")), ["additionalWorkerNodePools[0].machineType"]);
    assert_eq!(change("mi.large", spread("a", "mi.large")), ["additionalWorkerNodePools[0].haZones"]);
}
