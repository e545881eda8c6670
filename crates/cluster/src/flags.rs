//! The flags by which a service learns of clusters.

use std::collections::BTreeMap;

use crate::error::unusable;
use crate::kubeconfig::connect_in_cluster;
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
    /// Also register the cluster that this process runs in, under this name and with its service account
    #[arg(long, value_name = "NAME", requires = "in_cluster", value_parser = dns_label)]
    in_cluster_name: Option<String>,
    /// Where --in-cluster finds the service account's token and ca.crt
    #[arg(long, value_name = "DIR", default_value = "/var/run/secrets/kubernetes.io/serviceaccount")]
    service_account_dir: String,
    /// The namespace for operation records, and for Secrets that register more clusters
    #[arg(long, value_name = "NAMESPACE", default_value = DEFAULT_STATE_NAMESPACE, value_parser = dns_label)]
    pub state_namespace: String,
}

impl ClusterFlags {
    /// Reads every kubeconfig, so that a bad one stops the service at start-up. A plugin runs at its first use.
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
        if let Some(name) = self.in_cluster_name.as_ref().filter(|name| sources.contains_key(*name)) {
            return Err(unusable(name, "both --kubeconfig and --in-cluster-name name it".into()));
        }
        // One identity provider that is down must not keep the service from its other clusters.
        let checked = Vec::from_iter(sources.iter().filter(|(_, it)| !it.has_plugin()).map(|(name, _)| name.clone()));
        let mut registry = Registry::new(sources);
        if let Some(name) = &self.in_cluster_name {
            registry = registry.with_given(connect_in_cluster(name, self.service_account_dir.as_ref()).await?);
        }
        for name in &checked {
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

fn dns_label(text: &str) -> Result<String, &'static str> {
    ferry_api::is_dns_label(text).then(|| text.into()).ok_or("use up to 63 of a-z, 0-9 and '-'")
}
