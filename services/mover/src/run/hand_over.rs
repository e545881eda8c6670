//! Resume and Wait: lifts Ferry's pauses, so that each Cluster runs on exactly one side.

use std::collections::HashSet;
use std::time::Duration;

use ferry_api::mover::{ClusterPause, Outcome, Phase};
use ferry_api::operation::since;
use ferry_cluster::{Cluster, Guard};
use ferry_graph::{Fate, Finding, Key, Object, readiness};
use tokio::time::Instant;

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::listing::{Depth, list_all};
use crate::object::marks;
use crate::plan::Item;
use crate::reading::{Wanted, read};

const READY_POLL: Duration = Duration::from_secs(1);

impl Run {
    pub(super) async fn hand_over(&self) -> Result<(), Failure> {
        self.tracker.phase(Phase::Resume, 0);
        if self.ends.target.is_some() && !self.job.handover.keep_paused {
            // The source is asked again afterwards, in case a Cluster was applied there in between.
            let running: HashSet<Key> =
                self.running_on_source().await?.iter().map(|it| self.adaptation.key(it)).collect();
            self.lift_on_target(|key| running.contains(key)).await?;
            let running = self.running_on_source().await?;
            self.lift_on_source().await?;
            return self.stand_down(running).await;
        }
        self.lift_on_source().await
    }

    /// The moved Clusters that the source has again, or still, and unpaused.
    async fn running_on_source(&self) -> Result<HashSet<Key>, Failure> {
        if self.ends.source.is_none() {
            return Ok(HashSet::new());
        }
        let clusters = self.journal().plan.items().filter(|item| item.key.is_cluster()).map(Item::original).collect();
        let found = read(&self.source(), clusters).await?;
        Ok(found.into_iter().filter(|(_, cluster)| !marks::is_paused(cluster)).map(|(key, _)| key).collect())
    }

    /// Makes sure that the target does not run these Clusters too.
    async fn stand_down(&self, running: HashSet<Key>) -> Result<(), Failure> {
        let wanted = self.journal().plan.items().filter(|item| running.contains(&item.key)).map(Item::copy).collect();
        self.pause_all(&self.target(), read(&self.target(), wanted).await?.into_values().collect()).await?;
        let finding = |key: &Key| {
            let remedy = "stop what applies it; pause it there, or delete it without its finalizers; then resume";
            Finding::blocker(
                "RUNNING_ON_SOURCE",
                "it is running on the source, so it stays paused on the target",
                remedy,
            )
            .about(key)
        };
        self.report(running.iter().map(finding).collect())
    }

    pub(super) async fn pause_all(&self, cluster: &Cluster, objects: Vec<Object>) -> Result<(), Failure> {
        let pause =
            |it: Object| async move { cluster.edit(&it, Guard::Yielding, |it| marks::pause(it, &self.id)).await };
        Ok(cluster.for_each(objects, pause).await.map(drop)?)
    }

    /// Unpauses what stays on the source. After a commit, what should have left stays paused.
    pub(super) async fn lift_on_source(&self) -> Result<(), Failure> {
        let Some(side) = &self.ends.source else { return Ok(()) };
        let (source, namespaces) = (self.connection(side), self.journal().source_locks.clone());
        let has_moved = self.job.task == Task::Move && self.journal().point.is_committed();
        let is_leftover =
            |key: &Key| has_moved && self.journal().plan.get(key).is_some_and(|item| item.fate != Fate::Copied);
        for objects in self.marked(&source, &namespaces).await? {
            let result = self.lift_all(&source, objects, &is_leftover).await;
            match result {
                Err(failure) if has_moved && self.job.handover.leave_source && failure.is_refusal() => {
                    self.tracker.finding(Finding::warning("SOURCE_LEFT", failure.message, ""));
                }
                result => result?,
            }
        }
        Ok(())
    }

    /// Unpauses the target, except for some Clusters that stay as they are.
    async fn lift_on_target(&self, is_held_back: impl Fn(&Key) -> bool) -> Result<(), Failure> {
        let (target, namespaces) = (self.target(), self.journal().target_locks.clone());
        let mut groups = self.marked(&target, &namespaces).await?;
        groups.iter_mut().for_each(|objects| objects.retain(|object| !is_held_back(object.key())));
        self.tracker.phase(Phase::Resume, groups.iter().map(Vec::len).sum());
        for objects in groups {
            self.lift_all(&target, objects, &|_| false).await?;
        }
        Ok(())
    }

