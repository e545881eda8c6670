//! Sees an operation from the call that starts it to its end, and answers Ctrl-C on the way.

use std::{pin::pin, time::Duration};

use ferry_api::{
    MoverClient,
    mover::{CancelOperationRequest, Operation, watch_operation_response::Event},
};
use tokio::{sync::mpsc, task::JoinSet, time::sleep};
use tonic::{Code, Status};

use super::signals::Signals;
use crate::{
    args::{ReportFlags, Service, placement::Placement},
    connection::{
        Connection, outage,
        watch::{self, Update},
    },
    outcome::{Error, Exit},
    output::{
        program,
        render::{advice::Advice, operations},
        report::Reporter,
    },
};

/// After this long, a starting call is probably waiting out a lock.
const SLOW_START: Duration = Duration::from_secs(3);
/// Enough to even out a burst. The mover keeps the history, so a full queue loses nothing.
const QUEUED_EVENTS: usize = 64;

/// What the command has to do with the operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It starts, resumes or cancels the operation.
    Driver,
    /// It only looks on.
    Observer,
}

pub struct Follower<'a> {
    connection: &'a Connection,
    role: Role,
    /// Whether the operation runs in this process, and so dies with it.
    runs_here: bool,
    advice: Advice,
    reporter: Reporter,
    signals: Signals,
    found_no_cluster: bool,
}

impl<'a> Follower<'a> {
    pub fn new(
        connection: &'a Connection,
        placement: &Placement,
        role: Role,
        flags: ReportFlags,
        verbosity: u32,
    ) -> Result<Self, Error> {
        Ok(Self {
            connection,
            role,
            runs_here: role == Role::Driver && placement.is_embedded(),
            advice: Advice::new(&program(), placement),
            reporter: Reporter::new(flags, verbosity),
            signals: Signals::listen()?,
            found_no_cluster: false,
        })
    }

    /// Whether the operation has done its work, and that covered no Cluster.
    pub fn found_no_cluster(&self) -> bool {
        self.found_no_cluster
    }

    /// Waits for the call that returns the operation. `None` means that the user left first.
    pub async fn start(
        &mut self,
        call: impl Future<Output = Result<Option<Operation>, Status>>,
    ) -> Result<Option<Operation>, Error> {
        let (mut call, mut slow) = (pin!(call), pin!(sleep(SLOW_START)));
        let mut patient = self.role == Role::Driver;
        loop {
            tokio::select! {
                biased;
                answer = &mut call => {
                    let operation = answer.map_err(|status| self.connection.explain(status))?;
                    let operation = operation.ok_or(Error::Incomplete(Service::Mover))?;
                    // Its summary follows, and would read as if this command had done all that.
                    if let Some(note) = operations::already_ended(&operation).filter(|_| self.role == Role::Driver) {
                        self.reporter.note(&note);
                    }
                    return Ok(Some(operation));
                }
                () = self.signals.next() => {
                    self.reporter.note(&self.advice.left_before_start(self.runs_here));
                    return Ok(None);
                }
                () = &mut slow, if patient => {
                    patient = false;
                    self.reporter.note(
                        "Still starting. If an earlier run was interrupted, its lock takes up to 15 seconds to expire.",
                    );
                }
            }
        }
    }

    /// Reports the events after `after_sequence` and the ending, and returns the code for that ending.
    pub async fn follow(&mut self, operation: &Operation, after_sequence: u64) -> Result<Ending, Error> {
        let id = &operation.id;
        let client = ferry_api::mover_client(self.connection.channel());
        let (sender, mut updates) = mpsc::channel(QUEUED_EVENTS);
        // A set aborts its tasks when it is dropped.
        let (mut watching, mut cancelling) = (JoinSet::new(), JoinSet::new());
        watching.spawn(watch::relay(client.clone(), id.clone(), after_sequence, sender));
        self.reporter.begin(operation);
        let mut interrupted = false;
        loop {
            tokio::select! {
                update = updates.recv() => match update.ok_or(Error::Incomplete(Service::Mover))? {
                    Update::Event(event) => {
                        self.reporter.event(&event);
                        if let Some(Event::Ended(ended)) = &event.event {
                            self.reporter.end(ended, &self.advice);
                            self.found_no_cluster = ended.summary.as_ref().is_some_and(|summary| summary.clusters == 0);
                            return Ok(Ending::Reached(Exit::of_operation(ended)));
                        }
                    }
                    Update::Reconnecting => self.reporter.note(outage::NOTICE),
                    Update::Lost(status) => {
                        let cause = Box::new(self.connection.explain(status));
                        return Err(Error::LostTrack { cause, advice: self.advice.left(operation, self.runs_here).join(" ") });
                    }
                },
                () = self.signals.next() => {
                    if interrupted || !self.runs_here {
                        self.advice.left(operation, self.runs_here).iter().for_each(|line| self.reporter.note(line));
                        return Ok(Ending::Left);
                    }
                    interrupted = true;
                    self.reporter.note("Cancelling. Press Ctrl-C again to leave at once.");
                    cancelling.spawn(cancel(client.clone(), id.clone()));
                }
                Some(Ok(Err(status))) = cancelling.join_next() => self.reporter.note(&match status.code() {
                    Code::FailedPrecondition => "Too late to cancel: the operation is committed, and will finish.".into(),
                    _ => format!("Could not cancel, so the operation goes on: {}", self.connection.explain(status)),
                }),
            }
        }
    }
}

/// Follows the operation that a call returns, from `after` or else from where it then stands.
pub async fn see_through(
    mut follower: Follower<'_>,
    call: impl Future<Output = Result<Option<Operation>, Status>>,
    after: Option<u64>,
) -> Result<Ending, Error> {
    match follower.start(call).await? {
        Some(operation) => follower.follow(&operation, after.unwrap_or(operation.sequence)).await,
        None => Ok(Ending::Left),
    }
}

/// How following an operation came to an end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The operation ended, with this code.
    Reached(Exit),
    /// The user left first.
    Left,
}

impl From<Ending> for Exit {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Reached(exit) => exit,
            Ending::Left => Self::Interrupted,
        }
    }
}

async fn cancel(mut client: MoverClient, id: String) -> Result<(), Status> {
    client.cancel_operation(CancelOperationRequest { id }).await.map(drop)
}
