//! Opens what a job names: its clusters and its backup.

use ferry_api::mover::BackupLocation;
use ferry_api::mover::backup_location::Place;
use ferry_api::mover::operation::Request;
use ferry_api::status::error;
use ferry_cluster::Error;
use ferry_server::Caller;
use ferry_store::Url;
use tonic::{Code, Status};

use super::Operations;
use crate::Location;
use crate::archive::Archive;
use crate::destination::Destination;
use crate::job::{Job, Task};
use crate::journal::Command;
use crate::run::Ends;
use crate::side::Side;

impl Operations {
    /// Makes first contact with the clusters. With `source_is_gone`, a source that does not answer is left out.
    pub(super) async fn connect(&self, job: &Job) -> Result<Ends, Status> {
        let source = async {
            match self.side(job.source.as_deref()).await {
                Err(_) if job.handover.source_is_gone => Ok(None),
                source => source,
            }
        };
        let (source, target) = tokio::try_join!(source, self.side(job.target.as_deref()))?;
        Ok(Ends { source, target, ..Ends::default() })
    }

    async fn side(&self, name: Option<&str>) -> Result<Option<Side>, Error> {
        let Some(name) = name else { return Ok(None) };
        let cluster = self.config.registry.connect(name).await?.with_patience(self.config.patience);
        let identity = cluster.briefly().identity().await?;
        Ok(Some(Side::new(cluster, identity)))
    }

    /// Reads the backup of a restore, or checks the destination of a backup.
    pub(super) async fn open_backup(&self, job: &Job, ends: &mut Ends) -> Result<(), Status> {
        self.reopen_backup(job, ends).await?;
        match &mut ends.destination {
            Some(destination) => destination.check_store(&self.config, job.dry_run).await,
            None => Ok(()),
        }
    }

    /// The same for a takeover, which has a backup's pauses to lift even if its store is down.
    pub(super) async fn reopen_backup(&self, job: &Job, ends: &mut Ends) -> Result<(), Status> {
        let Some(location) = &job.location else { return Ok(()) };
        if job.task == Task::Restore {
            let location = Archive::find(&self.config, location).await?;
            ends.archive = Some(Archive::open(&self.config, &location, job.accept_edits).await?);
        } else {
            ends.destination = Some(Destination::open(&self.config, job, location).await?);
        }
        Ok(())
    }

    /// Makes a restore from a prefix name one archive: that of its own unfinished run, or else the newest.
    pub(super) async fn pin_archive(
        &self,
        caller: &Caller,
        request: &mut Request,
        job: &mut Job,
        ends: &Ends,
    ) -> Result<(), Status> {
        let Some(prefix) = restored_url(request).filter(|url| !url.is_archive()) else { return Ok(()) };
        let unfinished = self.unfinished_in_the_way(caller, job, ends).await?;
        let mut earlier = unfinished.iter().filter_map(|(stored, _)| stored.record.operation.request.as_ref());
        if !earlier.any(|earlier| keep_archive(request, earlier)) {
            set_url(request, Archive::find(&self.config, &Location::Url(prefix)).await?.to_string());
        }
        *job = Job::parse(request)?;
        Ok(())
    }
}

/// Gives a repeated restore from a prefix the archive that an earlier one took from there, and tells whether it did.
pub(super) fn keep_archive(repeated: &mut Request, earlier: &Request) -> bool {
    let taken = restored_url(earlier).filter(|archive| Some(archive.parent()) == restored_url(repeated));
    taken.map(|archive| set_url(repeated, archive.to_string())).is_some()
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

impl Ends {
    pub(super) fn command(&self, job: &Job) -> Command {
        let identity = |side: &Option<Side>| side.as_ref().map(|side| side.identity.clone());
        let backup = self.archive.as_ref().map(Archive::fingerprint);
        let chosen = self.archive.as_ref().map_or_else(|| job.selection.namespaces.clone(), Archive::home_namespaces);
        Command {
            source: identity(&self.source),
            target: identity(&self.target),
            namespaces: job.scope.namespaces.clone(),
            backup,
            clusters: job.scope.choice.names.clone(),
            selector: job.scope.choice.selector.as_ref().map(ToString::to_string),
            renaming: job.adaptation.renaming(chosen),
            edits: job.adaptation.edits_digest(),
        }
    }

    /// Whether these are the ends of a recorded command. A source that is gone, or was built anew, may be dropped.
    pub(super) fn fit(&self, job: &Job, recorded: &Command) -> bool {
        let mut ours = self.command(job);
        if job.handover.source_is_gone && recorded.source.is_some() {
            ours.source.clone_from(&recorded.source);
        }
        if job.task == Task::Restore && self.archive.is_none() && recorded.backup.is_some() {
            (ours.backup, ours.renaming) = (recorded.backup.clone(), recorded.renaming.clone());
        }
        ours == *recorded
    }

    /// These ends, for a recorded command.
    pub(super) fn bind(mut self, job: &Job, recorded: &Command) -> Result<Self, Status> {
        if !self.fit(job, recorded) {
            let message =
                "these are not the clusters, backup, selection or edits that the operation began with; give it those";
            return Err(error(Code::FailedPrecondition, "OTHER_CLUSTERS", message, &[]));
        }
        self.source = self.source.filter(|source| Some(&source.identity) == recorded.source.as_ref());
        Ok(self)
    }
}
