//! The whole command line, and the commands that have few flags.

use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, error::ErrorKind};

use super::{
    backups::BackupCommand,
    clusters::SourceFlags,
    credentials::{CredentialFlags, credential_flags},
    exit_codes::{EXIT_CODES, RUNTIME_EXIT_CODES},
    operations::OperationsCommand,
    options::{Format, RuleFlags, SelectionFlags},
    providers::ProvidersCommand,
    recovery::FenceArgs,
    registrations::ClustersCommand,
    runtime::RuntimeCommand,
    server::Address,
    transfer::{BackupArgs, MoveArgs, RecoverArgs, RestoreArgs},
    ui::UiArgs,
};

/// Moves, backs up and restores Cluster API objects between management clusters, and manages Kyma runtimes
#[derive(Debug, Parser)]
#[command(name = "ferry", version, after_help = EXIT_CODES, args_override_self = true, max_term_width = 120)]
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
    /// Call Ferry's deployed services, instead of running them inside this command. NAME (discovery, inventory, mover or runtime-manager) gives one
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
    /// Move Cluster API objects to another management cluster; takes the flags of `clusterctl move`
    #[command(after_help = EXIT_CODES)]
    Move(Box<MoveArgs>),
    /// Write Cluster API objects to a directory or an archive; its subcommands work on existing backups
    #[command(after_help = EXIT_CODES)]
    Backup(Box<BackupArgs>),
    /// Create the objects of a backup, Ferry's or clusterctl's, on a management cluster
    #[command(after_help = EXIT_CODES)]
    Restore(Box<RestoreArgs>),
    /// Restore a lost management cluster's backup on another, which may be empty; Clusters whose Nodes have changed since stay paused
    #[command(after_help = EXIT_CODES)]
    Recover(Box<RecoverArgs>),
    /// Pause the Clusters of a management cluster that has come back after they were recovered elsewhere
    Fence(FenceArgs),
    /// List, watch, cancel, resume and revert moves, backups, restores and changes of providers
    #[command(subcommand, after_help = EXIT_CODES)]
    Operations(OperationsCommand),
    /// Show the objects that a move would cover, and why
    Graph(Box<GraphArgs>),
    /// Print the rules by which Ferry treats the kinds of particular providers
    Rules(RulesArgs),
    /// Install, upgrade, delete and clone the providers of management clusters; list, validate and compare them
    #[command(subcommand)]
    Providers(ProvidersCommand),
    /// Render, provision, change and migrate Kyma runtimes
    #[command(subcommand, after_help = RUNTIME_EXIT_CODES)]
    Runtime(Box<RuntimeCommand>),
    /// Register management clusters with deployed services
    #[command(subcommand)]
    Clusters(ClustersCommand),
    /// Serve a live, read-only web view of operations, objects, providers and runtimes, on loopback
    Ui(Box<UiArgs>),
    /// Move a generated fleet between two local, throwaway clusters, then provision, update and remove a Kyma runtime
    Demo(DemoArgs),
    /// Print the version of this program
    Version {
        /// The form of the output
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
    },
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
            Self::Version { output } => *output,
            Self::Rules(args) => args.output,
            Self::Providers(command) => command.format(),
            Self::Runtime(command) => command.format(),
            Self::Clusters(command) => command.home().output,
            Self::Ui(_) | Self::Demo(_) | Self::Completions { .. } => Format::Text,
        };
        format == Format::Json
    }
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
    /// In place of the move: take a snapshot, destroy the source, and recover. One Cluster runs, and one stays paused
    #[arg(long, conflicts_with_all = ["ui", "clusters"])]
    pub recover: bool,
    /// Move nothing: leave two clusters and a fleet up until Ctrl-C, for following the guides
    #[arg(long, conflicts_with_all = ["ui", "recover"])]
    pub practice: bool,
}
