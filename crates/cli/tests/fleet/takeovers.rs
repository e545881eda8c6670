//! What happens around a takeover: while no mover runs, while a replica stands by, and when a lock may have lapsed.

use std::fs::{self, File, FileTimes};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use ferry_api::mover::State;
use ferry_sandbox::{Fault, Method, Relay, RelayedRequest};
use tempfile::tempdir;

use crate::rig::script::reply;
use crate::rig::wire::{Gate, creates_a_machine, interrupt_move, renews_a_lease};
use crate::rig::world::World;
use crate::rig::{Case, Setup, eventually, in_time, restore_request, succeeded};

const MANIFEST: &str = "ferry-manifest.yaml";

#[tokio::test]
async fn a_secret_that_is_rotated_while_no_mover_runs_reaches_the_target() {
    let case = Case::new().await;
    let world = World::new(&case, &case.seed(1).await);
    interrupt_move(&case, case.move_request(), |write| write.method == Method::DELETE).await;
    world.rotate("wc0000-kubeconfig").await;

    succeeded(&case.setup().start().run_move(case.move_request()).await);
    case.assert_moved(&world.expected()).await;
}

/// It goes by the file's access time, so it cannot fail on a file system that keeps none.
#[tokio::test]
async fn an_idle_replica_does_not_read_the_backup_of_a_restore_that_is_running() {
    let case = Case::new().await;
    case.seed(1).await;
    let directory = case.backed_up().await;
    let gate = Gate::new(&case, creates_a_machine).await;
    let busy = gate.wire.setup(&case).start();
    let id = busy.start_restore(restore_request(&directory)).await;
    gate.until_reached().await;
    let manifest = directory.path().join(MANIFEST);
    File::open(&manifest).unwrap().set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)).unwrap();

    let patrols = Arc::new(AtomicUsize::new(0));
    let counter = patrols.clone();
    let relay = Relay::start(&case.planes.target, move |request| {
        counter.fetch_add(request.path.ends_with("/configmaps").into(), SeqCst);
        std::future::ready(Fault::None)
    });
    let relay = relay.await.unwrap();
    let idle = Setup { target: relay.kubeconfig().into(), ..case.setup() }.start();
    idle.mover.take_over_orphans();
    eventually("several looks at the records", async || (patrols.load(SeqCst) >= 6).then_some(())).await;
    assert_eq!(fs::metadata(&manifest).unwrap().accessed().unwrap(), SystemTime::UNIX_EPOCH, "the backup was read");

    gate.open();
    succeeded(&busy.ended(&id).await);
}

#[tokio::test]
async fn a_backup_whose_leases_cannot_be_renewed_publishes_nothing() {
    let case = Case::new().await;
    case.seed(1).await;
    let has_paused = AtomicBool::new(false);
    let refuse_renewals = move |request: RelayedRequest| {
        has_paused.fetch_or(request.is_write() && request.path.contains("/clusterresourcesets/"), SeqCst);
        let is_refused = has_paused.load(SeqCst) && renews_a_lease(&request);
        std::future::ready(if is_refused { reply(500, "etcd is down") } else { Fault::None })
    };
    let relay = Relay::start(&case.planes.source, refuse_renewals).await.unwrap();
    let setup = Setup { source: relay.kubeconfig().into(), patience: Duration::from_secs(5), ..case.setup() };
    let directory = tempdir().unwrap();
    let mut request = case.backup_request(&directory);
    // By the end of it, another mover may have taken over and written a newer backup.
    request.settling.as_mut().unwrap().quiet_period = Some(setup.lease.into());

    let operation = in_time("the end of the backup", setup.start().run_backup(request)).await;
    assert!(!directory.path().join(MANIFEST).exists(), "the backup was published");
    assert_ne!(operation.state(), State::Succeeded);
}
