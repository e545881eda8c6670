//! Removes Ferry's own copies from the target.

use std::collections::{HashMap, HashSet};

use ferry_api::mover::Outcome;
use ferry_cluster::Guard;
use ferry_graph::{Facts, Fate, Key, Object};

use super::Run;
use crate::admission::Admission;
use crate::failure::Failure;
use crate::listing::{Depth, list_all};
use crate::object::copy;
use crate::plan::{Item, next_wave};

impl Run {
    /// Removes copies from the target as safely as from a source, except those that something else now depends on.
    pub(super) async fn discard(&self, copies: Vec<Item>) -> Result<(), Failure> {
        if copies.is_empty() {
            return Ok(());
        }
        let needed = needed_copies(&copies, self.strangers(&copies).await?);
        for (key, user) in &needed {
            self.warn(key, "COPY_KEPT", format!("its copy stays on the target, because {user} depends on it"), "");
        }
        let (kept, going) = copies.into_iter().partition(|item| needed.contains_key(&item.target_key()));
        self.remove_copies(going, kept).await
    }

    /// Removes copies, dependents first. Those that are `kept` lose their references to them.
    pub(super) async fn remove_copies(&self, mut copies: Vec<Item>, mut kept: Vec<Item>) -> Result<(), Failure> {
        let target = &self.target();
        let admission = &Admission::read(target).await?;
        let remove = |item: Item| async move {
            if let Some(copy) = item.target {
                self.remove(target, copy, admission.watches_deletes(&item.kind), |_| async { Ok(()) }).await?;
            }
            self.tracker.done(&item.key, Outcome::Removed);
            Ok::<_, Failure>(())
        };
        while !copies.is_empty() {
            let wave = next_wave(&copies);
            let going: &HashSet<String> = &wave.iter().filter_map(Item::target_uid).map(String::from).collect();
            copies.retain(|item| item.target_uid().is_none_or(|uid| !going.contains(uid)));
            // The garbage collector would delete a copy that outlives its owner, and leave its finalizers on.
            for item in copies.iter_mut().chain(&mut kept) {
                let Some(copy) = item.target.take() else { continue };
                let is_dependent = copy.meta().owner_references.iter().any(|owner| going.contains(&owner.uid));
                let cut = |it: &Object| is_dependent.then(|| copy::cut_owners(it, |uid| going.contains(uid))).flatten();
                item.target = target.edit(&copy, Guard::Yielding, cut).await?;
            }
            target.for_each(wave, remove).await?;
        }
        Ok(())
    }

    /// The target's objects that are no part of the plan. Shared copies can be used from any namespace.
    async fn strangers(&self, copies: &[Item]) -> Result<Vec<Object>, Failure> {
        let (kinds, namespaces) = {
            let journal = self.journal();
            ([journal.kinds.clone(), journal.other_kinds.clone()].concat(), journal.target_locks.clone())
        };
        let target = self.target().focused_on(&[]);
        let essential = self.journal().plan.places(Item::copy);
        let mut listed = list_all(&target, &kinds, &namespaces, &essential, Depth::Specs).await?;
        if copies.iter().any(|item| item.fate == Fate::Copied || item.key.is_class()) {
            let mut with_specs = self.journal().kinds.clone();
            with_specs.retain(|kind| kind.namespaced && !kind.group.is_empty());
            listed.extend(list_all(&target, &with_specs, &[String::new()], &essential, Depth::Specs).await?);
        }
        let plan = &self.journal().plan;
        listed.retain(|object| {
            plan.with_target_key(object.key()).is_none_or(|item| item.target_uid() != Some(object.uid()))
        });
        Ok(listed)
    }
}

/// The copies that strangers own or name, with all that those need in turn, each with one object that depends on it.
fn needed_copies(copies: &[Item], strangers: Vec<Object>) -> HashMap<Key, Key> {
    let copies = || copies.iter().filter_map(|item| item.target.as_ref());
    let by_uid: HashMap<&str, &Object> = copies().map(|copy| (copy.uid(), copy)).collect();
    let by_key: HashMap<&Key, &Object> = copies().map(|copy| (copy.key(), copy)).collect();
    let (mut needed, mut users) = (HashMap::new(), strangers);
    while let Some(user) = users.pop() {
        let facts = Facts::alone(&user);
        let owners = user.meta().owner_references.iter().filter_map(|owner| by_uid.get(owner.uid.as_str()));
        let named = facts
            .needs()
            .chain(facts.mentions())
            .filter_map(|key| by_key.get(key).or_else(|| by_key.get(&key.in_namespace(""))));
        for &copy in owners.chain(named) {
            if !needed.contains_key(copy.key()) {
                needed.insert(copy.key().clone(), user.key().clone());
                users.push(copy.clone());
            }
        }
    }
    needed
}
