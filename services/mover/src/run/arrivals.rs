//! What happens on the source after the commit: objects that appear, and pauses that are removed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ferry_cluster::{Guard, concurrently};
use ferry_graph::{Facts, Fate, Key, Object, Stage};

use super::Run;
use crate::adaptation::Adaptation;
use crate::failure::Failure;
use crate::journal::Journal;
use crate::listing::{Depth, list_all};
use crate::lookouts::{Expected, Lookouts};
use crate::object::marks;
use crate::plan::{Item, Places};

impl Run {
    /// Learns what the source holds, from the lookouts and by listing the kinds that they lack. Brings the plan up to
    /// date with that, and returns the outlines.
    ///
    /// A glance may be a moment old, so what it says of the plan's own objects is checked before it is believed.
    pub(super) async fn sweep(&self, depth: Depth, lookouts: &mut Lookouts) -> Result<Vec<Object>, Failure> {
        let (mut kinds, namespaces, essential) = {
            let journal = self.journal();
            let moved = journal.plan.items().filter(|item| item.fate == Fate::Moved);
            let essential: Places = moved.map(|item| (item.kind.clone(), item.key.namespace.clone())).collect();
            let namespaces: BTreeSet<String> = essential.iter().map(|(_, namespace)| namespace.clone()).collect();
            ([journal.kinds.clone(), journal.other_kinds.clone()].concat(), Vec::from_iter(namespaces), essential)
        };
        let expected = Expected::of(&self.journal().plan);
        let watched = lookouts.look(&namespaces, &expected).await;
        kinds.retain(|kind| kind.namespaced && !watched.contains_key(kind));
        let mut listed = if depth == Depth::Glance || self.focus().is_empty() {
            list_all(&self.source(), &kinds, &namespaces, &essential, depth).await?
        } else if let Some(listed) = self.list_in_focus(&kinds, &namespaces, &essential).await? {
            listed
        } else {
            self.lose_focus();
            return Box::pin(self.sweep(depth, lookouts)).await;
        };
        listed.extend(watched.into_values().flatten());
        let is_listed: HashSet<&str> = listed.iter().map(Object::uid).collect();
        let is_shared = |item: &Item| item.fate == Fate::Copied && namespaces.contains(&item.key.namespace);
        let is_missing =
            |item: &Item| (item.is_leaving() || is_shared(item)) && !is_listed.contains(item.source_uid.as_str());
        let lacks_one = self.journal().plan.items().any(is_missing);
        if lacks_one && (self.lose_focus() || depth == Depth::Glance) {
            return Box::pin(self.sweep(Depth::Metadata, &mut Lookouts::default())).await;
        }

        let (mut touched, mut unknown) = (Vec::new(), Vec::new());
        if depth != Depth::Glance {
            touched = self.note_departures(&listed);
        }
        for object in &listed {
            let journal = self.journal();
            let is_known = |known: &Object| known.meta().resource_version == object.meta().resource_version;
            match journal.plan.with_source_uid(object.uid()) {
                Some(item) if item.is_leaving() && marks::is_pausable(&item.key) => {
                    touched.extend(item.source.as_ref().filter(|it| !is_known(it)).map(|_| object.clone()));
                }
                None if !journal.bystanders.contains(object.uid()) || journal.newly_needed.contains(object.key()) => {
                    unknown.push(object.clone());
                }
                _ => {}
            }
        }
        concurrently(touched, |object| self.catch_up(object)).await?;
        self.admit(unknown).await?;
        Ok(listed)
    }

