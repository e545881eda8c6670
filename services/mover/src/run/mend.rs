//! Reads both sides back, and makes up for copies that have gone or are going.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_cluster::Cluster;
use ferry_graph::{Fate, Finding, Object};

use super::Run;
use super::settle::unsettled;
use crate::failure::Failure;
use crate::listing::{Depth, list_all};
use crate::object::content::digest;
use crate::plan::{Item, Placement};
use crate::reading::read;
use crate::survey::objection;

const ROUNDS: usize = 5;

impl Run {
    pub(super) async fn reread_source(&self) -> Result<(), Failure> {
        let wanted = self.journal().plan.items().map(Item::original).collect();
        let found = match (&self.ends.source, &self.ends.archive) {
            (Some(_), _) => read(&self.source(), wanted).await?,
            (None, Some(_)) => self.survey(None).await?.objects,
            (None, None) => HashMap::new(),
        };
        for item in self.journal().plan.items_mut().filter(|item| item.fate != Fate::LeftBehind) {
            item.source = found.get(&item.key).filter(|object| object.uid() == item.source_uid).cloned();
            item.gone = self.ends.source.is_some() && item.source.is_none();
            // What stays on the source keeps its later changes there, and what was adopted its own owners.
            let stands =
                |image: &Object| item.fate == Fate::Copied || (item.is_adopted() && digest(image) == item.digest);
            item.base = item.image().filter(stands);
        }
        Ok(())
    }

    /// Checks by metadata alone that every copy is alive, and mends the target until that is so.
    pub(super) async fn mend_target_if_incomplete(&self) -> Result<(), Failure> {
        for round in 0..ROUNDS {
            let depth = if round == 0 { Depth::Glance } else { Depth::Metadata };
            let (places, namespaces) = {
                let journal = self.journal();
                (journal.plan.places(Item::copy), journal.target_locks.clone())
            };
            let kinds: BTreeSet<_> = places.iter().map(|(kind, _)| kind.clone()).collect();
            let listed = list_all(&self.target(), &Vec::from_iter(kinds), &namespaces, &places, depth).await?;
            let alive = listed.iter().filter(|object| object.meta().deletion_timestamp.is_none());
            let alive: HashSet<&str> = alive.map(Object::uid).collect();
            let is_whole =
                |item: &Item| item.fate == Fate::LeftBehind || item.target_uid().is_some_and(|uid| alive.contains(uid));
            if self.journal().plan.items().all(is_whole) {
                return Ok(());
            }
            self.lose_focus();
            self.mend_target().await?;
        }
        Err(unsettled("the target keeps deleting copies"))
    }

    /// Reads the target again, and makes up for whatever it lacks.
    pub(super) async fn mend_target(&self) -> Result<(), Failure> {
        self.reread_target(&self.target()).await?;
        self.clear_dying_copies().await?;
        let lacking = |item: &&mut Item| item.placement == Placement::Lacking && item.fate != Fate::LeftBehind;
        let findings = self.journal().plan.items_mut().filter(lacking).filter_map(account_for).collect();
        self.report(findings)?;
        self.sync_all(false).await
    }

    /// Notes in the plan what the target holds now.
    pub(super) async fn reread_target(&self, target: &Cluster) -> Result<(), Failure> {
        let wanted = self.journal().plan.items().map(Item::copy).collect();
        let found = read(target, wanted).await?;
        self.journal().plan.recognize(&found, &self.id);
        Ok(())
    }

    /// Removes the copies that someone has begun to delete, so that they are made anew. Once unpaused, their
    /// controllers would destroy the machines. Tells whether there were any.
    pub(super) async fn clear_dying_copies(&self) -> Result<bool, Failure> {
        if !self.journal().plan.items().any(Item::is_dying) {
            return Ok(false);
        }
        // Their dependents are about to be edited, and may be known by their outlines alone.
        self.reread_target(&self.target()).await?;
        let (dying, others): (Vec<Item>, Vec<Item>) = self.journal().plan.items().cloned().partition(Item::is_dying);
        // They or their dependents may have no original left to be made from.
        if dying.iter().chain(&others).any(|item| item.source.is_none() && item.fate != Fate::LeftBehind) {
            let message = "someone is deleting its copy on the target, and the source may no longer have it";
            let remedy = "save it and its dependents, remove its finalizers, create them again, and resume";
            self.report(
                dying.iter().map(|it| Finding::blocker("COPY_LOST", message, remedy).about(&it.key)).collect(),
            )?;
        }
        self.remove_copies(dying, others).await?;
        self.reread_target(&self.target()).await?;
        Ok(true)
    }
}

/// Settles an item whose copy is not on the target, or returns why it cannot be.
fn account_for(item: &mut Item) -> Option<Finding> {
    match (item.image(), &item.target) {
        (Some(_), None) => None,
        (image, Some(found)) => {
            let objection = image.as_ref().and_then(|image| objection(image, found, !item.kind.namespaced));
            if !objection.as_ref().is_some_and(Finding::blocks) {
                (item.placement, item.base) = (Placement::Adopted(found.uid().into()), image);
            }
            objection
        }
        (None, None) => {
            // It is reported once; resuming again says that the operator has seen it.
            item.fate = Fate::LeftBehind;
            let message = "someone deleted its copy on the target, and the source no longer has it";
            Some(
                Finding::blocker("COPY_LOST", message, "create it again, or resume to go on without it")
                    .about(&item.key),
            )
        }
    }
}
