//! What the Provisioner cannot express, and must therefore not be promised while it drives.

use serde_json::Value;

use crate::catalog::Catalog;
use crate::report::Report;
use crate::rules::POOLS;
use crate::{Config, Instance, Provider, Rejection};

/// A parameter by its path, whether a value turns its feature on, and the values that do not.
type Feature = (&'static str, fn(&Value) -> bool, &'static str);

const FEATURES: [Feature; 11] = [
    (POOLS, has_items, "empty"),
    ("oidc.list", Value::is_array, "left out"),
    ("oidc.groupsPrefix", is_set, "empty or -"),
    ("oidc.requiredClaims", |claims| is_set(&claims[0]), "empty"),
    ("oidc.encodedJwksArray", is_set, "empty or -"),
    ("accessControlList.allowedCIDRs", has_items, "empty"),
    ("gvisor.enabled", is_true, "false"),
    ("ingressFiltering", is_true, "false"),
    ("networking.dualStack", is_true, "false"),
    ("colocateControlPlane", is_true, "false"),
    ("auditLogAccess", is_true, "false"),
];

const REASON: &str = "while the Provisioner drives this runtime, since it cannot express";

fn has_items(value: &Value) -> bool {
    value.get(0).is_some()
}

fn is_set(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty() && text != "-")
}

fn is_true(value: &Value) -> bool {
    *value == true
}

/// Rejects a stored instance that uses what the Provisioner cannot express.
pub fn check_for_provisioner(_config: &Config, instance: &Instance) -> Result<(), Rejection> {
    let mut report = Report::default();
    check_new(instance.provider, &serde_json::json!(instance.parameters), &mut report);
    report.finish()
}

/// The Provisioner gives an OpenStack node no volume of its own.
pub(crate) fn has_volume(provider: Provider) -> bool {
    provider != Provider::OpenStack
}

/// A new runtime may have a larger volume, since the Provisioner is told the size once.
pub(crate) fn check_new(provider: Provider, given: &Value, report: &mut Report) {
    if !provider.facts().is_known_to_provisioner {
        report.add("plan", format_args!("must be on another cloud {REASON} {}", provider.label()));
    }
    if !has_volume(provider) && given["additionalVolumeSizeGi"].as_i64().is_some_and(|extra| extra > 0) {
        report.add("additionalVolumeSizeGi", format_args!("must be 0 {REASON} a volume on this cloud"));
    }
    check_features(given, report);
}

pub(crate) fn check_update(catalog: &Catalog<'_>, instance: &Instance, given: &Value, report: &mut Report) {
    let extra = instance.parameters.additional_volume_size_gi.unwrap_or(0);
    if given["additionalVolumeSizeGi"].as_i64().is_some_and(|new| new != i64::from(extra)) {
        report.add("additionalVolumeSizeGi", format_args!("must stay {extra} {REASON} a volume resize"));
    }
    let size = |machine: Option<&str>| catalog.base_volume_size(&catalog.resolve(machine?), "machineType").ok();
    let old = instance.parameters.machine_type.as_deref().or(Catalog::of(catalog.config, instance).default_machine());
    if let Some((old, new)) = size(old).zip(size(given["machineType"].as_str()))
        && old != new
        && has_volume(catalog.provider)
    {
        report.add("machineType", format_args!("must be a type with a {old} GiB volume {REASON} a volume resize"));
    }
    check_features(given, report);
}

fn check_features(given: &Value, report: &mut Report) {
    for (path, is_on, off) in FEATURES {
        if is_on(path.split('.').fold(given, |value, key| &value[key])) {
            report.add(path, format_args!("must be {off} {REASON} this"));
        }
    }
}
