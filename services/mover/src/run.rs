//! One run of an operation in this process. It may be the first, or pick up where a dead one's journal ends.
//!
//! This file is the state machine; each phase has a file of its own.

mod arrivals;
mod backup;
mod check;
mod commit;
mod copy;
mod delete;
mod discard;
mod ending;
mod focus;
mod hand_over;
mod heartbeat;
mod lock;
mod mend;
mod pause_clock;
mod probe;
mod remove;
mod rights;
mod settle;
mod sync;
mod undo;
mod waves;

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ferry_api::mover::{Phase, State};
use ferry_api::operation::now;
use ferry_cluster::{Cluster, Standing};
use ferry_graph::{Finding, Key};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::Config;
use crate::adaptation::Adaptation;
use crate::archive::Archive;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::job::{Job, Task};
use crate::journal::{Journal, Point};
use crate::peers::Peers;
use crate::record::{Record, Recorder};
use crate::side::Side;
use crate::survey::Survey;
use crate::tracker::Tracker;

/// The clusters and the backup of an operation, opened.
#[derive(Default)]
pub(crate) struct Ends {
    /// `None` for a restore, and for a move whose source is gone.
    pub source: Option<Side>,
    /// `None` for a backup, and for some dry runs.
    pub target: Option<Side>,
    /// The backup to restore, if it is still needed.
    pub archive: Option<Archive>,
    /// Where a backup goes.
    pub destination: Option<Destination>,
}

pub(crate) struct Run {
    pub id: String,
    pub tracker: Arc<Tracker>,
    /// Interrupts the run until it is decided. The mover's shutdown cancels it too.
    pub cancel: CancellationToken,
    shutdown: CancellationToken,
    decided: AtomicBool,
    /// No earlier run got past the checks.
    first: bool,
    config: Config,
    job: Job,
    /// The job's, with the renaming that is recorded.
    adaptation: Arc<Adaptation>,
    ends: Ends,
    /// `None` for a dry run that has no cluster to keep a record in.
    recorder: Option<Recorder>,
    journal: Mutex<Journal>,
    /// The Clusters that were not ready in time.
    not_ready: Mutex<Vec<Key>>,
}

impl Run {
    pub fn new(
        config: &Config,
        job: Job,
        ends: Ends,
        Record { operation, mut journal }: Record,
        recorder: Option<Recorder>,
        shutdown: &CancellationToken,
    ) -> Arc<Self> {
        let adaptation = Arc::new(job.adaptation.with_renaming(journal.command.renaming.clone()));
        journal.plan = journal.plan.adapted(&adaptation);
        Arc::new(Self {
            id: operation.id.clone(),
            tracker: Arc::new(if journal.handed_on {
                Tracker::carrying_on(operation)
            } else {
                Tracker::new(operation)
            }),
            cancel: shutdown.child_token(),
            shutdown: shutdown.clone(),
            decided: AtomicBool::new(journal.point.is_committed() || journal.point.is_aborted()),
            first: journal.point == Point::Checking,
            config: config.clone(),
            job,
            adaptation,
            ends,
            recorder,
            journal: Mutex::new(journal),
            not_ready: Mutex::default(),
        })
    }

    /// Takes the operation as far as it can go, after a run that stands in its way, and publishes the end.
    pub fn execute(self: Arc<Self>, after: impl Future<Output = ()>) -> impl Future<Output = ()> {
        // Made now, while the call that set the run going is still the current span.
        let span = ferry_telemetry::operation_span(self.job.task, &self.id, &self.journal().trace);
        self.work_and_finish(after).instrument(span)
    }

    async fn work_and_finish(self: Arc<Self>, after: impl Future<Output = ()>) {
        let heartbeats = AbortOnDropHandle::new(tokio::spawn(self.clone().keep_alive().in_current_span()));
        after.await;
        // After a panic the record is still good, and watchers must not wait for ever.
        let outcome = AssertUnwindSafe(self.work()).catch_unwind().await.unwrap_or_else(|_| {
            Err(Failure::new("INTERNAL", "the mover met a bug of its own; its log has the details", ""))
        });
        heartbeats.abort();
        let _ = heartbeats.await;
        self.finish(outcome).await;
    }

    pub fn is_first(&self) -> bool {
        self.first
    }

    async fn work(&self) -> Result<State, Failure> {
        let mut checked = None;
        self.announce_wave();
        loop {
            let point = self.journal().point;
            match point {
                Point::Checking => {
                    let survey = self.check().await?;
                    if self.plan_waves(&survey) {
                        continue;
                    }
                    if survey.objects.is_empty() && self.journal().waves.has_next() {
                        self.next_wave().await?;
                        continue;
                    }
                    if self.job.dry_run || survey.objects.is_empty() {
                        return Ok(State::Succeeded);
                    }
                    self.start_pause_clock(&survey);
                    self.advance(Point::Preparing).await?;
                    checked = Some(survey);
                }
                Point::Preparing | Point::Prepared => match self.prepare(checked.take()).await {
                    // A drill stops before the commit, so that a cancel can still take it back.
                    Ok(()) if self.job.task == Task::Restore && self.job.handover.keep_paused && self.is_open() => {
                        return Ok(State::Held);
                    }
                    prepared => self.decide(prepared).await?,
                },
                Point::Committed => {
                    self.lock().await?;
                    self.leave_source().await?;
                    self.advance(Point::HandingOver).await?;
                }
                Point::HandingOver => {
                    self.lock().await?;
                    self.hand_over().await?;
                    if self.job.handover.keep_paused {
                        return Ok(State::Held);
                    }
                    self.report_pauses();
                    self.advance(Point::Done).await?;
                }
                Point::Undoing => {
                    self.undo().await?;
                    self.stop_pause_clock();
                    self.advance(Point::Undone).await?;
                }
                Point::Done if self.journal().waves.has_next() => {
                    self.unlock().await?;
                    self.next_wave().await?;
                }
                Point::Done => {
                    self.unlock().await?;
                    self.wait_until_ready().await?;
                    return Ok(State::Succeeded);
                }
                Point::Undone => {
                    self.unlock().await?;
                    let cancelled = self.journal().abort_cause.as_ref().is_none_or(Failure::is_interruption);
                    return Ok(if cancelled { State::Cancelled } else { State::Failed });
                }
            }
        }
    }

