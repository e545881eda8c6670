//! Discovery among many kinds, and for many callers.

use std::time::{Duration, Instant};

use ferry_api::DiscoveryClient;
use ferry_api::discovery::{Selection, StreamGraphRequest, StreamGraphResponse};
use ferry_sandbox::{CLUSTERCTL_LABEL, Contract, Crd, Fault, Fleet, Method, Relay, Scope};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::process::Command;

use crate::figures::Runs;
use crate::floor::AT_ONCE;
use crate::server::{DISCOVERY, Server};
use crate::stage::{NAMESPACE, Site};
use crate::{Options, Outcome, process};

const MORE_KINDS: usize = 500;
const KINDS_A_GROUP: usize = 10;
const ROUND_TRIP: Duration = Duration::from_millis(20);
const CALLERS: usize = 100;

/// The fleet is one Cluster, so that nothing hides what the kinds cost. Both sides begin with no connection.
pub async fn among_many_kinds(options: &Options) -> Outcome {
    let site = Site::start(1, ROUND_TRIP).await?;
    let objects = site.snapshot().await?.len();
    let crd = |at: usize| {
        let group = format!("group{}.example.com", at / KINDS_A_GROUP);
        Crd::new(&group, &format!("Empty{at}"), Scope::Namespaced, &[CLUSTERCTL_LABEL]).build()
    };
    let crds = Vec::from_iter((0..MORE_KINDS).map(crd));
    stream::iter(&crds).map(Ok).try_for_each_concurrent(AT_ONCE, |crd| site.plane.install_crd(crd)).await?;
    let (paths, mut ferry) = (site.list_paths().await?, Command::new(&options.ferry));
    ferry.args(["graph", "-o", "json", "-n", NAMESPACE, "--kubeconfig"]).arg(site.link.kubeconfig());

    let (mut bare, mut graph) = (Runs::default(), Runs::default());
    for _ in 0..options.runs {
        site.until_idle().await?;
        let (client, started) = (site.link.client(&site.plane)?, Instant::now());
        let list = async |path: &String| client.request(Method::GET, path, None).await.map(drop);
        stream::iter(&paths).map(Ok).try_for_each_concurrent(AT_ONCE, list).await?;
        bare.0.push(started.elapsed().as_secs_f64());
        site.until_idle().await?;
        let usage = process::run(&mut ferry).await?;
        require_whole(serde_json::from_str::<StreamGraphResponse>(&usage.stdout)?.nodes.len(), objects)?;
        graph.0.push(usage.seconds);
    }
    println!("{} kinds, round trip {} ms", paths.len(), ROUND_TRIP.as_millis());
    println!("  bare lists: {bare} s; ferry graph: {graph} s; {} times as long", graph.over(&bare));
    Ok(())
}

pub async fn cost_of_graphs(options: &Options) -> Outcome {
    let site = Site::start(options.clusters, Duration::ZERO).await?;
    let server = Server::start(DISCOVERY, &[site.link.kubeconfig()]).await?;
    let client = ferry_api::discovery_client(ferry_api::channel(&server.url)?);
    let objects = Fleet::new(NAMESPACE, Contract::V1Beta2).clusters(options.clusters).objects().len();
    graph(&client, false, objects).await?;
    println!("The graph of {objects} objects, from a discovery service");
    for (name, allow_cached) in [("exact", false), ("cached", true)] {
        let mut runs = Vec::new();
        for _ in 0..options.runs {
            site.until_idle().await?;
            let (started, own, api_server) = (Instant::now(), process::cpu_seconds(server.pid)?, site.cpu_seconds()?);
            graph(&client, allow_cached, objects).await?;
            let seconds = started.elapsed().as_secs_f64();
            runs.push([seconds, process::cpu_seconds(server.pid)? - own, site.cpu_seconds()? - api_server]);
        }
        let [seconds, own, api_server] = [0, 1, 2].map(|at| Runs::from_iter(runs.iter().map(|run| run[at])));
        let peak = process::peak_mib(server.pid)?;
        println!("  {name}: {seconds} s; its CPU {own} s; the API server's {api_server} s; {peak:.0} MiB");
    }

    let counter = Relay::start(&site.plane, async |_| Fault::None).await?;
    let server = Server::start(DISCOVERY, &[counter.kubeconfig()]).await?;
    let client = ferry_api::discovery_client(ferry_api::channel(&server.url)?);
    graph(&client, false, objects).await?;
    for callers in [1, CALLERS] {
        let mut requests = Runs::default();
        for _ in 0..options.runs {
            let before = counter.requests();
            try_join_all((0..callers).map(|_| graph(&client, false, objects))).await?;
            requests.0.push((counter.requests() - before) as f64);
        }
        println!("  {callers} at once: {requests:.0} API requests");
    }
    Ok(())
}

async fn graph(client: &DiscoveryClient, allow_cached: bool, objects: usize) -> Outcome {
    let selection = Some(Selection { namespaces: vec![NAMESPACE.into()], ..Default::default() });
    let request = StreamGraphRequest { cluster: "source".into(), selection, allow_cached, ..Default::default() };
    let chunks = client.clone().stream_graph(request).await?.into_inner();
    require_whole(chunks.try_fold(0, async |nodes, chunk| Ok(nodes + chunk.nodes.len())).await?, objects)
}

fn require_whole(nodes: usize, objects: usize) -> Outcome {
    if nodes == objects { Ok(()) } else { Err(format!("the graph has {nodes} of {objects} objects").into()) }
}
