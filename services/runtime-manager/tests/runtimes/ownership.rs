//! A Runtime that an order did not create may be a live cluster's, whatever its labels say.

use ferry_api::runtime::ProvisionRequest;
use ferry_runtime::INSTANCE_LABEL;
use ferry_sandbox::Fault;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

const ID: &str = "shop";
const RUNTIME_ID: &str = "live";
const CREATED_BY: &str = "ferry.dev/created-by";

fn order() -> ProvisionRequest {
    ProvisionRequest { runtime_id: RUNTIME_ID.into(), ..aws(ID) }
}

/// The Runtime that another broker would make for the order.
async fn anothers_runtime(service: &Service) -> Value {
    let preview = ProvisionRequest { validate_only: true, ..order() };
    let response = service.client().provision(preview).await.unwrap().into_inner();
    serde_json::from_str(&response.runtime_json).unwrap()
}

async fn assert_spared(case: &Case<'_>, runtime: &Value) {
    assert_eq!(case.wire.count("DELETE runtimes"), 0, "a Runtime was deleted");
    assert_eq!(case.wire.count("PUT runtimes"), 0, "a Runtime was replaced");
    assert!(case.client.get(runtime).await.unwrap().is_some());
}

/// Makes the stored instance look as if a release that did not mark its Runtimes had written it.
async fn store_as_unmarked(case: &Case<'_>) {
    let mut ledger = case.ledger(ID).await;
    ledger["life"].as_object_mut().unwrap().remove("createdBy");
    let stored = case.ledgers().await.pop().unwrap();
    case.client.patch(&stored, &json!({"data": {"ledger": ledger.to_string()}})).await.unwrap();
    case.edit(ID, json!({"metadata": {"annotations": {CREATED_BY: null}}})).await;
}

#[tokio::test]
async fn an_order_that_names_a_failed_runtime_or_its_shoot_is_refused() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let runtime = anothers_runtime(&service).await;
    case.kim.fail(ID, "the quota is used up");
    case.client.create(&runtime).await.unwrap();
    case.await_state(ID, "Failed").await;

    let service = case.restart(service).await;
    let answer = service.provision(order()).await;
    if let Ok(operation) = &answer {
        service.ended(operation).await;
    }
    assert_spared(&case, &runtime).await;
    assert_refused(answer, Code::FailedPrecondition, "NOT_IMPORTED");
    let under_another_id = |order| service.provision(ProvisionRequest { instance_id: "other".into(), ..order });
    assert_refused(under_another_id(order()).await, Code::AlreadyExists, "RUNTIME_ID_TAKEN");
    assert_refused(under_another_id(aws(ID)).await, Code::AlreadyExists, "SHOOT_NAME_TAKEN");
}

#[tokio::test]
async fn a_runtime_that_appears_after_the_check_outlasts_the_order_and_its_deprovisioning() {
    let check = async |label: Option<&str>| {
        let case = Case::new(Row::Phase3).await;
        let service = case.start().await;
        let mut runtime = anothers_runtime(&service).await;
        if label.is_none() {
            runtime["metadata"]["labels"].as_object_mut().unwrap().remove(INSTANCE_LABEL);
        }
        case.kim.fail(ID, "the quota is used up");
        let mut rival = Some((case.client.clone(), runtime.clone()));
        case.wire.intercept(move |request| {
            let rival = rival.take_if(|_| describe(&request) == "POST runtimes");
            async move {
                if let Some((client, runtime)) = rival {
                    client.create(&runtime).await.unwrap();
                }
                Fault::None
            }
        });

        let failed = service.ended(&service.provision(order()).await.unwrap()).await;
        service.deprovisioned(ID).await;
        assert_spared(&case, &runtime).await;
        assert_failed(&failed, "RUNTIME_ID_TAKEN", RUNTIME_ID);
    };
    tokio::join!(check(Some(ID)), check(None));
}

#[tokio::test]
async fn a_runtime_that_takes_the_place_of_an_orders_own_is_not_deleted() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let runtime = anothers_runtime(&service).await;
    case.kim.stall(ID, "busy");
    let operation = service.provision(order()).await.unwrap();
    service.says(&operation, "busy").await;
    assert!(service.terminate().await.success());
    case.client.delete(&runtime).await.unwrap();
    case.kim.heal(ID);
    case.await_no("Runtime", ID).await;
    case.kim.fail(ID, "the quota is used up");
    case.client.create(&runtime).await.unwrap();

    let service = case.start().await;
    let failed = service.ended(&operation).await;
    service.deprovisioned(ID).await;
    assert_spared(&case, &runtime).await;
    assert_failed(&failed, "RUNTIME_GONE", "");
}

#[tokio::test]
async fn a_runtime_without_the_instances_label_is_neither_updated_nor_deleted() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let mut runtime = anothers_runtime(&service).await;
    runtime["metadata"]["labels"].as_object_mut().unwrap().remove(INSTANCE_LABEL);
    service.provisioned(order()).await;
    case.client.delete(&runtime).await.unwrap();
    case.await_no("Runtime", ID).await;
    case.client.create(&runtime).await.unwrap();

    let update = service.ended(&service.begin(change(ID, json!({"autoScalerMax": 9}))).await).await;
    service.deprovisioned(ID).await;
    assert_spared(&case, &runtime).await;
    assert_failed(&update, "RUNTIME_GONE", "");
}

#[tokio::test]
async fn an_order_that_an_earlier_release_began_still_deletes_the_runtime_that_it_created() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    case.kim.stall(ID, "busy");
    let operation = service.provision(order()).await.unwrap();
    service.says(&operation, "busy").await;
    assert!(service.terminate().await.success());
    store_as_unmarked(&case).await;

    case.kim.fail(ID, "no seed");
    let service = case.start().await;
    assert_failed(&service.ended(&operation).await, "RUNTIME_FAILED", "no seed");
    case.await_no("Runtime", ID).await;
}
