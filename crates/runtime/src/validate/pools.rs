//! The rules within and between additional pools.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Relations;
use crate::plan::Tier;
use crate::report::{Path, Report, listing};
use crate::rules::POOLS;
use crate::zones::HA_ZONES;
use crate::{Parameters, Pool};

impl Relations<'_> {
    pub(super) fn check_pools(&self, pools: &[Value], report: &mut Report) {
        let stored: HashMap<&str, &Pool> =
            self.stored.into_iter().flat_map(Parameters::pools).map(|pool| (pool.name.as_str(), pool)).collect();
        let mut names = HashSet::new();
        let root = Path::Root.key(POOLS);
        for (index, pool) in pools.iter().enumerate() {
            let path = root.index(index);
            match pool["name"].as_str() {
                Some(name) if !names.insert(name) => {
                    report.add(path.key("name"), "must differ from the other pools' names")
                }
                Some(name) if stored.contains_key(name) => self.check_change(stored[name], pool, &path, report),
                _ => {}
            }
            self.check_pool_machine(pool, &path, report);
            self.check_gvisor(pool, &path, report);
            check_bounds(pool, &path, report);
            check_taints(pool, &path.key("taints"), report);
        }
    }

    fn check_pool_machine(&self, pool: &Value, path: &Path<'_>, report: &mut Report) {
        let Some(machine) = pool["machineType"].as_str() else { return };
        let (is_spread, cloud) = (pool["haZones"] == true, self.catalog.cloud());
        self.check_machine(machine, if is_spread { HA_ZONES } else { 1 }, &path.key("machineType"), report);
        if let Some(region) = self.region.filter(|_| is_spread && !cloud.zones_discovery)
            && (1..HA_ZONES).contains(&cloud.family_zones(machine, region).len())
        {
            let problem = format!("must be false, since {machine} is in fewer than {HA_ZONES} zones of {region}");
            report.add(path.key("haZones"), problem);
        }
    }

    fn check_change(&self, stored: &Pool, pool: &Value, path: &Path<'_>, report: &mut Report) {
        let is_spread = if self.catalog.plan.tier() == Tier::Lite { Some(false) } else { pool["haZones"].as_bool() };
        if is_spread == Some(!stored.ha_zones) {
            report.add(path.key("haZones"), format_args!("must stay {} for a pool that exists", stored.ha_zones));
        }
        let (old, regular) = (&stored.machine_type, &self.catalog.offer().regular_machines);
        let is_another = |new: &&str| self.catalog.resolve(new) != self.catalog.resolve(old);
        let Some(new) = pool["machineType"].as_str().filter(is_another) else { return };
        if !regular.contains(old) {
            report.add(path.key("machineType"), format_args!("must stay {old}; add a pool with a new name instead"));
        } else if !regular.iter().any(|machine| machine == new) {
            report.add(
                path.key("machineType"),
                format_args!("must be one of {} for a pool that exists", listing(regular)),
            );
        }
    }
}

fn check_bounds(pool: &Value, path: &Path<'_>, report: &mut Report) {
    let Some(minimum) = pool["autoScalerMin"].as_u64() else { return };
    if pool["haZones"] == true && minimum < HA_ZONES as u64 {
        report.add(path.key("autoScalerMin"), format_args!("must be at least {HA_ZONES} with haZones"));
    }
    if let Some(maximum) = pool["autoScalerMax"].as_u64().filter(|maximum| minimum > *maximum) {
        report.add(path.key("autoScalerMin"), format_args!("must be at most the pool's maximum, which is {maximum}"));
    }
}

fn check_taints(pool: &Value, path: &Path<'_>, report: &mut Report) {
    let mut seen = HashSet::new();
    for (index, taint) in pool["taints"].as_array().into_iter().flatten().enumerate() {
        if taint["key"].as_str().zip(taint["effect"].as_str()).is_some_and(|identity| !seen.insert(identity)) {
            report.add(path.index(index), "must differ from the other taints in its key or its effect");
        }
    }
}
