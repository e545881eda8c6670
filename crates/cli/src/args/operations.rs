//! The subcommands of `ferry operations`.

use clap::{Args, Subcommand, ValueEnum, ValueHint, builder::NonEmptyStringValueParser};
use ferry_api::mover::{ListOperationsRequest, OperationKind, State};

use super::{
    backups::IdentityFlags,
    clusters::{SourceKubeconfig, StateFlags, TargetKubeconfig},
    labels::LabelFlags,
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
        filters: OperationFilters,
        #[command(flatten)]
        records: RecordFlags,
    },
    /// Show one operation
    Get {
        /// The operation's id, or its first characters
        id: String,
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        records: RecordFlags,
    },
    /// Follow an operation to its end; Ctrl-C only stops watching
    Watch {
        /// The operation's id, or its first characters
        id: String,
        /// Start after the event with this sequence number
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: u64,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Undo an operation that has not passed its commit, the point of no return
    Cancel {
        /// The operation's id, or its first characters
        id: String,
        #[command(flatten)]
        records: RecordFlags,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Finish an operation that was interrupted, stopped by a failure, or held by --keep-paused
    Resume {
        /// The operation's id, or its first characters
        id: String,
        /// After a recovery: unpause this Cluster although its Machines and Nodes differ; repeatable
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
        /// The move's id, or its first characters
        id: String,
        /// Check and print the plan; write nothing
        #[arg(long)]
        dry_run: bool,
        /// Edits for the way back, as for a move. Those of the first move are not undone
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        edits: Option<String>,
        #[command(flatten)]
        labels: LabelFlags,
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

/// An empty value is refused: from an unset variable, it would list every operation.
#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct OperationFilters {
    /// Only operations with these labels, such as team=platform,ticket!=7
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = NonEmptyStringValueParser::new())]
    selector: Option<String>,
    /// Only operations of this kind; repeatable
    #[arg(long = "kind", value_enum, value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<KindName>,
    /// Only operations in this state; repeatable
    #[arg(long = "state", value_enum, value_name = "STATE", value_delimiter = ',')]
    states: Vec<StateName>,
    /// Only operations from or to this management cluster: its context, its server's host and port, or its registered name
    #[arg(long, value_name = "CLUSTER", value_parser = NonEmptyStringValueParser::new())]
    cluster: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum KindName {
    Move = OperationKind::Move as isize,
    Backup = OperationKind::Backup as isize,
    Snapshot = OperationKind::Snapshot as isize,
    Restore = OperationKind::Restore as isize,
    Recovery = OperationKind::Recovery as isize,
    Providers = OperationKind::Providers as isize,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum StateName {
    Running = State::Running as isize,
    Held = State::Held as isize,
    Stopped = State::Stopped as isize,
    Succeeded = State::Succeeded as isize,
    Failed = State::Failed as isize,
    Cancelled = State::Cancelled as isize,
}

impl From<OperationFilters> for ListOperationsRequest {
    fn from(filters: OperationFilters) -> Self {
        Self {
            label_selector: filters.selector.unwrap_or_default(),
            kinds: filters.kinds.into_iter().map(|kind| kind as i32).collect(),
            states: filters.states.into_iter().map(|state| state as i32).collect(),
            cluster: filters.cluster.unwrap_or_default(),
            ..Self::default()
        }
    }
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
