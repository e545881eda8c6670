//! The broker's `plans` map, and lists of plans.

use std::collections::BTreeMap;

use crate::document::Node;
use crate::format::ID;
use crate::json::Json;
use crate::report::listing;
use crate::{ConfigError, Plan};

/// Charts use it where a list of plans may not be empty.
const NO_PLAN: &str = "no-plan";

#[derive(Clone, Debug, Default)]
pub(crate) struct PlanConfig {
    /// By platform region, or `default`.
    pub regions: BTreeMap<String, Vec<String>>,
    pub regular_machines: Vec<String>,
    pub additional_machines: Vec<String>,
    pub internal_only_machines: Vec<String>,
    pub volume_size_gb: Option<i32>,
    pub upgradable_to_plans: Vec<Plan>,
    pub disable_networking: bool,
    pub disable_colocate_control_plane: bool,
    pub disable_gvisor: bool,
}

/// The result has every plan, since one that is not mentioned is merely empty.
pub(super) fn read(node: &Node<'_>) -> Result<BTreeMap<Plan, PlanConfig>, ConfigError> {
    let mut plans = BTreeMap::new();
    for (names, node) in node.entries()? {
        let named = joined(names, &node, None)?;
        let config = read_one(&node)?;
        for plan in named {
            if plans.insert(plan, config.clone()).is_some() {
                return Err(node.error(format_args!("plan {plan} is configured twice")));
            }
        }
    }
    Ok(Plan::all().map(|plan| (plan, plans.remove(&plan).unwrap_or_default())).collect())
}

fn read_one(node: &Node<'_>) -> Result<PlanConfig, ConfigError> {
    let mut fields = node.fields()?;
    Ok(PlanConfig {
        // A region becomes the value of a label.
        regions: fields.node("regions").map(|regions| regions.list(|region| region.text_if(ID.wording, ID.accepts)))?,
        regular_machines: fields.node("regularMachines").list(Node::filled)?,
        additional_machines: fields.node("additionalMachines").list(Node::filled)?,
        internal_only_machines: fields.node("internalOnlyMachines").names()?,
        volume_size_gb: fields.optional("volumeSizeGb", super::gibibytes)?.filter(|size| *size != 0),
        upgradable_to_plans: list(&fields.node("upgradableToPlans"), None)?,
        disable_networking: fields.flag("disableNetworking", false)?,
        disable_colocate_control_plane: fields.flag("disableColocateControlPlane", false)?,
        disable_gvisor: fields.flag("disableGvisor", false)?,
    })
}

/// A list of plan names, or one string of them joined by commas. `wildcard` stands for every plan.
pub(super) fn list(node: &Node<'_>, wildcard: Option<&str>) -> Result<Vec<Plan>, ConfigError> {
    match node.json {
        Json::Text(names) => joined(names, node, wildcard),
        _ => Ok(node.list(|item| joined(&item.text()?, item, wildcard))?.concat()),
    }
}

fn joined(names: &str, node: &Node<'_>, wildcard: Option<&str>) -> Result<Vec<Plan>, ConfigError> {
    let mut plans = Vec::new();
    for name in names.split(',').map(str::trim).filter(|name| !name.is_empty() && *name != NO_PLAN) {
        let before = plans.len();
        plans.extend(Plan::all().filter(|plan| plan.name() == name || wildcard == Some(name)));
        if plans.len() == before {
            let known = listing(wildcard.into_iter().chain(Plan::all().map(|plan| plan.name())));
            return Err(node.error(format_args!("there is no plan {name:.40?}; the plans are {known}")));
        }
    }
    Ok(plans)
}
