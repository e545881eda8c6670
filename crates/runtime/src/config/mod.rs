//! The operator's configuration.

mod alias;
mod migration;
mod plans;
pub(crate) mod providers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use self::migration::Switches;
pub use self::migration::{DnsProvider, ProvisionerConfig};
pub(crate) use self::plans::PlanConfig;
pub(crate) use self::providers::ProviderConfig;
use crate::document::{self, Node};
use crate::format::{DNS_LABEL, ISSUER_URL, LABEL_VALUE, SIGNING_ALGORITHMS};
use crate::provider::TRIAL_AREAS;
use crate::{ConfigError, OidcEntry, Plan, Provider};

/// A configuration under which every plan renders.
pub const EXAMPLE_CONFIG: &str = include_str!("../../samples/config.yaml");

/// Everything that the operator decides. `docs/runtime-configuration.md` describes each key.
#[derive(Clone, Debug)]
pub struct Config {
    /// Where the Runtimes are.
    pub namespace: String,
    /// How long operations may take.
    pub timeouts: Timeouts,
    /// `None` once the migration is over.
    pub provisioner: Option<ProvisionerConfig>,
    /// The platform region of a request that names none.
    pub default_request_region: String,
    pub(crate) kim: Switches,
    pub(crate) kubernetes_version: String,
    pub(crate) machine_image: String,
    pub(crate) machine_image_version: String,
    pub(crate) default_shoot_purpose: String,
    pub(crate) multi_zone_cluster: bool,
    pub(crate) control_plane_failure_tolerance: Option<String>,
    pub(crate) default_trial_provider: Provider,
    pub(crate) use_smaller_machine_types: bool,
    pub(crate) trial_regions_mapping: BTreeMap<String, String>,
    pub(crate) seed_regions: BTreeMap<Provider, Vec<String>>,
    /// The machine types are in lower case.
    pub(crate) volume_sizes: Option<BTreeMap<Provider, BTreeMap<String, i32>>>,
    pub(crate) enable_plans: Vec<Plan>,
    pub(crate) enable_plan_upgrades: bool,
    pub(crate) reject_unsupported_parameters: bool,
    pub(crate) ingress_filtering_plans: Vec<Plan>,
    pub(crate) acl_enabled_plans: Vec<Plan>,
    pub(crate) additional_volume_plans: Vec<Plan>,
    pub(crate) additional_volume_max_size: i32,
    pub(crate) gvisor_enabled: bool,
    pub(crate) audit_log_access: bool,
    pub(crate) gvisor_accounts: BTreeSet<String>,
    pub(crate) max_pods_accounts: BTreeSet<String>,
    pub(crate) open_shell_accounts: BTreeSet<String>,
    pub(crate) max_pods: i32,
    pub(crate) subaccount_movement_enabled: bool,
    pub(crate) oidc_defaults: OidcEntry,
    plans: BTreeMap<Plan, PlanConfig>,
    providers: BTreeMap<Provider, ProviderConfig>,
}

/// How long operations may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// For provisioning and unsuspension.
    pub create: Duration,
    /// For an update.
    pub update: Duration,
    /// For deprovisioning and suspension.
    pub delete: Duration,
    /// How long an unchanged status counts as stale after an update.
    pub settle: Duration,
}

impl Config {
    /// Reads JSON or YAML files. `plans` and `providers` are the broker's own, and replace the keys of those names.
    pub fn load(config: &[u8], plans: Option<&[u8]>, providers: Option<&[u8]>) -> Result<Self, ConfigError> {
        let parse = |key: &str, bytes: &[u8]| {
            document::parse(bytes).map_err(|error| ConfigError { key: key.to_owned(), problem: error.to_string() })
        };
        let config = parse("config", config)?;
        let plans = plans.map(|bytes| parse("plans", bytes)).transpose()?;
        let providers = providers.map(|bytes| parse("providers", bytes)).transpose()?;
        let config = read(
            &Node::new("", &config),
            plans.as_ref().map(|json| Node::new("plans", json)),
            providers.as_ref().map(|json| Node::new("providers", json)),
        )?;
        config.check_zones().map(|()| config)
    }

    /// Whether new instances of the plan may be ordered.
    pub fn is_enabled(&self, plan: Plan) -> bool {
        self.enable_plans.contains(&plan)
    }

