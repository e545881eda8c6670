//! Copy and Verify. Both make the target follow a survey; Verify does so until nothing is left to mend.

use std::collections::HashMap;
use std::time::Duration;

use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::{Guard, version_of};
use ferry_graph::{Fate, Finding, Key, Object, Stage, readiness};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::Instant;

use super::Run;
use super::settle::unsettled;
use crate::admission::Admission;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::marks;
use crate::plan::{Item, Placement, Plan};
use crate::reading::{Wanted, read, read_since, reread_outlines};
use crate::survey::{Survey, running_on_target};

const VERIFY_ROUNDS: usize = 10;
/// Cluster API's webhook waits 4 seconds in each Cluster write for a class that is not ready, so more gains nothing.
const CLASS_WAIT: Duration = Duration::from_secs(5);
const CLASS_POLL: Duration = Duration::from_millis(200);

impl Run {
    pub(super) async fn copy_and_verify(&self, mut survey: Survey) -> Result<(), Failure> {
        self.tracker.phase(Phase::Copy, survey.objects.len());
        self.follow(&survey, true).await?;
        for _ in 0..VERIFY_ROUNDS {
            self.tracker.phase(Phase::Verify, 0);
            survey = self.survey(Some(&survey)).await?;
            let paused =
                self.job.task == Task::Restore || (survey.unpaused().next().is_none() && survey.blocking().is_none());
            // A blocker may be an object that is half written, so only one that outlasts a quiet period counts.
            let calm = paused && !survey.graph.findings.iter().any(Finding::blocks);
            if calm {
                self.report(survey.graph.findings.clone())?;
            } else {
                survey = self.settle(survey).await?;
                self.tracker.phase(Phase::Verify, 0);
            }
            // A change of content needs no further round: the guarded delete carries any that follows it.
            if self.follow(&survey, false).await? && calm {
                return Ok(());
            }
        }
        Err(unsettled("objects keep coming, going or being unpaused"))
    }

    /// What the target has under the names of a survey and of an earlier plan. Of a living copy that may rest, the
    /// outline is enough. Within a focus each has its own get, which is exact.
    async fn read_target(&self, survey: &Survey, earlier: &Plan) -> Result<HashMap<Key, Object>, Failure> {
        let (target, written) = (self.target(), |key: &Key| earlier.with_target_key(key)?.target.as_ref());
        let resting = earlier.items().filter(|item| item.may_rest() && survey.objects.contains_key(&item.key));
        let resting = resting.filter(|item| item.target_uid().is_some() && !target.is_focused());
        let resting = resting.filter_map(|item| item.target.clone());
        let mut found = reread_outlines(&target, &Vec::from_iter(resting)).await?;
        found.retain(|key, copy| {
            let is_the_same = earlier.with_target_key(key).and_then(Item::target_uid) == Some(copy.uid());
            is_the_same && copy.meta().deletion_timestamp.is_none()
        });
        let wanted = survey.copies().chain(earlier.items().map(Item::copy));
        let wanted: Vec<Wanted> = wanted.filter(|(_, key)| !found.contains_key(key)).collect();
        found.extend(read_since(&target, wanted, |key| written(key).map(version_of)).await?);
        Ok(found)
    }

    /// Reads the target, and makes it follow the survey. Tells whether it held exactly the right objects already.
    async fn follow(&self, survey: &Survey, counted: bool) -> Result<bool, Failure> {
        self.cover(survey).await?;
        // Of two objects with one name on the target, the newcomer would be compared with the other's outline.
        self.report(self.adaptation.collisions(survey))?;
        let earlier = self.journal().plan.clone();
        let on_target = self.read_target(survey, &earlier).await?;
        let (plan, mut findings) = survey.plan(earlier, &on_target, &self.id);
        if self.job.task == Task::Restore {
            // Someone has made a drill real. Pausing it again, or bringing back what it deleted, would do harm.
            let running = plan.items().filter(|item| item.runs_on_target() && !item.is_adopted());
            findings.extend(running.map(|item| running_on_target().about(&item.key)));
        }
        self.report(findings)?;

        let lacking = plan.items().any(|item| item.placement == Placement::Lacking);
        let strays = plan.filter(|item| item.fate == Fate::LeftBehind);
        {
            let mut journal = self.journal();
            journal.plan = plan;
            (journal.leaves, journal.lists) = (survey.leaves(), survey.lists_of_the_selected());
            journal.bystanders =
                survey.graph.nodes.iter().filter(|it| !it.is_selected()).map(|it| it.uid.clone()).collect();
        }
        let lacking = self.clear_dying_copies().await? || lacking;
        if lacking {
            self.save().await?;
        }
        self.sync_all(counted).await?;
        let complete = !lacking && strays.is_empty();
        if !strays.is_empty() {
            self.discard(strays).await?;
            let mut journal = self.journal();
            journal.plan = journal.plan.filter(|item| item.fate != Fate::LeftBehind).into();
        }
        Ok(complete)
    }

