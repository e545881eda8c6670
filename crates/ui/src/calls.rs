//! All that the page can ask. Every call here only reads, and none returns a credential.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::Response;
use ferry_api::mover::ListOperationsResponse;
use ferry_api::operation::WARNING_METADATA;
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

/// How a command reaches the same mover as the page. The page makes the commands that it suggests from this.
#[derive(Clone, Debug, Serialize)]
pub struct CommandLine {
    /// The program.
    pub program: String,
    /// Each flag with its value, unquoted. The page shows them, so they may name a secret's file but hold no secret.
    pub flags: Vec<(String, String)>,
    /// The same for the environment.
    pub variables: Vec<(String, String)>,
}

impl Default for CommandLine {
    fn default() -> Self {
        Self { program: "ferry".into(), flags: Vec::new(), variables: Vec::new() }
    }
}

pub(crate) async fn answer(State(shared): State<Arc<Shared>>, Path(method): Path<String>, body: Bytes) -> Response {
    call(&shared, &method, &body).await.unwrap_or_else(reply::failure)
}

async fn call(shared: &Shared, method: &str, body: &[u8]) -> Result<Response, Status> {
    let Services { discovery, inventory, mover, runtimes } = &shared.services;
    Ok(match method {
        "session" => reply::one(&SessionReply { session: &shared.session, command: &shared.command }),
        "discovery/StreamGraph" => reply::many(client(discovery)?.stream_graph(parse(body)?).await?.into_inner()),
        "inventory/ListProviders" => reply::one(client(inventory)?.list_providers(parse(body)?).await?.get_ref()),
        "inventory/CompareClusters" => reply::one(client(inventory)?.compare_clusters(parse(body)?).await?.get_ref()),
        "mover/ListOperations" => reply::one(&with_warnings(client(mover)?.list_operations(parse(body)?).await?)),
        "mover/GetOperation" => reply::one(client(mover)?.get_operation(parse(body)?).await?.get_ref()),
        "mover/StreamOperationObjects" => {
            reply::many(client(mover)?.stream_operation_objects(parse(body)?).await?.into_inner())
        }
        "mover/ListBackups" => reply::one(client(mover)?.list_backups(parse(body)?).await?.get_ref()),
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

#[derive(Serialize)]
struct SessionReply<'a> {
    #[serde(flatten)]
    session: &'a Session,
    command: &'a CommandLine,
}

#[derive(Serialize)]
struct OperationsReply {
    #[serde(flatten)]
    page: ListOperationsResponse,
    warnings: Vec<String>,
}

/// The mover tells in metadata which clusters it could not read, and the page gets no metadata.
fn with_warnings(response: tonic::Response<ListOperationsResponse>) -> OperationsReply {
    let values = response.metadata().get_all_bin(WARNING_METADATA).into_iter().filter_map(|it| it.to_bytes().ok());
    let warnings = values.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    OperationsReply { page: response.into_inner(), warnings }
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
