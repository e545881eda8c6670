//! Objects that appear on the source after the commit, and which of them are carried over.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ferry_graph::rules::Relation;
use ferry_graph::{Code, Facts, Fate, Finding, Key, Kind, Meta, Object, PartialObjectMetadata, Stage};

use crate::adaptation::Adaptation;
use crate::item::{Item, TargetState};
use crate::object::content::digest;
use crate::plan::Plan;

/// What it takes to judge the objects of one exact list, and those that were deleted before it.
pub struct Judge<'a> {
    /// The operation's id.
    pub operation: &'a str,
    /// How the copies differ.
    pub adaptation: &'a Arc<Adaptation>,
    /// The kinds that can be selected.
    pub kinds: &'a [Arc<Kind>],
    /// The UIDs of the objects that Verify saw and did not select.
    pub unselected: &'a BTreeSet<String>,
    /// The list.
    pub listed: &'a [PartialObjectMetadata],
}

/// What to do with an object that is not in the plan.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing in the plan is tied to it, so far.
    Unrelated,
    /// It is tied to the plan, but cannot be carried over.
    Stays(Finding),
    /// It goes to the target.
    Carry,
}

/// What became of a deleted object that is not in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Ferry has deleted its owners, so the garbage collector took it.
    Collected,
    /// It had an owner left, so someone meant it to go.
    Meant,
    /// Its owners are gone, and not in the plan. They may yet turn out to be collected objects.
    Unknown,
}

impl<'a> Judge<'a> {
    /// The listed objects that may belong with the plan. `needed` is what the plan's specs name.
    pub fn candidates(&self, plan: &Plan, needed: &BTreeSet<Key>) -> Vec<&'a PartialObjectMetadata> {
        let is_candidate = |object: &&PartialObjectMetadata| {
            if plan.with_source_uid(object.uid()).is_some() {
                return false;
            }
            if !self.unselected.contains(object.uid()) {
                return true;
            }
            // A Secret or a ConfigMap has no controller, so it can safely follow an owner that it got late.
            let has_new_owner = object.key().group.is_empty() && has_moved_owner(plan, object.meta());
            self.kinds.contains(object.kind()) && (has_new_owner || needed.contains(object.key()))
        };
        self.listed.iter().filter(is_candidate).collect()
    }

    /// Whether its spec may tie it to the plan. For all others the metadata tells, so a foreign Secret is never read.
    pub fn needs_spec(&self, object: &PartialObjectMetadata) -> bool {
        let key = object.key();
        let may_name_its_owner = object.meta().owner_references.is_empty() || key.is_binding() || key.is_cluster();
        may_name_its_owner && !key.group.is_empty() && self.kinds.contains(object.kind())
    }

    /// Judges a candidate, or a collected object.
    pub fn verdict(
        &self,
        plan: &Plan,
        needed: &BTreeSet<Key>,
        object: &PartialObjectMetadata,
        facts: &Facts,
    ) -> Verdict {
        let key = object.key();
        let is_tied = has_moved_owner(plan, object.meta()) || has_moved_soft_owner(plan, facts) || needed.contains(key);
        let why_not = if plan.get(key).is_some() {
            // It may be a controller's answer to Ferry's delete, such as a new certificate authority.
            "it was created again on the source after the commit, and stays there; the target has the earlier one"
        } else if !is_tied {
            return Verdict::Unrelated;
        } else if plan.with_target_key(&self.adaptation.key(key)).is_some() {
            "it was created after the commit, and another object has its name on the target; it stays on the source"
        } else if key.is_cluster() {
            "it was created after the commit, and stays on the source; check that its class and templates did"
        } else if !self.kinds.contains(object.kind()) {
            "it was created after the commit, and its kind is not selected; it stays on the source"
        } else {
            return Verdict::Carry;
        };
        Verdict::Stays(Finding::warning(Code::CreatedOnSource, why_not, "").about(key))
    }

    /// The item for an object that is carried over. It leaves the source only if nothing there can still need it.
    pub fn item(&self, plan: &Plan, object: &Object) -> Item {
        let references = &object.meta().owner_references;
        let owners: Vec<&Item> = references.iter().filter_map(|owner| plan.with_source_uid(&owner.uid)).collect();
        let leaves = if references.is_empty() {
            has_moved_soft_owner(plan, &Facts::alone_by_rules(&self.adaptation.rules, object))
                || !self.others_stay(plan)
        } else {
            owners.len() == references.len() && owners.iter().all(|owner| owner.fate == Fate::Moved)
        };
        let fate = if leaves { Fate::Moved } else { Fate::Copied };
        let stage = Stage::of(object.key()).max(Stage::Members);
        let mut item = Item::new(object, fate, stage, self.operation, self.adaptation);
        item.after = owners.iter().map(|owner| owner.source_uid.clone()).collect();
        item.digest = digest(&self.adaptation.desired(object));
        item.late = true;
        item
    }

    /// A class that stays shows that a Cluster of another namespace does.
    fn others_stay(&self, plan: &Plan) -> bool {
        let is_staying_cluster =
            |object: &PartialObjectMetadata| object.key().is_cluster() && plan.with_source_uid(object.uid()).is_none();
        self.listed.iter().any(is_staying_cluster)
            || plan.items().any(|it| it.key.is_class() && it.fate == Fate::Copied)
    }
}

