//! Finds each provider's repository, and chooses among its versions.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use ferry_api::inventory::ProviderReleases;
use ferry_api::mover::ProviderConfig;
use ferry_providers::{CERT_MANAGER_URL, CERT_MANAGER_VERSION, ProviderId, ProviderType, Release};
use ferry_providers::{parse_version, well_known_url};

use crate::address::{Address, Source};
use crate::error::optional;
use crate::http::{Http, Session, child};
use crate::{Allowed, Error, GITHUB_TOKEN, GITLAB_TOKEN, decode, folder, github, gitlab};

const METADATA: &str = "metadata.yaml";
pub(crate) const MAX_COMPONENTS_BYTES: usize = 32 << 20;
/// These two are the limits of `ProviderReleases`.
pub(crate) const MAX_METADATA_BYTES: usize = 64 << 10;
const MAX_VERSIONS: usize = 1000;
/// More releases than this without their metadata are no uploads in progress.
const MAX_PASSED_OVER: usize = 3;

/// The repositories of one configuration. Clones share their connections.
#[derive(Clone)]
pub struct Repositories {
    config: Arc<ProviderConfig>,
    allowed: Allowed,
    http: Arc<Http>,
}

impl Repositories {
    /// Reads nothing yet. An address is judged when it is used, so an entry that nobody needs stops nothing.
    pub fn new(config: &ProviderConfig, allowed: &Allowed) -> Result<Self, Error> {
        if let Some(overrides) = overrides_folder(config) {
            if !overrides.is_absolute() {
                return Err(Error::Address { of: "the overrides folder".into(), problem: "write an absolute path" });
            }
            allowed.check_path(overrides)?;
        }
        Ok(Self { config: Arc::new(config.clone()), allowed: allowed.clone(), http: Arc::default() })
    }

    /// Whether the provider is configured or well known.
    pub fn knows(&self, provider: &ProviderId) -> bool {
        self.url(provider).is_some()
    }

    /// What an install can choose from. With a version, given here or in the address, that is only this version.
    /// Otherwise it is every version, with the metadata of the highest release, or else of the highest pre-release.
    pub async fn offer(&self, provider: &ProviderId, version: Option<&str>) -> Result<ProviderReleases, Error> {
        let address = self.address(provider)?;
        let asked = version.filter(|it| !it.is_empty()).or(address.version.as_deref());
        match asked.filter(|it| *it != "latest") {
            Some(version) => {
                let metadata = self.file(&provider.label(), &address, version, METADATA).await?;
                Ok(described(provider, vec![version.into()], metadata))
            }
            None => self.all(provider, &address).await,
        }
    }

    /// What an upgrade can choose from: every version but pre-releases, whatever the address pins.
    pub async fn releases(&self, provider: &ProviderId) -> Result<ProviderReleases, Error> {
        let mut releases = self.all(provider, &self.address(provider)?).await?;
        releases.versions.retain(|version| is_release(version));
        Ok(releases)
    }

    /// One version's components.
    pub async fn release(&self, provider: &ProviderId, version: &str) -> Result<Release, Error> {
        let address = self.address(provider)?;
        let components = self.file(&provider.label(), &address, version, &address.file).await?;
        Ok(Release { provider: provider.clone(), version: version.into(), components })
    }

    /// The version of cert-manager to install. As in clusterctl, a version in its address does not count.
    pub fn cert_manager_version(&self) -> String {
        let configured = self.config.cert_manager.as_ref().map(|it| it.version.as_str());
        configured.filter(|it| !it.is_empty()).unwrap_or(CERT_MANAGER_VERSION).into()
    }

    /// The text of that version's manifest.
    pub async fn cert_manager(&self) -> Result<String, Error> {
        let label = "cert-manager";
        let configured = self.config.cert_manager.as_ref().map(|it| it.url.as_str());
        let address = parse(configured.filter(|it| !it.is_empty()).unwrap_or(CERT_MANAGER_URL), label)?;
        self.file(label, &address, &self.cert_manager_version(), &address.file).await
    }

