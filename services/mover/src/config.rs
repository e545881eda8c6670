//! How a mover is set up.

use std::time::Duration;

use ferry_api::Link;
use ferry_backup::Identities;
use ferry_cluster::{DEFAULT_STATE_NAMESPACE, Registry};
use ferry_graph::Rules;
use ferry_repository::Allowed;
use ferry_store::Stores;

use crate::location::BackupRoot;

/// How a mover is set up. Start from [`Config::new`].
#[derive(Clone)]
pub struct Config {
    /// The clusters that requests may name. Records go to its home cluster if it has one, else to the target, or to
    /// the source for a backup.
    pub registry: Registry,
    /// The discovery service. It must know the clusters by the same names.
    pub discovery: Link,
    /// The inventory service. It must know the clusters by the same names.
    pub inventory: Link,
    /// The namespace for records.
    pub state_namespace: String,
    /// Which locations requests may name.
    pub backup_root: BackupRoot,
    /// The endpoints and credentials of object stores.
    pub stores: Stores,
    /// The keys that open encrypted archives.
    pub identities: Identities,
    /// Which repositories of providers requests may name.
    pub repositories: Allowed,
    /// The rules for kinds that a new operation begins with, before those of its request.
    pub rules: Rules,
    /// How long a mover must be silent before it counts as dead. All movers that share a cluster must agree on it.
    pub lease: Duration,
    /// How long transient errors are retried.
    pub patience: Duration,
    /// It has no effect: every read of a move is whole.
    pub focus_above: usize,
}

impl Config {
    /// The defaults: no backups, no repositories, a lease of 15 seconds, and a minute of patience.
    pub fn new(registry: Registry, discovery: impl Into<Link>, inventory: impl Into<Link>) -> Self {
        Self {
            registry,
            discovery: discovery.into(),
            inventory: inventory.into(),
            state_namespace: DEFAULT_STATE_NAMESPACE.into(),
            backup_root: BackupRoot::Under(Vec::new()),
            stores: Stores::default(),
            identities: Identities::default(),
            repositories: Allowed::Under(Vec::new()),
            rules: Rules::default(),
            lease: Duration::from_secs(15),
            patience: ferry_cluster::RETRY_TIMEOUT,
            focus_above: 500,
        }
    }

    pub(crate) fn renewal_interval(&self) -> Duration {
        self.lease / 8
    }

    /// How long after a renewal writing may go on. The rest of the lease is for writes in flight to land.
    pub(crate) fn validity(&self) -> Duration {
        self.lease * 2 / 3
    }
}
