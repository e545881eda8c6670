//! Opens a channel to the one service that a command calls, starting it in this process if need be.

use std::{collections::BTreeSet, error::Error as _};

use ferry_api::{Credentials, Link, discovery::Selection, status::invalid};
use ferry_backup::Identities;
use ferry_cluster::{Cluster, DEFAULT_STATE_NAMESPACE, KubeconfigSource, Listing, Registry};
use ferry_mover::{BackupRoot, Config, Mover};
use ferry_repository::Allowed;
use ferry_server::in_memory;
use ferry_store::Stores;
use tonic::{Status, service::Routes, transport::Channel};

use crate::{
    args::{
        Service,
        placement::{Kubeconfig, Placement, SOURCE, TARGET},
    },
    outcome::{Error, root_cause},
};

pub struct Connection {
    service: Service,
    channel: Link,
    host: Host,
}

enum Host {
    Embedded(Registry),
    Deployed { url: String },
}

impl Connection {
    /// Reads no kubeconfig and makes no connection yet.
    pub fn open(service: Service, placement: &Placement) -> Result<Self, Error> {
        match placement {
            Placement::Deployed { url, credentials, .. } => Self::deployed(service, url, credentials),
            Placement::Embedded { source, target, state_namespace, identities } => {
                let identities =
                    Identities::read(identities).map_err(|cause| invalid("--identity", cause.to_string()))?;
                let registry = registry(source.as_ref(), target.as_ref());
                let state_namespace = state_namespace.as_deref().unwrap_or(DEFAULT_STATE_NAMESPACE);
                Ok(Self {
                    service,
                    channel: embed(service, &registry, state_namespace, identities).into(),
                    host: Host::Embedded(registry),
                })
            }
        }
    }

    fn deployed(service: Service, url: &str, credentials: &Credentials) -> Result<Self, Error> {
        // Only the replica that runs an operation has all its events, so a link to a mover stays with one.
        let open = if service == Service::Discovery { Link::to_replicas } else { Link::open };
        let channel = open(url, credentials).map_err(|source| Error::Address { url: url.to_owned(), source })?;
        Ok(Self { service, channel, host: Host::Deployed { url: url.to_owned() } })
    }

    /// A connection to a service that the caller has set up.
    pub fn embedded(service: Service, routes: Routes) -> Self {
        Self { service, channel: in_memory(routes).into(), host: Host::Embedded(registry(None, None)) }
    }

    pub fn channel(&self) -> Link {
        self.channel.clone()
    }

    /// Gives a selection that names no namespace the one of the source's context.
    pub async fn fill_namespace(&self, selection: &mut Selection) -> Result<(), Error> {
        if selection.all_namespaces || !selection.namespaces.is_empty() {
            return Ok(());
        }
        selection.namespaces.push(match &self.host {
            Host::Embedded(registry) => {
                registry.connect(SOURCE).await.map_err(Status::from)?.default_namespace().to_owned()
            }
            Host::Deployed { .. } => "default".to_owned(),
        });
        Ok(())
    }

    /// The namespaces that have Clusters, on a cluster of an embedded service. `None` if they cannot be listed.
    pub async fn namespaces_with_clusters(&self, name: &str) -> Option<BTreeSet<String>> {
        let Host::Embedded(registry) = &self.host else { return None };
        let cluster = registry.connect(name).await.ok()?;
        let definitions = cluster.definitions().await.ok()?;
        let clusters = definitions.iter().find(|definition| definition.kind.key("", "").is_cluster())?;
        let listed = cluster.list_metadata(&clusters.kind, Listing::default(), |it| Some(it.key().namespace.clone()));
        let (namespaces, _) = listed.await.ok()?;
        Some(namespaces.into_iter().collect())
    }

    /// The error for a failed call. Only a status made on this side, by the transport, has a source.
    pub fn explain(&self, status: Status) -> Error {
        match (&self.host, status.source()) {
            (Host::Deployed { url }, Some(source)) => {
                Error::Unreachable { service: self.service, url: url.clone(), cause: root_cause(source) }
            }
            _ => status.into(),
        }
    }
}

/// Whether the usual search finds a kubeconfig that loads.
pub async fn has_default_kubeconfig() -> bool {
    cluster(&Kubeconfig::default()).await.is_ok()
}

/// Loads a kubeconfig. This sends nothing to its cluster.
pub async fn cluster(kubeconfig: &Kubeconfig) -> Result<Cluster, Status> {
    Ok(registry(Some(kubeconfig), None).connect(SOURCE).await?)
}

fn registry(source: Option<&Kubeconfig>, target: Option<&Kubeconfig>) -> Registry {
    Registry::new([(SOURCE, source), (TARGET, target)].into_iter().filter_map(|(name, kubeconfig)| {
        let Kubeconfig { path, context } = kubeconfig?.clone();
        Some((name.to_owned(), KubeconfigSource { path: path.map(Into::into), context }))
    }))
}

fn embed(service: Service, registry: &Registry, state_namespace: &str, identities: Identities) -> Channel {
    let discovery = || in_memory(ferry_discovery::routes(registry.clone()));
    let inventory = || in_memory(ferry_inventory::routes(registry.clone()));
    match service {
        Service::Discovery => discovery(),
        Service::Inventory => inventory(),
        Service::Mover => {
            let mover = Mover::new(Config {
                state_namespace: state_namespace.to_owned(),
                backup_root: BackupRoot::Anywhere,
                repositories: Allowed::Anything,
                stores: Stores::from_environment(),
                identities,
                ..Config::new(registry.clone(), discovery(), inventory())
            });
            in_memory(mover.routes())
        }
        Service::RuntimeManager => unreachable!("it needs a configuration, so `Session` embeds it"),
    }
}
