//! Pause and Settle: stop the source's controllers, and read the source once they have answered.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::discovery::StreamGraphRequest;
use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::Guard;
use ferry_graph::{Finding, Key, Kind, Node, Object};
use tokio::time::Instant;

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::object::marks;
use crate::reading::{read_each, read_since};
use crate::survey::Survey;

/// How often objects may be replaced between the graph and the read of their bodies.
const SURVEY_ATTEMPTS: usize = 10;
/// A get costs the server about as much as this many objects in a list from its cache.
const LISTED_FOR_A_GET: usize = 8;
const SHORTEST_POLL: Duration = Duration::from_millis(100);
const BLOCKED_POLL: Duration = Duration::from_secs(1);

impl Run {
    /// Reads the source, fetching only the bodies that have changed since an earlier survey.
    pub(super) async fn survey(&self, earlier: Option<&Survey>) -> Result<Survey, Failure> {
        self.read_source(earlier, false).await
    }

    /// A survey from the API server's cache, for a move, whose Verify makes an exact one before the commit. Whatever
    /// would end the move sooner is read again exactly.
    pub(super) async fn early_survey(&self, earlier: Option<&Survey>) -> Result<Survey, Failure> {
        if self.job.task != Task::Move || self.job.dry_run {
            return self.survey(earlier).await;
        }
        let survey = self.read_source(earlier, true).await?;
        if survey.objects.is_empty() || self.source_findings(&survey).iter().any(Finding::blocks) {
            return self.survey(Some(&survey)).await;
        }
        Ok(survey)
    }

    async fn read_source(&self, earlier: Option<&Survey>, allow_cached: bool) -> Result<Survey, Failure> {
        let Some(source) = &self.job.source else { return self.survey_archive(earlier).await };
        for _ in 0..SURVEY_ATTEMPTS {
            let (selection, focus) = (Some(self.selection()), self.focus());
            let allow_cached = allow_cached || !focus.is_empty();
            let (cluster, report_lists) = (source.clone(), !allow_cached);
            let request = StreamGraphRequest { cluster, selection, allow_cached, focus, report_lists };
            let (header, mut graph) = self.interruptible(self.peers().graph(request)).await?;
            self.excuse_absences(&mut graph.findings);
            let [kinds, other_kinds]: [Vec<Arc<Kind>>; 2] = [header.kinds, header.other_kinds]
                .map(|kinds| kinds.into_iter().map(|it| Arc::new(it.into())).collect());

            let (mut objects, mut wanted) = (HashMap::new(), Vec::new());
            let by_name: HashMap<_, _> = kinds.iter().map(|kind| ((&kind.group, &kind.name), kind)).collect();
            for node in graph.nodes.iter().filter(|node| node.is_selected()) {
                match earlier.and_then(|earlier| earlier.objects.get(&node.key)) {
                    Some(known)
                        if known.uid() == node.uid && known.meta().resource_version == node.resource_version =>
                    {
                        objects.insert(node.key.clone(), known.clone());
                    }
                    _ => {
                        let kind = by_name.get(&(&node.key.group, &node.key.kind));
                        wanted.extend(kind.map(|&kind| (kind.clone(), node.key.clone())));
                    }
                }
            }
            let seen: HashMap<&Key, &str> =
                graph.nodes.iter().map(|it| (&it.key, it.resource_version.as_str())).collect();
            objects.extend(if wanted.len() * LISTED_FOR_A_GET < graph.nodes.len() {
                read_each(&self.source(), wanted).await?
            } else {
                read_since(&self.source(), wanted, |key| seen.get(key)?.parse().ok()).await?
            });
            let is_read = |node: &Node| objects.get(&node.key).is_some_and(|object: &Object| object.uid() == node.uid);
            if graph.nodes.iter().all(|node| !node.is_selected() || is_read(node)) {
                let (contract, lists, adaptation) = (header.contract, header.lists, self.adaptation.clone());
                let survey = Survey { graph, contract, kinds, other_kinds, lists, objects, adaptation };
                if self.focus().is_empty() || !self.is_doubtful(&survey, earlier) {
                    return Ok(survey);
                }
                self.lose_focus();
            }
        }
        Err(unsettled("objects keep being deleted while they are read"))
    }

