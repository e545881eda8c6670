//! What an operation does with each object, and what it knows of both copies. No I/O.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ferry_graph::{Fate, Key, Kind, Object, Stage};
use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::object::content::{alterations, digest};
use crate::object::copy::{Base, Owner, Owners};
use crate::object::{managers, marks};

/// Kinds, each with a namespace.
pub(crate) type Places = HashSet<(Arc<Kind>, String)>;

/// One object's part in the plan. The bodies are not recorded: a resumed run reads both sides again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    /// Its name on the source.
    pub key: Key,
    pub kind: Arc<Kind>,
    pub source_uid: String,
    /// `LeftBehind` here means that it was copied and has since left the selection.
    pub fate: Fate,
    pub stage: Stage,
    /// The source UIDs of the owners that are created before it and deleted after it.
    pub after: Vec<String>,
    pub placement: Placement,
    /// The digest of the image that the copy was, or is about to be, made from.
    pub digest: String,
    pub paused_on_purpose: bool,
    /// It has left the source.
    pub gone: bool,
    #[serde(skip)]
    pub source: Option<Object>,
    /// Its copy, as last seen. Of one that [may rest](Self::may_rest), often just the outline.
    #[serde(skip)]
    pub target: Option<Object>,
    /// The image that the target is known to follow.
    #[serde(skip)]
    pub base: Option<Object>,
    /// This run knows that no create of it can have landed.
    #[serde(skip)]
    pub untried: bool,
    #[serde(skip)]
    adaptation: Arc<Adaptation>,
}

/// How an object stands on the target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Placement {
    /// The target lacked it when last asked. Ferry may have created it since.
    Lacking,
    /// Ferry created it, with this UID.
    Created(String),
    /// The target had it already, with this UID. Ferry never removes it.
    Adopted(String),
}

impl Item {
    /// An item for an object that the target lacks.
    pub fn new(
        source: &Object,
        fate: Fate,
        stage: Stage,
        after: Vec<String>,
        operation: &str,
        adaptation: &Arc<Adaptation>,
    ) -> Self {
        let digest = digest(&adaptation.image(source));
        Self { digest, ..Self::undigested(source, fate, stage, after, operation, adaptation) }
    }

    /// The same without its digest, which is costly, and which the caller may know.
    pub fn undigested(
        source: &Object,
        fate: Fate,
        stage: Stage,
        after: Vec<String>,
        operation: &str,
        adaptation: &Arc<Adaptation>,
    ) -> Self {
        Self {
            key: source.key().clone(),
            kind: source.kind().clone(),
            source_uid: source.uid().into(),
            fate,
            stage,
            after,
            placement: Placement::Lacking,
            digest: String::new(),
            paused_on_purpose: marks::is_paused_on_purpose(source, operation),
            gone: false,
            source: Some(source.clone()),
            target: None,
            base: None,
            untried: true,
            adaptation: adaptation.clone(),
        }
    }

    pub fn target_uid(&self) -> Option<&str> {
        match &self.placement {
            Placement::Lacking => None,
            Placement::Created(uid) | Placement::Adopted(uid) => Some(uid),
        }
    }

    pub fn target_key(&self) -> Key {
        self.adaptation.key(&self.key)
    }

    /// The source's latest version, as the target is to have it.
    pub fn image(&self) -> Option<Object> {
        self.source.as_ref().map(|source| self.adaptation.image(source))
    }

    /// What to read of it on the source.
    pub fn original(&self) -> (Arc<Kind>, Key) {
        (self.kind.clone(), self.key.clone())
    }

    /// What to read of it on the target.
    pub fn copy(&self) -> (Arc<Kind>, Key) {
        (self.kind.clone(), self.target_key())
    }

    /// Whether it is a Cluster that was unpaused on the target when last read.
    pub fn runs_on_target(&self) -> bool {
        self.key.is_cluster() && self.target.as_ref().is_some_and(|copy| !marks::is_paused(copy))
    }

    /// Whether someone has deleted Ferry's copy, and only finalizers keep it.
    pub fn is_dying(&self) -> bool {
        let terminating = self.target.as_ref().is_some_and(|copy| copy.meta().deletion_timestamp.is_some());
        terminating && matches!(self.placement, Placement::Created(_)) && self.fate != Fate::LeftBehind
    }

    pub fn is_adopted(&self) -> bool {
        matches!(self.placement, Placement::Adopted(_))
    }

