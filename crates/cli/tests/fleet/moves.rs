//! Moves that nothing disturbs.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferry_api::discovery::{Selection, StreamGraphRequest};
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{MoveRequest, Outcome, Phase, WatchOperationResponse};
use ferry_sandbox::{Contract, Fault, Fleet, MOVE_HIERARCHY_LABEL, Method, Relay, Snapshot};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::rig::{Case, Finished, PAUSED, Planes, Setup, ferry, only, own_reasons, owner_ref, succeeded, watched};

fn count(events: &[WatchOperationResponse], outcome: Outcome) -> usize {
    events.iter().filter(|it| matches!(&it.event, Some(Event::Object(it)) if it.outcome() == outcome)).count()
}

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].as_str().unwrap().into()
}

fn object(kind: &str, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": Contract::V1Beta2.api_version(kind), "kind": kind, "metadata": metadata, "spec": spec})
}

fn is_of_class(object: &Value) -> bool {
    object["kind"] == "ClusterClass" || object["metadata"]["ownerReferences"][0]["kind"] == "ClusterClass"
}

#[tokio::test]
async fn a_move_reports_each_phase_each_object_and_the_new_uids() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    let bystander: Snapshot = [case.add("Secret", "bystander", &[]).await].into_iter().collect();
    let mover = case.setup().start();
    let id = mover.start_move(case.move_request()).await;
    let (events, operation) = (mover.events(&id, 0).await, mover.ended(&id).await);

    let summary = succeeded(&operation);
    case.assert_holds(&bystander, &fleet).await;
    assert!(operation.committed && own_reasons(&operation).is_empty(), "{operation:#?}");
    let all = fleet.len() as u32;
    assert_eq!([summary.objects, summary.created, summary.deleted], [all; 3]);
    assert_eq!((summary.clusters, summary.adopted), (2, 0));
    let uids: BTreeMap<_, _> = fleet.iter().map(uid).zip(case.on_target().await.iter().map(uid)).collect();
    assert_eq!(summary.uids, uids);

    let began = events.iter().filter(|it| matches!(it.event, Some(Event::Phase(_))));
    let phases: Vec<Phase> = began.map(|it| it.progress.unwrap().phase()).collect();
    use Phase::{Check, Commit, Copy, Delete, Lock, Pause, Resume, Settle, Verify};
    assert_eq!(phases, [Check, Lock, Pause, Settle, Copy, Verify, Commit, Delete, Resume]);
    assert!(events.is_sorted_by(|a, b| a.sequence < b.sequence));
    for (phase, outcome) in [(Copy, Outcome::Created), (Delete, Outcome::Deleted)] {
        assert_eq!(count(&events, outcome), fleet.len(), "{outcome:?}");
        let last = events.iter().filter_map(|it| it.progress).rfind(|it| it.phase() == phase).unwrap();
        assert_eq!((last.done, last.total), (all, all), "{phase:?}");
    }
}

#[tokio::test]
async fn several_namespaces_move_together_and_the_others_stay() {
    let first = Case::new().await;
    let (second, third) = (first.another().await, first.another().await);
    let fleets = tokio::join!(first.seed(1), second.seed(1), third.seed(0));
    let mut request = first.move_request();
    request.selection.as_mut().unwrap().namespaces.push(second.namespace.clone());

    assert_eq!(succeeded(&first.setup().start().run_move(request).await).clusters, 2);
    first.assert_moved(&fleets.0).await;
    second.assert_moved(&fleets.1).await;
    third.assert_not_moved(&fleets.2).await;
}

