//! The Lease in a workload cluster: two recoveries of one fleet, and the old management cluster's return.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ferry_sandbox::{Fault, Relay, RelayedRequest};
use tokio::sync::Notify;

use super::management::{
    HELD, add_cluster, add_machine_kind, assert_blocker, recovered_by, resume_as_advised, run_onto, running, snapshot,
    url,
};
use super::workloads::Workload;
use crate::provider_changes::fixtures::Cluster;
use crate::rig::in_time;

/// A relay that keeps the first write waiting.
struct SlowFirstWrite {
    relay: Relay,
    reached: Arc<Notify>,
    opened: Arc<Notify>,
}

impl SlowFirstWrite {
    async fn to(workload: &Workload) -> Self {
        let (reached, opened) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let shared = (reached.clone(), opened.clone());
        let has_seen_a_write = AtomicBool::new(false);
        let hook = move |request: RelayedRequest| {
            let is_first = request.is_write() && !has_seen_a_write.swap(true, SeqCst);
            let (reached, opened) = shared.clone();
            async move {
                if is_first {
                    reached.notify_one();
                    opened.notified().await;
                }
                Fault::None
            }
        };
        Self { relay: Relay::start(&workload.plane, hook).await.unwrap(), reached, opened }
    }
}

/// Two namespaces of one cluster stand for two targets: only the Lease can tell either of the other.
#[tokio::test]
async fn of_two_recoveries_one_wins_and_a_fence_pauses_every_copy_but_the_winners() {
    let workloads = Workload::take_all().await;
    let [contested, spared, _] = &workloads[..] else { unreachable!() };
    let slow = SlowFirstWrite::to(contested).await;
    let (old, new) = Cluster::pair().await;
    add_machine_kind(&old).await;
    add_cluster(&old, "one", &std::fs::read_to_string(slow.relay.kubeconfig()).unwrap(), &["one-0"]).await;
    contested.join("one-0").await;
    let archives = snapshot(&old).await;
    let recover = |namespace| format!("recover --url {} --source-is-fenced --to-namespace {namespace}", url(&archives));

    let overtake = async {
        in_time("the first recovery's claim", slow.reached.notified()).await;
        run_onto(&new, &recover("second")).await.assert(0, "No Cluster is held.");
        slow.opened.notify_one();
    };
    let first = async {
        let first = run_onto(&new, &recover("first")).await;
        assert_blocker(&first, "first/one", &["OTHER_MANAGER"]);
        first
    };
    let (first, ()) = tokio::join!(first, overtake);
    first.assert(HELD, "1 of 1 Clusters stay paused");
    let winner = recovered_by(&new, "second/one").await.unwrap();
    assert_eq!(contested.manager().await.as_ref(), Some(&winner));
    assert_eq!(running(&new, "first").await, [""; 0]);

    // The old cluster comes back, with two Clusters that the snapshot lacks.
    add_cluster(&old, "spared", &spared.kubeconfig(), &[]).await;
    add_cluster(&old, "unknown", "no kubeconfig", &[]).await;
    let before = old.contents().await;
    old.run("fence --dry-run").await.assert(4, "would pause Cluster fleet/one");
    old.contents().await.assert_untouched_since(&before);
    let fence = old.run("fence").await;
    fence.assert(4, "Paused 1 Cluster ");
    assert_blocker(&fence, "fleet/unknown", &["NOT_FENCED", "pause it by hand"]);
    assert_eq!(running(&old, "fleet").await, ["spared", "unknown"]);

    // The loser may take the Cluster, but only from a rival that it has named to the user.
    let told = resume_as_advised(&first, "--accept one").await;
    assert_blocker(&told, "first/one", &["OTHER_MANAGER", &winner]);
    assert_eq!(contested.manager().await.as_ref(), Some(&winner));
    resume_as_advised(&told, "--accept one").await.assert(0, "No Cluster is held.");
    assert_eq!(contested.manager().await, recovered_by(&new, "first/one").await);

    // A fence makes a hold final, and a resume says so.
    let late = run_onto(&new, &format!("{} --accept one", recover("third"))).await;
    assert_blocker(&late, "third/one", &["OTHER_MANAGER"]);
    new.run("fence").await.assert(0, "Paused 2 Clusters ");
    resume_as_advised(&late, "").await.assert(0, "so it stays paused");
    for (namespace, expected) in [("first", &["one"][..]), ("second", &[]), ("third", &[])] {
        assert_eq!(running(&new, namespace).await, expected, "in {namespace}");
    }
}
