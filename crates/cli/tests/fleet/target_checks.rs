//! What is asked of the target before anything is paused, and what it is given besides the copies.

use ferry_sandbox::{Client, Method, Relay};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::rig::webhook::{Review, Verdict, Webhook};
use crate::rig::{Case, Finished, blockers, eventually, ferry, reasons, restore_request, succeeded, watched};

fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

#[tokio::test]
async fn a_denial_refuses_the_move_before_any_write_and_a_dry_run_too() {
    let case = Case::new().await;
    case.seed(1).await;
    let deny = |review: &Review| match review.request.contains("CREATE Machine/") {
        true => Verdict::Deny("no Machines here".into()),
        false => Verdict::Allow,
    };
    let webhook = Webhook::install(&case.target, &case.namespace, &["machines"], deny).await;
    let (mover, relays) = watched(&case).await;
    let (real, dry) = tokio::join!(mover.run_move(case.move_request()), case.move_with(&["--dry-run"]));
    assert!(blockers(&real).iter().all(|it| it.starts_with("TARGET_REFUSES")) && !blockers(&real).is_empty());
    assert_eq!(relays.each_ref().map(Relay::writes), [0, 0]);
    dry.assert(3, "no Machines here");
    webhook.remove().await;
}

#[tokio::test]
async fn a_dry_run_finds_a_dead_webhook() {
    let case = Case::new().await;
    case.seed(1).await;
    let webhook = Webhook::install(&case.target, &case.namespace, &["devmachines"], |_| Verdict::HangUp).await;
    case.move_with(&["--dry-run"]).await.assert(3, "failed calling webhook");
    webhook.remove().await;
}

#[tokio::test]
async fn an_edit_that_adds_an_unknown_field_is_found_although_the_namespace_is_missing() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    case.add("ConfigMap", "edited", &[fleet.get("Cluster", "wc0000").unwrap()]).await;
    let directory = tempdir().unwrap();
    let edits = directory.path().join("edits.yaml");
    std::fs::write(&edits, "- {kind: ConfigMap, name: edited, patch: {imutable: true}}").unwrap();
    let refused = case.move_with(&["--edits", edits.to_str().unwrap(), "--dry-run"]).await;
    refused.assert(3, r#"unknown field "imutable""#);
    refused.assert(3, "its admission policies were not checked");
}

#[tokio::test]
async fn a_webhook_that_looks_for_another_object_stops_nothing_while_its_cache_is_behind() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let slow_to_see = |review: &Review| match review.request.split_once("CREATE DevMachine/") {
        Some((dry, _)) if !dry.is_empty() || review.repeats < 2 => Verdict::Deny("its Machine is unknown".into()),
        _ => Verdict::Allow,
    };
    let webhook = Webhook::install(&case.target, &case.namespace, &["devmachines"], slow_to_see).await;
    let operation = case.setup().start().run_move(case.move_request()).await;
    succeeded(&operation);
    assert!(reasons(&operation).contains(&"CHECK_SKIPPED"), "{operation:#?}");
    webhook.remove().await;
    case.assert_moved(&before).await;
}

#[tokio::test]
async fn a_provider_that_is_down_blocks_and_one_without_a_deployment_warns() {
    let case = Case::alone().await;
    case.seed(1).await;
    let metadata = json!({"name": "controller-manager", "namespace": "capd-system"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata});
    let available = |count: u32| json!({"status": {"availableReplicas": count}});
    let labelled = |name: &str| json!({"metadata": {"labels": {"cluster.x-k8s.io/provider": name}}});

    case.target.patch_status(&deployment, &available(0)).await.unwrap();
    let refused = case.move_with(&[]).await;
    let accepted = case.move_with(&[refused.advised("--accept"), vec!["--dry-run"]].concat()).await;
    case.target.patch(&deployment, &labelled("another")).await.unwrap();
    let warned = case.move_with(&["--dry-run"]).await;
    case.target.patch(&deployment, &labelled("infrastructure-docker")).await.unwrap();
    case.target.patch_status(&deployment, &available(1)).await.unwrap();

    refused.assert(3, "[PROVIDER_UNAVAILABLE]");
    accepted.assert(0, "[PROVIDER_UNAVAILABLE]");
    warned.assert(0, "[PROVIDER_NOT_DEPLOYED]");
}