    /// Calls to the Provisioner need `provisioner.shootDomain`, though rendering does not.
    pub fn check_shoot_domain(&self) -> Result<(), ConfigError> {
        match &self.provisioner {
            Some(provisioner) if provisioner.shoot_domain.is_empty() => Err(ConfigError {
                key: "provisioner.shootDomain".to_owned(),
                problem: "is required when provisioner.url is set".to_owned(),
            }),
            _ => Ok(()),
        }
    }

    pub(crate) fn plan(&self, plan: Plan) -> &PlanConfig {
        &self.plans[&plan]
    }

    pub(crate) fn provider(&self, provider: Provider) -> &ProviderConfig {
        &self.providers[&provider]
    }

    /// Trial regions are left to the request that needs them: no installation offers trials on every cloud.
    fn check_zones(&self) -> Result<(), ConfigError> {
        for (plan, provider) in Plan::all().filter_map(|plan| Some((plan, plan.provider()?))) {
            let cloud = self.provider(provider);
            let lacks_zones = |region: &&String| cloud.zones.get(*region).is_none_or(Vec::is_empty);
            if !cloud.zones_discovery
                && let Some(region) = self.plan(plan).regions.values().flatten().find(lacks_zones)
            {
                return Err(ConfigError {
                    key: format!("providers.{}.regions.{region}.zones", providers::key(provider)),
                    problem: format!("must list a zone, since plans.{plan}.regions offers this region"),
                });
            }
        }
        Ok(())
    }
}

fn read(root: &Node<'_>, plans: Option<Node<'_>>, providers: Option<Node<'_>>) -> Result<Config, ConfigError> {
    let mut keys = root.fields()?;
    let accounts = |node: Node<'_>| node.names().map(BTreeSet::from_iter);
    let trial_provider = |name: &str| Provider::find(name).filter(|cloud| cloud.facts().evaluation.is_some());
    let config = Config {
        namespace: keys
            .optional("namespace", |node| node.text_if(DNS_LABEL.wording, DNS_LABEL.accepts))?
            .unwrap_or_else(|| "kcp-system".to_owned()),
        timeouts: timeouts(&keys.node("timeouts"))?,
        provisioner: migration::provisioner(&keys.node("provisioner"))?,
        default_request_region: keys
            .optional("defaultRequestRegion", |node| node.text_if(LABEL_VALUE.wording, LABEL_VALUE.accepts))?
            .unwrap_or_else(|| "cf-eu10".to_owned()),
        kim: migration::switches(&keys.node("kim"))?,
        kubernetes_version: keys.required("kubernetesVersion", Node::filled)?,
        machine_image: keys.name("machineImage", "")?,
        machine_image_version: keys.name("machineImageVersion", "")?,
        default_shoot_purpose: keys
            .optional("defaultShootPurpose", Node::filled)?
            .unwrap_or_else(|| "development".to_owned()),
        multi_zone_cluster: keys.flag("multiZoneCluster", true)?,
        control_plane_failure_tolerance: keys
            .optional("controlPlaneFailureTolerance", |node| node.choice(&["node", "zone", ""]))?
            .filter(|tolerance| !tolerance.is_empty()),
        default_trial_provider: keys
            .optional("defaultTrialProvider", |node| node.parsed("one of AWS, Azure, GCP", trial_provider))?
            .unwrap_or(Provider::Azure),
        use_smaller_machine_types: keys.flag("useSmallerMachineTypes", false)?,
        trial_regions_mapping: trial_regions_mapping(keys.take("trialRegionsMapping"))?,
        seed_regions: providers::by_provider(&keys.node("seedRegions"), |regions| regions.names())?,
        volume_sizes: keys.optional("volumeSizes", |node| providers::by_provider(node, volume_sizes))?,
        enable_plans: plan_list(keys.take("enablePlans"), &["azure", "gcp", "azure_lite", "trial", "aws"])?,
        enable_plan_upgrades: keys.flag("enablePlanUpgrades", false)?,
        reject_unsupported_parameters: keys.flag("rejectUnsupportedParameters", false)?,
        ingress_filtering_plans: plan_list(keys.take("ingressFilteringPlans"), &["azure", "gcp", "aws"])?,
        acl_enabled_plans: plans::list(&keys.node("aclEnabledPlans"), Some("all"))?,
        additional_volume_plans: plan_list(keys.take("additionalVolumeSizeGiPlans"), &[])?,
        additional_volume_max_size: keys.optional("additionalVolumeSizeGiMaxSize", gibibytes)?.unwrap_or(100),
        gvisor_enabled: keys.flag("gvisorEnabled", false)?,
        audit_log_access: keys.flag("auditLogAccess", false)?,
        gvisor_accounts: accounts(keys.node("gvisorAccounts"))?,
        max_pods_accounts: accounts(keys.node("maxPodsAccounts"))?,
        open_shell_accounts: accounts(keys.node("openShellAccounts"))?,
        max_pods: keys.optional("maxPods", |node| node.integer(1..=i32::MAX))?.unwrap_or(200),
        subaccount_movement_enabled: keys.flag("subaccountMovementEnabled", false)?,
        oidc_defaults: oidc_defaults(&keys.node("oidcDefaults"))?,
        plans: plans::read(&plans.unwrap_or(keys.node("plans")))?,
        providers: providers::read(&providers.unwrap_or(keys.node("providers")))?,
    };
    keys.finish().map(|()| config)
}

