//! What is installed on a management cluster.

use ferry_sandbox::{CLUSTERCTL_LABEL, Client, Method, Snapshot};
use serde_json::{Value, json};

use super::management::{Management, has_condition, name};

const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";
const INVENTORY_LABEL: &str = "clusterctl.cluster.x-k8s.io/core=inventory";
const INVENTORY: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
/// The labels of the providers that run.
const PROVIDERS: [&str; 4] = ["bootstrap-kubeadm", "cluster-api", "control-plane-kubeadm", "infrastructure-docker"];
/// The kinds that name webhooks, and where.
const INJECTED: [(&str, &str, &str); 3] = [
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "/spec/conversion/webhook/clientConfig"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "/webhooks/0/clientConfig"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "/webhooks/0/clientConfig"),
];
/// Controllers write these when they get to it.
const CONTROLLERS_ANNOTATIONS: [&str; 2] =
    ["deployment.kubernetes.io/revision", "crd-migration.cluster.x-k8s.io/observed-generation"];

/// The objects of cert-manager, the providers and the inventory, without what the cluster has filled in.
pub async fn installed(cluster: &Management<'_>) -> Snapshot {
    let mut objects = labelled(cluster.client(), CLUSTERCTL_LABEL).await;
    let inventory = labelled(cluster.client(), INVENTORY_LABEL).await;
    let inventory_crd = inventory.into_iter().find(|object| object["kind"] == "CustomResourceDefinition");
    objects.push(without_documentation(inventory_crd.unwrap()));
    objects.into_iter().map(as_installed).collect()
}

/// The objects that belong to a provider, as `KIND/NAME`.
pub async fn of_providers(cluster: &Management<'_>) -> Vec<String> {
    let objects = labelled(cluster.client(), PROVIDER_LABEL).await;
    objects.iter().map(|object| format!("{}/{}", object["kind"].as_str().unwrap(), name(object))).collect()
}

/// Asserts that the inventory lists the four providers at `release`, and that a ready Pod runs each at that release.
pub async fn assert_serving(cluster: &Management<'_>, release: &str) {
    let inventory = cluster.client().list(INVENTORY, "Provider", "").await.unwrap();
    let mut listed = Vec::from_iter(inventory.iter().map(|entry| (name(entry), entry["version"].as_str().unwrap())));
    listed.sort();
    assert_eq!(listed, PROVIDERS.map(|label| (label, release)));

    let pods = cluster.pods().await;
    for label in PROVIDERS {
        let serves = |pod: &Value| {
            let image = pod["spec"]["containers"][0]["image"].as_str().unwrap();
            pod["metadata"]["labels"][PROVIDER_LABEL] == label
                && image.ends_with(&format!(":{release}"))
                && has_condition(pod, "Ready", "True")
        };
        assert!(pods.iter().any(serves), "{label} does not serve {release}: {:#?}", cluster.pods_not_ready().await);
    }
}

/// The CRDs and webhook configurations that still wait for cert-manager's CA bundle. Until then, calls to their
/// webhooks fail although the Pods are ready.
pub async fn without_ca_bundle(cluster: &Management<'_>) -> Vec<String> {
    let mut waiting = Vec::new();
    for (api_version, kind, pointer) in INJECTED {
        for object in cluster.client().list(api_version, kind, "").await.unwrap() {
            let asks = object["metadata"]["annotations"]["cert-manager.io/inject-ca-from"].is_string();
            // Not every CRD that asks has a conversion webhook.
            let client_config = object.pointer(pointer);
            if asks && client_config.is_some_and(|config| config["caBundle"].is_null()) {
                waiting.push(format!("{kind}/{}", name(&object)));
            }
        }
    }
    waiting
}

/// The objects of every kind that match a label selector.
async fn labelled(client: &Client, selector: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for (api_version, kind) in kinds(client).await {
        let collection = client.collection(&api_version, &kind, "").await.unwrap();
        let list = client.request(Method::GET, &format!("{collection}?labelSelector={selector}"), None).await.unwrap();
        for mut object in list["items"].as_array().cloned().unwrap_or_default() {
            object["apiVersion"] = api_version.as_str().into();
            object["kind"] = kind.as_str().into();
            objects.push(object);
        }
    }
    objects
}

/// The kinds that a release can hold. That leaves out the providers' own, and the requests that cert-manager makes.
async fn kinds(client: &Client) -> Vec<(String, String)> {
    let groups = client.request(Method::GET, "/apis", None).await.unwrap();
    let mut paths = vec!["/api/v1".to_owned()];
    for group in groups["groups"].as_array().unwrap() {
        let version = group["preferredVersion"]["groupVersion"].as_str().unwrap();
        if version == INVENTORY || !version.contains("cluster.x-k8s.io") {
            paths.push(format!("/apis/{version}"));
        }
    }
    let mut kinds = Vec::new();
    for path in paths {
        let list = client.request(Method::GET, &path, None).await.unwrap();
        for resource in list["resources"].as_array().unwrap() {
            let kind = resource["kind"].as_str().unwrap();
            if resource["verbs"].as_array().unwrap().contains(&json!("list")) && kind != "CertificateRequest" {
                kinds.push((list["groupVersion"].as_str().unwrap().to_owned(), kind.to_owned()));
            }
        }
    }
    kinds
}

fn as_installed(mut object: Value) -> Value {
    let metadata = object["metadata"].take();
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| !CONTROLLERS_ANNOTATIONS.contains(&key.as_str()));
    // A snapshot is of one namespace, so the name has to tell the namespaces apart.
    let name = format!("{}/{}", metadata["namespace"].as_str().unwrap_or_default(), metadata["name"].as_str().unwrap());
    object["metadata"] = json!({"name": name, "labels": metadata["labels"], "annotations": annotations});

    for allocated in ["clusterIP", "clusterIPs"] {
        remove(&mut object, "/spec", allocated);
    }
    remove(&mut object, "/spec/conversion/webhook/clientConfig", "caBundle");
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        remove(webhook, "/clientConfig", "caBundle");
    }
    if object["aggregationRule"].is_object() {
        remove(&mut object, "", "rules");
    }
    object
}

/// Each tool brings its own CRD for the inventory. clusterctl's is generated, so it also has descriptions, the
/// generator's annotation and an empty list of subresources.
fn without_documentation(mut crd: Value) -> Value {
    remove(&mut crd, "/metadata/annotations", "controller-gen.kubebuilder.io/version");
    let version = &mut crd["spec"]["versions"][0];
    if version["subresources"] == json!({}) {
        remove(version, "", "subresources");
    }
    remove_descriptions(version);
    crd
}

fn remove_descriptions(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("description");
            fields.values_mut().for_each(remove_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        _ => {}
    }
}

fn remove(object: &mut Value, parent: &str, field: &str) {
    if let Some(Value::Object(fields)) = object.pointer_mut(parent) {
        fields.remove(field);
    }
}
