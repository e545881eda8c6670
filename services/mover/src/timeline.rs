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

#[cfg(test)]
mod tests {
    use ferry_api::mover::Wave;

    use super::*;
    use crate::tracker::Tracker;

    #[test]
    fn a_phase_is_noted_once_and_again_after_a_break() {
        let first = Tracker::new(Operation::default());
        [Phase::Lock, Phase::Resume, Phase::Resume].into_iter().for_each(|phase| first.phase(phase, 0));
        let second = Tracker::new(first.operation());
        second.phase(Phase::Resume, 0);
        let timeline = second.operation().timeline;
        let phases: Vec<_> = timeline.iter().map(PhaseStart::phase).collect();
        assert_eq!(phases, [Phase::Lock, Phase::Resume, Phase::Unspecified, Phase::Resume]);
        assert_eq!(timeline[2].time, first.operation().update_time);
    }

    #[test]
    fn of_many_waves_the_latest_are_kept() {
        let tracker = Tracker::new(Operation::default());
        for number in 1..=300 {
            tracker.wave(Wave { number, count: 300, clusters: Vec::new() }, false);
            tracker.phase(Phase::Check, 0);
        }
        assert!(tracker.operation().timeline.iter().map(|entry| entry.wave).eq(45..=300));
    }
}
