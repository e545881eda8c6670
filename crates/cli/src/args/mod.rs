//! The command line as typed. Rules that span several flags are in `placement` and `transfer`.

mod backups;
mod clusters;
mod credentials;
mod migration;
mod options;
pub mod provider_changes;
pub mod providers;
mod recovery;
mod registrations;
mod runtime;
mod transfer;
mod ui;
mod values;

use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, ValueHint, error::ErrorKind};

pub use self::{
    backups::{BackupCommand, DiffArgs, IdentityFlags, LocationFlags, RecipientFlags},
    clusters::{SourceFlags, SourceKubeconfig, StateFlags, TargetFlags, TargetKubeconfig},
    credentials::{CredentialFlags, credential_flags},
    migration::{FilterFlags, TargetsArgs},
    options::{
        AcceptFlags, AdaptationFlags, Format, HandoverFlags, HiddenWarnings, ReportFlags, RuleFlags, RunFlags,
        SelectionFlags, SettleFlags,
    },
    providers::ProvidersCommand,
    recovery::{FenceArgs, RecoverArgs, RecoveryFlags, RestoreFlags, SnapshotFlags},
    registrations::{AddArgs, ClustersCommand, HomeFlags, RemoveArgs},
    runtime::{
        ChangeFlags, ConfigFlags, InstanceArgs, ManagerFlags, PlansArgs, ReadFlags, RenderArgs, RequestArgs,
        ResourceFormat, RuntimeCommand, RuntimeOperationsCommand, SchemaOf,
    },
    transfer::{BackupArgs, MoveArgs, RestoreArgs},
    ui::UiArgs,
    values::given,
};
use crate::{exit, placement::Address};

/// Moves, backs up and restores Cluster API objects between management clusters, and manages Kyma runtimes
#[derive(Debug, Parser)]
#[command(name = "ferry", version, after_help = exit::HELP, args_override_self = true, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub globals: Globals,
}

