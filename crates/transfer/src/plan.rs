//! The items of an operation, and the ways to find one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_graph::{Fate, Key, Kind, Object};
use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::handled::Verdict;
use crate::item::{Item, ObjectName, TargetState};
use crate::object::content::digest;
use crate::object::owners::{self, Owner, Owners};

/// Kinds, each with a namespace: what one list reads.
pub type Collections = HashSet<(Arc<Kind>, String)>;

/// The items, each after its owners.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<Item>")]
pub struct Plan {
    items: Vec<Item>,
    by_key: HashMap<Key, usize>,
    by_target_key: HashMap<Key, usize>,
    by_uid: HashMap<String, usize>,
}

impl From<Vec<Item>> for Plan {
    fn from(items: Vec<Item>) -> Self {
        let mut plan = Self::default();
        for item in items {
            plan.put(item);
        }
        plan
    }
}

impl Serialize for Plan {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.items.serialize(serializer)
    }
}

impl Plan {
    /// The plan of a record, with the adaptation of its request.
    #[must_use]
    pub fn adapted(self, adaptation: &Arc<Adaptation>) -> Self {
        Vec::from_iter(self.items.into_iter().map(|item| Item { adaptation: adaptation.clone(), ..item })).into()
    }

    /// Adds an item at the end, or replaces the one of its name.
    pub fn put(&mut self, item: Item) {
        let at = *self.by_key.entry(item.key.clone()).or_insert(self.items.len());
        self.by_target_key.insert(item.target_key(), at);
        self.by_uid.insert(item.source_uid.clone(), at);
        match self.items.get_mut(at) {
            Some(present) => *present = item,
            None => self.items.push(item),
        }
    }

