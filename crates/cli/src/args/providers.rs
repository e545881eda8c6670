//! The arguments of `ferry providers`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueHint};
use ferry_api::inventory::Install;
use ferry_inventory::ProviderType;

use super::provider_changes::{ProviderChangeCommand, ProviderConfigFlags, RenderProvidersArgs};
use super::{Format, SourceFlags, TargetFlags};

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
    /// List a cluster's providers, clusterctl's and the operator's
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
        /// The contract to end at [default: the next one, if every provider can follow]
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

/// The flags of `clusterctl init`, in the order of `ProviderType::ALL`.
#[derive(Debug, Args)]
#[command(next_help_heading = "Providers")]
#[group(multiple = true)]
pub struct InstallFlags {
    /// The core provider. Without a version, an install takes the latest that fits
    #[arg(long, value_name = "NAME[:VERSION]")]
    core: Option<String>,
    /// Bootstrap providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    bootstrap: Vec<String>,
    /// Control-plane providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    control_plane: Vec<String>,
    /// Infrastructure providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    infrastructure: Vec<String>,
    /// IPAM providers
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    ipam: Vec<String>,
    /// Runtime extensions
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    runtime_extension: Vec<String>,
    /// Add-on providers
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    addon: Vec<String>,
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

impl InstallFlags {
    /// As in clusterctl, `-` stands for no provider.
    pub fn installs(&self) -> Vec<Install> {
        self.as_typed().into_iter().filter(|it| it.name != "-").collect()
    }

    /// With each `-`. As in clusterctl, a name is read in any case, and an empty one is not given.
    pub fn as_typed(&self) -> Vec<Install> {
        let Self { core, bootstrap, control_plane, infrastructure, ipam, runtime_extension, addon } = self;
        let values = [core.as_slice(), bootstrap, control_plane, infrastructure, ipam, runtime_extension, addon];
        let typed =
            ProviderType::ALL.into_iter().zip(values).flat_map(|(sort, all)| all.iter().map(move |it| (sort, it)));
        let install = |(sort, value): (ProviderType, &String)| {
            let (name, version) = value.trim().split_once(':').unwrap_or((value.trim(), ""));
            // clusterctl once had several instances, and took a namespace before the name.
            let name = name.rsplit_once('/').map_or(name, |(_, name)| name);
            Install { name: name.to_lowercase(), r#type: sort.name.into(), version: version.into() }
        };
        typed.filter(|(_, value)| !value.is_empty()).map(install).collect()
    }
}

/// Takes `infrastructure`, and `InfrastructureProvider` as a list prints it.
fn provider_type() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(ProviderType::ALL.map(|it| clap::builder::PossibleValue::new(it.word).alias(it.name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::args::{Command, tests::parse};

    #[test]
    fn providers_are_named_as_for_clusterctl_init() {
        let line = "providers simulate --repository r --addon helm -i AWS:v2.9.1,gcp -b - --core cluster-api:latest";
        let Command::Providers(ProvidersCommand::Inspect(command)) = parse(line).unwrap().command else {
            panic!("another command");
        };
        let InspectCommand::Simulate { installs, .. } = *command else { panic!("another command") };
        let shown = |it: Install| format!("{} {}:{}", it.r#type, it.name, it.version);
        assert_eq!(
            installs.installs().into_iter().map(shown).collect::<Vec<_>>(),
            [
                "CoreProvider cluster-api:latest",
                "InfrastructureProvider aws:v2.9.1",
                "InfrastructureProvider gcp:",
                "AddonProvider helm:"
            ]
        );
    }

    #[test]
    fn each_command_has_the_flags_that_it_needs() {
        for (line, is_whole) in [
            ("plan", true),
            ("plan --repository r --config c", false),
            ("install --wait-providers --wait-provider-timeout 60 -i aws -b - -n all", true),
            ("upgrade -i capa-system/aws:v2.9.1", true),
            ("upgrade -i aws:v2.9.1 --patch-only", false),
            ("delete", false),
            ("delete --all -i aws", false),
            ("delete -i aws --include-crd", true),
            ("plan --to-kubeconfig k", true),
            ("plan --repository r --contract v1beta1", true),
            ("plan --to-kubeconfig k --contract v1beta1", false),
            ("simulate --repository r", false),
            ("get aws --type InfrastructureProvider", true),
            ("get aws --type cloud", false),
        ] {
            assert_eq!(parse(&format!("providers {line}")).is_ok(), is_whole, "{line}");
        }
    }
}