    /// Whether nothing but a change on the source would make Ferry write to its copy again.
    pub fn may_rest(&self) -> bool {
        !self.is_adopted() && !marks::is_pausable(&self.key)
    }

    /// Whether it still has to be deleted from the source.
    pub fn is_leaving(&self) -> bool {
        self.fate == Fate::Moved && !self.gone
    }

    /// What the copy follows, given the latest image.
    pub fn base(&self, image: &Object) -> Base<'_> {
        match &self.base {
            Some(base) => Base::Known(base),
            None if digest(image) == self.digest => Base::SameContent,
            None => Base::Unknown,
        }
    }

    /// Whose pause the copy bears: the operation's, or nobody's.
    pub fn pauser<'a>(&self, operation: &'a str) -> Option<&'a str> {
        (!self.paused_on_purpose).then_some(operation)
    }

    /// Whether an object on the target is this operation's own copy.
    ///
    /// Where its UID was never learned, because a reply or a process was lost, the target lacked the name a moment
    /// before, under this operation's lock. So it is ours if it looks like what Ferry sent, or hangs under our copies.
    pub fn is_own_copy(&self, found: &Object, operation: &str, is_own_uid: impl Fn(&str) -> bool) -> bool {
        let like_the_source = || self.image().is_some_and(|it| alterations(&it, found).is_empty());
        let as_sent = || !self.untried && (digest(found) == self.digest || like_the_source());
        match &self.placement {
            Placement::Adopted(_) => false,
            Placement::Created(uid) if uid == found.uid() => true,
            _ if marks::is_marked_by(found, operation) => true,
            // A set that has not yet seen its pause makes an empty one for our Cluster.
            _ if self.key.is_binding() => true,
            _ if self.key.is_cluster() => self.paused_on_purpose && marks::is_paused(found) && as_sent(),
            _ => {
                let mut owners = found.meta().owner_references.iter();
                owners.any(|owner| is_own_uid(&owner.uid))
                    || (!self.untried && managers::bears_trace(found))
                    || as_sent()
            }
        }
    }
}

/// The items, each after its owners.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<Item>")]
pub(crate) struct Plan {
    items: Vec<Item>,
    by_key: HashMap<Key, usize>,
    by_target_key: HashMap<Key, usize>,
    by_uid: HashMap<String, usize>,
}

