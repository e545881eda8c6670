//! The instance of a runtime that an earlier broker ordered.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::fields::{ADMINISTRATORS, Part, ZONES, count, text, texts};
use super::{Live, View};
use crate::catalog::Catalog;
use crate::format::{CLUSTER_NAME, ID, RUNTIME_ID};
use crate::json::{Json, member};
use crate::limits::MAX_PARAMETERS_BYTES;
use crate::plan::Tier;
use crate::report::Report;
use crate::request::required;
use crate::{
    Config, Context, Instance, Networking, Oidc, OidcEntry, Parameters, Provider, ProvisionRequest, Rejection,
};

/// The instance that later updates of a legacy runtime start from. It is not checked against today's catalog.
///
/// The request gives the ids, the plan, the platform region, the context and the parameter `name`. Its parameter
/// `administrators` counts unless `live` has them. All else is taken from the cluster.
pub fn adopt(config: &Config, request: &ProvisionRequest, view: &View, live: &Live) -> Result<Instance, Rejection> {
    let record = view.complete_record(live)?;
    let owned = |key: &str| text(&record[key]).unwrap_or_default().to_owned();
    let provider = Provider::find(&owned("provider")).filter(|provider| provider.facts().is_known_to_provisioner);
    let provider = provider.ok_or_else(|| {
        Rejection::Gap(format!("the Provisioner's record has the unknown provider {}", record["provider"]))
    })?;

    let mut report = Report::default();
    let plan = request.read_envelope(&mut report);
    for (field, value, format) in
        [("runtimeId", &request.runtime_id, &RUNTIME_ID), ("platformRegion", &request.platform_region, &ID)]
    {
        if value.is_empty() {
            report.note(required(field, value, format));
        }
    }
    for (field, value, key) in [
        ("shootName", &request.shoot_name, "name"),
        ("secretBindingName", &request.secret_binding_name, "targetSecret"),
    ] {
        if !value.is_empty() && record[key] != *value {
            report.add(field, format_args!("must be left out, or be {} as the Provisioner has it", record[key]));
        }
    }
    if plan.is_some_and(|plan| !plan.runs_on(provider)) {
        report.add("plan", format_args!("must be a plan on {}, where the cluster runs", provider.label()));
    }
    let context = Context::read(&request.context, &mut report);
    let requested = read_parameters(&request.parameters, &mut report);
    let plan = report.finish_with(plan)?;

    let catalog = Catalog { config, plan, provider, platform_region: &request.platform_region };
    let administrators = Some(texts(&record[ADMINISTRATORS])).filter(|known| !known.is_empty());
    let parameters = Parameters {
        name: requested.name.or_else(|| Some(owned("name"))),
        administrators: administrators.or(requested.administrators),
        ..parameters(&catalog, &record)
    };
    Ok(Instance {
        instance_id: request.instance_id.clone(),
        plan,
        provider,
        platform_region: request.platform_region.clone(),
        context,
        parameters,
        runtime_id: Some(request.runtime_id.clone()),
        shoot_name: owned("name"),
        secret_binding_name: owned("targetSecret"),
        region: owned("region"),
        zones: texts(&record[ZONES]),
        pool_zones: BTreeMap::new(),
    })
}

/// The two parameters that the cluster cannot tell.
fn read_parameters(raw: &str, report: &mut Report) -> Parameters {
    let members = report.note(Json::members_of("parameters", raw, MAX_PARAMETERS_BYTES)).unwrap_or_default();
    let as_text = |json: &Json| if let Json::Text(text) = json { Some(text.clone()) } else { None };
    let name = member(&members, "name").map(|name| as_text(name).filter(|name| (CLUSTER_NAME.accepts)(name)));
    if name == Some(None) {
        report.add("name", format_args!("must be {}", CLUSTER_NAME.wording));
    }
    let administrators = member(&members, ADMINISTRATORS).map(|given| match given {
        Json::List(names) => names.iter().map(as_text).collect(),
        _ => None,
    });
    if administrators == Some(None) {
        report.add(ADMINISTRATORS, "must be an array of strings");
    }
    Parameters { name: name.flatten(), administrators: administrators.flatten(), ..Parameters::default() }
}

/// The parameters that would order this cluster again.
fn parameters(catalog: &Catalog<'_>, record: &Value) -> Parameters {
    let owned = |key: &str| text(&record[key]).map(str::to_owned);
    let is_trial = catalog.plan.tier() == Tier::Trial;
    // What the volume has beyond today's base size is kept as an extra, so that no later change of machine shrinks it.
    let base_size = owned("machineType").and_then(|machine| catalog.base_volume_size(&machine, "machineType").ok());
    let extra_size = count(&record["volumeSizeGB"]).zip(base_size).map(|(size, base)| size.saturating_sub(base));
    let oidc = OidcEntry::deserialize(Part::Oidc.build(record)).ok();
    Parameters {
        region: owned("region").filter(|_| !is_trial),
        provider: is_trial.then(|| catalog.provider.label().to_owned()),
        machine_type: owned("machineType"),
        auto_scaler_min: count(&record["autoScalerMin"]),
        auto_scaler_max: count(&record["autoScalerMax"]),
        max_surge: count(&record["maxSurge"]),
        max_unavailable: count(&record["maxUnavailable"]),
        additional_volume_size_gi: extra_size.filter(|extra| *extra > 0),
        oidc: oidc.map(Oidc::Object),
        networking: owned("workerCidr").map(|nodes| Networking {
            nodes,
            pods: owned("podsCidr"),
            services: owned("servicesCidr"),
            dual_stack: None,
        }),
        ..Parameters::default()
    }
}