    /// What bears this operation's pause, in the order of lifting: the Clusters last, after what serves them.
    ///
    /// The markers are asked rather than the plan, which may not know of the last pause before a crash. A run that
    /// still has its focus has made all the pauses itself, and its plan has lost none of those objects.
    pub(super) async fn marked(&self, cluster: &Cluster, namespaces: &[String]) -> Result<[Vec<Object>; 2], Failure> {
        let mut kinds = self.journal().kinds.clone();
        kinds.retain(|kind| marks::is_pausable(&kind.key("", "")));
        let is_source = self.job.source.as_deref() == Some(cluster.name());
        let side = if is_source { Item::original } else { Item::copy };
        let mut essential = self.journal().plan.places(side);
        // Before there is a plan, only the source has pauses, and discovery has shown that it can be listed.
        if essential.is_empty() && is_source {
            let chosen = namespaces.iter().filter(|namespace| self.job.scope.namespaces.contains(namespace));
            let namespaced = || kinds.iter().filter(|kind| kind.namespaced);
            essential.extend(chosen.flat_map(|namespace| namespaced().map(|kind| (kind.clone(), namespace.clone()))));
        }
        let listed = if cluster.is_focused() {
            let pausable = self.journal().plan.filter(|item| marks::is_pausable(&item.key));
            read(cluster, pausable.iter().map(side).collect()).await?.into_values().collect()
        } else {
            list_all(cluster, &kinds, namespaces, &essential, Depth::Specs).await?
        };
        let marked = listed.into_iter().filter(|object| marks::is_marked_by(object, &self.id));
        Ok(marked.partition::<Vec<_>, _>(|object| !object.key().is_cluster()).into())
    }

    /// Lifts this operation's pauses. Those that must stay paused lose only the marker.
    pub(super) async fn lift_all(
        &self,
        cluster: &Cluster,
        objects: Vec<Object>,
        stays_paused: &(impl Fn(&Key) -> bool + Sync),
    ) -> Result<(), Failure> {
        let lift = |object: Object| async move {
            let stays = stays_paused(object.key());
            let change = if stays { marks::disown } else { marks::lift };
            cluster.edit(&object, Guard::Yielding, |it| change(it, &self.id)).await?;
            if !stays {
                self.tracker.done(object.key(), Outcome::Unpaused);
            }
            Ok(())
        };
        cluster.for_each(objects, lift).await.map(drop)
    }

    pub(super) async fn wait_until_ready(&self) -> Result<(), Failure> {
        let Some(timeout) = self.job.ready_timeout else { return Ok(()) };
        let deadline = Instant::now() + timeout;
        let mut waiting: Vec<Wanted> =
            self.journal().plan.items().filter(|it| is_managed(it)).map(Item::copy).collect();
        self.tracker.phase(Phase::Wait, 0);
        loop {
            let found = read(&self.target(), waiting.clone()).await?;
            waiting.retain(|(_, key)| !found.get(key).is_some_and(readiness::is_ready));
            let Some((_, first)) = waiting.first().filter(|_| Instant::now() < deadline) else { break };
            self.tracker.waiting(format!("{first} to be ready ({} in all)", waiting.len()));
            self.sleep(READY_POLL.min(deadline - Instant::now())).await?;
        }
        *self.not_ready.lock().expect("no code panics while it holds the list") =
            waiting.into_iter().map(|(_, key)| key).collect();
        Ok(())
    }

    pub(super) fn report_pauses(&self) {
        let Some(start) = self.stop_pause_clock().filter(|_| self.job.task != Task::Restore) else { return };
        let journal = &mut *self.journal();
        let (start_time, duration) = (Some(start), Some(since(start).into()));
        let pause = |item: &Item| ClusterPause { cluster: Some((&item.key).into()), start_time, duration };
        journal.pauses = journal.plan.items().filter(|item| is_managed(item)).map(pause).collect();
        journal.pauses.iter().for_each(|pause| self.tracker.pause_ended(pause.clone()));
    }
}

/// Whether it is a Cluster that runs before the operation and after it.
fn is_managed(item: &Item) -> bool {
    item.key.is_cluster() && item.fate != Fate::LeftBehind && !item.paused_on_purpose
}
