//! A change of providers: an install, an upgrade, a delete or a clone.

use ferry_api::mover::{Phase, ProviderAction};
use ferry_graph::{Code, Finding};
use ferry_providers::live::Stage;
use ferry_transfer::checkpoint::{Checkpoint, Event};

use super::ending::Ending;
use crate::clusters::locked::Target;
use crate::failure::Failure;
use crate::providers::check::{self, Checked, Inputs};
use crate::providers::work::Work;
use crate::providers::{apply, remove, serve, usage};
use crate::record::journal::{Journal, Saved};
use crate::session::Session;
use crate::spec::providers::ProviderSpec;
use crate::steps::lock;
use crate::steps::obstacles::PROVIDERS_NAMESPACE;

pub(crate) struct ChangeProviders {
    pub spec: ProviderSpec,
    pub target: Target,
    /// False in a recovery, which can still be cancelled after this.
    pub is_whole_operation: bool,
}

impl ChangeProviders {
    pub async fn run(
        &self,
        session: &Session,
        journal: &mut Journal,
        inputs: Option<Inputs>,
    ) -> Result<Ending, Failure> {
        let work = match (journal.checkpoint, inputs) {
            (Checkpoint::Checking, Some(inputs)) => {
                let checked = check::run(session, &self.spec, &self.target, &inputs).await?;
                if checked.work.stages.is_empty() {
                    return Ok(Ending::Succeeded(checked.work.summary()));
                }
                journal.target_locks =
                    [PROVIDERS_NAMESPACE.into()].into_iter().chain(checked.namespaces.clone()).collect();
                session.advance(journal, Event::Checked).await?;
                if let Err(cause) = self.lock_and_save(session, journal, &checked).await {
                    abort(session, journal, cause).await?;
                }
                checked.work
            }
            (Checkpoint::Checking, None) => return Err(nothing_saved(session)),
            _ => self.take_up(session, journal).await?,
        };
        self.change(session, journal, &work).await.map_err(|failure| work.hide(failure))?;

        let session = &session.uncancellable();
        Work::discard(&session.client(&self.target), &session.id).await?;
        lock::release(session, journal, false).await?;
        Ok(match &journal.saved {
            Some(saved) if journal.checkpoint == Checkpoint::Done => Ending::Succeeded(saved.summary.clone()),
            _ => Ending::Undone,
        })
    }

    async fn lock_and_save(&self, session: &Session, journal: &mut Journal, checked: &Checked) -> Result<(), Failure> {
        lock::run(session, journal).await?;
        session.report(check::other_operations(session, &self.target).await?)?;
        // The checks ran without the lock, so another change may have come and gone.
        let providers = session.interruptible(session.peers().validate(self.target.name())).await?.providers;
        if providers != checked.providers {
            let message = "the providers were changed while they were being checked";
            return Err(Failure::new(Code::ProvidersChanged, message, "run the same command again"));
        }
        let parts = checked.work.save(&session.client(&self.target), &session.id).await?;
        let mut saved =
            Journal { saved: Some(Saved { parts, stage: 0, summary: checked.work.summary() }), ..journal.clone() };
        session.advance(&mut saved, Event::ObjectsSaved).await?;
        *journal = saved;
        Ok(())
    }

    /// Takes the locks and the saved objects of an earlier run.
    async fn take_up(&self, cancellable: &Session, journal: &mut Journal) -> Result<Work, Failure> {
        let session = &cancellable.uncancellable();
        if journal.checkpoint == Checkpoint::Preparing {
            abort(session, journal, nothing_saved(cancellable)).await?;
        }
        let is_over = matches!(journal.checkpoint, Checkpoint::Done | Checkpoint::Undone);
        let Some(parts) = journal.saved.as_ref().filter(|_| !is_over).map(|saved| saved.parts) else {
            lock::reclaim(session, journal, &self.target).await?;
            return Ok(Work::default());
        };
        lock::acquire(session, journal).await?;
        if matches!(self.spec.change.action(), ProviderAction::Install | ProviderAction::Upgrade)
            && !cancellable.cancel.is_cancelled()
        {
            let message = "it goes on with the objects that it rendered at first, whatever the variables are now";
            let remedy = "to change a variable, run `ferry providers upgrade` afterwards, naming the installed version";
            session.events.finding(Finding::warning(Code::SavedObjectsUsed, message, remedy));
        }
        Ok(Work::load(&session.client(&self.target), &session.id, parts).await?)
    }