#[tokio::test]
async fn an_object_that_lacks_only_labels_is_adopted_and_gets_them() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let login = case.add("Secret", "login", &[fleet.get("Cluster", "wc0000").unwrap()]).await;
    let metadata = json!({"labels": {"team": "red"}, "annotations": {"note": "ours"}});
    case.source.patch(&login, &json!({"metadata": metadata})).await.unwrap();
    case.target.create_namespace(&case.namespace).await.unwrap();
    let name = json!({"name": "login", "namespace": case.namespace, "labels": {"team": "blue"}});
    let twin = json!({"apiVersion": "v1", "kind": "Secret", "metadata": name, "data": login["data"]});
    case.target.create(&twin).await.unwrap();
    case.move_with(&[]).await.assert(3, "metadata.labels.team");

    case.target.patch(&twin, &json!({"metadata": {"labels": null}})).await.unwrap();
    case.move_with(&[]).await.assert(0, "1 adopted");
    let adopted = case.target.get(&twin).await.unwrap().unwrap();
    for field in ["labels", "annotations"] {
        assert_eq!(adopted["metadata"][field], metadata[field]);
    }
}

#[tokio::test]
async fn a_new_namespace_gets_the_originals_labels_and_annotations_also_from_a_backup() {
    let case = Case::new().await.renamed();
    case.seed(1).await;
    let marks = json!({"metadata": {"labels": {"team": "red"}, "annotations": {"owner": "platform"}}});
    case.source.patch(&namespace(&case.namespace), &marks).await.unwrap();
    let directory = case.backed_up().await;
    let mover = case.setup().start();
    let drill = ferry_api::mover::RestoreRequest { handover: crate::rig::keep_paused(), ..restore_request(&directory) };
    mover.run_restore(drill).await;
    succeeded(&mover.run_move(case.move_request()).await);

    let assert_marked = async |target: &Client, name: &str| {
        let metadata = target.get(&namespace(name)).await.unwrap().unwrap()["metadata"].take();
        assert_eq!(metadata["labels"], json!({"team": "red", "kubernetes.io/metadata.name": name}));
        assert_eq!(metadata["annotations"], json!({"owner": "platform"}));
    };
    assert_marked(&case.target, &case.namespace).await;
    assert_marked(&case.target, &case.target_namespace).await;
}

#[tokio::test]
async fn the_graph_shows_a_machine_without_a_node_and_the_printed_flag_passes_it() {
    let case = Case::new().await;
    let fleet = case.seed(1).await;
    let machine = fleet.get("Machine", "wc0000-cp-0").unwrap();
    case.source.patch_status(machine, &json!({"status": {"nodeRef": null}})).await.unwrap();
    let arguments = ["graph", "--kubeconfig", case.planes.source.kubeconfig().to_str().unwrap(), "-n", &case.namespace];
    let graph = Finished::run(ferry(arguments)).await;
    graph.assert(0, "[NOT_PROVISIONED]");

    case.move_with(&["--accept", "FOREIGN_OWNER"]).await.assert(2, "is none of");
    case.move_with(&graph.advised("--accept")).await.assert(0, "Moved");
}

#[tokio::test]
async fn an_object_in_another_namespace_is_included_as_advised() {
    let case = Case::new().await;
    let other = case.another().await;
    let fleet = case.seed(1).await;
    let login = other.add("Secret", "login", &[]).await;
    let mention = json!({"spec": {"secretRef": {"name": "login", "namespace": other.namespace}}});
    case.source.patch(fleet.iter().find(|it| it["kind"] == "DevCluster").unwrap(), &mention).await.unwrap();
    let unnamed = other.add("ConfigMap", "unnamed", &[]).await;

    let planned = case.move_with(&["--dry-run"]).await;
    let pattern = format!("ConfigMap/{}/unnamed", other.namespace);
    case.move_with(&[planned.advised("--include"), vec!["--include", &pattern]].concat()).await.assert(0, "Moved");
    for object in [login, unnamed] {
        assert!(case.target.get(&object).await.unwrap().is_some() && case.source.get(&object).await.unwrap().is_some());
    }
}

#[tokio::test]
async fn a_policy_that_denies_the_state_namespace_is_answered_with_the_flag_for_another() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let namespaces =
        json!({"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["namespaces"]});
    let expression = format!("object.metadata.name != '{}'", case.state_namespace);
    let validation = json!({"expression": expression, "message": "it needs an owner label", "reason": "Forbidden"});
    let policy = json!({"matchConstraints": {"resourceRules": [namespaces]}, "validations": [validation]});
    let binding = json!({"policyName": case.namespace, "validationActions": ["Deny"]});
    let objects = [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)].map(|(kind, spec)| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": case.namespace}, "spec": spec})
    });
    for object in &objects {
        case.target.create(object).await.unwrap();
    }
    let denied = namespace(&case.state_namespace);
    let create = async || case.target.request(Method::POST, "/api/v1/namespaces?dryRun=All", Some(&denied)).await.err();
    eventually("the policy in force", create).await;

    let refused = case.move_with(&[]).await;
    for object in &objects {
        case.target.delete(object).await.unwrap();
    }
    refused.assert(3, "it needs an owner label");
    refused.assert(3, "pass --state-namespace");
    case.assert_not_moved(&before).await;
}