impl Cli {
    /// Parses a command line, program name included.
    pub fn read(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut cli = Self::try_parse_from(&words)?;
        // For a global flag, clap silently drops the values before a subcommand if there are more after it.
        let typed = words.iter().filter_map(|word| word.to_str()?.split('=').next()).filter(|&flag| flag == "--server");
        if typed.count() > cli.globals.servers.len() {
            let message = "give every --server on the same side of the subcommand";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        let credentials = cli.globals.credentials.files();
        if let Some((flag, _)) = credential_flags(&credentials).next().filter(|_| cli.globals.servers.is_empty()) {
            let message = format!("{flag} is for deployed services; add --server");
            return Err(Self::command().error(ErrorKind::MissingRequiredArgument, message));
        }
        cli.globals.servers.iter_mut().for_each(|server| server.credentials = credentials.clone());
        Ok(cli)
    }
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Call deployed services instead of embedded ones. NAME (discovery, inventory, mover or runtime-manager) gives one
    /// service its own address. Repeatable
    #[arg(long = "server", global = true, value_name = "[NAME=]URL")]
    pub servers: Vec<Address>,
    /// Verbosity: 1 lists each object, 4 adds Ferry's debug logs, 6 its traces
    #[arg(short = 'v', long = "v", global = true, value_name = "N", default_value_t = 0)]
    pub verbosity: u32,
    #[command(flatten)]
    pub credentials: CredentialFlags,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Move objects to another management cluster; takes the flags of `clusterctl move`
    #[command(after_help = exit::HELP)]
    Move(Box<MoveArgs>),
    /// Write objects to a directory or an archive; list, verify, compare, extract and prune backups
    #[command(after_help = exit::HELP)]
    Backup(Box<BackupArgs>),
    /// Create the objects of a backup, Ferry's or clusterctl's, on a management cluster
    #[command(after_help = exit::HELP)]
    Restore(Box<RestoreArgs>),
    /// Bring a lost management cluster's fleet back on another, which may be empty; holds the Clusters that have changed
    #[command(after_help = exit::HELP)]
    Recover(Box<RecoverArgs>),
    /// Pause the Clusters of a management cluster that has come back after they were recovered elsewhere
    Fence(FenceArgs),
    /// List, watch, cancel, resume and revert moves, backups, restores and changes of providers
    #[command(subcommand, after_help = exit::HELP)]
    Operations(OperationsCommand),
    /// Show the objects that a move would cover, and why
    Graph(Box<GraphArgs>),
    /// Print the rules for providers' kinds that are in force
    Rules(RulesArgs),
    /// Install, upgrade, delete and clone the providers of management clusters; list, validate and compare them
    #[command(subcommand)]
    Providers(ProvidersCommand),
    /// Render, provision, change and migrate Kyma runtimes
    #[command(subcommand, after_help = exit::RUNTIME_HELP)]
    Runtime(Box<RuntimeCommand>),
    /// Register management clusters with deployed services
    #[command(subcommand)]
    Clusters(ClustersCommand),
    /// Serve a live, read-only web view of operations, objects, providers and runtimes, on loopback
    Ui(Box<UiArgs>),
    /// Move a generated fleet between two local, throwaway clusters, then take a runtime through its life
    Demo(DemoArgs),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Whether stdout is JSON, so that an error must be too.
    pub fn prints_json(&self) -> bool {
        let format = match self {
            Self::Move(args) => args.report.output,
            Self::Backup(args) => args.command.as_ref().map_or(args.report.output, BackupCommand::format),
            Self::Restore(args) => args.report.output,
            Self::Recover(args) => args.restore.report.output,
            Self::Fence(args) => args.output,
            Self::Operations(OperationsCommand::List { output, .. } | OperationsCommand::Get { output, .. }) => *output,
            Self::Operations(
                OperationsCommand::Watch { report, .. }
                | OperationsCommand::Cancel { report, .. }
                | OperationsCommand::Resume { report, .. }
                | OperationsCommand::Revert { report, .. },
            ) => report.output,
            Self::Graph(args) => return args.output == GraphFormat::Json,
            Self::Rules(args) => args.output,
            Self::Providers(command) => command.format(),
            Self::Runtime(command) => command.format(),
            Self::Clusters(command) => command.home().output,
            Self::Ui(_) | Self::Demo(_) | Self::Completions { .. } => Format::Text,
        };
        format == Format::Json
    }
}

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

#[derive(Debug, Args)]
pub struct GraphArgs {
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: GraphFormat,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
}

#[derive(Debug, Args)]
pub struct RulesArgs {
    /// The form of the output: text is YAML, with a document for each file
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub rules: RuleFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum GraphFormat {
    #[default]
    Tree,
    Json,
    Dot,
    Mermaid,
}

#[derive(Debug, Args)]
pub struct DemoArgs {
    /// How many workload clusters the fleet has; with --ui the default is 12
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    #[arg(default_value_if("ui", "true", "12"))]
    pub clusters: u16,
    /// Leave the clusters up until Ctrl-C, and print commands to try
    #[arg(long)]
    pub keep: bool,
    /// Open the web view, and move the fleet in waves in front of it; implies --keep
    #[arg(long)]
    pub ui: bool,
    /// In place of the move: take a snapshot, destroy the source, and recover. One Cluster runs, and one is held
    #[arg(long, conflicts_with_all = ["ui", "clusters"])]
    pub recover: bool,
    /// Move nothing: leave two clusters and a fleet up until Ctrl-C, for following the guides
    #[arg(long, conflicts_with_all = ["ui", "recover"])]
    pub practice: bool,
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Parses words separated by spaces; `''` is an empty word.
    pub fn parse(line: &str) -> Result<Cli, clap::Error> {
        let words = line.split_whitespace().map(|word| if word == "''" { "" } else { word });
        Cli::read(std::iter::once("ferry").chain(words).map(OsString::from).collect())
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn verbosity_is_read_in_every_form_that_clusterctl_takes() {
        for line in ["move -v 5", "move -v=5", "move -v5", "move --v 5", "move --v=5", "-v 5 move", "move -v1 -v5"] {
            assert_eq!(parse(line).unwrap().globals.verbosity, 5, "{line}");
        }
    }

    #[test]
    fn config_belongs_to_move_alone() {
        assert!(parse("move --config c.yaml").is_ok());
        assert!(parse("--config c.yaml move").is_err());
        assert!(parse("backup --directory d --config c.yaml").is_err());
    }

    #[test]
    fn no_server_flag_is_dropped() {
        assert_eq!(parse("--server http://a --server=mover=http://b graph").unwrap().globals.servers.len(), 2);
        assert!(parse("--server http://a graph --server mover=http://b").is_err());
    }

    #[test]
    fn verify_takes_none_of_the_flags_of_a_backup() {
        assert!(parse("backup verify --directory d -o json").unwrap().command.prints_json());
        assert!(parse("backup -n fleet verify --directory d").is_err());
        assert!(parse("backup").is_err());
    }
}
