//! The Runtime of a cluster that the Provisioner built.

use serde_json::{Value, json};

use super::fields::{NETWORK_TYPE, Part, text};
use super::{Live, View};
use crate::edit::{object, put, set, slot};
use crate::format::{ID, IPV4_CIDR};
use crate::report::Report;
use crate::request::required;
use crate::{API_VERSION, Config, DRIVER_LABEL, Driver, Instance, MAIN_POOL, Rejection, oidc, render};

/// The label of a Runtime that was made for an existing cluster.
pub const MIGRATOR_LABEL: &str = "operator.kyma-project.io/created-by-migrator";

/// The Runtime that describes a legacy cluster as it is, still driven by the Provisioner.
///
/// No gap is filled with a default of today's: each live value that is missing is a violation. Only the
/// administrators may be left out, in favour of the instance's.
pub fn migrate(config: &Config, instance: &Instance, view: &View, live: &Live) -> Result<Value, Rejection> {
    let record = view.complete_record(live)?;
    check_live(instance, &record, live)?;
    if instance.runtime_id.is_none() || record["name"] != instance.shoot_name {
        return Err(Rejection::Gap(format!(
            "the Provisioner's record is not that of the shoot {}",
            instance.shoot_name
        )));
    }
    let mut metadata = render::metadata(config, instance, Driver::Provisioner);
    set(&mut metadata, &["labels", DRIVER_LABEL], Driver::Provisioner.label_value());
    set(&mut metadata, &["labels", MIGRATOR_LABEL], "true");
    let spec = object([("shoot", shoot(instance, &record, live)), ("security", security(instance, &record))]);
    Ok(object([("apiVersion", API_VERSION.into()), ("kind", "Runtime".into()), ("metadata", metadata), ("spec", spec)]))
}

fn check_live(instance: &Instance, record: &Value, live: &Live) -> Result<(), Rejection> {
    let mut report = Report::default();
    // KIM derives EU access from it.
    report.note(required("platformRegion", &instance.platform_region, &ID));
    for (field, range) in [("live.podsCidr", &live.pods_cidr), ("live.servicesCidr", &live.services_cidr)] {
        report.note(required(field, range.as_deref().unwrap_or_default(), &IPV4_CIDR));
    }
    if live.egress_filter.is_none() {
        report.add("live.egressFilter", "is required: true or false");
    }
    let image = text(&record["machineImage"]).map(|_| ("live.machineImageVersion", &live.machine_image_version));
    for (field, version) in [("live.kubernetesVersion", &live.kubernetes_version)].into_iter().chain(image) {
        if !version.as_deref().is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit())) {
            report.add(field, "is required: the version that the cluster runs, starting with a digit");
        }
    }
    for (field, value) in [
        ("live.infrastructureConfig", &live.infrastructure_config),
        ("live.controlPlaneConfig", &live.control_plane_config),
    ] {
        if value.as_ref().is_some_and(|value| !value.is_object()) {
            report.add(field, "must be an object");
        }
    }
    report.finish()
}

fn shoot(instance: &Instance, record: &Value, live: &Live) -> Value {
    let mut shoot = Part::Shoot.build(record);
    set(&mut shoot, &["platformRegion"], instance.platform_region.as_str());
    set(&mut shoot, &["networking", "type"], NETWORK_TYPE);

    let provider = slot(&mut shoot, &["provider"]);
    set(provider, &["workers"], vec![worker(record)]);
    set(provider, &["additionalWorkers"], json!([]));
    put(provider, &["infrastructureConfig"], live.infrastructure_config.clone());
    put(provider, &["controlPlaneConfig"], live.control_plane_config.clone());

    // An empty list means no identity provider, where a missing one would get KIM's default.
    let entries: Value = Some(Part::Oidc.build(record)).into_iter().filter(Value::is_object).collect();
    let api_server = slot(&mut shoot, &["kubernetes", "kubeAPIServer"]);
    set(api_server, &["additionalOidcConfig"], entries);
    oidc::mirror(api_server);
    shoot
}

fn worker(record: &Value) -> Value {
    let mut worker = Part::Worker.build(record);
    set(&mut worker, &["name"], MAIN_POOL);
    // The CRD wants a name for every image.
    for key in ["name", "version"] {
        let value = slot(&mut worker, &["machine", "image", key]);
        *value = text(value).unwrap_or_default().into();
    }
    worker
}

fn security(instance: &Instance, record: &Value) -> Value {
    let mut security = Part::Security.build(record);
    set(&mut security, &["networking", "filter", "ingress", "enabled"], false);
    if security["administrators"].is_null() {
        set(&mut security, &["administrators"], instance.administrators());
    }
    security
}
