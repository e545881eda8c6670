//! What one plan offers on one cloud in one platform region.

use crate::config::{PlanConfig, ProviderConfig};
use crate::plan::Tier;
use crate::provider::Evaluation;
use crate::{Config, Instance, Plan, Provider, Rejection};

const DEFAULT_VOLUME_SIZE: i32 = 80;

#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub config: &'a Config,
    pub plan: Plan,
    pub provider: Provider,
    pub platform_region: &'a str,
}

/// How many nodes a plan's pools may have.
pub(crate) struct Scale {
    /// The lowest bound that the main pool may have, and the default of its minimum.
    pub fewest: i32,
    pub most: i32,
    pub default_maximum: i32,
}

impl<'a> Catalog<'a> {
    /// The catalog before any parameter is known. A trial may still choose another cloud. `None` if the platform
    /// region puts `free` on a cloud that it does not run on.
    pub fn new(config: &'a Config, plan: Plan, platform_region: &'a str) -> Option<Self> {
        let provider = match plan.tier() {
            Tier::Standard | Tier::Lite => plan.provider(),
            Tier::Trial => Some(config.default_trial_provider),
            Tier::Free => Provider::of_platform(platform_region),
        };
        provider.filter(|cloud| plan.runs_on(*cloud)).map(|provider| Self { config, plan, provider, platform_region })
    }

    pub fn of(config: &'a Config, instance: &'a Instance) -> Self {
        Self { config, plan: instance.plan, provider: instance.provider, platform_region: &instance.platform_region }
    }

    pub fn offer(&self) -> &'a PlanConfig {
        self.config.plan(self.plan)
    }

    pub fn cloud(&self) -> &'a ProviderConfig {
        self.config.provider(self.provider)
    }

    /// `None` on a paid plan.
    pub fn evaluation(&self) -> Option<&'static Evaluation> {
        self.provider.facts().evaluation.as_ref().filter(|_| !self.plan.is_paid())
    }

    pub fn regions(&self) -> &'a [String] {
        // `free` borrows the list of the plan that is named after its cloud.
        let lender = (self.plan.tier() == Tier::Free).then(|| Plan::find(self.provider.type_name())).flatten();
        let regions = &self.config.plan(lender.unwrap_or(self.plan)).regions;
        regions.get(self.platform_region).or_else(|| regions.get("default")).map_or(&[], Vec::as_slice)
    }

    /// Why a paid plan cannot be had here, if it cannot.
    pub fn shortfall(&self) -> Option<String> {
        let Self { plan, platform_region, .. } = self;
        if !plan.is_paid() {
            None
        } else if self.regions().is_empty() {
            Some(format!("{plan} has no regions in the platform region {platform_region:.63?}"))
        } else {
            self.offer().regular_machines.is_empty().then(|| format!("{plan} has no regularMachines"))
        }
    }

    pub fn default_machine(&self) -> Option<&'a str> {
        match self.evaluation() {
            Some(evaluation) if self.config.use_smaller_machine_types => Some(evaluation.smaller_machine),
            Some(evaluation) => Some(evaluation.machine),
            None => self.offer().regular_machines.first().map(String::as_str),
        }
    }

    /// The main pool's machine type, before aliases are resolved.
    pub fn main_machine<'b>(&self, requested: Option<&'b str>) -> Result<&'b str, Rejection>
    where
        'a: 'b,
    {
        let gap =
            || Rejection::Gap(format!("plans.{}.regularMachines is empty, so machineType has no default", self.plan));
        requested.or(self.default_machine()).ok_or_else(gap)
    }

    pub fn resolve(&self, machine: &str) -> String {
        self.cloud().aliases.resolve(machine)
    }

    pub fn wanted_zones(&self) -> usize {
        if self.plan.tier() == Tier::Standard && self.config.multi_zone_cluster { 3 } else { 1 }
    }

    pub fn scale(&self) -> Scale {
        match self.plan.tier() {
            Tier::Standard => Scale { fewest: 3, most: 300, default_maximum: self.provider.facts().default_maximum },
            Tier::Lite => Scale { fewest: 2, most: 40, default_maximum: 10 },
            Tier::Trial | Tier::Free => Scale { fewest: 1, most: 1, default_maximum: 1 },
        }
    }

    pub fn purpose(&self) -> &'a str {
        if self.plan.is_paid() { &self.config.default_shoot_purpose } else { "evaluation" }
    }

    pub fn failure_tolerance(&self) -> Option<&'a str> {
        self.config.control_plane_failure_tolerance.as_deref().filter(|_| self.plan.tier() == Tier::Standard)
    }

    pub fn volume_type(&self) -> Option<&'static str> {
        self.evaluation().map(|evaluation| evaluation.volume_type).or(self.provider.facts().volume_type)
    }

    /// In GiB. `field` is the parameter that chose the machine type.
    pub fn base_volume_size(&self, resolved_machine: &str, field: &str) -> Result<i32, Rejection> {
        let Some(sizes) = &self.config.volume_sizes else {
            return Ok(self.offer().volume_size_gb.unwrap_or(DEFAULT_VOLUME_SIZE));
        };
        let size = sizes.get(&self.provider).and_then(|sizes| sizes.get(&resolved_machine.to_lowercase()));
        size.copied().filter(|size| *size > 0).ok_or_else(|| {
            let provider = self.provider.type_name();
            Rejection::Gap(format!(
                "{field}: volumeSizes.{provider} has no size for the machine type {resolved_machine}"
            ))
        })
    }
}
