//! The flags of snapshots, of `ferry recover` and of `ferry fence`.

use std::time::Duration;

use clap::{Args, ValueHint};
use jiff::Timestamp;

use super::{
    clusters::SourceFlags,
    options::Format,
    values::{duration, time},
};

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Snapshots")]
pub struct SnapshotFlags {
    /// Pause nothing and write nothing to the cluster: read all objects as they were at one moment
    #[arg(long)]
    pub snapshot: bool,
    /// Also save the providers, so that `ferry recover` can install them. It needs --recipient, --recipients-file or --unencrypted
    #[arg(long)]
    pub with_providers: bool,
    /// Save the providers' cloud credentials without encryption
    #[arg(long, requires = "with_providers")]
    pub unencrypted: bool,
    /// Keep running, and write a snapshot whenever something has changed. It implies --snapshot, and removes old ones
    #[arg(long, conflicts_with_all = ["directory", "dry_run", "request_id", "labels"])]
    pub follow: bool,
    /// With --follow, the least time between two reads of the cluster [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "follow")]
    pub interval: Option<Duration>,
    /// With --follow, how many of the newest archives stay [default: 60]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), requires = "follow")]
    pub keep: Option<u32>,
    /// With --follow, also keep the newest archive of each hour, for this many hours [default: 24]
    #[arg(long, value_name = "N", requires = "follow")]
    pub keep_hourly: Option<u32>,
    /// With --follow, also keep the newest archive of each day, for this many days [default: 14]
    #[arg(long, value_name = "N", requires = "follow")]
    pub keep_daily: Option<u32>,
}

/// What a restore takes beside the flags of `move --from-directory`.
#[derive(Debug, Default, Args)]
pub struct RestoreFlags {
    /// Of the archives under --url, take the newest from before this time, such as 2027-03-04T05:06:07Z
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "directory")]
    pub before: Option<Timestamp>,
    /// Unpause only the Clusters whose Machines match their Nodes; --accept CLUSTER overrides that for one
    #[arg(long)]
    pub compare: bool,
    /// Only create the Secrets, ConfigMaps and templates that a running target has lost; pause and change nothing
    #[arg(long)]
    pub only_missing: bool,
}

#[derive(Debug, Args)]
pub struct RecoveryFlags {
    /// Confirm that the lost cluster can no longer act on any machine: it is powered off, or cut off
    #[arg(long)]
    pub source_is_fenced: bool,
    /// A clusterctl.yaml, for its image overrides [default: none]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<String>,
    /// How long the archive's providers may take to become ready [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub provider_timeout: Option<Duration>,
}

#[derive(Debug, Args)]
pub struct FenceArgs {
    /// List what would be paused, and pause nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub source: SourceFlags,
}
