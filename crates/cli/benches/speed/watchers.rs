//! A move that a crowd watches, beside one that a single caller does.

use std::iter::repeat_n;
use std::time::{Duration, Instant};

use ferry_api::discovery::Selection;
use ferry_api::mover::{MoveRequest, WatchOperationRequest};
use futures::future::try_join_all;
use http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};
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
    let column = |runs: &[[f64; 4]], at: usize| Runs::from_iter(runs.iter().map(|run| run[at]));
    println!("A move of {} Clusters by a mover service", options.clusters);
    for (name, runs) in
        [("one watcher".to_owned(), &alone), (format!("{READING} more, and {STALLED} stalled"), &crowded)]
    {
        let [seconds, cpu, peak, all_watching] = [0, 1, 2, 3].map(|at| column(runs, at));
        println!("  {name}: {seconds} s; the mover's CPU {cpu} s; {peak:.0} MiB; all watch after {all_watching} s");
    }
    println!("  {} times as long", column(&crowded, 0).over(&column(&alone, 0)));
    Ok(())
}

/// Returns the seconds of the move, the mover's CPU seconds and peak memory, and when the last watch began.
async fn measure(clusters: usize, reading: usize, stalled: usize) -> Outcome<[f64; 4]> {
    let stage = Stage::set(clusters, Duration::ZERO).await?;
    let server = Server::start(MOVER, &[stage.source.link.kubeconfig(), stage.target.link.kubeconfig()]).await?;
    let endpoint = Endpoint::from_shared(server.url.clone())?;
    let selection = Some(Selection { namespaces: vec![NAMESPACE.into()], ..Default::default() });
    let request = MoveRequest { source: "source".into(), target: "target".into(), selection, ..Default::default() };

    let narrow = endpoint.clone().initial_stream_window_size(STALLED_WINDOW);
    let mut channels = Vec::new();
    for endpoint in repeat_n(&narrow, stalled).chain(repeat_n(&endpoint, reading)) {
        channels.push(endpoint.connect().await?);
    }

    let started = Instant::now();
    let reply = ferry_api::mover_client(endpoint.connect_lazy()).r#move(request).await?;
    let id = reply.into_inner().operation.ok_or("no operation began")?.id;
    let first = tokio::spawn(count(watch(endpoint.connect_lazy(), id.clone()).await?));
    let mut held = try_join_all(channels.into_iter().map(|channel| watch(channel, id.clone()))).await?;
    let readers = Vec::from_iter(held.drain(stalled..).map(|events| tokio::spawn(count(events))));
    let all_watching = started.elapsed().as_secs_f64();
    let (events, seconds) = (first.await??, started.elapsed().as_secs_f64());

    for reader in readers {
        if reader.await?? != events {
            return Err("a watcher missed events".into());
        }
    }
    stage.require_moved().await?;
    Ok([seconds, process::cpu_seconds(server.pid)?, process::peak_mib(server.pid)?, all_watching])
}

/// Each has a connection of its own. They stand for other machines, so they spend no time on the events' fields.
async fn watch(channel: Channel, id: String) -> Outcome<Streaming<()>> {
    let mut client = tonic::client::Grpc::new(channel);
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
