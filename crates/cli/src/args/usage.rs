//! What can be wrong with a command line that parses.

use super::server::Service;

/// Flags that do not go together.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Usage {
    #[error("{0} cannot be used with {1}")]
    Clash(&'static str, &'static str),
    #[error("{flag} does not apply to {form}")]
    Inapplicable { flag: &'static str, form: &'static str },
    #[error("{0} cannot be used with --server, whose services have their own; --from and --to name their clusters")]
    EmbeddedOnly(&'static str),
    #[error("{flag} names a cluster that is registered with deployed services; add --server, or use {instead}")]
    DeployedOnly { flag: &'static str, instead: &'static str },
    #[error("with --server, {0} must name a registered cluster")]
    Unnamed(&'static str),
    #[error("name a target with --to-kubeconfig, or use --dry-run, --to-directory or --from-directory")]
    NoMoveTarget,
    #[error("name a target with --to-kubeconfig or --to-kubeconfig-context")]
    NoTarget,
    #[error("--to-namespace takes one NAME, or OLD=NEW once for each namespace")]
    UnclearRenaming,
    #[error("--label gives {0} two values")]
    TwoLabelValues(String),
    #[error("--directory must not be empty")]
    NoDirectory,
    #[error("this command needs the {0} service, which has no address; add --server {0}=URL")]
    NoAddress(Service),
    #[error("--server gives the {0} service two addresses")]
    TwoAddresses(Service),
    #[error("{0} cannot be used with --server, whose runtime-manager has its own cluster and configuration")]
    ManagerHasItsOwn(&'static str),
    #[error("name the operator's configuration with --config or FERRY_RUNTIME_CONFIG, or a service with --server")]
    NoRuntimeConfig,
    #[error("only one file can be read from standard input")]
    TwoStandardInputs,
    #[error("--shoot, --order and the live values are about one instance; for several, list them in a file for -f")]
    NotOneInstance,
    #[error("there is no plan {wanted}; the plans are {known}")]
    UnknownPlan { wanted: String, known: String },
}
