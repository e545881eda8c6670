//! A stand-in for a fleet's workload clusters, since hundreds of API servers do not fit on one machine.
//!
//! Each has a path on one loopback server. It lists a Node for each Machine, has no Lease, and accepts any.

use std::convert::Infallible;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Client, Snapshot};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::Outcome;

/// It stops when it is dropped.
pub struct StandInWorkloads {
    _server: JoinSet<()>,
}

impl StandInWorkloads {
    /// Also points each Cluster's kubeconfig at it.
    pub async fn start(client: &Client, fleet: &Snapshot) -> Outcome<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        for cluster in fleet.iter().filter(|it| it["kind"] == "Cluster") {
            let name = cluster["metadata"]["name"].as_str().unwrap_or_default();
            let kubeconfig = json!({
                "clusters": [{"name": name, "cluster": {"server": format!("http://{}/{name}", listener.local_addr()?)}}],
                "users": [{"name": name, "user": {}}],
                "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
                "current-context": name,
            });
            let secret = fleet.get("Secret", &format!("{name}-kubeconfig")).ok_or("a Cluster has no kubeconfig")?;
            client.patch(secret, &json!({"data": {"value": BASE64_STANDARD.encode(kubeconfig.to_string())}})).await?;
        }

        let machines: Arc<[Value]> = fleet.iter().filter(|it| it["kind"] == "Machine").cloned().collect();
        let mut server = JoinSet::new();
        server.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let machines = machines.clone();
                let service = service_fn(move |request| answer(machines.clone(), request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        });
        Ok(Self { _server: server })
    }
}

async fn answer(machines: Arc<[Value]>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let path = request.uri().path().to_owned();
    let (status, body) = if request.method() == Method::POST {
        (StatusCode::CREATED, request.into_body().collect().await.unwrap_or_default().to_bytes())
    } else if let Some(cluster) = path[1..].strip_suffix("/api/v1/nodes") {
        let nodes = Vec::from_iter(machines.iter().filter(|it| it["spec"]["clusterName"] == cluster).map(node));
        (StatusCode::OK, json!({"metadata": {"resourceVersion": "1"}, "items": nodes}).to_string().into())
    } else {
        let details = json!({"group": "coordination.k8s.io", "kind": "leases", "name": path.rsplit('/').next()});
        let status = json!({"kind": "Status", "code": 404, "reason": "NotFound", "details": details});
        (StatusCode::NOT_FOUND, status.to_string().into())
    };
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    Ok(response)
}

fn node(machine: &Value) -> Value {
    json!({
        "metadata": {"name": machine["metadata"]["name"]},
        "spec": {"providerID": machine["spec"]["providerID"]},
        "status": {"nodeInfo": {"kubeletVersion": machine["spec"]["version"]}},
    })
}