    /// Goes from checkpoint to checkpoint, until the last stage is finished or one is undone.
    async fn change(&self, session: &Session, journal: &mut Journal, work: &Work) -> Result<(), Failure> {
        let uncancellable = &session.uncancellable();
        loop {
            let at = journal.saved.as_ref().map_or(0, |saved| saved.stage);
            let stage = work.stages.get(at).filter(|_| journal.saved.is_some());
            match (journal.checkpoint, stage) {
                (Checkpoint::Prepared, Some(stage)) => match self.prepare(session, work, stage).await {
                    Ok(()) => uncancellable.advance(journal, Event::Committed).await?,
                    // Nothing ran before an install, and its Pods are the evidence of what is wrong. So it waits.
                    Err(cause) if cause.code == Code::ProviderNotServing && !self.is_upgrade() => return Err(cause),
                    Err(cause) => abort(session, journal, work.hide(cause)).await?,
                },
                (Checkpoint::Committed, Some(stage)) => {
                    let is_last = at + 1 == work.stages.len();
                    self.finish(uncancellable, work, stage, is_last).await?;
                    let mut next = journal.clone();
                    next.saved = journal.saved.clone().map(|saved| Saved { stage: at + 1, ..saved });
                    uncancellable
                        .advance(&mut next, if is_last { Event::ProvidersChanged } else { Event::StageFinished })
                        .await?;
                    *journal = next;
                }
                (Checkpoint::Undoing, stage) => {
                    if let Some(stage) = stage {
                        self.undo(uncancellable, work, stage, &work.stages[..at]).await?;
                    }
                    uncancellable.advance(journal, Event::Undone).await?;
                }
                (Checkpoint::Done | Checkpoint::Undone, _) => return Ok(()),
                (other, _) => {
                    return Err(Failure::new(Code::Internal, format!("stage {at} cannot be at {other:?}"), ""));
                }
            }
        }
    }

    async fn prepare(&self, session: &Session, work: &Work, stage: &Stage) -> Result<(), Failure> {
        let client = &work.client(session, &self.target);
        apply::before_commit(session, client, stage).await?;
        // The lock keeps moves out, but not users, who may have made a Cluster since the checks.
        session.report(usage::findings(client, stage).await?)?;
        if session.cancel.is_cancelled() { Err(Failure::interrupted()) } else { Ok(()) }
    }

    async fn finish(&self, session: &Session, work: &Work, stage: &Stage, is_last: bool) -> Result<(), Failure> {
        let client = &work.client(session, &self.target);
        session.events.phase(Phase::Commit, 0);
        if is_last && self.is_whole_operation {
            session.events.commit();
        }
        apply::switch_storage(session, client, stage).await?;
        if !stage.deletes.is_empty() {
            session.events.phase(Phase::Delete, stage.deletes.len());
            remove::obsolete(session, client, stage).await?;
        }
        apply::entries(session, client, stage).await
    }

    async fn undo(&self, session: &Session, work: &Work, stage: &Stage, finished: &[Stage]) -> Result<(), Failure> {
        let client = &work.client(session, &self.target);
        let warn = |code, message| session.events.finding(Finding::warning(code, message, ""));
        session.events.phase(Phase::Undo, 0);
        remove::created(session, client, stage).await?;
        apply::saved(session, client, stage).await?;
        for Stage { title, .. } in finished {
            warn(Code::ProviderKept, format!("the change to {title} is finished, and is not undone"));
        }
        let Some(timeout) = stage.timeout.filter(|_| self.is_upgrade()) else { return Ok(()) };
        let saved = stage.writes.iter().filter_map(|write| write.before.clone());
        match serve::wait(session, client, saved, timeout).await {
            // They may not have served before the upgrade either, and the locks must not stay for that.
            Err(failure) if failure.code == Code::ProviderNotServing => {
                warn(failure.code.clone(), format!("after the rollback, {}", work.hide(failure)));
                Ok(())
            }
            waited => waited,
        }
    }

    fn is_upgrade(&self) -> bool {
        self.spec.change.action() == ProviderAction::Upgrade
    }
}

/// Decides on an undo, unless this run has been told to stop or has been replaced.
async fn abort(session: &Session, journal: &mut Journal, cause: Failure) -> Result<(), Failure> {
    if session.shutdown.is_cancelled() || cause.code == Code::LockLost {
        return Err(cause);
    }
    let mut aborted = Journal { abort_cause: Some(cause), ..journal.clone() };
    session.advance(&mut aborted, Event::Aborted).await?;
    *journal = aborted;
    Ok(())
}

fn nothing_saved(session: &Session) -> Failure {
    if session.cancel.is_cancelled() {
        return Failure::interrupted();
    }
    let message = "its mover stopped before it had saved its plan, so nothing was changed";
    Failure::new(Code::NothingSaved, message, "ask again; the variables of a request are never recorded")
}
