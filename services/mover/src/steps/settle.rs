//! Settle: waits until the providers have answered the pause, and checks what is there then.

use std::time::Duration;

use ferry_api::mover::Phase;
use ferry_graph::Code;
use ferry_transfer::SourceSnapshot;
use ferry_transfer::object::marks;
use tokio::time::Instant;

use super::selection::SourceSelection;
use super::{lock, pause};
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

const SHORTEST_POLL: Duration = Duration::from_millis(100);
const BLOCKED_POLL: Duration = Duration::from_secs(1);

/// Returns the source as it is once it has been quiet for a whole period.
pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    selection: &SourceSelection<'_>,
    mut snapshot: SourceSnapshot,
) -> Result<SourceSnapshot, Failure> {
    session.events.phase(Phase::Settle, 0);
    let settling = selection.settling;
    let start = Instant::now();
    loop {
        // The lifting of a block is a change, so a whole quiet period follows it.
        let wait = if snapshot.blocking().is_some() { BLOCKED_POLL } else { settling.quiet_period };
        session.sleep(wait.max(SHORTEST_POLL)).await?;
        let mut latest = selection.read(session, Some(&snapshot)).await?;
        let waited = start.elapsed();
        if latest.blocking().is_some() && settling.block_timeout.is_some_and(|timeout| waited >= timeout) {
            let message = "it still has the block-move annotation, so its provider may not have saved all of its state";
            for (object, _) in latest.selected().filter(|(it, _)| it.annotation(marks::BLOCK_MOVE).is_some()) {
                session.warn(object.key(), Code::BlockMoveStuck, message, "see that provider's log");
            }
            session.report(selection.findings(session, &latest))?;
            return Ok(latest);
        }
        let awaited = if let Some(key) = latest.blocking() {
            format!("{key} to lose its block-move annotation")
        } else if let Some(object) = selection.unpaused(&latest).first() {
            format!("{} to stay paused", object.key())
        } else if let Some(key) = latest.changed_since(&snapshot) {
            format!("{key} to stop changing")
        } else {
            session.report(selection.findings(session, &latest))?;
            lock::extend(session, journal, selection, &latest).await?;
            return Ok(latest);
        };
        if waited >= settling.timeout {
            let mut failure = Failure::not_settled(&format!("it waited {:?} for {awaited}", settling.timeout));
            if latest.blocking().is_some() {
                failure.remedy = "find out why its provider keeps the annotation, or raise --settle-timeout".into();
            }
            return Err(failure);
        }
        session.events.waiting(awaited);
        pause::pause_selected(session, journal, selection, &mut latest, Count::Aside).await?;
        snapshot = latest;
    }
}
