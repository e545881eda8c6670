//! What an operation did with each object, from its journal.

use std::sync::Arc;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, State};
use ferry_transfer::handled::{Copies, HandledObjects};

use super::journal::Journal;
use super::store::{Record, is_finished};

/// The objects of the finished waves and of the plan in hand. `None` if an earlier release has finished a wave, since
/// that one kept no list.
pub(crate) fn of(operation: &Operation, journal: &Journal) -> Option<Arc<HandledObjects>> {
    let mut objects = match journal.waves.current {
        0 => HandledObjects::default(),
        _ => journal.objects.as_deref()?.clone(),
    };
    objects.add(&journal.plan, &journal.key.renaming, copies(operation, journal));
    Some(Arc::new(objects))
}

/// The same from a record, which has no plan any more once its operation has finished.
pub(crate) fn of_record(Record { operation, journal }: &Record) -> Option<Arc<HandledObjects>> {
    if is_finished(operation.state()) { journal.objects.clone() } else { of(operation, journal) }
}

fn copies(operation: &Operation, journal: &Journal) -> Copies {
    // A snapshot has no commit.
    let is_written = journal.checkpoint.is_committed() || operation.state() == State::Succeeded;
    match &operation.request {
        _ if journal.checkpoint.is_aborted() => Copies::None,
        Some(Request::Move(request)) if !request.validate_only => Copies::OnTarget,
        Some(Request::Restore(request)) if !request.validate_only => Copies::OnTarget,
        Some(Request::Backup(request)) if !request.validate_only && is_written => Copies::InBackup,
        _ => Copies::None,
    }
}
