//! Reads a cluster's inventory.

use std::sync::Arc;

use ferry_api::inventory::{Inventory, Provider};
use ferry_cluster::{Cluster, Error, Listing, Registry, concurrently};
use ferry_graph::{Definition, Kind};

use crate::compare::Side;
use crate::entries::{entry, inventory};

/// What a cluster says of its providers.
pub(crate) struct Reading {
    pub inventory: Inventory,
    pub definitions: Vec<Definition>,
    /// The lists that the caller may not make.
    forbidden: Vec<(Arc<Kind>, Error)>,
}

impl Reading {
    /// Fails unless every list was allowed: a part of an inventory would mislead.
    pub fn whole(mut self) -> Result<Self, Error> {
        self.forbidden.pop().map_or(Ok(self), |(_, error)| Err(error))
    }

    pub fn has_operator(&self) -> bool {
        self.definitions.iter().any(|definition| definition.kind.is_operator_provider())
    }

    /// One side of a comparison. Providers that the caller may not list are unknown rather than an error.
    pub fn side(self) -> Side {
        let unlisted = self.forbidden.into_iter().map(|(kind, _)| kind.to_string()).collect();
        Side { inventory: self.inventory, unlisted, definitions: Some(self.definitions) }
    }
}

/// Reads a cluster that must have Cluster API, of any release.
pub(crate) async fn management_cluster(registry: &Registry, name: &str) -> Result<Reading, Error> {
    let cluster = registry.connect(name).await?;
    cluster.first_contact().identity().await?;
    read(&cluster).await
}

/// Reads a cluster that may have no Cluster API yet.
pub(crate) async fn any_cluster(registry: &Registry, name: &str) -> Result<Reading, Error> {
    let cluster = registry.connect(name).await?;
    match cluster.first_contact().identity().await {
        Ok(_) | Err(Error::NoClusterApi { .. }) => read(&cluster).await,
        Err(error) => Err(error),
    }
}

async fn read(cluster: &Cluster) -> Result<Reading, Error> {
    let (definitions, recorded) = tokio::try_join!(cluster.definitions(), list(cluster, Kind::provider()))?;
    let kinds: Vec<_> = definitions.iter().map(|it| it.kind.clone()).filter(|it| it.is_operator_provider()).collect();
    let operated = concurrently(kinds, |kind| list(cluster, kind)).await?;
    let mut entries = Vec::new();
    let mut forbidden = Vec::new();
    for listed in [recorded].into_iter().chain(operated) {
        match listed {
            Listed::Entries(listed) => entries.extend(listed),
            Listed::Forbidden(kind, error) => forbidden.push((kind, error)),
        }
    }
    Ok(Reading { inventory: inventory(entries, &definitions), definitions, forbidden })
}

enum Listed {
    Entries(Vec<Provider>),
    Forbidden(Arc<Kind>, Error),
}

async fn list(cluster: &Cluster, kind: Arc<Kind>) -> Result<Listed, Error> {
    match cluster.list(&kind, Listing::default(), |object| Some(entry(&object))).await {
        Err(error) if error.is_not_found() => Ok(Listed::Entries(Vec::new())),
        Err(error) if error.is_forbidden() => Ok(Listed::Forbidden(kind, error)),
        listed => listed.map(Listed::Entries),
    }
}
