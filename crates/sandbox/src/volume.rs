//! The files that a kubelet puts into a Pod's volume.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use crate::client::{items, text};
use crate::{ApiError, Client};

type Files = BTreeMap<String, Vec<u8>>;

/// Why a volume cannot be filled.
#[derive(Debug, thiserror::Error)]
pub enum VolumeError {
    /// A Secret, a ConfigMap, a key of one, or a field of the Pod does not exist.
    #[error("there is no {0}")]
    Missing(String),
    /// The API server refused.
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// The content of each file in one of `pod`'s volumes, by name.
///
/// Secrets, ConfigMaps, ServiceAccount tokens, the Pod's own fields and projections of those have files. Any other
/// volume is empty.
pub async fn volume_files(client: &Client, pod: &Value, volume: &Value) -> Result<Files, VolumeError> {
    let mut files = Files::new();
    for source in items(&volume["projected"]["sources"]).chain([volume]) {
        for (field, kind) in [("secret", "Secret"), ("configMap", "ConfigMap")] {
            if let Some(reference) = source.get(field) {
                files.extend(chosen_keys(client, pod, kind, reference).await?);
            }
        }
        if let Some(projection) = source.get("serviceAccountToken") {
            files.insert(text(&projection["path"]).to_owned(), token(client, pod, projection).await?.into());
        }
        for item in items(&source["downwardAPI"]["items"]) {
            let path = text(&item["fieldRef"]["fieldPath"]);
            let value = pod_field(pod, path).ok_or_else(|| VolumeError::Missing(format!("field {path}")))?;
            files.insert(text(&item["path"]).to_owned(), value.into());
        }
    }
    Ok(files)
}

/// A field such as `metadata.namespace`.
pub(crate) fn pod_field<'a>(pod: &'a Value, path: &str) -> Option<&'a str> {
    path.split('.').fold(pod, |value, name| &value[name]).as_str()
}

/// The data of a Secret or a ConfigMap in the Pod's namespace.
pub(crate) async fn data_of(client: &Client, pod: &Value, kind: &str, name: &str) -> Result<Files, VolumeError> {
    let metadata = json!({"namespace": pod["metadata"]["namespace"], "name": name});
    let object = client.get(&json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})).await?;
    let object = object.ok_or_else(|| VolumeError::Missing(format!("{kind} {name}")))?;
    let content = |value: &Value| match kind {
        "Secret" => BASE64_STANDARD.decode(text(value)).expect("the API server encodes a Secret's data"),
        _ => text(value).into(),
    };
    Ok(object["data"].as_object().into_iter().flatten().map(|(key, value)| (key.clone(), content(value))).collect())
}

async fn chosen_keys(client: &Client, pod: &Value, kind: &str, reference: &Value) -> Result<Files, VolumeError> {
    let name = text(reference.get("secretName").unwrap_or(&reference["name"]));
    let data = data_of(client, pod, kind, name).await?;
    let Some(chosen) = reference["items"].as_array() else { return Ok(data) };
    let mut files = Files::new();
    for item in chosen {
        let key = text(&item["key"]);
        let content = data.get(key).ok_or_else(|| VolumeError::Missing(format!("key {key} in the {kind} {name}")))?;
        files.insert(text(&item["path"]).to_owned(), content.clone());
    }
    Ok(files)
}

async fn token(client: &Client, pod: &Value, projection: &Value) -> Result<String, ApiError> {
    let namespace = text(&pod["metadata"]["namespace"]);
    let account = text(&pod["spec"]["serviceAccountName"]);
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    // Without an audience, the token is for the API server.
    let request = json!({"spec": {"audiences": Vec::from_iter(projection["audience"].as_str())}});
    let issued = client.request(Method::POST, &path, Some(&request)).await?;
    Ok(text(&issued["status"]["token"]).to_owned())
}
