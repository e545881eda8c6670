//! KIM's stand-in on a real API server.

use std::time::Duration;

use ferry_sandbox::kyma::{API_VERSION, Kim, KimOptions, ShootHistory, install_crds};
use ferry_sandbox::{Client, ControlPlane};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{eventually, programs, shared};

const DRIVER: &str = "kyma-project.io/controlled-by-provisioner";
const SUSPEND: &str = "operator.kyma-project.io/suspend-patch-reconciliation";
const QUICK: KimOptions = KimOptions { delay: Duration::from_millis(10), honours_label: false, minimal: false };

async fn start(namespace: &str, options: KimOptions) -> (&'static Client, Kim) {
    static INSTALLED: OnceCell<()> = OnceCell::const_new();
    let client = shared().await.client();
    INSTALLED.get_or_init(async || install_crds(client).await.unwrap()).await;
    client.create_namespace(namespace).await.unwrap();
    (client, Kim::start(client, namespace, options).await.unwrap())
}

/// A Runtime whose id and Shoot are both called `name`.
fn runtime(namespace: &str, name: &str) -> Value {
    let keys = [
        "instance-id",
        "runtime-id",
        "broker-plan-id",
        "broker-plan-name",
        "global-account-id",
        "subaccount-id",
        "region",
    ];
    let mut labels: Value = keys.iter().map(|key| (format!("kyma-project.io/{key}"), name)).collect();
    labels["operator.kyma-project.io/kyma-name"] = name.into();
    let worker = json!({"name": "main", "minimum": 1, "maximum": 2, "machine": {"type": "small"}});
    json!({
        "apiVersion": API_VERSION,
        "kind": "Runtime",
        "metadata": {"namespace": namespace, "name": name, "labels": labels},
        "spec": {
            "security": {"administrators": ["ada"], "networking": {"filter": {"egress": {"enabled": true}}}},
            "shoot": {
                "name": name, "purpose": "testing", "region": "north", "platformRegion": "cf-eu10", "secretBindingName": "cloud",
                "networking": {"nodes": "10.1.0.0/16", "pods": "10.2.0.0/16", "services": "10.3.0.0/16"},
                "provider": {"type": "aws", "workers": [worker]},
            },
        },
    })
}

fn secret(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": format!("kubeconfig-{name}")}})
}

async fn status(client: &Client, object: &Value) -> Value {
    client.get(object).await.unwrap().unwrap()["status"].take()
}

async fn reaches(client: &Client, object: &Value, pointer: &str, wanted: &str) -> Value {
    let holds = async || status(client, object).await.pointer(pointer).is_some_and(|found| found == wanted);
    eventually(&format!("{pointer} is {wanted}"), holds).await;
    status(client, object).await
}

async fn delete_and_wait(client: &Client, object: &Value) {
    client.delete(object).await.unwrap();
    eventually("it is gone", async || client.get(object).await.unwrap().is_none()).await;
}

/// Gives the stand-in the time that it takes to build another Runtime.
async fn let_it_work(client: &Client, namespace: &str, other: &str) {
    let other = client.create(&runtime(namespace, other)).await.unwrap();
    reaches(client, &other, "/state", "Ready").await;
}

#[tokio::test]
async fn a_runtime_is_built_patched_and_removed() {
    let (client, kim) = start("life", QUICK).await;
    let object = client.create(&runtime("life", "one")).await.unwrap();
    let ready = reaches(client, &object, "/state", "Ready").await;
    assert_eq!(ready["provisioningCompleted"], true);
    assert!(client.get(&secret("life", "one")).await.unwrap().unwrap()["data"]["config"].is_string());

    client.patch(&object, &json!({"spec": {"security": {"administrators": ["grace"]}}})).await.unwrap();
    let suspended =
        json!({"metadata": {"annotations": {SUSPEND: "true"}}, "spec": {"shoot": {"purpose": "production"}}});
    let_it_work(client, "life", "two").await;
    let written = client.patch(&object, &suspended).await.unwrap();
    let_it_work(client, "life", "three").await;
    assert_eq!(client.get(&object).await.unwrap().unwrap(), written);
    assert_eq!(written["status"], ready);

    client.patch(&object, &json!({"metadata": {"annotations": null}})).await.unwrap();
    reaches(client, &object, "/shootLastOperation/type", "Reconcile").await;
    reaches(client, &object, "/state", "Ready").await;

    delete_and_wait(client, &object).await;
    assert!(client.get(&secret("life", "one")).await.unwrap().is_none());
    assert_eq!(client.list(API_VERSION, "GardenerCluster", "life").await.unwrap().len(), 2);
    assert_eq!(kim.shoot("one"), ShootHistory { built: 1, patched: 1, removed: 1 });
}

