//! The writes that make one copy follow its original.

use ferry_graph::{Code, Fate, Finding, Object, Rules};
use serde_json::Value;

use crate::item::{Item, TargetState};
use crate::object::content::{alterations, completed, differences, digest, is_unchanged, lacking_metadata};
use crate::object::copy::{self, Base};
use crate::object::owners::{self, Owners};
use crate::object::{managers, marks, merge, status};
use crate::planning::objection;

/// What may be done to an object that the target had already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMode {
    /// It is only paused. It gets no owner that an undo would delete.
    BeforeCommit,
    /// It gets its owners, and later changes.
    CommittedRestore,
    /// The same, and a Cluster, a host or a pool takes over the source's pause, so that it runs in the end.
    CommittedMove,
}

/// The next thing to do for a copy, in the order in which they come.
#[derive(Clone, Debug)]
pub enum Write {
    /// Create it.
    Create,
    /// Send this version [`CopySync::content_patch`].
    Content(Object),
    /// Send its status subresource [`CopySync::status_patch`].
    Status(Object),
    /// Send it [`CopySync::managers_patch`].
    Managers(Object),
    /// It is up to date.
    Nothing,
}

/// What a sync did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It made the copy.
    Created,
    /// It patched the copy's content.
    Updated,
}

/// One copy on its way to the desired object. Ask for the next write, send it, and report the reply.
///
/// The item is updated before each write and after it, so that an undo knows of a create that may have landed.
pub struct CopySync<'a> {
    item: &'a mut Item,
    desired: Object,
    owners: Owners,
    operation: &'a str,
    mode: SyncMode,
    next: Write,
    change: Option<Change>,
    /// The copy was made from this very object, so the item's digest is right.
    is_fresh: bool,
}

impl<'a> CopySync<'a> {
    /// `None` if the item has no original, or its copy is known to be up to date.
    pub fn begin(item: &'a mut Item, owners: Owners, operation: &'a str, mode: SyncMode) -> Option<Self> {
        let desired = item.desired()?;
        item.paused_on_purpose = marks::is_paused_on_purpose(&item.adaptation.rules, &desired, operation);
        let next = item.target.clone().map_or(Write::Create, Write::Content);
        let sync = Self { item, desired, owners, operation, mode, next, change: None, is_fresh: false };
        (!sync.is_up_to_date()).then_some(sync)
    }

    fn is_up_to_date(&self) -> bool {
        let (Some(copy), Some(base)) = (&self.item.target, &self.item.base) else { return false };
        is_unchanged(base, &self.desired)
            && owners::are_linked(copy, &self.owners)
            && !self.owes_status()
            // An earlier run may have died between an edit and the handing back of its fields.
            && !managers::bears_trace(copy)
            && !self.item.is_pausable()
            && self.metadata_to_add(copy).is_none()
    }

    fn rules(&self) -> &Rules {
        &self.item.adaptation.rules
    }

    /// An adopted object gets the labels and annotations that it lacks, once no undo would have to take them off.
    /// One that is kept although it differs is another object, and gets none.
    fn metadata_to_add(&self, copy: &Object) -> Option<Value> {
        if !self.item.is_adopted() || self.mode == SyncMode::BeforeCommit {
            return None;
        }
        let patch = lacking_metadata(&self.desired, copy)?;
        (self.item.kind.namespaced && self.item.fate == Fate::Moved
            || differences(&self.desired, &completed(&self.desired, copy)).is_empty())
        .then_some(patch)
    }

    /// The item, as it stands.
    pub fn item(&self) -> &Item {
        self.item
    }

    /// What to do now.
    pub fn next_write(&self) -> Write {
        self.next.clone()
    }

    /// What was done so far.
    pub fn change(&self) -> Option<Change> {
        self.change
    }

    /// The body of the create, and the field manager to send it as. Tells also whether no create came before.
    pub fn creation(&mut self) -> Creation {
        let is_first = std::mem::take(&mut self.item.untried);
        // Before the commit, an untried item still has the original that its digest was made from.
        if !is_first || self.mode != SyncMode::BeforeCommit {
            self.item.digest = digest(&self.desired);
        }
        self.item.base = None;
        let body = copy::creation(self.rules(), &self.desired, &self.owners, self.pauser());
        Creation { body, manager: managers::creator(&self.desired), is_first }
    }

    /// The create has succeeded. Warns if the target's admission changed the object.
    pub fn created(&mut self, copy: Object) -> Option<Finding> {
        let altered = alterations(&self.desired, &copy);
        self.item.target_state = TargetState::Created(copy.uid().into());
        self.item.target = Some(copy.clone());
        self.change = Some(Change::Created);
        self.is_fresh = true;
        self.next = self.after_content(copy);
        let message = format!("the target's admission changed {}", altered.join(", "));
        let finding = Finding::warning(Code::AlteredOnTarget, message, "check the target's mutating webhooks");
        (!altered.is_empty()).then(|| finding.about(&self.item.key))
    }

    /// The create met a conflict, and no earlier attempt can have landed. So the object is someone else's.
    pub fn never_created(&mut self) {
        self.item.untried = true;
    }

