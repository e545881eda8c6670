//! The relay and the kubeconfigs, as kube-rs sees them.

use std::path::Path;

use ferry_sandbox::{Fault, Relay, RelayedRequest};
use http::{Request, header};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use crate::{config_map, eventually, shared};

async fn connect(kubeconfig: &Path) -> kube::Client {
    let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    config.proxy_url = None;
    config.try_into().unwrap()
}

fn post(object: &Value) -> Request<Vec<u8>> {
    let request = Request::post("/api/v1/namespaces/default/configmaps?fieldValidation=Warn");
    request.header(header::CONTENT_TYPE, "application/json").body(object.to_string().into()).unwrap()
}

#[tokio::test]
async fn each_fault_has_its_effect() {
    let plane = shared().await;
    let relay = Relay::start(plane, async |request: RelayedRequest| match request.body["metadata"]["name"].as_str() {
        Some("reset") => Fault::Reset,
        Some("lost") => Fault::LoseReply,
        Some("refused") => Fault::Reply { status: 403, message: "not today".into() },
        _ => Fault::None,
    })
    .await
    .unwrap();
    let client = connect(&plane.kubeconfig_via(&relay)).await;
    for (name, answered, stored) in
        [("plain", true, true), ("reset", false, false), ("lost", false, true), ("refused", false, false)]
    {
        let object = config_map("default", name);
        let answer = client.request::<Value>(post(&object)).await;
        assert_eq!(answer.is_ok(), answered, "{name}: {answer:?}");
        assert_eq!(plane.client().get(&object).await.unwrap().is_some(), stored, "{name}");
        let refused =
            matches!(answer, Err(kube::Error::Api(status)) if status.code == 403 && status.message == "not today");
        assert_eq!(refused, name == "refused");
    }
    assert_eq!((relay.requests(), relay.writes()), (4, 4));

    let mut odd = config_map("default", "odd");
    odd["unknown"] = json!(1);
    let answer = client.send(post(&odd).map(Into::into)).await.unwrap();
    assert!(answer.headers().contains_key(header::WARNING));

    drop(relay);
    eventually("the relay has stopped", async || client.apiserver_version().await.is_err()).await;
}

#[tokio::test]
async fn only_the_administrator_has_rights() {
    let plane = shared().await;
    let relay = Relay::start(plane, async |_| Fault::None).await.unwrap();
    let object = config_map("default", "rights");
    for kubeconfig in [plane.tenant_kubeconfig(), relay.tenant_kubeconfig()] {
        let error = connect(kubeconfig).await.request::<Value>(post(&object)).await.unwrap_err();
        assert!(
            matches!(&error, kube::Error::Api(status) if status.code == 403 && status.message.contains("tenant")),
            "{error}"
        );
    }
    connect(plane.kubeconfig()).await.request::<Value>(post(&object)).await.unwrap();
}

#[tokio::test]
async fn a_watch_carries_events_until_the_relay_is_cut() {
    let plane = shared().await;
    let relay = Relay::start(plane, async |_| Fault::None).await.unwrap();
    let client = connect(relay.kubeconfig()).await;
    // A watch without a version waits for the server's cache to reach etcd's latest revision. Before etcd 3.4.31,
    // only a write to a ConfigMap takes the cache there, and the watch fails if none comes within three seconds.
    let collection = "/api/v1/namespaces/default/configmaps?fieldSelector=metadata.name%3Dwatched";
    let list: Value = client.request(Request::get(collection).body(Vec::new()).unwrap()).await.unwrap();
    let version = list["metadata"]["resourceVersion"].as_str().unwrap();
    let path = format!("{collection}&watch=true&resourceVersion={version}");
    let mut events = client.send(Request::get(path).body(Vec::new().into()).unwrap()).await.unwrap().into_body();

    plane.client().create(&config_map("default", "watched")).await.unwrap();
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.extend(events.frame().await.unwrap().unwrap().into_data().unwrap());
    }
    let event: Value = serde_json::from_slice(&line).unwrap();
    assert_eq!(event["type"], "ADDED", "{event}");

    relay.cut();
    assert!(events.frame().await.unwrap().is_err());
    client.apiserver_version().await.unwrap();
}
