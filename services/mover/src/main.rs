//! The mover service's binary.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferry_api::{Credentials, Link};
use ferry_backup::Identities;
use ferry_cluster::ClusterFlags;
use ferry_mover::{BackupRoot, Config, Mover};
use ferry_repository::Allowed;
use ferry_server::{ServerFlags, TelemetryFlags};
use ferry_store::Stores;

/// Moves, backs up and restores Cluster API objects. Listens on port 7403 by default.
#[derive(Parser)]
#[command(version)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    telemetry: TelemetryFlags,
    /// The discovery service. Calls are spread over its name's addresses. It must know the clusters by the same names
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7401")]
    discovery: String,
    /// The inventory service. It must know the clusters by the same names
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7402")]
    inventory: String,
    /// The authorities that sign the certificates of those two services [default: the system's]
    #[arg(long, value_name = "FILE")]
    peer_ca_file: Option<PathBuf>,
    /// The mover's client certificate for them
    #[arg(long, value_name = "FILE", requires = "peer_key_file")]
    peer_cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "peer_cert_file")]
    peer_key_file: Option<PathBuf>,
    /// The mover's token for them. It is read for every call, so it may rotate
    #[arg(long, value_name = "FILE")]
    peer_token_file: Option<PathBuf>,
    /// Allow backups at this directory or URL, and under it. Without it, backups and restores are refused. Repeatable
    #[arg(long = "backup-root", value_name = "DIR|URL")]
    backup_roots: Vec<String>,
    /// Allow providers to be fetched from this directory or URL, and from under it. Repeatable
    #[arg(long = "provider-repository", value_name = "DIR|URL")]
    provider_repositories: Vec<String>,
    /// A file of age private keys, for encrypted archives. Repeatable
    #[arg(long = "identity", value_name = "FILE")]
    identities: Vec<PathBuf>,
    /// A file of rules for kinds, beside the shipped ones. Give discovery and the mover the same. Repeatable
    #[arg(long = "rules", value_name = "FILE")]
    rules: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    ferry_cluster::set_up_tls();
    ferry_server::run(env!("CARGO_BIN_NAME"), &flags.telemetry, async {
        let server = flags.server.open(7403).await?;
        let credentials = Credentials {
            ca_file: flags.peer_ca_file,
            cert_file: flags.peer_cert_file,
            key_file: flags.peer_key_file,
            token_file: flags.peer_token_file,
        };
        let peer = |flag, url| Link::to_replicas(url, &credentials).map_err(|cause| format!("{flag}: {cause}"));
        let discovery = peer("--discovery", &flags.discovery)?;
        let inventory = peer("--inventory", &flags.inventory)?;
        // Not left to clap, which would repeat a URL that is refused for holding a credential.
        let roots =
            flags.backup_roots.iter().map(|root| root.parse().map_err(|cause| format!("--backup-root: {cause}")));
        let registry = flags.clusters.registry().await?;
        let mover = Mover::new(Config {
            state_namespace: flags.clusters.state_namespace.clone(),
            backup_root: BackupRoot::Under(roots.collect::<Result<_, _>>()?),
            repositories: Allowed::Under(flags.provider_repositories),
            stores: Stores::from_environment(),
            identities: Identities::read(&flags.identities)?,
            rules: ferry_api::read_rules(&flags.rules)?,
            ..Config::new(registry.clone(), discovery, inventory)
        });
        mover.take_over_orphans();
        mover.publish_gauges();
        Ok(server.serve(mover.routes(), mover.policy(), registry.home(), mover.shut_down()).await?)
    })
}
