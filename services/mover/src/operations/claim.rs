//! Takes an operation from a mover that has died or let go of it.

use std::sync::Arc;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Handover, Operation, State};
use ferry_api::types::Severity;
use ferry_cluster::{Decision, Error, Head, Lease, Standing};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::ends::keep_archive;
use super::{Operations, Stored};
use crate::archive::Archive;
use crate::job::Job;
use crate::journal::{Journal, Point};
use crate::reach::{confine, is_confined};
use crate::record::{Record, Recorder};
use crate::run::{Ends, Run};

pub(super) enum Intent {
    /// Carry on as recorded.
    TakeOver,
    /// Carry on, and end in this way.
    Resume(Option<Handover>),
    /// Carry on under the names and options of a repeated command.
    Repeat(Box<Request>),
    /// Undo it.
    Cancel,
    /// Undo a backup that is in the way of a command which has this name for its source.
    Clear(String),
}

pub(super) enum Claim {
    Taken(Arc<Run>),
    /// Its mover is at work.
    Alive(Operation),
    Finished(Operation),
}

impl Operations {
    pub(super) async fn claim(&self, stored: Stored, intent: Intent) -> Result<Claim, Status> {
        let Stored { records, mut head, record: Record { mut operation, mut journal } } = stored;
        if head.standing() == Standing::Finished {
            return Ok(Claim::Finished(operation));
        }
        if self.running(&operation.id).is_some() {
            return Ok(Claim::Alive(operation));
        }
        let recorded = operation.clone();
        journal.handed_on = head.standing() == Standing::Released && operation.state() == State::Running;
        let cancelling = matches!(intent, Intent::Cancel | Intent::Clear(_)) || head.cancel_requested();
        let request = operation.request.as_mut().ok_or_else(|| head.unreadable("it holds no request"))?;
        intent.apply(request);
        let job = Job::parse(request)?;
        let mut ends = self.connect(&job).await?;
        match journal.point {
            Point::Checking | Point::Preparing if !cancelling => self.reopen_backup(&job, &mut ends).await?,
            // A verified restore needs its backup only to make up for what the target has lost since.
            Point::Prepared | Point::Committed if !cancelling => {
                let opened = self.reopen_backup(&job, &mut ends).await.is_ok() && ends.fit(&job, &journal.command);
                if !opened || ends.archive.as_ref().is_some_and(Archive::is_damaged) {
                    ends.archive = None;
                }
            }
            _ => {}
        }
        let ends = ends.bind(&job, &journal.command)?;

        // Only time that passes here counts: another machine's clock says nothing about this one's.
        let deadline = Instant::now() + self.config.lease;
        let signs = signs_of_life(&head, &ends, &journal, &operation.id).await?;
        while head.standing() == Standing::Held && Instant::now() < deadline {
            sleep((self.config.renewal_interval() / 2).min(deadline - Instant::now())).await;
            head = records.get(&operation.id).await?.ok_or_else(|| super::not_found(&operation.id))?;
            if signs_of_life(&head, &ends, &journal, &operation.id).await? != signs {
                return Ok(Claim::Alive(recorded));
            }
        }

        let recorder = Recorder::new(records.through(records.cluster().with_patience(self.config.patience)));
        match recorder.take(&head).await {
            Err(Error::LockLost) => return Ok(Claim::Alive(recorded)),
            taken => taken?,
        }
        if !journal.point.is_aborted() {
            operation.findings.retain(|finding| finding.severity() == Severity::Warning);
        }
        let run = Run::new(&self.config, job, ends, Record { operation, journal }, Some(recorder), &self.shutdown);
        if cancelling {
            run.cancel.cancel();
        }
        tracing::info!(operation = run.id, "took an operation over");
        Ok(Claim::Taken(run))
    }
}

impl Intent {
    fn apply(self, request: &mut Request) {
        match (self, request) {
            (Self::Repeat(mut repeated), request) => {
                keep_archive(&mut repeated, request);
                if is_confined(request) {
                    confine(&mut repeated);
                }
                *request = *repeated;
            }
            (Self::Resume(handover), Request::Move(request)) => request.handover = handover,
            (Self::Resume(handover), Request::Restore(request)) => request.handover = handover,
            (Self::Clear(source), Request::Backup(request)) => request.source = source,
            _ => {}
        }
    }
}

/// A mover writes to a side only while it renews all its Leases there, so the first of each side speaks for them.
async fn signs_of_life(head: &Head, ends: &Ends, journal: &Journal, id: &str) -> Result<Vec<String>, Error> {
    let leases = first_leases(ends, journal, id).await?;
    Ok(leases.iter().map(Lease::heartbeat).chain([head.heartbeat().into()]).collect())
}

/// Whether the operation can only end in an undo, or short of its last wave.
pub(super) async fn is_doomed(stored: &Stored, ends: &Ends) -> Result<bool, Error> {
    let Record { operation, journal } = &stored.record;
    let leases = first_leases(ends, journal, &operation.id).await?;
    let decided = |decision| leases.iter().any(|lease| lease.decision() == Some(decision));
    let committed = journal.point.is_committed() || decided(Decision::Committed);
    let aborted = journal.point.is_aborted() || decided(Decision::Aborted);
    let cancelled = stored.head.cancel_requested();
    Ok(if committed { cancelled && journal.waves.has_next() } else { cancelled || aborted })
}

async fn first_leases(ends: &Ends, journal: &Journal, id: &str) -> Result<Vec<Lease>, Error> {
    let mut leases = Vec::new();
    for (side, namespaces) in [(&ends.source, &journal.source_locks), (&ends.target, &journal.target_locks)] {
        if let (Some(side), Some(namespace)) = (side, namespaces.first()) {
            leases.extend(Lease::read(&side.cluster, namespace).await?.filter(|lease| lease.operation() == id));
        }
    }
    Ok(leases)
}
