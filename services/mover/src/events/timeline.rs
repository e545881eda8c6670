//! When an operation's phases began. It is recorded, so that a late watcher can draw what it did not see.

use ferry_api::mover::{Operation, Phase, PhaseStart};
use ferry_api::operation::now;

/// About 25 waves. Every heartbeat writes the timeline, and every list reads it.
const ENTRIES_KEPT: usize = 256;

/// Notes the phase in the operation's progress, unless that goes on.
pub(crate) fn note_phase(operation: &mut Operation) {
    let progress = operation.progress.unwrap_or_default();
    push(operation, PhaseStart { phase: progress.phase, wave: progress.wave, time: Some(now()) });
}

/// Notes that nobody has been at work on the operation since it last changed.
pub(crate) fn note_break(operation: &mut Operation) {
    if let Some(&last) = operation.timeline.last() {
        push(operation, PhaseStart { phase: Phase::Unspecified.into(), time: operation.update_time, ..last });
    }
}

fn push(Operation { timeline, .. }: &mut Operation, entry: PhaseStart) {
    if timeline.last().is_none_or(|last| (last.phase, last.wave) != (entry.phase, entry.wave)) {
        timeline.push(entry);
        timeline.drain(..timeline.len().saturating_sub(ENTRIES_KEPT));
    }
}
