//! The Provisioner's stand-in, as a GraphQL client sees it.

use std::time::Duration;

use ferry_sandbox::kyma::{CallFault, Provisioner, sample_gardener_config};
use serde_json::{Value, json};

use crate::eventually;

const PROVISION: &str =
    "mutation($c: ProvisionRuntimeInput!) { result: provisionRuntime(config: $c) { id runtimeID state } }";
const UPGRADE: &str =
    "mutation($id: String!, $c: UpgradeShootInput!) { result: upgradeShoot(id: $id, config: $c) { id } }";
const DEPROVISION: &str = "mutation($id: String!) { result: deprovisionRuntime(id: $id) }";
const OPERATION: &str =
    "query($id: String!) { result: runtimeOperationStatus(id: $id) { state lastError { errMessage } } }";
const STATUS: &str = "query($id: String!) { result: runtimeStatus(id: $id) { runtimeConfiguration { clusterConfig {
    autoScalerMin autoScalerMax podsCidr
    providerSpecificConfig { ... on GCPProviderConfig { zones } ... on AWSProviderConfig { vpcCidr } }
} } } }";

async fn start() -> Provisioner {
    let provisioner = Provisioner::start().await.unwrap();
    provisioner.set_delay(Duration::ZERO);
    provisioner
}

async fn post(to: &Provisioner, tenant: &str, query: &str, variables: Value) -> reqwest::Result<reqwest::Response> {
    #[allow(deprecated, reason = "ring is the only provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let request = client.post(to.url()).header("tenant", tenant).header("sub-account", "sub");
    request.json(&json!({"query": query, "variables": variables})).send().await
}

/// The result, or the first error.
async fn call_as(to: &Provisioner, tenant: &str, query: &str, variables: Value) -> Result<Value, Value> {
    let mut answer: Value = post(to, tenant, query, variables).await.unwrap().json().await.unwrap();
    if answer["errors"].is_null() { Ok(answer["data"]["result"].take()) } else { Err(answer["errors"][0].take()) }
}

async fn call(to: &Provisioner, query: &str, variables: Value) -> Result<Value, Value> {
    call_as(to, "acme", query, variables).await
}

fn order() -> Value {
    order_of("c-1")
}

fn order_of(shoot: &str) -> Value {
    let mut config = sample_gardener_config(shoot);
    config["podsCidr"] = "10.96.0.0/13".into();
    json!({"c": {"runtimeInput": {"name": "shop"}, "clusterConfig": {"gardenerConfig": config}}})
}

#[tokio::test]
async fn a_repeated_order_is_not_recognised_and_fails_on_the_shoots_name() {
    let provisioner = start().await;
    let first = call(&provisioner, PROVISION, order()).await.unwrap();
    let second = call(&provisioner, PROVISION, order()).await.unwrap_err();
    assert_eq!([&first["state"], &second["extensions"]["error_reason"]], ["InProgress", "AlreadyExists"]);
    assert_eq!((provisioner.runtimes().len(), provisioner.count("provisionRuntime")), (1, 2));
    assert_eq!(provisioner.calls()[0].headers["tenant"], "acme");
}

#[tokio::test]
async fn an_upgrade_is_a_patch_and_the_view_has_only_what_is_selected() {
    let provisioner = start().await;
    let id = call(&provisioner, PROVISION, order()).await.unwrap()["runtimeID"].take();
    let patch = json!({"gardenerConfig": {"autoScalerMax": 7, "autoScalerMin": null}});
    call(&provisioner, UPGRADE, json!({"id": id, "c": patch})).await.unwrap();
    let view = json!({"autoScalerMin": 3, "autoScalerMax": 7, "podsCidr": "10.96.0.0/13", "providerSpecificConfig": {"vpcCidr": "10.250.0.0/16"}});
    assert_eq!(
        call(&provisioner, STATUS, json!({"id": id})).await,
        Ok(json!({"runtimeConfiguration": {"clusterConfig": view}}))
    );
}