#[tokio::test]
async fn all_namespaces_of_a_v1beta1_cluster_move_but_not_to_a_target_that_does_not_serve_v1beta1() {
    let Planes { source, target } = Planes::start(Contract::V1Beta1).await;
    let mut fleets = Vec::new();
    for namespace in ["east", "west"] {
        let fleet = Fleet::new(namespace, Contract::V1Beta1).control_plane_machines(1).workers(1);
        fleet.seed(source.client()).await.unwrap();
        fleets.push((namespace, Snapshot::take(source.client(), namespace).await.unwrap()));
    }
    let move_to = |target| {
        let mut command = ferry(["move", "--all-namespaces", "--settle", "100ms"]);
        command.arg("--kubeconfig").arg(source.kubeconfig()).arg("--to-kubeconfig").arg(target);
        Finished::run(command)
    };
    move_to(Case::new().await.planes.target.kubeconfig()).await.assert(3, "v1beta1");

    move_to(target.kubeconfig()).await.assert(0, "2 Clusters");
    for (namespace, before) in fleets {
        assert_eq!(before.differences(&Snapshot::take(target.client(), namespace).await.unwrap()), [""; 0]);
        assert!(Snapshot::take(source.client(), namespace).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_dry_run_plans_every_object_and_sends_no_write() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let (mover, relays) = watched(&case).await;
    for target in ["target", ""] {
        let request = MoveRequest { validate_only: true, target: target.into(), ..case.move_request() };
        let id = mover.start_move(request).await;
        assert_eq!(count(&mover.events(&id, 0).await, Outcome::WouldMove), before.len());
        assert_eq!(succeeded(&mover.ended(&id).await).objects as usize, before.len());
    }
    assert!(relays.iter().all(|relay| relay.requests() > 0 && relay.writes() == 0), "{relays:?}");
}

#[tokio::test]
async fn what_was_paused_on_purpose_arrives_paused() {
    let case = Case::new().await;
    let fleet = case.seed(2).await;
    case.source.patch(fleet.get("Cluster", "wc0001").unwrap(), &json!({"spec": {"paused": true}})).await.unwrap();
    for (kind, name) in [("ClusterClass", "in-memory"), ("ClusterResourceSet", "cni")] {
        let pause = json!({"metadata": {"annotations": {PAUSED: "until Monday"}}});
        case.source.patch(fleet.get(kind, name).unwrap(), &pause).await.unwrap();
    }
    let before = case.on_source().await;

    let operation = case.setup().start().run_move(case.move_request()).await;
    succeeded(&operation);
    assert_eq!(own_reasons(&operation), ["STAYS_PAUSED"]);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn an_ownership_cycle_moves_with_every_link() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let cluster = fleet.get("Cluster", "wc0000").unwrap();
    let hen = case.add("ConfigMap", "hen", &[cluster]).await;
    let egg = case.add("Secret", "egg", &[&hen]).await;
    let owners = [cluster, &egg, &hen].map(owner_ref);
    case.source.patch(&hen, &json!({"metadata": {"ownerReferences": owners}})).await.unwrap();
    let before = case.on_source().await;

    succeeded(&case.setup().start().run_move(case.move_request()).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn an_identity_is_copied_with_its_secret_and_never_overwrites_the_targets() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let (source, target) = (&case.source, &case.target);
    let mut made = Vec::new();
    for (client, name, account) in [(source, "new", "ours"), (source, "known", "ours"), (target, "known", "theirs")] {
        let spec = json!({"secretName": name, "account": account});
        let identity = client.create(&object("DevClusterIdentity", json!({"name": name}), spec)).await.unwrap();
        let metadata = json!({"name": name, "namespace": "capd-system", "ownerReferences": [owner_ref(&identity)]});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"id": account}});
        made.push([client.create(&secret).await.unwrap(), identity]);
    }
    let operation = case.setup().start().run_move(case.move_request()).await;

    // Every later move would see them, so they go before anything is asserted.
    let mut found = Vec::new();
    for (client, pair) in [(source, &made[0]), (source, &made[1]), (target, &made[1]), (target, &made[0])] {
        let mut now = [Value::Null, Value::Null];
        for (slot, object) in now.iter_mut().zip(pair) {
            if let Some(stored) = client.get(object).await.unwrap() {
                client.delete(object).await.unwrap();
                *slot = stored;
            }
        }
        found.push(now);
    }
    let summary = succeeded(&operation);
    assert_eq!((summary.created as usize, summary.adopted), (before.len() + 2, 2));
    assert_eq!(found[..3], made, "the source's, and those that the target had, are untouched");
    let [original, copy] = [&made[0], &found[3]].map(|pair| pair.iter().cloned().collect::<Snapshot>());
    assert_eq!(original.differences(&copy), [""; 0]);
    case.assert_moved(&before).await;
}

/// A fleet whose Cluster uses the class of another namespace, and that namespace.
async fn with_borrowed_class(user: &Case) -> (Snapshot, Case, Snapshot) {
    let library = user.another().await;
    let (fleet, shelf) = tokio::join!(user.seed(1), library.seed(0));
    let borrow = json!({"spec": {"topology": {"classRef": {"namespace": library.namespace}}}});
    user.source.patch(fleet.get("Cluster", "wc0000").unwrap(), &borrow).await.unwrap();
    (user.on_source().await, library, shelf)
}

