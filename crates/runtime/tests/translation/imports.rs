//! From a Runtime that another broker made back to its instance.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

/// The runtime as Ferry has it after an import, and the notes.
fn imported(original: &Live, order: Option<&Order>) -> (Live, String) {
    let Imported { instance, notes } =
        import(&original.config, &original.runtime, order.map(|it| &it.request)).expect("it imports");
    (Live { instance, ..original.clone() }, notes.join("\n"))
}

#[test]
fn what_only_the_order_tells_is_taken_from_it_or_named() {
    let order = order("aws").context(json!({ "license_type": "PARTNER" }));
    let original = order.clone().live();

    let (with, notes) = imported(&original, Some(&order));
    assert_eq!((with.instance.name(), &with.instance.context, &*notes), ("shop", &original.instance.context, ""));

    let (without, notes) = imported(&original, None);
    assert_eq!(without.instance.name(), original.instance.shoot_name);
    let fields = Vec::from_iter(notes.lines().map(|note| note.split(':').next().unwrap()));
    assert_eq!(fields, ["name", "context.license_type", "context.user_id"]);
}

#[test]
fn the_runtime_wins_over_an_order_that_updates_have_overtaken() {
    let order = order("aws").context(json!({ "license_type": "PARTNER" })).with(json!({ "machineType": "mi.large" }));
    let later = json!({
        "plan": "build-runtime-aws", "context": { "license_type": "SAPDEV" },
        "parameters": { "machineType": "mi.2xlarge", "administrators": ["bo"] },
    });
    let original = order.clone().live().send(later).unwrap();

    let (live, notes) = imported(&original, Some(&order));
    let Instance { plan, parameters, .. } = &live.instance;
    assert_eq!((plan.name(), parameters.machine_type.as_deref()), ("build-runtime-aws", Some("mi.2xlarge")));
    assert_eq!(live.instance.administrators(), ["bo"]);
    assert!(notes.contains("the egress filter is on"), "{notes}");
    assert_eq!(live.update(json!({})).runtime, original.runtime);
}

#[test]
fn restating_a_pool_replaces_no_node_that_was_built_by_other_defaults() {
    let old_volume = json!({ "volume": { "size": "50Gi", "type": "gp2" } });
    let order = order("aws").with(pools([pool("db", json!({}))]));
    let original = order.live().edit(MAIN, old_volume.clone()).edit(&format!("{POOLS}/0"), old_volume);
    // The plan offers the machine that runs under two names, and the import cannot tell which was used.
    let live_machine = original.at(MAIN, "/machine/type");
    let both = json!({ "regularMachines": [live_machine, "mi.large"] });
    let original = original.config(json!({ "plans": { "aws,preview,build-runtime-aws": both } }));

    let (live, _) = imported(&original, None);
    for name in [json!("mi.large"), live_machine] {
        let mut restated = pools([pool("db", json!({ "machineType": name }))]);
        restated["machineType"] = name;
        assert_eq!(live.update(restated).runtime, original.runtime);
    }
}

#[test]
fn a_volume_above_the_base_size_is_named_and_outlasts_a_change_of_machine() {
    let original = order("aws").live().edit(MAIN, json!({ "volume": { "size": "95Gi" } }));
    let (live, notes) = imported(&original, None);
    assert!(notes.contains("additionalVolumeSizeGi of cpu-worker-0: is taken to be 15"), "{notes}");
    assert_eq!(live.update(json!({ "machineType": "mi.xlarge" })).at(MAIN, "/volume/size"), "95Gi");
}

#[test]
fn a_setting_that_any_update_would_add_is_named() {
    let original = order("aws").live().config(json!({ "maxPodsAccounts": ["acme"] }));
    assert!(imported(&original, None).1.contains("maxPods"));
}

#[test]
fn a_runtime_that_lacks_something_essential_is_refused_by_name() {
    let labels = |labels: Value| json!({ "metadata": { "labels": labels } });
    for (damage, words) in [
        (labels(json!({ "kyma-project.io/runtime-id": "other" })), "name differs"),
        (labels(json!({ GLOBAL_ACCOUNT_LABEL: null })), GLOBAL_ACCOUNT_LABEL),
        (labels(json!({ "kyma-project.io/broker-plan-id": "x", PLAN_NAME_LABEL: "own_cluster" })), "known plan"),
        (json!({ "spec": { "shoot": { "provider": { "type": "gcp" } } } }), "does not run on"),
        (json!({ "spec": { "shoot": { "provider": { "workers": [] } } } }), "machine type"),
        (json!({ "spec": { "security": { "administrators": [] } } }), "administrators"),
    ] {
        let live = order("aws").live().edit("", damage);
        let refusal = import(&live.config, &live.runtime, None).unwrap_err();
        assert!(matches!(&refusal, Rejection::Gap(gap) if gap.contains(words)), "{refusal}");
    }
}

#[test]
fn an_order_for_another_cluster_is_refused() {
    let live = order("aws").live();
    let other = order("aws").edit(|it| (it.instance_id, it.shoot_name) = ("other".into(), "c-other".into()));
    assert_eq!(blamed(import(&live.config, &live.runtime, Some(&other.request))), ["instanceId", "shootName"]);
}

#[test]
fn restating_the_order_replaces_no_node_although_an_alias_and_the_base_size_have_moved_on() {
    let mut parameters = pools([pool("db", json!({ "additionalVolumeSizeGi": 50 })), pool("web", json!({}))]);
    parameters["machineType"] = "mi.large".into();
    let order = order("aws").with(parameters.clone());
    let mut original = order.clone().live();
    for pool in [MAIN, &format!("{POOLS}/0"), &format!("{POOLS}/1")] {
        original = original.edit(pool, json!({ "machine": { "type": "m6i.large" }, "volume": { "size": "150Gi" } }));
    }
    assert_eq!(imported(&original, Some(&order)).0.update(parameters).runtime, original.runtime);

    let notes = imported(&original, None).1;
    assert!(notes.contains("machineType of db: is taken to be m6i.large, so mi.large would replace"), "{notes}");
}

#[test]
fn an_issuer_that_only_the_api_server_trusts_is_named() {
    let original = order("aws").live().edit(API_SERVER, json!({ "oidcConfig": { "issuerURL": "https://old" } }));
    assert!(imported(&original, None).1.contains("also trusts \"https://old\""));
}
