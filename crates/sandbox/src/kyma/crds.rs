//! Small CRDs for KIM's kinds: they demand what KIM's own demand, and keep every other field.

use std::time::Duration;

use serde_json::{Value, json};

use super::API_VERSION;
use crate::{ApiError, Client, Crd, Scope};

const GROUP: &str = "infrastructuremanager.kyma-project.io";
const POLL: Duration = Duration::from_millis(50);
const POLLS: usize = 1200;

/// Installs CRDs for Runtime and GardenerCluster, and waits until both are served.
pub async fn install_crds(client: &Client) -> Result<(), ApiError> {
    let kinds = [("Runtime", runtime()), ("GardenerCluster", gardener_cluster())];
    for (kind, schema) in &kinds {
        let mut crd = Crd::new(GROUP, kind, Scope::Namespaced, &[]).build();
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema.clone();
        client.apply(&crd, "ferry-sandbox").await?;
    }
    for (kind, _) in kinds {
        let mut polls = 0;
        while let Err(error) = client.list(API_VERSION, kind, "").await {
            polls += 1;
            if polls == POLLS {
                return Err(error);
            }
            tokio::time::sleep(POLL).await;
        }
    }
    Ok(())
}

fn runtime() -> Value {
    let worker = object(
        &[("name", text()), ("minimum", integer()), ("maximum", integer()), ("machine", machine())],
        &[("volume", texts(&["size"])), ("cri", texts(&["name"])), ("taints", array(texts(&["key", "effect"])))],
    );
    let provider = object(
        &[
            ("type", one_of(&["aws", "azure", "gcp", "openstack", "alicloud", "gdch"])),
            ("workers", array(worker.clone())),
        ],
        &[("additionalWorkers", array(worker))],
    );
    let high_availability = object(&[("failureTolerance", texts(&["type"]))], &[]);
    let shoot = object(
        &[
            ("name", text()),
            ("purpose", text()),
            ("region", text()),
            ("platformRegion", text()),
            ("secretBindingName", text()),
            ("networking", texts(&["nodes", "pods", "services"])),
            ("provider", provider),
        ],
        &[("controlPlane", object(&[], &[("highAvailability", high_availability)]))],
    );
    let switch = || object(&[("enabled", json!({"type": "boolean"}))], &[]);
    let filter = object(&[("egress", switch())], &[("ingress", switch())]);
    let security =
        object(&[("administrators", array(text())), ("networking", object(&[("filter", filter)], &[]))], &[]);
    let status = object(&[("state", one_of(&["Pending", "Ready", "Terminating", "Failed"]))], &[]);
    object(&[], &[("spec", object(&[("shoot", shoot), ("security", security)], &[])), ("status", status)])
}

fn machine() -> Value {
    object(&[("type", text())], &[("image", texts(&["name"]))])
}

fn gardener_cluster() -> Value {
    let kubeconfig = object(&[("secret", texts(&["name", "namespace", "key"]))], &[]);
    object(&[("spec", object(&[("shoot", texts(&["name"])), ("kubeconfig", kubeconfig)], &[]))], &[])
}

fn object(required: &[(&str, Value)], optional: &[(&str, Value)]) -> Value {
    let properties: Value = required.iter().chain(optional).cloned().collect();
    let required: Vec<_> = required.iter().map(|(name, _)| name).collect();
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties, "required": required})
}

/// An object that must have these strings.
fn texts(names: &[&str]) -> Value {
    object(&names.iter().map(|&name| (name, text())).collect::<Vec<_>>(), &[])
}

fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn one_of(values: &[&str]) -> Value {
    json!({"type": "string", "enum": values})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn integer() -> Value {
    json!({"type": "integer", "format": "int32"})
}
