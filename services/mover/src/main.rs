//! The mover service's binary.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_mover::{BackupRoot, Config, Mover};
use ferry_server::ServerFlags;

/// Moves, backs up and restores Cluster API objects. Listens on port 7403 by default.
#[derive(Parser)]
#[command(version)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
    /// The discovery service. It must know the clusters by the same names
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7401")]
    discovery: String,
    /// The inventory service. It must know the clusters by the same names
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7402")]
    inventory: String,
    /// Allow backups in this directory and under it. Without it, backups and restores are refused
    #[arg(long, value_name = "DIR")]
    backup_root: Option<PathBuf>,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    ferry_server::run(async {
        let peer =
            |flag, url| ferry_api::channel(url).map_err(|_| format!("{flag} is not a URL such as http://host:port"));
        let (discovery, inventory) = (peer("--discovery", &flags.discovery)?, peer("--inventory", &flags.inventory)?);
        let mover = Mover::new(Config {
            state_namespace: flags.clusters.state_namespace.clone(),
            backup_root: flags.backup_root.clone().map_or(BackupRoot::Nowhere, BackupRoot::Under),
            ..Config::new(flags.clusters.registry().await?, discovery, inventory)
        });
        mover.take_over_orphans();
        Ok(flags.server.serve(ferry_mover::SERVICE_NAME, 7403, mover.routes(), mover.shut_down()).await?)
    })
}
