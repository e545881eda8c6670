//! Undo: takes back all that was done before the commit, and nothing else.

use std::collections::{HashMap, HashSet};

use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::{Guard, concurrently};
use ferry_graph::{Facts, Fate, Finding, Key, Object};

use super::Run;
use crate::admission::Admission;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::copy;
use crate::plan::{Item, Placement, next_wave};
use crate::reading::{list_all, read};

impl Run {
    /// The source comes first: its Clusters get their managers back even if the target never answers again.
    pub(super) async fn undo(&self) -> Result<(), Failure> {
        self.tracker.phase(Phase::Undo, 0);
        let mut outage = None;
        if let Some(source) = &self.ends.source {
            self.reclaim(source).await?;
            // Ferry has never unpaused the copies, so an unreachable target is no reason to wait.
            match self.pause_running_copies().await {
                Err(failure) if failure.is_outage() => outage = Some(failure),
                paused => paused?,
            }
            self.remove_probe_marks().await?;
            self.lift_on_source().await?;
        }
        let was_outage = self.journal().abort_cause.as_ref().is_some_and(Failure::is_outage);
        if let Some(outage) = outage.filter(|_| was_outage && self.first) {
            return Err(outage);
        }
        let Some(target) = &self.ends.target else { return Ok(()) };
        // Once copies go, the record must no longer call them verified.
        self.save().await?;
        self.reclaim(target).await?;

        let copies = self.own_copies(self.target()).await?;
        self.tracker.phase(Phase::Undo, copies.len());
        match self.reason_to_keep_all(&copies).await? {
            Some(reason) => self.tracker.finding(Finding::warning("COPIES_KEPT", reason, "check the target by hand")),
            None => self.discard(copies).await?,
        }
        let namespaces = self.journal().target_locks.clone();
        for objects in self.marked(&self.target(), &namespaces).await? {
            self.lift_all(&self.target(), objects, &Key::is_cluster).await?;
        }
        Ok(())
    }

    /// Someone may have unpaused a copy. It must stop before the source starts.
    async fn pause_running_copies(&self) -> Result<(), Failure> {
        if self.job.task != Task::Move || self.clusters().is_empty() {
            return Ok(());
        }
        let target = self.target().briefly();
        let running = self.own_copies(target.clone()).await?.into_iter().filter(Item::runs_on_target);
        let running: Vec<Object> = running.filter_map(|item| item.target).collect();
        let on_source = read(&self.source(), self.clusters()).await?;
        self.pause_all(&target, running.into_iter().filter(|it| on_source.contains_key(it.key())).collect()).await
    }

    async fn own_copies(&self, target: ferry_cluster::Cluster) -> Result<Vec<Item>, Failure> {
        let wanted = self.journal().plan.items().map(Item::wanted).collect();
        let found = read(&target, wanted).await?;
        let plan = &mut self.journal().plan;
        plan.recognize(&found, &self.id);
        Ok(plan.filter(|item| matches!(item.placement, Placement::Created(_))))
    }

    /// The copies may have become the only ones, if someone went round Ferry's locks.
    async fn reason_to_keep_all(&self, copies: &[Item]) -> Result<Option<String>, Failure> {
        let mut clusters = copies.iter().filter(|item| item.key.is_cluster() && item.fate != Fate::LeftBehind);
        if self.ends.source.is_none() {
            let running = clusters.find(|item| item.runs_on_target());
            return Ok(
                running.map(|item| format!("{} is running on the target, so nothing was removed there", item.key))
            );
        }
        let wanted: Vec<_> = clusters.map(Item::wanted).collect();
        let on_source = read(&self.source(), wanted.clone()).await?;
        let lost = wanted.into_iter().find(|(_, key)| !on_source.contains_key(key));
        Ok(lost.map(|(_, key)| format!("the source no longer has {key}, so nothing was removed from the target")))
    }

    /// Removes copies from the target as safely as from a source, except those that something else now depends on.
    pub(super) async fn discard(&self, mut copies: Vec<Item>) -> Result<(), Failure> {
        if copies.is_empty() {
            return Ok(());
        }
        let needed = needed_copies(&copies, self.strangers(&copies).await?);
        for (key, user) in &needed {
            self.warn(key, "COPY_KEPT", format!("its copy stays on the target, because {user} depends on it"), "");
        }
        let (mut kept, going): (Vec<Item>, _) = copies.into_iter().partition(|item| needed.contains_key(&item.key));
        copies = going;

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
            // In a cycle a copy outlives an owner, and the garbage collector would delete it with its finalizers on.
            for item in copies.iter_mut().chain(&mut kept) {
                let Some(copy) = item.target.take() else { continue };
                let is_dependent = copy.meta().owner_references.iter().any(|owner| going.contains(&owner.uid));
                let cut = |it: &Object| is_dependent.then(|| copy::cut_owners(it, |uid| going.contains(uid))).flatten();
                item.target = target.edit(&copy, Guard::Yielding, cut).await?;
            }
            concurrently(wave, remove).await?;
        }
        Ok(())
    }

    /// The target's objects that are no part of the plan. Shared copies can be used from any namespace.
    async fn strangers(&self, copies: &[Item]) -> Result<Vec<Object>, Failure> {
        let (kinds, namespaces) = {
            let journal = self.journal();
            ([journal.kinds.clone(), journal.other_kinds.clone()].concat(), journal.target_locks.clone())
        };
        let has_spec = |kind: &ferry_graph::Kind| !kind.group.is_empty();
        let target = self.target();
        let mut listed = list_all(&target, &kinds, &namespaces, has_spec).await?;
        let shared = |item: &Item| item.fate == Fate::Copied || item.key.is_class();
        if copies.iter().any(shared) {
            let with_specs: Vec<_> = kinds.iter().filter(|kind| has_spec(kind)).cloned().collect();
            match list_all(&target, &with_specs, &[String::new()], has_spec).await {
                Err(error) if error.is_forbidden() => {}
                everywhere => listed.extend(everywhere?),
            }
        }
        let plan = &self.journal().plan;
        listed.retain(|object| plan.get(object.key()).is_none_or(|item| item.target_uid() != Some(object.uid())));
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
            .filter_map(|key| by_key.get(key).or_else(|| by_key.get(&Key { namespace: String::new(), ..key.clone() })));
        for &copy in owners.chain(named) {
            if !needed.contains_key(copy.key()) {
                needed.insert(copy.key().clone(), user.key().clone());
                users.push(copy.clone());
            }
        }
    }
    needed
}