#[tokio::test]
async fn a_class_in_another_namespace_is_copied_and_left_unpaused() {
    let user = Case::new().await;
    let (fleet, library, shelf) = with_borrowed_class(&user).await;
    succeeded(&user.setup().start().run_move(user.move_request()).await);
    user.assert_moved(&fleet).await;
    library.assert_holds(&shelf, &only(&shelf, is_of_class)).await;
}

#[tokio::test]
async fn a_class_that_another_namespace_uses_also_stays_on_the_source() {
    let user = Case::new().await;
    let (fleet, library, shelf) = with_borrowed_class(&user).await;
    succeeded(&library.setup().start().run_move(library.move_request()).await);
    user.assert_not_moved(&fleet).await;
    library.assert_holds(&only(&shelf, is_of_class), &shelf).await;
}

#[tokio::test]
async fn resource_sets_and_ip_pools_are_paused_on_both_sides_when_deleting_begins() {
    let case = Arc::new(Case::new().await);
    let owner = owner_ref(case.seed(1).await.get("Machine", "wc0000-cp-0").unwrap());
    let pool = json!({"name": "pool", "namespace": case.namespace, "labels": {MOVE_HIERARCHY_LABEL: ""}});
    let claim = json!({"name": "claim", "namespace": case.namespace, "ownerReferences": [owner]});
    for (kind, metadata) in [("InClusterIPPool", pool), ("IPAddressClaim", claim)] {
        case.source.create(&object(kind, metadata, json!({"prefix": 24}))).await.unwrap();
    }
    let before = case.on_source().await;

    let seen = Arc::new(OnceCell::new());
    let shared = (Arc::clone(&case), Arc::clone(&seen));
    let relay = Relay::start(&case.planes.source, move |request| {
        let (case, seen) = shared.clone();
        async move {
            if request.method == Method::DELETE && request.is_write() {
                seen.get_or_init(async || [case.on_source().await, case.on_target().await]).await;
            }
            Fault::None
        }
    });
    let relay = relay.await.unwrap();
    succeeded(&Setup { source: relay.kubeconfig().into(), ..case.setup() }.start().run_move(case.move_request()).await);

    for side in seen.get().unwrap() {
        assert_eq!(side.get("Cluster", "wc0000").unwrap()["spec"]["paused"], true);
        for (kind, name) in [("ClusterResourceSet", "cni"), ("InClusterIPPool", "pool"), ("IPAddressClaim", "claim")] {
            assert!(side.get(kind, name).unwrap()["metadata"]["annotations"][PAUSED].is_string(), "{kind}");
        }
    }
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn equal_objects_on_the_target_are_adopted_and_own_the_new_ones() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    Fleet::new(&case.namespace, Contract::V1Beta2).clusters(0).seed(&case.target).await.unwrap();
    let present = case.on_target().await;

    let operation = case.setup().start().run_move(case.move_request()).await;
    let summary = succeeded(&operation);
    assert_eq!([summary.adopted, summary.created].map(|it| it as usize), [present.len(), before.len() - present.len()]);
    assert!(present.iter().all(|object| summary.uids.values().any(|new| *new == uid(object))));
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_graph_names_secrets_but_holds_none_of_their_data() {
    let case = Case::new().await;
    case.seed(1).await;
    let secret = case.add("Secret", "wc0000-apiserver-etcd-client", &[]).await;
    // kubectl copies a Secret's data into this annotation.
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2"});
    let patch = json!({"metadata": {"annotations": annotations}, "stringData": {"key": "hunter2"}});
    let encoded = case.source.patch(&secret, &patch).await.unwrap()["data"]["key"].take();

    let mover = case.setup().start();
    let selection = Some(Selection { namespaces: vec![case.namespace.clone()], ..Default::default() });
    let request = StreamGraphRequest { cluster: "source".into(), selection, ..Default::default() };
    let mut stream = mover.discovery().stream_graph(request).await.unwrap().into_inner();
    let mut text = String::new();
    while let Some(chunk) = stream.message().await.unwrap() {
        text += &serde_json::to_string(&chunk).unwrap();
    }
    assert!(text.contains(&uid(&secret)));
    assert!(!text.contains("hunter2") && !text.contains(encoded.as_str().unwrap()));
}
