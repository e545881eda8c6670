//! Writes an update into the live Runtime, and touches nothing that the update does not own.

use std::collections::HashMap;

use serde_json::Value;

use super::{additional_workers, main_worker};
use crate::catalog::Catalog;
use crate::edit::{put, set, slot};
use crate::render::{GLOBAL_ACCOUNT_LABEL, PLAN_ID_LABEL, PLAN_NAME_LABEL};
use crate::{Driver, Instance, Parameters, Pool, Rejection, legacy, oidc, worker};

const API_SERVER: [&str; 4] = ["spec", "shoot", "kubernetes", "kubeAPIServer"];

pub(super) struct Change<'a> {
    /// Of the new plan.
    pub catalog: Catalog<'a>,
    pub old: &'a Instance,
    pub new: &'a Instance,
    pub given: &'a Parameters,
    pub driver: Driver,
}

impl Change<'_> {
    pub fn apply(&self, mut runtime: Value) -> Result<Value, Rejection> {
        if !main_worker(&runtime).is_object() {
            return Err(Rejection::Gap("the Runtime has no main pool in spec.shoot.provider.workers".to_owned()));
        }
        if let Some(pools) = &self.given.additional_worker_node_pools {
            let workers = self.pools(pools, &runtime)?;
            set(&mut runtime, &["spec", "shoot", "provider", "additionalWorkers"], workers);
        }
        let provider = slot(&mut runtime, &["spec", "shoot", "provider"]);
        self.main_pool(&mut provider["workers"][0])?;
        for key in ["workers", "additionalWorkers"] {
            for worker in provider.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
                worker::set_max_pods(self.catalog.config, &self.new.context, worker);
            }
        }
        self.labels(&mut runtime);
        self.api_server(&mut runtime);
        self.security(&mut runtime);
        Ok(runtime)
    }

    /// `worker` is the live main pool, or null.
    pub fn changes_machine(&self, worker: &Value) -> bool {
        let stored = self.old.parameters.machine_type.as_deref();
        let current = stored.or(Catalog::of(self.catalog.config, self.old).default_machine());
        self.given
            .machine_type
            .as_deref()
            .is_some_and(|new| !self.is_same_machine(current.unwrap_or_default(), new, worker))
    }

    /// Names are compared as requested, so that a repointed alias does not replace every node. Neither does another name
    /// for the machine that runs.
    fn is_same_machine(&self, old: &str, new: &str, worker: &Value) -> bool {
        old == new || worker["machine"]["type"] == self.catalog.resolve(new)
    }

    fn main_pool(&self, worker: &mut Value) -> Result<(), Rejection> {
        let requested = self.new.parameters.machine_type.as_deref();
        let changes_machine = self.changes_machine(worker);
        if changes_machine {
            set(worker, &["machine", "type"], self.catalog.resolve(self.catalog.main_machine(requested)?));
        }
        let [old_extra, extra] =
            [self.old, self.new].map(|state| state.parameters.additional_volume_size_gi.unwrap_or(0));
        // The Provisioner leaves the volume as it is, and the Runtime must tell the truth.
        if (changes_machine || extra != old_extra) && self.driver == Driver::Kim {
            let machine = match worker["machine"]["type"].as_str() {
                Some(machine) => machine.to_owned(),
                None => self.catalog.resolve(self.catalog.main_machine(requested)?),
            };
            let size = self.catalog.base_volume_size(&machine, "machineType")?.saturating_add(extra);
            set(worker, &["volume", "size"], format!("{size}Gi"));
        }
        for (key, count) in [("minimum", self.given.auto_scaler_min), ("maximum", self.given.auto_scaler_max)] {
            if let Some(count) = count {
                set(worker, &[key], count);
            }
        }
        worker::set_rollout(worker, self.given.max_surge, self.given.max_unavailable);
        if let Some(gvisor) = self.given.gvisor {
            worker::set_gvisor(worker, gvisor.enabled);
        }
        Ok(())
    }

    fn pools(&self, pools: &[Pool], runtime: &Value) -> Result<Value, Rejection> {
        let live: HashMap<&str, &Value> = additional_workers(runtime).collect();
        let stored: HashMap<&str, &Pool> =
            self.old.parameters.pools().iter().map(|pool| (pool.name.as_str(), pool)).collect();
        let build = |pool: &Pool| {
            let Some(mut worker) = live.get(pool.name.as_str()).map(|worker| (*worker).clone()) else {
                return worker::additional(&self.catalog, self.new, pool);
            };
            let has_same_hardware = stored.get(pool.name.as_str()).is_some_and(|stored| {
                self.is_same_machine(&stored.machine_type, &pool.machine_type, &worker)
                    && stored.additional_volume_size_gi == pool.additional_volume_size_gi
            });
            if !has_same_hardware {
                worker::set_hardware(&self.catalog, &mut worker, pool)?;
            }
            worker::set_settings(&mut worker, pool);
            Ok(worker)
        };
        pools.iter().map(build).collect()
    }

    fn labels(&self, runtime: &mut Value) {
        let mut label = |key: &str, value: &str| set(runtime, &["metadata", "labels", key], value);
        if self.new.plan != self.old.plan {
            label(PLAN_ID_LABEL, self.new.plan.id());
            label(PLAN_NAME_LABEL, self.new.plan.name());
        }
        if self.new.context.globalaccount_id != self.old.context.globalaccount_id {
            label(GLOBAL_ACCOUNT_LABEL, &self.new.context.globalaccount_id);
        }
    }

    fn api_server(&self, runtime: &mut Value) {
        if let Some(given) = self.given.oidc.as_ref().filter(|given| !given.is_blank()) {
            let api_server = slot(runtime, &API_SERVER);
            let old_entries = api_server["additionalOidcConfig"].clone();
            oidc::apply(&self.catalog.config.oidc_defaults, given, slot(api_server, &["additionalOidcConfig"]));
            if self.driver == Driver::Provisioner {
                oidc::mirror(api_server);
            } else if api_server["additionalOidcConfig"] != old_entries {
                legacy::withdraw_old_issuer(runtime, &old_entries);
            }
        }
        let acl = [&API_SERVER[..], &["acl"]].concat();
        match self.given.access_control_list.as_ref().map(|list| list.allowed_cidrs.as_slice()) {
            Some([]) => put(runtime, &acl, None::<Value>),
            Some(ranges) => set(slot(runtime, &acl), &["allowedCIDRs"], ranges),
            None => {}
        }
    }

    fn security(&self, runtime: &mut Value) {
        if self.given.audit_log_access == Some(true) {
            set(runtime, &["spec", "auditLogAccessEnabled"], true);
        }
        let security = slot(runtime, &["spec", "security"]);
        if let Some(administrators) = self.given.administrators.as_deref().filter(|given| !given.is_empty()) {
            set(security, &["administrators"], administrators);
        }
        let is_internal = !self.new.context.is_external();
        set(security, &["networking", "filter", "egress", "enabled"], is_internal);
        if let Some(is_on) = self.given.ingress_filtering.filter(|_| is_internal) {
            set(security, &["networking", "filter", "ingress", "enabled"], is_on);
        }
    }
}