    /// Everything before the commit. Each step starts from what it finds, so a later run simply does it all again.
    async fn prepare(&self, checked: Option<Survey>) -> Result<(), Failure> {
        self.tracker.phase(Phase::Lock, 0);
        self.lock().await?;
        if !self.is_open() || self.source_is_gone() {
            return Ok(());
        }
        if self.ends.source.is_none() && self.ends.archive.is_none() {
            // A verified restore goes on without its backup, if the target still has everything.
            return self.mend_target().await;
        }
        let survey = match checked {
            Some(survey) => survey,
            None => {
                self.advance(Point::Preparing).await?;
                self.survey(None).await.inspect(|survey| self.start_pause_clock(survey))?
            }
        };
        let survey = self.settle(survey).await?;
        if self.job.task == Task::Backup {
            return self.write_backup(survey).await;
        }
        self.probe_with_marks().await?;
        self.copy_and_verify(survey).await?;
        self.advance(Point::Prepared).await
    }

    /// Records a point, and only then stands on it.
    async fn advance(&self, point: Point) -> Result<(), Failure> {
        let mut record = self.record();
        if record.journal.point != point {
            (record.journal.point, record.journal.advanced) = (point, Some(now()));
        }
        self.recorder().save(self.record_cluster().until(&self.shutdown), &record, Standing::Held).await?;
        let mut journal = self.journal();
        (journal.point, journal.advanced) = (point, record.journal.advanced);
        Ok(())
    }

    pub async fn save(&self) -> Result<(), Failure> {
        let point = self.journal().point;
        self.advance(point).await
    }

    fn record(&self) -> Record {
        Record { operation: self.tracker.operation(), journal: self.journal().clone() }
    }

    fn recorder(&self) -> &Recorder {
        self.recorder.as_ref().expect("only a dry run has no record")
    }

    fn record_cluster(&self) -> &Cluster {
        self.recorder().records.cluster()
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn source_is_gone(&self) -> bool {
        self.job.task == Task::Move && self.ends.source.is_none()
    }

    fn interrupt(&self) -> &CancellationToken {
        if self.decided.load(Ordering::SeqCst) { &self.shutdown } else { &self.cancel }
    }

    /// The source. Writing to it needs both sides' locks: nothing is deleted while the target is out of sight.
    fn source(&self) -> Cluster {
        let source = self.ends.source.as_ref().expect("only phases of a move or a backup use the source");
        let fences: Vec<_> = self.sides().map(|side| &side.fence).collect();
        self.connection(source).behind(&fences)
    }

    fn target(&self) -> Cluster {
        self.connection(self.ends.target.as_ref().expect("only phases of a move or a restore use the target"))
    }

    /// One side, behind its own locks alone.
    fn connection(&self, side: &Side) -> Cluster {
        let tracker = self.tracker.clone();
        let warn = move |text: &str| tracker.finding(Finding::warning("API_WARNING", text, ""));
        side.cluster.behind(&[&side.fence]).until(self.interrupt()).reporting_warnings(warn).focused_on(&self.focus())
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.ends.source.iter().chain(&self.ends.target)
    }

    /// Before the checks have passed, a service that is down is reported at once.
    fn peers(&self) -> Peers {
        let checking = self.journal().point == Point::Checking;
        Peers {
            discovery: ferry_api::discovery_client(self.config.discovery.clone()),
            inventory: ferry_api::inventory_client(self.config.inventory.clone()),
            patience: if checking { Duration::from_secs(2) } else { self.config.patience },
        }
    }

    async fn interruptible<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.interrupt().run_until_cancelled(work).await.unwrap_or_else(|| Err(Failure::interrupted()))
    }

    async fn sleep(&self, duration: Duration) -> Result<(), Failure> {
        self.interrupt().run_until_cancelled(tokio::time::sleep(duration)).await.ok_or_else(Failure::interrupted)
    }

    fn warn(&self, key: &Key, reason: &str, message: impl Into<String>, remedy: &str) {
        self.tracker.finding(Finding::warning(reason, message, remedy).about(key));
    }

    /// Reports all the findings together, and fails if any blocks.
    fn report(&self, findings: Vec<Finding>) -> Result<(), Failure> {
        let blockers = findings.iter().filter(|finding| finding.blocks()).count();
        self.tracker.reserve(findings.len());
        findings.into_iter().for_each(|finding| self.tracker.finding(finding));
        if blockers == 0 { Ok(()) } else { Err(Failure::blocked(blockers)) }
    }
}
