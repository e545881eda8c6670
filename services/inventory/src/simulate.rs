//! What an install would make of a cluster. No I/O.

use ferry_api::inventory::{Install, Inventory, Provider, ProviderOrigin, SimulateInstallResponse};
use ferry_api::status::invalid;
use ferry_graph::{Code, Finding};
use semver::Version;
use tonic::Status;

use crate::limits::{MAX_PROVIDERS, at_most};
use crate::provider::{is_core, is_same, parse_version, position, title};
use crate::repository::{Release, Repository};
use crate::request;
use crate::validate::{accepts, contract, validate};

/// A provider to install.
pub(crate) struct Wanted {
    pub provider: Provider,
    /// `None` for the latest.
    version: Option<Version>,
}

impl Wanted {
    /// The core provider comes first, since the latest version of the others depends on its contract.
    pub fn parse(installs: &[Install]) -> Result<Vec<Self>, Status> {
        at_most("providers", installs.len(), MAX_PROVIDERS, "providers")?;
        if installs.is_empty() {
            return Err(invalid("providers", "name at least one provider to install"));
        }
        let mut wanted = Vec::new();
        for (at, install) in installs.iter().enumerate() {
            let prefix = format!("providers[{at}].");
            let version = match install.version.as_str() {
                "" | "latest" => None,
                version => Some(request::version(&format!("{prefix}version"), version)?),
            };
            wanted.push(Self { provider: request::named(&prefix, &install.name, &install.r#type)?, version });
        }
        wanted.sort_by_cached_key(|it| position(&it.provider));
        Ok(wanted)
    }

    pub fn release<'a>(&self, repository: &'a Repository, contract: &str) -> Result<&'a Release, Box<Finding>> {
        let title = title(&self.provider);
        let releases = repository.releases(&self.provider);
        let fits = |it: &Release| is_core(&self.provider) || accepts(contract, &it.contract);
        let release = match &self.version {
            Some(version) => releases.iter().find(|it| it.version == *version),
            // As in clusterctl, a pre-release is the latest only where there is nothing else.
            None => releases.iter().max_by_key(|it| (!it.contract.is_empty(), fits(it), it.is_stable())),
        };
        let release = release.ok_or_else(|| {
            let version = self.version.as_ref().map_or("version".into(), |version| format!("v{version}"));
            Finding::blocker(Code::NoVersionFits, format!("the repository has no {version} of {title}"), "add it there")
        })?;
        if release.contract.is_empty() { Err(unlisted(&self.provider, &release.tag).into()) } else { Ok(release) }
    }
}

/// clusterctl refuses a version that is in no release series.
pub(crate) fn unlisted(provider: &Provider, version: &str) -> Finding {
    let message = format!("the metadata.yaml of {} has no release series for {version}", title(provider));
    Finding::blocker(Code::SeriesMissing, message, "add the series, or use the file of a later release")
}

pub(crate) fn simulate(
    cluster: Inventory,
    wanted: &[Wanted],
    repository: &Repository,
    installer: ProviderOrigin,
) -> SimulateInstallResponse {
    let mut after = repository.annotate(cluster);
    let mut findings = Vec::new();
    let mut added = Vec::new();
    for wanted in wanted {
        let is_there = |version: &Version| {
            let mut same = after.providers.iter().filter(|it| is_same(it, &wanted.provider));
            same.any(|it| parse_version(&it.version).as_ref() == Some(version))
        };
        // clusterctl passes over a provider that is there at the same version.
        if wanted.version.as_ref().is_some_and(is_there) {
            continue;
        }
        match wanted.release(repository, contract(&after)) {
            Ok(release) if is_there(&release.version) => {}
            Ok(Release { tag, contract, .. }) => {
                let version = tag.clone();
                let contract = contract.clone();
                let origin = installer.into();
                let provider = Provider { version, contract, origin, ..wanted.provider.clone() };
                after.providers.push(provider.clone());
                added.push(provider);
            }
            Err(finding) => findings.push(*finding),
        }
    }
    findings.extend(validate(&after));
    SimulateInstallResponse {
        valid: !findings.iter().any(Finding::blocks),
        contract: contract(&after).into(),
        added,
        findings: findings.into_iter().map(Into::into).collect(),
    }
}
