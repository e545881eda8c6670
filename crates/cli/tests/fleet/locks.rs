//! What locks cost in a wide move, whom they keep out, and the first contact that comes before them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ferry_api::mover::{BackupRequest, CancelOperationRequest, MoveRequest, Phase, Settling, State};
use ferry_sandbox::{ControlPlane, Fault, MOVE_LABEL, Method, Relay};
use futures::future::join_all;
use serde_json::json;
use tempfile::tempdir;
use tokio::time::{Instant, sleep, sleep_until};

use crate::rig::script::{Script, on};
use crate::rig::wire::{Wire, renews_a_lease, renews_a_record};
use crate::rig::world::Side::Source;
use crate::rig::{Case, Setup, TestMover, assert_state, eventually, succeeded};

const NAMESPACES: usize = 30;
const RENEWALS_FOR_A_HEARTBEAT: usize = 8;
const HEARTBEATS: usize = 6;

/// Keeps an operation in Settle, with all its locks, until it is cancelled.
fn endless_settling() -> Option<Settling> {
    Some(Settling { quiet_period: Some(Duration::from_secs(3600).into()), ..Default::default() })
}

async fn until_settling(mover: &TestMover, id: &str) {
    eventually("Settle", async || mover.get(id).await?.progress.filter(|it| it.phase() == Phase::Settle)).await;
}

async fn cancel(mover: &TestMover, id: &str) {
    mover.client().cancel_operation(CancelOperationRequest { id: id.into() }).await.unwrap();
    assert_state(&mover.ended(id).await, State::Cancelled);
}

/// Gives a namespace something to move that cannot be paused.
async fn add_a_secret(case: &Case) {
    let secret = case.add("Secret", "only", &[]).await;
    case.source.patch(&secret, &json!({"metadata": {"labels": {MOVE_LABEL: ""}}})).await.unwrap();
}

async fn wide_move(case: &Case) -> MoveRequest {
    let namespaces = (0..NAMESPACES).map(async |_| {
        let other = case.another().await;
        add_a_secret(&other).await;
        other.namespace
    });
    let mut request = case.move_request();
    request.selection.as_mut().unwrap().namespaces = join_all(namespaces).await;
    request
}

#[tokio::test]
async fn a_move_of_many_namespaces_takes_several_leases_at_once() {
    let case = Case::new().await;
    let request = wide_move(&case).await;
    let waiting = Arc::new(AtomicUsize::new(0));
    let most_waiting = Arc::new(AtomicUsize::new(0));
    let most = most_waiting.clone();
    let slow_leases = Wire::new(&case, move |_, write| {
        let takes_a_lease = write.method == Method::POST && write.path.ends_with("/leases");
        let waiting = waiting.clone();
        let most = most.clone();
        async move {
            if takes_a_lease {
                most.fetch_max(waiting.fetch_add(1, SeqCst) + 1, SeqCst);
                sleep(Duration::from_millis(200)).await;
                waiting.fetch_sub(1, SeqCst);
            }
            Fault::None
        }
    });
    let slow_leases = slow_leases.await;

    succeeded(&slow_leases.setup(&case).start().run_move(request).await);
    assert!(most_waiting.load(SeqCst) > 2, "the Leases were taken one after the other");
}

#[derive(Default)]
struct Renewals {
    leases: AtomicUsize,
    records: AtomicUsize,
}

async fn count_renewals(plane: &ControlPlane) -> (Relay, Arc<Renewals>) {
    let renewals = Arc::<Renewals>::default();
    let counts = renewals.clone();
    let relay = Relay::start(plane, move |request| {
        counts.leases.fetch_add(renews_a_lease(&request).into(), SeqCst);
        counts.records.fetch_add(renews_a_record(&request).into(), SeqCst);
        std::future::ready(Fault::None)
    });
    (relay.await.unwrap(), renewals)
}

#[tokio::test]
async fn a_move_of_many_namespaces_renews_only_a_few_leases() {
    let case = Case::new().await;
    let mut request = wide_move(&case).await;
    request.settling = endless_settling();
    let (source, on_source) = count_renewals(&case.planes.source).await;
    let (target, on_target) = count_renewals(&case.planes.target).await;
    let mover = Setup::new(source.kubeconfig(), target.kubeconfig(), &case.state_namespace).start();
    let id = mover.start_move(request).await;
    until_settling(&mover, &id).await;

    for count in [&on_target.records, &on_target.leases, &on_source.leases] {
        count.store(0, SeqCst);
    }
    eventually("several heartbeats", async || (on_target.records.load(SeqCst) >= HEARTBEATS).then_some(())).await;
    let leases = [&on_source, &on_target].map(|side| side.leases.load(SeqCst));
    // The record and the Leases are not renewed in step, so the count can span a heartbeat more at each end.
    let allowed = (on_target.records.load(SeqCst) + 2) * RENEWALS_FOR_A_HEARTBEAT;
    cancel(&mover, &id).await;
    assert!(leases.iter().all(|count| (1..=allowed).contains(count)), "{leases:?} renewals, of {allowed} allowed");
}

/// Asserts that `second` is backed up while the backup of `first` holds its locks.
async fn assert_backed_up_side_by_side(first: &Case, second: &Case) {
    let mover = first.setup().start();
    let directories = [tempdir().unwrap(), tempdir().unwrap()];
    let endless = BackupRequest { settling: endless_settling(), ..first.backup_request(&directories[0]) };
    let id = mover.start_backup(endless).await;
    until_settling(&mover, &id).await;

    succeeded(&mover.run_backup(second.backup_request(&directories[1])).await);
    cancel(&mover, &id).await;
}

#[tokio::test]
async fn backups_of_namespaces_that_share_a_class_do_not_refuse_each_other() {
    let library = Case::new().await;
    let shelf = library.seed(0).await;
    let users = [library.another().await, library.another().await];
    let borrow = json!({"spec": {"topology": {"classRef": {"namespace": library.namespace}}}});
    for user in &users {
        let fleet = user.seed(1).await;
        user.source.patch(fleet.get("Cluster", "wc0000").unwrap(), &borrow).await.unwrap();
    }

    assert_backed_up_side_by_side(&users[0], &users[1]).await;
    library.assert_not_moved(&shelf).await;
}

#[tokio::test]
async fn backups_of_namespaces_with_nothing_to_pause_do_not_refuse_each_other() {
    let first = Case::new().await;
    let second = first.another().await;
    add_a_secret(&first).await;
    add_a_secret(&second).await;
    assert_backed_up_side_by_side(&first, &second).await;
}

#[tokio::test]
async fn a_source_that_is_slow_at_first_contact_does_not_fail_the_move() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let awake = OnceLock::new();
    script.repeat(usize::MAX, on(Source, ""), move |_, _| {
        let awake = *awake.get_or_init(|| Instant::now() + Duration::from_secs(8));
        async move {
            sleep_until(awake).await;
            Fault::None
        }
    });
    script.assert_moves(&case).await;
}
