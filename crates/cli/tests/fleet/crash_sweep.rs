//! Cuts a mover off at each of its writes, before the write and after it, and cancels it at each before the commit.
//!
//! Each test tries a sample of its points that changes with the commit, or all of them if `FERRY_SWEEP=all` is set.
//! `sample.rs` lists the other variables. The ignored tests need another release's `ferry` binary in `FERRY_PREVIOUS`.

mod command;
mod late_writer;
pub mod sample;
mod trial;

use ferry_api::mover::State;
use ferry_sandbox::{Fault, Method, RelayedRequest};

use self::command::Command;
use self::sample::{Point, sweep};
use self::trial::{Recovery, Trial};
use crate::rig::Case;
use crate::rig::menagerie::Menagerie;
use crate::rig::wire::decides;

#[tokio::test]
async fn a_move_that_is_cut_off_at_any_write_is_finished_by_the_same_command() {
    sweep_cuts(Command::Move, Recovery::SameCommand).await;
}

#[tokio::test]
async fn an_undo_that_is_cut_off_at_any_write_is_finished_and_the_move_made_anew() {
    sweep_cuts(Command::CancelledMove, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_move_of_one_cluster_that_is_cut_off_at_any_write_is_finished_and_spares_the_other() {
    sweep_cuts(Command::ChosenMove, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_move_to_another_namespace_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::RenamingMove, Recovery::SameCommand).await;
}

#[tokio::test]
async fn an_undo_in_another_namespace_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::CancelledRenamingMove, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_move_of_two_waves_that_is_cut_off_at_any_write_is_finished() {
    sweep_cuts(Command::TwoWaves, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_backup_that_is_cut_off_at_any_write_leaves_no_pause_once_it_is_run_again() {
    sweep_cuts(Command::Backup, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_restore_that_is_cut_off_at_any_write_is_finished_by_the_same_command() {
    sweep_cuts(Command::Restore, Recovery::SameCommand).await;
}

#[tokio::test]
async fn a_move_that_is_cut_off_at_any_write_is_finished_by_a_resume() {
    sweep_cuts(Command::Move, Recovery::Resume).await;
}

#[tokio::test]
async fn a_drill_that_is_cut_off_at_any_write_is_held_by_one_resume_and_unpaused_by_a_second() {
    sweep_cuts(Command::Drill, Recovery::Resume).await;
}

#[tokio::test]
async fn a_move_that_is_cut_off_at_any_write_carries_over_what_a_late_writer_wrote() {
    sweep_cuts(Command::Move, Recovery::AfterLateWrites).await;
}

#[tokio::test]
#[ignore = "needs FERRY_PREVIOUS"]
async fn a_move_that_the_previous_release_began_is_finished() {
    sweep_cuts(Command::Move, Recovery::Upgrade).await;
}

#[tokio::test]
#[ignore = "needs FERRY_PREVIOUS"]
async fn a_move_of_two_waves_that_the_previous_release_began_is_finished() {
    sweep_cuts(Command::TwoWaves, Recovery::Upgrade).await;
}

#[tokio::test]
#[ignore = "needs FERRY_PREVIOUS"]
async fn a_restore_that_the_previous_release_began_is_finished() {
    sweep_cuts(Command::Restore, Recovery::Upgrade).await;
}

#[tokio::test]
#[ignore = "needs FERRY_PREVIOUS"]
async fn a_backup_that_the_previous_release_began_is_finished() {
    sweep_cuts(Command::Backup, Recovery::Upgrade).await;
}

#[tokio::test]
#[ignore = "needs FERRY_PREVIOUS"]
async fn a_move_that_this_release_began_is_finished_by_the_previous_release() {
    sweep_cuts(Command::Move, Recovery::Downgrade).await;
}

#[tokio::test]
async fn a_cancel_at_any_write_before_the_commit_leaves_both_sides_as_they_were() {
    let turn = turn().await;
    let writes = try_at(&turn, Command::Move, Recovery::SameCommand, None).await;
    let commit = writes.iter().position(|write| decides(write, "committed")).unwrap();
    let points = (0..commit).map(|write| Point { write, fault: Fault::None });
    sweep("Cancel", points.collect(), async |point| {
        let trial = Trial::prepare(turn.another().await, Command::Move).await;
        trial.run_first(None, move |number, _| number == point.write).await;
        assert_eq!(trial.state().await, Some(State::Cancelled));
        trial.fleet.assert_untouched().await;
    })
    .await;
}

#[tokio::test]
async fn a_cut_between_linking_an_adopted_object_and_handing_its_fields_back_leaves_no_trace() {
    let turn = turn().await;
    let writes = try_at(&turn, Command::TwoWaves, Recovery::SameCommand, None).await;
    let link = writes.iter().position(|write| write.method == Method::PATCH && write.path.ends_with("/addon"));
    let point = Point { write: link.unwrap(), fault: Fault::LoseReply };
    try_at(&turn, Command::TwoWaves, Recovery::SameCommand, Some(point)).await;
}

async fn turn() -> Case {
    let turn = Case::alone().await;
    Menagerie::install(&turn).await;
    turn
}

async fn sweep_cuts(command: Command, recovery: Recovery) {
    let turn = turn().await;
    let writes = try_at(&turn, command, recovery, None).await;
    let first = match command.is_cancelled() {
        true => writes.iter().position(|write| decides(write, "prepared")).unwrap() + 1,
        false => 0,
    };
    // A cut before a write leaves nearly what a cut after the previous write does, so one sweep of both is enough.
    let faults: &[Fault] = match recovery {
        Recovery::SameCommand => &[Fault::Reset, Fault::LoseReply],
        _ => &[Fault::LoseReply],
    };
    let mut points = Vec::new();
    for write in first..writes.len() {
        points.extend(faults.iter().map(|fault| Point { write, fault: fault.clone() }));
    }
    sweep(&format!("{command:?}, {recovery:?}"), points, async |point| {
        try_at(&turn, command, recovery, Some(point)).await;
    })
    .await;
}

/// Returns the writes of the run that was cut off.
async fn try_at(turn: &Case, command: Command, recovery: Recovery, cut: Option<Point>) -> Vec<RelayedRequest> {
    let trial = Trial::prepare(turn.another().await, command).await;
    trial.run(recovery, cut).await
}
