//! The instance of a Runtime that another broker made.
//!
//! Updates may have followed the order, so the Runtime decides wherever it can tell. Nothing is checked against today's
//! catalog: a cluster that can no longer be ordered must still be managed.

mod parameters;

use serde::Deserialize;
use serde_json::Value;

use self::parameters::Derivation;
use crate::catalog::Catalog;
use crate::json::Json;
use crate::limits::MAX_PARAMETERS_BYTES;
use crate::render::{GLOBAL_ACCOUNT_LABEL, PLAN_ID_LABEL, PLAN_NAME_LABEL, RUNTIME_ID_LABEL, SUBACCOUNT_LABEL};
use crate::report::Report;
use crate::update::{additional_workers, main_worker};
use crate::{
    Config, Context, Driver, INSTANCE_LABEL, Instance, Plan, Provider, ProvisionRequest, Purpose, Rejection, Update,
    rules, update,
};

/// An instance that was rebuilt from its Runtime.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    /// What to store.
    pub instance: Instance,
    /// Each value that could not be derived, with what stands in for it.
    pub notes: Vec<String>,
}

/// Rebuilds an instance from its live Runtime, and from its original order if the caller has that.
///
/// A Runtime that lacks something essential is a [`Rejection::Gap`]. An order for another cluster is invalid.
pub fn import(config: &Config, runtime: &Value, order: Option<&ProvisionRequest>) -> Result<Imported, Rejection> {
    let (labels, shoot) = (&runtime["metadata"]["labels"], &runtime["spec"]["shoot"]);
    let label = |key: &str| required(&labels[key], &format!("label {key}"));
    let field = |key: &str| required(&shoot[key], &format!("spec.shoot.{key}"));
    let runtime_id = label(RUNTIME_ID_LABEL)?;
    // Ferry finds a Runtime by its name, and KIM names the kubeconfig after the label.
    if runtime["metadata"]["name"] != runtime_id {
        return Err(Rejection::Gap(format!("the Runtime's name differs from its label {RUNTIME_ID_LABEL}")));
    }
    let (plan, provider) = plan_and_provider(runtime)?;
    let platform_region = shoot["platformRegion"].as_str().unwrap_or_default();
    let catalog = Catalog { config, plan, provider, platform_region };

    let (ordered_context, ordered) = match order {
        Some(order) => read_order(catalog, runtime, order)?,
        None => (Context::default(), Value::Null),
    };
    let mut derivation = Derivation { catalog, runtime, ordered: &ordered, notes: Vec::new() };
    let (parameters, mut notes) = (derivation.parameters()?, derivation.notes);
    let mut context = Context {
        globalaccount_id: label(GLOBAL_ACCOUNT_LABEL)?,
        subaccount_id: label(SUBACCOUNT_LABEL)?,
        ..ordered_context
    };
    notes.extend(match_egress_filter(&mut context, runtime));
    if order.is_none() {
        notes.push("context.user_id: is unknown without the order; the Runtime's administrators stay".into());
    }

    let instance = Instance {
        instance_id: label(INSTANCE_LABEL)?,
        plan,
        provider,
        platform_region: platform_region.to_owned(),
        context,
        parameters,
        runtime_id: Some(runtime_id),
        shoot_name: field("name")?,
        secret_binding_name: field("secretBindingName")?,
        region: field("region")?,
        zones: zones(main_worker(runtime)),
        pool_zones: additional_workers(runtime).map(|(name, worker)| (name.to_owned(), zones(worker))).collect(),
    };
    let untouched = update(config, &instance, Some(runtime), &Update::default(), Driver::Kim)?;
    if untouched.runtime.as_ref() != Some(runtime) {
        notes.push("maxPods: any update will set it, since the global account is in maxPodsAccounts".into());
    }
    Ok(Imported { instance, notes })
}

fn plan_and_provider(runtime: &Value) -> Result<(Plan, Provider), Rejection> {
    let (labels, cloud) = (&runtime["metadata"]["labels"], &runtime["spec"]["shoot"]["provider"]["type"]);
    let plan = [PLAN_ID_LABEL, PLAN_NAME_LABEL].iter().find_map(|key| Plan::find(labels[key].as_str()?));
    let plan = plan.ok_or_else(|| lacks(&format!("label {PLAN_ID_LABEL} that names a known plan")))?;
    let provider = cloud.as_str().and_then(Provider::find).filter(|provider| plan.runs_on(*provider));
    let provider = provider.ok_or_else(|| Rejection::Gap(format!("the plan {plan} does not run on {cloud}")))?;
    Ok((plan, provider))
}

/// The order's context, and those of its parameters that today's rules accept. The others are null.
fn read_order(catalog: Catalog<'_>, runtime: &Value, order: &ProvisionRequest) -> Result<(Context, Value), Rejection> {
    let mut report = Report::default();
    order.read_envelope(&mut report);
    for (field, given, live) in [
        ("instanceId", &order.instance_id, &runtime["metadata"]["labels"][INSTANCE_LABEL]),
        ("shootName", &order.shoot_name, &runtime["spec"]["shoot"]["name"]),
    ] {
        if !given.is_empty() && live != given {
            report.add(field, format_args!("must be {live}, as the Runtime has it"));
        }
    }
    let context = Context::read(&order.context, &mut report);
    let members = report.note(Json::members_of("parameters", &order.parameters, MAX_PARAMETERS_BYTES));
    let mut members = report.finish_with(members)?;
    rules::tidy(&mut members);
    Ok((context, rules::check(catalog, Purpose::Provision, &members, &mut Report::default())))
}

/// Every update sets the egress filter from the licence, so the licence must be one that keeps the filter as it is.
fn match_egress_filter(context: &mut Context, runtime: &Value) -> Option<String> {
    let is_external = runtime["spec"]["security"]["networking"]["filter"]["egress"]["enabled"] != true;
    if context.is_external() == is_external {
        return None;
    }
    context.license_type = is_external.then(|| "CUSTOMER".into());
    let (licence, filter) = if is_external { ("CUSTOMER", "off") } else { ("an internal one", "on") };
    Some(format!("context.license_type: is taken to be {licence}, since the egress filter is {filter}"))
}

fn zones(worker: &Value) -> Vec<String> {
    Vec::deserialize(&worker["zones"]).unwrap_or_default()
}

fn required(value: &Value, what: &str) -> Result<String, Rejection> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned).ok_or_else(|| lacks(what))
}

fn lacks(what: &str) -> Rejection {
    Rejection::Gap(format!("the Runtime has no {what}"))
}
