//! Moves of one fleet by the floor, by Ferry and by clusterctl.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use ferry_api::mover::WatchOperationResponse;
use ferry_api::mover::watch_operation_response::Event;
use tokio::process::Command;

use crate::figures::Runs;
use crate::floor::bare_writes;
use crate::plot::{Group, bars};
use crate::process::{self, Usage};
use crate::stage::{NAMESPACE, Stage};
use crate::{Options, Outcome};

struct Run {
    seconds: f64,
    requests_an_object: f64,
    watches: f64,
    /// `None` for the floor, which has no process of its own.
    usage: Option<Usage>,
}

pub async fn side_by_side(options: &Options) -> Outcome {
    let mut groups = Vec::new();
    for round_trip in options.round_trips() {
        let (mut floor, mut ferry, mut clusterctl) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..options.runs {
            floor.push(measure(None, options.clusters, round_trip).await?);
            ferry.push(measure(Some(&options.ferry), options.clusters, round_trip).await?);
        }
        if let Some(program) = on_path("clusterctl") {
            clusterctl.push(measure(Some(&program), options.clusters, round_trip).await?);
        }
        let title = format!("{} Clusters, round trip {} ms", options.clusters, round_trip.as_millis());
        println!("A move of {title}");
        let tools = [("bare writes", &floor), ("ferry", &ferry), ("clusterctl", &clusterctl)];
        let measured = || tools.into_iter().filter(|(_, runs)| !runs.is_empty());
        measured().for_each(|(name, runs)| report(name, runs, &seconds(&floor)));
        groups.push(Group { title, bars: measured().map(|(name, runs)| (name, seconds(runs).median())).collect() });
    }
    Ok(options.plot.as_ref().map_or(Ok(()), |path| fs::write(path, bars(&groups)))?)
}

pub async fn in_waves(options: &Options) -> Outcome {
    let [mut floor, mut longest, mut usual, mut whole]: [Runs; 4] = Default::default();
    for _ in 0..options.runs {
        floor.0.push(measure(None, options.clusters, Duration::ZERO).await?.seconds);
        let stage = Stage::set(options.clusters, Duration::ZERO).await?;
        let usage = process::run(mover(&options.ferry, &stage).args(["--wave-size", "2", "-o", "json"])).await?;
        stage.require_moved().await?;
        let mut pauses = Runs::default();
        for line in usage.stdout.lines() {
            if let Some(Event::Pause(pause)) = serde_json::from_str::<WatchOperationResponse>(line)?.event {
                pauses.0.extend(pause.duration.map(|it| it.seconds as f64 + f64::from(it.nanos) / 1e9));
            }
        }
        longest.0.push(pauses.0.iter().copied().fold(0.0, f64::max));
        usual.0.push(pauses.median());
        whole.0.push(usage.seconds);
    }
    println!("{} Clusters in waves of two", options.clusters);
    println!("  longest pause {longest} s; median pause {usual} s; all waves {whole:.0} s");
    println!("  bare writes of the whole fleet {floor} s; the longest pause is {} of that", longest.over(&floor));
    Ok(())
}

async fn measure(program: Option<&Path>, clusters: usize, round_trip: Duration) -> Outcome<Run> {
    let stage = Stage::set(clusters, round_trip).await?;
    let before = stage.served().await?;
    let (seconds, usage) = match program {
        Some(program) => process::run(&mut mover(program, &stage)).await.map(|usage| (usage.seconds, Some(usage)))?,
        None => (bare_writes(&stage).await?, None),
    };
    let after = stage.served().await?;
    stage.require_moved().await?;
    let requests_an_object = (after[0] - before[0]) / stage.fleet.len() as f64;
    Ok(Run { seconds, requests_an_object, watches: after[1] - before[1], usage })
}

fn mover(program: &Path, stage: &Stage) -> Command {
    let mut command = Command::new(program);
    command.args(["move", "-n", NAMESPACE]).env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true");
    command.arg("--kubeconfig").arg(stage.source.link.kubeconfig());
    command.arg("--to-kubeconfig").arg(stage.target.link.kubeconfig());
    command
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(|path| path.is_file())
}

fn seconds(runs: &[Run]) -> Runs {
    runs.iter().map(|run| run.seconds).collect()
}

fn report(name: &str, runs: &[Run], floor: &Runs) {
    let requests = Runs::from_iter(runs.iter().map(|run| run.requests_an_object));
    println!("  {name}: {} s; {requests} requests an object", seconds(runs));
    let usages = || runs.iter().filter_map(|run| run.usage.as_ref());
    if usages().next().is_some() {
        let cpu = Runs::from_iter(usages().map(|usage| usage.cpu_seconds));
        let peak = Runs::from_iter(usages().map(|usage| usage.peak_mib));
        let watches = Runs::from_iter(runs.iter().map(|run| run.watches));
        println!(
            "    {} times the floor; own CPU {cpu} s; {peak:.0} MiB; {watches:.0} watches",
            seconds(runs).over(floor)
        );
    }
}
