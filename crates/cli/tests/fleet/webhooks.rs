//! Moves under real admission webhooks. Every move reads the webhook configurations, so these tests run alone.

use std::collections::BTreeSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_api::mover::{Handover, ResumeOperationRequest, State};
use ferry_sandbox::Snapshot;
use serde_json::json;

use crate::rig::webhook::{Review, TIMEOUT, Verdict, Webhook};
use crate::rig::world::World;
use crate::rig::{Case, assert_state};

const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
const PASSWORD: &str = "correct-horse-battery";

fn count(reviews: &[Review], request: &str) -> usize {
    reviews.iter().filter(|review| review.request == request).count()
}

fn is_marked(review: &Review) -> bool {
    review.object["metadata"]["annotations"][DELETE_FOR_MOVE].is_string()
}

/// Returns how many deletes there were.
fn assert_deletes_were_safe(reviews: &[Review]) -> usize {
    let deletes: Vec<&Review> = reviews.iter().filter(|review| review.request.starts_with("DELETE")).collect();
    for review in &deletes {
        let metadata = &review.object["metadata"];
        assert!(is_marked(review), "{} lacks the mark", review.request);
        assert!(metadata["deletionTimestamp"].is_null(), "{} is terminating", review.request);
        assert!(metadata["finalizers"].is_null(), "{} would leave it terminating", review.request);
    }
    deletes.len()
}

#[tokio::test]
async fn a_move_outlasts_webhooks_that_are_slow_down_or_stale_and_passes_their_warnings_on() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let on_target = Webhook::install(&case.target, &case.namespace, &["machines"], |review| {
        match (review.request.as_str(), review.repeats) {
            ("CREATE Machine/wc0000-cp-0", 0) => Verdict::AllowAfter(TIMEOUT * 2),
            ("CREATE Machine/wc0000-md-0-0", 0..4) => Verdict::HangUp,
            ("CREATE ConfigMap/cni-addon", _) => Verdict::Warn("the add-on is \"old\"".into()),
            _ => Verdict::AllowAfter(Duration::from_millis(300)),
        }
    })
    .await;
    let on_source = Webhook::install(&case.source, &case.namespace, &["clusters", "clusterclasses"], |review| {
        match (review.request.as_str(), review.repeats) {
            ("UPDATE Cluster/wc0000" | "dry DELETE Cluster/wc0000" | "DELETE Cluster/wc0000", 0..2) => Verdict::HangUp,
            ("DELETE ClusterClass/in-memory", 0..3) | ("dry DELETE ClusterClass/in-memory", _) => {
                Verdict::Deny("ClusterClass cannot be deleted because it is used by 1 Cluster(s)".into())
            }
            ("DELETE Cluster/wc0000", _) => Verdict::Warn("the last Cluster is leaving".into()),
            _ => Verdict::Allow,
        }
    })
    .await;
    let operation = case.setup().start().run_move(case.move_request()).await;
    let (on_source, on_target) = (on_source.remove().await, on_target.remove().await);

    assert_state(&operation, State::Succeeded);
    case.assert_moved(&before).await;
    assert!(count(&on_target, "CREATE Machine/wc0000-cp-0") > 1);
    assert!(count(&on_target, "CREATE Machine/wc0000-md-0-0") > 4);
    assert!(count(&on_source, "DELETE Cluster/wc0000") > 2);
    assert!(count(&on_source, "DELETE ClusterClass/in-memory") > 3);
    for warning in ["the add-on is \"old\"", "the last Cluster is leaving"] {
        assert!(operation.findings.iter().any(|it| it.message.contains(warning)), "{:?}", operation.findings);
    }
}

#[tokio::test]
async fn every_delete_reaches_a_guard_marked_and_not_terminating() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let plurals: BTreeSet<String> = before.iter().map(|it| it["kind"].as_str().unwrap().to_lowercase()).collect();
    let plurals: Vec<String> = plurals.iter().map(|it| format!("{it}s").replace("sss", "sses")).collect();
    let resources: Vec<&str> = plurals.iter().map(String::as_str).filter(|it| *it != "configmaps").collect();
    let guard = Webhook::install(&case.source, &case.namespace, &resources, |review| {
        let is_unsafe = review.request.contains("DELETE") && !is_marked(review);
        if is_unsafe { Verdict::Deny("this would wipe a host".into()) } else { Verdict::Allow }
    })
    .await;
    let operation = case.setup().start().run_move(case.move_request()).await;
    let reviews = guard.remove().await;

    assert_state(&operation, State::Succeeded);
    assert!(assert_deletes_were_safe(&reviews) >= before.len());
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_lasting_denial_is_reported_in_the_servers_words_and_undone_safely() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let resources = ["machines", "machinesets", "machinehealthchecks"];
    let webhook = Webhook::install(&case.target, &case.namespace, &resources, |review| match &*review.request {
        "CREATE Machine/wc0000-md-0-0" => Verdict::Deny("the budget allows no more machines".into()),
        _ => Verdict::Allow,
    })
    .await;
    let operation = case.setup().start().run_move(case.move_request()).await;
    let reviews = webhook.remove().await;

    assert_state(&operation, State::Failed);
    let message = operation.failure.unwrap().message;
    assert!(message.contains("the budget allows no more machines") && message.contains("wc0000-md-0-0"), "{message}");
    assert!(count(&reviews, "CREATE Machine/wc0000-md-0-0") > 1, "it may have been a stale cache");
    assert!(assert_deletes_were_safe(&reviews) > 0);
    case.assert_not_moved(&before).await;
}