/// Why an object went, given the UIDs in a list that was made after it did.
pub fn cause(plan: &Plan, listed: &HashSet<&str>, deleted: &Object) -> Cause {
    let owners = &deleted.meta().owner_references;
    if owners.is_empty() || owners.iter().any(|owner| listed.contains(owner.uid.as_str())) {
        Cause::Meant
    } else if has_moved_owner(plan, deleted.meta()) {
        Cause::Collected
    } else {
        Cause::Unknown
    }
}

/// The warning for a collected object that cannot be carried over.
pub fn lost_to_collector(key: &Key) -> Finding {
    let message = "it was created after the commit and garbage-collected with its owner; its name is taken on the \
                   target, so it is not carried over";
    Finding::warning(Code::CreatedOnSource, message, "if it is needed, have its writer repeat it there").about(key)
}

/// Adds to `needed` what an item's spec names and the plan lacks.
pub fn note_needs(plan: &Plan, item: &Item, needed: &mut BTreeSet<Key>) {
    let Some(source) = item.source.as_ref().filter(|_| item.fate == Fate::Moved) else { return };
    let facts = Facts::alone_by_rules(&item.adaptation.rules, source);
    needed.extend(facts.needs().filter(|key| plan.get(key).is_none()).cloned());
}

/// Keeps the classes and their templates on the source, if a new Cluster there needs one that was to leave.
pub fn keep_classes_for(plan: &mut Plan, newcomer: &Facts) {
    let needs_one = newcomer.needs().any(|class| plan.get(class).is_some_and(Item::is_leaving));
    if newcomer.key().is_cluster() && needs_one {
        let classes =
            plan.items_mut().filter(|it| it.stage == Stage::Classes && it.is_leaving() && !it.key.is_cluster());
        classes.for_each(|item| item.fate = Fate::Copied);
    }
}

/// Ends the chase of a writer that never stops: what has been copied and not yet deleted stays on the source too.
pub fn leave_the_rest(plan: &mut Plan) -> Vec<Finding> {
    let leave = |item: &mut Item| {
        item.fate = Fate::Copied;
        let message = "objects like it keep appearing on the source; it was copied, and any that follow are not";
        Finding::warning(Code::CreatedOnSource, message, "stop what creates them").about(&item.key)
    };
    plan.items_mut().filter(|item| item.is_leaving()).map(leave).collect()
}

/// Gives up on a write that the target refuses, and says what the target has instead. `None` if the target cannot do
/// without it: the copy was verified and has gone since, or the source has lost the original.
pub fn give_up(item: &mut Item) -> Option<&'static str> {
    if item.target_state != TargetState::Lacking {
        return Some("the target has its earlier version");
    }
    if !item.late || item.gone {
        return None;
    }
    item.fate = Fate::LeftBehind;
    Some("the target does not have it")
}

fn has_moved_owner(plan: &Plan, object: &Meta) -> bool {
    let mut owners = object.owner_references.iter().filter_map(|owner| plan.with_source_uid(&owner.uid));
    owners.any(|owner| owner.fate == Fate::Moved)
}

fn has_moved_soft_owner(plan: &Plan, facts: &Facts) -> bool {
    let owners = facts.soft_owners().iter().chain(facts.named_as(Relation::BelongsTo));
    owners.filter_map(|owner| plan.get(owner)).any(|owner| owner.fate == Fate::Moved)
}
