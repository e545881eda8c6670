//! The flags that name clusters.

use clap::{Args, ValueHint};

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Clusters")]
pub struct SourceKubeconfig {
    /// The source's kubeconfig [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub kubeconfig: Option<String>,
    /// The context in the source's kubeconfig [default: its current context]
    #[arg(long, value_name = "CONTEXT")]
    pub kubeconfig_context: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Clusters")]
pub struct SourceFlags {
    #[command(flatten)]
    pub kubeconfig: SourceKubeconfig,
    /// With --server: the source's registered name
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Clusters")]
pub struct TargetKubeconfig {
    /// The target's kubeconfig
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub to_kubeconfig: Option<String>,
    /// The context in the target's kubeconfig [default: its current context]
    #[arg(long, value_name = "CONTEXT")]
    pub to_kubeconfig_context: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Clusters")]
pub struct TargetFlags {
    #[command(flatten)]
    pub kubeconfig: TargetKubeconfig,
    /// With --server: the target's registered name
    #[arg(long, value_name = "NAME")]
    pub to: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Clusters")]
pub struct StateFlags {
    /// The namespace in which operations are recorded: on the target, or on the source for a backup. Not with --server [default: ferry-system]
    #[arg(long, value_name = "NAMESPACE")]
    pub state_namespace: Option<String>,
}
