//! What is stored of an instance. Every later release must open this form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Context, Parameters, Plan, Provider};

/// An admitted instance, with everything that its Runtime is rendered from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// The broker's id for it.
    pub instance_id: String,
    /// Its current plan.
    pub plan: Plan,
    /// Its cloud.
    pub provider: Provider,
    /// The platform region that ordered it.
    pub platform_region: String,
    /// The context, with every update merged in.
    pub context: Context,
    /// The honoured parameters, with every update merged in.
    pub parameters: Parameters,
    /// `None` while it is suspended, and until the Provisioner has assigned one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_id: Option<String>,
    /// The name of its Gardener cluster.
    pub shoot_name: String,
    /// The credentials binding for its cloud account.
    pub secret_binding_name: String,
    /// The cloud region, which is not always the one that was asked for.
    pub region: String,
    /// The zones of the main pool.
    pub zones: Vec<String>,
    /// The zones of each additional pool, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pool_zones: BTreeMap<String, Vec<String>>,
}

impl Instance {
    /// The name that its owner gave it.
    pub fn name(&self) -> &str {
        self.parameters.name.as_deref().unwrap_or_default()
    }

    /// The name of its Runtime resource.
    pub fn runtime_name(&self) -> Option<String> {
        self.runtime_id.as_deref().map(str::to_ascii_lowercase)
    }

    /// The administrators that it was given, or else the user who ordered it.
    pub fn administrators(&self) -> &[String] {
        let given = self.parameters.administrators.as_deref().filter(|given| !given.is_empty());
        given.unwrap_or(std::slice::from_ref(&self.context.user_id))
    }

    /// Whether its platform region restricts access to the EU.
    pub fn has_eu_access(&self) -> bool {
        crate::region::has_eu_access(&self.platform_region)
    }
}

/// The random ids for a request that brings none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generated {
    /// A version 4 UUID.
    pub runtime_id: String,
    /// Seven hex digits, after `c-` unless they start with a letter.
    pub shoot_name: String,
}

impl Generated {
    /// Derives both ids from random bytes.
    pub fn from_random(bytes: [u8; 20]) -> Self {
        let [id @ .., a, b, c, d] = bytes;
        let digits = format!("{:07x}", u32::from_be_bytes([a, b, c, d]) >> 4);
        Self {
            runtime_id: uuid::Builder::from_random_bytes(id).into_uuid().to_string(),
            shoot_name: if digits.starts_with(char::is_alphabetic) { digits } else { format!("c-{digits}") },
        }
    }
}
