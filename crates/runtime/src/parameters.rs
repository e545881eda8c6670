//! The parameters that were honoured, as types. They are stored under the names that a request uses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The parameters of one request, or of an instance with its updates merged in. `None` means not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Parameters {
    /// The owner's name for the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The region as it was asked for; on a trial, a part of the world.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The cloud that a trial asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// The main pool's machine type, before aliases are resolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_type: Option<String>,
    /// The fewest nodes in the main pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_scaler_min: Option<i32>,
    /// The most nodes in the main pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_scaler_max: Option<i32>,
    /// How many nodes a rolling update may add to the main pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<i32>,
    /// How many nodes of the main pool a rolling update may take away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<i32>,
    /// GiB on top of the main pool's base volume size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_volume_size_gi: Option<i32>,
    /// The pools beside the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_worker_node_pools: Option<Vec<Pool>>,
    /// Who administers the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub administrators: Option<Vec<String>>,
    /// The cluster's identity providers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oidc: Option<Oidc>,
    /// The cluster's address ranges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub networking: Option<Networking>,
    /// Whether the control plane must run in the cluster's region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub colocate_control_plane: Option<bool>,
    /// Whether incoming traffic is filtered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ingress_filtering: Option<bool>,
    /// Who may reach the API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access_control_list: Option<AccessControlList>,
    /// The main pool's sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gvisor: Option<Gvisor>,
    /// Whether the owner may read the audit log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_log_access: Option<bool>,
}

impl Parameters {
    /// The additional pools, if any.
    pub fn pools(&self) -> &[Pool] {
        self.additional_worker_node_pools.as_deref().unwrap_or_default()
    }

    /// The ranges that may reach the API server. None at all means no restriction.
    pub fn allowed_cidrs(&self) -> &[String] {
        self.access_control_list.as_ref().map_or(&[], |list| &list.allowed_cidrs)
    }

    /// Whether the main pool runs gVisor.
    pub fn has_gvisor(&self) -> bool {
        self.gvisor.is_some_and(|gvisor| gvisor.enabled)
    }
}

/// An additional worker pool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pool {
    /// Its name, by which updates find it.
    pub name: String,
    /// Its machine type, before aliases are resolved.
    pub machine_type: String,
    /// Whether it spreads over three zones.
    pub ha_zones: bool,
    /// Its fewest nodes.
    pub auto_scaler_min: i32,
    /// Its most nodes.
    pub auto_scaler_max: i32,
    /// The labels of its nodes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The annotations of its nodes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// The taints of its nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// Its sandbox.
    pub gvisor: Gvisor,
    /// GiB on top of its base volume size.
    pub additional_volume_size_gi: i32,
}

/// A node taint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Taint {
    /// A qualified name.
    pub key: String,
    /// A label value.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
    pub effect: String,
}

/// The gVisor container sandbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gvisor {
    /// Whether the nodes offer it.
    pub enabled: bool,
}

/// The ranges that may reach the API server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessControlList {
    /// IPv4 or IPv6 ranges.
    #[serde(rename = "allowedCIDRs")]
    pub allowed_cidrs: Vec<String>,
}

/// The address ranges of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Networking {
    /// The range for nodes.
    pub nodes: String,
    /// The range for pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods: Option<String>,
    /// The range for services.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub services: Option<String>,
    /// Whether IPv6 runs beside IPv4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dual_stack: Option<bool>,
}

/// The two forms of the `oidc` parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Oidc {
    /// Every identity provider in full.
    List {
        /// The providers, in order. None at all turns OIDC off.
        list: Vec<OidcEntry>,
    },
    /// Values to lay over the first provider.
    Object(OidcEntry),
}

/// One identity provider. An empty value was not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OidcEntry {
    /// The client that tokens are issued for.
    #[serde(rename = "clientID", skip_serializing_if = "String::is_empty")]
    pub client_id: String,
    /// Who issues the tokens.
    #[serde(rename = "issuerURL", skip_serializing_if = "String::is_empty")]
    pub issuer_url: String,
    /// The claim that lists a user's groups.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub groups_claim: String,
    /// Put before each group; `-` for nothing.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub groups_prefix: String,
    /// The claim that names the user.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub username_claim: String,
    /// Put before each user name; `-` for nothing.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub username_prefix: String,
    /// The signatures that are accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signing_algs: Vec<String>,
    /// Each is `key=value`; a lone `-` stands for none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required_claims: Vec<String>,
    /// The issuer's keys in base64; `-` stands for none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub encoded_jwks_array: String,
}
