//! One point of a sweep: a fleet of its own, a run that is cut off, and a successor that finishes it.

use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ferry_api::MoverClient;
use ferry_api::mover::{CancelOperationRequest, ListOperationsRequest, Operation, ResumeOperationRequest, State};
use ferry_sandbox::{Fault, RelayedRequest};
use tempfile::TempDir;
use uuid::Uuid;

use super::command::Command;
use super::late_writer::LateWrites;
use super::sample::Point;
use crate::rig::menagerie::Menagerie;
use crate::rig::wire::{Wire, decides};
use crate::rig::{Case, Finished, PAUSED, Setup, TestMover, assert_state};

/// Nobody waits this one out, and a long lease spares the API servers most heartbeats.
const FIRST_LEASE: Duration = Duration::from_secs(15);
/// The first mover is dead and its wire is cut, so the successor waits only for writes in flight. A shorter lease would
/// cost more in heartbeats than it saves.
const SUCCESSORS_LEASE: Duration = Duration::from_secs(2);

/// What happens around the cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    SameCommand,
    /// `ResumeOperation`, with no options.
    Resume,
    /// The same command, after someone has written to the source.
    AfterLateWrites,
    /// The release in `FERRY_PREVIOUS` is cut off, and this one runs the same command.
    Upgrade,
    /// This release is cut off, and the one in `FERRY_PREVIOUS` runs the same command.
    Downgrade,
}

pub struct Trial {
    command: Command,
    pub fleet: Menagerie,
    directory: TempDir,
    /// The id of the first run's operation.
    id: String,
    successor: TestMover,
}

impl Trial {
    pub async fn prepare(case: Case, command: Command) -> Self {
        let case = if command.renames() { case.renamed() } else { case };
        let trial = Self {
            command,
            successor: Setup { lease: SUCCESSORS_LEASE, ..case.setup() }.start(),
            fleet: Menagerie::seed(case).await,
            directory: tempfile::tempdir().unwrap(),
            id: Uuid::new_v4().to_string(),
        };
        if command.restores() {
            assert_state(&trial.run_on_successor(Command::Backup).await, State::Succeeded);
        }
        trial
    }

    /// Runs the command with a cut, or without, then finishes it and checks the end. Returns the first run's writes.
    pub async fn run(&self, recovery: Recovery, cut: Option<Point>) -> Vec<RelayedRequest> {
        let choice = cut.as_ref().map_or(0, |point| point.write);
        let wire = match recovery {
            Recovery::Upgrade => self.run_previous_release(cut).await,
            _ => {
                let is_cancelled = self.command.is_cancelled();
                self.run_first(cut, move |_, write| is_cancelled && decides(write, "prepared")).await
            }
        };
        // A restore's source is left running, so that it can be compared with.
        if !self.command.restores() {
            self.fleet.assert_invariants().await;
        }
        let late_writes = match recovery {
            Recovery::AfterLateWrites => LateWrites::make(&self.fleet.case, choice).await,
            _ => None,
        };
        if wire.is_cut() || self.command.is_cancelled() {
            self.recover(recovery).await;
        }
        if self.command == Command::Drill {
            self.assert_held().await;
            assert_state(&self.resume().await, State::Succeeded);
        }
        if let Some(late_writes) = late_writes {
            late_writes.assert_arrived_and_revert(&self.fleet.case, self.successor.get(&self.id).await).await;
        }
        self.assert_finished().await;
        wire.writes()
    }

    /// Runs the command until it ends or is cut off, and cancels it at the writes that pass `cancels`.
    pub async fn run_first(
        &self,
        cut: Option<Point>,
        cancels: impl Fn(usize, &RelayedRequest) -> bool + Send + Sync + 'static,
    ) -> Wire {
        // The mover needs the wire to start, and the wire's hook needs the mover to cancel.
        let client = Arc::new(OnceLock::<MoverClient>::new());
        let hooks_client = client.clone();
        let request = CancelOperationRequest { id: self.id.clone() };
        let hook = move |number, write: &RelayedRequest| {
            let canceller = hooks_client.get().filter(|_| cancels(number, write)).cloned();
            let request = request.clone();
            let fault = fault_at(cut.as_ref(), number);
            async move {
                if let Some(mut client) = canceller {
                    // The cut may fall on the cancel's own write. The operation's end shows whether it was heard.
                    let _ = client.cancel_operation(request).await;
                }
                fault
            }
        };
        let wire = Wire::new(&self.fleet.case, hook).await;
        let mover = Setup { lease: FIRST_LEASE, ..wire.setup(&self.fleet.case) }.start();
        client.get_or_init(|| mover.client());

        let id = self.command.start(&mover, &self.fleet, self.directory.path(), &self.id).await;
        tokio::select! {
            () = wire.until_cut() => {}
            // A conflict with a heartbeat repeats a write, so a run can have fewer than the one that was counted.
            // One that stops without a cut would never be finished, and look as if it had lost something.
            ended = mover.ended(&id) => assert_eq!(ended.state() == State::Stopped, wire.is_cut(), "{ended:#?}"),
        }
        wire
    }