impl From<Vec<Item>> for Plan {
    fn from(items: Vec<Item>) -> Self {
        let mut plan = Self::default();
        items.into_iter().for_each(|item| plan.put(item));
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

    pub fn get(&self, key: &Key) -> Option<&Item> {
        self.by_key.get(key).map(|&at| &self.items[at])
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut Item> {
        self.by_key.get(key).map(|&at| &mut self.items[at])
    }

    pub fn with_target_key(&self, key: &Key) -> Option<&Item> {
        self.by_target_key.get(key).map(|&at| &self.items[at])
    }

    /// Notes the latest version of an item's copy.
    pub fn note_copy(&mut self, copy: &Object) {
        if let Some(&at) = self.by_target_key.get(copy.key()) {
            self.items[at].target = Some(copy.clone());
        }
    }

    pub fn with_source_uid(&self, uid: &str) -> Option<&Item> {
        self.by_uid.get(uid).map(|&at| &self.items[at])
    }

    /// Those of an object's owners that are on the target by now.
    pub fn owners_of(&self, source: &Object) -> Owners {
        let owner = |uid: &String| {
            let item = self.with_source_uid(uid).filter(|item| item.fate != Fate::LeftBehind)?;
            let (kind, name) = (item.kind.name.clone(), item.key.name.clone());
            Some((
                uid.clone(),
                Owner { api_version: item.kind.api_version(), kind, name, uid: item.target_uid()?.into() },
            ))
        };
        source.meta().owner_references.iter().filter_map(|reference| owner(&reference.uid)).collect()
    }

    /// Whether an item's copy names all of its owners that are on the target, by their live UIDs.
    pub fn is_linked(&self, item: &Item) -> bool {
        let (Some(source), Some(copy)) = (&item.source, &item.target) else { return true };
        let named = |owner: &Owner| copy.meta().owner_references.iter().any(|reference| reference.uid == owner.uid);
        self.owners_of(source).values().all(named)
    }

    /// Notes what the target holds now under each item's name, and which of that is the operation's own.
    ///
    /// An object that is neither ours nor the adopted one leaves its item `Lacking`, with `target` set.
    pub fn recognize(&mut self, found: &HashMap<Key, Object>, operation: &str) {
        let mut own_uids = HashSet::new();
        for item in &mut self.items {
            item.target = found.get(&item.target_key()).cloned();
            item.placement = match &item.target {
                Some(object) if item.is_own_copy(object, operation, |uid| own_uids.contains(uid)) => {
                    if item.key.is_binding() && item.target_uid() != Some(object.uid()) {
                        (item.digest, item.base, item.untried) = (digest(object), None, false);
                    }
                    own_uids.insert(object.uid().to_owned());
                    Placement::Created(object.uid().into())
                }
                Some(object) if item.target_uid() == Some(object.uid()) => continue,
                _ => Placement::Lacking,
            };
        }
    }

    /// Gives the items that have no body, as after a takeover, those of a fresh read of the source.
    pub fn recall_sources(&mut self, objects: &HashMap<Key, Object>) {
        for item in self.items.iter_mut().filter(|item| item.source.is_none()) {
            item.source = objects.get(&item.key).cloned();
        }
    }

    /// The kinds of the items, each with its namespaces on one side: [`Item::original`] or [`Item::copy`].
    pub fn places(&self, side: fn(&Item) -> (Arc<Kind>, Key)) -> Places {
        self.items().map(side).map(|(kind, key)| (kind, key.namespace)).collect()
    }

    /// The objects that stay on the source, but none of whose owners do.
    pub fn orphaned(&self) -> Vec<Key> {
        let has_left = |uid: &String| self.with_source_uid(uid).is_some_and(|owner| owner.fate == Fate::Moved);
        let is_orphan =
            |item: &&Item| item.fate == Fate::Copied && !item.after.is_empty() && item.after.iter().all(has_left);
        self.items().filter(is_orphan).map(|item| item.key.clone()).collect()
    }

    pub fn uids(&self) -> BTreeMap<String, String> {
        self.items().filter_map(|item| Some((item.source_uid.clone(), item.target_uid()?.into()))).collect()
    }
}

/// Of the items still to be deleted, those that can go now: nothing left depends on them, and no later stage is left.
pub(crate) fn next_wave(remaining: &[Item]) -> Vec<Item> {
    let needed: HashSet<&String> = remaining.iter().flat_map(|item| &item.after).collect();
    let free = || remaining.iter().filter(|item| !needed.contains(&item.source_uid));
    let stage = free().map(|item| item.stage).max();
    free().filter(|item| Some(item.stage) == stage).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::object::sample;

    fn object(name: &str, uid: &str, owner: &str, data: Value) -> Object {
        sample(json!({"metadata": {"name": name, "uid": uid, "ownerReferences": [{"uid": owner}]}, "data": data}))
    }

    fn item(name: &str, stage: Stage, after: &[&str]) -> Item {
        let after = after.iter().map(|uid| uid.to_string()).collect();
        Item {
            untried: false,
            ..Item::new(&object(name, name, "", json!({"a": "1"})), Fate::Moved, stage, after, "op", &Arc::default())
        }
    }

    #[test]
    fn waves_take_dependents_first_and_stages_in_reverse() {
        let mut remaining = vec![
            item("class", Stage::Classes, &[]),
            item("template", Stage::Classes, &["class"]),
            item("cluster", Stage::Clusters, &["class"]),
            item("machine", Stage::Members, &["cluster"]),
            item("loose", Stage::Members, &[]),
            item("secret", Stage::Members, &["machine"]),
            item("binding", Stage::Bindings, &["cluster"]),
        ];
        let mut waves = Vec::new();
        while !remaining.is_empty() {
            let names: Vec<String> = next_wave(&remaining).into_iter().map(|item| item.key.name).collect();
            remaining.retain(|item| !names.contains(&item.key.name));
            waves.push(names.join(" "));
        }
        assert_eq!(waves, ["binding", "loose secret", "machine", "cluster", "template", "class"]);
    }

    #[test]
    fn a_copy_whose_uid_was_lost_is_told_from_a_strangers_object() {
        let mut plan =
            Plan::from(["same", "under", "stranger", "absent"].map(|name| item(name, Stage::Members, &[])).to_vec());
        let found = [
            object("same", "t1", "", json!({"a": "1"})),
            object("under", "t2", "t1", json!({"a": "edited"})),
            object("stranger", "t3", "theirs", json!({"a": "2"})),
        ];
        plan.recognize(&found.map(|object| (object.key().clone(), object)).into(), "op");
        assert_eq!(plan.items().map(Item::target_uid).collect::<Vec<_>>(), [Some("t1"), Some("t2"), None, None]);
    }
}
