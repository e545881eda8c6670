//! What has become of the plan's originals since the commit.

use std::collections::HashMap;

use ferry_graph::{Code, Fate, Finding, Key, Object, PartialObjectMetadata};

use crate::deletion::without_dependents;
use crate::item::Item;
use crate::object::content::digest;
use crate::object::marks;
use crate::plan::Plan;

/// What an exact list of the source has shown.
#[derive(Debug, Default)]
pub struct Changes {
    /// The originals to read again now: one may have been replaced, or have lost its pause. Any other change shows
    /// when its delete is refused.
    pub to_read: Vec<Key>,
    /// The originals that have gone, although no reply to a delete has said so.
    pub gone: Vec<Key>,
    /// About those that someone else deleted.
    pub warnings: Vec<Finding>,
}

/// Notes which originals have left the source. One that someone deleted and created again, as a Secret is rotated, is
/// bound to its replacement.
pub fn compare(plan: &mut Plan, listed: &[PartialObjectMetadata]) -> Changes {
    let by_key: HashMap<&Key, &PartialObjectMetadata> = listed.iter().map(|object| (object.key(), object)).collect();
    let mut changes = Changes::default();
    for mut item in plan.filter(|item| item.fate == Fate::Moved) {
        match by_key.get(&item.key) {
            Some(object) if object.uid() == item.source_uid => {
                let version = &object.meta().resource_version;
                let is_known = item.source.as_ref().is_some_and(|known| known.meta().resource_version == *version);
                if item.source.is_none() || (item.is_pausable() && !is_known) {
                    changes.to_read.push(item.key.clone());
                }
                item.gone = false;
                item.delete_sent = false;
            }
            _ if item.gone => continue,
            Some(replacement) if !item.key.is_cluster() && !item.delete_sent => {
                item.source_uid = replacement.uid().into();
                item.source = None;
                item.unmarkable = false;
                changes.to_read.push(item.key.clone());
            }
            _ => {
                if !item.delete_sent && !has_deleted_owner(plan, &item) {
                    changes.warnings.push(deleted_on_source(&item.key));
                }
                changes.gone.push(item.key.clone());
                item.gone = true;
            }
        }
        plan.put(item);
    }
    changes
}

/// Warns if someone has begun to delete an original, other than Ferry or the garbage collector.
pub fn foreign_deletion(plan: &Plan, item: &Item) -> Option<Finding> {
    let source = item.source.as_ref()?;
    let is_foreign = !marks::is_marked_for_delete(source) && !item.unmarkable && !has_deleted_owner(plan, item);
    (source.meta().deletion_timestamp.is_some() && is_foreign).then(|| deleted_on_source(&item.key))
}

fn has_deleted_owner(plan: &Plan, item: &Item) -> bool {
    item.after.iter().any(|uid| plan.with_source_uid(uid).is_some_and(|owner| owner.gone))
}

fn deleted_on_source(key: &Key) -> Finding {
    let message = "someone deleted it on the source after it was copied, and that is not carried over";
    Finding::warning(Code::DeletedOnSource, message, "if that was meant, delete it on the target too").about(key)
}

/// The item of a deleted original, with that last version, if its copy lacks a write.
pub fn with_last_write(plan: &Plan, last: &Object) -> Option<Item> {
    let item = plan.with_source_uid(last.uid()).filter(|it| it.fate == Fate::Moved && it.source_uid == last.uid())?;
    let has_status = item.source.is_some() && item.adaptation.copies_status(&item.kind);
    let is_due = has_status || item.target_uid().is_none() || digest(&item.adaptation.desired(last)) != item.digest;
    is_due.then(|| Item { source: Some(last.clone()), ..item.clone() })
}

/// Notes which originals an earlier run has deleted. `found` has what the source holds under the plan's names.
///
/// An object with a new UID is either a replacement, which is to be carried over, or a controller's answer to Ferry's
/// own delete, which must not overwrite the copy. The order of the batches tells which, except within the batch that
/// was under way. There a Secret or a ConfigMap counts as replaced, since that is how those are rotated.
pub fn note_earlier_deletes(plan: &mut Plan, found: &HashMap<Key, Object>) {
    let is_there = |item: &Item| found.get(&item.key).is_some_and(|object| object.uid() == item.source_uid);
    let batches = in_batches(plan);
    let first_unfinished = batches.iter().position(|batch| batch.iter().any(is_there));
    let last_begun = batches.iter().rposition(|batch| batch.iter().any(|item| !found.contains_key(&item.key)));
    for (turn, batch) in batches.into_iter().enumerate() {
        let was_not_reached = first_unfinished.is_some_and(|unfinished| unfinished < turn);
        let was_passed = last_begun.is_some_and(|begun| begun > turn);
        for item in batch.into_iter().filter(|item| !is_there(item)) {
            let may_be_replaced = was_not_reached || (item.key.group.is_empty() && !was_passed);
            let is_replaced = found.contains_key(&item.key) && may_be_replaced;
            plan.put(Item { gone: !is_replaced, ..item });
        }
    }
}

fn in_batches(plan: &Plan) -> Vec<Vec<Item>> {
    let mut remaining: HashMap<&Key, &Item> =
        plan.items().filter(|it| it.is_leaving()).map(|it| (&it.key, it)).collect();
    let mut batches = Vec::new();
    loop {
        let batch = without_dependents(&Vec::from_iter(remaining.values().copied()));
        if batch.is_empty() {
            return batches;
        }
        for item in &batch {
            remaining.remove(&item.key);
        }
        batches.push(batch.into_iter().cloned().collect());
    }
}
