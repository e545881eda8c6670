//! Habits of the real KIM and the real Provisioner that the service must allow for. The live suite shows each of them.

use ferry_api::runtime::Target;
use ferry_sandbox::kyma::CallFault;
use serde_json::{Value, json};

use crate::rig::*;

const ID: &str = "shop";

async fn oidc_config(case: &Case<'_>) -> Value {
    case.runtime(ID).await["spec"]["shoot"]["kubernetes"]["kubeAPIServer"]["oidcConfig"].take()
}

#[tokio::test]
async fn an_update_that_gardener_has_refused_is_applied_when_it_is_sent_again() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.kim.refuse(ID, "too many nodes");
    let update = change(ID, json!({"autoScalerMax": 99}));
    assert_failed(&service.ended(&service.begin(update.clone()).await).await, "RUNTIME_FAILED", "too many nodes");
    assert_eq!(case.kim.shoot(ID).patched, 0);

    case.kim.heal(ID);
    service.updated(update).await;
    assert_eq!(case.kim.shoot(ID).patched, 1);
}

#[tokio::test]
async fn an_order_in_phase_3_fails_if_kim_still_takes_it_for_the_provisioners() {
    let case = Case::new(Row::Phase3).await;
    case.kim.set_honours_label(true);
    let service = case.start().await;
    assert_failed(&service.ended(&service.provision(aws(ID)).await.unwrap()).await, "RUNTIME_FAILED", "dry run");
}

#[tokio::test]
async fn a_shoot_that_gardener_refuses_the_provisioner_fails_an_order_or_an_update_at_once() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.provisioner.fault("upgradeShoot", CallFault::InvalidShoot);
    case.provisioner.fault("provisionRuntime", CallFault::InvalidShoot);
    let update = service.begin(change(ID, json!({"autoScalerMax": 99}))).await;
    for operation in [update, service.provision(aws("other")).await.unwrap()] {
        assert_failed(&service.ended(&operation).await, "PROVISIONER_REFUSED", "is invalid");
    }
}

#[tokio::test]
async fn what_the_provisioner_does_not_tell_is_not_compared_and_bars_no_handover() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    tokio::join!(service.provisioned(aws(ID)), service.provisioned(trial("play")));
    service.updated(change(ID, json!({"autoScalerMax": 9}))).await;
    for (id, field) in [(ID, "failureTolerance.type"), ("play", "licenceType")] {
        let comparison = service.done(Task::HandOver, target(id)).await.comparison.unwrap();
        assert!(comparison.not_compared.iter().any(|path| path.ends_with(field)), "{comparison:?}");
    }
}

#[tokio::test]
async fn a_migration_takes_the_failure_tolerance_that_an_upgrade_has_wiped_from_the_shoot() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    service.updated(change(ID, json!({"autoScalerMax": 9}))).await;
    let control_plane = json!({"highAvailability": {"failureTolerance": {"type": "zone"}}});
    let shoot_json = json!({"metadata": {"name": ID}, "spec": {"controlPlane": control_plane}}).to_string();
    service.done(Task::Migrate, Target { live: Some(live()), shoot_json, ..target(ID) }).await;
    assert_eq!(case.runtime(ID).await["spec"]["shoot"]["controlPlane"], control_plane);

    case.edit(ID, json!({"spec": {"shoot": {"controlPlane": null}}})).await;
    assert_eq!(service.report(Task::Compare, target(ID)).await.comparison.unwrap().differences.len(), 1);
}

#[tokio::test]
async fn a_handover_gives_the_api_server_no_dash_to_put_before_each_group() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    service.done(Task::HandOver, target(ID)).await;
    let config = oidc_config(&case).await;
    assert_eq!((&config["issuerURL"], config.get("groupsPrefix")), (&json!("https://login.example.com"), None));
}

#[tokio::test]
async fn a_migrated_runtime_gets_a_new_issuer_in_its_oidc_config_unless_claims_are_required() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    service.done(Task::Migrate, Target { live: Some(live()), ..target(ID) }).await;
    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 1).await;

    let mut oidc = json!({"clientID": "own", "issuerURL": "https://own.example.com"});
    service.updated(change(ID, json!({"oidc": oidc}))).await;
    assert_eq!(oidc_config(&case).await["issuerURL"], "https://own.example.com");
    oidc["requiredClaims"] = json!(["team=shop"]);
    service.updated(change(ID, json!({"oidc": oidc}))).await;
    assert_eq!(oidc_config(&case).await, Value::Null);
}
