//! The real Provisioner and its stand-in get the same calls, and must give the same answers.

use ferry_runtime::legacy::VIEW_SELECTION;
use ferry_sandbox::kyma::{self, CallFault, Gardener, ShootTrouble, sample_gardener_config};
use serde_json::{Value, json};

use super::folder;
use super::provisioner::{self, Provisioner};
use crate::rig::*;

const PROVISION: &str = "mutation($c: ProvisionRuntimeInput!) { result: provisionRuntime(config: $c) \
    { id runtimeID operation state lastError { errMessage } } }";
const UPGRADE: &str =
    "mutation($id: String!, $c: UpgradeShootInput!) { result: upgradeShoot(id: $id, config: $c) { id } }";
const DEPROVISION: &str = "mutation($id: String!) { result: deprovisionRuntime(id: $id) }";
const OPERATION: &str = "query($id: String!) { result: runtimeOperationStatus(id: $id) { operation state } }";

#[tokio::test]
#[ignore = "needs the folder of docs/live-kyma.md"]
async fn the_provisioners_stand_in_answers_as_the_provisioner_does() {
    folder::assert_no_network();
    let plane = start_plane().await;
    let gardener = Gardener::start(&plane).await.unwrap();
    let _provisioner = Provisioner::start(&gardener).await;
    let refuse = |call: Option<&str>| match call {
        Some(_) => gardener.trouble("c-1", ShootTrouble::Invalid("injected".into())),
        None => gardener.heal("c-1"),
    };
    let real = converse(provisioner::URL, refuse).await;

    let stand_in = kyma::Provisioner::start().await.unwrap();
    let refuse = |call: Option<&str>| {
        if let Some(call) = call {
            stand_in.fault(call, CallFault::InvalidShoot);
        }
    };
    for (imitated, real) in converse(stand_in.url(), refuse).await.into_iter().zip(real) {
        assert_eq!(imitated, real);
    }
}

/// Takes one runtime through its life, and gives the answers by name. `refuse` makes Gardener refuse a call, or none.
async fn converse(url: &str, refuse: impl Fn(Option<&str>)) -> Vec<(&'static str, Value)> {
    let call = async |query: &str, variables: &Value| post(url, "acme", query, variables).await;
    let end_of = async |id: &Value| {
        let has_ended = |status: &Value| status["state"] != "InProgress";
        eventually("the operation's end", async || Some(call(OPERATION, &json!({"id": id})).await).filter(has_ended))
            .await
    };
    let status = format!(
        "query($id: String!) {{ result: runtimeStatus(id: $id) \
         {{ runtimeConfiguration {{ clusterConfig {VIEW_SELECTION} }} }} }}"
    );
    let mut config = sample_gardener_config("c-1");
    config["licenceType"] = "TestDevelopmentAndDemo".into();
    config["controlPlaneFailureTolerance"] = "zone".into();
    config["dnsConfig"] = json!({"domain": "c-1.example.com"});
    let order = json!({"c": {"runtimeInput": {"name": "shop"}, "clusterConfig": {"gardenerConfig": config}}});
    let mut answers = Vec::new();

    answers.push(("an order that breaks the schema", call(PROVISION, &json!({"c": {}})).await));
    refuse(Some("provisionRuntime"));
    answers.push(("an order that Gardener refuses", call(PROVISION, &order).await));
    refuse(None);
    let mut started = call(PROVISION, &order).await;
    let (operation, runtime) = (started["id"].take(), json!({"id": started["runtimeID"].take()}));
    answers.push(("an order", started));
    answers.push(("the same order again", call(PROVISION, &order).await));
    answers.push(("the order's end", end_of(&operation).await));
    answers.push(("the view", call(&status, &runtime).await));
    answers.push(("the view of another tenant", post(url, "other", &status, &runtime).await));

    let upgrade = json!({"id": runtime["id"], "c": {"gardenerConfig": {"autoScalerMax": 7}}});
    refuse(Some("upgradeShoot"));
    answers.push(("an upgrade that Gardener refuses", call(UPGRADE, &upgrade).await));
    refuse(None);
    answers.push(("an upgrade's end", end_of(&call(UPGRADE, &upgrade).await["id"]).await));
    answers.push(("the view after an upgrade", call(&status, &runtime).await));

    for name in ["a removal's end", "a second removal's end"] {
        answers.push((name, end_of(&call(DEPROVISION, &runtime).await).await));
    }
    answers.push(("the view after a removal", call(&status, &runtime).await));
    answers.push(("an unknown runtime", call(&status, &json!({"id": operation})).await));
    answers
}

/// The result, or all that the service reads of an error.
async fn post(url: &str, tenant: &str, query: &str, variables: &Value) -> Value {
    ferry_cluster::set_up_tls();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = client.post(url).header("tenant", tenant).header("sub-account", "retail");
    let reply = request.json(&json!({"query": query, "variables": variables})).send().await.unwrap();
    let status = reply.status().as_u16();
    let mut body: Value = reply.json().await.unwrap();
    let Some(error) = body["errors"].get(0) else { return body["data"]["result"].take() };
    json!({
        "status": status,
        "code": error["extensions"]["error_code"],
        "reason": error["extensions"]["error_reason"],
        "namesAnInvalidShoot": error["message"].as_str().unwrap().contains("\" is invalid: "),
    })
}
