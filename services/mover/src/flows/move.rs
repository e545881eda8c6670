//! A move.

use ferry_api::mover::{Phase, Summary};
use ferry_graph::Code;
use ferry_transfer::SourceSnapshot;
use ferry_transfer::checkpoint::{Checkpoint, Event};

use super::ending::Ending;
use crate::clusters::locked::{Source, Target};
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::summary;
use crate::session::Session;
use crate::spec::types::MoveSpec;
use crate::steps::commit::{Committed, Decided, Decider};
use crate::steps::selection::SourceSelection;
use crate::steps::undo::Written;
use crate::steps::verify::CopyVerified;
use crate::steps::{check, commit, copy, delete, link, lock, pause, probe, settle, undo, unpause, verify, wait, waves};

pub(crate) struct Move {
    pub spec: MoveSpec,
    pub source: Source,
    pub target: Target,
}

impl Move {
    /// A move without waves is one wave.
    pub async fn run(&self, session: &Session, journal: &mut Journal) -> Result<Ending, Failure> {
        waves::announce(session, journal);
        loop {
            let summary = match self.wave(session, journal).await? {
                Ending::Succeeded(summary) if journal.waves.has_next() => summary,
                ending => return Ok(ending),
            };
            if let Some(first) = summary.not_ready.first().filter(|_| !session.cancel.is_cancelled()) {
                let message = format!("{first} is not ready on the target, so the next wave has not begun");
                let failure = Failure::new(Code::WaveNotReady, message, "make it ready, or leave out --wait");
                return Ok(Ending::Stopped(failure, summary));
            }
            waves::begin_next(session, journal, summary);
        }
    }

    async fn wave(&self, session: &Session, journal: &mut Journal) -> Result<Ending, Failure> {
        let Self { source, target, .. } = self;
        if let Some(decided) = commit::recover(session, journal, Decider::Source(source)).await? {
            return self.finish_or_undo(session, journal, decided).await;
        }
        let mut checked = None;
        if journal.checkpoint == Checkpoint::Checking {
            let snapshot = self.check(session, journal).await?;
            if snapshot.objects.is_empty() {
                return Ok(Ending::Succeeded(summary::of(journal)));
            }
            pause::announce(session, journal, &snapshot).await?;
            checked = Some(snapshot);
        }
        let verified = self.prepare(session, journal, checked).await;
        let decided = commit::of_move(session, journal, source, target, verified).await?;
        self.finish_or_undo(session, journal, decided).await
    }

    /// The whole selection is checked first, and then each wave before its turn.
    async fn check(&self, session: &Session, journal: &mut Journal) -> Result<SourceSnapshot, Failure> {
        let Self { spec, source, target } = self;
        loop {
            let snapshot = check::of_move::run(session, journal, spec, source, Some(target)).await?.pass(session)?;
            if journal.waves.are_planned() {
                return Ok(snapshot);
            }
            let planned = waves::plan(session, &snapshot, spec.wave_size);
            if planned.len() < 2 {
                return Ok(snapshot);
            }
            waves::begin_first(session, journal, planned);
        }
    }

    /// Everything before the commit. A resumed run has no `checked` snapshot, and simply does it all again.
    async fn prepare(
        &self,
        session: &Session,
        journal: &mut Journal,
        checked: Option<SourceSnapshot>,
    ) -> Result<CopyVerified, Failure> {
        let Self { spec, source, target } = self;
        let selection = &SourceSelection::of_move(source, spec, journal);
        let checked_kinds = checked.as_ref().map(SourceSnapshot::selected_kinds);
        lock::run(session, journal).await?;
        let mut snapshot = match checked {
            Some(snapshot) => snapshot,
            None => {
                session.advance(journal, Event::Withdrawn).await?;
                selection.read(session, None).await?
            }
        };
        pause::run(session, journal, selection, &mut snapshot).await?;
        let snapshot = settle::run(session, journal, selection, snapshot).await?;
        if checked_kinds != Some(snapshot.selected_kinds()) {
            session.report(check::of_move::providers_fit(session, source, target, &snapshot).await?)?;
        }
        probe::try_with_marks(session, journal, spec, source).await?;
        copy::run(session, journal, target, &snapshot).await?;
        verify::against_source(session, journal, selection, target, snapshot).await
    }

    async fn finish_or_undo(
        &self,
        session: &Session,
        journal: &mut Journal,
        decided: Decided,
    ) -> Result<Ending, Failure> {
        match decided {
            Decided::Commit(committed) => self.finish(session, journal, committed).await,
            Decided::Abort(aborted) => {
                undo::run(session, journal, Written::Move(&self.source, &self.target), aborted).await?;
                Ok(Ending::Undone)
            }
        }
    }

    /// Everything after the commit.
    async fn finish(
        &self,
        cancellable: &Session,
        journal: &mut Journal,
        committed: Committed,
    ) -> Result<Ending, Failure> {
        let Self { spec, source, target } = self;
        let session = &cancellable.uncancellable();
        let leave_source = spec.handover.leave_source;
        if journal.checkpoint != Checkpoint::Done {
            lock::acquire(session, journal).await?;
            let writer = &link::of_move(session, journal, source, target, leave_source, &committed).await?;
            if journal.checkpoint == Checkpoint::Committed {
                delete::rounds::run(session, journal, source, writer, leave_source, &committed).await?;
            }
            let verified = verify::target(session, journal, writer).await?;
            if spec.handover.keep_paused {
                session.events.phase(Phase::Resume, 0);
                unpause::rest_of_source(session, journal, source, leave_source).await?;
                return Ok(Ending::Held(summary::of_move(journal)));
            }
            let running_on_source = unpause::moved_clusters(session, journal, source, target, verified).await?;
            unpause::rest_of_source(session, journal, source, leave_source).await?;
            session.report(running_on_source)?;
            pause::report_durations(session, journal);
            session.advance(journal, Event::Unpaused).await?;
        }
        lock::release(session, journal, leave_source).await?;
        let not_ready = wait::after_wave(cancellable, journal, target, spec.handover.ready_timeout).await?;
        Ok(Ending::Succeeded(Summary { not_ready, ..summary::of_move(journal) }))
    }
}
