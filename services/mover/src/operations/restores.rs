//! What starting a restore takes: choosing its archive, and the rights for what that holds.

use std::collections::BTreeSet;

use ferry_api::mover::BackupLocation;
use ferry_api::mover::RestoreRequest;
use ferry_api::mover::backup_location::Place;
use ferry_api::mover::operation::Request;
use ferry_api::status::{error, invalid};
use ferry_graph::{Code, Definition};
use ferry_server::{Caller, Right};
use ferry_store::Url;
use ferry_transfer::adaptation::Adaptation;
use tonic::Status;

use crate::backups::archive::Archive;
use crate::clusters::locked::Target;
use crate::config::Config;
use crate::failure::Failure;
use crate::location::Location;
use crate::required_rights::RequiredRights;

/// The prefix that a restore names in place of an archive.
pub(crate) fn prefix_of(request: &Request) -> Result<Option<Url>, Status> {
    let prefix = restored_url(request).filter(|url| !url.is_archive());
    if prefix.is_none() && matches!(request, Request::Restore(RestoreRequest { before: Some(_), .. })) {
        return Err(invalid("before", "it chooses among the archives under a prefix, and this names one backup"));
    }
    Ok(prefix)
}

/// Gives a repeated restore from a prefix the archive that an earlier one took from there, and tells whether it did.
pub(crate) fn keep_archive(repeated: &mut Request, earlier: &Request) -> bool {
    let taken = restored_url(earlier).filter(|archive| Some(archive.parent()) == restored_url(repeated));
    taken.map(|archive| set_url(repeated, archive.to_string())).is_some()
}

/// Makes a restore from a prefix name the newest archive there.
pub(crate) async fn take_newest(config: &Config, request: &mut Request, prefix: Url) -> Result<(), Status> {
    let Request::Restore(RestoreRequest { before: Some(before), .. }) = request else {
        set_url(request, Archive::find(config, &Location::Url(prefix)).await?.to_string());
        return Ok(());
    };
    let before = jiff::Timestamp::new(before.seconds, before.nanos).map_err(|_| invalid("before", "it is no time"))?;
    config.backup_root.permit_url(&prefix)?;
    let archives = config.stores.list(&prefix).await.map_err(Failure::from)?;
    let none = || {
        Failure::new(
            Code::ArchiveNotFound,
            format!("{prefix} has no dated archive from before {before}"),
            "see `ferry backup list`",
        )
    };
    let newest = archives.into_iter().find(|it| it.dated && it.time < before).ok_or_else(none)?;
    set_url(request, newest.url.to_string());
    Ok(())
}

fn restored_url(request: &Request) -> Option<Url> {
    let Request::Restore(restore) = request else { return None };
    Location::parse("location", restore.location.as_ref()).ok()?.url().cloned()
}

fn set_url(request: &mut Request, url: String) {
    if let Request::Restore(restore) = request {
        restore.location = Some(BackupLocation { place: Some(Place::Url(url)) });
    }
}

/// Requires the rights for all that a backup would put on the target, and returns the namespaces of that.
pub(crate) async fn admit(
    config: &Config,
    caller: &Caller,
    request: &Request,
    adaptation: &Adaptation,
    archive: &Archive,
    target: Option<&Target>,
) -> Result<Vec<String>, Status> {
    let written = BTreeSet::from_iter(archive.namespaces().map(|it| adaptation.namespace(it).to_owned()));
    let guessed = RequiredRights::of_request(&config.backup_root, request);
    if written.is_empty() {
        return Ok(guessed.target_namespaces());
    }
    let namespaces = if written.contains("") { Vec::new() } else { Vec::from_iter(written) };
    caller.require(&guessed.within(&namespaces).for_running()).await?;
    if let Some(target) = target
        && !caller.may(&[Right::to("restore", "clusters").named(target.name())]).await?
    {
        require_selectable(config, archive, target).await?;
    }
    Ok(namespaces)
}

/// A tenant can write its own backup, and the mover's rights cover more kinds than a fleet has. Those that the target
/// does not know are left to the checks, which block them.
async fn require_selectable(config: &Config, archive: &Archive, target: &Target) -> Result<(), Status> {
    let catalog = target.unfenced.first_contact().catalog().await?;
    let mut known = archive.kinds().into_iter().filter_map(|kind| catalog.of(&kind.key("", "")));
    // The request's own rules do not count here.
    let is_ruled_in = |it: &Definition| config.rules.of_kind(&it.kind.group, &it.kind.name).selects(it);
    let Some(refused) = known.find(|definition| !definition.selectable && !is_ruled_in(definition)) else {
        return Ok(());
    };
    let message = format!(
        "the backup holds {}, which no CRD labels for Cluster API; restoring them takes cluster-wide rights",
        refused.kind
    );
    Err(error(tonic::Code::PermissionDenied, Code::KindNotPermitted.as_str(), message, &[]))
}
