//! The flags of `ferry ui`.

use std::net::SocketAddr;

use clap::Args;

use super::{
    clusters::{SourceFlags, StateFlags, TargetFlags},
    manager::ConfigFlags,
};

#[derive(Debug, Args)]
pub struct UiArgs {
    /// The loopback address to serve the page on; port 0 takes a free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub runtimes: ConfigFlags,
}
