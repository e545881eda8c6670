//! Commit: the one write that decides.

use std::sync::atomic::Ordering;

use ferry_api::mover::Phase;
use ferry_cluster::{Decision, Lease};

use super::Run;
use crate::failure::Failure;
use crate::job::Task;
use crate::journal::Point;
use crate::side::Side;

impl Run {
    /// Commits if all is prepared, else aborts, and then goes whichever way the deciding Lease says.
    pub(super) async fn decide(&self, prepared: Result<(), Failure>) -> Result<(), Failure> {
        let prepared = prepared.and_then(|()| self.unless_cancelled());
        if let Err(failure) = &prepared
            && (failure.is_lock_lost() || self.shutdown.is_cancelled())
        {
            return prepared;
        }
        self.decided.store(true, Ordering::SeqCst);
        let decision = match &prepared {
            // A backup has nothing to commit: all that is left either way is to lift the pauses.
            Ok(()) if self.job.task == Task::Backup && self.is_open() => Decision::Committed,
            _ => {
                self.journal().abort_cause = prepared.clone().err();
                self.record_decision(prepared.is_ok()).await?
            }
        };
        if decision == Decision::Aborted {
            self.journal().point = Point::Undoing;
            return Ok(());
        }
        self.journal().abort_cause = None;
        self.tracker.commit();
        if self.job.task == Task::Backup {
            self.journal().point = Point::HandingOver;
            return Ok(());
        }
        self.advance(Point::Committed).await
    }

    /// A backup that is written is finished, whatever comes after.
    fn unless_cancelled(&self) -> Result<(), Failure> {
        if self.cancel.is_cancelled() && self.job.task != Task::Backup { Err(Failure::interrupted()) } else { Ok(()) }
    }

    /// The side whose first Lease decides: the source, or the target if there is no source to ask.
    fn decider(&self) -> &Side {
        self.sides().next().expect("an operation that writes has a cluster")
    }

    fn first_lease(&self, side: &Side) -> Option<Lease> {
        let journal = self.journal();
        let is_source = self.ends.source.as_ref().is_some_and(|source| std::ptr::eq(source, side));
        side.lease(if is_source { journal.source_locks.first()? } else { journal.target_locks.first()? })
    }

    /// Whether no final decision is known to stand.
    pub(super) fn is_open(&self) -> bool {
        let decision = self.first_lease(self.decider()).and_then(|lease| lease.decision());
        decision.is_none_or(|decision| decision == Decision::Prepared)
    }

    /// Tries to commit or to abort, and returns the decision that stands.
    async fn record_decision(&self, commit: bool) -> Result<Decision, Failure> {
        if self.source_is_gone() {
            return self.decide_without_source(commit).await;
        }
        let mut commit = commit && self.is_open();
        if commit && let Err(failure) = self.mark_prepared().await {
            self.journal().abort_cause = Some(failure);
            commit = false;
        }
        self.reclaim(self.decider()).await?;
        let standing = self.mark(self.decider(), if commit { Decision::Committed } else { Decision::Aborted }).await?;
        // Without the Lease nothing was committed that counts: deleting waits until the record says so too.
        Ok(standing.unwrap_or(Decision::Aborted))
    }

    /// This is the last moment at which a cancel is heard.
    async fn mark_prepared(&self) -> Result<(), Failure> {
        self.tracker.phase(Phase::Commit, 0);
        if let Some(target) = &self.ends.target {
            self.mark(target, Decision::Prepared).await?;
        }
        self.unless_cancelled()
    }

    /// Only the user's word can stand in for the source's Lease, and only for a copy that was verified.
    async fn decide_without_source(&self, commit: bool) -> Result<Decision, Failure> {
        let marked = self.first_lease(self.decider()).and_then(|lease| lease.decision());
        let verified = self.journal().point == Point::Prepared;
        if commit && verified && marked.is_some_and(|decision| decision != Decision::Aborted) {
            self.mark(self.decider(), Decision::Committed).await?;
            return Ok(Decision::Committed);
        }
        if self.cancel.is_cancelled() {
            return Ok(self.mark(self.decider(), Decision::Aborted).await?.unwrap_or(Decision::Aborted));
        }
        let message = "the copy on the target was never verified, so it cannot be trusted without the source";
        Err(Failure::new(
            "NOT_PREPARED",
            message,
            "bring the source back; or run `ferry operations cancel`, and restore a backup instead",
        ))
    }

    async fn mark(&self, side: &Side, decision: Decision) -> Result<Option<Decision>, Failure> {
        let Some(lease) = self.first_lease(side) else { return Ok(None) };
        Ok(lease.decide(&side.cluster.until(&self.shutdown), &self.terms(), decision).await?.decision())
    }
}
