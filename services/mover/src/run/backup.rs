//! Copy, for a backup: writes the settled source to a directory or an archive.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use ferry_api::mover::{Outcome, Phase};
use ferry_backup::{Origin, Packer, Provider, Writer};
use ferry_cluster::Fence;
use ferry_graph::{Finding, Object};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Run;
use crate::Location;
use crate::archive::is_paused_in_backups;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::job::Task;
use crate::journal::Point;
use crate::object::{copy, managers, marks, merge};
use crate::plan::Plan;
use crate::survey::Survey;
use crate::tracker::Tracker;

impl Run {
    pub(super) async fn write_backup(&self, survey: Survey) -> Result<(), Failure> {
        let origin = self.origin(&survey).await?;
        self.journal().plan = survey.plan(Plan::default(), &Default::default(), &self.id).0;
        let total = survey.objects.len();
        let contents = Contents {
            survey,
            operation: self.id.clone(),
            tracker: self.tracker.clone(),
            cancel: self.cancel.clone(),
            fence: self.ends.source.as_ref().map(|source| source.fence.clone()).unwrap_or_default(),
        };
        match self.ends.destination.clone().expect("a backup has a destination") {
            Destination::Directory(directory) => {
                self.tracker.phase(Phase::Copy, total);
                let write = move || {
                    let mut writer = Writer::begin(&directory)?;
                    contents.add_each(|object, paused| writer.add(object, paused))?;
                    Ok(writer.finish(origin)?)
                };
                tokio::task::spawn_blocking(write).await.map_err(|_| Failure::interrupted())?
            }
            Destination::Archive { url, .. } => {
                self.end_pause().await?;
                self.tracker.phase(Phase::Copy, total);
                let (name, recipients) = (url.to_string(), self.job.recipients.clone());
                let pack = move |sink: &mut dyn Write| {
                    let mut packer = Packer::begin(&name, sink, &recipients)?;
                    contents.add_each(|object, paused| packer.add(object, paused))?;
                    Ok(packer.finish(origin)?)
                };
                self.config.stores.put(&url, &self.cancel, pack).await
            }
        }
    }

    /// The survey is all that an upload needs, so the Clusters do not wait for it. A run that takes over pauses anew.
    async fn end_pause(&self) -> Result<(), Failure> {
        self.hand_over().await?;
        self.report_pauses();
        Ok(())
    }

    pub(super) fn archive_warnings(&self, survey: &Survey) -> Vec<Finding> {
        let secrets = survey.objects.keys().filter(|key| key.is_secret());
        let exposed = if self.job.recipients.is_empty() { secrets.count() } else { 0 };
        self.ends.destination.iter().flat_map(|destination| destination.warnings(exposed)).collect()
    }

    /// The archive that was read or written, or the empty string.
    pub(super) fn archive_url(&self) -> String {
        let url = match self.job.task {
            Task::Restore => self.job.location.as_ref().and_then(Location::url),
            _ if self.journal().point == Point::Checking => None,
            _ => self.ends.destination.as_ref().and_then(Destination::url),
        };
        url.map(ToString::to_string).unwrap_or_default()
    }

    async fn origin(&self, survey: &Survey) -> Result<Origin, Failure> {
        let cluster = self.job.source.clone().unwrap_or_default();
        let providers = match self.interruptible(self.peers().providers(&cluster)).await {
            // Discovery has already warned that they cannot be listed.
            Err(failure) if failure.reason == "RIGHT_MISSING" => Vec::new(),
            providers => providers?,
        };
        let providers = providers.into_iter().map(|it| Provider {
            name: it.name,
            kind: it.r#type,
            version: it.version,
            namespace: it.namespace,
        });
        let namespaces = survey.namespaces().into_iter().collect();
        Ok(Origin { cluster, namespaces, contract: survey.contract.clone(), providers: providers.collect() })
    }
}

/// The objects of a backup, on their way to the thread that writes them.
struct Contents {
    survey: Survey,
    operation: String,
    tracker: Arc<Tracker>,
    cancel: CancellationToken,
    fence: Fence,
}

impl Contents {
    fn add_each(&self, mut add: impl FnMut(&Value, bool) -> Result<(), ferry_backup::Error>) -> Result<(), Failure> {
        let unchosen = self.survey.unchosen();
        for (object, _) in self.survey.selected() {
            if self.cancel.is_cancelled() {
                return Err(Failure::interrupted());
            }
            let on_purpose = marks::is_paused_on_purpose(object, &self.operation);
            add(&stored(object, on_purpose, &unchosen), on_purpose)?;
            self.tracker.done(object.key(), Outcome::Saved);
        }
        // A run that slept through a takeover must not replace a newer backup.
        if self.fence.is_lost() { Err(ferry_cluster::Error::LockLost.into()) } else { Ok(()) }
    }
}

/// The object as its file holds it: with no trace of Ferry, paused only where a restore expects it, and without the
/// Clusters that share it but are not chosen among its owners.
fn stored(object: &Object, paused_on_purpose: bool, unchosen: &HashSet<&str>) -> Value {
    let (key, mut value) = (object.key(), object.value());
    copy::cut_owners(object, |uid| unchosen.contains(uid)).inspect(|cut| merge::apply(&mut value, cut));
    if paused_on_purpose || is_paused_in_backups(key) {
        merge::apply(&mut value, &serde_json::json!({"metadata": {"annotations": {marks::PAUSED_BY: null}}}));
    } else if marks::is_pausable(key) {
        merge::apply(&mut value, &marks::unpaused(object));
    }
    managers::erase_trace(object).inspect(|erasure| merge::apply(&mut value, erasure));
    value
}
