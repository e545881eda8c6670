//! The flags that set up an embedded runtime-manager.

use clap::{Args, ValueHint};

use super::options::Format;

#[derive(Debug, Args)]
pub struct ReadFlags {
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub manager: ManagerFlags,
}

/// What an embedded runtime-manager works with.
#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Without --server")]
pub struct ManagerFlags {
    /// The kubeconfig of the cluster that holds the Runtimes [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub kubeconfig: Option<String>,
    /// The context in that kubeconfig [default: its current context]
    #[arg(long, value_name = "CONTEXT")]
    pub kubeconfig_context: Option<String>,
    /// Where instances and operations are kept on that cluster [default: ferry-system]
    #[arg(long, value_name = "NAMESPACE")]
    pub state_namespace: Option<String>,
    #[command(flatten)]
    pub files: ConfigFlags,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Without --server")]
pub struct ConfigFlags {
    /// The runtime-manager's configuration, as JSON or YAML [default: $FERRY_RUNTIME_CONFIG]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<String>,
    /// The broker's plans file, in place of the configuration's key `plans`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub plans: Option<String>,
    /// The broker's providers file, in place of the configuration's key `providers`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub providers: Option<String>,
}

impl ConfigFlags {
    /// Each flag, with its value.
    pub fn named(&self) -> [(&'static str, &Option<String>); 3] {
        [("--config", &self.config), ("--plans", &self.plans), ("--providers", &self.providers)]
    }
}

impl From<&ConfigFlags> for ManagerFlags {
    fn from(files: &ConfigFlags) -> Self {
        Self { files: files.clone(), ..Self::default() }
    }
}
