//! How far an operation has come, and what a run does that finds it there.

use serde::{Deserialize, Serialize};

/// Each is recorded before the work that follows it. The serialized names are part of record format 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Checkpoint {
    /// Nothing is locked or written.
    #[default]
    Checking,
    /// The source may be paused, and the target may hold copies.
    Preparing,
    /// The copy is verified. Only the deciding Lease knows whether it was committed.
    Prepared,
    /// Objects may be gone from the source.
    Committed,
    /// The source is done with, and the target may be unpaused in part.
    #[serde(rename = "handingOver")]
    Unpausing,
    /// Only Leases are left.
    Done,
    /// It was aborted.
    Undoing,
    /// It was aborted, and only Leases are left.
    Undone,
}

/// What takes an operation from one checkpoint to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The checks have passed.
    Checked,
    /// The copy no longer counts as verified, because it is about to be redone or undone.
    Withdrawn,
    /// Both sides were read back, and agree.
    CopyVerified,
    /// A backup is complete. It has nothing to commit.
    BackupWritten,
    /// The deciding Lease says `committed`.
    Committed,
    /// The deciding Lease says `aborted`.
    Aborted,
    /// The source is done with, and the target is whole.
    TargetVerified,
    /// The operation's pauses are lifted.
    Unpaused,
    /// A change of providers has saved all that it takes to go on or back.
    ObjectsSaved,
    /// One stage of a change of providers is finished, and another follows.
    StageFinished,
    /// Its last stage is finished.
    ProvidersChanged,
    /// All that it did is taken back.
    Undone,
}

impl Checkpoint {
    /// Where an event leads, or `None` if it cannot happen here.
    pub fn next(self, event: Event) -> Option<Self> {
        let is_undecided = matches!(self, Self::Preparing | Self::Prepared);
        let (may_happen, next) = match event {
            Event::Checked => (self == Self::Checking, Self::Preparing),
            Event::Withdrawn => (is_undecided, Self::Preparing),
            Event::CopyVerified => (is_undecided, Self::Prepared),
            Event::BackupWritten => (self == Self::Preparing, Self::Unpausing),
            Event::Committed => (is_undecided, Self::Committed),
            Event::Aborted => (is_undecided, Self::Undoing),
            Event::TargetVerified => (matches!(self, Self::Committed | Self::Unpausing), Self::Unpausing),
            Event::Unpaused => (self == Self::Unpausing, Self::Done),
            Event::ObjectsSaved => (self == Self::Preparing, Self::Prepared),
            Event::StageFinished => (self == Self::Committed, Self::Prepared),
            Event::ProvidersChanged => (self == Self::Committed, Self::Done),
            Event::Undone => (self == Self::Undoing, Self::Undone),
        };
        may_happen.then_some(next)
    }

    /// Whether the only way is forward.
    pub fn is_committed(self) -> bool {
        matches!(self, Self::Committed | Self::Unpausing | Self::Done)
    }

    /// Whether the only way is back.
    pub fn is_aborted(self) -> bool {
        matches!(self, Self::Undoing | Self::Undone)
    }
}

/// What the deciding Lease says: the source's first, or the target's if there is no source to ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseState {
    /// It says nothing, or is not there.
    Open,
    /// It is the target's, and the source's may have committed.
    Prepared,
    /// The only way is forward.
    Committed,
    /// The only way is back.
    Aborted,
}

/// All that a run goes by when it begins.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    /// What the record says.
    pub checkpoint: Checkpoint,
    /// What the deciding Lease says.
    pub lease: LeaseState,
    /// It is a move, and the user has said that its source will never run again.
    pub source_is_gone: bool,
    /// Someone has asked to cancel.
    pub cancelled: bool,
}

/// Where a run enters its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// At the top: whatever was done before the decision is simply done again.
    Prepare,
    /// It is committed, so finish it.
    Finish,
    /// It is aborted, so undo it.
    Undo,
    /// Abort it, and undo it.
    Abort,
    /// Commit it on the user's word, and finish it.
    CommitWithoutSource,
    /// Without its source it can go nowhere: nothing was copied.
    NothingToFinish,
    /// Without its source it can go nowhere: the copy is not verified.
    NotPrepared,
}

/// What a run does first.
pub fn recover(Situation { checkpoint, lease, source_is_gone, cancelled }: Situation) -> Recovery {
    let is_verified = checkpoint == Checkpoint::Prepared;
    match (checkpoint, lease) {
        (Checkpoint::Committed | Checkpoint::Unpausing | Checkpoint::Done, _) => Recovery::Finish,
        (Checkpoint::Undoing | Checkpoint::Undone, _) => Recovery::Undo,
        (Checkpoint::Checking, _) if source_is_gone => Recovery::NothingToFinish,
        // Check writes nothing, and hears a cancel by itself.
        (Checkpoint::Checking, _) => Recovery::Prepare,
        (_, LeaseState::Aborted) => Recovery::Undo,
        (_, LeaseState::Committed) if is_verified || !source_is_gone => Recovery::Finish,
        _ if cancelled => Recovery::Abort,
        _ if !source_is_gone => Recovery::Prepare,
        (_, LeaseState::Prepared) if is_verified => Recovery::CommitWithoutSource,
        _ => Recovery::NotPrepared,
    }
}

