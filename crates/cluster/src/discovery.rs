//! Asks a cluster which kinds it serves, built-in ones included.

use std::sync::Arc;

use ferry_graph::Kind;
use http::Method;
use serde::Deserialize;

use crate::call::Call;
use crate::{Cluster, Error};

/// Aggregated discovery, which does not wait for API services that are down. It is `v2` from Kubernetes 1.30.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    metadata: GroupName,
    #[serde(default)]
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct GroupName {
    #[serde(default)]
    name: String,
}

#[derive(Deserialize)]
struct Version {
    version: String,
    #[serde(default)]
    freshness: String,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    resource: String,
    response_kind: Option<ResponseKind>,
    scope: String,
    verbs: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: String,
}

impl Cluster {
    /// The kinds whose objects can be created and listed, at each version. A kind's preferred version is first.
    pub async fn served_kinds(&self) -> Result<Vec<Arc<Kind>>, Error> {
        let mut kinds = Vec::new();
        for path in ["/api", "/apis"] {
            let call = Call { accept: AGGREGATED, ..Call::new(Method::GET, path.into(), "discover kinds".into()) };
            let groups: Groups = self.decode(&call, &self.send(&call).await?)?;
            for group in groups.items {
                for Version { version, resources, .. } in
                    group.versions.into_iter().filter(|it| it.freshness != "Stale")
                {
                    kinds.extend(resources.into_iter().filter_map(|it| it.kind(&group.metadata.name, &version)));
                }
            }
        }
        Ok(kinds)
    }
}

impl Resource {
    fn kind(self, group: &str, version: &str) -> Option<Arc<Kind>> {
        let verbs = self.verbs?;
        let is_stored = ["create", "list"].iter().all(|verb| verbs.iter().any(|it| it == verb));
        let kind = Kind {
            group: group.into(),
            version: version.into(),
            name: self.response_kind?.kind,
            plural: self.resource,
            namespaced: self.scope == "Namespaced",
        };
        is_stored.then(|| Arc::new(kind))
    }
}
