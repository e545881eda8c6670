//! Moves that lose a side at the commit, and a user's word that the source is gone.

use std::path::Path;
use std::time::Duration;

use ferry_api::mover::{Handover, MoveRequest, ResumeOperationRequest, State};
use ferry_sandbox::{Fault, Method, Relay};
use tempfile::tempdir;

use crate::rig::script::reply;
use crate::rig::wire::{Wire, decides};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::World;
use crate::rig::{Case, Finished, Setup, assert_state, ferry, is_paused, refused};

const PATIENCE: Duration = Duration::from_secs(5);

fn source_is_gone() -> Option<Handover> {
    Some(Handover { source_is_gone: true, ..Default::default() })
}

/// Runs a move whose source falls silent just before the commit, and returns its id.
async fn stop_at_the_commit(case: &Case) -> String {
    let wire = Wire::cut_before(case, |write| decides(write, "committed")).await;
    let mover = Setup { source: wire.source.kubeconfig().into(), patience: PATIENCE, ..case.setup() }.start();
    let stopped = mover.run_move(case.move_request()).await;
    assert_state(&stopped, State::Stopped);
    stopped.id
}

/// Says that the source is gone, in a rerun and in a resume, to a mover that has this kubeconfig for the source.
async fn assert_disbelieved(case: &Case, id: &str, source: &Path, reason: &str) {
    let mover = Setup { source: source.into(), ..case.setup() }.start();
    let rerun = MoveRequest { handover: source_is_gone(), ..case.move_request() };
    refused(mover.client().r#move(rerun).await, reason);
    let resume = ResumeOperationRequest { id: id.into(), handover: source_is_gone(), accept_clusters: Vec::new() };
    refused(mover.client().resume_operation(resume).await, reason);
    assert!(is_paused(&case.on_target().await));
}

#[tokio::test]
async fn a_source_that_answers_is_not_gone_even_if_it_turns_the_user_away() {
    let case = Case::new().await;
    case.seed(1).await;
    let id = stop_at_the_commit(&case).await;

    for status in [401, 403] {
        let refusing =
            Relay::start(&case.planes.source, move |_| std::future::ready(reply(status, "no"))).await.unwrap();
        assert_disbelieved(&case, &id, refusing.kubeconfig(), "SOURCE_ANSWERS").await;
    }
    assert_disbelieved(&case, &id, case.planes.source.kubeconfig(), "SOURCE_ANSWERS").await;
}

#[tokio::test]
async fn a_mistyped_kubeconfig_is_no_proof_that_the_source_is_gone() {
    let case = Case::new().await;
    case.seed(1).await;
    let id = stop_at_the_commit(&case).await;

    let directory = tempdir().unwrap();
    assert_disbelieved(&case, &id, &directory.path().join("mistyped"), "KUBECONFIG_UNUSABLE").await;
}

#[tokio::test]
async fn a_user_who_has_only_the_targets_kubeconfig_finishes_a_move_whose_source_is_gone() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let id = stop_at_the_commit(&case).await;

    let mut resume = ferry(["operations", "resume", &id, "--source-is-gone"]);
    resume.args(["--state-namespace", &case.state_namespace]);
    resume.arg("--to-kubeconfig").arg(case.planes.target.kubeconfig());
    Finished::run(resume).await.assert(0, "Moved");
    assert_eq!(before.differences(&case.on_target().await), [""; 0]);
    assert!(is_paused(&case.on_source().await));
}

#[tokio::test]
async fn a_target_that_dies_prepared_keeps_the_source_paused_so_that_both_never_run() {
    let case = Case::new().await;
    let world = World::new(&case, &case.seed(1).await);
    let wire = Wire::new(&case, |_, write| {
        std::future::ready(if decides(write, "prepared") { Fault::LoseReply } else { Fault::None })
    });
    let wire = wire.await;
    let first = Setup { target: wire.target.kubeconfig().into(), patience: PATIENCE, ..case.setup() }.start();
    assert_state(&first.run_move(case.move_request()).await, State::Stopped);
    assert!(!world.runs(Source, "wc0000").await, "the source runs although the target may still be committed");
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/ferry", case.namespace);
    let lease = case.source.request(Method::GET, &path, None).await.unwrap();
    assert_ne!(lease["metadata"]["annotations"]["ferry.dev/decision"], "aborted");

    let silent = Relay::start(&case.planes.source, async |_| Fault::Reset).await.unwrap();
    let second = Setup { source: silent.kubeconfig().into(), patience: PATIENCE, ..case.setup() }.start();
    second.run_move(MoveRequest { handover: source_is_gone(), ..case.move_request() }).await;
    assert!(!(world.runs(Source, "wc0000").await && world.runs(Target, "wc0000").await));
}
