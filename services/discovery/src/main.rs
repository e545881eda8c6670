//! The discovery service's binary.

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
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    ferry_server::run(env!("CARGO_BIN_NAME"), &flags.telemetry, async {
        let (server, registry) = (flags.server.open(7401).await?, flags.clusters.registry().await?);
        let routes = ferry_discovery::routes(registry.clone());
        Ok(server.serve(routes, ferry_discovery::policy(), registry.home(), async {}).await?)
    })
}
