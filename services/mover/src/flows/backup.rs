//! A backup.

use ferry_api::mover::{Phase, Summary};
use ferry_transfer::checkpoint::{Checkpoint, Event};
use ferry_transfer::{Plan, SourceSnapshot, planning};

use super::ending::Ending;
use crate::backups::destination::Destination;
use crate::clusters::locked::Source;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::summary;
use crate::session::Session;
use crate::spec::types::BackupSpec;
use crate::steps::commit::{Decided, Decider};
use crate::steps::save_backup::Contents;
use crate::steps::selection::SourceSelection;
use crate::steps::undo::Written;
use crate::steps::{check, commit, lock, pause, save_backup, settle, undo, unpause, waves};

pub(crate) struct Backup {
    pub spec: BackupSpec,
    pub source: Source,
    /// A run that takes over opens it only when it comes to that, since it has pauses to lift even if it cannot.
    pub destination: Option<Destination>,
}

impl Backup {
    pub async fn run(&self, session: &Session, journal: &mut Journal) -> Result<Ending, Failure> {
        let Self { spec, source, .. } = self;
        if let Some(decided) = commit::recover(session, journal, Decider::Source(source)).await? {
            return self.finish_or_undo(session, journal, decided, String::new()).await;
        }
        let mut checked = None;
        if journal.checkpoint == Checkpoint::Checking {
            let destination = self.destination(session).await?;
            let snapshot = check::of_backup::run(session, journal, spec, source, &destination).await?.pass(session)?;
            if snapshot.objects.is_empty() {
                return Ok(Ending::Succeeded(Summary::default()));
            }
            waves::plan(session, &snapshot, 0);
            pause::announce(session, journal, &snapshot).await?;
            checked = Some(snapshot);
        }
        let (decided, archive) = match self.write(session, journal, checked).await {
            Ok(archive) => (commit::of_backup(session, journal)?, archive),
            Err(cause) => (commit::abort(session, journal, Decider::Source(source), cause).await?, String::new()),
        };
        self.finish_or_undo(session, journal, decided, archive).await
    }

    /// Returns the URL of the archive, if it is one.
    async fn write(
        &self,
        session: &Session,
        journal: &mut Journal,
        checked: Option<SourceSnapshot>,
    ) -> Result<String, Failure> {
        let Self { spec, source, .. } = self;
        let selection = &SourceSelection::of_backup(source, spec, journal);
        let destination = self.destination(session).await?;
        let providers = save_backup::providers(session, spec, source).await?;
        lock::run(session, journal).await?;
        let mut snapshot = match checked {
            Some(snapshot) => snapshot,
            None => selection.read(session, None).await?,
        };
        pause::run(session, journal, selection, &mut snapshot).await?;
        let snapshot = settle::run(session, journal, selection, snapshot).await?;
        journal.plan = planning::plan(&snapshot, Plan::default(), &Default::default(), &session.id).0;
        let contents = Contents::new(session, source, snapshot, providers).await?;
        // The snapshot is all that an upload needs, so the Clusters do not wait for it.
        if matches!(destination, Destination::Archive { .. }) {
            self.end_pause(session, journal).await?;
        }
        contents.write(destination, &spec.recipients).await
    }

    async fn finish_or_undo(
        &self,
        session: &Session,
        journal: &mut Journal,
        decided: Decided,
        archive: String,
    ) -> Result<Ending, Failure> {
        if let Decided::Abort(aborted) = decided {
            undo::run(session, journal, Written::Backup(&self.source), aborted).await?;
            return Ok(Ending::Undone);
        }
        let session = &session.uncancellable();
        if journal.checkpoint != Checkpoint::Done {
            lock::acquire(session, journal).await?;
            self.end_pause(session, journal).await?;
            session.advance(journal, Event::Unpaused).await?;
        }
        lock::release(session, journal, false).await?;
        Ok(Ending::Succeeded(Summary { archive, status_kinds: Vec::new(), ..summary::of(journal) }))
    }

    async fn end_pause(&self, session: &Session, journal: &mut Journal) -> Result<(), Failure> {
        session.events.phase(Phase::Resume, 0);
        unpause::whole_source(session, journal, &self.source).await?;
        pause::report_durations(session, journal);
        Ok(())
    }

    async fn destination(&self, session: &Session) -> Result<Destination, Failure> {
        match self.destination.clone() {
            Some(destination) => Ok(destination),
            None => Ok(Destination::open(&session.config, &self.spec).await?),
        }
    }
}
