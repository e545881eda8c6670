//! Undo: takes back all that was done before the commit, and nothing else.

use ferry_api::mover::Phase;
use ferry_cluster::Cluster;
use ferry_graph::{Fate, Finding, Key, Object};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::plan::{Item, Placement};
use crate::reading::read;

impl Run {
    /// The source comes first: its Clusters get their managers back even if the target never answers again.
    pub(super) async fn undo(&self) -> Result<(), Failure> {
        self.tracker.phase(Phase::Undo, 0);
        self.lose_focus();
        if let Some(source) = &self.ends.source {
            self.reclaim(source).await?;
            // Ferry has never unpaused the copies, so a target that cannot be read is no reason to wait.
            let seen = self.glance_at_copies().await;
            if let Ok(copies) = &seen {
                self.pause_running(copies).await?;
            }
            self.remove_probe_marks().await?;
            self.lift_on_source().await?;
            self.stop_pause_clock();
            // This run has already waited as long as it may for that target.
            if self.first && self.journal().abort_cause.as_ref().is_some_and(Failure::is_outage) {
                seen?;
            }
        }
        let Some(target) = &self.ends.target else { return Ok(()) };
        // Once copies go, the record must no longer call them verified.
        self.save().await?;
        self.reclaim(target).await?;

        let copies = self.own_copies(&self.target()).await?;
        self.tracker.phase(Phase::Undo, copies.len());
        match self.reason_to_keep_all(&copies).await? {
            Some(reason) => self.tracker.finding(Finding::warning("COPIES_KEPT", reason, "check the target by hand")),
            None => self.discard(copies).await?,
        }
        let namespaces = self.journal().target_locks.clone();
        for objects in self.marked(&self.target(), &namespaces).await? {
            self.lift_all(&self.target(), objects, &Key::is_cluster).await?;
        }
        Ok(())
    }

    async fn glance_at_copies(&self) -> Result<Vec<Item>, Failure> {
        if self.job.task == Task::Move { self.own_copies(&self.target().briefly()).await } else { Ok(Vec::new()) }
    }

    /// Someone may have unpaused a copy. It must stop before the source starts.
    async fn pause_running(&self, copies: &[Item]) -> Result<(), Failure> {
        let running = || copies.iter().filter(|item| item.runs_on_target());
        let on_source = read(&self.source(), running().map(Item::original).collect()).await?;
        let doubled = running().filter(|item| on_source.contains_key(&item.key)).filter_map(|item| item.target.clone());
        let doubled: Vec<Object> = doubled.collect();
        if doubled.is_empty() { Ok(()) } else { self.pause_all(&self.target(), doubled).await }
    }

    async fn own_copies(&self, target: &Cluster) -> Result<Vec<Item>, Failure> {
        // A copy whose UID was never recorded is known by its likeness to the source.
        let unknown = self.journal().plan.filter(|item| item.placement == Placement::Lacking && item.source.is_none());
        if self.ends.source.is_some() {
            let originals = read(&self.source(), unknown.iter().map(Item::original).collect()).await?;
            self.journal().plan.recall_sources(&originals);
        }
        self.reread_target(target).await?;
        Ok(self.journal().plan.filter(|item| matches!(item.placement, Placement::Created(_))))
    }

    /// The copies may have become the only ones, if someone went round Ferry's locks.
    async fn reason_to_keep_all(&self, copies: &[Item]) -> Result<Option<String>, Failure> {
        let mut clusters = copies.iter().filter(|item| item.key.is_cluster() && item.fate != Fate::LeftBehind);
        if self.source_is_gone() {
            return Ok(Some("the source is gone, so the incomplete copy stays on the target, paused".into()));
        }
        if self.ends.source.is_none() {
            let running = clusters.find(|item| item.runs_on_target());
            return Ok(
                running.map(|item| format!("{} is running on the target, so nothing was removed there", item.key))
            );
        }
        let wanted: Vec<_> = clusters.map(Item::original).collect();
        let on_source = read(&self.source(), wanted.clone()).await?;
        let lost = wanted.into_iter().find(|(_, key)| !on_source.contains_key(key));
        Ok(lost.map(|(_, key)| format!("the source no longer has {key}, so nothing was removed from the target")))
    }
}
