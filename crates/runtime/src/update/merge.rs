//! The stored state after an update.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{additional_workers, main_worker};
use crate::catalog::Catalog;
use crate::zones::ZonePicker;
use crate::{DiscoveredZones, Instance, Parameters, Pool};

pub(super) fn parameters(catalog: &Catalog<'_>, instance: &Instance, given: &Parameters) -> Parameters {
    let before = Catalog::of(catalog.config, instance);
    let mut stored = instance.parameters.clone();
    let machines = [&before, catalog].map(|catalog| catalog.default_machine().map(str::to_owned).unwrap_or_default());
    let scales = [before.scale(), catalog.scale()];
    sized(&mut stored.machine_type, &given.machine_type, machines);
    sized(&mut stored.auto_scaler_min, &given.auto_scaler_min, scales.each_ref().map(|scale| scale.fewest));
    sized(&mut stored.auto_scaler_max, &given.auto_scaler_max, scales.each_ref().map(|scale| scale.default_maximum));
    overwrite(&mut stored.max_surge, &given.max_surge, &i32::try_from(instance.zones.len()).unwrap_or(i32::MAX));
    plain(&mut stored.max_unavailable, &given.max_unavailable);
    plain(&mut stored.name, &given.name);
    plain(&mut stored.additional_volume_size_gi, &given.additional_volume_size_gi);
    plain(&mut stored.additional_worker_node_pools, &given.additional_worker_node_pools);
    plain(&mut stored.ingress_filtering, &given.ingress_filtering);
    plain(&mut stored.access_control_list, &given.access_control_list);
    plain(&mut stored.gvisor, &given.gvisor);
    plain(&mut stored.audit_log_access, &given.audit_log_access);
    if let Some(given) =
        given.administrators.as_ref().filter(|given| !given.is_empty() && *given != instance.administrators())
    {
        stored.administrators = Some(given.clone());
    }
    if let Some(oidc) = given.oidc.as_ref().filter(|oidc| !oidc.is_blank()) {
        stored.oidc = Some(oidc.merged_over(stored.oidc.as_ref()));
    }
    stored
}

/// A value that only restates the default is not stored: forms submit those, and they must not count as a change.
fn overwrite<T: Clone + PartialEq>(stored: &mut Option<T>, given: &Option<T>, default: &T) {
    if given.as_ref().is_some_and(|given| given != stored.as_ref().unwrap_or(default)) {
        stored.clone_from(given);
    }
}

fn plain<T: Clone + PartialEq + Default>(stored: &mut Option<T>, given: &Option<T>) {
    overwrite(stored, given, &T::default());
}

/// A change of plan resizes nothing, so an old default that the new plan lacks becomes a stored value.
fn sized<T: Clone + PartialEq + Default>(
    stored: &mut Option<T>,
    given: &Option<T>,
    [old_default, new_default]: [T; 2],
) {
    if old_default != new_default && old_default != T::default() {
        stored.get_or_insert(old_default);
    }
    overwrite(stored, given, &new_default);
}

pub(super) fn pool_zones(
    catalog: Catalog<'_>,
    instance: &Instance,
    given: &Parameters,
    runtime: Option<&Value>,
    discovered: &DiscoveredZones,
) -> BTreeMap<String, Vec<String>> {
    let Some(pools) = &given.additional_worker_node_pools else { return instance.pool_zones.clone() };
    let zones_of = |worker: &Value| Vec::<String>::deserialize(&worker["zones"]).ok().filter(|zones| !zones.is_empty());
    let main_zones = runtime.map(main_worker).and_then(zones_of).unwrap_or_else(|| instance.zones.clone());
    let live: HashMap<&str, &Value> = runtime.into_iter().flat_map(additional_workers).collect();
    let picker = ZonePicker { catalog, instance_id: &instance.instance_id, region: &instance.region, discovered };
    let zones = |pool: &Pool| {
        let known = instance.pool_zones.get(&pool.name).cloned().or_else(|| zones_of(live.get(pool.name.as_str())?));
        known.unwrap_or_else(|| picker.for_new_pool(pool, &main_zones))
    };
    pools.iter().map(|pool| (pool.name.clone(), zones(pool))).collect()
}
