//! Cuts a recovery off at each of its writes to the target: while it installs the providers, restores, holds a Cluster,
//! and is resumed to accept that. It samples its points as the sweep of moves does.
//!
//! The one write to the workload cluster lies between two of those, so a cut falls on each side of it.

use std::time::Duration;

use ferry_api::mover::backup_location::Place;
use ferry_api::mover::{
    BackupLocation, Operation, RecoverRequest, Recovery, RestoreRequest, ResumeOperationRequest, State,
};
use ferry_sandbox::{Fault, RelayedRequest};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::management::{add_cluster, add_machine_kind, recovered_by, running, snapshot, unmarked_contents, url};
use super::workloads::{Workload, secret_with};
use crate::crash_sweep::sample::{Point, sweep};
use crate::provider_changes::fixtures::{Cluster, Contents};
use crate::rig::wire::Wire;
use crate::rig::{Setup, TestMover, assert_state, blockers, in_time};

/// Nobody waits this one out.
const FIRST_LEASE: Duration = Duration::from_secs(15);
/// The first mover's wire is cut, so the successor waits only for writes in flight.
const SUCCESSORS_LEASE: Duration = Duration::from_secs(2);

/// A snapshot in which the Cluster `good` matches this workload cluster, and `held` has no usable kubeconfig.
struct Loss<'a> {
    workload: &'a Workload,
    archives: TempDir,
    saved: Contents,
}

#[tokio::test]
async fn a_recovery_that_is_cut_off_at_any_write_is_finished_and_runs_no_cluster_unchecked() {
    let workloads = Workload::take_all().await;
    let source = Cluster::installed().await;
    add_machine_kind(&source).await;
    add_cluster(&source, "good", "", &["good-0"]).await;
    add_cluster(&source, "held", "no kubeconfig", &[]).await;
    // Points that run side by side need a Lease each.
    let mut losses = Vec::new();
    for workload in workloads.iter() {
        workload.join("good-0").await;
        source.patch("Secret fleet/good-kubeconfig", secret_with(&workload.kubeconfig())).await;
        losses.push(Mutex::new(Loss { workload, archives: snapshot(&source).await, saved: source.contents().await }));
    }
    drop(source);

    let writes = losses[0].lock().await.recover(None).await;
    let cuts = |write| [Fault::Reset, Fault::LoseReply].map(|fault| Point { write, fault });
    sweep("Recover", (0..writes).flat_map(cuts).collect(), async |point| {
        losses[point.write % losses.len()].lock().await.recover(Some(point)).await;
    })
    .await;
}

impl Loss<'_> {
    /// Returns the number of the first mover's writes.
    async fn recover(&self, cut: Option<Point>) -> usize {
        self.workload.remove_lease().await;
        let target = Cluster::empty().await;
        let id = Uuid::new_v4().to_string();
        // A cut before a write leaves nearly what a cut after the previous write does, so each way on takes one.
        let resumes = cut.as_ref().is_some_and(|point| point.fault == Fault::LoseReply);
        let (wire, has_accepted) = self.run_first(&target, &id, cut).await;
        self.assert_safe(&target, has_accepted).await;

        let kubeconfig = target.plane().kubeconfig();
        let successor = Setup { lease: SUCCESSORS_LEASE, ..Setup::new(kubeconfig, kubeconfig, "ferry-system") }.start();
        let finish = async {
            let mut operation = match successor.get(&id).await {
                Some(first) if first.state() == State::Succeeded => first,
                Some(_) if resumes => resume(&successor, &id, &[]).await,
                _ => self.start(&successor, "").await,
            };
            if !has_accepted || operation.state() != State::Succeeded {
                assert_holds(&operation);
                assert_eq!(running(&target, "fleet").await, ["good"]);
                operation = resume(&successor, &operation.id, &["held"]).await;
            }
            operation
        };
        let operation = in_time("the recovery's end", finish).await;
        assert_state(&operation, State::Succeeded);
        unmarked_contents(&target).await.assert_same_as(&self.saved);
        assert_eq!(self.workload.manager().await.as_ref(), Some(&operation.id));
        assert_eq!(recovered_by(&target, "fleet/good").await, Some(operation.id));
        target.assert_released().await;
        let first = successor.get(&id).await.map(|operation| operation.state());
        assert!(!matches!(first, Some(State::Running | State::Stopped)), "the first run is {first:?}");
        wire.writes().len()
    }

    /// Runs until the end or the cut, and tells whether the user had come to accept the held Cluster.
    async fn run_first(&self, target: &Cluster, id: &str, cut: Option<Point>) -> (Wire, bool) {
        let hook = move |number, _: &RelayedRequest| {
            let cut_here = cut.as_ref().filter(|point| point.write == number);
            std::future::ready(cut_here.map_or(Fault::None, |point| point.fault.clone()))
        };
        let wire = Wire::between(target.plane(), target.plane(), hook).await;
        let setup = Setup::new(wire.source.kubeconfig(), wire.target.kubeconfig(), "ferry-system");
        let mover = Setup { lease: FIRST_LEASE, ..setup }.start();
        let mut has_accepted = false;
        let work = async {
            let held = self.start(&mover, id).await;
            if !wire.is_cut() {
                assert_holds(&held);
                has_accepted = true;
                resume(&mover, id, &["held"]).await;
            }
        };
        let run = async {
            tokio::select! {
                () = wire.until_cut() => {}
                () = work => {}
            }
        };
        in_time("the first run's end", run).await;
        (wire, has_accepted)
    }

    /// What must hold at every moment: a Cluster runs only with all of its parts, and only if it may.
    async fn assert_safe(&self, target: &Cluster, has_accepted: bool) {
        let running = running(target, "fleet").await;
        assert!(has_accepted || !running.contains(&"held".into()));
        if running.contains(&"good".into()) {
            let manager = self.workload.manager().await;
            assert!(manager.is_some());
            assert_eq!(recovered_by(target, "fleet/good").await, manager);
        }
        if !running.is_empty() {
            let is_no_lock = |it: &Value| it["kind"] != "Lease";
            assert_eq!(target.contents().await.only(is_no_lock).names(), self.saved.names());
        }
    }

    async fn start(&self, mover: &TestMover, request_id: &str) -> Operation {
        let restore = RestoreRequest {
            location: Some(BackupLocation { place: Some(Place::Url(url(&self.archives))) }),
            target: "target".into(),
            request_id: request_id.into(),
            ..Default::default()
        };
        let recovery = Some(Recovery { source_is_fenced: true, ..Default::default() });
        let started = mover.client().recover(RecoverRequest { restore: Some(restore), recovery }).await;
        mover.ended(&started.unwrap().into_inner().operation.unwrap().id).await
    }
}

async fn resume(mover: &TestMover, id: &str, accepted: &[&str]) -> Operation {
    let accept_clusters = accepted.iter().map(|name| name.to_string()).collect();
    let request = ResumeOperationRequest { id: id.into(), accept_clusters, handover: None };
    mover.client().resume_operation(request).await.unwrap();
    mover.ended(id).await
}

#[track_caller]
fn assert_holds(operation: &Operation) {
    assert_state(operation, State::Stopped);
    assert_eq!(blockers(operation), ["WORKLOAD_UNREACHABLE held"], "{:?}", operation.failure);
}
