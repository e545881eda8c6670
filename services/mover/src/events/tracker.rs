//! An operation's state and recent events, for any number of watchers. Writing never waits for a reader.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{
    ClusterPause, ObjectOutcome, Operation, Outcome, Phase, Progress, ProviderStep, State, WatchOperationResponse, Wave,
};
use ferry_api::operation::now;
use ferry_api::types::{self, Severity};
use ferry_graph::{Finding, Key};
use ferry_telemetry::PhaseSpan;
use ferry_transfer::handled::HandledObjects;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::timeline;

/// All the events of a move of 5,000 objects. A watcher that falls further behind gets a snapshot.
const EVENTS_KEPT: usize = 16_384;
const EVENTS_PER_READ: usize = 256;
/// Waking a watcher costs as much as sending it a hundred events. So one that has caught up rests, the longer the more
/// there are: a thousand get their events once a second.
const REST_FOR_EACH: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_secs(1);
const FINDINGS_KEPT: usize = 1000;
/// The record lags behind the events, so a run that takes over starts well above any number already sent.
const SEQUENCES_PER_RUN: u64 = 1_000_000_000;

/// Whether an object is one of those that its phase counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    InPhase,
    Aside,
}

pub(crate) struct Tracker(watch::Sender<Log>);

struct Log {
    operation: Operation,
    events: VecDeque<WatchOperationResponse>,
    /// What the latest event said was being waited for.
    awaited: Option<String>,
    capacity: usize,
    /// The sequence number of the latest event that was dropped.
    forgotten: u64,
    reported: HashSet<types::Finding>,
    /// How many warnings and blockers there have been.
    counts: [usize; 2],
    abandoned: bool,
    /// The phase that this run is in.
    phase: Option<PhaseSpan>,
    phase_began: Arc<Notify>,
    /// The objects of a finished operation, if no record has them.
    unrecorded_objects: Option<Arc<HandledObjects>>,
}

/// The event that stands for an operation as a whole.
pub(crate) fn snapshot(operation: Operation) -> WatchOperationResponse {
    let Operation { sequence, update_time: time, progress, .. } = operation;
    let event = if operation.state() == State::Running { Event::Snapshot(operation) } else { Event::Ended(operation) };
    WatchOperationResponse { sequence, time, progress, event: Some(event) }
}

impl Tracker {
    /// Tracks a new operation, or one that is taken up again.
    pub fn new(mut operation: Operation) -> Self {
        if operation.sequence > 0 {
            operation.sequence = (operation.sequence / SEQUENCES_PER_RUN + 1) * SEQUENCES_PER_RUN;
        }
        Self::carrying_on(operation)
    }

    /// Goes on from the operation's own number. A watcher who has come that far needs no snapshot.
    pub fn carrying_on(mut operation: Operation) -> Self {
        let mut events = VecDeque::new();
        timeline::note_break(&mut operation);
        operation.set_state(State::Running);
        operation.failure = None;
        operation.summary = None;
        operation.update_time = Some(now());
        if operation.sequence > 0 {
            events.push_back(snapshot(operation.clone()));
        }
        Self(watch::Sender::new(Log {
            reported: operation.findings.iter().cloned().collect(),
            counts: [operation.findings.len(), 0],
            operation,
            events,
            awaited: None,
            capacity: EVENTS_KEPT,
            forgotten: 0,
            abandoned: false,
            phase: None,
            phase_began: Arc::default(),
            unrecorded_objects: None,
        }))
    }

    pub fn operation(&self) -> Operation {
        self.0.borrow().operation.clone()
    }

    /// Reads the operation without copying it.
    pub fn peek<T>(&self, read: impl FnOnce(&Operation) -> T) -> T {
        read(&self.0.borrow().operation)
    }

    pub fn is_running(&self) -> bool {
        let log = self.0.borrow();
        log.operation.state() == State::Running && !log.abandoned
    }

    /// Whether another mover has taken the operation over, so that only its record is to be believed.
    pub fn is_abandoned(&self) -> bool {
        self.0.borrow().abandoned
    }

