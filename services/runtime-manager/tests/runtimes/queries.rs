//! The calls that only read.

use ferry_api::runtime::*;
use ferry_sandbox::kyma::CallFault;
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

#[tokio::test]
async fn runtimes_and_operations_are_listed_in_pages_and_by_filter() {
    let mut case = Case::new(Row::Kim).await;
    case.config["kim"]["plans"] = json!(["trial"]);
    let service = case.start().await;
    for order in [trial("c"), aws("a"), trial("b")] {
        service.provisioned(order).await;
    }
    service.updated(switch("c", false)).await;

    let (all, ids) = (Filter::default, |runtimes: &[Runtime]| String::from_iter(runtimes.iter().map(|it| &*it.name)));
    for (filter, expected) in [
        (Filter { state: RuntimeState::Suspended.into(), ..all() }, "c"),
        (Filter { state: RuntimeState::Ready.into(), plan: "trial".into(), ..all() }, "b"),
        (Filter { plan: "7d55d31d-35ae-4438-bf13-6ffdfa107d9f".into(), ..all() }, "bc"),
        (Filter { driver: Driver::Provisioner.into(), ..all() }, "a"),
        (Filter { global_account_id: "ga-b".into(), ..all() }, "b"),
        (Filter { subaccount_id: "sa-c".into(), ..all() }, "c"),
        (Filter { region: "eu-central-1".into(), ..all() }, "a"),
        (Filter { region: "nowhere".into(), ..all() }, ""),
    ] {
        until(&format!("{expected} for {filter:?}"), async || ids(&service.list(filter.clone()).await) == expected)
            .await;
    }

    let list = async |page_size, page_token: &str, filter| {
        let request = ListRuntimesRequest { page_size, page_token: page_token.into(), filter: Some(filter) };
        service.client().list_runtimes(request).await.map(tonic::Response::into_inner)
    };
    let first = list(2, "", all()).await.unwrap();
    let second = list(2, &first.next_page_token, all()).await.unwrap();
    assert_eq!([ids(&first.runtimes), ids(&second.runtimes), second.next_page_token], ["ab", "c", ""]);
    assert_invalid(list(-1, "", all()).await, &["page_size"]);
    assert_invalid(list(2, &first.next_page_token, Filter { plan: "aws".into(), ..all() }).await, &["page_token"]);
    assert_invalid(list(0, "", Filter { plan: "gold".into(), ..all() }).await, &["filter.plan"]);
    assert_invalid(list(0, "", Filter { driver: 99, ..all() }).await, &["filter.driver"]);
    assert_invalid(list(0, "", Filter { state: 99, ..all() }).await, &["filter.state"]);

    let (mut client, mut request) = (service.client(), ListOperationsRequest { page_size: 3, ..Default::default() });
    let newest = client.list_operations(request.clone()).await.unwrap().into_inner();
    request.page_token = newest.next_page_token;
    let oldest = client.list_operations(request).await.unwrap().into_inner();
    let owners = |operations: &[Operation]| String::from_iter(operations.iter().map(|it| &*it.instance_id));
    assert_eq!([owners(&newest.operations), owners(&oldest.operations), oldest.next_page_token], ["cba", "c", ""]);
    let mut get = async |id: &str| client.get_operation(GetOperationRequest { id: id.into() }).await;
    assert_eq!(get(&oldest.operations[0].id).await.unwrap().into_inner().operation.unwrap(), oldest.operations[0]);
    assert_refused(get(&uuid::Uuid::new_v4().to_string()).await, Code::NotFound, "OPERATION_NOT_FOUND");
    assert_invalid(get("a,b").await, &["id"]);

    case.provisioner.fault("runtimeStatus", CallFault::Error(500));
    assert!(service.get("a").await.unwrap().provisioner.unwrap().error.contains("injected error"));
}

#[tokio::test]
async fn plans_are_listed_with_their_schemas_and_a_rendering_stores_nothing() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let request = ListPlansRequest { platform_region: "cf-eu11".into(), ..Default::default() };
    let plans = service.client().list_plans(request).await.unwrap().into_inner().plans;
    let schema: Value = plans.iter().find(|plan| plan.name == "aws").unwrap().provision_schema_json.parse().unwrap();
    assert_eq!((plans.len(), &schema["properties"]["region"]["enum"]), (14, &json!(["eu-central-1"])));
    let request = RenderRequest { provision: Some(aws("shop")), update: Some(change("", json!({"autoScalerMax": 9}))) };
    let runtime: Value = service.client().render(request).await.unwrap().into_inner().runtime_json.parse().unwrap();
    assert_eq!(runtime["spec"]["shoot"]["provider"]["workers"][0]["maximum"], 9);
    assert_eq!((case.ledgers().await, case.all("Runtime").await), (vec![], vec![]));
}

#[tokio::test]
async fn all_runtimes_are_followed_by_one_watch_which_survives_a_break() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    case.kim.hold();
    let operations =
        join_all((0..10).map(async |it| service.provision(aws(&format!("shop-{it}"))).await.unwrap())).await;
    join_all(operations.iter().map(|operation| service.says(operation, "waiting for KIM"))).await;
    let watches = case.wire.count("WATCH runtimes");
    // The server ends a watch after 50 seconds, which a loaded machine may need to get here.
    assert!((1..=2).contains(&watches), "{watches}");

    case.wire.relay.cut();
    case.kim.release();
    join_all(operations.iter().map(|operation| service.succeeds(operation))).await;
    assert!(case.wire.count("WATCH runtimes") > watches);
    assert!(!case.wire.log().iter().any(|request| request.path.contains("/runtimes/")), "a Runtime was polled");
}
