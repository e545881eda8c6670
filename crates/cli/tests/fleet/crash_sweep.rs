//! Cuts a mover off at each of its writes, before the write and after it, and cancels it at each before the commit.
//!
//! Each test tries a seeded sample of its points, or all of them if `FERRY_SWEEP=all` is set.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ferry_api::MoverClient;
use ferry_api::mover::backup_location::Place;
use ferry_api::mover::{BackupLocation, BackupRequest, CancelOperationRequest, RestoreRequest, State};
use ferry_sandbox::{Fault, Method, RelayedRequest};
use futures::{FutureExt, StreamExt};

use crate::rig::menagerie::Menagerie;
use crate::rig::wire::{Wire, decides};
use crate::rig::{Case, TestMover};

const SEED: u64 = 7;
const SAMPLE: usize = 4;
/// Most of a point's time goes into waiting out a lease.
const POINTS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Move,
    /// A move that is cancelled at the last moment, so that the cuts fall into its undo.
    CancelledMove,
    /// A move of one Cluster of two.
    ChosenMove,
    RenamingMove,
    /// The cuts fall into the undo of a move to another namespace.
    CancelledRenamingMove,
    TwoWaves,
    Backup,
    Restore,
}

impl Command {
    fn is_cancelled(self) -> bool {
        matches!(self, Self::CancelledMove | Self::CancelledRenamingMove)
    }
}

#[tokio::test]
async fn a_move_that_is_cut_off_at_any_write_is_finished_by_the_same_command() {
    sweep_cuts(Command::Move).await;
}

#[tokio::test]
async fn an_undo_that_is_cut_off_at_any_write_is_finished_and_the_move_made_anew() {
    sweep_cuts(Command::CancelledMove).await;
}

#[tokio::test]
async fn a_move_of_one_cluster_that_is_cut_off_at_any_write_is_finished_and_spares_the_other() {
    sweep_cuts(Command::ChosenMove).await;
}

#[tokio::test]
async fn a_move_to_another_namespace_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::RenamingMove).await;
}

#[tokio::test]
async fn an_undo_in_another_namespace_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::CancelledRenamingMove).await;
}

#[tokio::test]
async fn a_move_of_two_waves_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::TwoWaves).await;
}

#[tokio::test]
async fn a_backup_that_is_cut_off_at_any_write_leaves_no_pause_once_it_is_run_again() {
    sweep_cuts(Command::Backup).await;
}

#[tokio::test]
async fn a_restore_that_is_cut_off_at_any_write_is_finished_by_the_same_command() {
    sweep_cuts(Command::Restore).await;
}

#[tokio::test]
async fn a_cancel_at_any_write_before_the_commit_leaves_both_sides_as_they_were() {
    let turn = turn().await;
    let writes = disturb(turn.another().await, Command::Move, None).await;
    let commit = writes.iter().position(|write| decides(write, "committed")).unwrap();
    sweep("cancel", (0..commit).collect(), async |at| {
        let fleet = Menagerie::seed(turn.another().await).await;
        let canceller = Canceller::default();
        let wire = canceller.wire(&fleet.case, move |number, _| number == at, None).await;
        let mover = wire.setup(&fleet.case).start();
        let id = start(&mover, &fleet, Command::Move, Path::new(""), &canceller).await;
        assert_eq!(mover.ended(&id).await.state(), State::Cancelled);
        fleet.assert_untouched().await;
    })
    .await;
}

#[tokio::test]
async fn a_cut_between_linking_an_adopted_object_and_handing_its_fields_back_leaves_no_trace() {
    let turn = turn().await;
    let writes = disturb(turn.another().await, Command::TwoWaves, None).await;
    let link = writes.iter().position(|write| write.method == Method::PATCH && write.path.ends_with("/addon"));
    disturb(turn.another().await, Command::TwoWaves, Some((link.unwrap(), Fault::LoseReply))).await;
}

async fn turn() -> Case {
    let turn = Case::alone().await;
    Menagerie::install(&turn).await;
    turn
}

async fn sweep_cuts(command: Command) {
    let turn = turn().await;
    let writes = disturb(turn.another().await, command, None).await;
    let first = writes.iter().position(|write| decides(write, "aborted")).unwrap_or(0);
    let points = (first..writes.len()).flat_map(|at| [(at, Fault::Reset), (at, Fault::LoseReply)]);
    sweep(&format!("{command:?}"), points.collect(), async |point| {
        disturb(turn.another().await, command, Some(point)).await;
    })
    .await;
}

async fn sweep<P: Clone + std::fmt::Debug>(name: &str, mut points: Vec<P>, check: impl AsyncFn(P)) {
    let all = points.len();
    if std::env::var("FERRY_SWEEP").as_deref() != Ok("all") {
        fastrand::Rng::with_seed(SEED).shuffle(&mut points);
        points.truncate(SAMPLE);
    }
    let attempt =
        async |point: &P| AssertUnwindSafe(check(point.clone())).catch_unwind().await.err().map(|_| point.clone());
    let outcomes: Vec<Option<P>> =
        futures::stream::iter(&points).map(attempt).buffer_unordered(POINTS_AT_ONCE).collect().await;
    let failed: Vec<P> = outcomes.into_iter().flatten().collect();
    println!("{name}: {} of {all} points tried, {} failed", points.len(), failed.len());
    assert!(failed.is_empty(), "failed at {failed:?}");
}

