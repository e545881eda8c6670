//! The service plans.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::provider::Provider::{self, Alicloud, Aws, Azure, Gcp, Gdch, OpenStack};

/// The id of the broker's service, `kymaruntime`.
pub const SERVICE_ID: &str = "47c9dcbf-ff30-448e-ab36-d3bad66ba281";

/// A service plan. It is stored by name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Plan(usize);

/// The size and price class of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    Standard,
    Lite,
    Trial,
    Free,
}

struct PlanFacts {
    name: &'static str,
    id: &'static str,
    /// `None` where the request decides.
    provider: Option<Provider>,
    tier: Tier,
}

const fn row(name: &'static str, id: &'static str, provider: Option<Provider>, tier: Tier) -> PlanFacts {
    PlanFacts { name, id, provider, tier }
}

const PLANS: [PlanFacts; 14] = [
    row("aws", "361c511f-f939-4621-b228-d0fb79a1fe15", Some(Aws), Tier::Standard),
    row("preview", "5cb3d976-b85c-42ea-a636-79cadda109a9", Some(Aws), Tier::Standard),
    row("build-runtime-aws", "6aae0ff3-89f7-4f12-86de-51466145422e", Some(Aws), Tier::Standard),
    row("azure", "4deee563-e5ec-4731-b9b1-53b42d855f0c", Some(Azure), Tier::Standard),
    row("build-runtime-azure", "499244b4-1bef-48c9-be68-495269899f8e", Some(Azure), Tier::Standard),
    row("azure_lite", "8cb22518-aa26-44c5-91a0-e669ec9bf443", Some(Azure), Tier::Lite),
    row("gcp", "ca6e5357-707f-4565-bbbd-b3ab732597c6", Some(Gcp), Tier::Standard),
    row("build-runtime-gcp", "a310cd6b-6452-45a0-935d-d24ab53f9eba", Some(Gcp), Tier::Standard),
    row("sap-converged-cloud", "03b812ac-c991-4528-b5bd-08b303523a63", Some(OpenStack), Tier::Standard),
    row("alicloud", "9f2c3b4d-5e6f-7a8b-9c0d-1e2f3a4b5c6d", Some(Alicloud), Tier::Standard),
    row("build-runtime-alicloud", "72efa867-7b54-4d59-8df7-68f4759ff271", Some(Alicloud), Tier::Standard),
    row("gdch", "024e11fb-40df-4753-a992-24d136e2d15c", Some(Gdch), Tier::Standard),
    row("trial", "7d55d31d-35ae-4438-bf13-6ffdfa107d9f", None, Tier::Trial),
    row("free", "b1a5764e-2ea1-4f95-94c0-2b4538b37b55", None, Tier::Free),
];

impl Plan {
    /// Every plan.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..PLANS.len()).map(Self)
    }

    /// The plan with this name or id.
    pub fn find(name_or_id: &str) -> Option<Self> {
        Self::all().find(|plan| plan.name() == name_or_id || plan.id() == name_or_id)
    }

    /// Its name, such as `azure_lite`.
    pub fn name(self) -> &'static str {
        PLANS[self.0].name
    }

    /// Its id in the broker's catalog.
    pub fn id(self) -> &'static str {
        PLANS[self.0].id
    }

    /// Its cloud, or `None` where the request decides.
    pub fn provider(self) -> Option<Provider> {
        PLANS[self.0].provider
    }

    /// Whether it is neither `trial` nor `free`.
    pub fn is_paid(self) -> bool {
        matches!(self.tier(), Tier::Standard | Tier::Lite)
    }

    /// Whether `active: false` suspends its instances.
    pub fn can_suspend(self) -> bool {
        self.tier() == Tier::Trial
    }

    /// Whether its instances can expire.
    pub fn can_expire(self) -> bool {
        !self.is_paid()
    }

    pub(crate) fn tier(self) -> Tier {
        PLANS[self.0].tier
    }

    pub(crate) fn runs_on(self, provider: Provider) -> bool {
        let evaluation = provider.facts().evaluation.as_ref();
        match self.tier() {
            Tier::Standard | Tier::Lite => self.provider() == Some(provider),
            Tier::Trial => evaluation.is_some(),
            Tier::Free => evaluation.is_some_and(|evaluation| evaluation.hosts_free),
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::find(&name).ok_or_else(|| de::Error::custom(format_args!("unknown plan {name:?}")))
    }
}
