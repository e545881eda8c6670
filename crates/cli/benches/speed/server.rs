//! A service in a process of its own, so that its CPU time and memory can be told apart. It is this program again.

use std::env;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use clap::Parser;
use ferry_cluster::ClusterFlags;
use ferry_mover::{Config, Mover};
use ferry_server::{ServerFlags, in_memory};
use tokio::process::{Child, Command};

use crate::Outcome;

const ROLE: &str = "FERRY_BENCH_ROLE";
pub const DISCOVERY: &str = "discovery";
pub const MOVER: &str = "mover";

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
}

/// It is killed when it is dropped.
pub struct Server {
    pub url: String,
    pub pid: u32,
    _child: Child,
}

impl Server {
    /// Returns once it listens. Its clusters are named `source` and `target`.
    pub async fn start(role: &str, kubeconfigs: &[&Path]) -> Outcome<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let named = ["source", "target"].iter().zip(kubeconfigs);
        let mut command = Command::new(env::current_exe()?);
        command.args(named.map(|(name, path)| format!("--kubeconfig={name}={}", path.display())));
        let mut child = command.arg(format!("--listen={address}")).env(ROLE, role).kill_on_drop(true).spawn()?;
        let pid = child.id().ok_or("the service ended at once")?;
        while TcpStream::connect(address).is_err() {
            if let Ok(ended) = tokio::time::timeout(Duration::from_millis(20), child.wait()).await {
                return Err(format!("the service ended: {}", ended?).into());
            }
        }
        Ok(Self { url: format!("http://{address}"), pid, _child: child })
    }
}

/// What this process is to serve, if anything.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

pub async fn serve(role: &str) -> Outcome {
    let flags = Flags::parse();
    let registry = flags.clusters.registry().await?;
    let discovery = ferry_discovery::routes(registry.clone());
    let (routes, policy) = if role == DISCOVERY {
        (discovery, ferry_discovery::policy())
    } else {
        let inventory = in_memory(ferry_inventory::routes(registry.clone()));
        let mover = Mover::new(Config::new(registry, in_memory(discovery), inventory));
        (mover.routes(), mover.policy())
    };
    Ok(flags.server.open(0).await?.serve(routes, policy, None, async {}).await?)
}
