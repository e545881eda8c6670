//! Runtimes that another broker made. Ferry's own rendering stands in for that broker's.

use ferry_api::runtime::{self as api, DeprovisionRequest, Filter, ProvisionRequest, Target, Targets, Verdict};
use ferry_runtime::INSTANCE_LABEL;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

const ID: &str = "shop";

async fn rendered(service: &Service, order: ProvisionRequest) -> Value {
    let request = api::RenderRequest { provision: Some(order), update: None };
    service.client().render(request).await.unwrap().into_inner().runtime_json.parse().unwrap()
}

/// Creates the Runtime of an order behind the service's back, and waits until KIM has built it.
async fn made_elsewhere(case: &Case<'_>, service: &Service, order: ProvisionRequest) -> Value {
    let id = order.instance_id.clone();
    case.client.create(&rendered(service, order).await).await.unwrap();
    case.await_state(&id, "Ready").await;
    case.runtime(&id).await
}

#[tokio::test]
async fn every_call_points_to_the_import_and_works_after_it() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let before = made_elsewhere(&case, &service, trial(ID)).await;

    let deprovision = DeprovisionRequest { instance_id: ID.into(), ..Default::default() };
    for answer in [
        service.get(ID).await.map(drop),
        service.update(change(ID, json!({"name": "new"}))).await.map(drop),
        service.client().deprovision(deprovision).await.map(drop),
        service.expire(ID).await.map(drop),
        service.kubeconfig(ID).await.map(drop),
        service.provision(ProvisionRequest { shoot_name: String::new(), ..trial(ID) }).await.map(drop),
    ] {
        let refusal = assert_refused(answer, Code::FailedPrecondition, "NOT_IMPORTED");
        assert!(refusal.message().contains("ferry runtime import shop"), "{refusal}");
    }

    let dry_run = service.reports(Task::Import, named([target(ID)]), true).await.unwrap().pop().unwrap();
    assert_verdict(&dry_run, Verdict::Done, "");
    assert!(
        dry_run.notes[0].starts_with("name:") && dry_run.parameters_json.contains("ada@example.com"),
        "{dry_run:?}"
    );
    assert_eq!(case.wire.count("record ended"), 0);

    let import = service.done(Task::Import, Target { order: Some(trial(ID)), ..target(ID) }).await;
    assert_eq!(import.notes, [""; 0]);
    assert_verdict(&service.report(Task::Import, target(ID)).await, Verdict::Skipped, "ALREADY_IMPORTED");
    assert_eq!(service.provision(trial(ID)).await.ok(), import.operation);
    assert_eq!((case.wire.count("record ended"), case.runtime(ID).await), (1, before.clone()));

    assert_eq!(service.get(ID).await.unwrap().state(), api::RuntimeState::Ready);
    assert!(service.kubeconfig(ID).await.unwrap().contains(ID));
    service.updated(change(ID, json!({"administrators": ["bo"]}))).await;
    let mut expected = before["spec"].clone();
    expected["security"]["administrators"] = json!(["bo"]);
    assert_eq!(case.runtime(ID).await["spec"], expected);
    service.updated(switch(ID, false)).await;
    service.updated(switch(ID, true)).await;
    assert_eq!(case.runtime(ID).await["spec"], expected);
    service.deprovisioned(ID).await;
    assert_eq!((case.kim.shoot(ID).built, case.kim.shoot(ID).removed), (2, 2));
}

#[tokio::test]
async fn a_filter_chooses_among_the_runtimes_and_one_that_is_refused_stops_no_other() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    service.provisioned(aws("own")).await;
    for order in [aws("good"), aws("odd"), aws("twice"), trial("small")] {
        made_elsewhere(&case, &service, order).await;
    }
    case.edit("odd", json!({"spec": {"shoot": {"provider": {"type": "gcp"}}}})).await;
    let mut twin = rendered(&service, aws("twin")).await;
    twin["metadata"]["labels"][INSTANCE_LABEL] = "twice".into();
    case.client.create(&twin).await.unwrap();

    let all_aws = Targets { filter: Some(Filter { plan: "aws".into(), ..Default::default() }), runtimes: Vec::new() };
    let mut reports = service.reports(Task::Import, all_aws, false).await.unwrap();
    reports.sort_by(|a, b| a.instance_id.cmp(&b.instance_id));
    let [good, odd, own, twice] = &reports[..] else { panic!("{reports:?}") };
    assert_verdict(good, Verdict::Done, "");
    assert_verdict(odd, Verdict::Refused, "NOT_IMPORTABLE");
    assert_verdict(own, Verdict::Skipped, "ALREADY_IMPORTED");
    assert_verdict(twice, Verdict::Refused, "NOT_IMPORTABLE");
    assert_verdict(&service.report(Task::Import, target("none")).await, Verdict::Refused, "RUNTIME_NOT_FOUND");
    assert_eq!(case.ledgers().await.len(), 2);
    // Without its order, Ferry cannot tell that this is a repeat. It still builds no second cluster.
    assert_refused(service.provision(aws("good")).await, Code::AlreadyExists, "INSTANCE_EXISTS");
}

#[tokio::test]
async fn a_runtime_that_the_provisioner_drives_stays_with_it_and_can_be_handed_over() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    assert!(service.terminate().await.success());
    case.client.delete(&case.ledgers().await[0]).await.unwrap();

    let service = case.start().await;
    assert_verdict(&service.report(Task::HandOver, target(ID)).await, Verdict::Refused, "NOT_IMPORTED");
    service.done(Task::Import, target(ID)).await;
    service.updated(change(ID, json!({"autoScalerMax": 9}))).await;
    assert_eq!(case.legacy_clusters(ID)[0]["autoScalerMax"], 9);
    service.done(Task::HandOver, target(ID)).await;
}

#[tokio::test]
async fn no_order_succeeds_beside_a_runtime_that_is_not_ready() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let runtime = made_elsewhere(&case, &service, aws(ID)).await;
    case.kim.hold();
    case.client.delete(&runtime).await.unwrap();

    let again = ProvisionRequest { shoot_name: String::new(), ..aws(ID) };
    assert_refused(service.provision(again.clone()).await, Code::FailedPrecondition, "NOT_IMPORTED");
    let import = service.done(Task::Import, Target { order: Some(again.clone()), ..target(ID) }).await;
    assert!(import.notes.concat().contains("is not ready"), "{import:?}");
    assert_refused(service.provision(again).await, Code::AlreadyExists, "INSTANCE_EXISTS");
}
