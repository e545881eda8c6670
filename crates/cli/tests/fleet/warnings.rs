//! What a move says when it cannot tidy up, cannot get a quiet source, or finds its copies changed.

use std::time::Duration;

use ferry_api::mover::{Handover, MoveRequest, State};
use ferry_sandbox::Fault;
use serde_json::json;

use crate::rig::script::{Script, on, reply};
use crate::rig::webhook::{Review, Verdict, Webhook};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::label;
use crate::rig::{Case, assert_state, in_time, own_reasons, succeeded};

#[tokio::test]
async fn an_undisturbed_move_warns_of_nothing() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    assert_eq!(own_reasons(&script.assert_moves(&case).await), [""; 0]);
}

#[tokio::test]
async fn with_leave_source_a_lease_that_cannot_be_deleted_is_only_a_warning() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.fail(usize::MAX, on(Source, "DELETE leases/ferry"), reply(403, "forbidden"));

    let handover = Some(Handover { leave_source: true, ..Default::default() });
    let operation = script.run(MoveRequest { handover, ..case.move_request() }).await;
    succeeded(&operation);
    assert_eq!(own_reasons(&operation), ["LEASE_LEFT"]);
    assert!(script.world.runs(Target, "wc0000").await);
}

#[tokio::test]
async fn a_move_whose_end_cannot_be_recorded_succeeds_and_says_so() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let last_write = on(Target, "").after(Target, "DELETE leases/ferry").containing("ferry.dev/finished");
    script.fail(usize::MAX, last_write, reply(403, "forbidden"));
    assert_eq!(own_reasons(&script.assert_moves(&case).await), ["NOT_RECORDED"]);
}

#[tokio::test]
async fn a_source_that_never_comes_to_rest_fails_the_move_and_runs_again() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    let settling = on(Source, "GET devmachines").after(Source, "PATCH clusterresourcesets/cni");
    script.repeat(usize::MAX, settling, async |world, round| {
        world.edit(Source, "DevMachine", "wc0000-cp-0", label(&format!("round-{round}"))).await;
        Fault::None
    });
    let mut request = case.move_request();
    request.settling.as_mut().unwrap().timeout = Some(Duration::from_secs(1).into());

    let operation = in_time("the end of the move", script.run(request)).await;
    assert_state(&operation, State::Failed);
    assert_eq!(operation.failure.unwrap().reason, "NOT_SETTLED");
    case.assert_not_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn a_copy_that_the_targets_admission_changes_is_reported() {
    let case = Case::new().await;
    case.seed(1).await;
    let upgrade = |review: &Review| match review.request.as_str() {
        "CREATE Machine/wc0000-cp-0" => {
            Verdict::Patch(json!([{"op": "replace", "path": "/spec/version", "value": "v1.35.0"}]))
        }
        _ => Verdict::Allow,
    };
    let webhook = Webhook::install_mutating(&case.target, &case.namespace, &["machines"], upgrade).await;
    let operation = case.setup().start().run_move(case.move_request()).await;
    webhook.remove().await;

    succeeded(&operation);
    let altered = operation.findings.iter().find(|finding| finding.reason == "ALTERED_ON_TARGET").unwrap();
    assert_eq!(altered.object.as_ref().unwrap().name, "wc0000-cp-0");
    assert!(altered.message.contains("spec.version"), "{altered:?}");
}
