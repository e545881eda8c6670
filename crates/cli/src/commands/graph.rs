//! `ferry graph`.

use ferry_api::discovery::{Selection, StreamGraphRequest, StreamGraphResponse};
use ferry_api::status::is_broken_connection;
use ferry_graph::Code;
use tonic::Status;

use super::{documents, hints};
use crate::{
    args::{
        Address, Globals, GraphArgs, GraphFormat, SelectionFlags, Service, SourceFlags, StateFlags,
        placement::{Placement, Side},
        request,
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{
        self,
        render::{
            graph::{self, Detail},
            json, text,
        },
    },
};

/// How often a call goes to the next replica, after its own has died.
const REPLICAS_LOST: usize = 2;

pub async fn run(args: &GraphArgs, globals: &Globals) -> Result<Exit, Error> {
    let (connection, request) = prepare(&args.source, &args.selection, &globals.servers).await?;
    let graph = call(&connection, &request).await?;
    match args.output {
        GraphFormat::Tree => output::lines(&graph::tree(&graph, Detail::Full)),
        GraphFormat::Json => output::line(&json::document(&graph)),
        GraphFormat::Dot => output::lines(&graph::dot(&graph)),
        GraphFormat::Mermaid => output::lines(&graph::mermaid(&graph)),
    }?;
    let bad_choice: Vec<_> =
        graph.findings.iter().filter(|finding| Code::from(finding.reason.as_str()).is_bad_choice()).collect();
    // The tree ends with the findings, but a diagram has no place for them.
    bad_choice.iter().filter(|_| args.output != GraphFormat::Tree).for_each(|it| output::note(&text::finding(it)));
    let has_cluster = graph.nodes.iter().flat_map(|node| &node.object).any(|object| object.kind == "Cluster");
    if !has_cluster && bad_choice.is_empty() {
        hints::note_other_clusters(&connection, &request.selection.unwrap_or_default()).await;
    }
    Ok(if bad_choice.is_empty() { Exit::Done } else { Exit::Refused })
}

/// The whole graph, as one chunk.
pub async fn fetch(
    source: &SourceFlags,
    flags: &SelectionFlags,
    servers: &[Address],
) -> Result<StreamGraphResponse, Error> {
    let (connection, request) = prepare(source, flags, servers).await?;
    call(&connection, &request).await
}

async fn prepare(
    source: &SourceFlags,
    flags: &SelectionFlags,
    servers: &[Address],
) -> Result<(Connection, StreamGraphRequest), Error> {
    let placement =
        Placement::new(Service::Discovery, servers, source.into(), Side::default(), &StateFlags::default())?;
    let cluster = placement.source()?;
    let mut selection = Selection { rules: documents::rules(&flags.overrides.rules)?, ..request::selection(flags)? };
    let connection = Connection::open(Service::Discovery, &placement)?;
    connection.fill_namespace(&mut selection).await?;
    let request = StreamGraphRequest { cluster, selection: Some(selection), ..StreamGraphRequest::default() };
    Ok((connection, request))
}

async fn call(connection: &Connection, request: &StreamGraphRequest) -> Result<StreamGraphResponse, Error> {
    let mut graph = join_chunks(connection, request.clone()).await;
    for _ in 0..REPLICAS_LOST {
        if graph.as_ref().is_err_and(is_broken_connection) {
            graph = join_chunks(connection, request.clone()).await;
        }
    }
    graph.map_err(|status| connection.explain(status))
}

async fn join_chunks(connection: &Connection, request: StreamGraphRequest) -> Result<StreamGraphResponse, Status> {
    let mut chunks = ferry_api::discovery_client(connection.channel()).stream_graph(request).await?.into_inner();
    let mut graph = StreamGraphResponse::default();
    while let Some(chunk) = chunks.message().await? {
        graph.header = graph.header.or(chunk.header);
        graph.nodes.extend(chunk.nodes);
        graph.findings.extend(chunk.findings);
    }
    Ok(graph)
}