    /// This object has the copy's name. A finding that blocks ends the sync.
    pub fn name_taken(&mut self, found: Object) -> Option<Finding> {
        let is_own_uid = |uid: &str| self.owners.values().any(|owner| owner.is_own_copy && owner.uid == uid);
        let mut finding = None;
        if self.item.is_own_copy(&found, self.operation, is_own_uid) {
            // It is our first attempt, or what a controller there made under our copies. The source's content wins.
            self.item.target_state = TargetState::Created(found.uid().into());
            self.item.digest = digest(&found);
            self.item.untried = false;
            self.change = Some(Change::Created);
        } else {
            finding = objection(&self.desired, &found, !self.item.kind.namespaced);
            if finding.as_ref().is_some_and(Finding::blocks) {
                self.next = Write::Nothing;
                return finding;
            }
            self.item.adopt(&found, Some(self.desired.clone()));
        }
        self.item.target = Some(found.clone());
        self.next = Write::Content(found);
        finding
    }

    /// The patch that carries the original's changes to this version of the copy, and keeps it paused.
    pub fn content_patch(&self, copy: &Object) -> Option<Value> {
        let key = &self.item.key;
        let pause_again = || copy::pause_again(self.rules(), copy, self.pauser());
        if !self.item.is_adopted() {
            return joined(self.update(copy), pause_again());
        }
        let may_update = self.mode != SyncMode::BeforeCommit && self.item.kind.namespaced;
        let has_own_pause = self.rules().of(key).pause.is_some() && self.item.fate == Fate::Moved;
        let pause = if (key.is_cluster() || has_own_pause) && self.mode == SyncMode::CommittedMove {
            pause_again()
        } else if self.item.is_pausable() && !key.is_class() {
            marks::pause(self.rules(), copy, self.operation)
        } else {
            // A class that the target had keeps serving the Clusters that are there.
            None
        };
        let update = may_update.then(|| self.update(copy)).flatten();
        joined(joined(self.metadata_to_add(copy), update), pause)
    }

    fn update(&self, copy: &Object) -> Option<Value> {
        let base = match &self.item.base {
            Some(base) => Base::Known(base),
            None if digest(&self.desired) == self.item.digest => Base::SameContent,
            None => Base::Unknown,
        };
        let stripped = self.item.unmarkable || marks::is_marked_for_delete(&self.desired);
        copy::update(&self.desired, stripped, base, copy, &self.owners)
    }

    /// Whether a copy can follow its original only by being made anew, as an immutable Secret that was replaced.
    pub fn must_replace(&self, copy: &Object) -> bool {
        let is_fixed = copy.part(&["immutable"]) == true || copy.part(&["type"]) != self.desired.part(&["type"]);
        is_fixed && self.item.kind.group.is_empty() && self.item.is_created() && copy.meta().finalizers.is_empty()
    }

    /// The patch for the status, and the field manager to send it as.
    pub fn status_patch(&self, copy: &Object) -> Option<(Value, &str)> {
        Some((status::update(&self.desired, copy)?, status::writer(&self.desired)))
    }

    /// The patch that hands the fields that Ferry wrote back to their managers.
    pub fn managers_patch(&self, copy: &Object) -> Option<Value> {
        if self.item.is_adopted() {
            return managers::erase_trace(copy);
        }
        let is_due = self.change.is_some() || managers::bears_trace(copy);
        is_due.then(|| managers::repair(&self.desired, copy, &self.owners)).flatten()
    }

    /// The copy as it is after the last patch, or `None` if it has gone.
    pub fn patched(&mut self, latest: Option<Object>) {
        self.item.target = latest.clone();
        let Some(latest) = latest else {
            self.item.target_state = TargetState::Lacking;
            self.item.base = None;
            self.next = Write::Create;
            return;
        };
        self.next = match &self.next {
            Write::Content(before) => {
                if before.meta().resource_version != latest.meta().resource_version {
                    self.change.get_or_insert(Change::Updated);
                }
                self.after_content(latest)
            }
            Write::Status(_) => Write::Managers(latest),
            Write::Managers(_) | Write::Create | Write::Nothing => {
                if !self.is_fresh {
                    self.item.digest = digest(&self.desired);
                }
                self.item.base = Some(self.desired.clone());
                Write::Nothing
            }
        };
    }

    fn after_content(&self, copy: Object) -> Write {
        if self.owes_status() { Write::Status(copy) } else { Write::Managers(copy) }
    }

    fn owes_status(&self) -> bool {
        self.item.copies_status() && status::is_due(&self.desired, self.item.base.as_ref())
    }

    /// Whose pause the copy bears: the operation's, or nobody's.
    fn pauser(&self) -> Option<&'a str> {
        (!self.item.paused_on_purpose).then_some(self.operation)
    }
}

/// A create to send.
pub struct Creation {
    /// The object.
    pub body: Value,
    /// The field manager.
    pub manager: String,
    /// No create of this object can have landed before.
    pub is_first: bool,
}

fn joined(first: Option<Value>, second: Option<Value>) -> Option<Value> {
    first.into_iter().chain(second).reduce(|mut patch, other| {
        merge::join(&mut patch, other);
        patch
    })
}

#[cfg(test)]
mod tests;
