//! A move in waves. Each is a whole move of some Clusters, from Check to the release of its Leases.

use std::sync::atomic::Ordering;

use ferry_api::MAX_ENTRIES;
use ferry_api::discovery::Selection;
use ferry_api::mover::Wave;
use ferry_api::operation::now;
use ferry_graph::{Finding, Key, reasons};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::journal::{Journal, Waves};
use crate::record::Brief;
use crate::survey::Survey;

impl Run {
    /// Cuts a selection that has passed its checks into waves. Tells whether it did, and the first is to be checked.
    pub(super) fn plan_waves(&self, survey: &Survey) -> bool {
        if self.journal().waves.are_planned() {
            return false;
        }
        let has_waves = self.job.wave_size > 0;
        let planned = survey.graph.waves(if has_waves { self.job.wave_size } else { usize::MAX });
        self.tracker.plan((0..planned.len()).map(|at| wave(&planned, at)).collect());
        if self.job.dry_run && has_waves {
            (0..planned.len()).for_each(|at| self.tracker.foresee(wave(&planned, at)));
        }
        if self.job.dry_run || planned.len() < 2 {
            return false;
        }
        self.begin_wave(Waves { planned, ..Waves::default() });
        true
    }

    /// Says which wave is in hand, if there are any.
    pub(super) fn announce_wave(&self) {
        let journal = self.journal();
        if journal.waves.are_planned() {
            self.tracker.wave(wave(&journal.waves.planned, journal.waves.current), journal.point.is_committed());
        }
    }

    /// Goes on from a wave that is done. Until the next is recorded, a resumed run comes here again.
    pub(super) async fn next_wave(&self) -> Result<(), Failure> {
        // Nothing is locked now, so a cancel is heard again. It ends the operation in the next wave's Check.
        self.decided.store(false, Ordering::SeqCst);
        match self.wait_until_ready().await {
            Err(failure) if failure.is_interruption() && !self.shutdown.is_cancelled() => {}
            waited => waited?,
        }
        let earlier = self.summary();
        if let Some(first) = earlier.not_ready.first().filter(|_| !self.cancel.is_cancelled()) {
            let message = format!("{first} is not ready on the target, so the next wave has not begun");
            return Err(Failure::new("WAVE_NOT_READY", message, "make it ready, or leave out --wait"));
        }
        let Waves { planned, current, mut orphans, .. } = std::mem::take(&mut self.journal().waves);
        orphans.extend(self.journal().plan.orphaned());
        self.begin_wave(Waves { planned, current: current + 1, earlier, orphans });
        Ok(())
    }

    fn begin_wave(&self, waves: Waves) {
        let mut journal = self.journal();
        let (command, trace) = (journal.command.clone(), journal.trace.clone());
        *journal = Journal { command, trace, waves, advanced: Some(now()), ..Journal::default() };
        drop(journal);
        self.announce_wave();
    }

    /// What to ask discovery for. The last wave of whole namespaces takes all that is left in them, unless that
    /// would be the leftovers of an earlier one.
    pub(super) fn selection(&self) -> Selection {
        let (waves, mut asked) = (&self.journal().waves, self.job.selection.clone());
        let room = MAX_ENTRIES.saturating_sub(asked.include_objects.len());
        let pattern = |key: &Key| format!("{}.{}/{}/{}", key.kind, key.group, key.namespace, key.name);
        asked.include_objects.extend(waves.orphans.iter().take(room).map(pattern));
        let takes_the_rest = self.job.scope.choice.is_everything() && waves.earlier.leftovers.is_empty();
        match waves.planned.get(waves.current) {
            Some(clusters) if waves.has_next() || !takes_the_rest => {
                let clusters = clusters.iter().map(|key| format!("{}/{}", key.namespace, key.name)).collect();
                Selection { clusters, selector: String::new(), ..asked }
            }
            _ => asked,
        }
    }

    /// Notes whether what the request names is missing because an earlier operation of the same command moved it.
    pub(super) async fn look_for_forerunner(&self, findings: &[Finding]) -> Result<bool, Failure> {
        let is_missing = findings.iter().any(|it| it.blocks() && reasons::is_absence(&it.reason));
        let Some(recorder) = self.recorder.as_ref().filter(|_| is_missing && self.job.task == Task::Move) else {
            return Ok(false);
        };
        let heads = match recorder.records.list().await {
            Err(error) if error.is_forbidden() => Vec::new(),
            heads => heads?,
        };
        let journal = &mut *self.journal();
        journal.carries_on =
            heads.iter().filter_map(|head| Brief::of(head).ok()).any(|Brief { command, operation, .. }| {
                command == journal.command && operation.summary.is_some_and(|summary| summary.deleted > 0)
            });
        Ok(journal.carries_on)
    }

    /// Lets pass what is missing because it has moved already.
    pub(super) fn excuse_absences(&self, findings: &mut Vec<Finding>) {
        let journal = self.journal();
        if journal.waves.are_planned() {
            findings.retain(|finding| finding.reason != "INCLUDE_NOT_FOUND");
        } else if !journal.carries_on {
            return;
        }
        for finding in findings.iter_mut().filter(|finding| reasons::is_absence(&finding.reason)) {
            let message = format!("{} on the source; this command may have moved it already", finding.message);
            *finding = Finding { message, remedy: String::new(), ..finding.clone().lenient() };
        }
    }
}

fn wave(planned: &[Vec<Key>], at: usize) -> Wave {
    Wave { number: at as u32 + 1, count: planned.len() as u32, clusters: planned[at].iter().map(Into::into).collect() }
}
