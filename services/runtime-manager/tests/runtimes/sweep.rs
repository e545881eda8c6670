//! Cuts the service off at each write of each kind of operation, and compares the end with an undisturbed run.
//!
//! It tries a seeded sample of the points, or all of them if `FERRY_SWEEP=all` is set.

use std::panic::AssertUnwindSafe;

use ferry_api::runtime::OperationState;
use ferry_sandbox::Fault;
use futures::{FutureExt, StreamExt, stream};
use tokio::sync::watch;
use uuid::Uuid;

use crate::rig::*;

const SEED: u64 = 4;
const SAMPLE: usize = 24;
const AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cut {
    KilledBefore,
    KilledAfter,
    /// The write lands, its reply is lost, and the service lives on.
    ReplyLost,
}

struct Scenario {
    row: Row,
    action: Action,
    writes: Vec<String>,
    outcome: Outcome,
}

async fn prepared(row: Row, action: Action) -> (Case<'static>, Service) {
    let case = Case::new(row).await;
    let service = case.start().await;
    action.prepare(row, &case, &service).await;
    case.wire.forget();
    (case, service)
}

async fn undisturbed((row, action): (Row, Action)) -> Scenario {
    let (case, service) = prepared(row, action).await;
    action.request(&service, "").await.unwrap();
    let outcome = action.outcome(&case, &service).await;
    assert!(outcome.operations.iter().all(|it| it.1 == OperationState::Succeeded), "{row:?} {outcome:?}");
    // Whether progress is written depends on timing. The kill while waiting covers those writes.
    let mut writes: Vec<String> = Vec::new();
    for write in case.wire.writes() {
        if !(writes.contains(&write) || (action.builds() && write == "record awaitRuntime")) {
            writes.push(write);
        }
    }
    Scenario { row, action, writes, outcome }
}

async fn disturbed(scenario: &Scenario, position: usize, cut: Cut) {
    let Scenario { row, action, writes, outcome } = scenario;
    let ((case, mut service), write) = (prepared(*row, *action).await, writes[position].clone());
    let (attempts, mut counted) = watch::channel(0);
    case.wire.disturb(move |request| {
        let (is_it, earlier) = (describe(request) == write, *attempts.borrow());
        attempts.send_modify(|attempts| *attempts += usize::from(is_it));
        match (cut, earlier) {
            (Cut::KilledBefore, 0) if is_it => Fault::Reset,
            (_, 0) if is_it => Fault::LoseReply,
            (Cut::ReplyLost, _) | (_, 0) => Fault::None,
            _ => Fault::Reset,
        }
    });
    let request_id = Uuid::new_v4().to_string();
    // The service tries again only once the first attempt is over.
    let struck = in_time("the write", counted.wait_for(|attempts| *attempts >= 2)).map(|it| drop(it.unwrap()));
    if cut == Cut::ReplyLost {
        tokio::join!(action.request(&service, &request_id), struck).0.unwrap();
    } else {
        let request = action.request(&service, &request_id).then(|_| std::future::pending());
        tokio::select! { () = request => {}, () = struck => {} }
        drop(service);
        case.wire.mend();
        service = case.start().await;
        action.request(&service, &request_id).await.unwrap();
    }

    let intent = writes.iter().position(|write| write == "record ordering");
    let orders_sent = match cut {
        Cut::KilledAfter if intent == Some(position) => 0,
        Cut::KilledBefore if intent.is_some_and(|intent| intent + 1 == position) => 1,
        _ => {
            let mut actual = action.outcome(&case, &service).await;
            // The Provisioner cannot tell of a removal that it has finished, so one that went unrecorded is repeated.
            if cut == Cut::KilledBefore && writes[position] == "record awaitProvisioner" {
                actual.mutations.dedup_by(|one, other| one == other && one == "deprovisionRuntime");
            }
            return assert_eq!(actual, *outcome);
        }
    };
    let id = &action.id();
    assert_failed(&service.at_rest(id).await, "PROVISIONER_REPLY_LOST", &format!("shoot {id}"));
    let earlier = usize::from(*action == Action::Unsuspend);
    assert_eq!(case.provisioner.count("provisionRuntime"), earlier + orders_sent);
    assert_eq!((case.legacy_clusters(id).len(), case.find("Runtime", id).await), (orders_sent, None));
}

#[tokio::test]
async fn an_operation_that_is_cut_off_at_any_write_ends_as_if_it_had_not_been() {
    let of_row = |row| Action::under(row).into_iter().map(move |action| (row, action));
    let all = Row::BESIDE_A_PROVISIONER.into_iter().flat_map(of_row);
    let scenarios: Vec<Scenario> = stream::iter(all).map(undisturbed).buffered(AT_ONCE).collect().await;
    let mut points = Vec::new();
    for scenario in &scenarios {
        for position in 0..scenario.writes.len() {
            points.extend([Cut::KilledBefore, Cut::KilledAfter, Cut::ReplyLost].map(|cut| (scenario, position, cut)));
        }
    }
    let total = points.len();
    if std::env::var("FERRY_SWEEP").as_deref() != Ok("all") {
        fastrand::Rng::with_seed(SEED).shuffle(&mut points);
        points.truncate(SAMPLE);
    }
    println!("trying {} of {total} points", points.len());
    let attempt = async |(scenario, position, cut): (&Scenario, usize, Cut)| {
        let failed = AssertUnwindSafe(disturbed(scenario, position, cut)).catch_unwind().await.is_err();
        failed.then(|| format!("{:?} {:?} {cut:?} {}", scenario.row, scenario.action, scenario.writes[position]))
    };
    let outcomes: Vec<_> = stream::iter(points).map(attempt).buffer_unordered(AT_ONCE).collect().await;
    assert_eq!(Vec::from_iter(outcomes.into_iter().flatten()), [""; 0]);
}
