//! GardenerClusters, each of which asks for a kubeconfig in a Secret.

use http::Method;
use serde_json::{Value, json};

use super::controller::{Next, Reconciler};
use super::goal::shoot_name;
use super::{Shared, status};
use crate::client::{field, tolerate};
use crate::kyma::{API_VERSION, placeholder_kubeconfig};
use crate::{ApiError, Client};

/// Serves any GardenerCluster, whoever created it.
pub(super) struct ClusterReconciler;

impl Reconciler for ClusterReconciler {
    fn new(_: &Value) -> Self {
        Self
    }

    async fn step(&mut self, kim: &Shared, cluster: &Value) -> Result<Next, ApiError> {
        if cluster["status"]["state"] == "Ready" {
            return Ok(Next::Idle);
        }
        issue(&kim.client, cluster).await.map(Next::Written)
    }

    async fn gone(&self, kim: &Shared, cluster: &Value) -> Result<(), ApiError> {
        // A successor of the same name has the same Secret.
        if kim.client.get(cluster).await?.is_some() {
            return Ok(());
        }
        delete(&kim.client, &secret(cluster)).await
    }
}

/// Sees to it that a Runtime has a ready GardenerCluster and its Secret.
pub(super) async fn provide(client: &Client, runtime: &Value) -> Result<(), ApiError> {
    let cluster = cluster_of(runtime)?;
    if tolerate(409, client.create(&cluster).await)?.is_none()
        && client.get(&cluster).await?.is_some_and(|found| found["status"]["state"] == "Ready")
    {
        return Ok(());
    }
    issue(client, &cluster).await.map(drop)
}

/// Deletes a Runtime's GardenerCluster and its Secret.
pub(super) async fn withdraw(client: &Client, runtime: &Value) -> Result<(), ApiError> {
    let cluster = cluster_of(runtime)?;
    delete(client, &cluster).await?;
    delete(client, &secret(&cluster)).await
}

async fn issue(client: &Client, cluster: &Value) -> Result<Value, ApiError> {
    tolerate(409, client.create(&secret(cluster)).await)?;
    client.patch_status(cluster, &json!({"status": status::kubeconfig_issued()})).await
}

async fn delete(client: &Client, object: &Value) -> Result<(), ApiError> {
    tolerate(404, client.request(Method::DELETE, &client.path(object).await?, None).await).map(drop)
}

fn cluster_of(runtime: &Value) -> Result<Value, ApiError> {
    let metadata = &runtime["metadata"];
    let name = field(runtime, "/metadata/name")?;
    let id = metadata["labels"]["kyma-project.io/runtime-id"].as_str().unwrap_or(name);
    let secret = format!("kubeconfig-{}", id.to_lowercase());
    Ok(json!({
        "apiVersion": API_VERSION,
        "kind": "GardenerCluster",
        "metadata": {"name": name, "namespace": metadata["namespace"], "labels": metadata["labels"]},
        "spec": {
            "shoot": {"name": shoot_name(runtime)},
            "kubeconfig": {"secret": {"name": secret, "namespace": metadata["namespace"], "key": "config"}},
        },
    }))
}

fn secret(cluster: &Value) -> Value {
    let wanted = &cluster["spec"]["kubeconfig"]["secret"];
    let key = wanted["key"].as_str().unwrap_or_default();
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": wanted["name"], "namespace": wanted["namespace"], "labels": cluster["metadata"]["labels"]},
        "stringData": {key: placeholder_kubeconfig(shoot_name(cluster))},
    })
}
