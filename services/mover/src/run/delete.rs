//! Delete: empties the source in waves, dependents first, carrying every late write to the target.

use std::collections::HashSet;

use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::Guard;
use ferry_graph::{Facts, Finding, Key, Object, OwnerRef, Stage};
use serde_json::json;
use tokio::time::Instant;

use super::Run;
use super::settle::unsettled;
use crate::admission::Admission;
use crate::failure::Failure;
use crate::job::Task;
use crate::listing::Depth;
use crate::lookouts::{Lookouts, Posts};
use crate::object::{copy, marks, merge};
use crate::plan::{Item, next_wave};

impl Run {
    /// Everything between the commit and the unpausing.
    pub(super) async fn leave_source(&self) -> Result<(), Failure> {
        let resumed = self.journal().plan.items().any(|item| item.source.is_none());
        if resumed {
            self.tracker.phase(Phase::Verify, 0);
            self.reread_source().await?;
            self.mend_target().await?;
        } else {
            // Adopted objects get their owners only now, when no undo can delete those.
            let adopted = self.journal().plan.filter(Item::is_adopted);
            self.target().for_each(adopted, |item| self.sync(item.key)).await?;
        }
        if self.ends.source.is_none() {
            return Ok(());
        }
        match self.empty_source().await {
            Err(failure) if self.job.handover.leave_source && !failure.is_interruption() && !failure.is_lock_lost() => {
                let remedy = "the rest stays on the source, paused; the summary lists it";
                self.tracker.finding(Finding::warning("SOURCE_LEFT", failure.message, remedy));
            }
            Err(failure) if failure.remedy.is_empty() => {
                return Err(Failure { remedy: "mend that, or pass --leave-source".into(), ..failure });
            }
            emptied => emptied?,
        }
        // A controller with a stale cache may have deleted a copy meanwhile, as the binding controller does.
        self.mend_target_if_incomplete().await
    }

    async fn empty_source(&self) -> Result<(), Failure> {
        let leaving = self.journal().plan.items().filter(|item| item.is_leaving()).count();
        self.tracker.phase(Phase::Delete, leaving);
        let (source, posts) = (&self.source(), Posts::of(&self.journal()));
        let (admission, mut lookouts) = tokio::join!(Admission::read(source), posts.open(source));
        let admission = &admission?;
        let delete = |item: Item| async move {
            if let Some(object) = item.source {
                self.remove(source, object, admission.watches_deletes(&item.kind), |it| self.carry_over(it)).await?;
            }
            self.journal().plan.get_mut(&item.key).into_iter().for_each(|item| item.gone = true);
            self.tracker.done(&item.key, Outcome::Deleted);
            Ok::<_, Failure>(())
        };

        let next = || {
            let remaining = self.journal().plan.filter(Item::is_leaving);
            (next_wave(&remaining), remaining.len())
        };
        // Verify has just listed the source, and found that these own nothing.
        let is_leaf = |item: &Item| item.stage > Stage::Clusters && self.journal().leaves.contains(&item.source_uid);
        while let Some(wave) = Some(next().0).filter(|wave| !wave.is_empty() && wave.iter().all(is_leaf)) {
            source.for_each(wave, delete).await?;
        }

        let (mut fewest, mut last_progress) = (usize::MAX, Instant::now());
        loop {
            // Before the Clusters go, every kind is listed exactly. After that, those are that no watch answers for.
            let listed = match next().0.first().map(|item| item.stage) {
                Some(Stage::Members | Stage::Bindings) => self.sweep(Depth::Glance, &mut lookouts).await?,
                Some(Stage::Clusters) => self.sweep(Depth::Metadata, &mut Lookouts::default()).await?,
                Some(Stage::Classes) | None => self.sweep(Depth::Metadata, &mut lookouts).await?,
            };
            let (wave, remaining) = next();
            let Some(first) = wave.first() else { return Ok(()) };
            if remaining < fewest {
                (fewest, last_progress) = (remaining, Instant::now());
            } else if last_progress.elapsed() > self.job.settle_timeout {
                return Err(unsettled(&format!("objects such as {} keep appearing on the source", first.key)));
            }
            self.detach_from(&wave, listed).await?;
            source.for_each(wave, delete).await?;
        }
    }

    /// Takes a later version of a source object, and carries what has changed in it.
    pub(super) async fn carry_over(&self, latest: Object) -> Result<(), Failure> {
        let key = latest.key().clone();
        let is_deleted = |owner: &OwnerRef| self.journal().plan.with_source_uid(&owner.uid).is_some_and(|it| it.gone);
        // A late dependent of a deleted owner is the garbage collector's doing, not a person's.
        let is_collected = latest.meta().owner_references.iter().any(is_deleted);
        if latest.meta().deletion_timestamp.is_some() && !marks::is_marked_for_delete(&latest) && !is_collected {
            self.warn_of_deletion(&key);
        }
        self.journal().plan.get_mut(&key).into_iter().for_each(|item| item.source = Some(latest.clone()));
        if let Some(outcome) = self.sync(key.clone()).await? {
            self.tracker.aside(&key, outcome);
            let facts = Facts::alone(&latest);
            let journal = &mut *self.journal();
            journal.newly_needed.extend(facts.needs().filter(|key| journal.plan.get(key).is_none()).cloned());
        }
        Ok(())
    }

    pub(super) fn warn_of_deletion(&self, key: &Key) {
        let message = "someone deleted it on the source after it was copied, and that is not carried over";
        self.warn(key, "DELETED_ON_SOURCE", message, "if that was meant, delete it on the target too");
    }

    /// Takes a wave's objects off the owners of all that outlive them, or the garbage collector would delete those.
    async fn detach_from(&self, wave: &[Item], listed: Vec<Object>) -> Result<(), Failure> {
        let going: &HashSet<&str> = &wave.iter().map(|item| item.source_uid.as_str()).collect();
        let is_dependent =
            |object: &Object| object.meta().owner_references.iter().any(|it| going.contains(it.uid.as_str()));
        let source = &self.source();
        let detach = |object: Object| async move {
            let leaving = self.journal().plan.with_source_uid(object.uid()).is_some_and(Item::is_leaving);
            let Some(object) = source.reread(&object).await? else { return Ok(()) };
            if leaving {
                self.carry_over(object.clone()).await?;
            } else if self.journal().plan.get(object.key()).is_none() {
                self.warn(object.key(), "DEPENDENT_STAYS", "it stays on the source, without its moved owners", "");
            }
            let cut = |it: &Object| {
                let mut patch = copy::cut_owners(it, |uid| going.contains(uid))?;
                // The mark tells a later run that the missing owner is Ferry's own edit.
                if leaving {
                    merge::join(&mut patch, json!({"metadata": {"annotations": {marks::DELETE_FOR_MOVE: ""}}}));
                }
                Some(patch)
            };
            match source.edit(&object, Guard::Yielding, cut).await? {
                Some(detached) if leaving => self.carry_over(detached).await,
                _ => Ok(()),
            }
        };
        // A cache may still show what the last wave has deleted.
        let is_deleted = |object: &Object| self.journal().plan.with_source_uid(object.uid()).is_some_and(|it| it.gone);
        let dependents: Vec<Object> = listed.into_iter().filter(|it| is_dependent(it) && !is_deleted(it)).collect();
        source.for_each(dependents, detach).await.map(drop)
    }

    pub(super) fn leftovers(&self) -> Vec<Key> {
        let counts = self.job.task == Task::Move && !self.job.dry_run && self.ends.source.is_some();
        self.journal().plan.items().filter(|item| counts && item.is_leaving()).map(|item| item.key.clone()).collect()
    }
}
