//! What a move refuses, and the options that settle it.

use ferry_api::discovery::Selection;
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{MoveRequest, Operation, State, WatchOperationRequest};
use ferry_sandbox::{Contract, Crd, Fault, Fleet, Method, Relay, Scope, Snapshot};
use serde_json::{Value, json};

use crate::rig::{Case, Finished, Setup, blockers, eventually, ferry, own_reasons, owner_ref, succeeded, watched};

/// Runs a move that must be refused before any write.
async fn refused(case: &Case, request: MoveRequest) -> Operation {
    let (mover, relays) = watched(case).await;
    let operation = mover.run_move(request).await;
    assert_eq!(operation.state(), State::Failed, "{operation:#?}");
    assert_eq!(operation.failure.as_ref().unwrap().reason, "BLOCKED", "{operation:#?}");
    assert_eq!(relays.each_ref().map(Relay::writes), [0, 0]);
    operation
}

fn selecting(case: &Case, selection: Selection) -> MoveRequest {
    let selection = Some(Selection { namespaces: vec![case.namespace.clone()], ..selection });
    MoveRequest { selection, ..case.move_request() }
}

fn finalizers(names: &[&str]) -> Value {
    json!({"metadata": {"finalizers": names}})
}

fn flux_marker() -> Value {
    json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "fleet"}}})
}

fn node(name: Option<&str>) -> Value {
    json!({"status": {"nodeRef": name.map(|name| json!({"name": name}))}})
}

#[tokio::test]
async fn all_blockers_are_reported_together_with_remedies_before_any_write() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let cluster = fleet.get("Cluster", "wc0000").unwrap();
    case.source.patch(cluster, &flux_marker()).await.unwrap();
    case.source.patch_status(fleet.get("Machine", "wc0000-cp-0").unwrap(), &node(None)).await.unwrap();
    case.add("Secret", "shared", &[cluster, &case.add("ConfigMap", "outsider", &[]).await]).await;
    let dying = case.add("Secret", "dying", &[cluster]).await;
    case.source.patch(&dying, &finalizers(&["example.com/hold"])).await.unwrap();
    case.source.delete(&dying).await.unwrap();
    case.target.create_namespace(&case.namespace).await.unwrap();
    let metadata = json!({"name": "wc0000-ca", "namespace": case.namespace});
    let namesake =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"tls.key": "aHVudGVyMg=="}});
    case.target.create(&namesake).await.unwrap();

    let operation = refused(&case, case.move_request()).await;
    let expected = [
        "FOREIGN_OWNER shared",
        "GITOPS_MANAGED wc0000",
        "NOT_PROVISIONED wc0000-cp-0",
        "TARGET_DIFFERS wc0000-ca",
        "TERMINATING dying",
    ];
    assert_eq!(blockers(&operation), expected);
    assert!(operation.findings.iter().all(|finding| !finding.remedy.is_empty()), "{operation:#?}");
    assert!(!format!("{operation:?}").contains("aHVudGVyMg"), "a Secret's value is quoted");

    let dry_run = MoveRequest { validate_only: true, ..case.move_request() };
    assert_eq!(blockers(&refused(&case, dry_run).await), expected);
    Finished::run(ferry(case.move_arguments())).await.assert(3, "--accept-gitops");
}