#[tokio::test]
async fn a_runtime_that_kim_cannot_convert_fails() {
    let (client, kim) = start("refused", QUICK).await;
    let (mut unlabelled, mut idle) = (runtime("refused", "unlabelled"), runtime("refused", "idle"));
    unlabelled["metadata"]["labels"]["kyma-project.io/region"] = "".into();
    idle["spec"]["shoot"]["provider"]["workers"] = json!([]);
    for object in [unlabelled, idle] {
        client.create(&object).await.unwrap();
        assert_eq!(reaches(client, &object, "/state", "Failed").await["conditions"][0]["reason"], "ConversionErr");
    }
    assert!(kim.shoots().is_empty());

    let mut incomplete = runtime("refused", "incomplete");
    incomplete["spec"]["shoot"]["networking"] = json!({"nodes": "10.1.0.0/16"});
    assert_eq!(client.create(&incomplete).await.unwrap_err().code(), Some(422));
}

#[tokio::test]
async fn a_runtime_can_be_stalled_and_failed_and_recovers_only_with_a_new_spec() {
    let (client, kim) = start("trouble", QUICK).await;
    kim.stall("one", "no seed yet");
    let object = client.create(&runtime("trouble", "one")).await.unwrap();
    let stalled = reaches(client, &object, "/conditions/0/status", "False").await;
    assert_eq!((&stalled["state"], &stalled["conditions"][0]["message"]), (&json!("Pending"), &json!("no seed yet")));
    kim.fail("one", "quota used up");
    assert_eq!(
        reaches(client, &object, "/state", "Failed").await["shootLastErrors"][0]["description"],
        "quota used up"
    );
    kim.heal("one");
    let_it_work(client, "trouble", "two").await;
    assert_eq!(status(client, &object).await["state"], "Failed");
    client.patch(&object, &json!({"spec": {"shoot": {"purpose": "production"}}})).await.unwrap();
    assert!(reaches(client, &object, "/state", "Ready").await["shootLastErrors"].is_null());
    assert_eq!(kim.shoot("one").built, 1);
}

#[tokio::test]
async fn the_provisioners_shoot_is_left_alone_until_it_is_handed_over() {
    let (client, kim) = start("driven", KimOptions { honours_label: true, ..QUICK }).await;
    let [kept, handed] = ["kept", "handed"].map(|name| runtime("driven", name));
    for object in [&kept, &handed] {
        client.create(object).await.unwrap();
        assert_eq!(reaches(client, object, "/state", "Ready").await["conditions"][0]["type"], "ProvisionedDryRun");
    }
    delete_and_wait(client, &kept).await;
    assert!(kim.shoots().is_empty());

    client.patch(&handed, &json!({"metadata": {"labels": {DRIVER: "false"}}})).await.unwrap();
    reaches(client, &handed, "/shootLastOperation/state", "Succeeded").await;
    assert_eq!(kim.shoot("handed"), ShootHistory { built: 0, patched: 1, removed: 0 });
}

#[tokio::test]
async fn anyones_gardener_cluster_gets_its_secret() {
    let (client, _kim) = start("asked", QUICK).await;
    let wanted = json!({"name": "kubeconfig-one", "namespace": "asked", "key": "config"});
    let cluster = json!({
        "apiVersion": API_VERSION,
        "kind": "GardenerCluster",
        "metadata": {"namespace": "asked", "name": "one"},
        "spec": {"shoot": {"name": "one"}, "kubeconfig": {"secret": wanted}},
    });
    client.create(&cluster).await.unwrap();
    reaches(client, &cluster, "/state", "Ready").await;
    assert!(client.get(&secret("asked", "one")).await.unwrap().is_some());
    client.delete(&cluster).await.unwrap();
    eventually("the Secret is gone", async || client.get(&secret("asked", "one")).await.unwrap().is_none()).await;
}

#[tokio::test]
async fn runtimes_created_at_once_are_built_once_each_across_a_restart_of_the_server() {
    const COUNT: usize = 50;
    let plane = ControlPlane::start_bare(&programs().await).await.unwrap();
    let client = plane.client();
    install_crds(client).await.unwrap();
    let kim = Kim::start(client, "default", QUICK).await.unwrap();
    kim.hold();
    let create = async |number| drop(client.create(&runtime("default", &format!("r{number}"))).await.unwrap());
    stream::iter(1..COUNT).for_each_concurrent(32, create).await;
    plane.start_api_server().await.unwrap();
    create(0).await;
    assert!(kim.shoots().is_empty());
    kim.release();
    eventually("all are ready", async || {
        let all = client.list(API_VERSION, "Runtime", "default").await.unwrap();
        all.iter().all(|object| object["status"]["state"] == "Ready")
    })
    .await;
    let once = ShootHistory { built: 1, patched: 0, removed: 0 };
    assert_eq!(kim.shoots().into_values().collect::<Vec<_>>(), [once; COUNT]);
}

#[tokio::test]
async fn the_minimal_stand_in_only_writes_ready() {
    let (client, _kim) = start("least", KimOptions { minimal: true, ..QUICK }).await;
    let object = client.create(&runtime("least", "one")).await.unwrap();
    reaches(client, &object, "/state", "Ready").await;
    assert!(client.get(&object).await.unwrap().unwrap()["metadata"]["finalizers"].is_null());
    assert!(client.get(&secret("least", "one")).await.unwrap().is_none());
}
