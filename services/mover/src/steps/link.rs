//! The first step after the commit. Adopted objects get their owners only now, when no undo can delete those. A run
//! that takes over also reads both sides again, since the record has no bodies.

use std::collections::HashMap;

use ferry_api::mover::Phase;
use ferry_graph::{Key, Object};
use ferry_transfer::Item;
use ferry_transfer::checkpoint::Checkpoint;
use ferry_transfer::late::changes::note_earlier_deletes;
use ferry_transfer::sync::SyncMode;

use super::commit::Committed;
use super::sync::CopyWriter;
use super::{in_order, repair};
use crate::clusters::locked::{Source, Target};
use crate::clusters::read::read_if_served;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;

/// Returns the writer for the rest of the move.
pub(crate) async fn of_move<'a>(
    cx: &'a Context,
    journal: &mut Journal,
    source: &Source,
    target: &Target,
    leave_source: bool,
    committed: &Committed,
) -> Result<CopyWriter<'a>, Failure> {
    let mut originals = HashMap::new();
    if committed.is_recovered {
        // A provider may have been removed from the source while the move was held.
        originals = read_if_served(&cx.client(source), journal.plan.items().map(Item::on_source).collect()).await?;
        if journal.checkpoint == Checkpoint::Committed {
            note_earlier_deletes(&mut journal.plan, &originals);
        }
    }
    let writer = CopyWriter { may_give_up: leave_source, ..CopyWriter::new(cx, target, SyncMode::CommittedMove) };
    run(&writer, journal, &originals, committed).await?;
    Ok(writer)
}

/// `originals` are those that a run which takes over can still get.
pub(crate) async fn run(
    writer: &CopyWriter<'_>,
    journal: &mut Journal,
    originals: &HashMap<Key, Object>,
    committed: &Committed,
) -> Result<(), Failure> {
    if !committed.is_recovered {
        return in_order::sync_all(writer, &mut journal.plan, Count::Aside, &Item::is_adopted).await;
    }
    writer.cx.events.phase(Phase::Verify, 0);
    journal.plan.reload_originals(originals);
    // Once some Clusters may run, only the last look before the unpause knows which copies it may still touch.
    if journal.checkpoint == Checkpoint::Committed {
        repair::reread_target(writer.cx, &writer.client, &mut journal.plan).await?;
        // The change log may yet bring back an original that the garbage collector took.
        let can_be_judged = |item: &Item| item.source.is_some() || !item.is_late();
        repair::run(writer, &mut journal.plan, &can_be_judged).await?;
    }
    Ok(())
}