#[tokio::test]
async fn options_take_one_owner_along_drop_another_and_accept_gitops() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let cluster = fleet.get("Cluster", "wc0000").unwrap();
    case.source.patch(cluster, &flux_marker()).await.unwrap();
    let (taken, dropped) = (case.add("ConfigMap", "taken", &[]).await, case.add("ConfigMap", "dropped", &[]).await);
    case.add("Secret", "of-taken", &[&taken]).await;
    let mut shared = case.add("Secret", "shared", &[cluster, &taken, &dropped]).await;
    let before = case.on_source().await;
    let expected = ["FOREIGN_OWNER shared", "FOREIGN_OWNER shared", "GITOPS_MANAGED wc0000"];
    assert_eq!(blockers(&refused(&case, case.move_request()).await), expected);

    let mut command = ferry(case.move_arguments());
    command.args(["--include", "ConfigMap/taken", "--drop-owner", "configmaps/dropped", "--accept-gitops"]);
    Finished::run(command).await.assert(0, "Flux");

    shared["metadata"]["ownerReferences"] = json!([owner_ref(cluster), owner_ref(&taken)]);
    let mut arrived: Snapshot = before.iter().cloned().chain([shared]).collect();
    arrived.retain(|object| object["metadata"]["name"] != "dropped");
    case.assert_holds(&[dropped].into_iter().collect(), &arrived).await;
}

#[tokio::test]
async fn a_dependent_of_an_unlabelled_kind_moves_once_included_and_served() {
    let case = Case::alone().await;
    let owner = owner_ref(case.seed(1).await.get("Cluster", "wc0000").unwrap());
    let crd = Crd::new("example.com", "Gadget", Scope::Namespaced, &[]).build();
    case.planes.source.install_crd(&crd).await.unwrap();
    let metadata = json!({"name": "gadget", "namespace": case.namespace, "ownerReferences": [owner]});
    let gadget = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": metadata, "spec": {"size": 1}});
    case.source.apply(&gadget, "gadget-manager").await.unwrap();
    let before = case.on_source().await;
    let including =
        selecting(&case, Selection { include_kinds: vec!["gadgets.example.com".into()], ..Default::default() });

    assert_eq!(blockers(&refused(&case, case.move_request()).await), ["UNLABELLED_KIND gadget"]);
    assert_eq!(blockers(&refused(&case, including.clone()).await), ["KIND_NOT_SERVED"]);
    case.planes.target.install_crd(&crd).await.unwrap();
    succeeded(&case.setup().start().run_move(including).await);
    case.assert_moved(&before).await;

    for client in [&case.source, &case.target] {
        client.delete(&crd).await.unwrap();
        eventually("the CRD go", async || client.get(&crd).await.unwrap().is_none().then_some(())).await;
    }
}

#[tokio::test]
async fn a_move_can_wait_unpaused_for_a_machine_to_get_its_node() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let machine = before.get("Machine", "wc0000-md-0-0").unwrap();
    case.source.patch_status(machine, &node(None)).await.unwrap();
    let mut request = case.move_request();
    request.settling.as_mut().unwrap().provisioning_timeout = Some(pbjson_types::Duration { seconds: 120, nanos: 0 });

    let mover = case.setup().start();
    let id = mover.start_move(request).await;
    let watch = WatchOperationRequest { id: id.clone(), after_sequence: 0 };
    let mut events = mover.client().watch_operation(watch).await.unwrap().into_inner();
    while !matches!(events.message().await.unwrap().unwrap().event, Some(Event::Waiting(_))) {}
    // A paused Cluster would never finish its Machine.
    case.assert_not_moved(&before).await;
    case.source.patch_status(machine, &node(Some("late"))).await.unwrap();

    succeeded(&mover.ended(&id).await);
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn every_older_provider_is_refused_and_a_newer_one_is_not() {
    let case = Case::alone().await;
    case.seed(0).await;
    let providers = case.target.list(&Contract::V1Beta2.api_version("Provider"), "Provider", "").await.unwrap();
    // As text, the first sorts after the source's version and the third before it.
    for (provider, version) in providers.iter().zip(["v1.9.0", "v1.13.0-rc.1", "v1.100.0"]) {
        case.target.patch(provider, &json!({"version": version})).await.unwrap();
    }
    let (mover, relays) = watched(&case).await;
    let operation = mover.run_move(case.move_request()).await;
    let mut compare = ferry(["providers", "compare"]);
    compare.args(&case.move_arguments()[1..5]);
    let compared = Finished::run(compare).await;
    for provider in &providers {
        case.target.patch(provider, &json!({"version": provider["version"]})).await.unwrap();
    }

    assert_eq!(blockers(&operation), ["PROVIDER_OLDER", "PROVIDER_OLDER"]);
    assert_eq!(relays.each_ref().map(Relay::writes), [0, 0]);
    compared.assert(3, "v1.100.0");
}

