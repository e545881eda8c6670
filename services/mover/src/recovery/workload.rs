//! A workload cluster, and the Lease there that names its manager.
//!
//! The Lease holds the id of the last recovery, and that recovery puts the same id on the Cluster. The annotation
//! travels with moves and snapshots. So a Cluster whose annotation differs from the Lease is a copy that was replaced.

use std::fmt;

use ferry_cluster::{Cluster, Error, Lease, Listing, MANAGER};
use ferry_graph::{Key, Kind, Object};
use serde_json::json;

pub(crate) const RECOVERED_BY: &str = "ferry.dev/recovered-by";
const MANAGED_FROM: &str = "ferry.dev/management-cluster";

pub(crate) struct Workload {
    client: Cluster,
    lease: Option<Object>,
}

/// What a Lease names. A workload cluster's users can write it, so the texts are cut short.
pub(crate) struct Manager {
    pub operation: String,
    place: String,
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the operation {} has recovered it to {}", self.operation, self.place)
    }
}

impl Workload {
    /// The Secret with a Cluster's kubeconfig.
    pub fn kubeconfig(cluster: &Key) -> Key {
        Kind::secret().key(&cluster.namespace, &format!("{}-kubeconfig", cluster.name))
    }

    /// The kubeconfig comes from a backup, so it may not run programs or read files.
    pub async fn connect(cluster: &Key, kubeconfig: Option<&Object>) -> Result<Cluster, Error> {
        let name = format!("the workload cluster {}", cluster.name);
        let missing = || Error::Kubeconfig {
            cluster: name.clone(),
            problem: format!("{} is missing", Self::kubeconfig(cluster)),
        };
        Cluster::from_secret(&name, kubeconfig.ok_or_else(missing)?).await
    }

    pub async fn read(client: Cluster) -> Result<Self, Error> {
        let lease = client.first_contact().get(&Lease::kind(), &lease_key()).await?;
        Ok(Self { client, lease })
    }

    pub async fn nodes(client: &Cluster) -> Result<Vec<Object>, Error> {
        client.first_contact().list(&Kind::cluster_scoped("", "v1", "Node", "nodes"), Listing::default(), Some).await
    }

    /// Who has recovered it, unless this copy of its Cluster comes from that recovery or `operation` is it.
    pub fn other_manager(&self, cluster: &Object, operation: &str) -> Option<Manager> {
        let lease = self.lease.as_ref()?;
        let holder = lease.part(&["spec", "holderIdentity"]);
        let holder = holder.as_str().filter(|it| !it.is_empty() && *it != operation)?;
        let place = lease.annotation(MANAGED_FROM).unwrap_or("another management cluster");
        let manager = Manager { operation: format!("{holder:.40}"), place: format!("{place:.300}") };
        (cluster.annotation(RECOVERED_BY) != Some(holder)).then_some(manager)
    }

    /// Takes the Lease as it was read. Tells whether that worked, or another recovery has written it since.
    pub async fn claim(&self, operation: &str, management_cluster: &str) -> Result<bool, Error> {
        let key = lease_key();
        let metadata = json!({"name": key.name, "annotations": {MANAGED_FROM: management_cluster}});
        let mut body = json!({"metadata": metadata, "spec": {"holderIdentity": operation}});
        let written = match &self.lease {
            None => self.client.create(&Lease::kind(), &key, &body, MANAGER).await,
            Some(lease) => {
                body["metadata"]["resourceVersion"] = lease.meta().resource_version.as_str().into();
                self.client.replace(&Lease::kind(), &key, &body).await
            }
        };
        match written {
            // The conflict may be with this call's own first attempt.
            Err(error) if error.is_conflict() => {
                let now = self.client.get(&Lease::kind(), &key).await?;
                Ok(now.is_some_and(|lease| lease.part(&["spec", "holderIdentity"]) == operation))
            }
            written => written.map(|_| true),
        }
    }
}

fn lease_key() -> Key {
    Lease::kind().key("kube-system", "ferry-manager")
}
