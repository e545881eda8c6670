//! Puts a provider's objects into one namespace, and updates what refers to it.

use serde_json::{Value, json};

use super::items;
use crate::Error;

/// The kinds that clusterctl leaves without a namespace. The API server drops the one that it gives to any others.
const CLUSTER_SCOPED: [&str; 16] = [
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

/// Returns the namespace: `target`, or the components' own if that is empty.
pub(super) fn place(objects: &mut Vec<Value>, target: &str) -> Result<String, Error> {
    let namespaces: Vec<&Value> = objects.iter().filter(|it| it["kind"] == "Namespace").collect();
    let own = match namespaces.as_slice() {
        [] => None,
        [namespace] => namespace["metadata"]["name"].as_str().map(String::from),
        _ => return Err(Error::SeveralNamespaces),
    };
    if own.is_none() {
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {}}));
    }
    let target = if target.is_empty() { own.ok_or(Error::NoNamespace)? } else { target.to_owned() };
    for object in objects {
        move_object(object, &target);
    }
    Ok(target)
}

fn move_object(object: &mut Value, target: &str) {
    let kind = object["kind"].as_str().unwrap_or_default().to_owned();
    match kind.as_str() {
        "Namespace" => object["metadata"]["name"] = target.into(),
        "RoleBinding" | "ClusterRoleBinding" => move_subjects(object, target),
        "Certificate" => move_dns_names(object, target),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            move_injected_ca(object, target);
            for webhook in items(object, "/webhooks") {
                move_service(webhook, "/clientConfig/service", target);
            }
        }
        "CustomResourceDefinition" => {
            move_injected_ca(object, target);
            move_service(object, "/spec/conversion/webhook/clientConfig/service", target);
        }
        _ => {}
    }
    if !CLUSTER_SCOPED.contains(&kind.as_str()) {
        object["metadata"]["namespace"] = target.into();
    }
}

fn move_subjects(binding: &mut Value, target: &str) {
    for subject in items(binding, "/subjects") {
        if subject["namespace"].as_str().is_some_and(|it| !it.is_empty()) {
            subject["namespace"] = target.into();
        }
    }
}

fn move_dns_names(certificate: &mut Value, target: &str) {
    let old = format!(".{}.", certificate["metadata"]["namespace"].as_str().unwrap_or_default());
    for name in items(certificate, "/spec/dnsNames") {
        if let Value::String(name) = name {
            *name = name.replacen(&old, &format!(".{target}."), 1);
        }
    }
}

fn move_injected_ca(object: &mut Value, target: &str) {
    if let Some(Value::String(source)) = object.pointer_mut("/metadata/annotations/cert-manager.io~1inject-ca-from") {
        let certificate = source.rsplit('/').next().unwrap_or_default();
        *source = format!("{target}/{certificate}");
    }
}

fn move_service(holder: &mut Value, pointer: &str, target: &str) {
    if let Some(Value::Object(service)) = holder.pointer_mut(pointer) {
        service.insert("namespace".into(), target.into());
    }
}