/// Whether a resumed operation ends with its target paused.
///
/// Whoever resumes an interrupted drill wants it finished. Only one that has been held is there to be unpaused.
pub fn keeps_paused(was_asked_to: bool, is_held: bool, is_asked_to: bool) -> bool {
    is_asked_to || (was_asked_to && !is_held)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHECKPOINTS: [Checkpoint; 8] = {
        use Checkpoint::*;
        [Checking, Preparing, Prepared, Committed, Unpausing, Done, Undoing, Undone]
    };
    /// Those of a move, a backup and a restore.
    const EVENTS: [Event; 9] = {
        use Event::*;
        [Checked, Withdrawn, CopyVerified, BackupWritten, Committed, Aborted, TargetVerified, Unpaused, Undone]
    };
    const LEASES: [LeaseState; 4] =
        [LeaseState::Open, LeaseState::Prepared, LeaseState::Committed, LeaseState::Aborted];

    #[test]
    fn no_event_takes_back_a_decision_or_skips_the_verification() {
        for (from, event) in CHECKPOINTS.into_iter().flat_map(|from| EVENTS.map(|event| (from, event))) {
            let Some(to) = from.next(event) else { continue };
            assert!(!from.is_committed() || to.is_committed(), "{from:?} {event:?}");
            assert!(!from.is_aborted() || to.is_aborted(), "{from:?} {event:?}");
            assert!(to != Checkpoint::Done || from == Checkpoint::Unpausing, "{from:?} {event:?}");
            let is_verified = matches!(event, Event::TargetVerified | Event::BackupWritten);
            assert_eq!(to == Checkpoint::Unpausing, is_verified, "{from:?} {event:?}");
        }
    }

    #[test]
    fn a_stage_of_providers_is_finished_only_after_its_commit() {
        let allowed =
            |event| Vec::from_iter(CHECKPOINTS.into_iter().filter_map(|from| Some((from, from.next(event)?))));
        assert_eq!(allowed(Event::ObjectsSaved), [(Checkpoint::Preparing, Checkpoint::Prepared)]);
        assert_eq!(allowed(Event::StageFinished), [(Checkpoint::Committed, Checkpoint::Prepared)]);
        assert_eq!(allowed(Event::ProvidersChanged), [(Checkpoint::Committed, Checkpoint::Done)]);
    }

    /// For each state of the Lease, in the order of `LEASES`.
    fn recoveries(checkpoint: Checkpoint, source_is_gone: bool, cancelled: bool) -> [Recovery; 4] {
        LEASES.map(|lease| recover(Situation { checkpoint, lease, source_is_gone, cancelled }))
    }

    #[test]
    fn before_the_record_knows_of_a_decision_the_lease_decides() {
        use Recovery::*;
        for (checkpoint, source_is_gone, cancelled, expected) in [
            (Checkpoint::Preparing, false, false, [Prepare, Prepare, Finish, Undo]),
            (Checkpoint::Prepared, false, false, [Prepare, Prepare, Finish, Undo]),
            (Checkpoint::Preparing, false, true, [Abort, Abort, Finish, Undo]),
            (Checkpoint::Prepared, false, true, [Abort, Abort, Finish, Undo]),
            // A `prepared` that the record has withdrawn counts for nothing: the source may run again.
            (Checkpoint::Preparing, true, false, [NotPrepared, NotPrepared, NotPrepared, Undo]),
            (Checkpoint::Prepared, true, false, [NotPrepared, CommitWithoutSource, Finish, Undo]),
            (Checkpoint::Preparing, true, true, [Abort, Abort, Abort, Undo]),
            (Checkpoint::Prepared, true, true, [Abort, Abort, Finish, Undo]),
        ] {
            let found = recoveries(checkpoint, source_is_gone, cancelled);
            assert_eq!(found, expected, "{checkpoint:?}, gone: {source_is_gone}, cancelled: {cancelled}");
        }
    }

    #[test]
    fn at_any_other_checkpoint_the_record_decides() {
        for (source_is_gone, cancelled) in [(false, false), (false, true), (true, false), (true, true)] {
            let unstarted = if source_is_gone { Recovery::NothingToFinish } else { Recovery::Prepare };
            for (checkpoint, expected) in [
                (Checkpoint::Checking, unstarted),
                (Checkpoint::Committed, Recovery::Finish),
                (Checkpoint::Unpausing, Recovery::Finish),
                (Checkpoint::Done, Recovery::Finish),
                (Checkpoint::Undoing, Recovery::Undo),
                (Checkpoint::Undone, Recovery::Undo),
            ] {
                assert_eq!(recoveries(checkpoint, source_is_gone, cancelled), [expected; 4], "{checkpoint:?}");
            }
        }
    }

    #[test]
    fn only_an_operation_that_is_held_is_unpaused_by_a_plain_resume() {
        assert!(keeps_paused(true, false, false));
        assert!(!keeps_paused(true, true, false));
        assert!(!keeps_paused(false, false, false));
        assert!(keeps_paused(true, true, true) && keeps_paused(false, false, true));
    }
}
