//! What KIM, the Provisioner or the API server does wrong, and how an operation ends then.

use ferry_api::runtime::{OperationState, RuntimeState};
use ferry_sandbox::Fault;
use ferry_sandbox::kyma::CallFault;
use serde_json::json;
use tokio::net::TcpSocket;
use tonic::Code;

use crate::rig::*;

const ID: &str = "shop";
const HOLD: &str = "operator.kyma-project.io/suspend-patch-reconciliation";

async fn with_a_runtime(row: Row, settle: &str) -> (Case<'static>, Service) {
    let mut case = Case::new(row).await;
    case.config["timeouts"]["settle"] = settle.into();
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    (case, service)
}

#[tokio::test]
async fn a_failed_or_terminating_runtime_ends_its_provisioning_at_once_with_its_conditions() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    case.kim.fail(ID, "no seed");
    let failed = service.ended(&service.provision(aws(ID)).await.unwrap()).await;
    assert_failed(&failed, "RUNTIME_FAILED", "Provisioned (ProcessingErr)");
    assert_remedy(&failed, "deprovision the instance");
    assert_eq!([&failed.conditions[0].status, &failed.conditions[0].reason], ["False", "ProcessingErr"]);
    case.await_no("Runtime", ID).await;
    assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Failed);
    let update = service.update(change(ID, json!({"autoScalerMax": 9}))).await;
    assert_refused(update, Code::FailedPrecondition, "PROVISIONING_FAILED");
    service.deprovisioned(ID).await;

    case.kim.stall("deleted", "busy");
    let operation = service.provision(aws("deleted")).await.unwrap();
    service.says(&operation, "busy").await;
    case.kim.hold();
    case.client.delete(&case.runtime("deleted").await).await.unwrap();
    assert_failed(&service.ended(&operation).await, "RUNTIME_TERMINATING", "deleting");
}

/// <https://github.com/kyma-project/control-plane/issues/946>
#[tokio::test]
async fn gardeners_own_words_reach_the_caller_under_either_driver() {
    let check = async |row: Row, reason| {
        let (case, service) = with_a_runtime(row, "1h").await;
        case.kim.fail(ID, "the quota of CPUs is used up");
        case.provisioner.fail_next_operation("the quota of CPUs is used up");
        let failed = service.ended(&service.begin(change(ID, json!({"autoScalerMax": 99}))).await).await;
        assert_failed(&failed, reason, "the quota of CPUs is used up");
        assert_remedy(&failed, "send the update again");
        assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Failed);
        assert_eq!(case.main_pool(ID).await["maximum"], if row.is_kims() { 99 } else { 20 });
    };
    tokio::join!(check(Row::Kim, "RUNTIME_FAILED"), check(Row::Mirrored, "PROVISIONER_FAILED"));
}

#[tokio::test]
async fn an_update_whose_write_is_refused_is_not_stored_so_that_its_repeat_applies() {
    let (case, service) = with_a_runtime(Row::Phase3, "1h").await;
    let refusal = Fault::Reply { status: 422, message: "not today".into() };
    case.wire.disturb(move |request| if describe(request) == "PUT runtimes" { refusal.clone() } else { Fault::None });
    let larger = change(ID, json!({"machineType": "mi.xlarge"}));
    assert_failed(&service.ended(&service.begin(larger.clone()).await).await, "REQUEST_REFUSED", "not today");
    assert_eq!(case.ledger(ID).await["life"]["instance"]["parameters"].get("machineType"), None);

    case.wire.mend();
    service.updated(larger).await;
    assert_eq!(case.main_pool(ID).await["machine"]["type"], "m7i.xlarge");
    assert_eq!(case.ledger(ID).await["life"]["instance"]["parameters"]["machineType"], "mi.xlarge");
}

#[tokio::test]
async fn an_update_that_meets_an_operators_edit_is_applied_again_and_keeps_the_edit() {
    let (case, service) = with_a_runtime(Row::Phase3, "1h").await;
    let mut edit = Some((case.client.clone(), case.runtime(ID).await));
    case.wire.intercept(move |request| {
        let edit = edit.take_if(|_| describe(&request) == "PUT runtimes");
        async move {
            if let Some((client, runtime)) = edit {
                client.patch(&runtime, &json!({"spec": {"fromALaterKim": true}})).await.unwrap();
            }
            Fault::None
        }
    });
    service.updated(change(ID, json!({"autoScalerMax": 9}))).await;
    assert!(case.wire.count("PUT runtimes") > 1);
    assert_eq!(case.runtime(ID).await["spec"]["fromALaterKim"], true);
    assert_eq!(case.main_pool(ID).await["maximum"], 9);
}

