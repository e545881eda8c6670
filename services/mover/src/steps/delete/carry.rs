//! Carries later versions of originals to the target.

use std::sync::mpsc;

use ferry_cluster::{Cluster, Guard};
use ferry_transfer::late::{changes, objects};
use ferry_transfer::object::marks;
use ferry_transfer::{Item, Plan};

use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::steps::sync::CopyWriter;

/// The two clusters, as Delete uses them.
pub(crate) struct Carrier<'a> {
    pub source: Cluster,
    pub writer: &'a CopyWriter<'a>,
}

impl Carrier<'_> {
    /// Makes an item's copy follow the version of the original that the item has.
    pub async fn copy_late_change(&self, plan: &Plan, item: &mut Item) -> Result<(), Failure> {
        let cx = self.writer.cx;
        cx.report(changes::foreign_deletion(plan, item))?;
        let owners = plan.owners_of(item);
        if let Some(outcome) = self.writer.sync(item, owners).await? {
            cx.events.object(&item.key, outcome, Count::Aside);
        }
        Ok(())
    }

    /// Reads an item's original again. Tells whether it is still there.
    pub async fn reread(&self, item: &mut Item) -> Result<bool, Failure> {
        let found = self.source.get(&item.kind, &item.key).await?;
        let Some(latest) = found.filter(|latest| latest.uid() == item.source_uid) else { return Ok(false) };
        item.source = Some(latest);
        Ok(true)
    }

    /// Pauses an original if need be, and carries it over. A Cluster that ran now would replace the Machines that
    /// have left.
    pub async fn pause_and_copy(&self, plan: &Plan, item: &mut Item) -> Result<(), Failure> {
        if let Some(original) = item.source.clone().filter(|_| item.is_pausable() && !item.gone) {
            let cx = self.writer.cx;
            let paused =
                self.source.edit(&original, Guard::Yielding, |it| marks::pause(cx.rules(), it, &cx.id)).await?;
            item.source = paused.or(Some(original));
        }
        self.copy_late_change(plan, item).await
    }

    /// Works on some items at once. It returns those that it began with, as they are afterwards, also after a failure.
    pub async fn for_each<F>(&self, items: Vec<Item>, work: impl Fn(Item) -> F) -> Worked
    where
        F: Future<Output = (Item, Result<(), Failure>)>,
    {
        let (sender, worked) = mpsc::channel();
        let collect = |item: Item| {
            let working = work(item);
            let sender = sender.clone();
            async move {
                let (item, result) = working.await;
                sender.send(item).expect("the receiver outlives the work");
                result
            }
        };
        let result = self.source.for_each(items, collect).await.map(drop);
        Worked { items: worked.try_iter().collect(), result }
    }
}

#[must_use]
pub(crate) struct Worked {
    items: Vec<Item>,
    result: Result<(), Failure>,
}

impl Worked {
    /// Puts the items back into the plan. A late change may name an object that the plan lacks.
    pub fn note_in(self, journal: &mut Journal) -> Result<(), Failure> {
        for item in self.items {
            if journal.plan.get(&item.key).is_none_or(|before| before.digest != item.digest) {
                objects::note_needs(&journal.plan, &item, &mut journal.needed);
            }
            journal.plan.put(item);
        }
        self.result
    }
}
