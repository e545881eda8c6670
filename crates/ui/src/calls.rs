//! All that the page can ask. Every call here only reads, and none returns a credential.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::Response;
use ferry_api::runtime::ListRuntimesResponse;
use ferry_api::status::{error, invalid};
use ferry_api::{DiscoveryClient, InventoryClient, MoverClient, RuntimeClient};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::{Code, Status};

use crate::{Shared, reply};

/// A client of each service, or the words that tell the user how to get one.
#[derive(Clone)]
pub struct Services {
    /// For object graphs.
    pub discovery: Result<DiscoveryClient, String>,
    /// For providers.
    pub inventory: Result<InventoryClient, String>,
    /// For operations.
    pub mover: Result<MoverClient, String>,
    /// For runtimes.
    pub runtimes: Result<RuntimeClient, String>,
}

/// What the page is told of the command line.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    /// Whether the services run in this process.
    pub embedded: bool,
    /// The registered name of the cluster to show first.
    pub source: Option<String>,
    /// The registered name of the cluster to compare it with.
    pub target: Option<String>,
}

pub(crate) async fn answer(State(shared): State<Arc<Shared>>, Path(method): Path<String>, body: Bytes) -> Response {
    call(&shared, &method, &body).await.unwrap_or_else(reply::failure)
}

async fn call(shared: &Shared, method: &str, body: &[u8]) -> Result<Response, Status> {
    let Services { discovery, inventory, mover, runtimes } = &shared.services;
    Ok(match method {
        "session" => reply::one(&shared.session),
        "discovery/StreamGraph" => reply::many(client(discovery)?.stream_graph(parse(body)?).await?.into_inner()),
        "inventory/ListProviders" => reply::one(client(inventory)?.list_providers(parse(body)?).await?.get_ref()),
        "inventory/CompareClusters" => reply::one(client(inventory)?.compare_clusters(parse(body)?).await?.get_ref()),
        "mover/ListOperations" => reply::one(client(mover)?.list_operations(parse(body)?).await?.get_ref()),
        "mover/GetOperation" => reply::one(client(mover)?.get_operation(parse(body)?).await?.get_ref()),
        "mover/WatchOperation" => reply::many(client(mover)?.watch_operation(parse(body)?).await?.into_inner()),
        "runtime/ListRuntimes" => {
            reply::one(&without_documents(client(runtimes)?.list_runtimes(parse(body)?).await?.into_inner()))
        }
        _ => return Err(error(Code::PermissionDenied, "NOT_OFFERED", "the web view does not make this call", &[])),
    })
}

fn client<C: Clone>(service: &Result<C, String>) -> Result<C, Status> {
    service.clone().map_err(|advice| error(Code::FailedPrecondition, "NO_SERVICE", advice, &[]))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<tonic::Request<T>, Status> {
    serde_json::from_slice(body).map(tonic::Request::new).map_err(|cause| invalid("the request", cause.to_string()))
}

/// The page shows no spec, so it gets none.
fn without_documents(mut page: ListRuntimesResponse) -> ListRuntimesResponse {
    for runtime in &mut page.runtimes {
        (runtime.spec_json, runtime.status_json) = Default::default();
        if let Some(view) = &mut runtime.provisioner {
            (view.cluster_config_json, view.last_operation_json) = Default::default();
        }
    }
    page
}
