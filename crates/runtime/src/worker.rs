//! Worker pools as a Runtime holds them.

use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::edit::{object, put, set};
use crate::format::MAIN_POOL;
use crate::rules::POOLS;
use crate::{Config, Context, Instance, Pool, Rejection};

pub(crate) fn main(catalog: &Catalog<'_>, instance: &Instance, has_volume: bool) -> Result<Value, Rejection> {
    let (parameters, scale) = (&instance.parameters, catalog.scale());
    let machine = catalog.resolve(catalog.main_machine(parameters.machine_type.as_deref())?);
    let mut worker = bare(catalog.config, MAIN_POOL, &instance.zones);
    if has_volume {
        set_volume(catalog, &mut worker, &machine, parameters.additional_volume_size_gi.unwrap_or(0), "machineType")?;
    }
    set(&mut worker, &["machine", "type"], machine);
    set(&mut worker, &["minimum"], parameters.auto_scaler_min.unwrap_or(scale.fewest));
    set(&mut worker, &["maximum"], parameters.auto_scaler_max.unwrap_or(scale.default_maximum));
    set_rollout(&mut worker, parameters.max_surge, parameters.max_unavailable);
    set_gvisor(&mut worker, parameters.has_gvisor());
    set_max_pods(catalog.config, &instance.context, &mut worker);
    Ok(worker)
}

pub(crate) fn additional(catalog: &Catalog<'_>, instance: &Instance, pool: &Pool) -> Result<Value, Rejection> {
    let mut worker = bare(catalog.config, &pool.name, instance.pool_zones.get(&pool.name).unwrap_or(&instance.zones));
    set_hardware(catalog, &mut worker, pool)?;
    set_settings(&mut worker, pool);
    set_max_pods(catalog.config, &instance.context, &mut worker);
    Ok(worker)
}

/// One spare node for each zone lets every zone replace a node before it drains one.
fn bare(config: &Config, name: &str, zones: &[String]) -> Value {
    let image = json!({ "name": config.machine_image, "version": config.machine_image_version });
    object([
        ("name", name.into()),
        ("machine", object([("image", image)])),
        ("maxSurge", zones.len().into()),
        ("maxUnavailable", 0.into()),
        ("zones", zones.into()),
    ])
}

/// What replaces a pool's nodes when it changes.
pub(crate) fn set_hardware(catalog: &Catalog<'_>, worker: &mut Value, pool: &Pool) -> Result<(), Rejection> {
    let machine = catalog.resolve(&pool.machine_type);
    set_volume(catalog, worker, &machine, pool.additional_volume_size_gi, POOLS)?;
    set(worker, &["machine", "type"], machine);
    Ok(())
}

/// What each request states anew for a pool.
pub(crate) fn set_settings(worker: &mut Value, pool: &Pool) {
    set(worker, &["minimum"], pool.auto_scaler_min);
    set(worker, &["maximum"], pool.auto_scaler_max);
    put(worker, &["labels"], (!pool.labels.is_empty()).then(|| json!(pool.labels)));
    put(worker, &["annotations"], (!pool.annotations.is_empty()).then(|| json!(pool.annotations)));
    put(worker, &["taints"], (!pool.taints.is_empty()).then(|| json!(pool.taints)));
    set_gvisor(worker, pool.gvisor.enabled);
}

/// `field` is the parameter that chose the machine type.
pub(crate) fn set_volume(
    catalog: &Catalog<'_>,
    worker: &mut Value,
    machine: &str,
    extra: i32,
    field: &str,
) -> Result<(), Rejection> {
    let size = catalog.base_volume_size(machine, field)?.saturating_add(extra);
    set(worker, &["volume", "size"], format!("{size}Gi"));
    put(worker, &["volume", "type"], catalog.volume_type());
    Ok(())
}

pub(crate) fn set_rollout(worker: &mut Value, max_surge: Option<i32>, max_unavailable: Option<i32>) {
    for (key, count) in [("maxSurge", max_surge), ("maxUnavailable", max_unavailable)] {
        if let Some(count) = count {
            set(worker, &[key], count);
        }
    }
}

pub(crate) fn set_gvisor(worker: &mut Value, is_enabled: bool) {
    put(
        worker,
        &["cri"],
        is_enabled.then(|| json!({ "name": "containerd", "containerRuntimes": [{ "type": "gvisor" }] })),
    );
}

pub(crate) fn set_max_pods(config: &Config, context: &Context, worker: &mut Value) {
    if config.max_pods_accounts.contains(&context.globalaccount_id) {
        set(worker, &["kubernetes", "kubelet", "maxPods"], config.max_pods);
    }
}
