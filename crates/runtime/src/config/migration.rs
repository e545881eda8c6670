//! The keys that matter only while the Provisioner is still in use.

use std::time::Duration;

use serde::Serialize;

use super::{duration, plan_list};
use crate::document::Node;
use crate::format::DNS_SUBDOMAIN;
use crate::{ConfigError, Plan};

/// How to reach the Provisioner, and what to tell it beyond the Runtime.
#[derive(Clone, Debug)]
pub struct ProvisionerConfig {
    /// Its GraphQL endpoint.
    pub url: String,
    /// How often a running operation is looked at.
    pub poll_interval: Duration,
    /// The domain under which each shoot gets its own.
    pub shoot_domain: String,
    /// The DNS providers of each shoot.
    pub dns_providers: Vec<DnsProvider>,
    /// Sent only if set.
    pub enable_kubernetes_version_auto_update: Option<bool>,
    /// Sent only if set.
    pub enable_machine_image_version_auto_update: Option<bool>,
    /// Sent only if set.
    pub exposure_class_name: Option<String>,
}

/// A DNS provider of a shoot. It serializes as the Provisioner expects it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DnsProvider {
    /// The domains that it manages.
    pub domains_include: Vec<String>,
    /// Whether it manages the shoot's own domain.
    pub primary: bool,
    /// The secret with its credentials.
    pub secret_name: String,
    /// Gardener's name for its kind, such as `aws-route53`.
    #[serde(rename = "type")]
    pub kind: String,
}

/// The switches that choose the mode of a new runtime.
#[derive(Clone, Debug)]
pub(crate) struct Switches {
    pub enabled: bool,
    pub plans: Vec<Plan>,
    pub dry_run: bool,
    pub view_only: bool,
    pub kim_only_plans: Vec<Plan>,
}

pub(super) fn switches(node: &Node<'_>) -> Result<Switches, ConfigError> {
    let mut fields = node.fields()?;
    let switches = Switches {
        enabled: fields.flag("enabled", false)?,
        plans: plan_list(fields.take("plans"), &["preview"])?,
        dry_run: fields.flag("dryRun", true)?,
        view_only: fields.flag("viewOnly", true)?,
        kim_only_plans: plan_list(fields.take("kimOnlyPlans"), &[])?,
    };
    fields.finish().map(|()| switches)
}

pub(super) fn provisioner(node: &Node<'_>) -> Result<Option<ProvisionerConfig>, ConfigError> {
    let is_url = |text: &str| text.is_empty() || ["http://", "https://"].iter().any(|scheme| text.starts_with(scheme));
    let mut fields = node.fields()?;
    let config = ProvisionerConfig {
        url: fields.optional("url", |url| url.text_if("an http or https URL", is_url))?.unwrap_or_default(),
        poll_interval: fields.optional("pollInterval", duration)?.unwrap_or(Duration::from_secs(20)),
        shoot_domain: fields
            .optional("shootDomain", |domain| {
                domain.text_if(DNS_SUBDOMAIN.wording, |text| text.is_empty() || (DNS_SUBDOMAIN.accepts)(text))
            })?
            .unwrap_or_default(),
        dns_providers: fields.node("dnsProviders").list(dns_provider)?,
        enable_kubernetes_version_auto_update: fields.optional("enableKubernetesVersionAutoUpdate", Node::boolean)?,
        enable_machine_image_version_auto_update: fields
            .optional("enableMachineImageVersionAutoUpdate", Node::boolean)?,
        exposure_class_name: fields.optional("exposureClassName", Node::trimmed)?.filter(|name| !name.is_empty()),
    };
    fields.finish().map(|()| (!config.url.is_empty()).then_some(config))
}

fn dns_provider(node: &Node<'_>) -> Result<DnsProvider, ConfigError> {
    let mut fields = node.fields()?;
    let provider = DnsProvider {
        domains_include: fields.node("domainsInclude").names()?,
        primary: fields.flag("primary", false)?,
        secret_name: fields.required("secretName", Node::filled)?,
        kind: fields.required("type", Node::filled)?,
    };
    fields.finish().map(|()| provider)
}
