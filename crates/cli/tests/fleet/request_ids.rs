//! A request id that comes again with another request.

use ferry_api::mover::{Adaptation, BackupRequest, MoveRequest, RestoreRequest, State};
use tempfile::tempdir;
use tonic::{Code, Status};
use uuid::Uuid;

use crate::rig::{Case, TestMover, assert_state, is_paused, keep_paused, refused, restore_request, succeeded};

#[track_caller]
fn assert_reused<T>(outcome: Result<T, Status>) {
    assert_eq!(refused(outcome, "REQUEST_ID_REUSED").code(), Code::FailedPrecondition);
}

/// Sends requests that have the id of `first`, and differ from it in one thing each.
async fn assert_refuses_all_but(first: &MoveRequest, case: &Case, mover: &TestMover) {
    let directory = tempdir().unwrap();
    let backup = BackupRequest { request_id: first.request_id.clone(), ..case.backup_request(&directory) };
    assert_reused(mover.client().backup(backup).await);
    let restore = RestoreRequest { request_id: first.request_id.clone(), ..restore_request(&directory) };
    assert_reused(mover.client().restore(restore).await);

    let copying_status = Adaptation { copy_status: vec!["DevMachine".into()], ..Default::default() };
    for other in [
        MoveRequest { selection: case.choosing("wc0000").selection, ..first.clone() },
        MoveRequest { adaptation: Some(copying_status), ..first.clone() },
        MoveRequest { wave_size: 1, handover: None, ..first.clone() },
        MoveRequest { source: first.target.clone(), target: first.source.clone(), ..first.clone() },
    ] {
        assert_reused(mover.client().r#move(other).await);
    }
}

#[tokio::test]
async fn the_id_of_a_finished_move_serves_no_other_request_on_any_mover() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let first = MoveRequest { request_id: Uuid::new_v4().to_string(), ..case.move_request() };
    let mover = case.setup().start();
    let finished = mover.run_move(first.clone()).await;
    succeeded(&finished);

    for mover in [mover, case.setup().start()] {
        assert_refuses_all_but(&first, &case, &mover).await;
        let same = MoveRequest { handover: keep_paused(), settling: None, ..first.clone() };
        assert_eq!(mover.run_move(same).await, finished);
    }
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn the_id_of_an_unfinished_move_serves_no_other_request_on_any_mover() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let first = MoveRequest { request_id: Uuid::new_v4().to_string(), handover: keep_paused(), ..case.move_request() };
    let mover = case.setup().start();
    assert_state(&mover.run_move(first.clone()).await, State::Held);

    assert_refuses_all_but(&first, &case, &mover).await;
    assert_refuses_all_but(&first, &case, &case.setup().start()).await;
    assert!(is_paused(&case.on_target().await));

    succeeded(&mover.run_move(MoveRequest { handover: None, settling: None, ..first }).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn the_id_of_a_backup_does_not_stand_for_a_backup_to_another_place() {
    let case = Case::new().await;
    case.seed(0).await;
    let request_id = Uuid::new_v4().to_string();
    let backup_to = |directory| BackupRequest { request_id: request_id.clone(), ..case.backup_request(directory) };
    let written = tempdir().unwrap();
    let other = tempdir().unwrap();
    let mover = case.setup().start();
    succeeded(&mover.run_backup(backup_to(&written)).await);

    for mover in [mover, case.setup().start()] {
        assert_reused(mover.client().backup(backup_to(&other)).await);
    }
}

#[tokio::test]
async fn a_dry_run_is_never_found_under_the_id_of_the_real_request() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let real = MoveRequest { request_id: Uuid::new_v4().to_string(), ..case.move_request() };
    let mover = case.setup().start();
    succeeded(&mover.run_move(MoveRequest { validate_only: true, ..real.clone() }).await);
    assert_eq!(mover.get(&real.request_id).await, None);

    assert_eq!(mover.run_move(real.clone()).await.id, real.request_id);
    case.assert_moved(&before).await;
}
