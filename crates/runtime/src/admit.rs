//! Turns a provisioning request into an instance.

use serde_json::Value;

use crate::catalog::Catalog;
use crate::format::{DNS_SUBDOMAIN, LABEL_VALUE};
use crate::json::{Json, Members};
use crate::limits::MAX_PARAMETERS_BYTES;
use crate::plan::Tier;
use crate::report::{Report, listing};
use crate::request::{check_discovered, required};
use crate::validate::{self, Relations};
use crate::zones::ZonePicker;
use crate::{
    Config, Context, Driver, Generated, Instance, Parameters, Plan, Provider, ProvisionRequest, Purpose, Rejection,
};
use crate::{expressible, region, render, rules};

/// Validates a request, and fixes its ids and zones. What this accepts, [`render()`](crate::render()) can render.
///
/// Where the Provisioner would build the runtime, it also rejects what the Provisioner cannot express.
pub fn admit(config: &Config, request: &ProvisionRequest, generated: &Generated) -> Result<Instance, Rejection> {
    let mut report = Report::default();
    let plan = request.read_envelope(&mut report);
    if request.secret_binding_name.is_empty() {
        report.note(required("secretBindingName", "", &DNS_SUBDOMAIN));
    }
    // What a plan offers depends on the platform region, so a faulty one would get other fields blamed.
    let platform_region = Some(request.platform_region(config)).filter(|region| (LABEL_VALUE.accepts)(region));
    let catalog = plan.zip(platform_region).and_then(|(plan, region)| open_catalog(config, plan, region, &mut report));
    let context = Context::read(&request.context, &mut report);
    let discovered = report.note(check_discovered(&request.discovered_zones)).map(|()| &request.discovered_zones);
    let members = read_parameters(&request.parameters, &mut report);

    let checked = catalog.zip(members).and_then(|(catalog, members)| {
        let given = rules::check(catalog, Purpose::Provision, &members, &mut report);
        let catalog = with_chosen_provider(catalog, &given);
        let region = region::choose(&catalog, given["region"].as_str());
        let bounds = (catalog.scale().fewest.into(), catalog.scale().default_maximum.into());
        Relations { catalog, context: &context, region, discovered, stored: None, bounds }.check(&given, &mut report);
        if config.mode(catalog.plan).driver() == Driver::Provisioner {
            expressible::check_new(catalog.provider, &given, &mut report);
        }
        Some((catalog, region?.to_owned(), validate::typed(&given)?))
    });
    let (catalog, region, parameters) = report.finish_with(checked)?;
    let instance = place(catalog, request, generated, context, region, parameters)?;
    render::check_volumes(config, &instance, config.mode(instance.plan).driver())?;
    Ok(instance)
}

/// A warning for each parameter of an admitted request that has no effect.
pub fn warnings(config: &Config, request: &ProvisionRequest, instance: &Instance) -> Vec<String> {
    let members = read_parameters(&request.parameters, &mut Report::default()).unwrap_or_default();
    rules::warnings(Catalog::of(config, instance), Purpose::Provision, &members)
}

/// Whether [`admit`] takes orders for a plan through a platform region. An empty one is the configured default.
pub fn can_be_ordered(config: &Config, plan: Plan, platform_region: &str) -> bool {
    let platform_region = if platform_region.is_empty() { &config.default_request_region } else { platform_region };
    let catalog = open_catalog(config, plan, platform_region, &mut Report::default());
    config.is_enabled(plan) && catalog.is_some_and(|it| plan.tier() == Tier::Trial || !it.regions().is_empty())
}

/// `None` where the plan gives nothing to check the parameters against.
fn open_catalog<'a>(
    config: &'a Config,
    plan: Plan,
    platform_region: &'a str,
    report: &mut Report,
) -> Option<Catalog<'a>> {
    let catalog = Catalog::new(config, plan, platform_region);
    let shortfall = match &catalog {
        Some(catalog) => catalog.shortfall(),
        None => {
            Some(format!("{plan} is offered only in platform regions on AWS or Azure, such as cf-eu10 and cf-eu20"))
        }
    };
    if !config.is_enabled(plan) {
        let enabled = listing(config.enable_plans.iter().map(|plan| plan.name()));
        report.add("plan", format_args!("{plan} is not enabled; it must be one of {enabled}"));
    } else if let Some(shortfall) = &shortfall {
        report.add("plan", shortfall);
    }
    // `free` may be off because the plan whose regions it borrows is not configured.
    let has_nothing_to_borrow = |catalog: &Catalog<'_>| plan.tier() == Tier::Free && catalog.regions().is_empty();
    catalog.filter(|catalog| shortfall.is_none() && (config.is_enabled(plan) || !has_nothing_to_borrow(catalog)))
}

fn read_parameters(raw: &str, report: &mut Report) -> Option<Members> {
    if raw.is_empty() {
        report.add("parameters", "is required: a JSON object that has at least the key name");
        return None;
    }
    let mut members = report.note(Json::members_of("parameters", raw, MAX_PARAMETERS_BYTES))?;
    rules::tidy(&mut members);
    Some(members)
}

fn with_chosen_provider<'a>(catalog: Catalog<'a>, given: &Value) -> Catalog<'a> {
    Catalog { provider: given["provider"].as_str().and_then(Provider::find).unwrap_or(catalog.provider), ..catalog }
}

fn place(
    catalog: Catalog<'_>,
    request: &ProvisionRequest,
    generated: &Generated,
    context: Context,
    region: String,
    parameters: Parameters,
) -> Result<Instance, Rejection> {
    let picker = ZonePicker {
        catalog,
        instance_id: &request.instance_id,
        region: &region,
        discovered: &request.discovered_zones,
    };
    let zones = picker.for_main_pool(catalog.main_machine(parameters.machine_type.as_deref())?)?;
    let pool_zones =
        parameters.pools().iter().map(|pool| (pool.name.clone(), picker.for_new_pool(pool, &zones))).collect();
    let given_or =
        |given: &String, generated: &String| if given.is_empty() { generated.clone() } else { given.clone() };
    Ok(Instance {
        instance_id: request.instance_id.clone(),
        plan: catalog.plan,
        provider: catalog.provider,
        platform_region: catalog.platform_region.to_owned(),
        context,
        parameters,
        // KIM names a Secret after it.
        runtime_id: Some(given_or(&request.runtime_id, &generated.runtime_id).to_ascii_lowercase()),
        shoot_name: given_or(&request.shoot_name, &generated.shoot_name),
        secret_binding_name: request.secret_binding_name.clone(),
        region,
        zones,
        pool_zones,
    })
}
