//! Every parameter: its shape, who is offered it, and what happens to it elsewhere.

use serde_json::Value;

use super::Shape::{Boolean, Choice, Integer, List, Map, Object, Oidc, Opaque, OrDash, Text};
use super::{Items, POOLS, Rule, Shape, UnknownKeys, Unoffered};
use crate::Provider;
use crate::catalog::Catalog;
use crate::format::{self, SIGNING_ALGORITHMS};
use crate::plan::Tier;
use crate::provider::TRIAL_AREAS;

pub(super) const PARAMETERS: &[Rule] = &[
    key("name", "The name of the cluster.", Text(&format::CLUSTER_NAME)).required(),
    key("region", "The cloud region.", Choice(|c| names(c.regions())))
        .required()
        .fixed()
        .offered(|c| !is_trial(c), Unoffered::Honour(is_trial, &TRIAL_AREA)),
    key("machineType", "The machine type of the main pool.", Choice(|c| names(&c.offer().regular_machines)))
        .offered(is_paid, Unoffered::Ignore)
        .default(|c| c.default_machine().into()),
    key("autoScalerMin", "The fewest nodes in the main pool; at most autoScalerMax.", MAIN_POOL_SIZE)
        .offered(is_paid, Unoffered::Ignore)
        .default(|c| c.scale().fewest.into()),
    key("autoScalerMax", "The most nodes in the main pool.", MAIN_POOL_SIZE)
        .offered(is_paid, Unoffered::Ignore)
        .default(|c| c.scale().default_maximum.into()),
    EXTRA_VOLUME.offered(has_extra_volume, Unoffered::Reject),
    key(POOLS, "Every pool beside the main one.", List(&Object(POOL, UnknownKeys::RejectIfStrict), Items::Any))
        .offered(is_paid, Unoffered::Reject),
    key("administrators", "Who administers the cluster.", List(&Text(&format::ANY), Items::Any)),
    key("oidc", "The identity providers.", Oidc { list: OIDC_LIST, object: OIDC_OBJECT }),
    key("networking", "The address ranges, which must not overlap.", Object(NETWORKING, UnknownKeys::RejectIfStrict))
        .fixed()
        .offered(|c| c.plan.tier() == Tier::Free || is_paid(c) && !c.offer().disable_networking, Unoffered::Ignore),
    key("colocateControlPlane", "Run the control plane in the cluster's region.", Boolean)
        .fixed()
        .offered(|c| is_paid(c) && !c.offer().disable_colocate_control_plane, Unoffered::Ignore),
    key("ingressFiltering", "Filter incoming traffic; for internal accounts only.", Boolean)
        .offered(|c| c.config.ingress_filtering_plans.contains(&c.plan), Unoffered::Reject),
    key("accessControlList", "Who may reach the API server.", Object(ACCESS_CONTROL_LIST, UnknownKeys::Ignore))
        .offered(|c| c.config.acl_enabled_plans.contains(&c.plan), Unoffered::Reject),
    GVISOR,
    key("auditLogAccess", "Access to the audit log. It cannot be turned off again.", Boolean)
        .offered(|c| is_paid(c) && c.config.audit_log_access, Unoffered::RejectOnUnpaid),
    key("modules", "The modules of the Kyma resource.", Opaque).fixed(),
    hidden("maxSurge", |_| true, &NODE_COUNT),
    hidden("maxUnavailable", |_| true, &NODE_COUNT),
    hidden("provider", is_trial, &TRIAL_PROVIDER).fixed(),
];

const MAIN_POOL_SIZE: Shape = Integer(|c| c.scale().fewest..=c.scale().most);
const NODE_COUNT: Shape = Integer(|_| 0..=i32::MAX);
const TRIAL_AREA: Shape = Choice(|_| TRIAL_AREAS.into_iter().chain([""]).collect());
const TRIAL_PROVIDER: Shape =
    Choice(|c| Provider::ALL.into_iter().filter(|cloud| c.plan.runs_on(*cloud)).map(Provider::label).collect());

const EXTRA_VOLUME: Rule = key(
    "additionalVolumeSizeGi",
    "GiB on top of each node's base volume size.",
    Integer(|c| 0..=c.config.additional_volume_max_size),
);

const GVISOR: Rule = key("gvisor", "The gVisor container sandbox.", Object(GVISOR_KEYS, UnknownKeys::Ignore))
    .offered(|c| c.config.gvisor_enabled && !c.offer().disable_gvisor, Unoffered::RejectIfEnabled);

const GVISOR_KEYS: &[Rule] = &[key("enabled", "Only some accounts may turn it on.", Boolean).required()];

const ACCESS_CONTROL_LIST: &[Rule] =
    &[key("allowedCIDRs", "An empty list lifts the restriction.", List(&Text(&format::CIDR), Items::Any)).required()];

const NETWORKING: &[Rule] = &[
    key("nodes", "The range for nodes, /23 or wider.", Text(&format::IPV4_CIDR)).required(),
    key("pods", "The range for pods.", Text(&format::IPV4_CIDR)),
    key("services", "The range for services.", Text(&format::IPV4_CIDR)),
    key("dualStack", "Run IPv6 beside IPv4.", Boolean).offered(|c| c.cloud().dual_stack, Unoffered::Ignore),
];