#[tokio::test]
async fn a_runtime_has_one_operation_at_a_time_and_its_record_outlives_it() {
    let provisioner = start().await;
    let runtime = json!({"id": provisioner.seed("acme", sample_gardener_config("c-1"))});
    provisioner.hold();
    provisioner.fail_next_operation("a volume is stuck");
    let failing = json!({"id": call(&provisioner, DEPROVISION, runtime.clone()).await.unwrap()});
    assert_eq!(call(&provisioner, OPERATION, failing.clone()).await.unwrap()["state"], "InProgress");
    assert_eq!(call(&provisioner, DEPROVISION, runtime.clone()).await.unwrap_err()["extensions"]["error_code"], 400);
    provisioner.release();
    let failed = json!({"state": "Failed", "lastError": {"errMessage": "a volume is stuck"}});
    assert_eq!(call(&provisioner, OPERATION, failing).await, Ok(failed));
    assert_eq!(provisioner.runtimes().len(), 1);

    for _ in 0..2 {
        let operation = json!({"id": call(&provisioner, DEPROVISION, runtime.clone()).await.unwrap()});
        assert_eq!(call(&provisioner, OPERATION, operation).await.unwrap()["state"], "Succeeded");
        assert!(provisioner.runtimes().is_empty());
    }
    assert_eq!(call(&provisioner, STATUS, runtime).await.unwrap_err()["extensions"]["error_code"], 500);
}

#[tokio::test]
async fn a_runtime_belongs_to_the_last_tenant_that_asked_for_it() {
    let provisioner = start().await;
    let runtime = json!({"id": provisioner.seed("acme", sample_gardener_config("c-1"))});
    let error = call_as(&provisioner, "", STATUS, runtime.clone()).await.unwrap_err();
    assert_eq!(error["extensions"]["error_code"], 400);
    let error = call(&provisioner, STATUS, json!({"id": "nobody"})).await.unwrap_err();
    assert_eq!(error["extensions"]["error_reason"], "err_db_not_found");
    call_as(&provisioner, "other", STATUS, runtime).await.unwrap();
    assert_eq!(provisioner.runtimes()[0].tenant, "other");
}

#[tokio::test]
async fn a_query_that_breaks_the_schema_is_refused_without_effect() {
    let provisioner = start().await;
    let with = |key: &str, value: Value| {
        let mut order = order();
        order["c"]["clusterConfig"]["gardenerConfig"][key] = value;
        order
    };
    for (query, variables, complaint) in [
        (PROVISION.replace("provisionRuntime", "hibernateRuntime"), order(), "no field hibernateRuntime"),
        (PROVISION.replace("mutation", "query"), order(), "Query has no field"),
        (PROVISION.replace("config: $c", "config: $d"), order(), "$d is not declared"),
        (PROVISION.replace("Input!", "Input"), order(), "is declared as"),
        (PROVISION.replace("Input!", "Input!, $x: Int"), order(), "$x is never used"),
        (PROVISION.replace("state", "colour"), order(), "no field colour"),
        (PROVISION.replace("state", "lastError"), order(), "needs a selection"),
        (PROVISION.replace("} }", "}"), order(), "parse error"),
        (STATUS.replace("podsCidr", "administrators"), json!({"id": "a"}), "no field administrators"),
        (PROVISION.into(), json!({}), "config is required"),
        (PROVISION.into(), with("colour", json!("red")), "colour is unknown"),
        (PROVISION.into(), with("maxSurge", json!("3")), "maxSurge must be of type Int"),
        (PROVISION.into(), with("region", Value::Null), "region is required"),
        (PROVISION.into(), with("provider", json!("gcp")), "nothing for this provider"),
    ] {
        let error = call(&provisioner, &query, variables).await.unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(complaint), "{complaint}: {error}");
    }
    assert!(provisioner.runtimes().is_empty());
}

#[tokio::test]
async fn each_fault_strikes_once() {
    let provisioner = start().await;
    for fault in [CallFault::BadGateway, CallFault::Error(503), CallFault::LoseReply, CallFault::Hang] {
        provisioner.fault("provisionRuntime", fault);
    }
    assert_eq!(post(&provisioner, "acme", PROVISION, order()).await.unwrap().status(), 502);
    assert_eq!(call(&provisioner, PROVISION, order()).await.unwrap_err()["extensions"]["error_code"], 503);
    assert!(provisioner.runtimes().is_empty());
    post(&provisioner, "acme", PROVISION, order()).await.unwrap_err();
    assert_eq!(provisioner.runtimes().len(), 1);
    tokio::select! {
        answer = post(&provisioner, "acme", PROVISION, order_of("c-2")) => panic!("answered: {answer:?}"),
        () = async {
            eventually("the call has taken effect", async || provisioner.runtimes().len() == 2).await;
            call(&provisioner, PROVISION, order_of("c-3")).await.unwrap();
        } => {}
    }
}
