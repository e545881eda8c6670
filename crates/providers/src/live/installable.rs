//! Tells what an installer wrote from what the cluster has added since.

use ferry_graph::Kind;
use serde_json::{Map, Value};

use super::Component;

/// A line break. Old releases ship it as a `caBundle`, and since Kubernetes 1.31 it breaks a CRD.
const PLACEHOLDER_BUNDLE: &str = "Cg==";
/// Controllers make these, and copy the labels of what they make them from.
const GENERATED_KINDS: [&str; 10] = [
    "CertificateRequest",
    "Challenge",
    "ControllerRevision",
    "EndpointSlice",
    "Endpoints",
    "Event",
    "Lease",
    "Order",
    "Pod",
    "ReplicaSet",
];
const ASSIGNED_METADATA: [&str; 9] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "ownerReferences",
    "finalizers",
];
const ASSIGNED_ANNOTATIONS: [&str; 6] = [
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "crd-migration.cluster.x-k8s.io/observed-generation",
    "openshift.io/sa.scc.",
];
/// Where Pods run and how they pull is the cluster's matter, which releases seldom set.
const PLACEMENT: [&str; 6] =
    ["nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "imagePullSecrets"];

/// Whether controllers make all objects of this kind.
pub fn is_generated_kind(kind: &Kind) -> bool {
    GENERATED_KINDS.contains(&kind.name.as_str())
}

/// Whether a controller made this object, and would make it again on another cluster.
pub fn is_generated(live: &Component) -> bool {
    let name = live.text("/metadata/name");
    match live.kind.name.as_str() {
        "Secret" => {
            live.annotation("cert-manager.io/certificate-name").is_some()
                || live.annotation("kubernetes.io/service-account.name").is_some()
                || name == "cert-manager-webhook-ca"
        }
        "ConfigMap" => name == "kube-root-ca.crt" || name == "openshift-service-ca.crt",
        _ => is_generated_kind(&live.kind),
    }
}

/// A live object as another cluster can create it.
pub fn installable(live: &Component) -> Component {
    let mut copy = live.clone();
    remove(&mut copy.body, "", &["status"]);
    remove(&mut copy.body, "/metadata", &ASSIGNED_METADATA);
    if let Some(annotations) = fields(&mut copy.body, "/metadata/annotations") {
        annotations.retain(|name, _| !is_assigned(name));
    }
    if live.is_injected() {
        for config in live.client_configs() {
            remove(&mut copy.body, &config, &["caBundle"]);
        }
    }
    match live.kind.name.as_str() {
        "Service" => strip_addresses(&mut copy),
        "ServiceAccount" => strip_tokens(&mut copy),
        "PersistentVolumeClaim" => remove(&mut copy.body, "/spec", &["volumeName"]),
        "Namespace" => remove(&mut copy.body, "", &["spec"]),
        "ClusterRole" if live.body.get("aggregationRule").is_some() => remove(&mut copy.body, "", &["rules"]),
        _ => {}
    }
    copy
}

/// A release's object with what users have added to the installed one: labels, annotations, and where Pods run.
pub fn succeeding(installed: &Component, mut new: Component) -> Component {
    for map in ["labels", "annotations"] {
        for (name, value) in installed.body["metadata"][map].as_object().into_iter().flatten() {
            // These say what the release is, so they go when the release drops them.
            let is_of_release = name.starts_with("cluster.x-k8s.io/v") || name.starts_with("cert-manager.io/inject-");
            if !is_of_release && new.body["metadata"][map].get(name).is_none() {
                new.body["metadata"][map][name] = value.clone();
            }
        }
    }
    for holder in ["", "/spec/template/spec"] {
        let Some(wanted) = fields(&mut new.body, holder) else { continue };
        for name in PLACEMENT {
            if let Some(value) = installed.body.pointer(&format!("{holder}/{name}")) {
                wanted.entry(name).or_insert_with(|| value.clone());
            }
        }
    }
    new
}

/// The body to send for `wanted`. Where it replaces a live object, it keeps what the cluster has added to that.
pub fn replacing(live: Option<&Component>, wanted: &Component) -> Value {
    let mut body = wanted.body.clone();
    remove(&mut body, "", &["status"]);
    let bundle_of = |it: &Component, config: &str| {
        Some(it.text(&format!("{config}/caBundle")).to_owned()).filter(|it| !it.is_empty() && it != PLACEHOLDER_BUNDLE)
    };
    // Without the live bundle, every call to the webhook would fail until cert-manager has injected it again.
    let injected = live.and_then(|live| bundle_of(live, live.client_configs().first()?));
    for config in wanted.client_configs() {
        let bundle = bundle_of(wanted, &config).or(injected.clone());
        if let Some(config) = fields(&mut body, &config) {
            config.remove("caBundle");
            config.extend(bundle.map(|bundle| ("caBundle".to_owned(), bundle.into())));
        }
    }
    let Some(live) = live else { return body };

    for name in ["uid", "resourceVersion", "ownerReferences", "finalizers"] {
        if let Some(value) = live.body["metadata"].get(name) {
            body["metadata"][name] = value.clone();
        }
    }
    for (name, value) in live.body["metadata"]["annotations"].as_object().into_iter().flatten() {
        if is_assigned(name) {
            body["metadata"]["annotations"][name] = value.clone();
        }
    }
    // The API server keeps a Service's addresses by itself.
    match live.kind.name.as_str() {
        "ClusterRole" if body.get("aggregationRule").is_some() => body["rules"] = live.body["rules"].clone(),
        "PersistentVolumeClaim" => body["spec"] = live.body["spec"].clone(),
        "ServiceAccount" if body.get("secrets").is_none() => body["secrets"] = live.body["secrets"].clone(),
        _ => {}
    }
    body
}

fn is_assigned(annotation: &str) -> bool {
    ASSIGNED_ANNOTATIONS.iter().any(|prefix| annotation.starts_with(prefix))
}

fn strip_addresses(service: &mut Component) {
    if service.text("/spec/clusterIP") != "None" {
        remove(&mut service.body, "/spec", &["clusterIP", "clusterIPs"]);
    }
    remove(&mut service.body, "/spec", &["ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"]);
    for at in 0..service.items("/spec/ports").len() {
        remove(&mut service.body, &format!("/spec/ports/{at}"), &["nodePort"]);
    }
}

fn strip_tokens(account: &mut Component) {
    let name = account.text("/metadata/name");
    let generated = [format!("{name}-token-"), format!("{name}-dockercfg-")];
    let is_generated =
        |it: &Value| generated.iter().any(|prefix| it["name"].as_str().is_some_and(|it| it.starts_with(prefix)));
    for list in ["secrets", "imagePullSecrets"] {
        if let Some(references) = account.body.get_mut(list).and_then(Value::as_array_mut) {
            references.retain(|it| !is_generated(it));
        }
    }
}

fn fields<'a>(body: &'a mut Value, pointer: &str) -> Option<&'a mut Map<String, Value>> {
    body.pointer_mut(pointer)?.as_object_mut()
}

fn remove(body: &mut Value, pointer: &str, names: &[&str]) {
    if let Some(fields) = fields(body, pointer) {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
}
