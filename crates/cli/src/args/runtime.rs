//! The subcommands of `ferry runtime`.

use clap::{Args, Subcommand, ValueEnum, ValueHint};

use super::{
    exit_codes::RUNTIME_EXIT_CODES,
    manager::{ConfigFlags, ManagerFlags, ReadFlags},
    migration::{FilterFlags, MigrationArgs, TargetsArgs, hide_live_flag},
    options::{Format, RunFlags},
};

#[derive(Debug, Subcommand)]
pub enum RuntimeCommand {
    /// Print the Runtime resource that a request would give; needs no cluster
    #[command(after_help = RUNTIME_EXIT_CODES)]
    Render(RenderArgs),
    /// Order a runtime
    Provision(RequestArgs),
    /// Change a runtime; what the request leaves out is kept
    Update(RequestArgs),
    /// Remove a trial's cluster, and keep its instance
    Suspend(InstanceArgs),
    /// Give a suspended trial a new, empty cluster
    Unsuspend(InstanceArgs),
    /// Suspend a trial or free runtime for good
    Expire(InstanceArgs),
    /// Remove a runtime's cluster, and then its instance
    Deprovision(InstanceArgs),
    /// Show one runtime
    Get {
        /// The instance's id
        instance: String,
        #[command(flatten)]
        flags: ReadFlags,
    },
    /// List runtimes, by instance id
    List {
        #[command(flatten)]
        flags: ReadFlags,
        #[command(flatten)]
        filter: FilterFlags,
    },
    /// Print a runtime's current kubeconfig, which holds an administrator's credentials
    Kubeconfig {
        /// The instance's id
        instance: String,
        #[command(flatten)]
        manager: ManagerFlags,
    },
    /// List the plans, or print the schema of one's parameters; needs no cluster
    Plans(PlansArgs),
    /// List, show and watch the operations on runtimes
    #[command(subcommand)]
    Operations(RuntimeOperationsCommand),
    /// Take over Runtimes that another broker made; changes none of them
    #[command(mut_args(hide_live_flag))]
    Import {
        /// The original request of a single instance, which tells its name, user and licence
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        order: Option<String>,
        #[command(flatten)]
        args: MigrationArgs,
    },
    /// Give legacy runtimes a Runtime resource; the Provisioner still manages their clusters
    #[command(after_help = RUNTIME_EXIT_CODES)]
    Migrate {
        /// If an earlier broker ordered the runtime: its request, with runtimeId and platformRegion
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        order: Option<String>,
        #[command(flatten)]
        args: MigrationArgs,
    },
    /// Compare the Provisioner's view of runtimes with their Runtime resources; exits with 3 if any differs
    #[command(after_help = RUNTIME_EXIT_CODES)]
    Compare(TargetsArgs),
    /// Switch runtimes from the Provisioner to Kyma Infrastructure Manager (KIM), if `compare` finds no difference
    HandOver(MigrationArgs),
    /// Switch runtimes from KIM back to the Provisioner, and tell it of the changes made under KIM
    Revert(MigrationArgs),
}

impl RuntimeCommand {
    /// The form in which an error is shown on stdout too. `render` keeps stdout for the Runtime alone.
    pub fn format(&self) -> Format {
        use RuntimeOperationsCommand::{Get, List, Watch};
        match self {
            Self::Render(_) | Self::Kubeconfig { .. } => Format::Text,
            Self::Provision(args) | Self::Update(args) => args.change.output,
            Self::Suspend(args) | Self::Unsuspend(args) | Self::Expire(args) | Self::Deprovision(args) => {
                args.change.output
            }
            Self::Get { flags, .. }
            | Self::List { flags, .. }
            | Self::Operations(List { flags, .. } | Get { flags, .. } | Watch { flags, .. }) => flags.output,
            Self::Plans(args) => args.output,
            Self::Import { args, .. } | Self::Migrate { args, .. } | Self::HandOver(args) | Self::Revert(args) => {
                args.targets.flags.output
            }
            Self::Compare(args) => args.flags.output,
        }
    }
}

#[derive(Debug, Subcommand)]
pub enum RuntimeOperationsCommand {
    /// List operations, newest first
    List {
        /// Only those of this instance
        instance: Option<String>,
        #[command(flatten)]
        flags: ReadFlags,
    },
    /// Show one operation
    Get {
        /// The operation's id, or its first characters
        id: String,
        #[command(flatten)]
        flags: ReadFlags,
    },
    /// Follow an operation to its end; without --server, also run it if no service does
    #[command(after_help = RUNTIME_EXIT_CODES)]
    Watch {
        /// The operation's id, or its first characters
        id: String,
        #[command(flatten)]
        flags: ReadFlags,
    },
}

#[derive(Debug, Args)]
pub struct RenderArgs {
    /// The request to provision, as JSON or YAML; - is standard input
    #[arg(short, long, value_name = "REQUEST", value_hint = ValueHint::FilePath)]
    pub file: String,
    /// An update to apply to the result
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub update: Option<String>,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: ResourceFormat,
    #[command(flatten)]
    pub files: ConfigFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ResourceFormat {
    #[default]
    Yaml,
    Json,
}

#[derive(Debug, Args)]
pub struct PlansArgs {
    /// Print the JSON Schema of the parameters of this plan, given by name or id
    #[arg(long, value_name = "PLAN")]
    pub schema: Option<String>,
    /// Which request the schema is for
    #[arg(long = "for", value_enum, default_value_t, value_name = "REQUEST", requires = "schema")]
    pub schema_of: SchemaOf,
    /// The platform region that schemas are for [default: the configured one]
    #[arg(long, value_name = "REGION")]
    pub platform_region: Option<String>,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub files: ConfigFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum SchemaOf {
    #[default]
    Provision,
    Update,
}

#[derive(Debug, Args)]
#[command(after_help = RUNTIME_EXIT_CODES)]
pub struct RequestArgs {
    /// The request, as JSON or YAML; - is standard input
    #[arg(short, long, value_name = "REQUEST", value_hint = ValueHint::FilePath)]
    pub file: String,
    #[command(flatten)]
    pub change: ChangeFlags,
}

#[derive(Debug, Args)]
#[command(after_help = RUNTIME_EXIT_CODES)]
pub struct InstanceArgs {
    /// The instance's id
    pub instance: String,
    #[command(flatten)]
    pub change: ChangeFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("dry_run", |flag| flag.help("Check, and print the Runtime if there is one; write nothing")))]
pub struct ChangeFlags {
    #[command(flatten)]
    pub run: RunFlags,
    /// Return once the operation is stored, without following it
    #[arg(long)]
    pub no_wait: bool,
    /// The form of the output: json is one version of the operation a line
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub manager: ManagerFlags,
}
