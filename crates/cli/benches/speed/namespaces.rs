//! A move of every namespace, at several numbers of them. Each namespace takes a lock on each side.

use std::time::Duration;

use ferry_sandbox::Client;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::figures::Runs;
use crate::stage::Stage;
use crate::{Options, Outcome, process};

const API_VERSION: &str = "cluster.x-k8s.io/v1beta2";
const SEEDED_AT_ONCE: usize = 16;

#[derive(Default)]
struct Cost {
    seconds: Runs,
    requests: Runs,
}

pub async fn at_each_size(options: &Options) -> Outcome {
    println!("A move of all namespaces, each with one Cluster");
    let mut first: Option<(u32, Cost)> = None;
    for &namespaces in &options.namespaces {
        let mut cost = Cost::default();
        for _ in 0..options.runs {
            measure(options, namespaces, &mut cost).await?;
        }
        println!("  {namespaces} namespaces: {} s; {:.0} requests", cost.seconds, cost.requests);
        match &first {
            Some((fewer, base)) => {
                let time = cost.seconds.median() / base.seconds.median();
                let requests = cost.requests.median() / base.requests.median();
                println!("    {time:.1} times the time of {fewer}, and {requests:.1} times the requests");
            }
            None => first = Some((namespaces, cost)),
        }
    }
    Ok(())
}

/// Adds one run to `cost`.
async fn measure(options: &Options, namespaces: u32, cost: &mut Cost) -> Outcome {
    let stage = Stage::set(0, Duration::ZERO).await?;
    let source = stage.source.plane.client();
    let seeding = stream::iter(0..namespaces).map(|index| seed(source, index));
    seeding.buffer_unordered(SEEDED_AT_ONCE).try_collect::<()>().await?;
    stage.source.until_idle().await?;

    let mut command = Command::new(&options.ferry);
    command.args(["move", "--all-namespaces"]);
    command.arg("--kubeconfig").arg(stage.source.link.kubeconfig());
    command.arg("--to-kubeconfig").arg(stage.target.link.kubeconfig());
    let [requests_before, _] = stage.served().await?;
    let usage = process::run(&mut command).await?;
    let [requests_after, _] = stage.served().await?;

    require_moved(&stage, namespaces).await?;
    cost.seconds.0.push(usage.seconds);
    cost.requests.0.push(requests_after - requests_before);
    Ok(())
}

/// A namespace with the least Cluster that counts as provisioned.
async fn seed(client: &Client, index: u32) -> Outcome {
    let namespace = format!("team-{index:04}");
    client.create_namespace(&namespace).await?;
    let metadata = json!({"name": "cluster", "namespace": namespace});
    let cluster = json!({"apiVersion": API_VERSION, "kind": "Cluster", "metadata": metadata, "spec": {}});
    let cluster = client.create(&cluster).await?;
    let conditions = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
    let status = json!({"initialization": {"infrastructureProvisioned": true}, "conditions": conditions});
    client.patch_status(&cluster, &json!({"status": status})).await?;
    Ok(())
}

/// A time counts only if every Cluster runs on the target, and the source has none.
async fn require_moved(stage: &Stage, namespaces: u32) -> Outcome {
    let left = clusters(stage.source.plane.client()).await?.len();
    let copies = clusters(stage.target.plane.client()).await?;
    let running = copies.iter().filter(|cluster| cluster["spec"]["paused"] != true).count();
    if left > 0 || running != namespaces as usize {
        return Err(
            format!("of {namespaces} Clusters, {running} run on the target and {left} are on the source").into()
        );
    }
    Ok(())
}

async fn clusters(client: &Client) -> Outcome<Vec<Value>> {
    Ok(client.list(API_VERSION, "Cluster", "").await?)
}
