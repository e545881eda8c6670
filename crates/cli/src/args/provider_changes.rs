//! The arguments of the `ferry providers` commands that render and change providers.

use std::time::Duration;

use clap::{Args, Subcommand, ValueHint};

use super::{
    clusters::{SourceFlags, StateFlags, TargetFlags},
    exit_codes::EXIT_CODES,
    labels::LabelFlags,
    options::{Format, ReportFlags, RunFlags},
    provider_names::InstallFlags,
    values::duration,
};

#[derive(Debug, Subcommand)]
pub enum ProviderChangeCommand {
    /// Install providers, and cert-manager if it is missing; takes the flags of `clusterctl init`
    #[command(after_help = EXIT_CODES)]
    Install {
        #[command(flatten)]
        config: ProviderConfigFlags,
        /// The namespace for all the providers [default: each one's own]
        #[arg(short = 'n', long, value_name = "NAMESPACE")]
        target_namespace: Option<String>,
        /// Do not wait for the providers to become ready
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        wait: WaitFlags,
        #[command(flatten)]
        flags: ChangeFlags,
        #[command(flatten)]
        providers: InstallFlags,
    },
    /// Upgrade providers in place, to their latest releases or to named ones; rolls back if those do not become ready
    #[command(after_help = EXIT_CODES)]
    Upgrade {
        #[command(flatten)]
        config: ProviderConfigFlags,
        /// The Cluster API contract to upgrade to, such as v1beta2 [default: the next one, if every provider can follow]
        #[arg(long, value_name = "CONTRACT", conflicts_with = "InstallFlags")]
        contract: Option<String>,
        /// Stay within each provider's minor version
        #[arg(long, conflicts_with = "InstallFlags")]
        patch_only: bool,
        #[command(flatten)]
        wait: WaitFlags,
        #[command(flatten)]
        flags: ChangeFlags,
        #[command(flatten)]
        providers: InstallFlags,
    },
    /// Delete providers that are not in use; takes the flags of `clusterctl delete`
    #[command(after_help = EXIT_CODES)]
    Delete {
        /// Delete every provider
        #[arg(long, conflicts_with = "InstallFlags", required_unless_present = "InstallFlags")]
        all: bool,
        /// Also delete their CRDs; refused while any object of them exists
        #[arg(long)]
        include_crd: bool,
        /// Also delete their namespaces; refused while those hold anything else
        #[arg(long)]
        include_namespace: bool,
        #[command(flatten)]
        flags: ChangeFlags,
        #[command(flatten)]
        providers: InstallFlags,
    },
    /// Install on a target what runs on the source, from the live objects; needs no repository and no variables
    #[command(after_help = EXIT_CODES)]
    Clone {
        /// A clusterctl.yaml, for its image overrides [default: none]
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        config: Option<String>,
        /// Do not wait for the providers to become ready
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        wait: WaitFlags,
        #[command(flatten)]
        flags: ChangeFlags,
        #[command(flatten)]
        target: TargetFlags,
    },
}

#[derive(Debug, Args)]
pub struct RenderProvidersArgs {
    #[command(flatten)]
    pub config: ProviderConfigFlags,
    /// The namespace for all the providers [default: each one's own]
    #[arg(short = 'n', long, value_name = "NAMESPACE")]
    pub target_namespace: Option<String>,
    /// Also print cert-manager, first
    #[arg(long)]
    pub cert_manager: bool,
    /// Print only the versions, and the names of their variables
    #[arg(long)]
    pub describe: bool,
    /// The form of the output: text is YAML, and json is one object a line
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub providers: InstallFlags,
}

#[derive(Debug, Args)]
pub struct ProviderConfigFlags {
    /// Repositories, variables and image overrides [default: clusterctl.yaml, where clusterctl finds it]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<String>,
}

#[derive(Debug, Args)]
pub struct WaitFlags {
    /// How long the providers may take to become ready [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait_timeout: Option<Duration>,
    /// clusterctl's name for that, in seconds
    #[arg(long, hide = true, conflicts_with = "wait_timeout")]
    wait_provider_timeout: Option<u32>,
    /// clusterctl waits only with this. Ferry always does
    #[arg(long, hide = true)]
    wait_providers: bool,
}

/// What every change of providers takes.
#[derive(Debug, Args)]
pub struct ChangeFlags {
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub labels: LabelFlags,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub state: StateFlags,
    #[command(flatten)]
    pub report: ReportFlags,
}

impl ProviderChangeCommand {
    pub fn flags(&self) -> &ChangeFlags {
        let (Self::Install { flags, .. }
        | Self::Upgrade { flags, .. }
        | Self::Delete { flags, .. }
        | Self::Clone { flags, .. }) = self;
        flags
    }
}

impl WaitFlags {
    pub fn timeout(&self) -> Option<Duration> {
        self.wait_timeout.or(self.wait_provider_timeout.map(|seconds| Duration::from_secs(seconds.into())))
    }
}
