//! The runtime-manager service's binary.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_runtime_manager::{ConfigFiles, Manager, Settings};
use ferry_server::{ServerFlags, TelemetryFlags};

/// Turns broker parameters into Kyma Runtime resources, and follows their life cycle. Listens on port 7404 by default.
///
/// Runtimes and records are kept in the cluster that --state-cluster or --in-cluster names, or else in the only one
/// given with --kubeconfig.
#[derive(Parser)]
#[command(version)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    telemetry: TelemetryFlags,
    /// The configuration, in YAML or JSON
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The broker's plans file. It replaces the configuration's `plans`
    #[arg(long, value_name = "FILE")]
    plans: Option<PathBuf>,
    /// The broker's providers file. It replaces the configuration's `providers`
    #[arg(long, value_name = "FILE")]
    providers: Option<PathBuf>,
    /// How long the leader must be silent before another replica takes over. All replicas must agree on it
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease)]
    lease: Duration,
    /// If KIM's CRDs are missing, refuse the calls that need them until they appear, instead of exiting
    #[arg(long)]
    wait_for_kim: bool,
}

fn lease(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|it| (1..=3600).contains(&it.as_secs()));
    duration.ok_or("write a duration from 1s to 1h")
}

fn main() -> ExitCode {
    let Flags { server, clusters, telemetry, config, plans, providers, lease, wait_for_kim } = Flags::parse();
    ferry_server::run(env!("CARGO_BIN_NAME"), &telemetry, async {
        let server = server.open(7404).await?;
        let config = ConfigFiles { config, plans, providers }.load()?;
        let registry = clusters.registry().await?;
        let cluster = match (registry.home(), &Vec::from_iter(registry.given())[..]) {
            (Some(home), _) => home.clone(),
            (None, [only]) => registry.connect(only).await?,
            (None, _) => return Err("name the cluster: --in-cluster, one --kubeconfig, or --state-cluster".into()),
        };
        let state_namespace = clusters.state_namespace.clone();
        let manager = Manager::new(Settings { config, cluster: Some(cluster.clone()), state_namespace, lease })?;
        match manager.start().await {
            Err(missing) if wait_for_kim && missing.is_not_found() => manager.stand_by(missing),
            started => started?,
        }
        let served = server.serve(manager.routes(), manager.policy(), Some(&cluster), manager.shut_down()).await;
        if served.is_err() {
            manager.shut_down().await;
        }
        Ok(served?)
    })
}
