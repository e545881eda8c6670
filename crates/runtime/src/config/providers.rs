//! The broker's `providers` map, and other maps that are keyed by cloud.

use std::collections::BTreeMap;

use super::alias::{Alias, Aliases};
use crate::document::Node;
use crate::report::listing;
use crate::{ConfigError, Provider};

/// Zone suffixes by region.
pub(crate) type RegionZones = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct ProviderConfig {
    pub zones: RegionZones,
    /// Where the machine types that start with a key are to be had.
    pub families: BTreeMap<String, RegionZones>,
    pub aliases: Aliases,
    pub zones_discovery: bool,
    pub dual_stack: bool,
}

impl ProviderConfig {
    /// The regions of a machine type's family, if it has one.
    pub fn family(&self, machine: &str) -> Option<&RegionZones> {
        // The prefixes of one name sort by length.
        self.families.iter().rev().find(|(family, _)| machine.starts_with(*family)).map(|(_, regions)| regions)
    }

    pub fn family_zones(&self, machine: &str, region: &str) -> &[String] {
        self.family(machine).and_then(|regions| regions.get(region)).map_or(&[], Vec::as_slice)
    }
}

/// The key of a cloud in `providers`.
pub(crate) fn key(provider: Provider) -> &'static str {
    if provider == Provider::OpenStack { "sap-converged-cloud" } else { provider.type_name() }
}

/// The result has every cloud. Keys that name none are skipped, as the broker's file may be newer than we are.
pub(super) fn read(node: &Node<'_>) -> Result<BTreeMap<Provider, ProviderConfig>, ConfigError> {
    let mut providers = BTreeMap::new();
    for (name, node) in node.entries()? {
        if let Some(provider) = Provider::find(name) {
            insert_once(&mut providers, provider, read_one(provider, &node)?, &node)?;
        }
    }
    Ok(Provider::ALL.map(|provider| (provider, providers.remove(&provider).unwrap_or_default())).into())
}

fn read_one(provider: Provider, node: &Node<'_>) -> Result<ProviderConfig, ConfigError> {
    let mut fields = node.fields()?;
    let alias = |(source, target): (&str, Node<'_>)| {
        Alias::parse(source.trim(), &target.trimmed()?)
            .map_err(|cause| target.error(format_args!("is malformed: {cause}")))
    };
    let aliases = fields.node("machinesVersions").entries()?.into_iter().map(alias).collect::<Result<_, _>>()?;
    let discovery = fields.optional("zonesDiscovery", |node| match node.boolean()? {
        true if !provider.facts().can_discover_zones => Err(node.error("is allowed for aws and azure only")),
        wanted => Ok(wanted),
    })?;
    Ok(ProviderConfig {
        zones: fields.node("regions").map(|region| suffixes(&region.fields()?.node("zones")))?,
        families: fields.node("regionsSupportingMachine").map(|family| family.map(suffixes))?,
        aliases: Aliases::new(aliases),
        zones_discovery: discovery.unwrap_or(false),
        dual_stack: fields.flag("dualStack", false)?,
    })
}

fn suffixes(node: &Node<'_>) -> Result<Vec<String>, ConfigError> {
    let mut suffixes = node.list(Node::filled)?;
    suffixes.sort_unstable();
    suffixes.dedup();
    Ok(suffixes)
}

pub(super) fn by_provider<T>(
    node: &Node<'_>,
    read: impl Fn(&Node<'_>) -> Result<T, ConfigError>,
) -> Result<BTreeMap<Provider, T>, ConfigError> {
    let mut values = BTreeMap::new();
    for (name, node) in node.entries()? {
        let types = || listing(Provider::ALL.map(Provider::type_name));
        let provider =
            Provider::find(name).ok_or_else(|| node.error(format_args!("is unknown; the keys are {}", types())))?;
        insert_once(&mut values, provider, read(&node)?, &node)?;
    }
    Ok(values)
}

fn insert_once<T>(
    values: &mut BTreeMap<Provider, T>,
    provider: Provider,
    value: T,
    node: &Node<'_>,
) -> Result<(), ConfigError> {
    values
        .insert(provider, value)
        .map_or(Ok(()), |_| Err(node.error(format_args!("{} is configured twice", key(provider)))))
}
