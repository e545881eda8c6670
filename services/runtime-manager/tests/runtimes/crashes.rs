//! The service is killed while it waits, or loses the Provisioner's answer.

use ferry_api::runtime::{OperationState, RuntimeState};
use ferry_sandbox::Fault;
use ferry_sandbox::kyma::CallFault;
use futures::future::join_all;
use serde_json::json;
use uuid::Uuid;

use crate::rig::*;

/// Takes every action of a row at once, each on an instance of its own.
async fn take_all(row: Row, killed: bool) -> Vec<Outcome> {
    let (case, actions) = (Case::new(row).await, Action::under(row));
    let mut service = case.start().await;
    join_all(actions.iter().map(|action| action.prepare(row, &case, &service))).await;
    let request = async |action: &Action| action.request(&service, &Uuid::new_v4().to_string()).await.unwrap();
    if killed {
        case.kim.hold();
        case.provisioner.hold();
        // A migration and a handover wait for nobody but the API server.
        case.wire.disturb(|request| {
            let id = request.body["metadata"]["labels"]["kyma-project.io/instance-id"].as_str();
            if matches!(id, Some("migrate" | "handover")) { Fault::Reset } else { Fault::None }
        });
        let is_waiting = async |action: &Action| {
            let words = match action {
                Action::Migrate => "creating the Runtime",
                Action::HandOver => "changing the driver label",
                Action::Suspend | Action::Expire | Action::Deprovision if row != Row::Legacy => "remove the Runtime",
                _ if row.is_kims() => "waiting for KIM",
                _ => "InProgress",
            };
            let says =
                async || service.operations(&action.id()).await.pop().is_some_and(|it| it.description.contains(words));
            until(&format!("{row:?} {action:?} say {words}"), says).await;
            if words == "remove the Runtime" {
                case.await_deletion(&action.id()).await;
            }
        };
        let requests = async {
            join_all(actions.iter().map(request)).await;
            std::future::pending().await
        };
        tokio::select! { _ = join_all(actions.iter().map(is_waiting)) => {}, () = requests => {} }
        drop(service);
        case.wire.mend();
        service = case.start().await;
        case.kim.release();
        case.provisioner.release();
    } else {
        join_all(actions.iter().map(request)).await;
    }
    join_all(actions.iter().map(|action| action.outcome(&case, &service))).await
}

#[tokio::test]
async fn every_kind_of_operation_that_is_killed_while_it_waits_ends_as_if_it_had_not_been() {
    let check = async |row| {
        let (expected, actual) = tokio::join!(take_all(row, false), take_all(row, true));
        for (expected, actual) in expected.iter().zip(&actual) {
            assert!(expected.operations.iter().all(|it| it.1 == OperationState::Succeeded), "{row:?} {expected:?}");
            assert_eq!(actual, expected, "{row:?}");
        }
    };
    join_all(Row::BESIDE_A_PROVISIONER.map(check)).await;
}

#[tokio::test]
async fn an_order_that_is_killed_before_its_reply_fails_names_the_shoot_and_is_never_sent_again() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    case.provisioner.fault("provisionRuntime", CallFault::Hang);
    let operation = service.provision(aws("orphan")).await.unwrap();
    until("the order", async || case.provisioner.runtimes().len() == 1).await;
    drop(service);

    let service = case.start().await;
    assert_failed(&service.ended(&operation).await, "PROVISIONER_REPLY_LOST", "shoot orphan");
    assert_eq!(service.provision(aws("orphan")).await.unwrap().id, operation.id);
    assert_eq!(service.get("orphan").await.unwrap().state(), RuntimeState::Failed);
    service.deprovisioned("orphan").await;
    assert_eq!(case.mutation_names("orphan"), ["provisionRuntime"]);
    assert_eq!(case.wire.count("POST runtimes"), 0);
}

