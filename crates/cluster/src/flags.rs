//! The flags by which a service learns of clusters.

use std::collections::BTreeMap;

use crate::kubeconfig::{connect_in_cluster, unusable};
use crate::{DEFAULT_STATE_NAMESPACE, Error, KubeconfigSource, Registry};

/// Which clusters a service may use. Flatten it into a binary's flags.
#[derive(Debug, clap::Args)]
pub struct ClusterFlags {
    /// Register a cluster under a name. May be repeated
    #[arg(long, value_name = "NAME=PATH", value_parser = named)]
    kubeconfig: Vec<(String, String)>,
    /// Use this context for a cluster given with --kubeconfig. May be repeated
    #[arg(long, value_name = "NAME=CONTEXT", value_parser = named)]
    context: Vec<(String, String)>,
    /// The cluster, of those given with --kubeconfig, that holds the state namespace
    #[arg(long, value_name = "NAME", conflicts_with = "in_cluster")]
    state_cluster: Option<String>,
    /// The state namespace is in the cluster that this process runs in; use its service account
    #[arg(long)]
    in_cluster: bool,
    /// Where --in-cluster finds the service account's token and ca.crt
    #[arg(long, value_name = "DIR", default_value = "/var/run/secrets/kubernetes.io/serviceaccount")]
    service_account_dir: String,
    /// The namespace for operation records, and for Secrets that register more clusters
    #[arg(long, value_name = "NAMESPACE", default_value = DEFAULT_STATE_NAMESPACE, value_parser = namespace)]
    pub state_namespace: String,
}

impl ClusterFlags {
    /// Reads every kubeconfig, so that a bad one stops the service at start-up.
    pub async fn registry(&self) -> Result<Registry, Error> {
        let mut sources = BTreeMap::new();
        for (name, path) in &self.kubeconfig {
            if sources.insert(name.clone(), KubeconfigSource { path: Some(path.into()), context: None }).is_some() {
                return Err(unusable(name, "--kubeconfig names it twice".into()));
            }
        }
        for (name, context) in &self.context {
            let source =
                sources.get_mut(name).ok_or_else(|| unusable(name, "it has --context but no --kubeconfig".into()));
            source?.context = Some(context.clone());
        }
        let registry = Registry::new(sources);
        for name in registry.given() {
            registry.connect(name).await?;
        }
        let home = match &self.state_cluster {
            Some(name) => registry.connect(name).await?,
            None if self.in_cluster => connect_in_cluster("in-cluster", self.service_account_dir.as_ref()).await?,
            None => return Ok(registry),
        };
        Ok(registry.with_home(home, &self.state_namespace))
    }
}

fn named(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write the cluster's name, '=', and the value")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    ferry_api::is_dns_label(text).then(|| text.into()).ok_or("use up to 63 of a-z, 0-9 and '-'")
}
