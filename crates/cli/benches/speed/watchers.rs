//! A move that a crowd watches, beside one that a single caller does.

use std::time::{Duration, Instant};

use ferry_api::discovery::Selection;
use ferry_api::mover::{MoveRequest, WatchOperationRequest};
use http::uri::PathAndQuery;
use tonic::transport::Endpoint;
use tonic::{Request, Streaming};
use tonic_prost::ProstCodec;

use crate::figures::Runs;
use crate::server::{MOVER, Server};
use crate::stage::{NAMESPACE, Stage};
use crate::{Options, Outcome, process};

const READING: usize = 900;
const STALLED: usize = 100;
/// With the usual window, a whole move's events would fit into the buffers of a watcher that reads none.
const STALLED_WINDOW: u32 = 1024;
const WATCH: PathAndQuery = PathAndQuery::from_static("/ferry.mover.v1.MoverService/WatchOperation");

pub async fn on_a_move(options: &Options) -> Outcome {
    let (mut alone, mut crowded) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        alone.push(measure(options.clusters, 0, 0).await?);
        crowded.push(measure(options.clusters, READING, STALLED).await?);
    }
    let column = |runs: &[[f64; 3]], at: usize| Runs::from_iter(runs.iter().map(|run| run[at]));
    println!("A move of {} Clusters by a mover service", options.clusters);
    for (name, runs) in
        [("one watcher".to_owned(), &alone), (format!("{READING} more, and {STALLED} stalled"), &crowded)]
    {
        let [seconds, cpu, peak] = [0, 1, 2].map(|at| column(runs, at));
        println!("  {name}: {seconds} s; the mover's CPU {cpu} s; {peak:.0} MiB");
    }
    println!("  {} times as long", column(&crowded, 0).over(&column(&alone, 0)));
    Ok(())
}

/// Returns the seconds of the move, and the mover's CPU seconds and peak memory.
async fn measure(clusters: usize, reading: usize, stalled: usize) -> Outcome<[f64; 3]> {
    let stage = Stage::set(clusters, Duration::ZERO).await?;
    let server = Server::start(MOVER, &[stage.source.link.kubeconfig(), stage.target.link.kubeconfig()]).await?;
    let endpoint = Endpoint::from_shared(server.url.clone())?;
    let selection = Some(Selection { namespaces: vec![NAMESPACE.into()], ..Default::default() });
    let request = MoveRequest { source: "source".into(), target: "target".into(), selection, ..Default::default() };

    let started = Instant::now();
    let reply = ferry_api::mover_client(endpoint.connect_lazy()).r#move(request).await?;
    let id = reply.into_inner().operation.ok_or("no operation began")?.id;
    let first = tokio::spawn(count(watch(endpoint.clone(), id.clone()).await?));
    let (mut readers, mut held) = (Vec::new(), Vec::new());
    for _ in 0..stalled {
        held.push(watch(endpoint.clone().initial_stream_window_size(STALLED_WINDOW), id.clone()).await?);
    }
    for _ in 0..reading {
        readers.push(tokio::spawn(count(watch(endpoint.clone(), id.clone()).await?)));
    }
    let (events, seconds) = (first.await??, started.elapsed().as_secs_f64());

    for reader in readers {
        if reader.await?? != events {
            return Err("a watcher missed events".into());
        }
    }
    stage.require_moved().await?;
    Ok([seconds, process::cpu_seconds(server.pid)?, process::peak_mib(server.pid)?])
}

/// Each has a connection of its own. They stand for other machines, so they spend no time on the events' fields.
async fn watch(endpoint: Endpoint, id: String) -> Outcome<Streaming<()>> {
    let mut client = tonic::client::Grpc::new(endpoint.connect().await?);
    client.ready().await?;
    let request = Request::new(WatchOperationRequest { id, after_sequence: 0 });
    Ok(client.server_streaming(request, WATCH, ProstCodec::default()).await?.into_inner())
}

async fn count(mut events: Streaming<()>) -> Outcome<usize> {
    let mut count = 0;
    while events.message().await?.is_some() {
        count += 1;
    }
    Ok(count)
}
