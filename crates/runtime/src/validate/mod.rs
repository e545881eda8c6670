//! The rules that compare a parameter with another, with the account, or with the runtime as it is.
//!
//! They read what [`crate::rules::check`] returns, where null marks a value that is already reported. Nothing is
//! concluded from such a value, so that one mistake is never blamed on a second field.

mod machines;
mod networking;
mod pools;

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::Catalog;
use crate::report::{Path, Report, listing};
use crate::rules::POOLS;
use crate::{Context, DiscoveredZones, Oidc, Parameters};

pub(crate) struct Relations<'a> {
    pub catalog: Catalog<'a>,
    /// The global account is empty if it is at fault.
    pub context: &'a Context,
    /// `None` if it is at fault.
    pub region: Option<&'a str>,
    /// `None` if it is at fault.
    pub discovered: Option<&'a DiscoveredZones>,
    /// `None` on provisioning.
    pub stored: Option<&'a Parameters>,
    /// The main pool's minimum and maximum where the request has none.
    pub bounds: (i64, i64),
}

/// The typed form of checked parameters, or `None` if one of them was at fault.
pub(crate) fn typed(given: &Value) -> Option<Parameters> {
    Parameters::deserialize(given).ok()
}

impl Relations<'_> {
    pub fn check(&self, given: &Value, report: &mut Report) {
        self.check_main_machine(given, report);
        self.check_bounds(given, report);
        self.check_gvisor(given, &Path::Root, report);
        self.check_pools(given[POOLS].as_array().map_or(&[], Vec::as_slice), report);
        networking::check(self.catalog.provider, &given["networking"], report);
        self.check_colocation(given, report);
        if given["ingressFiltering"] == true && self.context.is_external() {
            report.add("ingressFiltering", "must be false for an account with a CUSTOMER, PARTNER or TRIAL licence");
        }
        if let Some(stored) = self.stored {
            check_irreversible(given, stored, report);
        }
    }

    fn check_bounds(&self, given: &Value, report: &mut Report) {
        let bound = |key: &str, current: i64| given.get(key).map_or(Some(current), Value::as_i64);
        let bounds = bound("autoScalerMin", self.bounds.0).zip(bound("autoScalerMax", self.bounds.1));
        let Some((minimum, maximum)) = bounds.filter(|(minimum, maximum)| minimum > maximum) else { return };
        if given.get("autoScalerMin").is_some() {
            report.add("autoScalerMin", format_args!("must be at most the maximum, which is {maximum}"));
        } else if given.get("autoScalerMax").is_some() {
            report.add("autoScalerMax", format_args!("must be at least the minimum, which is {minimum}"));
        }
    }

    /// `owner` is the parameters or one pool.
    fn check_gvisor(&self, owner: &Value, path: &Path<'_>, report: &mut Report) {
        let account = &self.context.globalaccount_id;
        if owner["gvisor"]["enabled"] == true
            && !account.is_empty()
            && !self.catalog.config.gvisor_accounts.contains(account)
        {
            report
                .add(path.key("gvisor").key("enabled"), "must be false, since this global account may not use gVisor");
        }
    }

    fn check_colocation(&self, given: &Value, report: &mut Report) {
        let seeds = self.catalog.config.seed_regions.get(&self.catalog.provider).map_or(&[][..], Vec::as_slice);
        if given["colocateControlPlane"] == true
            && let Some(region) = given["region"].as_str()
            && !seeds.iter().any(|seed| seed == region)
        {
            let usable = listing(self.catalog.regions().iter().filter(|region| seeds.contains(region)));
            report.add("colocateControlPlane", format_args!("must be false in {region}; it may be true in: {usable}"));
        }
    }
}

fn check_irreversible(given: &Value, stored: &Parameters, report: &mut Report) {
    if given["auditLogAccess"] == false && stored.audit_log_access == Some(true) {
        report.add("auditLogAccess", "must stay true once it has been turned on");
    }
    let is_object_form = given["oidc"].as_object().is_some_and(|oidc| !oidc.is_empty() && !oidc.contains_key("list"));
    if is_object_form && matches!(stored.oidc, Some(Oidc::List { .. })) {
        report.add("oidc", "must have the form {\"list\": [...]}, since the instance already uses it");
    }
}