    /// Brings every item's copy up to date, stage by stage.
    pub(super) async fn sync_all(&self, counted: bool) -> Result<(), Failure> {
        // A set or a pool that runs on the target already would answer a new Cluster before its turn to be paused.
        if !self.journal().point.is_committed() {
            let running = self.journal().plan.filter(|item| item.is_adopted() && marks::is_pausable(&item.key));
            self.target().for_each(running, |item| self.sync(item.key)).await?;
        }
        for stage in Stage::ALL {
            let items = self.journal().plan.filter(|item| item.stage == stage && item.source.is_some());
            self.sync_in_order(&items, counted).await?;
            if stage == Stage::Classes {
                self.release_classes().await?;
            }
        }
        // Now that all exist, the owners that close a cycle can be linked.
        let unlinked: Vec<Key> = {
            let plan = &self.journal().plan;
            plan.items()
                .filter(|item| !item.is_adopted() && !plan.is_linked(item))
                .map(|item| item.key.clone())
                .collect()
        };
        self.target().for_each(unlinked, |key| self.sync(key)).await.map(drop)
    }

    /// Starts each item as soon as its owners are done. After a failure, what has started is awaited.
    async fn sync_in_order(&self, items: &[Item], counted: bool) -> Result<(), Failure> {
        let positions: HashMap<&str, usize> =
            items.iter().enumerate().map(|(at, it)| (it.source_uid.as_str(), at)).collect();
        let mut dependents = vec![Vec::new(); items.len()];
        let mut awaited = vec![0_usize; items.len()];
        for (at, item) in items.iter().enumerate() {
            for &owner in item.after.iter().filter_map(|uid| positions.get(uid.as_str())) {
                dependents[owner].push(at);
                awaited[at] += 1;
            }
        }
        let mut ready: Vec<usize> = (0..items.len()).rev().filter(|&at| awaited[at] == 0).collect();
        let sync = |at: usize| async move { (at, self.sync_or_leave(&items[at]).await) };
        let (target, mut running, mut failure, mut done) = (self.target(), FuturesUnordered::new(), None, 0);
        loop {
            while failure.is_none() && running.len() < target.window(done) {
                let Some(at) = ready.pop() else { break };
                running.push(sync(at));
            }
            match running.next().await {
                None => return failure.map_or(Ok(()), Err),
                Some((_, Err(error))) => failure = failure.or(Some(error)),
                Some((at, Ok(outcome))) => {
                    done += 1;
                    self.report_outcome(&items[at], outcome, counted);
                    for &dependent in &dependents[at] {
                        awaited[dependent] -= 1;
                        ready.extend((awaited[dependent] == 0).then_some(dependent));
                    }
                }
            }
        }
    }

    /// With `leave_source`, a late change that the target refuses stays behind with its object.
    async fn sync_or_leave(&self, item: &Item) -> Result<Option<Outcome>, Failure> {
        let may_leave = self.job.handover.leave_source && item.target.is_some() && self.journal().point.is_committed();
        match self.sync(item.key.clone()).await {
            Err(failure) if may_leave && failure.is_refusal() => {
                self.warn(&item.key, "SOURCE_LEFT", failure.message, "the target has its earlier version");
                Ok(None)
            }
            synced => synced,
        }
    }

    fn report_outcome(&self, item: &Item, outcome: Option<Outcome>, counted: bool) {
        let standing = if item.is_adopted() { Outcome::Adopted } else { Outcome::Created };
        match outcome {
            _ if counted => self.tracker.done(&item.key, outcome.unwrap_or(standing)),
            Some(outcome) => self.tracker.aside(&item.key, outcome),
            None => {}
        }
    }

    /// Unpauses the copied ClusterClasses. Their controller touches no infrastructure, and until it has run, Cluster
    /// API's webhook stalls every write of a Cluster.
    async fn release_classes(&self) -> Result<(), Failure> {
        let target = &self.target();
        let (classes, cluster_kind) = {
            let plan = &self.journal().plan;
            let copies = plan.items().filter(|item| item.key.is_class()).filter_map(|item| item.target.clone());
            let coming = plan.items().find(|item| item.key.is_cluster() && item.placement == Placement::Lacking);
            (
                copies.filter(|it| marks::is_marked_by(it, &self.id)).collect::<Vec<_>>(),
                coming.map(|it| it.kind.clone()),
            )
        };
        let lift =
            |class: Object| async move { target.edit(&class, Guard::Yielding, |it| marks::lift(it, &self.id)).await };
        let mut waiting: Vec<Object> = target.for_each(classes, lift).await?.into_iter().flatten().collect();
        waiting.iter().for_each(|class| self.journal().plan.note_copy(class));

        let Some(cluster_kind) = cluster_kind.filter(|_| !waiting.is_empty()) else { return Ok(()) };
        if !Admission::read(target).await?.has_webhook_on_creates(&cluster_kind) {
            return Ok(());
        }
        let deadline = Instant::now() + CLASS_WAIT;
        while !waiting.is_empty() && Instant::now() < deadline {
            self.sleep(CLASS_POLL).await?;
            let wanted = waiting.iter().map(|class| (class.kind().clone(), class.key().clone())).collect();
            waiting = read(target, wanted).await?.into_values().filter(|it| !readiness::is_reconciled(it)).collect();
        }
        Ok(())
    }
}