    /// Begins a phase, or starts its count again.
    pub fn phase(&self, phase: Phase, total: usize) {
        self.0.send_modify(|log| {
            let before = log.operation.progress.unwrap_or_default();
            let progress = Progress { phase: phase.into(), done: 0, total: total as u32, ..before };
            let is_new = log.operation.progress.replace(progress).is_none_or(|before| before.phase() != phase);
            timeline::note_phase(&mut log.operation);
            if is_new || log.phase.is_none() {
                log.phase = Some(PhaseSpan::begin(phase));
            }
            if is_new {
                tracing::info!(operation = log.operation.id, phase = phase.as_str_name(), "a phase began");
                log.push(Event::Phase(phase.into()));
                log.phase_began.notify_one();
            }
        });
    }

    /// Waits for a phase to begin, unless one has begun since the last such wait. Only one task may call it.
    pub async fn next_phase(&self) {
        let began = self.0.borrow().phase_began.clone();
        began.notified().await;
    }

    /// Begins a wave, or takes one up again.
    pub fn wave(&self, wave: Wave, committed: bool) {
        self.0.send_modify(|log| {
            log.operation.committed = committed;
            log.operation.progress = Some(Progress { wave: wave.number, waves: wave.count, ..Progress::default() });
            log.push(Event::Wave(wave));
        });
    }

    /// Notes which Clusters the operation covers.
    pub fn plan(&self, waves: Vec<Wave>) {
        self.0.send_modify(|log| log.operation.waves = waves);
    }

    /// Notes which providers the operation changes.
    pub fn plan_providers(&self, steps: Vec<ProviderStep>) {
        self.0.send_modify(|log| log.operation.provider_steps = steps);
    }

    /// Reports a wave of a dry run.
    pub fn foresee(&self, wave: Wave) {
        self.0.send_modify(|log| log.push(Event::Wave(wave)));
    }

    pub fn pause_ended(&self, pause: ClusterPause) {
        self.0.send_modify(|log| log.push(Event::Pause(pause)));
    }

    /// Makes room for the events of a dry run's plan, which come all at once.
    pub fn reserve(&self, events: usize) {
        self.0.send_modify(|log| log.capacity += events);
    }

    /// Reports what was done with an object.
    pub fn object(&self, key: &Key, outcome: Outcome, count: Count) {
        self.object_with_changes(key, outcome, count, Vec::new());
    }

    /// The same, with the fields that change.
    pub fn object_with_changes(&self, key: &Key, outcome: Outcome, count: Count, changes: Vec<String>) {
        let event = Event::Object(ObjectOutcome { object: Some(key.into()), outcome: outcome.into(), changes });
        self.0.send_modify(|log| {
            if count == Count::InPhase {
                let progress = log.operation.progress.get_or_insert_default();
                progress.done += 1;
                progress.total = progress.total.max(progress.done);
            }
            log.push(event);
        });
    }

    /// Reports a finding, once.
    pub fn finding(&self, finding: Finding) {
        let finding = types::Finding::from(finding);
        self.0.send_if_modified(|log| {
            let is_new = log.reported.insert(finding.clone());
            if is_new {
                let count = &mut log.counts[usize::from(finding.severity() == Severity::Blocker)];
                *count += 1;
                if *count <= FINDINGS_KEPT {
                    log.operation.findings.push(finding.clone());
                }
                log.push(Event::Finding(finding));
            }
            is_new
        });
    }

    pub fn waiting(&self, what: String) {
        self.0.send_modify(|log| {
            if log.awaited.as_ref() != Some(&what) {
                log.push(Event::Waiting(what.clone()));
                log.awaited = Some(what);
            }
        });
    }

    pub fn commit(&self) {
        self.0.send_modify(|log| log.operation.committed = true);
    }

    /// Call it before the end, since a watcher may ask for the objects as soon as it sees that.
    pub fn keep_objects(&self, unrecorded: Option<Arc<HandledObjects>>) {
        self.0.send_modify(|log| log.unrecorded_objects = unrecorded);
    }

    pub fn unrecorded_objects(&self) -> Option<Arc<HandledObjects>> {
        self.0.borrow().unrecorded_objects.clone()
    }