const POOL: &[Rule] = &[
    key("name", "Unique among the pools.", Text(&format::POOL_NAME)).required(),
    key("machineType", "The machine type of the pool.", Choice(pool_machines)).required(),
    key("haZones", "Spread the pool over three zones. It cannot change later.", Boolean)
        .required()
        .offered(|c| c.plan.tier() == Tier::Standard, Unoffered::Ignore),
    key("autoScalerMin", "The fewest nodes; at least 3 with haZones.", Integer(|c| 0..=c.scale().most)).required(),
    key("autoScalerMax", "The most nodes.", Integer(|c| 1..=c.scale().most)).required(),
    key("labels", "The labels of the nodes.", Map(&format::LABEL_VALUE)),
    key("annotations", "The annotations of the nodes.", Map(&format::ANY)),
    key("taints", "No two may share key and effect.", List(&Object(TAINT, UnknownKeys::RejectIfStrict), Items::Any)),
    GVISOR,
    EXTRA_VOLUME.offered(has_extra_volume, Unoffered::RejectUnlessZero),
];

const TAINT: &[Rule] = &[
    key("key", "The key of the taint.", Text(&format::QUALIFIED_NAME)).required(),
    key("value", "The value of the taint.", Text(&format::LABEL_VALUE)),
    key("effect", "What the taint does.", Choice(|_| vec!["NoSchedule", "PreferNoSchedule", "NoExecute"])).required(),
];

const CLIENT_ID: Rule = key("clientID", "The client that tokens are issued for.", Text(&format::FILLED)).required();
const ISSUER_URL: Rule = key("issuerURL", "Who issues the tokens.", Text(&format::ISSUER_URL)).required();
const GROUPS_CLAIM: Rule = key("groupsClaim", "The claim that lists a user's groups.", Text(&format::ANY));
const GROUPS_PREFIX: Rule = key("groupsPrefix", "Put before each group; - for nothing.", Text(&format::ANY));
const USERNAME_CLAIM: Rule = key("usernameClaim", "The claim that names the user.", Text(&format::ANY));
const USERNAME_PREFIX: Rule = key("usernamePrefix", "Put before each user name; - for nothing.", Text(&format::ANY));
const ALGORITHM: Shape = Choice(|_| SIGNING_ALGORITHMS.into());
const SIGNING_ALGS: Rule = key("signingAlgs", "The signatures that are accepted.", List(&ALGORITHM, Items::Any));
const CLAIMS: Shape = List(&Text(&format::CLAIM), Items::Any);
const REQUIRED_CLAIMS: Rule = key("requiredClaims", "The claims that a token must have.", CLAIMS);
pub(super) const JWKS: Rule = key("encodedJwksArray", "The issuer's keys, in base64.", Text(&format::BASE64));

const OIDC_LIST: &[Rule] = &[key(
    "list",
    "Every identity provider. An empty list turns OIDC off.",
    List(&Object(OIDC_LIST_ENTRY, UnknownKeys::Reject), Items::Distinct),
)
.required()];

const OIDC_LIST_ENTRY: &[Rule] = &[
    CLIENT_ID,
    ISSUER_URL,
    GROUPS_CLAIM.shaped(Text(&format::FILLED)).required(),
    GROUPS_PREFIX.shaped(Text(&format::FILLED)).required(),
    USERNAME_CLAIM.shaped(Text(&format::FILLED)).required(),
    USERNAME_PREFIX.shaped(Text(&format::FILLED)).required(),
    SIGNING_ALGS.shaped(List(&ALGORITHM, Items::AtLeastOne)).required(),
    REQUIRED_CLAIMS,
    JWKS,
];

const OIDC_OBJECT: &[Rule] = &[
    CLIENT_ID,
    ISSUER_URL,
    GROUPS_CLAIM,
    GROUPS_PREFIX,
    USERNAME_CLAIM,
    USERNAME_PREFIX,
    SIGNING_ALGS,
    REQUIRED_CLAIMS.shaped(OrDash(&CLAIMS)),
    JWKS.shaped(OrDash(&Text(&format::BASE64))),
];

fn is_paid(catalog: &Catalog<'_>) -> bool {
    catalog.plan.is_paid()
}

fn is_trial(catalog: &Catalog<'_>) -> bool {
    catalog.plan.tier() == Tier::Trial
}

fn has_extra_volume(catalog: &Catalog<'_>) -> bool {
    catalog.config.additional_volume_plans.contains(&catalog.plan)
}

fn names(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn pool_machines<'a>(catalog: &Catalog<'a>) -> Vec<&'a str> {
    let offer = catalog.offer();
    let additional = offer.additional_machines.iter().filter(|_| catalog.plan.tier() == Tier::Standard);
    offer.regular_machines.iter().chain(additional).map(String::as_str).collect()
}

/// An optional key that every plan is offered, also on update.
const fn key(name: &'static str, description: &'static str, shape: Shape) -> Rule {
    Rule {
        name,
        description,
        shape,
        is_required: false,
        is_updatable: true,
        is_offered: |_| true,
        otherwise: Unoffered::Ignore,
        default: None,
    }
}

const fn hidden(name: &'static str, plans: fn(&Catalog<'_>) -> bool, shape: &'static Shape) -> Rule {
    key(name, "", Opaque).offered(|_| false, Unoffered::Honour(plans, shape))
}

impl Rule {
    const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Only provisioning may carry it.
    const fn fixed(self) -> Self {
        Self { is_updatable: false, ..self }
    }

    const fn offered(self, is_offered: fn(&Catalog<'_>) -> bool, otherwise: Unoffered) -> Self {
        Self { is_offered, otherwise, ..self }
    }

    const fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    const fn default(self, default: fn(&Catalog<'_>) -> Value) -> Self {
        Self { default: Some(default), ..self }
    }
}
