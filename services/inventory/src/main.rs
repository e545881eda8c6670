//! The inventory service's binary.

use std::process::ExitCode;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_server::{ServerFlags, TelemetryFlags};

/// Lists, validates and compares the providers of Cluster API management clusters. Listens on port 7402 by default.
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
        let server = flags.server.open(7402).await?;
        let registry = flags.clusters.registry().await?;
        let routes = ferry_inventory::routes(registry.clone());
        Ok(server.serve(routes, ferry_inventory::policy(), registry.home(), async {}).await?)
    })
}
