//! What outlives the process. The two fixtures are in format 1: never edit them, since clusters hold their like.

use ferry_runtime::*;
use serde_json::{Value, json};

use crate::order::*;

const INSTANCE: &str = include_str!("instance-format-1.json");
const UPDATE: &str = include_str!("update-format-1.json");

#[test]
fn format_1_opens_without_loss_and_still_applies() {
    let instance: Instance = serde_json::from_str(INSTANCE).unwrap();
    let queued: Update = serde_json::from_str(UPDATE).unwrap();
    assert_eq!(json!(instance), INSTANCE.parse::<Value>().unwrap());
    assert_eq!(json!(queued), UPDATE.parse::<Value>().unwrap());
    let config = load(json!({})).unwrap();
    let runtime = render(&config, &instance, Driver::Kim).unwrap();
    let runtime = update(&config, &instance, Some(&runtime), &queued, Driver::Kim).unwrap().runtime.unwrap();
    assert_eq!([at(&runtime, MAIN, "/machine/type"), at(&runtime, POOLS, "/0/zones/0")], ["m7i.2xlarge", "us-east-1b"]);
    assert_eq!(at(&runtime, API_SERVER, "/additionalOidcConfig"), json!([]));
}

#[test]
fn credentials_reach_neither_stored_state_nor_messages() {
    let context = json!({ "sm_operator_credentials": { "clientsecret": "hunter2" }, "token": "hunter2" });
    let parameters = json!({
        "kubeconfig": "hunter2", "modules": { "a": "hunter2" }, "other": ["hunter2"],
        "oidc": { "clientID": "a", "issuerURL": "https://a", "clientSecret": "hunter2" },
    });
    let order = order("aws").context(context.clone()).with(parameters.clone());
    let instance = order.admit().unwrap();
    let update = queued(&json!({ "context": context, "parameters": parameters })).unwrap();
    let strict = order.clone().config(json!({ "rejectUnsupportedParameters": true })).admit().unwrap_err();
    let in_url = order
        .clone()
        .with(json!({ "oidc": { "clientID": "a", "issuerURL": "https://u:hunter2@a" } }))
        .admit()
        .unwrap_err();
    let cut_short =
        order.clone().edit(|request| request.context.truncate(request.context.len() - 1)).admit().unwrap_err();
    let all = format!(
        "{:?} {instance:?} {} {update:?} {} {strict} {in_url} {cut_short}",
        order.request,
        json!(instance),
        json!(update)
    );
    assert!(!all.contains("hunter2"), "{all}");
}
