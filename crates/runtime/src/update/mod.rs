//! Applies an update to an instance and to its live Runtime.

mod merge;
mod patch;
mod queued;

use serde_json::Value;

use self::patch::Change;
pub use self::queued::Update;
use crate::catalog::Catalog;
use crate::report::{Report, listing};
use crate::request::find_plan;
use crate::validate::{self, Relations};
use crate::{Config, Driver, Instance, Plan, Purpose, Rejection, expressible, render, rules};

/// The state after an update.
#[derive(Clone, Debug, PartialEq)]
pub struct Updated {
    /// To be stored once the Runtime is written.
    pub instance: Instance,
    /// The Runtime to write, if one was given.
    pub runtime: Option<Value>,
}

/// Validates an update and applies it. `runtime` is the live Runtime, whole, if the instance has one; only what the
/// update owns changes in it.
///
/// Given the old instance and a Runtime that already has the update, the result is the same, so a crash between the
/// two writes does no harm.
pub fn update(
    config: &Config,
    instance: &Instance,
    runtime: Option<&Value>,
    update: &Update,
    driver: Driver,
) -> Result<Updated, Rejection> {
    let mut report = Report::default();
    let plan = target_plan(config, instance, &update.plan, &mut report);
    let mut context = instance.context.clone();
    if let Some(members) = report.note(update.context()) {
        context.merge(config, &members, &mut report);
    }
    let checked = plan.zip(report.note(update.parameters())).and_then(|(plan, members)| {
        let catalog = Catalog { plan, ..Catalog::of(config, instance) };
        let given = rules::check(catalog, Purpose::Update, &members, &mut report);
        let relations = Relations {
            catalog,
            context: &context,
            region: Some(&instance.region),
            discovered: Some(&update.discovered_zones),
            stored: Some(&instance.parameters),
            bounds: current_bounds(config, instance, runtime),
        };
        relations.check(&given, &mut report);
        if driver == Driver::Provisioner {
            expressible::check_update(&catalog, instance, &given, &mut report);
        }
        Some((catalog, validate::typed(&given)?))
    });
    let (catalog, given) = report.finish_with(checked)?;

    let merged = Instance {
        plan: catalog.plan,
        context,
        parameters: merge::parameters(&catalog, instance, &given),
        pool_zones: merge::pool_zones(catalog, instance, &given, runtime, &update.discovered_zones),
        ..instance.clone()
    };
    let change = Change { catalog, old: instance, new: &merged, given: &given, driver };
    let runtime = runtime.map(|runtime| change.apply(runtime.clone())).transpose()?;
    if runtime.is_none() && (change.changes_machine(&Value::Null) || given.additional_worker_node_pools.is_some()) {
        render::check_volumes(config, &merged, driver)?;
    }
    Ok(Updated { instance: merged, runtime })
}

/// `None` where there is no plan to check the parameters against.
fn target_plan(config: &Config, instance: &Instance, requested: &str, report: &mut Report) -> Option<Plan> {
    let current = instance.plan;
    let plan = if requested.is_empty() { current } else { report.note(find_plan(requested))? };
    if plan == current {
        return Some(plan);
    }
    // No update moves a cluster to another cloud.
    let upgrades = config.plan(current).upgradable_to_plans.iter().copied();
    let upgrades = upgrades.filter(|to| config.enable_plan_upgrades && *to != current && to.runs_on(instance.provider));
    let choices: Vec<Plan> = [current].into_iter().chain(upgrades).collect();
    if !choices.contains(&plan) {
        let choices = listing(choices.into_iter().map(Plan::name));
        report.add("plan", format_args!("{current} cannot change to {plan}; it must be one of {choices}"));
        return None;
    }
    match (Catalog { plan, ..Catalog::of(config, instance) }).shortfall() {
        Some(shortfall) => report.add("plan", shortfall),
        None => return Some(plan),
    }
    None
}

/// Operators edit the Runtime, so it knows better than the stored parameters.
fn current_bounds(config: &Config, instance: &Instance, runtime: Option<&Value>) -> (i64, i64) {
    let (stored, scale) = (&instance.parameters, Catalog::of(config, instance).scale());
    let live = |key: &str| runtime.and_then(|runtime| main_worker(runtime)[key].as_i64());
    (
        live("minimum").unwrap_or(stored.auto_scaler_min.unwrap_or(scale.fewest).into()),
        live("maximum").unwrap_or(stored.auto_scaler_max.unwrap_or(scale.default_maximum).into()),
    )
}

pub(crate) fn main_worker(runtime: &Value) -> &Value {
    &runtime["spec"]["shoot"]["provider"]["workers"][0]
}

pub(crate) fn additional_workers(runtime: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let workers = runtime["spec"]["shoot"]["provider"]["additionalWorkers"].as_array().into_iter().flatten();
    workers.filter_map(|worker| Some((worker["name"].as_str()?, worker)))
}
