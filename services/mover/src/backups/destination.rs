//! Where a backup goes, checked before anything is paused.

use std::path::PathBuf;

use ferry_graph::{Code, Finding, Scope};
use ferry_store::Url;
use tonic::Status;

use super::archive::{Archive, blocking, unusable};
use super::permit::Permit;
use crate::config::Config;
use crate::failure::Failure;
use crate::location::Location;
use crate::spec::types::BackupSpec;

#[derive(Clone)]
pub(crate) enum Destination {
    Directory(PathBuf),
    Archive { url: Url, replaces: bool },
}

impl Destination {
    /// Checks a directory, or names the archive if the location is a prefix. It asks no store.
    pub async fn open(config: &Config, spec: &BackupSpec) -> Result<Self, Status> {
        Ok(match config.backup_root.permit(&spec.location)? {
            Location::Directory(directory) => {
                check_directory(config, directory.clone(), &spec.selected.scope).await?;
                Self::Directory(directory)
            }
            Location::Url(url) if url.is_archive() => Self::Archive { url, replaces: false },
            Location::Url(prefix) => Self::Archive { url: prefix.dated(!spec.recipients.is_empty()), replaces: false },
        })
    }

    pub async fn check_store(&mut self, config: &Config, dry_run: bool) -> Result<(), Status> {
        let Self::Archive { url, replaces } = self else { return Ok(()) };
        *replaces = config.stores.exists(url).await.map_err(Failure::from)?;
        Ok(config.stores.check_writable(url, dry_run).await.map_err(Failure::from)?)
    }

    /// What to know before an archive is written that would show so many Secrets to whoever gets it.
    pub fn warnings(&self, exposed_secrets: usize) -> Vec<Finding> {
        let Self::Archive { url, replaces } = self else { return Vec::new() };
        let exposed = (exposed_secrets > 0).then(|| {
            let message = format!("the archive is not encrypted, and holds Secrets ({exposed_secrets} in all)");
            Finding::warning(Code::SecretsUnencrypted, message, "pass --recipient with an age public key")
        });
        let replaced = replaces.then(|| {
            let message = format!("{url} exists, and is replaced once the new archive is whole");
            Finding::warning(Code::ArchiveReplaced, message, "to keep earlier backups, give the URL of a prefix")
        });
        exposed.into_iter().chain(replaced).collect()
    }
}

async fn check_directory(config: &Config, directory: PathBuf, scope: &Scope) -> Result<(), Status> {
    let checked = directory.clone();
    blocking(move || ferry_backup::check_destination(&checked)).await?;
    // clusterctl adds to a directory, so scripts back up one namespace after another into the same one.
    let location = Location::Directory(directory);
    let _permit = Permit::take().await;
    let earlier = Archive::open(config, &location, true).await.ok();
    match earlier.as_ref().and_then(|it| it.cluster_outside(scope)) {
        Some(other) => Err(unusable(format!(
            "{location} holds a backup of {other}, which this backup would replace and not include; back them up \
             together, or use another directory"
        ))),
        None => Ok(()),
    }
}
