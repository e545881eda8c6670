//! A recovery onto a cluster whose providers serve, beside the bare writes.

use std::time::Duration;

use tokio::process::Command;

use crate::figures::Runs;
use crate::floor::bare_creates;
use crate::stage::{Site, Stage};
use crate::workloads::StandInWorkloads;
use crate::{Options, Outcome, process, snapshots};

pub async fn beside_writes(options: &Options) -> Outcome {
    let (mut bare, mut ferry, mut objects) = (Runs::default(), Runs::default(), 0);
    for _ in 0..options.runs {
        // An API server delays creates by 2 s just after their CRD is established, so this target must not be the newer one.
        let target = Site::start(0, Duration::ZERO).await?;
        let mut stage = Stage::set(options.clusters, Duration::ZERO).await?;
        let _workloads = StandInWorkloads::start(stage.source.plane.client(), &stage.fleet).await?;
        stage.fleet = stage.source.snapshot().await?;
        objects = stage.fleet.len();
        let store = tempfile::tempdir()?;
        process::run(&mut snapshots::backup(options, &stage.source, store.path(), "--snapshot")).await?;
        bare.0.push(bare_creates(&stage.target, &stage.fleet).await?);

        let Stage { fleet, .. } = stage;
        target.until_idle().await?;
        let mut recover = Command::new(&options.ferry);
        recover.args(["recover", "--source-is-fenced", "--url", &format!("file://{}", store.path().display())]);
        // It fails unless every Cluster runs.
        ferry.0.push(process::run(recover.arg("--to-kubeconfig").arg(target.link.kubeconfig())).await?.seconds);
        let differences = fleet.differences(&target.snapshot().await?);
        if let Some(wrong) = differences.iter().find(|it| !it.contains("ferry.dev/recovered-by")) {
            return Err(format!("the recovery is wrong: {wrong}").into());
        }
    }
    println!("A recovery of {objects} objects");
    println!("  bare writes: {bare} s; ferry: {ferry} s; {} times as long", ferry.over(&bare));
    Ok(())
}
