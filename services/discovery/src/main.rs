//! The discovery service's binary.

use std::process::ExitCode;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_server::ServerFlags;

/// Streams the object graphs of Cluster API management clusters. Listens on port 7401 by default.
#[derive(Parser)]
#[command(version)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    ferry_server::run(async {
        let routes = ferry_discovery::routes(flags.clusters.registry().await?);
        Ok(flags.server.serve(ferry_discovery::SERVICE_NAME, 7401, routes, async {}).await?)
    })
}
