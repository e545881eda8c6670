//! Picks zones. The choice looks random across instances, yet depends on nothing but the instance id.

use sha2::{Digest, Sha256};

use crate::catalog::Catalog;
use crate::config::providers;
use crate::{DiscoveredZones, Pool, Rejection};

/// The zones of a pool with `haZones`.
pub(crate) const HA_ZONES: usize = 3;

pub(crate) struct ZonePicker<'a> {
    pub catalog: Catalog<'a>,
    pub instance_id: &'a str,
    pub region: &'a str,
    pub discovered: &'a DiscoveredZones,
}

/// The distinct zones that were discovered for a machine type.
pub(crate) fn discovered(zones: &DiscoveredZones, machine: &str) -> Vec<String> {
    let mut zones = zones.get(machine).cloned().unwrap_or_default();
    zones.sort_unstable();
    zones.dedup();
    zones
}

impl ZonePicker<'_> {
    pub fn for_main_pool(&self, machine: &str) -> Result<Vec<String>, Rejection> {
        let configured = self.catalog.cloud().zones.get(self.region).map_or(&[][..], Vec::as_slice);
        let mut zones = self.ranked(machine, configured);
        if zones.is_empty() {
            let (provider, region) = (providers::key(self.catalog.provider), self.region);
            return Err(Rejection::Gap(format!(
                "providers.{provider}.regions.{region}.zones lists no zone for this region"
            )));
        }
        zones.truncate(self.catalog.wanted_zones());
        Ok(zones)
    }

    pub fn for_new_pool(&self, pool: &Pool, main_zones: &[String]) -> Vec<String> {
        let own = self.ranked(&pool.machine_type, self.catalog.cloud().family_zones(&pool.machine_type, self.region));
        let candidates = if own.is_empty() { main_zones } else { &own };
        candidates.iter().take(if pool.ha_zones { HA_ZONES } else { 1 }).cloned().collect()
    }

    /// Under discovery the machine type's zones stand in for the configured `suffixes`.
    fn ranked(&self, machine: &str, suffixes: &[String]) -> Vec<String> {
        let mut zones = if self.catalog.cloud().zones_discovery {
            discovered(self.discovered, machine)
        } else {
            suffixes.iter().map(|suffix| self.catalog.provider.zone(self.region, suffix)).collect()
        };
        zones.sort_by_cached_key(|zone| {
            Sha256::new().chain_update(self.instance_id).chain_update(":").chain_update(zone).finalize()
        });
        zones
    }
}
