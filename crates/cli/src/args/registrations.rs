//! The commands that register management clusters with deployed services.

use clap::{Args, Subcommand, ValueHint, builder::NonEmptyStringValueParser};
use ferry_cluster::{DEFAULT_STATE_NAMESPACE, Registration};

use super::options::Format;

#[derive(Debug, Subcommand)]
pub enum ClustersCommand {
    /// Store one context of a kubeconfig as a Secret, after checking that it connects
    Add(AddArgs),
    /// List the registered clusters; never shows credentials
    List(HomeFlags),
    /// Delete a registration; the cluster itself is not touched
    Remove(RemoveArgs),
}

impl ClustersCommand {
    pub fn home(&self) -> &HomeFlags {
        match self {
            Self::Add(AddArgs { home, .. }) | Self::List(home) | Self::Remove(RemoveArgs { home, .. }) => home,
        }
    }
}

#[derive(Debug, Args)]
pub struct AddArgs {
    /// The name that --from and --to will use
    #[arg(value_parser = name)]
    pub name: String,
    #[command(flatten)]
    pub cluster: NewClusterFlags,
    /// Replace a registration of that name
    #[arg(long)]
    pub replace: bool,
    /// Accept a cluster without Cluster API, whose providers are yet to be installed or cloned
    #[arg(long)]
    pub empty: bool,
    /// Do not try to connect, for a cluster that only the services can reach
    #[arg(long)]
    pub no_check: bool,
    #[command(flatten)]
    pub home: HomeFlags,
}

// One is required and neither may be empty, so that an unset variable never stores the user's current credentials.
#[derive(Debug, Args)]
#[group(required = true)]
pub struct NewClusterFlags {
    /// The kubeconfig of the cluster to register [default: the same as --kubeconfig]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = NonEmptyStringValueParser::new())]
    pub cluster_kubeconfig: Option<String>,
    /// The context to register [default: that kubeconfig's current context]
    #[arg(long, value_name = "CONTEXT", value_parser = NonEmptyStringValueParser::new())]
    pub cluster_context: Option<String>,
}

#[derive(Debug, Args)]
pub struct RemoveArgs {
    /// The registered name
    pub name: String,
    /// Remove it although unfinished operations need it
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub home: HomeFlags,
}

#[derive(Debug, Args)]
pub struct HomeFlags {
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    /// The kubeconfig of the cluster that the services run in [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub kubeconfig: Option<String>,
    /// The context in that kubeconfig [default: its current context]
    #[arg(long, value_name = "CONTEXT")]
    pub kubeconfig_context: Option<String>,
    /// The services' state namespace
    #[arg(long, value_name = "NAMESPACE", default_value = DEFAULT_STATE_NAMESPACE, value_parser = namespace)]
    pub state_namespace: String,
}

fn name(text: &str) -> Result<String, &'static str> {
    let rule =
        "use up to 63 of a-z, 0-9, '-' and '.', with a letter or digit at each end, and no -kubeconfig at the end";
    Registration::is_name(text).then(|| text.into()).ok_or(rule)
}

fn namespace(text: &str) -> Result<String, &'static str> {
    ferry_api::is_dns_label(text).then(|| text.into()).ok_or("use up to 63 of a-z, 0-9 and '-'")
}
