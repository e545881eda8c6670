//! What happens on the source after the commit: objects that appear, and pauses that are removed.

use std::collections::HashSet;

use ferry_cluster::{Guard, concurrently};
use ferry_graph::{Facts, Fate, Object, Stage};

use super::Run;
use crate::failure::Failure;
use crate::journal::Journal;
use crate::object::marks;
use crate::plan::Item;
use crate::reading::list_all;

impl Run {
    /// Lists the source's metadata, brings the plan up to date with it, and returns the list.
    pub(super) async fn sweep(&self) -> Result<Vec<Object>, Failure> {
        let (mut kinds, namespaces) = {
            let journal = self.journal();
            ([journal.kinds.clone(), journal.other_kinds.clone()].concat(), journal.source_locks.clone())
        };
        kinds.retain(|kind| kind.namespaced);
        let listed = list_all(&self.source(), &kinds, &namespaces, |_| false).await?;

        let (mut touched, mut unknown) = (Vec::new(), Vec::new());
        {
            let present: HashSet<&str> = listed.iter().map(Object::uid).collect();
            let journal = &mut *self.journal();
            for item in journal.plan.items_mut().filter(|item| item.fate == Fate::Moved) {
                let gone = !present.contains(item.source_uid.as_str());
                if gone && !item.gone {
                    self.warn_of_deletion(&item.key);
                }
                item.gone = gone;
            }
            for object in &listed {
                let version = |object: &Object| object.meta().resource_version.clone();
                match journal.plan.with_source_uid(object.uid()) {
                    Some(item) if item.is_leaving() && marks::is_pausable(&item.key) => {
                        touched.extend(
                            (item.source.as_ref().map(version) != Some(version(object))).then(|| object.clone()),
                        );
                    }
                    None if !journal.bystanders.contains(object.uid())
                        || journal.newly_needed.contains(object.key()) =>
                    {
                        unknown.push(object.clone());
                    }
                    _ => {}
                }
            }
        }
        concurrently(touched, |object| self.pause_again(object)).await?;
        self.admit(unknown).await?;
        Ok(listed)
    }

    /// A Cluster that ran now would replace the Machines that have left.
    async fn pause_again(&self, listed: Object) -> Result<(), Failure> {
        let source = self.source();
        let Some(object) = source.reread(&listed).await? else { return Ok(()) };
        match source.edit(&object, Guard::Yielding, |it| marks::pause(it, &self.id)).await? {
            Some(paused) => self.carry_over(paused).await,
            None => Ok(()),
        }
    }

    /// Adds to the plan, and copies, the new objects that belong to it.
    async fn admit(&self, unknown: Vec<Object>) -> Result<(), Failure> {
        let source = &self.source();
        // The metadata of a Secret or a ConfigMap says whether it belongs, so a stranger's data is never read.
        let read = |object: Object| async move {
            if object.key().group.is_empty() { Ok(Some(object)) } else { source.reread(&object).await }
        };
        let mut waiting: Vec<Object> = concurrently(unknown, read).await?.into_iter().flatten().collect();
        loop {
            let (tied, loose): (Vec<Object>, _) = waiting.into_iter().partition(|object| self.belongs(object));
            waiting = loose;
            if tied.is_empty() {
                return Ok(());
            }
            let mut admitted = Vec::new();
            for object in concurrently(tied, |it| async move { source.reread(&it).await }).await?.into_iter().flatten()
            {
                let journal = &mut *self.journal();
                let item = arrival(journal, &object, &self.id);
                journal.plan.put(item);
                admitted.push(object);
            }
            self.save().await?;
            for object in admitted {
                if marks::is_pausable(object.key()) {
                    self.pause_again(object).await?
                } else {
                    self.carry_over(object).await?
                }
            }
        }
    }

    /// Whether a new object is to be carried over. One that is tied to the plan but cannot be is reported.
    fn belongs(&self, object: &Object) -> bool {
        let (key, facts) = (object.key(), Facts::alone(object));
        let journal = &mut *self.journal();
        if key.is_cluster() && facts.needs().any(|class| journal.plan.get(class).is_some_and(Item::is_leaving)) {
            let classes = journal.plan.items_mut().filter(|item| item.stage == Stage::Classes && item.is_leaving());
            classes.filter(|item| !item.key.is_cluster()).for_each(|item| item.fate = Fate::Copied);
        }
        let moved = |item: Option<&Item>| item.is_some_and(|item| item.fate == Fate::Moved);
        let tied = object.meta().owner_references.iter().any(|owner| moved(journal.plan.with_source_uid(&owner.uid)))
            || facts.soft_owners().iter().any(|owner| moved(journal.plan.get(owner)))
            || journal.newly_needed.contains(key);
        let why_not = if journal.plan.get(key).is_some() {
            "it was created again on the source after the commit, and stays there; the target has the earlier one"
        } else if !tied {
            return false;
        } else if key.is_cluster() {
            "it was created after the commit, and stays on the source with its ClusterClass"
        } else if !journal.kinds.contains(object.kind()) {
            "it was created after the commit, and its kind is not selected; it stays on the source"
        } else {
            return true;
        };
        self.warn(key, "CREATED_ON_SOURCE", why_not, "");
        false
    }
}

/// The item for a late object. One that also has an owner that stays is kept on the source too.
fn arrival(journal: &Journal, object: &Object, operation: &str) -> Item {
    let owners: Vec<Option<&Item>> =
        object.meta().owner_references.iter().map(|owner| journal.plan.with_source_uid(&owner.uid)).collect();
    let all_moved = owners.iter().all(|owner| owner.is_some_and(|owner| owner.fate == Fate::Moved));
    let after = owners.into_iter().flatten().map(|owner| owner.source_uid.clone()).collect();
    let stage = Stage::of(object.key()).max(Stage::Members);
    Item::new(object, if all_moved { Fate::Moved } else { Fate::Copied }, stage, after, operation)
}