    async fn survey_archive(&self, earlier: Option<&Survey>) -> Result<Survey, Failure> {
        if let Some(earlier) = earlier {
            return Ok(earlier.clone());
        }
        let archive = self.ends.archive.as_ref().expect("a restore without its backup surveys nothing");
        let origin = Origin::SourceInventory(archive.inventory.clone().unwrap_or_default());
        let (findings, kinds) = self.compare(origin, archive.kinds().into_iter().collect()).await?;
        let mut survey = Survey { adaptation: self.adaptation.clone(), ..archive.survey(&kinds, &self.job.scope) };
        survey.graph.findings.extend(findings);
        Ok(survey)
    }

    /// Pauses the source, waits until it is quiet, and checks what is there then.
    pub(super) async fn settle(&self, mut survey: Survey) -> Result<Survey, Failure> {
        let checked_kinds = self.first.then(|| survey.selected_kinds());
        if self.job.task != Task::Restore {
            self.tracker.phase(Phase::Pause, survey.unpaused().count());
            self.pause(&mut survey, true).await?;
            self.tracker.phase(Phase::Settle, 0);
            survey = self.wait_for_quiet(survey).await?;
        }
        let mut findings = self.source_findings(&survey);
        // The resuming of a drill has no Check of its own.
        if self.job.task == Task::Restore && !self.first {
            findings.extend(self.running_under_old_names(&survey).await?);
        }
        if checked_kinds != Some(survey.selected_kinds()) {
            findings.extend(self.fit(&survey).await?);
        }
        self.report(findings).map(|()| survey)
    }

    async fn wait_for_quiet(&self, mut survey: Survey) -> Result<Survey, Failure> {
        let deadline = Instant::now() + self.job.settle_timeout;
        loop {
            // The lifting of a block is a change, so a whole quiet period follows it.
            let wait = if survey.blocking().is_some() { BLOCKED_POLL } else { self.job.quiet_period };
            self.sleep(wait.max(SHORTEST_POLL)).await?;
            let mut latest = self.early_survey(Some(&survey)).await?;
            let awaited = if let Some(key) = latest.blocking() {
                format!("{key} to lose its block-move annotation")
            } else if let Some(object) = latest.unpaused().next() {
                format!("{} to stay paused", object.key())
            } else if let Some(key) = latest.changed_since(&survey) {
                format!("{key} to stop changing")
            } else {
                return Ok(latest);
            };
            if Instant::now() >= deadline {
                return Err(unsettled(&format!("it waited {:?} for {awaited}", self.job.settle_timeout)));
            }
            self.tracker.waiting(awaited);
            self.pause(&mut latest, false).await?;
            survey = latest;
        }
    }

    /// Pauses the Clusters, then the rest, and puts the paused versions into the survey.
    async fn pause(&self, survey: &mut Survey, counted: bool) -> Result<(), Failure> {
        self.cover(survey).await?;
        let source = &self.source();
        let pause = |object: Object| async move {
            let paused = source.edit(&object, Guard::Yielding, |it| marks::pause(it, &self.id)).await?;
            if counted {
                self.tracker.done(object.key(), Outcome::Paused)
            } else {
                self.tracker.aside(object.key(), Outcome::Paused)
            }
            Ok::<_, Failure>(paused)
        };
        let (clusters, others): (Vec<Object>, _) = survey.unpaused().cloned().partition(|it| it.key().is_cluster());
        for objects in [clusters, others] {
            let paused = source.for_each(objects, pause).await?.into_iter().flatten();
            survey.objects.extend(paused.map(|object| -> (Key, Object) { (object.key().clone(), object) }));
        }
        Ok(())
    }

    /// Records and locks whatever a survey touches that earlier ones did not, so that an undo will look there.
    pub(super) async fn cover(&self, survey: &Survey) -> Result<(), Failure> {
        if self.plan_locks(survey) | self.note_kinds(survey) {
            self.save().await?;
            self.lock().await?;
        }
        Ok(())
    }

    /// Notes a survey's kinds in the journal, and tells whether any is new.
    pub(super) fn note_kinds(&self, survey: &Survey) -> bool {
        let journal = &mut *self.journal();
        let mut any_new = false;
        for (known, seen) in [(&mut journal.kinds, &survey.kinds), (&mut journal.other_kinds, &survey.other_kinds)] {
            let new: Vec<Arc<Kind>> = seen.iter().filter(|kind| !known.contains(kind)).cloned().collect();
            any_new |= !new.is_empty();
            known.extend(new);
        }
        any_new
    }
}

pub(super) fn unsettled(cause: &str) -> Failure {
    let remedy = "stop what writes to the objects, or raise --settle-timeout";
    Failure::new("NOT_SETTLED", format!("the objects did not come to rest: {cause}"), remedy)
}