#[tokio::test]
async fn the_status_of_the_previous_spec_does_not_end_an_update() {
    let (case, service) = with_a_runtime(Row::Phase3, "1h").await;
    for (maximum, stale, end) in [(9, "Ready", OperationState::Failed), (8, "Failed", OperationState::Succeeded)] {
        case.kim.hold();
        let operation = service.begin(change(ID, json!({"autoScalerMax": maximum}))).await;
        service.says(&operation, "take up the change").await;
        assert_eq!(case.runtime(ID).await["status"]["state"], stale);
        if end == OperationState::Failed {
            case.kim.fail(ID, "too many")
        } else {
            case.kim.heal(ID)
        }
        case.kim.release();
        assert_eq!(service.ended(&operation).await.state(), end);
    }
    // The spec stays as it is, so there is nothing to wait an hour for.
    service.updated(change(ID, json!({"name": "renamed"}))).await;
    assert_eq!(service.get(ID).await.unwrap().name, "renamed");
}

#[tokio::test]
async fn an_unchanged_status_counts_after_the_settle_time_unless_kim_holds_changes_back() {
    let (case, service) = with_a_runtime(Row::Phase3, "300ms").await;
    let before = case.runtime(ID).await;
    service.updated(change(ID, json!({"administrators": ["grace@example.com"]}))).await;
    let after = case.runtime(ID).await;
    assert_eq!((&after["status"], &after["metadata"]["generation"]), (&before["status"], &json!(2)));

    case.edit(ID, json!({"metadata": {"annotations": {HOLD: "true"}}})).await;
    let operation = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
    // Progress is recorded later than this settle time ends.
    assert_eq!(service.says(&operation, HOLD).await.state(), OperationState::InProgress);
    case.edit(ID, json!({"metadata": {"annotations": {HOLD: null}}})).await;
    service.succeeds(&operation).await;
}

#[tokio::test]
async fn a_runtime_that_someone_has_deleted_fails_an_update_and_not_a_deprovisioning() {
    let (case, service) = with_a_runtime(Row::Kim, "1h").await;
    case.client.delete(&case.runtime(ID).await).await.unwrap();
    case.await_no("Runtime", ID).await;
    assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Gone);
    let operation = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
    assert_failed(&service.ended(&operation).await, "RUNTIME_GONE", "does not exist");
    service.deprovisioned(ID).await;
    assert!(case.provisioner.calls().is_empty());
}

#[tokio::test]
async fn an_order_whose_connection_is_refused_is_sent_again_and_builds_one_cluster() {
    let mut case = Case::new(Row::Legacy).await;
    // Bound, so that the port stays ours, but not listening.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    case.config["provisioner"]["url"] = format!("http://{}", closed.local_addr().unwrap()).into();
    let service = case.start().await;
    let operation = service.provision(aws(ID)).await.unwrap();
    service.says(&operation, "the Provisioner cannot be reached").await;

    case.switch_to(Row::Legacy);
    case.restart(service).await.succeeds(&operation).await;
    assert_eq!(case.mutation_names(ID), ["provisionRuntime"]);
}

/// <https://github.com/kyma-project/control-plane/issues/53>
#[tokio::test]
async fn an_instance_that_never_got_a_runtime_id_is_removed_at_once() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    case.provisioner.fault("provisionRuntime", CallFault::Error(400));
    assert_failed(&service.ended(&service.provision(aws(ID)).await.unwrap()).await, "PROVISIONER_REFUSED", "");
    assert_eq!(service.get(ID).await.unwrap().runtime_id, "");
    service.deprovisioned(ID).await;
    assert_refused(service.get(ID).await, Code::NotFound, "INSTANCE_NOT_FOUND");
    assert_eq!(case.provisioner.calls().len(), 1);
}