/// Has a webhook quote a Secret in its answer to one request, and looks for the value in all that watchers get.
async fn assert_echo_is_hidden(request: &'static str, verdict: fn(String) -> Verdict, state: State) {
    let case = Case::alone().await;
    let encoded = BASE64_STANDARD.encode(PASSWORD);
    let world = World::new(&case, &case.seed(1).await);
    world.create_under(("Cluster", "wc0000"), "Secret", "login", json!({"data": {"password": encoded}})).await;
    let client = if request.starts_with("CREATE") { &case.target } else { &case.source };
    let webhook = Webhook::install(client, &case.namespace, &["secrets"], move |review| {
        let echo = format!("too weak: {PASSWORD}, stored as {}", review.object["data"]["password"]);
        if review.request == request { verdict(echo) } else { Verdict::Allow }
    })
    .await;
    let mover = case.setup().start();
    let id = mover.start_move(case.move_request()).await;
    let (events, operation) = (mover.events(&id, 0).await, mover.ended(&id).await);
    assert!(count(&webhook.remove().await, request) > 0);

    assert_state(&operation, state);
    let told = format!("{events:?}");
    assert!(told.contains("too weak"), "the webhook's words are lost");
    let leaks = told.contains(PASSWORD) || told.contains(&encoded);
    assert!(!leaks, "the value is in the events");
}

#[tokio::test]
async fn a_denied_create_does_not_leak_the_secret_that_it_echoes() {
    assert_echo_is_hidden("CREATE Secret/login", Verdict::Deny, State::Failed).await;
}

#[tokio::test]
async fn a_denied_delete_does_not_leak_the_secret_that_it_echoes() {
    assert_echo_is_hidden("DELETE Secret/login", Verdict::Deny, State::Stopped).await;
}

#[tokio::test]
async fn a_warning_does_not_leak_the_secret_that_it_echoes() {
    assert_echo_is_hidden("CREATE Secret/login", Verdict::Warn, State::Succeeded).await;
}

fn names(snapshot: &Snapshot) -> BTreeSet<(&str, &str)> {
    snapshot.iter().map(|it| (it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_source_that_will_not_let_go_stops_the_move_and_leave_source_finishes_it() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    // Dry runs pass, so the denial first shows after the commit.
    let webhook = Webhook::install(&case.source, &case.namespace, &["machines"], |review| {
        if review.request.starts_with("DELETE") { Verdict::Deny("a change freeze".into()) } else { Verdict::Allow }
    })
    .await;
    let mover = case.setup().start();
    let stopped = mover.run_move(case.move_request()).await;
    let while_stopped = [case.on_source().await, case.on_target().await];
    let handover = Some(Handover { leave_source: true, ..Default::default() });
    let resumed = mover
        .client()
        .resume_operation(ResumeOperationRequest { id: stopped.id.clone(), handover, accept_clusters: Vec::new() })
        .await;
    let finished = mover.ended(&stopped.id).await;
    webhook.remove().await;

    assert_state(&stopped, State::Stopped);
    let failure = stopped.failure.unwrap();
    assert!(stopped.committed && failure.message.contains("a change freeze"), "{failure:?}");
    assert!(failure.remedy.contains("--leave-source"), "{failure:?}");
    for side in &while_stopped {
        assert_eq!(side.get("Cluster", "wc0000").unwrap()["spec"]["paused"], true);
    }

    resumed.unwrap();
    assert_state(&finished, State::Succeeded);
    let left = case.on_source().await;
    assert_eq!(before.differences(&case.on_target().await), [""; 0]);
    // Leftovers may keep delete-for-move, which makes it safe to delete them by hand.
    assert!(!left.iter().any(|it| it["metadata"]["annotations"].to_string().contains("ferry")));
    assert_eq!(left.get("Cluster", "wc0000").unwrap()["spec"]["paused"], true);
    assert!(left.get("Machine", "wc0000-cp-0").is_some());
    let listed = finished.summary.unwrap().leftovers;
    assert_eq!(listed.iter().map(|it| (&*it.kind, &*it.name)).collect::<BTreeSet<_>>(), names(&left));
}

#[tokio::test]
async fn a_finalizer_that_a_webhook_always_restores_stops_the_move_until_the_webhook_is_gone() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let finalizers = before.get("Machine", "wc0000-cp-0").unwrap()["metadata"]["finalizers"].clone();
    let restore = move |review: &Review| match review.request.as_str() {
        "UPDATE Machine/wc0000-cp-0" => {
            Verdict::Patch(json!([{"op": "add", "path": "/metadata/finalizers", "value": finalizers}]))
        }
        _ => Verdict::Allow,
    };
    let webhook = Webhook::install_mutating(&case.source, &case.namespace, &["machines"], restore).await;
    let mover = case.setup().start();
    let stopped = mover.run_move(case.move_request()).await;
    let while_stopped = [case.on_source().await, case.on_target().await];
    webhook.remove().await;

    assert_state(&stopped, State::Stopped);
    assert_eq!(stopped.failure.unwrap().reason, "NOT_SETTLED");
    for side in &while_stopped {
        assert_eq!(side.get("Cluster", "wc0000").unwrap()["spec"]["paused"], true);
    }
    assert_state(&mover.run_move(case.move_request()).await, State::Succeeded);
    case.assert_moved(&before).await;
}
