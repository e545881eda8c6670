//! Verify: reads the clusters back, and repairs the target until nothing is amiss.
//!
//! Only this file makes the proofs that a commit and an unpause ask for.

use ferry_api::mover::Phase;
use ferry_graph::Finding;
use ferry_transfer::checkpoint::{Checkpoint, Event};
use ferry_transfer::sync::SyncMode;
use ferry_transfer::{Item, SourceSnapshot, health};

use super::selection::SourceSelection;
use super::sync::CopyWriter;
use super::{copy, lock, pause, repair, settle};
use crate::clusters::locked::Target;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

const ROUNDS: usize = 10;

/// This run has seen that the target holds all that is selected, and has recorded that.
pub(crate) struct CopyVerified(());

/// This run has seen, after the commit, that no copy is missing or terminating.
pub(crate) struct TargetVerified(());

/// Reads both sides back until they agree.
pub(crate) async fn against_source(
    session: &Session,
    journal: &mut Journal,
    selection: &SourceSelection<'_>,
    target: &Target,
    mut snapshot: SourceSnapshot,
) -> Result<CopyVerified, Failure> {
    for _ in 0..ROUNDS {
        session.events.phase(Phase::Verify, 0);
        snapshot = selection.read(session, Some(&snapshot)).await?;
        // A blocker may be an object that is half written, so only one that outlasts a quiet period counts.
        let is_calm = selection.unpaused(&snapshot).is_empty()
            && snapshot.blocking().is_none()
            && !snapshot.graph.findings.iter().any(Finding::blocks);
        if is_calm {
            session.report(snapshot.graph.findings.clone())?;
            lock::extend(session, journal, selection, &snapshot).await?;
        } else {
            pause::run(session, journal, selection, &mut snapshot).await?;
            snapshot = settle::run(session, journal, selection, snapshot).await?;
            session.events.phase(Phase::Verify, 0);
        }
        // A change of content needs no further round: the guarded delete carries any that follows it.
        if copy::sync_target(session, journal, target, &snapshot, Count::Aside).await? && is_calm {
            return record(session, journal).await;
        }
    }
    Err(Failure::not_settled("objects keep coming, going or being unpaused"))
}

/// Reads the target back until it has everything.
pub(crate) async fn against_backup(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
    snapshot: &SourceSnapshot,
) -> Result<CopyVerified, Failure> {
    session.events.phase(Phase::Verify, 0);
    for _ in 0..ROUNDS {
        if copy::sync_target(session, journal, target, snapshot, Count::Aside).await? {
            return record(session, journal).await;
        }
    }
    Err(Failure::not_settled("the target keeps deleting copies"))
}

/// A restore that was verified before goes on without its backup, if the target still has everything.
pub(crate) async fn without_backup(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
) -> Result<CopyVerified, Failure> {
    lock::run(session, journal).await?;
    session.events.phase(Phase::Verify, 0);
    let writer = CopyWriter::new(session, target, SyncMode::BeforeCommit);
    repair::reread_target(session, &writer.client, &mut journal.plan).await?;
    repair::run(&writer, &mut journal.plan, &|_| true).await?;
    record(session, journal).await
}

async fn record(session: &Session, journal: &mut Journal) -> Result<CopyVerified, Failure> {
    session.advance(journal, Event::CopyVerified).await.map(CopyVerified)
}

/// The last look before the unpause. A controller with a stale cache may have deleted a copy, as the binding controller
/// does, and so may a person while the operation was held.
pub(crate) async fn target(
    session: &Session,
    journal: &mut Journal,
    writer: &CopyWriter<'_>,
) -> Result<TargetVerified, Failure> {
    for _ in 0..ROUNDS {
        repair::reread_target(session, &writer.client, &mut journal.plan).await?;
        // The user has been told to delete some of these, and the comparison that follows judges what is left.
        if journal.awaits_user {
            return Ok(TargetVerified(()));
        }
        let may_run = journal.checkpoint == Checkpoint::Unpausing;
        let still_paused = health::still_paused(&journal.plan, &session.id);
        let included = |item: &Item| !may_run || still_paused.contains(&item.key);
        if !journal.plan.items().any(|item| included(item) && health::is_damaged(item)) {
            return session.advance(journal, Event::TargetVerified).await.map(TargetVerified);
        }
        repair::run(writer, &mut journal.plan, &included).await?;
    }
    Err(Failure::not_settled("the target keeps deleting copies"))
}
