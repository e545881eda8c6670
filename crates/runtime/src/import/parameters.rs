//! The parameters that would order a Runtime again.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{lacks, required, zones};
use crate::catalog::Catalog;
use crate::plan::Tier;
use crate::rules::POOLS;
use crate::update::{additional_workers, main_worker};
use crate::{Gvisor, Oidc, Parameters, Pool, Rejection, oidc};

const EXTRA_VOLUME: &str = "additionalVolumeSizeGi";

pub(super) struct Derivation<'a> {
    pub catalog: Catalog<'a>,
    pub runtime: &'a Value,
    /// The parameters of the original order, or null.
    pub ordered: &'a Value,
    pub notes: Vec<String>,
}

impl Derivation<'_> {
    pub fn parameters(&mut self) -> Result<Parameters, Rejection> {
        let (spec, main) = (&self.runtime["spec"], main_worker(self.runtime));
        let (shoot, security) = (&spec["shoot"], &spec["security"]);
        let administrators = read::<Vec<String>>(&security["administrators"]).filter(|names| !names.is_empty());
        let is_trial = self.catalog.plan.tier() == Tier::Trial;
        let parameters = Parameters {
            name: self.name(),
            region: read(&shoot["region"]).filter(|_| !is_trial),
            provider: is_trial.then(|| self.catalog.provider.label().to_owned()),
            administrators: Some(administrators.ok_or_else(|| lacks("spec.security.administrators"))?),
            oidc: self.oidc(),
            networking: read(&shoot["networking"]),
            colocate_control_plane: read(&shoot["enforceSeedLocation"]),
            ingress_filtering: read(&security["networking"]["filter"]["ingress"]["enabled"]),
            access_control_list: read(&shoot["kubernetes"]["kubeAPIServer"]["acl"]),
            audit_log_access: read(&spec["auditLogAccessEnabled"]),
            max_surge: read(&main["maxSurge"]),
            max_unavailable: read(&main["maxUnavailable"]),
            gvisor: Some(gvisor(main)),
            ..Parameters::default()
        };
        self.note_other_issuer();
        // The owner of an unpaid plan chose no size, so an unsuspension gets that day's default.
        if !self.catalog.plan.is_paid() {
            return Ok(parameters);
        }
        let pools = additional_workers(self.runtime).map(|(name, worker)| self.pool(name, worker));
        let pools = pools.collect::<Result<_, _>>()?;
        Ok(Parameters {
            machine_type: Some(self.machine_type(main, self.ordered)?),
            auto_scaler_min: read(&main["minimum"]),
            auto_scaler_max: read(&main["maximum"]),
            additional_volume_size_gi: Some(self.extra_volume(main, self.ordered)),
            additional_worker_node_pools: Some(pools),
            ..parameters
        })
    }

    fn name(&mut self) -> Option<String> {
        read(&self.ordered["name"]).or_else(|| {
            self.notes.push("name: is unknown without the order, so the shoot's name stands in".into());
            read(&self.runtime["spec"]["shoot"]["name"])
        })
    }

    /// One provider is taken for the bare form unless the order has a list, since that form can still become a list.
    fn oidc(&self) -> Option<Oidc> {
        let entries =
            self.runtime["spec"]["shoot"]["kubernetes"]["kubeAPIServer"]["additionalOidcConfig"].as_array()?;
        let list = Vec::from_iter(entries.iter().map(oidc::entry_of));
        match &list[..] {
            _ if self.ordered["oidc"].get("list").is_some() => Some(Oidc::List { list }),
            [only] if *only == self.catalog.config.oidc_defaults => None,
            [only] => Some(Oidc::Object(only.clone())),
            _ => Some(Oidc::List { list }),
        }
    }

    /// It may be the operator's, or one that the owner has given up. Only a person can tell.
    fn note_other_issuer(&mut self) {
        let api_server = &self.runtime["spec"]["shoot"]["kubernetes"]["kubeAPIServer"];
        let (issuer, entries) = (&api_server["oidcConfig"]["issuerURL"], api_server["additionalOidcConfig"].as_array());
        if issuer.is_string() && !entries.into_iter().flatten().any(|entry| entry["issuerURL"] == *issuer) {
            self.notes
                .push(format!("oidc: the Runtime's oidcConfig also trusts {issuer}; remove it unless that is meant"));
        }
    }

    fn pool(&mut self, name: &str, worker: &Value) -> Result<Pool, Rejection> {
        let mut ordered_pools = self.ordered[POOLS].as_array().into_iter().flatten();
        let ordered = ordered_pools.find(|pool| pool["name"] == name).unwrap_or(&Value::Null);
        // A pool with `haZones` has one zone if its cluster has no more.
        let had_no_choice = zones(main_worker(self.runtime)).len() == 1 && ordered["haZones"] == true;
        // An update that leaves a pool's extra volume out removes it, and where none is offered, every update does.
        let offers_extra = self.catalog.config.additional_volume_plans.contains(&self.catalog.plan);
        Ok(Pool {
            name: name.to_owned(),
            machine_type: self.machine_type(worker, ordered)?,
            ha_zones: self.catalog.plan.tier() == Tier::Standard && (zones(worker).len() > 1 || had_no_choice),
            auto_scaler_min: read(&worker["minimum"]).unwrap_or_default(),
            auto_scaler_max: read(&worker["maximum"]).unwrap_or_default(),
            labels: read(&worker["labels"]).unwrap_or_default(),
            annotations: read(&worker["annotations"]).unwrap_or_default(),
            taints: read(&worker["taints"]).unwrap_or_default(),
            gvisor: gvisor(worker),
            additional_volume_size_gi: if offers_extra { self.extra_volume(worker, ordered) } else { 0 },
        })
    }

    /// The name under which an update would ask for the machine that runs, which may be an alias.
    fn machine_type(&mut self, worker: &Value, ordered: &Value) -> Result<String, Rejection> {
        let (catalog, pool) = (self.catalog, worker["name"].as_str().unwrap_or_default());
        let live = required(&worker["machine"]["type"], &format!("machine type in the pool {pool}"))?;
        let gives_live = |name: &&str| catalog.resolve(name) == live;
        let was_live = |name: &&str| catalog.cloud().aliases.may_have_given(name, &live);
        let offered = catalog.offer().regular_machines.iter().chain(&catalog.offer().additional_machines);
        let offered = Vec::from_iter(offered.map(String::as_str));

        let of_order = ordered["machineType"].as_str().filter(|name| gives_live(name) || was_live(name));
        let name = of_order.or(offered.iter().copied().find(gives_live)).unwrap_or(&live);
        if let Some(alias) = offered.iter().find(|alias| was_live(alias) && !gives_live(alias) && of_order.is_none()) {
            self.notes
                .push(format!("machineType of {pool}: is taken to be {name}, so {alias} would replace its nodes"));
        }
        Ok(name.to_owned())
    }

    /// The base size may have changed since the order, and restating the order must resize nothing. Without one, what a
    /// volume has beyond today's base size is kept as an extra, so that no change of machine shrinks it.
    fn extra_volume(&mut self, worker: &Value, ordered: &Value) -> i32 {
        let size = worker["volume"]["size"].as_str().and_then(|size| size.strip_suffix("Gi")?.parse::<i32>().ok());
        let machine = worker["machine"]["type"].as_str().unwrap_or_default();
        let base = self.catalog.base_volume_size(machine, "machineType").ok();
        let above_base = size.zip(base).map_or(0, |(size, base)| size.saturating_sub(base).max(0));
        let of_order = ordered.is_object().then(|| read(&ordered[EXTRA_VOLUME]).unwrap_or(0));
        let extra = of_order.unwrap_or(above_base);
        if of_order.unwrap_or(0) != above_base {
            let pool = worker["name"].as_str().unwrap_or_default();
            self.notes
                .push(format!("{EXTRA_VOLUME} of {pool}: is taken to be {extra}; another value resizes the volume"));
        }
        extra
    }
}

fn gvisor(worker: &Value) -> Gvisor {
    let mut sandboxes = worker["cri"]["containerRuntimes"].as_array().into_iter().flatten();
    Gvisor { enabled: sandboxes.any(|sandbox| sandbox["type"] == "gvisor") }
}

/// `None` for a value that is absent, or that no parameter could give, such as a percentage for `maxSurge`.
fn read<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}
