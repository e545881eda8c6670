//! The arguments of `ferry providers`.

use clap::{
    Args, Subcommand, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ferry_inventory::ProviderType;

use super::{
    clusters::{SourceFlags, TargetFlags},
    options::Format,
    provider_changes::{ProviderChangeCommand, ProviderConfigFlags, RenderProvidersArgs},
    provider_names::InstallFlags,
};

#[derive(Debug, Subcommand)]
pub enum ProvidersCommand {
    #[command(flatten)]
    Change(Box<ProviderChangeCommand>),
    /// Print the objects that an install would create; needs no cluster
    Render(Box<RenderProvidersArgs>),
    #[command(flatten)]
    Inspect(Box<InspectCommand>),
}

#[derive(Debug, Subcommand)]
pub enum InspectCommand {
    /// List a cluster's providers, whether clusterctl or cluster-api-operator installed them
    List {
        #[command(flatten)]
        flags: InventoryFlags,
    },
    /// Show one provider's version and namespace
    Get {
        /// The provider's name, such as aws
        name: String,
        /// The provider's type
        #[arg(long = "type", value_name = "TYPE", ignore_case = true, value_parser = provider_type())]
        sort: String,
        #[command(flatten)]
        flags: InventoryFlags,
    },
    /// Check for one core provider, one instance of each provider, all namespaces watched and one contract; exits with
    /// 3 if a rule is broken
    Validate {
        /// A clusterctl local repository, for the contracts that the cluster does not show
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        repository: Option<String>,
        #[command(flatten)]
        flags: InventoryFlags,
    },
    /// Tell whether a cluster would be valid with more providers; exits with 3 if it would not
    #[command(mut_group("InstallFlags", |group| group.required(true)))]
    Simulate {
        /// A clusterctl local repository that has those providers, in place of the configuration's
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "config")]
        repository: Option<String>,
        #[command(flatten)]
        config: ProviderConfigFlags,
        #[command(flatten)]
        flags: InventoryFlags,
        #[command(flatten)]
        installs: Box<InstallFlags>,
    },
    /// Plan a cluster's upgrade or, given a target, the least that it needs before a move; changes nothing, and exits
    /// with 3 if there is no such plan
    Plan {
        /// A clusterctl local repository, with the versions to choose from, in place of the configuration's
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "config")]
        repository: Option<String>,
        #[command(flatten)]
        config: ProviderConfigFlags,
        /// The Cluster API contract to upgrade to, such as v1beta2 [default: the next one, if every provider can follow]
        #[arg(long, value_name = "CONTRACT", conflicts_with_all = TARGET_FLAGS)]
        contract: Option<String>,
        #[command(flatten)]
        flags: InventoryFlags,
        #[command(flatten)]
        target: TargetFlags,
    },
    /// Tell whether a target can take a source's objects; exits with 3 if it cannot
    Compare {
        #[command(flatten)]
        flags: InventoryFlags,
        #[command(flatten)]
        target: TargetFlags,
    },
}

const TARGET_FLAGS: [&str; 3] = ["to", "to_kubeconfig", "to_kubeconfig_context"];

/// What every command that reads an inventory takes.
#[derive(Debug, Args)]
pub struct InventoryFlags {
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub source: SourceFlags,
}

impl ProvidersCommand {
    pub fn format(&self) -> Format {
        match self {
            Self::Change(command) => command.flags().report.output,
            Self::Render(args) => args.output,
            Self::Inspect(command) => command.flags().output,
        }
    }
}

impl InspectCommand {
    pub fn flags(&self) -> &InventoryFlags {
        let (Self::List { flags }
        | Self::Get { flags, .. }
        | Self::Validate { flags, .. }
        | Self::Simulate { flags, .. }
        | Self::Plan { flags, .. }
        | Self::Compare { flags, .. }) = self;
        flags
    }
}

/// Takes `infrastructure`, and `InfrastructureProvider` as a list prints it.
fn provider_type() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(ProviderType::ALL.map(|it| clap::builder::PossibleValue::new(it.word).alias(it.name)))
}
