//! `ferry operations` with the clusters under other flags than the operation had, or with one of them dead.

use std::path::Path;

use ferry_api::mover::{MoveRequest, State};
use ferry_sandbox::{Fault, Relay};
use uuid::Uuid;

use crate::rig::{Case, Finished, assert_state, ferry, keep_paused};

async fn run(case: &Case, words: &[&str], kubeconfigs: &[(&str, &Path)]) -> Finished {
    let mut command = ferry(words);
    command.args(["--state-namespace", &case.state_namespace]);
    for (flag, path) in kubeconfigs {
        command.arg(flag).arg(path);
    }
    Finished::run(command).await
}

async fn hold_a_move(case: &Case) -> String {
    let held = case.setup().start().run_move(MoveRequest { handover: keep_paused(), ..case.move_request() }).await;
    assert_state(&held, State::Held);
    held.id
}

#[tokio::test]
async fn a_drill_is_found_and_cancelled_with_its_target_as_the_only_kubeconfig() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let directory = case.backed_up().await;
    let id = Uuid::new_v4().to_string();
    let target = case.planes.target.kubeconfig();
    let drill = ["restore", "--keep-paused", "--request-id", &id, "--directory", directory.path().to_str().unwrap()];
    run(&case, &drill, &[("--to-kubeconfig", target)]).await.assert(0, "resume");

    let only = [("--kubeconfig", target)];
    run(&case, &["operations", "list"], &only).await.assert(0, &id);
    run(&case, &["operations", "get", &id], &only).await.assert(0, "held");
    run(&case, &["operations", "cancel", &id], &only).await.assert(0, "cancelled");
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_held_move_is_found_and_resumed_with_source_and_target_swapped() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let id = hold_a_move(&case).await;

    let swapped =
        [("--kubeconfig", case.planes.target.kubeconfig()), ("--to-kubeconfig", case.planes.source.kubeconfig())];
    run(&case, &["operations", "list"], &swapped).await.assert(0, &id);
    run(&case, &["operations", "get", &id], &swapped).await.assert(0, "held");
    run(&case, &["operations", "resume", &id], &swapped).await.assert(0, "Moved");
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn operations_are_listed_with_a_warning_and_shown_although_one_side_is_dead() {
    let case = Case::new().await;
    case.seed(1).await;
    let id = hold_a_move(&case).await;

    let dead = Relay::start(&case.planes.source, async |_| Fault::Reset).await.unwrap();
    let kubeconfigs = [("--kubeconfig", dead.kubeconfig()), ("--to-kubeconfig", case.planes.target.kubeconfig())];
    let get = ["operations", "get", &id];
    let (listed, shown) =
        tokio::join!(run(&case, &["operations", "list"], &kubeconfigs), run(&case, &get, &kubeconfigs));
    listed.assert(0, &id);
    assert!(listed.stderr.to_lowercase().contains("warning"), "{listed:#?}");
    shown.assert(0, "held");
}