/// Runs a command with a cut, or without, then runs it again elsewhere and checks the end. Returns the first's writes.
async fn disturb(case: Case, command: Command, cut: Option<(usize, Fault)>) -> Vec<RelayedRequest> {
    let renames = matches!(command, Command::RenamingMove | Command::CancelledRenamingMove);
    let case = if renames { case.renamed() } else { case };
    let (fleet, directory) = (Menagerie::seed(case).await, tempfile::tempdir().unwrap());
    let (case, directory) = (&fleet.case, directory.path());
    let (second, unused) = (case.setup().start(), Canceller::default());
    let run_again = async |command| second.ended(&start(&second, &fleet, command, directory, &unused).await).await;
    if command == Command::Restore {
        assert_eq!(run_again(Command::Backup).await.state(), State::Succeeded);
    }

    let canceller = Canceller::default();
    let cancels = move |_, write: &RelayedRequest| command.is_cancelled() && decides(write, "prepared");
    let wire = canceller.wire(case, cancels, cut.clone()).await;
    let first = wire.setup(case).start();
    let id = start(&first, &fleet, command, directory, &canceller).await;
    tokio::select! {
        () = wire.until_cut() => {}
        // A conflict with a heartbeat repeats a write, so a run can have fewer than the one that was counted.
        ended = first.ended(&id) => assert!(!wire.is_cut(), "it ended although it was cut off: {:?}", ended.failure),
    }
    drop(first);
    // The restore's source is left running, so that it can be compared with.
    if command != Command::Restore {
        fleet.assert_invariants().await;
    }

    let state = async || second.get(&id).await.map(|operation| operation.state());
    // A restore that has finished is not repeated: its Clusters are running.
    let finished = command == Command::Restore && state().await == Some(State::Succeeded);
    if (wire.is_cut() && !finished) || command.is_cancelled() {
        let operation = run_again(command).await;
        assert_eq!(operation.state(), State::Succeeded, "{:?} {:?}", operation.failure, operation.findings);
    }
    match command {
        Command::ChosenMove => fleet.assert_parted().await,
        Command::Backup => fleet.assert_untouched().await,
        Command::Restore => fleet.assert_restored().await,
        _ => fleet.assert_moved().await,
    }
    assert!(matches!(state().await, None | Some(State::Succeeded | State::Cancelled)), "the first is unfinished");
    wire.writes()
}

async fn start(
    mover: &TestMover,
    fleet: &Menagerie,
    command: Command,
    directory: &Path,
    canceller: &Canceller,
) -> String {
    let mut request = fleet.move_request();
    let request_id = uuid::Uuid::new_v4().to_string();
    request.request_id = request_id.clone();
    request.wave_size = u32::from(command == Command::TwoWaves);
    request.selection.as_mut().unwrap().clusters.extend((command == Command::ChosenMove).then(|| "running".into()));
    canceller.0.get_or_init(|| (mover.client(), request_id.clone()));
    let location = Some(BackupLocation { place: Some(Place::Directory(directory.to_str().unwrap().into())) });
    let operation = match command {
        Command::Backup => {
            let (source, selection, settling) = (request.source, request.selection, request.settling);
            let backup = BackupRequest { source, location, selection, settling, ..Default::default() };
            mover.client().backup(backup).await.unwrap().into_inner().operation
        }
        Command::Restore => {
            let restore = RestoreRequest { location, target: request.target, ..Default::default() };
            mover.client().restore(restore).await.unwrap().into_inner().operation
        }
        _ => mover.client().r#move(request).await.unwrap().into_inner().operation,
    };
    operation.unwrap().id
}

/// Lets a wire's hook cancel the operation that runs through it.
#[derive(Clone, Default)]
struct Canceller(Arc<OnceLock<(MoverClient, String)>>);

impl Canceller {
    async fn wire(
        &self,
        case: &Case,
        cancels: impl Fn(usize, &RelayedRequest) -> bool + Send + Sync + 'static,
        cut: Option<(usize, Fault)>,
    ) -> Wire {
        let operation = self.0.clone();
        Wire::new(case, move |number, write| {
            let cancelled = operation.get().cloned().filter(|_| cancels(number, write));
            let fault = cut.clone().filter(|(at, _)| *at == number).map_or(Fault::None, |(_, fault)| fault);
            async move {
                if let Some((mut client, id)) = cancelled {
                    // The cut may fall on the cancel's own write. The operation's end shows whether it was heard.
                    let _ = client.cancel_operation(CancelOperationRequest { id }).await;
                }
                fault
            }
        })
        .await
    }
}
