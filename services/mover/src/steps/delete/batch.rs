//! Deletes one batch of originals.

use std::collections::HashSet;

use ferry_api::mover::Outcome;
use ferry_cluster::Guard;
use ferry_graph::{Code, PartialObjectMetadata};
use ferry_transfer::deletion::{self, Mark};
use ferry_transfer::{Item, Plan};
use tokio_util::sync::CancellationToken;

use super::carry::Carrier;
use crate::clusters::admission::Admission;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::steps::remove::{Attempt, Removal};

pub(crate) struct Batch<'a> {
    pub carrier: &'a Carrier<'a>,
    pub admission: &'a Admission,
    /// Cancelled once the list that the batch rests on is too old. No delete is sent, or sent again, after that.
    pub expiry: CancellationToken,
}

impl Batch<'_> {
    /// Takes the batch's objects off the owners of all that are still there, or the garbage collector would delete those.
    pub async fn detach_dependents(
        &self,
        journal: &mut Journal,
        batch: &[Item],
        listed: &[PartialObjectMetadata],
    ) -> Result<(), Failure> {
        let going: &HashSet<String> = &batch.iter().map(|item| item.source_uid.clone()).collect();
        let plan = &journal.plan;
        let mut leaving = Vec::new();
        let mut staying = Vec::new();
        for dependent in listed.iter().filter(|object| deletion::depends_on(object.meta(), going)) {
            match plan.with_source_uid(dependent.uid()).filter(|item| item.is_leaving()) {
                Some(item) => leaving.push(item.clone()),
                None => staying.push(dependent.clone()),
            }
        }
        self.carrier.source.for_each(staying, |dependent| self.detach_staying(plan, dependent, going)).await?;
        let detach = |mut item: Item| async move {
            let result = self.detach_leaving(plan, &mut item, going).await;
            (item, result)
        };
        self.carrier.for_each(leaving, detach).await.note_in(journal)
    }

    async fn detach_staying(
        &self,
        plan: &Plan,
        listed: PartialObjectMetadata,
        going: &HashSet<String>,
    ) -> Result<(), Failure> {
        let source = &self.carrier.source;
        let Some(object) = source.get(listed.kind(), listed.key()).await? else { return Ok(()) };
        if plan.get(object.key()).is_none() {
            let message = "it stays on the source, without its moved owners";
            self.carrier.writer.cx.warn(object.key(), Code::DependentStays, message, "");
        }
        source.edit(&object, Guard::Yielding, |it| deletion::detach(it, going, Mark::Never)).await?;
        Ok(())
    }

    async fn detach_leaving(&self, plan: &Plan, item: &mut Item, going: &HashSet<String>) -> Result<(), Failure> {
        let is_there = self.carrier.reread(item).await?;
        let Some(original) = item.source.clone().filter(|_| is_there) else { return Ok(()) };
        self.carrier.copy_late_change(plan, item).await?;
        let mark = if item.unmarkable { Mark::Never } else { Mark::Always };
        match self.carrier.source.edit(&original, Guard::Yielding, |it| deletion::detach(it, going, mark)).await {
            Ok(Some(detached)) => item.source = Some(detached),
            Ok(None) => {}
            Err(error) if error.is_too_large() && !item.unmarkable => item.unmarkable = true,
            Err(error) => return Err(error.into()),
        }
        self.carrier.copy_late_change(plan, item).await
    }

    pub async fn delete(&self, journal: &mut Journal, batch: &[Item]) -> Result<(), Failure> {
        let plan = &journal.plan;
        // Detaching may have brought later versions.
        let items = batch.iter().filter_map(|item| plan.get(&item.key).cloned()).collect();
        let delete = |mut item: Item| async move {
            let result = self.delete_one(plan, &mut item).await;
            (item, result)
        };
        self.carrier.for_each(items, delete).await.note_in(journal)
    }

    /// Each version is on the target before it is deleted. What is left undone, the next round finds in its list.
    async fn delete_one(&self, plan: &Plan, item: &mut Item) -> Result<(), Failure> {
        let Carrier { source, writer } = self.carrier;
        let deleter = source.cancel_on(&self.expiry);
        let mark = if item.unmarkable { Mark::Never } else { self.admission.mark_for(&item.kind) };
        let mut removal = Removal::new(writer.cx, source, &deleter, mark);
        while let Some(original) = item.source.clone()
            && item.is_leaving()
            && !self.expiry.is_cancelled()
        {
            self.carrier.copy_late_change(plan, item).await?;
            match removal.attempt(&original).await {
                Ok(Attempt::Changed(latest)) => item.source = Some(latest),
                Ok(Attempt::Deleted) => self.note_deleted(item),
                Ok(Attempt::DeletedAfterWrites(last)) => {
                    self.note_deleted(item);
                    item.source = Some(last);
                    self.carrier.copy_late_change(plan, item).await?;
                }
                Ok(Attempt::Vanished) => break,
                Ok(Attempt::NoRoomForMark) => {
                    item.unmarkable = true;
                    break;
                }
                Err(failure) if failure.code == Code::Interrupted && !writer.cx.interrupt.is_cancelled() => {
                    item.delete_sent = true;
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn note_deleted(&self, item: &mut Item) {
        item.gone = true;
        self.carrier.writer.cx.events.object(&item.key, Outcome::Deleted, Count::InPhase);
    }
}