fn plan_list(node: Option<Node<'_>>, default: &[&str]) -> Result<Vec<Plan>, ConfigError> {
    match node {
        Some(node) => plans::list(&node, None),
        None => Ok(Plan::all().filter(|plan| default.contains(&plan.name())).collect()),
    }
}

fn trial_regions_mapping(node: Option<Node<'_>>) -> Result<BTreeMap<String, String>, ConfigError> {
    const DEFAULT: [(&str, &str); 3] = [("cf-eu10", "europe"), ("cf-us10", "us"), ("cf-ap21", "asia")];
    match node {
        Some(node) => node.map(|area| area.choice(&TRIAL_AREAS)),
        None => Ok(DEFAULT.map(|(platform_region, area)| (platform_region.to_owned(), area.to_owned())).into()),
    }
}

/// The bound keeps the sum of two sizes far from overflow.
fn gibibytes(node: &Node<'_>) -> Result<i32, ConfigError> {
    node.integer(0..=1 << 20)
}

fn volume_sizes(node: &Node<'_>) -> Result<BTreeMap<String, i32>, ConfigError> {
    Ok(node.map(gibibytes)?.into_iter().map(|(machine, size)| (machine.to_lowercase(), size)).collect())
}

fn oidc_defaults(node: &Node<'_>) -> Result<OidcEntry, ConfigError> {
    let mut fields = node.fields()?;
    let defaults = OidcEntry {
        client_id: fields.required("clientID", Node::filled)?,
        issuer_url: fields.required("issuerURL", |url| url.text_if(ISSUER_URL.wording, ISSUER_URL.accepts))?,
        groups_claim: fields.name("groupsClaim", "groups")?,
        groups_prefix: fields.text("groupsPrefix", "-")?,
        username_claim: fields.name("usernameClaim", "sub")?,
        username_prefix: fields.text("usernamePrefix", "-")?,
        signing_algs: fields
            .optional("signingAlgs", |list| list.list(|algorithm| algorithm.choice(&SIGNING_ALGORITHMS)))?
            .unwrap_or_else(|| vec!["RS256".to_owned()]),
        ..OidcEntry::default()
    };
    fields.finish().map(|()| defaults)
}

fn timeouts(node: &Node<'_>) -> Result<Timeouts, ConfigError> {
    let mut fields = node.fields()?;
    let timeouts = Timeouts {
        create: fields.optional("create", duration)?.unwrap_or(Duration::from_mins(60)),
        update: fields.optional("update", duration)?.unwrap_or(Duration::from_mins(180)),
        delete: fields.optional("delete", duration)?.unwrap_or(Duration::from_mins(60)),
        settle: fields
            .optional("settle", |node| duration_from(Duration::ZERO, node))?
            .unwrap_or(Duration::from_secs(60)),
    };
    fields.finish().map(|()| timeouts)
}

fn duration(node: &Node<'_>) -> Result<Duration, ConfigError> {
    duration_from(Duration::from_millis(1), node)
}

fn duration_from(shortest: Duration, node: &Node<'_>) -> Result<Duration, ConfigError> {
    let range = shortest..=Duration::from_hours(30 * 24);
    let what = format!("a time with its unit, such as 60m, from {} to 30d", humantime::format_duration(shortest));
    node.parsed(what, |text| humantime::parse_duration(text).ok().filter(|time| range.contains(time)))
}