    /// Publishes the end: the operation as [`Tracker::operation`] gave it, with its state and next number set.
    pub fn end(&self, operation: Operation) {
        self.0.send_modify(|log| {
            log.operation = Operation { sequence: operation.sequence.max(log.operation.sequence + 1), ..operation };
            log.events.push_back(snapshot(log.operation.clone()));
            log.phase = None;
        });
    }

    pub fn abandon(&self) {
        self.0.send_modify(|log| {
            log.abandoned = true;
            log.phase = None;
        });
    }

    pub fn reader(self: &Arc<Self>) -> Reader {
        Reader { tracker: self.clone(), changes: self.0.subscribe(), caught_up: None }
    }
}

/// One watcher's hold on the events.
pub(crate) struct Reader {
    tracker: Arc<Tracker>,
    changes: watch::Receiver<Log>,
    /// When it last took all that there was.
    caught_up: Option<Instant>,
}

impl Reader {
    /// Waits for the events after a sequence number. There are none only if the operation was abandoned.
    pub async fn events_after(&mut self, after: u64) -> Vec<WatchOperationResponse> {
        if let Some(then) = self.caught_up.take() {
            let others = self.tracker.0.receiver_count() as u32 - 1;
            tokio::time::sleep_until(then + LONGEST_REST.min(others * REST_FOR_EACH)).await;
        }
        let is_over = |log: &Log| log.abandoned || log.operation.state() != State::Running;
        let log = self.changes.wait_for(|log| log.operation.sequence != after || is_over(log)).await;
        let log = log.expect("the sender lives in the tracker");
        let start = log.events.partition_point(|event| event.sequence <= after);
        self.caught_up = (log.events.len() <= start + EVENTS_PER_READ).then(Instant::now);
        if start < log.events.len() && after >= log.forgotten {
            log.events.range(start..).take(EVENTS_PER_READ).cloned().collect()
        } else if log.abandoned {
            Vec::new()
        } else {
            vec![snapshot(log.operation.clone())]
        }
    }
}

impl Log {
    fn push(&mut self, event: Event) {
        let operation = &mut self.operation;
        operation.sequence += 1;
        operation.update_time = Some(now());
        let Operation { sequence, update_time: time, progress, .. } = *operation;
        self.events.push_back(WatchOperationResponse { sequence, time, progress, event: Some(event) });
        self.awaited = None;
        if self.events.len() > self.capacity {
            self.forgotten = self.events.pop_front().map_or(self.forgotten, |dropped| dropped.sequence);
        }
    }
}

#[cfg(test)]
mod tests {
    use ferry_api::mover::PhaseStart;

    use super::*;

    fn busy(events: usize) -> Arc<Tracker> {
        let tracker = Arc::new(Tracker::new(Operation::default()));
        (0..events).for_each(|_| tracker.object(&Key::new("", "Secret", "a", "b"), Outcome::Created, Count::InPhase));
        tracker
    }

    #[tokio::test]
    async fn a_watcher_carries_on_from_its_number() {
        let numbers: Vec<u64> = busy(5).reader().events_after(3).await.iter().map(|event| event.sequence).collect();
        assert_eq!(numbers, [4, 5]);
    }

    #[tokio::test]
    async fn a_watcher_that_fell_behind_gets_a_snapshot_and_the_log_stays_bounded() {
        let tracker = busy(EVENTS_KEPT + 10);
        let events = tracker.reader().events_after(9).await;
        assert!(events.len() == 1 && matches!(events[0].event, Some(Event::Snapshot(_))));
        assert_eq!(events[0].sequence as usize, EVENTS_KEPT + 10);
        assert_eq!(tracker.reader().events_after(10).await[0].sequence, 11);
        assert_eq!(tracker.0.borrow().events.len(), EVENTS_KEPT);
    }

    #[tokio::test]
    async fn numbers_keep_rising_across_a_takeover_from_a_stale_record() {
        let successor = Arc::new(Tracker::new(busy(5).operation()));
        let events = successor.reader().events_after(900).await;
        assert!(events[0].sequence > 900 && matches!(events[0].event, Some(Event::Snapshot(_))));
    }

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
