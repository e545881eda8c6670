//! Copy, for a backup: writes the settled source to a directory.

use std::collections::HashSet;

use ferry_api::mover::{Outcome, Phase};
use ferry_backup::{Origin, Provider, Writer};
use ferry_graph::Object;
use serde_json::Value;

use super::Run;
use crate::archive::is_paused_in_backups;
use crate::failure::Failure;
use crate::object::{copy, managers, marks, merge};
use crate::plan::Plan;
use crate::survey::Survey;

impl Run {
    pub(super) async fn write_backup(&self, survey: Survey) -> Result<(), Failure> {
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
        let origin = Origin { cluster, namespaces, contract: survey.contract.clone(), providers: providers.collect() };

        self.tracker.phase(Phase::Copy, survey.objects.len());
        self.journal().plan = survey.plan(Plan::default(), &Default::default(), &self.id).0;
        let directory = self.ends.directory.clone().expect("a backup has a directory");
        let (id, tracker, cancel) = (self.id.clone(), self.tracker.clone(), self.cancel.clone());
        let fence = self.ends.source.as_ref().map(|source| source.fence.clone()).unwrap_or_default();
        let write = move || {
            let mut writer = Writer::begin(&directory)?;
            let unchosen = survey.unchosen();
            for (object, _) in survey.selected() {
                if cancel.is_cancelled() {
                    return Err(Failure::interrupted());
                }
                let on_purpose = marks::is_paused_on_purpose(object, &id);
                writer.add(&stored(object, on_purpose, &unchosen), on_purpose)?;
                tracker.done(object.key(), Outcome::Saved);
            }
            // A run that slept through a takeover must not replace a newer backup.
            if fence.is_lost() {
                return Err(ferry_cluster::Error::LockLost.into());
            }
            Ok(writer.finish(origin)?)
        };
        tokio::task::spawn_blocking(write).await.map_err(|_| Failure::interrupted())?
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