    /// The state of the first run's operation. `None` if it was cut off before it had a record.
    pub async fn state(&self) -> Option<State> {
        self.successor.get(&self.id).await.map(|operation| operation.state())
    }

    async fn run_previous_release(&self, cut: Option<Point>) -> Wire {
        let wire =
            Wire::new(&self.fleet.case, move |number, _| std::future::ready(fault_at(cut.as_ref(), number))).await;
        let mut process = self.previous_release(&wire.setup(&self.fleet.case));
        process.args(["--request-id", &self.id]);
        tokio::select! {
            // The other branch is dropped, which kills the process.
            () = wire.until_cut() => {}
            finished = Finished::run(process) => finished.assert(0, ""),
        }
        wire
    }

    fn previous_release(&self, setup: &Setup) -> tokio::process::Command {
        let program = std::env::var_os("FERRY_PREVIOUS").expect("FERRY_PREVIOUS names the `ferry` of another release");
        let mut process = tokio::process::Command::new(program);
        process.args(self.command.arguments(setup, &self.fleet, self.directory.path()));
        process.env_clear().env("HOME", "/nonexistent").kill_on_drop(true);
        process.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        process
    }

    async fn recover(&self, recovery: Recovery) {
        let goal = if self.command == Command::Drill { State::Held } else { State::Succeeded };
        let state = self.state().await;
        // Only the last reply was lost. A second restore would be refused, and a resume would release a drill.
        if self.command.restores() && state == Some(goal) {
            return;
        }
        match recovery {
            Recovery::Downgrade => Finished::run(self.previous_release(&self.fleet.case.setup())).await.assert(0, ""),
            Recovery::Resume if state.is_some() => assert_state(&self.resume().await, goal),
            _ => assert_state(&self.run_on_successor(self.command).await, goal),
        }
    }

    async fn run_on_successor(&self, command: Command) -> Operation {
        let id = command.start(&self.successor, &self.fleet, self.directory.path(), "").await;
        self.successor.ended(&id).await
    }

    /// Resumes the one unfinished operation, which is a second run's if the first left no record.
    async fn resume(&self) -> Operation {
        let id = match self.state().await {
            Some(_) => self.id.clone(),
            None => self.held_operation().await,
        };
        let request = ResumeOperationRequest { id: id.clone(), handover: None, accept_clusters: Vec::new() };
        self.successor.client().resume_operation(request).await.unwrap();
        self.successor.ended(&id).await
    }

    async fn held_operation(&self) -> String {
        let response = self.successor.client().list_operations(ListOperationsRequest::default()).await.unwrap();
        let mut operations = response.into_inner().operations.into_iter();
        operations.find(|operation| operation.state() == State::Held).unwrap().id
    }

    async fn assert_held(&self) {
        let target = self.fleet.case.on_target().await;
        for name in ["running", "resting"] {
            assert_eq!(target.get("Cluster", name).unwrap()["spec"]["paused"], true, "the Cluster {name} runs");
        }
        // Not the ClusterClass: it is unpaused early, since the target must reconcile it before it admits a Cluster.
        for (kind, name) in [("ClusterResourceSet", "set"), ("InClusterIPPool", "pool")] {
            let annotations = &target.get(kind, name).unwrap()["metadata"]["annotations"];
            assert!(annotations[PAUSED].is_string(), "the {kind} is not paused");
        }
    }

    async fn assert_finished(&self) {
        match self.command {
            Command::ChosenMove => self.fleet.assert_parted().await,
            Command::Backup => self.fleet.assert_untouched().await,
            Command::Restore | Command::Drill => self.fleet.assert_restored().await,
            _ => self.fleet.assert_moved().await,
        }
        let state = self.state().await;
        assert!(matches!(state, None | Some(State::Succeeded | State::Cancelled)), "the first run is {state:?}");
    }
}

fn fault_at(cut: Option<&Point>, write: usize) -> Fault {
    match cut {
        Some(point) if point.write == write => point.fault.clone(),
        _ => Fault::None,
    }
}
