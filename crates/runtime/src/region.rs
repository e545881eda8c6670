//! The region that a runtime gets, which the platform region can decide over the request's head.

use crate::catalog::Catalog;
use crate::plan::Tier;
use crate::provider::TRIAL_AREAS;

const EU_ACCESS: [&str; 4] = ["cf-eu11", "cf-ch20", "cf-eu01", "cf-eu02"];

pub(crate) fn has_eu_access(platform_region: &str) -> bool {
    EU_ACCESS.contains(&platform_region)
}

/// `requested` is the `region` parameter. Only a trial gets a region without one.
pub(crate) fn choose<'a>(catalog: &Catalog<'_>, requested: Option<&'a str>) -> Option<&'a str> {
    let platform_region = catalog.platform_region;
    let pinned =
        catalog.provider.facts().pinned_region.filter(|(pin, _)| *pin == platform_region).map(|(_, region)| region);
    let under_eu_access = |region: Option<&'static str>| region.filter(|_| has_eu_access(platform_region));
    match catalog.evaluation() {
        None => pinned.or(requested),
        Some(free) if catalog.plan.tier() == Tier::Free => under_eu_access(free.free_eu_access_region).or(requested),
        Some(trial) => {
            let area = catalog.config.trial_regions_mapping.get(platform_region).map(String::as_str).or(requested);
            let by_area =
                TRIAL_AREAS.iter().position(|known| Some(*known) == area).map(|index| trial.trial_regions[index]);
            Some(
                under_eu_access(trial.trial_eu_access_region)
                    .or(pinned)
                    .or(by_area)
                    .unwrap_or(trial.default_trial_region),
            )
        }
    }
}
