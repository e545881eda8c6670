//! Opens what a job names: its clusters and its backup.

use ferry_api::status::error;
use ferry_cluster::Error;
use tonic::{Code, Status};

use super::Operations;
use crate::archive::{Archive, unusable};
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

    /// Reads the backup of a restore, or checks the directory of a backup.
    pub(super) async fn open_backup(&self, job: &Job, ends: &mut Ends) -> Result<(), Status> {
        if job.task == Task::Move {
            return Ok(());
        }
        let directory = self.config.backup_root.resolve(job.location.as_ref())?;
        if job.task == Task::Restore {
            ends.archive = Some(Archive::open(directory, job.accept_edits).await?);
        } else {
            let checked = directory.clone();
            let check = tokio::task::spawn_blocking(move || ferry_backup::check_destination(&checked));
            check.await.map_err(unusable)?.map_err(unusable)?;
            // clusterctl adds to a directory, so scripts back up one namespace after another into the same one.
            let earlier = Archive::open(directory.clone(), true).await.ok();
            if let Some(other) = earlier.as_ref().and_then(|it| it.cluster_outside(&job.scope)) {
                return Err(unusable(format!(
                    "{} holds a backup of {other}, which this backup would replace and not include; back them \
                     up together, or use another directory",
                    directory.display()
                )));
            }
            ends.directory = Some(directory);
        }
        Ok(())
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