    /// Notes which items have left the source. One that someone else deleted and created again, as a Secret is
    /// rotated, is bound to its replacement; those are returned.
    fn note_departures(&self, listed: &[Object]) -> Vec<Object> {
        let by_key: HashMap<&Key, &Object> = listed.iter().map(|object| (object.key(), object)).collect();
        let (plan, mut replacements) = (&mut self.journal().plan, Vec::new());
        for mut item in plan.filter(|item| item.fate == Fate::Moved) {
            match by_key.get(&item.key) {
                Some(object) if object.uid() == item.source_uid => item.gone = false,
                _ if item.gone => continue,
                Some(&object) if !item.key.is_cluster() => {
                    (item.source_uid, item.source) = (object.uid().into(), None);
                    replacements.push(object.clone());
                }
                _ => {
                    self.warn_of_deletion(&item.key);
                    item.gone = true;
                }
            }
            plan.put(item);
        }
        replacements
    }

    /// Carries an object's latest version over, and pauses it if need be: a Cluster that ran now would replace the
    /// Machines that have left.
    async fn catch_up(&self, listed: Object) -> Result<(), Failure> {
        let source = self.source();
        let Some(object) = source.reread(&listed).await? else { return Ok(()) };
        let pause = |it: &Object| marks::is_pausable(it.key()).then(|| marks::pause(it, &self.id)).flatten();
        match source.edit(&object, Guard::Yielding, pause).await? {
            Some(paused) => self.carry_over(paused).await,
            None => Ok(()),
        }
    }

    /// Adds to the plan, and copies, the new objects that belong to it.
    async fn admit(&self, unknown: Vec<Object>) -> Result<(), Failure> {
        let source = &self.source();
        // For all but selectable CRDs the metadata says enough, so a stranger's data is never read.
        let read = |object: Object| async move {
            let has_spec = !object.key().group.is_empty() && self.journal().kinds.contains(object.kind());
            if has_spec { source.reread(&object).await } else { Ok(Some(object)) }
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
                let item = arrival(journal, &object, &self.id, &self.adaptation);
                journal.plan.put(item);
                admitted.push(object);
            }
            self.save().await?;
            for object in admitted {
                self.catch_up(object).await?;
            }
        }
    }

    /// Whether a new object is to be carried over. One that is tied to the plan but cannot be is reported.
    fn belongs(&self, object: &Object) -> bool {
        let (key, facts) = (object.key(), Facts::alone(object));
        let journal = &mut *self.journal();
        let moved = |item: Option<&Item>| item.is_some_and(|item| item.fate == Fate::Moved);
        let tied = object.meta().owner_references.iter().any(|owner| moved(journal.plan.with_source_uid(&owner.uid)))
            || facts.soft_owners().iter().any(|owner| moved(journal.plan.get(owner)))
            || journal.newly_needed.contains(key);
        if key.is_cluster() && facts.needs().any(|class| journal.plan.get(class).is_some_and(Item::is_leaving)) {
            let classes = journal.plan.items_mut().filter(|item| item.stage == Stage::Classes && item.is_leaving());
            classes.filter(|item| !item.key.is_cluster()).for_each(|item| item.fate = Fate::Copied);
        }
        let why_not = if journal.plan.get(key).is_some() {
            "it was created again on the source after the commit, and stays there; the target has the earlier one"
        } else if !tied {
            return false;
        } else if journal.plan.with_target_key(&self.adaptation.key(key)).is_some() {
            "it was created after the commit, and another object has its name on the target; it stays on the source"
        } else if key.is_cluster() {
            "it was created after the commit, and stays on the source; check that its class and templates did"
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
fn arrival(journal: &Journal, object: &Object, operation: &str, adaptation: &Arc<Adaptation>) -> Item {
    let owners: Vec<Option<&Item>> =
        object.meta().owner_references.iter().map(|owner| journal.plan.with_source_uid(&owner.uid)).collect();
    let all_moved = owners.iter().all(|owner| owner.is_some_and(|owner| owner.fate == Fate::Moved));
    let after = owners.into_iter().flatten().map(|owner| owner.source_uid.clone()).collect();
    let stage = Stage::of(object.key()).max(Stage::Members);
    Item::new(object, if all_moved { Fate::Moved } else { Fate::Copied }, stage, after, operation, adaptation)
}
