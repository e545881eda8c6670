//! Gardener's API: the API server, and what a CRD cannot do.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use reqwest::Body;
use serde_json::{Value, json};

use super::{GROUP, Shared, ShootTrouble};
use crate::client::text;
use crate::kyma::loopback::Answer;

pub(super) async fn answer(gardener: Arc<Shared>, request: Request<Incoming>) -> Answer<Body> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    if let Some(shoot) = head.uri.path().strip_suffix("/adminkubeconfig").and_then(|path| path.rsplit('/').next()) {
        return admin_kubeconfig(&gardener, shoot);
    }
    if head.method != Method::GET && head.uri.path().contains("/shoots") {
        let shoot: Value = serde_json::from_slice(&body).unwrap_or_default();
        let name = text(&shoot["metadata"]["name"]);
        if let Some(ShootTrouble::Invalid(cause)) = gardener.trouble(name) {
            return invalid(name, &cause);
        }
    }

    // client-go sends no token over plain HTTP.
    let target = head.uri.path_and_query().ok_or("no path")?;
    let url = format!("{}{target}", gardener.client.server);
    let mut forwarded = gardener.client.watches.request(head.method, url).bearer_auth(&gardener.token);
    for name in [header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT] {
        if let Some(value) = head.headers.get(&name) {
            forwarded = forwarded.header(name, value);
        }
    }
    Ok(forwarded.body(body).send().await?.into())
}

fn admin_kubeconfig(gardener: &Shared, shoot: &str) -> Answer<Body> {
    let kubeconfig = BASE64_STANDARD.encode(gardener.state().clusters.get(shoot).unwrap_or(&gardener.shared_cluster));
    let request = json!({
        "apiVersion": "authentication.gardener.cloud/v1alpha1",
        "kind": "AdminKubeconfigRequest",
        "status": {"kubeconfig": kubeconfig},
    });
    reply(StatusCode::CREATED, &request)
}

/// In the words that every Kubernetes API server has for it.
fn invalid(shoot: &str, cause: &str) -> Answer<Body> {
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!("Shoot.{GROUP} {shoot:?} is invalid: {cause}"),
    });
    reply(StatusCode::UNPROCESSABLE_ENTITY, &status)
}

fn reply(status: StatusCode, body: &Value) -> Answer<Body> {
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, "application/json");
    Ok(response.body(Body::from(body.to_string()))?)
}
