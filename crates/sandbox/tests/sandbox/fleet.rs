//! Seeded fleets, snapshots and extra kinds.

use ferry_sandbox::{CLUSTERCTL_LABEL, Contract, ControlPlane, Crd, Fleet, Scope, Snapshot};
use serde_json::json;

use crate::{config_map, eventually, programs, shared};

async fn seeds_whole(plane: &ControlPlane, contract: Contract) {
    let (client, fleet) = (plane.client(), Fleet::new("whole", contract).clusters(2));
    fleet.seed(client).await.unwrap();
    assert!(plane.has_garbage_collector());
    // Once an orphan made after the fleet is gone, the collector has seen the fleet too.
    let mut orphan = config_map("whole", "orphan");
    orphan["metadata"]["ownerReferences"] =
        json!([{"apiVersion": contract.api_version("Cluster"), "kind": "Cluster", "name": "wc0000", "uid": "wrong"}]);
    client.create(&orphan).await.unwrap();
    eventually("the orphan is collected", async || client.get(&orphan).await.unwrap().is_none()).await;
    let seeded = Snapshot::take(client, "whole").await.unwrap();
    let planned: Snapshot = fleet.objects().into_iter().collect();
    let mut differences = planned.differences(&seeded);
    differences.retain(|line| !line.contains("managedFields"));
    assert_eq!(differences, [""; 0]);

    let machine = seeded.get("Machine", "wc0001-md-0-4").unwrap();
    assert_eq!(machine["status"]["nodeRef"]["name"], "wc0001-md-0-4");
    let managers = machine["metadata"]["managedFields"].as_array().unwrap();
    for operation in ["Apply", "Update"] {
        assert!(
            managers.iter().any(|entry| entry["operation"] == operation && entry["fieldsV1"]["f:spec"].is_object())
        );
    }
    let providers = client.list(&contract.api_version("Provider"), "Provider", "").await.unwrap();
    assert_eq!(providers.len(), 4);
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kube-controller-manager")]
async fn a_v1beta2_fleet_survives_the_garbage_collector() {
    seeds_whole(shared().await, Contract::V1Beta2).await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kube-controller-manager")]
async fn a_v1beta1_fleet_survives_the_garbage_collector() {
    let plane = ControlPlane::start(&programs().await, Contract::V1Beta1).await.unwrap();
    seeds_whole(&plane, Contract::V1Beta1).await;
}

#[tokio::test]
async fn a_snapshot_sees_a_change_to_a_new_kind_but_not_to_its_status() {
    let plane = shared().await;
    let client = plane.client();
    let crd = Crd::new("example.test", "Policy", Scope::Namespaced, &[CLUSTERCTL_LABEL]);
    plane.install_crd(&crd.build()).await.unwrap();
    client.create_namespace("change").await.unwrap();
    let policy = json!({
        "apiVersion": "example.test/v1",
        "kind": "Policy",
        "metadata": {"namespace": "change", "name": "p"},
        "spec": {"size": 1},
    });
    client.create(&policy).await.unwrap();
    assert_eq!(client.create(&policy).await.unwrap_err().code(), Some(409));

    let before = Snapshot::take(client, "change").await.unwrap();
    let differences = async || before.differences(&Snapshot::take(client, "change").await.unwrap());
    client.patch_status(&policy, &json!({"status": {"ready": true}})).await.unwrap();
    assert_eq!(differences().await, [""; 0]);
    client.patch(&policy, &json!({"spec": {"size": 2}})).await.unwrap();
    assert_eq!(differences().await, ["Policy/p differs in spec.size"]);
    client.delete(&policy).await.unwrap();
    assert_eq!(differences().await, ["Policy/p is missing"]);
}

/// Compiling is the test.
#[test]
fn futures_can_be_spawned() {
    fn is_send(_: impl Send) {}
    is_send(async {
        let plane = ControlPlane::start(&programs().await, Contract::V1Beta2).await.unwrap();
        Fleet::new("a", Contract::V1Beta2).seed(plane.client()).await.unwrap();
        Snapshot::take(plane.client(), "a").await.unwrap();
        plane.start_api_server().await.unwrap();
    });
}
