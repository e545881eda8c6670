//! A restore.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_api::mover::Summary;
use ferry_graph::{Code, Key};
use ferry_transfer::checkpoint::{Checkpoint, Event};
use ferry_transfer::sync::SyncMode;
use ferry_transfer::{SourceSnapshot, checks};

use super::ending::Ending;
use crate::backups::open::OpenBackup;
use crate::clusters::locked::Target;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::summary;
use crate::recovery::release;
use crate::session::Session;
use crate::spec::types::RestoreSpec;
use crate::steps::commit::{Committed, Decided, Decider};
use crate::steps::sync::CopyWriter;
use crate::steps::undo::Written;
use crate::steps::verify::CopyVerified;
use crate::steps::{check, commit, copy, link, lock, pause, undo, unpause, verify, wait, waves};

pub(crate) struct Restore {
    pub spec: RestoreSpec,
    pub target: Target,
}

impl Restore {
    /// Once the copy is verified, the backup is needed only to make up for what the target has lost since.
    pub async fn run(
        &self,
        session: &Session,
        journal: &mut Journal,
        backup: Option<OpenBackup>,
    ) -> Result<Ending, Failure> {
        let Self { spec, target } = self;
        if let Some(decided) = commit::recover(session, journal, Decider::Target(target)).await? {
            return self.finish_or_undo(session, journal, backup, decided).await;
        }
        let verified = match (journal.checkpoint, &backup) {
            (Checkpoint::Checking, Some(backup)) => {
                let report = check::of_restore::run(session, journal, spec, Some(target), &backup.archive).await?;
                let snapshot = report.pass(session)?;
                if snapshot.objects.is_empty() {
                    return Ok(Ending::Succeeded(self.summary(journal)));
                }
                waves::plan(session, &snapshot, 0);
                pause::announce(session, journal, &snapshot).await?;
                self.copy(session, journal, &snapshot).await
            }
            (_, Some(backup)) => self.copy_again(session, journal, backup).await,
            // These copies may be the only ones, so a failure here undoes nothing.
            (Checkpoint::Prepared, None) => Ok(verify::without_backup(session, journal, target).await?),
            // Any other run is without its backup only because it is cancelled.
            (_, None) => return Err(Failure::interrupted()),
        };
        if verified.is_ok() && !session.cancel.is_cancelled() {
            // A drill stops before the commit, so that a cancel can still take it back.
            if spec.handover.keep_paused {
                session.report(checks::paused_for_drill(&journal.plan, &session.id))?;
                return Ok(Ending::Held(self.summary(journal)));
            }
            check::of_restore::before_running(&session.uncancellable(), journal, target).await?;
        }
        let decided = commit::decide(session, journal, Decider::Target(target), verified).await?;
        self.finish_or_undo(session, journal, backup, decided).await
    }

    async fn copy(
        &self,
        session: &Session,
        journal: &mut Journal,
        snapshot: &SourceSnapshot,
    ) -> Result<CopyVerified, Failure> {
        lock::run(session, journal).await?;
        copy::run(session, journal, &self.target, snapshot).await?;
        verify::against_backup(session, journal, &self.target, snapshot).await
    }

    async fn copy_again(
        &self,
        session: &Session,
        journal: &mut Journal,
        backup: &OpenBackup,
    ) -> Result<CopyVerified, Failure> {
        let snapshot = check::of_restore::again(session, &self.spec, &self.target, &backup.archive).await?;
        session.advance(journal, Event::Withdrawn).await?;
        self.copy(session, journal, &snapshot).await
    }

    async fn finish_or_undo(
        &self,
        session: &Session,
        journal: &mut Journal,
        backup: Option<OpenBackup>,
        decided: Decided,
    ) -> Result<Ending, Failure> {
        match decided {
            Decided::Commit(committed) => self.finish(&session.uncancellable(), journal, backup, committed).await,
            Decided::Abort(aborted) => {
                undo::run(session, journal, Written::Restore(&self.target), aborted).await?;
                Ok(Ending::Undone)
            }
        }
    }

    /// Everything after the commit.
    async fn finish(
        &self,
        session: &Session,
        journal: &mut Journal,
        backup: Option<OpenBackup>,
        committed: Committed,
    ) -> Result<Ending, Failure> {
        let Self { spec, target } = self;
        let originals = match backup.filter(|_| committed.is_recovered) {
            Some(backup) => check::of_restore::read_backup(session, spec, Some(target), &backup.archive).await?.objects,
            None => HashMap::new(),
        };
        if journal.checkpoint != Checkpoint::Done {
            lock::acquire(session, journal).await?;
            let writer = &CopyWriter::new(session, target, SyncMode::CommittedRestore);
            link::run(writer, journal, &originals, &committed).await?;
            let verified = verify::target(session, journal, writer).await?;
            if spec.handover.keep_paused {
                return Ok(Ending::Held(self.summary(journal)));
            }
            if committed.is_recovered {
                check::of_restore::before_running(session, journal, target).await?;
            }
            if spec.compares {
                let held = release::run(session, journal, spec, target, verified).await?;
                if !held.is_empty() {
                    return Ok(self.holding(journal, held));
                }
            } else {
                unpause::on_target(session, journal, target, verified).await?;
            }
            pause::stop_clock(session, journal);
            session.advance(journal, Event::Unpaused).await?;
        }
        lock::release(session, journal, false).await?;
        let not_ready = wait::run(session, &journal.plan, target, spec.handover.ready_timeout).await?;
        Ok(Ending::Succeeded(Summary { not_ready, ..self.summary(journal) }))
    }

    fn holding(&self, journal: &Journal, held: HashSet<Key>) -> Ending {
        let held = Vec::from_iter(BTreeSet::from_iter(held).iter().map(Into::into));
        let summary = Summary { held, ..self.summary(journal) };
        let message = format!(
            "{} of {} Clusters stay paused, and with them the hosts, pools and ClusterResourceSets that they may use",
            summary.held.len(),
            summary.clusters
        );
        Ending::Stopped(Failure::new(Code::ClustersHeld, message, "do what each blocker says"), summary)
    }

    fn summary(&self, journal: &Journal) -> Summary {
        Summary { archive: self.spec.location.archive_url(), ..summary::of(journal) }
    }
}
