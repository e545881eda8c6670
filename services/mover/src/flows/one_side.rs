//! What can be done for an interrupted move when one of its clusters does not answer.

use std::collections::HashMap;

use ferry_api::mover::Summary;
use ferry_graph::Code;
use ferry_transfer::checkpoint::{Checkpoint, Event};
use ferry_transfer::sync::SyncMode;

use super::ending::Ending;
use crate::clusters::locked::{Source, Target};
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::summary;
use crate::session::Session;
use crate::spec::types::Handover;
use crate::steps::commit::{Decided, Decider};
use crate::steps::sync::CopyWriter;
use crate::steps::undo::Written;
use crate::steps::{commit, link, lock, pause, undo, unpause, verify, wait, waves};

/// Finishes a verified move on the user's word that its source will never run again.
pub(crate) async fn without_source(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
    handover: Handover,
) -> Result<Ending, Failure> {
    waves::announce(session, journal);
    let committed = match commit::recover(session, journal, Decider::TargetOnTheUsersWord(target)).await? {
        Some(Decided::Commit(committed)) => committed,
        Some(Decided::Abort(aborted)) => {
            undo::run(session, journal, Written::MoveWithoutSource(target), aborted).await?;
            return Ok(Ending::Undone);
        }
        None => return Err(commit::nothing_to_finish(journal)),
    };
    let session = &session.uncancellable();
    if journal.checkpoint != Checkpoint::Done {
        lock::acquire(session, journal).await?;
        let writer = &CopyWriter::new(session, target, SyncMode::CommittedMove);
        link::run(writer, journal, &HashMap::new(), &committed).await?;
        let verified = verify::target(session, journal, writer).await?;
        if handover.keep_paused {
            return Ok(Ending::Held(summary::of(journal)));
        }
        unpause::on_target(session, journal, target, verified).await?;
        pause::report_durations(session, journal);
        session.advance(journal, Event::Unpaused).await?;
    }
    lock::release(session, journal, false).await?;
    let not_ready = wait::run(session, &journal.plan, target, handover.ready_timeout).await?;
    let summary = Summary { not_ready, ..summary::of(journal) };
    if !journal.waves.has_next() {
        return Ok(Ending::Succeeded(summary));
    }
    waves::begin_next(session, journal, summary);
    Err(commit::nothing_to_finish(journal))
}

/// Cancels a move as far as its source goes: the Clusters run there again, and the target's copies wait for its return.
pub(crate) async fn without_target(
    session: &Session,
    journal: &mut Journal,
    source: &Source,
    cause: Failure,
) -> Result<Ending, Failure> {
    match commit::recover(session, journal, Decider::Source(source)).await? {
        Some(Decided::Abort(aborted)) => {
            undo::give_back_source(&session.uncancellable(), journal, source, &aborted).await?
        }
        Some(Decided::Commit(_)) => {
            return Err(Failure::new(Code::Committed, "the move is past its commit", "bring the target back"));
        }
        None => return Err(Failure::interrupted()),
    }
    Err(cause)
}
