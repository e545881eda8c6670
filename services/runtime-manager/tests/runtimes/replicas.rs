//! Two replicas on one state namespace.

use ferry_api::runtime::Operation;
use ferry_api::status::reason;
use futures::TryStreamExt;
use futures::future::join_all;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::*;

const ID: &str = "shop";

/// The leader, and a replica that stands by.
async fn pair(case: &Case<'_>) -> (Service, Service) {
    let leader = case.start().await;
    until("a leader", async || leader.has_led()).await;
    (leader, case.start().await)
}

#[tokio::test]
async fn orders_that_reach_both_replicas_at_once_build_one_cluster_each() {
    let mut case = Case::new(Row::Mirrored).await;
    case.lease = "60s";
    let (leader, other) = pair(&case).await;
    let order_twice = async |id: &str| {
        let (one, two) = tokio::join!(leader.provisioned(aws(id)), other.provisioned(aws(id)));
        assert_eq!((one, case.mutation_names(id)), (two, vec!["provisionRuntime".to_owned()]));
    };
    join_all(["a", "b", "c"].map(order_twice)).await;
    assert!(!other.has_led());
}

#[tokio::test]
async fn on_sigterm_the_other_replica_takes_over_and_a_watch_goes_on_from_its_number() {
    let mut case = Case::new(Row::Phase3).await;
    case.lease = "20s";
    let (leader, other) = pair(&case).await;
    case.kim.stall(ID, "no capacity");
    let seen = leader.says(&other.provision(aws(ID)).await.unwrap(), "no capacity").await;
    let mut broken = leader.watch(&seen, seen.sequence).await;

    let resumed = other.watch(&seen, seen.sequence).await;
    let leases = async || case.client.list("coordination.k8s.io/v1", "Lease", &case.state_namespace).await.unwrap();
    let lease = leases().await.remove(0);
    assert!(leader.terminate().await.success());
    assert!(leases().await.iter().all(|it| it["metadata"]["uid"] != lease["metadata"]["uid"]), "it kept the Lease");
    assert_eq!(reason(&broken.message().await.unwrap_err()).unwrap(), "SHUTTING_DOWN");

    case.kim.heal(ID);
    let later: Vec<Operation> =
        in_time("the end", resumed.map_ok(|it| it.operation.unwrap()).try_collect()).await.unwrap();
    assert_succeeded(later.last().unwrap());
    assert!([&seen].into_iter().chain(&later).is_sorted_by(|one, next| one.sequence < next.sequence));
    assert_eq!(case.kim.shoot(ID).built, 1);
}

#[tokio::test]
async fn when_the_leader_is_killed_the_other_replica_finishes_its_operation() {
    let case = Case::new(Row::Mirrored).await;
    let (leader, other) = pair(&case).await;
    other.provisioned(aws(ID)).await;
    case.provisioner.hold();
    let operation = other.says(&other.begin(change(ID, json!({"autoScalerMax": 9}))).await, "InProgress").await;
    drop(leader);
    case.provisioner.release();
    other.succeeds(&operation).await;
    assert_eq!((case.main_pool(ID).await["maximum"].take(), case.provisioner.count("upgradeShoot")), (json!(9), 1));
}

#[tokio::test]
async fn a_leader_that_wakes_after_it_was_replaced_repeats_nothing() {
    let case = Case::new(Row::Mirrored).await;
    let (frozen, other) = pair(&case).await;
    frozen.signal(Signal::STOP);
    case.provisioner.hold();
    let operation = other.says(&other.provision(aws(ID)).await.unwrap(), "InProgress").await;
    frozen.signal(Signal::CONT);
    until("it notice", async || frozen.log().contains("lost the lead")).await;
    case.provisioner.release();
    frozen.succeeds(&operation).await;
    assert_eq!((case.provisioner.count("provisionRuntime"), case.wire.count("POST runtimes")), (1, 1));
}
