//! A snapshot beside the bare lists, and what following a fleet costs.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ferry_api::mover::FollowSnapshotsResponse;
use ferry_sandbox::Method;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::figures::Runs;
use crate::floor::AT_ONCE;
use crate::stage::{NAMESPACE, Site};
use crate::{Options, Outcome, process};

const AT_REST: Duration = Duration::from_secs(20);

pub async fn beside_lists(options: &Options) -> Outcome {
    let site = Site::start(options.clusters, Duration::ZERO).await?;
    let (objects, paths, store) = (site.snapshot().await?.len(), site.list_paths().await?, tempfile::tempdir()?);
    let (mut bare, mut ferry) = (Runs::default(), Runs::default());
    for _ in 0..options.runs {
        site.until_idle().await?;
        bare.0.push(bare_lists(&site, &paths).await?);
        site.until_idle().await?;
        let usage = process::run(&mut backup(options, &site, store.path(), "--snapshot")).await?;
        if !usage.stdout.contains(&format!(" {objects} objects")) {
            return Err(format!("the snapshot lacks some of {objects} objects: {}", usage.stdout).into());
        }
        ferry.0.push(usage.seconds);
    }
    println!("A snapshot of {objects} objects");
    println!("  bare lists: {bare} s; ferry: {ferry} s; {} times as long", ferry.over(&bare));
    following(options, &site, store.path()).await
}

pub fn backup(options: &Options, site: &Site, store: &Path, how: &str) -> Command {
    let mut command = Command::new(&options.ferry);
    command.args(["backup", how, "-n", NAMESPACE, "--url", &format!("file://{}", store.display())]);
    command.arg("--kubeconfig").arg(site.link.kubeconfig());
    command
}

/// Every kind at one revision, from a client with no connection yet. Returns how many seconds that took.
async fn bare_lists(site: &Site, paths: &[String]) -> Outcome<f64> {
    let (client, started) = (site.link.client(&site.plane)?, Instant::now());
    let first = client.request(Method::GET, &format!("{}?limit=1", paths[0]), None).await?;
    let revision = first["metadata"]["resourceVersion"].as_str().ok_or("a list has no resourceVersion")?;
    let exact = paths.iter().map(|path| format!("{path}?resourceVersion={revision}&resourceVersionMatch=Exact"));
    let list = async |path: String| client.request(Method::GET, &path, None).await.map(drop);
    stream::iter(exact).map(Ok).try_for_each_concurrent(AT_ONCE, list).await?;
    Ok(started.elapsed().as_secs_f64())
}

/// Each change but the first comes just after an archive, so it waits for nearly a whole interval.
async fn following(options: &Options, site: &Site, store: &Path) -> Outcome {
    let mut command = backup(options, site, store, "--follow");
    let mut follower = command.args(["-o", "json"]).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut rounds = BufReader::new(follower.stdout.take().ok_or("no pipe")?).lines();
    let mut next_archive = async || -> Outcome {
        let line = rounds.next_line().await?.ok_or("the follower has ended")?;
        let is_new = serde_json::from_str::<FollowSnapshotsResponse>(&line)?.is_new;
        if is_new { Ok(()) } else { Err(format!("a round wrote no archive: {line}").into()) }
    };
    next_archive().await?;
    site.until_idle().await?;
    let rest = async {
        tokio::time::sleep(AT_REST).await;
        Ok(())
    };
    let [cpu, requests] = load_during(site, rest).await?;
    println!("  following at rest, for {AT_REST:?}: the API server's CPU {cpu:.2} s; {requests:.0} requests");

    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": NAMESPACE, "name": "wc0000-ca"}});
    let [mut delay, mut cpu, mut requests]: [Runs; 3] = Default::default();
    for change in 0..=options.runs {
        let started = Instant::now();
        let load = load_during(site, async {
            let label = json!({"metadata": {"labels": {"change": change.to_string()}}});
            site.plane.client().patch(&secret, &label).await?;
            next_archive().await?;
            delay.0.push(started.elapsed().as_secs_f64());
            Ok(())
        });
        let load = load.await?;
        cpu.0.push(load[0]);
        requests.0.push(load[1]);
    }
    let first = delay.0.remove(0);
    println!("  from a change to its archive: {first:.2} s at rest; {delay} s just after another");
    println!("  each round: the API server's CPU {cpu} s; {requests:.0} requests");
    Ok(())
}

/// The API server's CPU seconds and requests, its own included.
async fn load_during(site: &Site, work: impl Future<Output = Outcome>) -> Outcome<[f64; 2]> {
    let (requests, cpu) = (site.served().await?[0], site.cpu_seconds()?);
    work.await?;
    Ok([site.cpu_seconds()? - cpu, site.served().await?[0] - requests])
}
