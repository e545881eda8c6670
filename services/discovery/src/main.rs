//! The discovery service's binary.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_server::{ServerFlags, TelemetryFlags};

/// Streams the object graphs of Cluster API management clusters. Listens on port 7401 by default.
#[derive(Parser)]
#[command(version)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    telemetry: TelemetryFlags,
    /// A file of rules for kinds, beside the shipped ones. Give discovery and the mover the same. Repeatable
    #[arg(long = "rules", value_name = "FILE")]
    rules: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    ferry_server::run(env!("CARGO_BIN_NAME"), &flags.telemetry, async {
        let server = flags.server.open(7401).await?;
        let registry = flags.clusters.registry().await?;
        let routes = ferry_discovery::routes_with_rules(registry.clone(), ferry_api::read_rules(&flags.rules)?);
        Ok(server.serve(routes, ferry_discovery::policy(), registry.home(), async {}).await?)
    })
}