#[tokio::test]
async fn an_upgrade_or_a_removal_that_is_killed_before_its_reply_is_recognized_and_not_repeated() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    tokio::join!(service.provisioned(aws("grown")), service.provisioned(aws("removed")));
    case.provisioner.hold();
    case.provisioner.fault("upgradeShoot", CallFault::Hang);
    case.provisioner.fault("deprovisionRuntime", CallFault::Hang);
    let update = service.begin(change("grown", json!({"autoScalerMax": 9}))).await;
    let removal = service.deprovision("removed").await.unwrap();
    until("both calls", async || case.mutations("grown").len() + case.mutations("removed").len() == 4).await;
    drop(service);

    let service = case.start().await;
    tokio::join!(service.says(&update, "InProgress"), service.says(&removal, "InProgress"));
    case.provisioner.release();
    tokio::join!(service.succeeds(&update), service.succeeds(&removal));
    assert_eq!(case.mutation_names("grown"), ["provisionRuntime", "upgradeShoot"]);
    assert_eq!(case.mutation_names("removed"), ["provisionRuntime", "deprovisionRuntime"]);
}

#[tokio::test]
async fn an_order_that_has_reached_the_provisioner_is_never_sent_again() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    // The fault, the failure, and the number of clusters.
    for (id, fault, (reason, words), clusters) in [
        ("lost", CallFault::LoseReply, ("PROVISIONER_REPLY_LOST", "shoot lost"), 1),
        ("gateway", CallFault::BadGateway, ("PROVISIONER_REPLY_LOST", "shoot gateway"), 0),
        ("refused", CallFault::Error(400), ("PROVISIONER_REFUSED", "injected error"), 0),
        ("troubled", CallFault::Error(500), ("PROVISIONER_REPLY_LOST", "injected error"), 0),
    ] {
        case.provisioner.fault("provisionRuntime", fault);
        let ended = service.ended(&service.provision(aws(id)).await.unwrap()).await;
        assert_failed(&ended, reason, words);
        assert_eq!((case.mutations(id).len(), case.legacy_clusters(id).len()), (1, clusters), "{id}");
        assert_eq!(case.find("Runtime", id).await, None);
        let removal = service.deprovisioned(id).await.description;
        assert_eq!(removal.contains(&format!("look for the shoot {id}")), id != "refused", "{removal}");
    }
}

#[tokio::test]
async fn an_upgrade_or_a_removal_is_sent_again_unless_it_got_through_or_was_refused() {
    let check = async |(fault, calls): (CallFault, usize)| {
        let case = Case::new(Row::Mirrored).await;
        let service = case.start().await;
        service.provisioned(aws("shop")).await;
        let is_refused = fault == CallFault::Error(400);
        case.provisioner.fault("runtimeOperationStatus", CallFault::BadGateway);
        case.provisioner.fault("runtimeStatus", CallFault::LoseReply);
        let steps = [("upgradeShoot", "UpgradeShoot: InProgress"), ("deprovisionRuntime", "Deprovision: InProgress")];
        for (call, running) in steps {
            // Held, the Provisioner can still tell of a removal whose reply was lost.
            case.provisioner.hold();
            case.provisioner.fault(call, fault);
            let operation = match call {
                "upgradeShoot" => service.begin(change("shop", json!({"autoScalerMax": 9}))).await,
                _ => service.deprovision("shop").await.unwrap(),
            };
            if is_refused {
                assert_failed(&service.ended(&operation).await, "PROVISIONER_REFUSED", "injected error");
            } else {
                service.says(&operation, running).await;
                case.provisioner.release();
                service.succeeds(&operation).await;
            }
            assert_eq!(case.provisioner.count(call), calls, "{call} {fault:?}");
            if call == "upgradeShoot" {
                assert_eq!(case.main_pool("shop").await["maximum"], if is_refused { 20 } else { 9 });
            }
        }
        if is_refused {
            case.provisioner.release();
            service.deprovisioned("shop").await;
        }
        assert_eq!(case.provisioner.runtimes(), []);
    };
    use CallFault::*;
    join_all([(LoseReply, 1), (BadGateway, 2), (Error(500), 2), (Error(400), 1)].map(check)).await;
}

#[tokio::test]
async fn a_removal_whose_reply_is_lost_succeeds_although_the_provisioner_has_finished_it_meanwhile() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    service.provisioned(aws("shop")).await;
    case.provisioner.set_delay(std::time::Duration::ZERO);
    case.provisioner.fault("deprovisionRuntime", CallFault::LoseReply);
    service.deprovisioned("shop").await;
    assert_eq!((case.provisioner.runtimes(), case.all("GardenerCluster").await), (vec![], vec![]));
}