    /// Every item.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter()
    }

    /// For changes that leave each item's name and source UID alone.
    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.items.iter_mut()
    }

    /// Clones of the items that pass a test.
    pub fn filter(&self, test: impl Fn(&Item) -> bool) -> Vec<Item> {
        self.items().filter(|item| test(item)).cloned().collect()
    }

    /// The item with this name on the source.
    pub fn get(&self, key: &Key) -> Option<&Item> {
        self.by_key.get(key).map(|&at| &self.items[at])
    }

    /// The same, for a change that leaves its name and source UID alone.
    pub fn get_mut(&mut self, key: &Key) -> Option<&mut Item> {
        self.by_key.get(key).map(|&at| &mut self.items[at])
    }

    /// The item with this name on the target.
    pub fn with_target_key(&self, key: &Key) -> Option<&Item> {
        self.by_target_key.get(key).map(|&at| &self.items[at])
    }

    /// The item whose original has, or had, this UID.
    pub fn with_source_uid(&self, uid: &str) -> Option<&Item> {
        self.by_uid.get(uid).map(|&at| &self.items[at])
    }

    /// Notes the latest version of an item's copy.
    pub fn note_copy(&mut self, copy: &Object) {
        if let Some(&at) = self.by_target_key.get(copy.key()) {
            self.items[at].target = Some(copy.clone());
        }
    }

    /// Notes the verdicts of a comparison, by the Clusters' names on the target. An earlier hold ends with it, even for
    /// a Cluster that someone has deleted or unpaused since.
    pub fn note_verdicts<'a>(&mut self, verdicts: impl IntoIterator<Item = (&'a Key, Verdict)>) {
        for item in &mut self.items {
            item.verdict.take_if(|verdict| *verdict == Verdict::Held);
        }
        for (cluster, verdict) in verdicts {
            if let Some(&at) = self.by_target_key.get(cluster) {
                self.items[at].verdict = Some(verdict);
            }
        }
    }

    /// Those of an item's owners that are on the target by now.
    pub fn owners_of(&self, item: &Item) -> Owners {
        let on_target = |source_uid: &str| {
            let owner = self.with_source_uid(source_uid).filter(|owner| owner.is_wanted())?;
            Some(Owner {
                api_version: owner.kind.api_version(),
                kind: owner.kind.name.clone(),
                name: owner.key.name.clone(),
                uid: owner.target_uid()?.into(),
                is_own_copy: owner.is_created(),
            })
        };
        let references = item.source.iter().flat_map(|source| &source.meta().owner_references);
        references.filter_map(|reference| Some((reference.uid.clone(), on_target(&reference.uid)?))).collect()
    }

    /// Whether an item's copy names all of its owners that are on the target.
    pub fn is_linked(&self, item: &Item) -> bool {
        item.target.as_ref().is_none_or(|copy| owners::are_linked(copy, &self.owners_of(item)))
    }

    /// Notes what the target holds now under each item's name, and which of that is the operation's own.
    ///
    /// An object that is neither ours nor the adopted one leaves its item `Lacking`, with `target` set.
    pub fn recognize_copies(&mut self, found: &HashMap<Key, Object>, operation: &str) {
        let mut own_uids = HashSet::new();
        for item in &mut self.items {
            item.target = found.get(&item.target_key()).cloned();
            item.target_state = match &item.target {
                Some(object) if item.is_own_copy(object, operation, |uid| own_uids.contains(uid)) => {
                    if item.key.is_binding() && item.target_uid() != Some(object.uid()) {
                        item.digest = digest(object);
                        item.base = None;
                        item.untried = false;
                    }
                    own_uids.insert(object.uid().to_owned());
                    TargetState::Created(object.uid().into())
                }
                Some(object) if item.target_uid() == Some(object.uid()) => continue,
                _ => TargetState::Lacking,
            };
        }
    }

    /// Gives the items that have no original, as after a takeover, those of a fresh read of the source.
    pub fn fill_in_originals(&mut self, objects: &HashMap<Key, Object>) {
        for item in self.items.iter_mut().filter(|item| item.source.is_none()) {
            item.source = objects.get(&item.key).cloned();
        }
    }

    /// Gives a committed plan, fresh from its record, the originals that are left.
    pub fn reload_originals(&mut self, objects: &HashMap<Key, Object>) {
        for item in self.items.iter_mut().filter(|item| item.is_wanted()) {
            item.source = objects.get(&item.key).filter(|object| object.uid() == item.source_uid).cloned();
            // What stays on the source keeps its later changes there, and what was adopted its own owners.
            let stands = |it: &Object| item.fate == Fate::Copied || (item.is_adopted() && digest(it) == item.digest);
            item.base = item.desired().filter(stands);
        }
    }

    /// Where the items lie on one side: [`Item::on_source`] or [`Item::on_target`].
    pub fn collections(&self, side: fn(&Item) -> ObjectName) -> Collections {
        self.items().map(side).map(|(kind, key)| (kind, key.namespace)).collect()
    }

    /// The objects that stay on the source, but none of whose owners do.
    pub fn orphaned(&self) -> Vec<Key> {
        let has_left = |uid: &String| self.with_source_uid(uid).is_some_and(|owner| owner.fate == Fate::Moved);
        let is_orphan =
            |item: &&Item| item.fate == Fate::Copied && !item.after.is_empty() && item.after.iter().all(has_left);
        self.items().filter(is_orphan).map(|item| item.key.clone()).collect()
    }

    /// Each copy's UID, by its original's.
    pub fn uids(&self) -> BTreeMap<String, String> {
        self.items().filter_map(|item| Some((item.source_uid.clone(), item.target_uid()?.into()))).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::{self, OPERATION, named, patched};

    #[test]
    fn a_copy_whose_uid_was_lost_is_told_from_a_foreign_object() {
        let secret = |name: &str, uid: &str, owner: &str, data: &str| {
            patched(&named("Secret", name, &[owner]), json!({"metadata": {"uid": uid}, "data": {"a": data}}))
        };
        let mut plan = samples::plan(&["a-same", "b-under", "c-foreign", "d-absent"].map(|it| secret(it, it, "", "1")));
        plan.items_mut().for_each(|item| item.untried = false);
        let found = [
            secret("a-same", "t-a-same", "", "1"),
            secret("b-under", "t-b-under", "t-a-same", "edited"),
            secret("c-foreign", "t-c-foreign", "theirs", "2"),
        ];
        plan.recognize_copies(&samples::by_key(&found), OPERATION);
        assert_eq!(
            Vec::from_iter(plan.items().map(Item::target_uid)),
            [Some("t-a-same"), Some("t-b-under"), None, None]
        );
    }
}
