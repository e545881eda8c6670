//! Removes Ferry's own copies from the target, as safely as originals from a source.

use std::collections::HashSet;

use ferry_api::mover::Outcome;
use ferry_cluster::{Cluster, Guard};
use ferry_graph::{Facts, Fate, Key, Object, Rules};
use ferry_transfer::deletion::{self, Mark};
use ferry_transfer::{Item, undo};

use super::remove::{Attempt, Removal};
use crate::clusters::admission::Admission;
use crate::clusters::list::Lists;
use crate::clusters::locked::Target;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;

/// Removes copies, except those that something else now depends on.
pub(crate) async fn run(cx: &Context, journal: &Journal, target: &Target, copies: Vec<Item>) -> Result<(), Failure> {
    if copies.is_empty() {
        return Ok(());
    }
    let client = cx.client(target);
    let foreign = foreign_objects(cx.rules(), &client, journal, &copies).await?;
    let needed = undo::needed_copies(cx.rules(), &copies, foreign);
    cx.report(needed.values().cloned())?;
    let (kept, going) = copies.into_iter().partition(|item| needed.contains_key(&item.target_key()));
    remove_copies(cx, &client, going, kept).await
}

/// Removes copies, dependents first. Those that are `kept` lose their references to them.
pub(crate) async fn remove_copies(
    cx: &Context,
    target: &Cluster,
    mut copies: Vec<Item>,
    mut kept: Vec<Item>,
) -> Result<(), Failure> {
    let admission = &Admission::read(target).await?;
    let remove = |item: Item| async move {
        if let Some(copy) = item.target {
            remove_copy(cx, target, copy, admission.mark_for(&item.kind)).await?;
        }
        cx.events.object(&item.key, Outcome::Removed, Count::InPhase);
        Ok::<_, Failure>(())
    };
    while !copies.is_empty() {
        let batch = Vec::from_iter(deletion::without_dependents(&Vec::from_iter(&copies)).into_iter().cloned());
        let going: HashSet<String> = batch.iter().filter_map(Item::target_uid).map(String::from).collect();
        copies.retain(|item| item.target_uid().is_some_and(|uid| !going.contains(uid)));
        // The garbage collector would delete a copy that outlives its owner, and leave its finalizers on.
        for item in copies.iter_mut().chain(&mut kept) {
            if let Some(copy) = item.target.take_if(|copy| deletion::depends_on(copy.meta(), &going)) {
                item.target =
                    target.edit(&copy, Guard::Yielding, |it| deletion::detach(it, &going, Mark::Never)).await?;
            }
        }
        target.for_each(batch, remove).await?;
    }
    Ok(())
}

async fn remove_copy(cx: &Context, target: &Cluster, mut copy: Object, mark: Mark) -> Result<(), Failure> {
    let mut removal = Removal::new(cx, target, target, mark);
    loop {
        match removal.attempt(&copy).await? {
            Attempt::Changed(latest) => copy = latest,
            Attempt::NoRoomForMark => removal = Removal::new(cx, target, target, Mark::Never),
            Attempt::Deleted | Attempt::DeletedAfterWrites(_) | Attempt::Vanished => return Ok(()),
        }
    }
}

/// The target's objects that are no part of the plan.
async fn foreign_objects(
    rules: &Rules,
    target: &Cluster,
    journal: &Journal,
    copies: &[Item],
) -> Result<Vec<Facts>, Failure> {
    // The core kinds have no references, and may hold secrets.
    let (core, mut with_specs): (Vec<_>, Vec<_>) = journal.all_kinds().into_iter().partition(|it| it.group.is_empty());
    // What a controller there has made for a copy, and would make again, is no reason to keep the copy.
    with_specs.retain(|kind| !rules.of_kind(&kind.group, &kind.name).stays());
    let essential = &journal.plan.collections(Item::on_target);
    let namespaces = &journal.target_locks;
    let metadata = Lists { kinds: &core, namespaces, essential }.metadata(target).await?.objects;
    let mut objects = Lists { kinds: &with_specs, namespaces, essential }.objects(target).await?;
    // Shared copies can be used from any namespace.
    if copies.iter().any(|item| item.fate == Fate::Copied || item.key.is_class()) {
        with_specs.retain(|kind| kind.namespaced && journal.kinds.contains(kind));
        objects.extend(Lists { kinds: &with_specs, namespaces: &[String::new()], essential }.objects(target).await?);
    }
    let is_foreign =
        |key: &Key, uid: &str| journal.plan.with_target_key(key).is_none_or(|it| it.target_uid() != Some(uid));
    let of_core =
        metadata.iter().filter(|it| is_foreign(it.key(), it.uid())).map(|it| Facts::of_metadata_alone(rules, it));
    let of_others =
        objects.iter().filter(|it| is_foreign(it.key(), it.uid())).map(|it| Facts::alone_by_rules(rules, it));
    Ok(of_core.chain(of_others).collect())
}
