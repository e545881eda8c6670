//! Whether the target is whole, and how to make it so. A Cluster that is unpaused with a copy missing or terminating
//! would have its controllers destroy or replace the machine.

use std::collections::HashSet;

use ferry_graph::{Code, Fate, Finding, Key};

use crate::item::{Item, TargetState};
use crate::object::marks;
use crate::plan::Plan;
use crate::planning::objection;

/// The items that Ferry still answers for, once an earlier run may have unpaused some Clusters.
///
/// What belongs to a Cluster that runs is its controllers' business: they may delete or replace it.
pub fn still_paused(plan: &Plan, operation: &str) -> HashSet<Key> {
    let mut handed_over = HashSet::new();
    let mut still_paused = HashSet::new();
    let mut any_cluster_waits = false;
    for item in plan.items() {
        if item.runs_on_target() || (!item.key.is_cluster() && item.after.iter().any(|it| handed_over.contains(it))) {
            handed_over.insert(&item.source_uid);
            continue;
        }
        still_paused.insert(item.key.clone());
        let waits = item.target.as_ref().is_none_or(|copy| marks::is_marked_by(copy, operation));
        any_cluster_waits |= item.key.is_cluster() && waits;
    }
    if any_cluster_waits || handed_over.is_empty() { still_paused } else { HashSet::new() }
}

/// The names on the target that stay paused with some held Clusters. Those are all that do not belong to running
/// Clusters alone: a host or an address that looks free may be in use by a Node which the backup does not know.
pub fn held_with(plan: &Plan, held: &HashSet<Key>) -> HashSet<Key> {
    let mut released = HashSet::new();
    let mut staying = HashSet::new();
    for item in plan.items().filter(|_| !held.is_empty()) {
        let is_released = match item.key.is_cluster() {
            true => !held.contains(&item.target_key()),
            false => !item.after.is_empty() && item.after.iter().all(|owner| released.contains(owner)),
        };
        if is_released {
            released.insert(&item.source_uid);
        } else if !item.key.is_class() && !item.is_adopted() {
            staying.insert(item.target_key());
        }
    }
    staying.union(held).cloned().collect()
}

/// Whether an item's copy is missing, terminating, or someone else's.
pub fn is_damaged(item: &Item) -> bool {
    item.is_wanted() && (item.target_state == TargetState::Lacking || item.is_terminating_on_target())
}

/// The terminating copies among some items, which are to be removed and made anew, or why they cannot be.
pub fn terminating(plan: &Plan, counts: impl Fn(&Item) -> bool) -> Result<Vec<Item>, Vec<Finding>> {
    let terminating = plan.filter(|item| item.is_wanted() && item.is_terminating_on_target() && counts(item));
    // They or their dependents may have no original left to be made from.
    let lacks_an_original = plan.items().any(|item| item.is_wanted() && item.source.is_none());
    if terminating.is_empty() || (!lacks_an_original && terminating.iter().all(Item::is_created)) {
        return Ok(terminating);
    }
    let message = "someone is deleting its copy on the target, and the source may no longer have it";
    let remedy = "save it and its dependents, remove its finalizers, create them again, and resume";
    Err(terminating.iter().map(|item| Finding::blocker(Code::CopyLost, message, remedy).about(&item.key)).collect())
}

/// Settles the items whose copy is not on the target, or says why one cannot be. Those with an original and a free
/// name stay `Lacking`, to be created.
pub fn account_for_missing(plan: &mut Plan, counts: impl Fn(&Item) -> bool) -> Vec<Finding> {
    let is_missing = |item: &&mut Item| item.is_wanted() && item.target_state == TargetState::Lacking && counts(item);
    plan.items_mut().filter(is_missing).filter_map(account_for).collect()
}

fn account_for(item: &mut Item) -> Option<Finding> {
    match (item.desired(), item.target.clone()) {
        (Some(_), None) => None,
        (desired, Some(found)) => {
            let objection = desired.as_ref().and_then(|desired| objection(desired, &found, !item.kind.namespaced));
            if !objection.as_ref().is_some_and(Finding::blocks) {
                item.adopt(&found, desired);
            }
            objection
        }
        (None, None) => {
            // It is reported once; resuming again says that the operator has seen it.
            item.fate = Fate::LeftBehind;
            let message = "someone deleted its copy on the target, and the source no longer has it";
            let remedy = "create it again, or resume to go on without it";
            Some(Finding::blocker(Code::CopyLost, message, remedy).about(&item.key))
        }
    }
}

#[cfg(test)]
mod tests {
    use ferry_graph::Object;
    use serde_json::json;

    use super::*;
    use crate::samples::{OPERATION, by_key, copied, fleet, named, patched};

    fn with_target(objects: &[Object], on_target: &[Object], has_originals: bool) -> Plan {
        let mut plan = copied(objects);
        plan.recognize_copies(&by_key(on_target), OPERATION);
        if !has_originals {
            plan.reload_originals(&by_key(&[]));
        }
        plan
    }

    #[test]
    fn a_terminating_copy_is_made_anew_only_while_the_originals_are_at_hand() {
        let [cluster, machine, secret] = fleet();
        let on_target = [cluster, patched(&machine, json!({"metadata": {"deletionTimestamp": "now"}})), secret];
        assert_eq!(terminating(&with_target(&fleet(), &on_target, true), |_| true).unwrap().len(), 1);
        let blockers = terminating(&with_target(&fleet(), &on_target, false), |_| true).unwrap_err();
        assert_eq!(blockers[0].code(), Code::CopyLost);
    }

    #[test]
    fn a_lost_copy_blocks_once_and_one_with_an_original_not_at_all() {
        assert_eq!(account_for_missing(&mut with_target(&fleet(), &fleet()[..2], true), |_| true), []);
        let mut plan = with_target(&fleet(), &fleet()[..2], false);
        assert!(plan.items().any(is_damaged));
        assert_eq!(account_for_missing(&mut plan, |_| true)[0].code(), Code::CopyLost);
        assert!(!plan.items().any(is_damaged));
    }

    #[test]
    fn what_a_running_cluster_owns_is_no_longer_checked() {
        let [cluster, ..] = fleet();
        let running = patched(&cluster, json!({"spec": {"paused": null}}));
        let waiting = patched(&cluster, json!({"metadata": {"name": "waiting", "uid": "waiting"}}));
        let shared = named("Secret", "shared", &[]);
        let all = [&fleet()[..], &[waiting.clone(), shared.clone()]].concat();

        let plan = with_target(&all, &[running.clone(), waiting.clone()], false);
        assert_eq!(still_paused(&plan, OPERATION), [waiting.key().clone(), shared.key().clone()].into());
        let plan = with_target(&all, &[running, patched(&waiting, json!({"spec": {"paused": null}}))], false);
        assert_eq!(still_paused(&plan, OPERATION), [].into());
        let plan = with_target(&all, &[cluster, waiting], false);
        assert_eq!(still_paused(&plan, OPERATION).len(), all.len());
    }
}
