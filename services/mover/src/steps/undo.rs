//! Undo: takes back all that was done before the commit, and nothing else.

use ferry_api::mover::Phase;
use ferry_cluster::Cluster;
use ferry_transfer::checkpoint::{Checkpoint, Event};
use ferry_transfer::undo::{Originals, reason_to_keep_all};
use ferry_transfer::{Item, Plan, TargetState};

use super::commit::Aborted;
use super::{discard, lock, pause, probe, repair, unpause};
use crate::clusters::locked::{Source, Target};
use crate::clusters::read::read;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

/// What an operation has written to.
#[derive(Clone, Copy)]
pub(crate) enum Written<'a> {
    Move(&'a Source, &'a Target),
    MoveWithoutSource(&'a Target),
    Backup(&'a Source),
    Restore(&'a Target),
}

pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    written: Written<'_>,
    aborted: Aborted,
) -> Result<(), Failure> {
    let session = &session.uncancellable();
    if journal.checkpoint == Checkpoint::Undoing {
        session.events.phase(Phase::Undo, 0);
        match written {
            Written::Move(source, target) => of_move(session, journal, source, target, &aborted).await?,
            Written::MoveWithoutSource(target) => clear_target(session, journal, target, Originals::Gone).await?,
            Written::Backup(source) => give_back_source(session, journal, source, &aborted).await?,
            Written::Restore(target) => clear_target(session, journal, target, Originals::InBackup).await?,
        }
        pause::stop_clock(session, journal);
        session.advance(journal, Event::Undone).await?;
    }
    lock::release(session, journal, false).await
}

/// The source comes first: its Clusters get their managers back even if the target never answers again.
async fn of_move(
    session: &Session,
    journal: &mut Journal,
    source: &Source,
    target: &Target,
    aborted: &Aborted,
) -> Result<(), Failure> {
    lock::reclaim(session, journal, source).await?;
    let on_source = session.client(source);
    // A copy whose UID was never recorded is known by its likeness to the original.
    let unknown = journal.plan.filter(|item| item.target_state == TargetState::Lacking && item.source.is_none());
    journal.plan.fill_in_originals(&read(&on_source, unknown.iter().map(Item::on_source).collect()).await?);

    // Ferry has never unpaused the copies, so a target that cannot be read is no reason to wait.
    let seen = repair::reread_target(session, &session.client(target).short_timeout(), &mut journal.plan).await;
    if seen.is_ok() {
        stop_running_copies(session, &journal.plan, &on_source, target).await?;
    }
    give_back_source(session, journal, source, aborted).await?;
    if aborted.after_outage {
        seen?;
    }
    let clusters = journal.plan.items().filter(|item| item.key.is_cluster()).map(Item::on_source).collect();
    let originals = read(&on_source, clusters).await?;
    clear_target(session, journal, target, Originals::OnSource(&originals)).await
}

/// Someone may have unpaused a copy. It must stop before the source starts.
async fn stop_running_copies(session: &Session, plan: &Plan, source: &Cluster, target: &Target) -> Result<(), Failure> {
    let running = plan.filter(|item| item.is_created() && item.runs_on_target());
    let on_source = read(source, running.iter().map(Item::on_source).collect()).await?;
    let doubled = running.into_iter().filter(|item| on_source.contains_key(&item.key)).filter_map(|item| item.target);
    pause::pause_all(session, &session.client(target), doubled.collect()).await.map(drop)
}

pub(crate) async fn give_back_source(
    session: &Session,
    journal: &mut Journal,
    source: &Source,
    _: &Aborted,
) -> Result<(), Failure> {
    lock::reclaim(session, journal, source).await?;
    probe::remove_marks(session, journal, source).await?;
    unpause::whole_source(session, journal, source).await?;
    pause::stop_clock(session, journal);
    Ok(())
}

async fn clear_target(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
    originals: Originals<'_>,
) -> Result<(), Failure> {
    // Once copies go, the record must say that the operation is aborted.
    session.save(journal).await?;
    lock::reclaim(session, journal, target).await?;
    repair::reread_target(session, &session.client(target), &mut journal.plan).await?;
    let copies = journal.plan.filter(Item::is_created);
    session.events.phase(Phase::Undo, copies.len());
    match reason_to_keep_all(&copies, originals) {
        Some(warning) => session.events.finding(warning),
        None => discard::run(session, journal, target, copies).await?,
    }
    unpause::target_but_copies(session, journal, target).await
}
