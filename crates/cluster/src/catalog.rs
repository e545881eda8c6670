//! What a cluster is, and which kinds it knows.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferry_graph::{CLUSTERCTL_LABEL, Contract, Definition, Key, Kind, MoveLabel, PartialObjectMetadata};
use serde::Deserialize;

use crate::cluster::KnownCrds;
use crate::{Cluster, Error, Listing};

const CLUSTER_CRD: &str = "clusters.cluster.x-k8s.io";
/// Built-in kinds that providers put under a Cluster, as hosted control planes do.
const BUILT_IN_DEPENDENTS: [(&str, &str, &str); 5] = [
    ("", "Service", "services"),
    ("", "ServiceAccount", "serviceaccounts"),
    ("", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ("apps", "Deployment", "deployments"),
    ("apps", "StatefulSet", "statefulsets"),
];

/// The kinds that a management cluster knows.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// Its Cluster API contract.
    pub contract: Contract,
    /// Every CRD that serves a version, Secrets, ConfigMaps, and a few other built-in kinds.
    pub definitions: Vec<Definition>,
}

impl Catalog {
    /// The definition of an object's kind.
    pub fn of(&self, key: &Key) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.kind.has(key))
    }
}

/// A CRD without its schemas, which are most of its bulk.
#[derive(Deserialize)]
struct Crd {
    metadata: CrdMeta,
    spec: CrdSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CrdMeta {
    uid: String,
    resource_version: String,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct CrdSpec {
    group: String,
    names: CrdNames,
    scope: String,
    versions: Vec<CrdVersion>,
}

#[derive(Deserialize)]
struct CrdNames {
    kind: String,
    plural: String,
}

#[derive(Deserialize)]
struct CrdVersion {
    name: String,
    served: bool,
    storage: bool,
}

impl Crd {
    fn definition(self) -> Option<Definition> {
        let Self { metadata: CrdMeta { labels, .. }, spec: CrdSpec { group, names, scope, mut versions } } = self;
        versions.retain(|version| version.served);
        let version = versions.iter().find(|version| version.storage).or(versions.last())?.name.clone();
        let kind = Kind { group, version, name: names.kind, plural: names.plural, namespaced: scope == "Namespaced" };
        // Where a chart installed Cluster API without the label, its Clusters must still be seen: their dependents
        // are then reported as unlabelled, where otherwise there would seem to be nothing to move.
        let wanted = labels.contains_key(CLUSTERCTL_LABEL) || kind.to_string() == CLUSTER_CRD;
        Some(Definition {
            // The inventory describes the cluster that it is in, so it never travels.
            selectable: wanted && kind != *Kind::provider(),
            kind: Arc::new(kind),
            served: versions.into_iter().map(|version| version.name).collect(),
            label: MoveLabel::among(&labels),
            provider: labels.get("cluster.x-k8s.io/provider").cloned().unwrap_or_default(),
            contracts: labels.keys().filter_map(|key| labelled_contract(key)).map(Into::into).collect(),
        })
    }
}

/// The contract in a label such as `cluster.x-k8s.io/v1beta2`.
fn labelled_contract(key: &str) -> Option<&str> {
    let name = key.strip_prefix("cluster.x-k8s.io/")?;
    name.strip_prefix('v')?.starts_with(|c: char| c.is_ascii_digit()).then_some(name)
}

fn crds() -> Arc<Kind> {
    Kind::cluster_scoped("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions")
}

impl Cluster {
    /// What tells this management cluster from every other, under whatever address: the UID of its Cluster CRD.
    ///
    /// The UID of `kube-system` would do as well, but a user with rights in one namespace cannot read it.
    pub async fn identity(&self) -> Result<String, Error> {
        let crd = self.get_metadata(&crds(), &crds().key("", CLUSTER_CRD)).await?;
        crd.map(|crd| crd.uid().to_owned()).ok_or_else(|| self.lacks_cluster_api())
    }

    /// The same for a cluster that may lack Cluster API, or is about to lose it: the UID of `kube-system`.
    pub async fn kubernetes_identity(&self) -> Result<String, Error> {
        let found = self.get_metadata(&Kind::namespace(), &Kind::namespace().key("", "kube-system")).await?;
        found.map(|it| it.uid().to_owned()).ok_or_else(|| Error::unknown_namespace(&self.name, "kube-system"))
    }

    /// Reads the kinds of a management cluster whose contract Ferry knows.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let definitions = self.definitions().await?;
        let version = Contract::stored_version(&definitions).ok_or_else(|| self.lacks_cluster_api())?;
        let contract = Contract::of_version(version).ok_or_else(|| Error::NoClusterApi {
            cluster: self.name.to_string(),
            problem: format!("it stores Clusters as {version}, and Ferry knows v1beta1 and v1beta2"),
        })?;
        Ok(Catalog { contract, definitions })
    }

    /// Reads the CRDs. Their schemas run to megabytes, so they are fetched again only when one has changed.
    ///
    /// To see that, the server's cache is as good as etcd: it serves custom resources by a cache of the CRDs too.
    pub async fn definitions(&self) -> Result<Vec<Definition>, Error> {
        let known = self.crds.borrow().clone();
        let mut definitions = match known {
            Some(known) => {
                let version =
                    |crd: PartialObjectMetadata| Some((crd.uid().to_owned(), crd.meta().resource_version.clone()));
                let listing = Listing { not_older_than: "0", ..Listing::default() };
                let (versions, _) = self.list_metadata(&crds(), listing, version).await?;
                if BTreeMap::from_iter(versions) == known.versions {
                    known.definitions
                } else {
                    self.read_crds().await?
                }
            }
            None => self.read_crds().await?,
        };
        definitions.extend([Kind::secret(), Kind::config_map()].map(|kind| Definition::built_in(kind, true)));
        let built_in = BUILT_IN_DEPENDENTS.map(|(group, kind, plural)| Kind::namespaced(group, "v1", kind, plural));
        definitions.extend(built_in.map(|kind| Definition::built_in(kind, false)));
        Ok(definitions)
    }

    /// The list is exact, since a server does not page one from its cache.
    async fn read_crds(&self) -> Result<Vec<Definition>, Error> {
        let read: Vec<Crd> =
            self.list_raw(&crds(), Listing::default(), |json| serde_json::from_str(json.get())).await?;
        let versions =
            read.iter().map(|Crd { metadata, .. }| (metadata.uid.clone(), metadata.resource_version.clone()));
        let versions = versions.collect();
        let definitions = Vec::from_iter(read.into_iter().filter_map(Crd::definition));
        self.crds.send_replace(Some(KnownCrds { versions, definitions: definitions.clone() }));
        Ok(definitions)
    }

    fn lacks_cluster_api(&self) -> Error {
        let problem = format!(
            "Cluster API is not installed (no CRD {CLUSTER_CRD}); check the kubeconfig, or run `ferry providers \
             install`, `ferry providers clone` or `clusterctl init`"
        );
        Error::NoClusterApi { cluster: self.name.to_string(), problem }
    }
}
