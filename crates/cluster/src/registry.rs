//! Turns the name of a cluster into a connection.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ferry_graph::Object;
use tokio::sync::{Mutex, OnceCell};

use crate::error::unusable;
use crate::kubeconfig::connect_untrusted;
use crate::registrations::{kubeconfig_in, secret_for};
use crate::{Cluster, Error, KubeconfigSource};

/// Where records and registered kubeconfigs are kept, unless a flag says otherwise.
pub const DEFAULT_STATE_NAMESPACE: &str = "ferry-system";

/// The clusters that requests may name. It never falls back to in-cluster credentials.
#[derive(Clone)]
pub struct Registry {
    given: Arc<BTreeMap<String, (KubeconfigSource, OnceCell<Cluster>)>>,
    home: Option<Arc<Home>>,
}

/// The cluster whose state namespace holds more kubeconfigs.
struct Home {
    cluster: Cluster,
    namespace: String,
    /// By name, each with the resourceVersion of the Secret that it was made from.
    connections: Mutex<HashMap<String, (String, Cluster)>>,
}

impl Registry {
    /// A registry of kubeconfigs given at start-up. Each is read when it is first used.
    pub fn new(clusters: impl IntoIterator<Item = (String, KubeconfigSource)>) -> Self {
        let given = clusters.into_iter().map(|(name, source)| (name, (source, OnceCell::new())));
        Self { given: Arc::new(given.collect()), home: None }
    }

    /// Adds the kubeconfig Secrets in a namespace of the cluster that the service runs in.
    #[must_use]
    pub fn with_home(self, cluster: Cluster, namespace: &str) -> Self {
        let home = Home { cluster, namespace: namespace.into(), connections: Mutex::default() };
        Self { home: Some(Arc::new(home)), ..self }
    }

    /// Adds a connection that needs no kubeconfig.
    pub(crate) fn with_given(mut self, cluster: Cluster) -> Self {
        let name = cluster.name().to_owned();
        Arc::make_mut(&mut self.given).insert(name, (KubeconfigSource::default(), cluster.into()));
        self
    }

    /// The cluster that the service runs in, if it was told of one.
    pub fn home(&self) -> Option<&Cluster> {
        self.home.as_ref().map(|home| &home.cluster)
    }

    /// The names given at start-up.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        self.given.keys().map(String::as_str)
    }

    /// The connection to a cluster. This sends nothing to that cluster.
    pub async fn connect(&self, name: &str) -> Result<Cluster, Error> {
        if let Some((source, connection)) = self.given.get(name) {
            return connection.get_or_try_init(|| source.connect(name)).await.cloned();
        }
        let mut known = format!("the service was given {:?}", self.given.keys());
        if let Some(home) = &self.home {
            if let Some(secret) = secret_for(&home.cluster, &home.namespace, name).await? {
                return home.connect(name, &secret).await;
            }
            known += &format!(", and the namespace {} has no Secret of that name", home.namespace);
        }
        Err(Error::UnknownCluster { cluster: name.into(), known })
    }
}

impl Cluster {
    /// Connects with the kubeconfig under a Secret's `value`, which may not run programs or read files.
    pub async fn from_secret(name: &str, secret: &Object) -> Result<Self, Error> {
        let text = kubeconfig_in(secret);
        let text = text.ok_or_else(|| unusable(name, format!("{} has no UTF-8 text under `value`", secret.key())))?;
        connect_untrusted(name, &text).await
    }
}

impl Home {
    async fn connect(&self, name: &str, secret: &Object) -> Result<Cluster, Error> {
        let version = &secret.meta().resource_version;
        let mut connections = self.connections.lock().await;
        if let Some((_, cluster)) = connections.get(name).filter(|(made_from, _)| made_from == version) {
            return Ok(cluster.clone());
        }
        let cluster = Cluster::from_secret(name, secret).await?;
        connections.insert(name.into(), (version.clone(), cluster.clone()));
        Ok(cluster)
    }
}
