//! The subcommands of `ferry operations`.

use clap::{Args, Subcommand, ValueHint};

use super::{
    backups::IdentityFlags,
    clusters::{SourceKubeconfig, StateFlags, TargetKubeconfig},
    options::{AcceptFlags, Format, HandoverFlags, ReportFlags},
};

#[derive(Debug, Subcommand)]
pub enum OperationsCommand {
    /// List operations, newest first
    List {
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        records: RecordFlags,
    },
    /// Show one operation
    Get {
        /// The operation's id
        id: String,
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        records: RecordFlags,
    },
    /// Follow an operation to its end; Ctrl-C only stops watching
    Watch {
        /// The operation's id
        id: String,
        /// Start after the event with this sequence number
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: u64,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Undo an operation that is not yet committed, and follow that to its end
    Cancel {
        /// The operation's id
        id: String,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Carry on with an operation that is held, stopped or interrupted, and follow it to its end
    Resume {
        /// The operation's id
        id: String,
        /// Unpause this Cluster, which a comparison has held, although it does not match; repeatable
        #[arg(long = "accept", value_name = "CLUSTER", value_delimiter = ',')]
        accept_clusters: Vec<String>,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        handover: HandoverFlags,
        #[command(flatten)]
        keys: IdentityFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Move the Clusters of a finished move back, even if they never became ready; give it the move's kubeconfigs
    Revert {
        /// The move's id
        id: String,
        /// Check and print the plan; write nothing
        #[arg(long)]
        dry_run: bool,
        /// Edits for the way back, as for a move. Those of the first move are not undone
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        edits: Option<String>,
        #[command(flatten)]
        accept: AcceptFlags,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        handover: HandoverFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
}

/// Where an embedded mover looks for operations.
#[derive(Debug, Args)]
pub struct RecordFlags {
    #[command(flatten)]
    pub source: SourceKubeconfig,
    #[command(flatten)]
    pub target: TargetKubeconfig,
    #[command(flatten)]
    pub state: StateFlags,
}