/// <https://github.com/kyma-project/control-plane/issues/900>
#[tokio::test]
async fn a_deprovisioning_after_one_that_timed_out_is_a_new_operation_with_a_new_deadline() {
    let mut case = Case::new(Row::Phase3).await;
    case.config["timeouts"]["delete"] = "2s".into();
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.kim.hold();
    let first = service.ended(&service.deprovision(ID).await.unwrap()).await;
    assert_failed(&first, "TIMED_OUT", "timeouts.delete");
    assert_remedy(&first, "send the request again");
    let second = service.ended(&service.deprovision(ID).await.unwrap()).await;
    assert_failed(&second, "TIMED_OUT", "timeouts.delete");
    assert_ne!(second.id, first.id);
    assert!(second.update_time.unwrap().seconds >= first.update_time.unwrap().seconds + 2, "it had its own time");
    assert_eq!(case.runtime(ID).await["metadata"]["finalizers"].as_array().unwrap().len(), 1);

    case.kim.release();
    case.await_no("Runtime", ID).await;
    service.deprovisioned(ID).await;
}

#[tokio::test]
async fn a_build_or_an_update_that_takes_too_long_fails_and_says_what_it_waited_for() {
    let check = async |row: Row, words: &str| {
        let (mut case, service) = with_a_runtime(row, "1h").await;
        case.config["timeouts"] = json!({"create": "2s", "update": "2s"});
        let service = case.restart(service).await;
        case.kim.hold();
        case.provisioner.hold();
        let update = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
        let build = service.provision(aws("late")).await.unwrap();
        for (operation, key) in [(update, "timeouts.update"), (build, "timeouts.create")] {
            let ended = service.ended(&operation).await;
            assert_failed(&ended, "TIMED_OUT", key);
            assert_failed(&ended, "TIMED_OUT", words);
        }
        assert_eq!((case.find("Runtime", ID).await.is_some(), case.find("Runtime", "late").await), (true, None));
    };
    tokio::join!(check(Row::Phase3, "KIM"), check(Row::Mirrored, "Provisioner"));
}

#[tokio::test]
async fn a_trial_expires_after_its_provisioning_or_its_deprovisioning_has_failed() {
    let mut case = Case::new(Row::Phase3).await;
    case.config["timeouts"]["delete"] = "3s".into();
    let service = case.start().await;
    case.kim.fail("unbuilt", "no seed");
    assert_failed(
        &service.ended(&service.provision(trial("unbuilt")).await.unwrap()).await,
        "RUNTIME_FAILED",
        "no seed",
    );
    service.provisioned(trial("stuck")).await;
    case.kim.hold();
    assert_failed(&service.ended(&service.deprovision("stuck").await.unwrap()).await, "TIMED_OUT", "");
    case.kim.release();

    for id in ["unbuilt", "stuck"] {
        case.await_no("Runtime", id).await;
        service.succeeds(&service.expire(id).await.unwrap().unwrap()).await;
        assert!(service.get(id).await.unwrap().expired);
        assert!(service.update(switch(id, true)).await.is_err());
        service.deprovisioned(id).await;
    }
}

#[tokio::test]
async fn a_field_that_an_older_crd_lacks_is_written_only_if_it_is_set_and_is_then_named() {
    let plane = start_plane().await;
    ferry_sandbox::kyma::install_crds(plane.client()).await.unwrap();
    let crds = plane.client().list("apiextensions.k8s.io/v1", "CustomResourceDefinition", "").await.unwrap();
    let crd = crds.iter().find(|it| it["spec"]["names"]["kind"] == "Runtime").unwrap();
    let mut versions = crd["spec"]["versions"].clone();
    let shoot = &mut versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["shoot"];
    shoot["x-kubernetes-preserve-unknown-fields"] = json!(null);
    shoot["properties"]["kubernetes"] = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    plane.client().patch(crd, &json!({"spec": {"versions": versions}})).await.unwrap();
    let mut case = Case::on(&plane, Row::Phase3).await;
    case.config["openShellAccounts"] = json!(["ga-gpu"]);
    let service = case.start().await;

    service.provisioned(aws("plain")).await;
    let failed = service.ended(&service.provision(aws("gpu")).await.unwrap()).await;
    assert_failed(&failed, "FIELD_UNSUPPORTED", "spec.shoot.enableNvidiaOpenshell");
}
