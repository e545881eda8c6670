//! Copy: makes the target follow a snapshot.

use ferry_api::mover::Phase;
use ferry_transfer::adaptation_checks::collisions;
use ferry_transfer::sync::SyncMode;
use ferry_transfer::{Item, SourceSnapshot, TargetState, checks, planning};

use super::sync::CopyWriter;
use super::{discard, in_order, repair};
use crate::clusters::locked::Target;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;
use crate::spec::types::OperationKind;

pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
    snapshot: &SourceSnapshot,
) -> Result<(), Failure> {
    session.events.phase(Phase::Copy, snapshot.objects.len());
    sync_target(session, journal, target, snapshot, Count::InPhase).await.map(drop)
}

/// Reads the target, and makes it follow the snapshot. Tells whether it held exactly the right objects already.
pub(crate) async fn sync_target(
    session: &Session,
    journal: &mut Journal,
    target: &Target,
    snapshot: &SourceSnapshot,
    count: Count,
) -> Result<bool, Failure> {
    session.report(collisions(snapshot))?;
    let writer = CopyWriter::new(session, target, SyncMode::BeforeCommit);
    let names = snapshot.names_on_target().chain(journal.plan.items().map(Item::on_target)).collect();
    let on_target = repair::read_target(&writer.client, &journal.plan, names).await?;
    let (plan, findings) = planning::plan(snapshot, journal.plan.clone(), &on_target, &session.id);
    let running = match session.kind {
        OperationKind::Restore => checks::running_copies(&plan),
        // The source of a move is paused and has everything, so a copy that runs is simply paused again.
        OperationKind::Move | OperationKind::Backup | OperationKind::Providers => Vec::new(),
    };
    session.report([findings, running].concat())?;
    journal.plan = plan;
    journal.unselected = snapshot.unselected();

    repair::remove_terminating(&writer, &mut journal.plan, &|_| true).await?;
    let lacks_any = journal.plan.items().any(|item| item.target_state == TargetState::Lacking);
    if lacks_any {
        // An undo deletes only what Ferry created, and knows that from the names which the target lacked.
        session.save(journal).await?;
    }
    in_order::sync_all(&writer, &mut journal.plan, count, &|_| true).await?;

    let obsolete = journal.plan.filter(|item| !item.is_wanted());
    if obsolete.is_empty() {
        return Ok(!lacks_any);
    }
    discard::run(session, journal, target, obsolete).await?;
    journal.plan = journal.plan.filter(Item::is_wanted).into();
    Ok(false)
}