    fn url(&self, provider: &ProviderId) -> Option<String> {
        let mut entries = self.config.repositories.iter();
        let entry =
            entries.rfind(|it| it.name == provider.name && ProviderType::parse(&it.r#type) == Some(provider.sort));
        entry.map(|it| it.url.clone()).or_else(|| well_known_url(provider))
    }

    fn address(&self, provider: &ProviderId) -> Result<Address, Error> {
        let url = self.url(provider).ok_or_else(|| Error::UnknownProvider(provider.label()))?;
        parse(&url, &provider.label())
    }

    async fn all(&self, provider: &ProviderId, address: &Address) -> Result<ProviderReleases, Error> {
        let label = provider.label();
        let mut versions = self.versions(address).await?;
        let mut passed_over = 0;
        loop {
            let highest = versions.iter().rfind(|it| is_release(it)).or(versions.last());
            let highest = highest.ok_or_else(|| Error::NoRelease(label.clone()))?.clone();
            let may_be_uploading = matches!(address.source, Source::GitHub(_)) && passed_over < MAX_PASSED_OVER;
            match self.file(&label, address, &highest, METADATA).await {
                Err(Error::NotFound(_)) if may_be_uploading && versions.len() > 1 => {
                    versions.retain(|it| *it != highest)
                }
                metadata => return Ok(described(provider, versions, metadata?)),
            }
            passed_over += 1;
        }
    }

    /// From the lowest to the highest.
    async fn versions(&self, address: &Address) -> Result<Vec<String>, Error> {
        let mut versions = match &address.source {
            Source::Folder(path) => folder::list(path, &self.allowed).await?,
            Source::GitHub(releases) => {
                self.allowed.check_url(releases)?;
                github::tags(self.session(GITHUB_TOKEN), releases, &address.file).await?
            }
            Source::GitLab(package) => {
                self.allowed.check_url(package)?;
                match (gitlab::versions(self.session(GITLAB_TOKEN), package).await, &address.version) {
                    // A token may be good for downloads only, and clusterctl needs no more.
                    (Err(Error::Refused { .. } | Error::NotFound(_)), Some(pinned)) => vec![pinned.clone()],
                    (versions, _) => versions?,
                }
            }
        };
        versions.retain(|version| parse_version(version).is_some());
        versions.sort_by_cached_key(|version| (parse_version(version), version.clone()));
        versions.dedup();
        Ok(versions.split_off(versions.len().saturating_sub(MAX_VERSIONS)))
    }

    async fn file(&self, label: &str, address: &Address, version: &str, name: &str) -> Result<String, Error> {
        // The version becomes part of a path.
        if parse_version(version).is_none() {
            return Err(Error::Version(version.into()));
        }
        let limit = if name == METADATA { MAX_METADATA_BYTES } else { MAX_COMPONENTS_BYTES };
        if let Some(overrides) = overrides_folder(&self.config) {
            let path = overrides.join(label).join(version).join(name);
            if let Some(bytes) = optional(folder::file(&path, &self.allowed, limit).await)? {
                return Ok(decode(&bytes));
            }
        }
        let bytes = match &address.source {
            Source::Folder(path) => folder::file(&path.join(version).join(name), &self.allowed, limit).await?,
            Source::GitHub(releases) => {
                self.allowed.check_url(&child(releases, &[version, name]))?;
                github::file(self.session(GITHUB_TOKEN), releases, version, name, limit).await?
            }
            Source::GitLab(package) => {
                self.allowed.check_url(&child(package, &[version, name]))?;
                gitlab::file(self.session(GITLAB_TOKEN), package, version, name, limit).await?
            }
        };
        Ok(decode(&bytes))
    }

    fn session(&self, credential: &'static str) -> Session<'_> {
        let token = self.config.variables.get(credential).map(|it| it.trim()).filter(|it| !it.is_empty());
        Session { http: &self.http, token, credential }
    }
}

impl fmt::Debug for Repositories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repositories").field("allowed", &self.allowed).finish_non_exhaustive()
    }
}

fn overrides_folder(config: &ProviderConfig) -> Option<&Path> {
    (!config.overrides_folder.is_empty()).then(|| Path::new(&config.overrides_folder))
}

fn parse(url: &str, label: &str) -> Result<Address, Error> {
    Address::parse(url, label).map_err(|problem| Error::Address { of: label.into(), problem })
}

fn is_release(version: &str) -> bool {
    parse_version(version).is_some_and(|version| version.pre.is_empty())
}

fn described(provider: &ProviderId, versions: Vec<String>, metadata_yaml: String) -> ProviderReleases {
    ProviderReleases { name: provider.name.clone(), r#type: provider.sort.name.into(), versions, metadata_yaml }
}
