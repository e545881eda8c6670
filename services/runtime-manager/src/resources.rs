//! KIM's resources: Runtimes and GardenerClusters.

use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing, MANAGER, Reflector};
use ferry_graph::{Kind, Object};
use ferry_runtime::{INSTANCE_LABEL, Instance};
use serde_json::Value;
use tokio::sync::OnceCell;

/// The objects of one kind. Each is named after a runtime's id.
pub(crate) struct Resources {
    pub kind: Arc<Kind>,
    cluster: Cluster,
    namespace: String,
    mirror: OnceCell<Reflector>,
}

impl Resources {
    pub fn new(cluster: &Cluster, namespace: &str, kind: &str) -> Self {
        let kind = Kind::namespaced("infrastructuremanager.kyma-project.io", "v1", kind, &Kind::usual_plural(kind));
        Self { kind, cluster: cluster.clone(), namespace: namespace.into(), mirror: OnceCell::new() }
    }

    /// The one watch that all operations share.
    pub async fn mirror(&self) -> Result<&Reflector, Error> {
        self.mirror
            .get_or_try_init(|| Reflector::start(&self.cluster, self.kind.clone(), &self.namespace, "", ()))
            .await
    }

    /// Whatever has the instance's runtime id for its name.
    pub async fn namesake(&self, cluster: &Cluster, instance: &Instance) -> Result<Option<Object>, Error> {
        let Some(name) = instance.runtime_name() else { return Ok(None) };
        cluster.get(&self.kind, &self.kind.key(&self.namespace, &name)).await
    }

    /// The name of an object whose label names this instance, as of now.
    pub async fn labelled_with(&self, instance_id: &str) -> Result<Option<String>, Error> {
        let labels = &format!("{INSTANCE_LABEL}={instance_id}");
        let listing = Listing { labels, metadata_only: true, ..Listing::whole(&self.namespace) };
        Ok(self.cluster.list(&self.kind, listing, Some).await?.first().map(|it| it.key().name.clone()))
    }

    /// The instance's own object, as it is now.
    pub async fn read(&self, cluster: &Cluster, instance: &Instance) -> Result<Option<Object>, Error> {
        Ok(self.namesake(cluster, instance).await?.filter(|object| belongs_to(object, instance)))
    }

    /// Creates the instance's object, or finds it there. `None` if another instance has the name.
    pub async fn create(&self, cluster: &Cluster, instance: &Instance, body: &Value) -> Result<Option<Object>, Error> {
        let key = self.kind.key(&self.namespace, &instance.runtime_name().unwrap_or_default());
        match cluster.create(&self.kind, &key, body, MANAGER).await {
            Err(error) if error.is_conflict() && !error.is_denied() => {
                let found = self.namesake(cluster, instance).await?.ok_or(error)?;
                Ok(Some(found).filter(|object| belongs_to(object, instance)))
            }
            created => created.map(Some),
        }
    }
}

/// Callers choose runtime ids, so a name alone must never let one instance change or delete another's cluster.
pub(crate) fn belongs_to(object: &Object, instance: &Instance) -> bool {
    object.meta().labels.get(INSTANCE_LABEL).is_none_or(|owner| *owner == instance.instance_id)
}
