//! What runs on a cluster, in a form that another can install.

use serde::{Deserialize, Serialize};

use super::Component;

/// It holds credentials. Backups store it, so add fields with defaults, and never change a serialized name.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    /// The cluster's Cluster API contract.
    pub contract: String,
    /// `None` unless clusterctl or Ferry installed it.
    pub cert_manager: Option<Captured>,
    /// In the order of the inventory.
    pub providers: Vec<Captured>,
}

/// One provider, or cert-manager.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Captured {
    /// Such as `infrastructure-aws`.
    pub label: String,
    /// Where it runs.
    pub namespace: String,
    /// Its version.
    pub version: String,
    /// Its own objects.
    pub parts: Vec<Component>,
    /// Pull Secrets, CA bundles, PriorityClasses and users' roles. A cluster that has one of that name keeps its own.
    pub needed: Vec<Component>,
    /// Why it cannot be installed from these, if it cannot.
    pub obstacle: Option<Obstacle>,
}

/// What keeps a provider from being cloned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Obstacle {
    /// The operator or a chart manages it, in these words.
    ManagedElsewhere(String),
    /// This object is scaled to zero or terminating, as in the middle of an upgrade by clusterctl.
    Stopped(String),
}
