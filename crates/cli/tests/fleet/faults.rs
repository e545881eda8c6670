//! A move over a network that fails all the time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferry_api::mover::State;
use ferry_sandbox::{Contract, Fault, Fleet, Relay};

use crate::rig::{Case, Setup};

#[tokio::test]
async fn twenty_clusters_arrive_exactly_although_one_request_in_ten_fails() {
    let case = Case::alone().await;
    Fleet::new(&case.namespace, Contract::V1Beta2).clusters(20).seed(&case.source).await.unwrap();
    let before = case.on_source().await;

    let (dice, injected) = (Arc::new(Mutex::new(fastrand::Rng::with_seed(10))), Arc::new(AtomicUsize::new(0)));
    let unreliable = |plane| {
        let (dice, injected) = (dice.clone(), injected.clone());
        Relay::start(plane, move |_| {
            let fault = match dice.lock().unwrap().usize(..40) {
                0 => Fault::Reset,
                1 => Fault::LoseReply,
                2 => Fault::Reply { status: 429, message: "too many requests".into() },
                3 => Fault::Reply { status: 500, message: "etcdserver: leader changed".into() },
                _ => Fault::None,
            };
            injected.fetch_add(usize::from(fault != Fault::None), Ordering::SeqCst);
            std::future::ready(fault)
        })
    };
    let (source, target) = tokio::try_join!(unreliable(&case.planes.source), unreliable(&case.planes.target)).unwrap();
    let setup = Setup::new(source.kubeconfig(), target.kubeconfig(), &case.state_namespace);
    let operation = Setup { lease: Duration::from_secs(15), ..setup }.start().run_move(case.move_request()).await;

    let (requests, injected) = (source.requests() + target.requests(), injected.load(Ordering::SeqCst));
    println!("{} objects, {requests} requests, {injected} failed", before.len());
    assert_eq!(operation.state(), State::Succeeded, "{:?} {:?}", operation.failure, operation.findings);
    assert!(injected * 12 > requests);
    assert_eq!(operation.summary.unwrap().created as usize, before.len());
    case.assert_moved(&before).await;
}
