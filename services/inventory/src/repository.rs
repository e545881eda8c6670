//! The releases that a request offers. Ferry knows no others.

use std::collections::BTreeMap;

use ferry_api::inventory::{Inventory, Provider, ProviderReleases};
use ferry_api::status::invalid;
use semver::Version;
use tonic::Status;

use crate::limits::{MAX_METADATA_BYTES, MAX_PROVIDERS, MAX_VERSIONS, at_most};
use crate::metadata::Metadata;
use crate::provider::{parse_version, title};
use crate::request;

#[derive(Clone)]
pub(crate) struct Release {
    /// The version as the repository spells it.
    pub tag: String,
    pub version: Version,
    /// Empty if unknown.
    pub contract: String,
}

impl Release {
    pub fn is_stable(&self) -> bool {
        self.version.pre.is_empty()
    }
}

/// What is on offer for one provider.
pub(crate) struct Offer {
    pub metadata: Metadata,
    /// Oldest first.
    pub releases: Vec<Release>,
}

pub(crate) struct Repository(BTreeMap<(String, String), Offer>);

impl Repository {
    pub fn parse(providers: &[ProviderReleases]) -> Result<Self, Status> {
        at_most("releases", providers.len(), MAX_PROVIDERS, "providers")?;
        let mut offers = BTreeMap::new();
        for (at, releases) in providers.iter().enumerate() {
            let prefix = format!("releases[{at}].");
            let provider = request::named(&prefix, &releases.name, &releases.r#type)?;
            let title = title(&provider);
            if offers.insert((provider.r#type, provider.name), offer(&prefix, &title, releases)?).is_some() {
                return Err(invalid(&format!("{prefix}name"), format!("{title} is given twice")));
            }
        }
        Ok(Self(offers))
    }

    pub fn offer(&self, provider: &Provider) -> Option<&Offer> {
        self.0.get(&(provider.r#type.clone(), provider.name.clone()))
    }

    /// A provider's releases, oldest first.
    pub fn releases(&self, provider: &Provider) -> &[Release] {
        self.offer(provider).map_or(&[], |offer| &offer.releases)
    }

    /// The inventory with the contracts that the metadata gives, which outrank what the cluster shows.
    pub fn annotate(&self, mut inventory: Inventory) -> Inventory {
        for provider in &mut inventory.providers {
            let known = self.offer(provider).zip(parse_version(&provider.version));
            if let Some(contract) = known.and_then(|(offer, version)| offer.metadata.contract_of(&version)) {
                provider.contract = contract.into();
            }
        }
        inventory
    }
}

fn offer(prefix: &str, title: &str, given: &ProviderReleases) -> Result<Offer, Status> {
    let versions = format!("{prefix}versions");
    let yaml = format!("{prefix}metadata_yaml");
    at_most(&versions, given.versions.len(), MAX_VERSIONS, "versions")?;
    at_most(&yaml, given.metadata_yaml.len(), MAX_METADATA_BYTES, "bytes")?;
    let metadata = Metadata::parse(&given.metadata_yaml)
        .map_err(|problem| invalid(&yaml, format!("the metadata.yaml of {title} is not valid: {problem}")))?;
    let mut releases = Vec::new();
    for tag in &given.versions {
        let version = request::version(&versions, tag)?;
        let contract = metadata.contract_of(&version).unwrap_or_default().to_owned();
        releases.push(Release { tag: tag.clone(), version, contract });
    }
    releases.sort_by(|one, other| (&one.version, &one.tag).cmp(&(&other.version, &other.tag)));
    Ok(Offer { metadata, releases })
}