#[tokio::test]
async fn the_same_cluster_is_recognized_at_another_url() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let alias = Relay::start(&case.planes.source, async |_| Fault::None).await.unwrap();
    let mover = Setup { target: alias.kubeconfig().into(), ..case.setup() }.start();
    assert_eq!(blockers(&mover.run_move(case.move_request()).await), ["SAME_CLUSTER"]);
    assert_eq!(alias.writes(), 0);
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn an_equal_cluster_that_runs_on_the_target_is_not_adopted() {
    let case = Case::new().await;
    case.seed(1).await;
    let twin = Fleet::new(&case.namespace, Contract::V1Beta2).control_plane_machines(1).workers(1);
    twin.seed(&case.target).await.unwrap();
    assert_eq!(blockers(&refused(&case, case.move_request()).await), ["RUNNING_ON_TARGET wc0000"]);
}

#[tokio::test]
async fn a_terminating_target_namespace_is_refused() {
    let case = Case::new().await;
    case.seed(0).await;
    let metadata = json!({"name": case.namespace, "finalizers": ["example.com/hold"]});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    case.target.create(&namespace).await.unwrap();
    case.target.delete(&namespace).await.unwrap();
    let operation = refused(&case, case.move_request()).await;
    assert_eq!(blockers(&operation), [format!("TARGET_TERMINATING {}", case.namespace)]);
    case.target.patch(&namespace, &finalizers(&[])).await.unwrap();
}

/// Moves a fleet while a policy lets its DevMachines be deleted only if `expression` holds.
async fn move_under_policy(case: &Case, fleet: &Snapshot, expression: &str) -> Operation {
    let rule = json!({
        "apiGroups": ["infrastructure.cluster.x-k8s.io"],
        "apiVersions": ["*"],
        "operations": ["DELETE"],
        "resources": ["devmachines"],
    });
    let namespaces = json!({"matchLabels": {"kubernetes.io/metadata.name": case.namespace}});
    let policy = json!({
        "matchConstraints": {"namespaceSelector": namespaces, "resourceRules": [rule]},
        "validations": [{"expression": expression, "message": "hosts are precious"}],
    });
    let binding = json!({"policyName": case.namespace, "validationActions": ["Deny"]});
    let mut installed = Vec::new();
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        let (version, metadata) = ("admissionregistration.k8s.io/v1", json!({"name": case.namespace}));
        let object = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        installed.push(case.source.create(&object).await.unwrap());
    }
    let probe = case.source.path(fleet.get("DevMachine", "wc0000-cp-0").unwrap()).await.unwrap() + "?dryRun=All";
    eventually("the policy deny", async || case.source.request(Method::DELETE, &probe, None).await.err()).await;

    let operation = case.setup().start().run_move(case.move_request()).await;
    for object in installed.iter().rev() {
        case.source.delete(object).await.unwrap();
    }
    operation
}

#[tokio::test]
async fn a_lasting_denial_of_deletes_is_refused_in_the_servers_words() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let operation = move_under_policy(&case, &before, "false").await;
    assert_eq!((operation.state(), operation.committed), (State::Failed, false));
    assert_eq!(own_reasons(&operation), ["DELETE_DENIED"]);
    assert!(operation.findings.iter().any(|it| it.message.contains("hosts are precious")), "{operation:#?}");
    case.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_policy_that_wants_the_delete_for_move_mark_is_no_obstacle() {
    let case = Case::alone().await;
    let before = case.seed(1).await;
    let marked = "'clusterctl.cluster.x-k8s.io/delete-for-move' in oldObject.metadata.annotations";
    succeeded(&move_under_policy(&case, &before, marked).await);
    case.assert_moved(&before).await;
}
