//! Fleets of real providers. Their CRDs here are stand-ins without schemas, and no controller of theirs runs.

use ferry_api::mover::{CancelOperationRequest, MoveRequest, RestoreRequest, State};
use ferry_sandbox::{CLUSTERCTL_LABEL, Crd, MOVE_HIERARCHY_LABEL, MOVE_LABEL, Method, Scope, Snapshot};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::rig::webhook::{Verdict, Webhook};
use crate::rig::{
    Case, Finished, PAUSED, Setup, assert_state, eventually, ferry, keep_paused, owner_ref, restore_request, succeeded,
};

const INFRA: &str = "infrastructure.cluster.x-k8s.io";
const IPAM: &str = "ipam.cluster.x-k8s.io";
const HOST_PAUSE: &str = "baremetalhost.metal3.io/paused";
const LABELLED: &[&str] = &[CLUSTERCTL_LABEL];
/// Each kind with its group and the labels of its CRD.
const KINDS: [(&str, &str, &[&str]); 15] = [
    ("BareMetalHost", "metal3.io", &[]),
    ("Metal3Machine", INFRA, LABELLED),
    ("Metal3DataTemplate", INFRA, &[CLUSTERCTL_LABEL, MOVE_LABEL]),
    ("TinkerbellMachine", INFRA, LABELLED),
    ("Hardware", "tinkerbell.org", &[CLUSTERCTL_LABEL, MOVE_LABEL]),
    ("Workflow", "tinkerbell.org", &[]),
    ("PolicyReport", "wgpolicyk8s.io", &[]),
    ("EtcdadmCluster", "etcdcluster.cluster.x-k8s.io", LABELLED),
    ("VSphereCluster", INFRA, LABELLED),
    ("VSphereClusterIdentity", INFRA, LABELLED),
    ("GlobalInClusterIPPool", IPAM, &[CLUSTERCTL_LABEL, MOVE_HIERARCHY_LABEL]),
    ("IPPool", "ipam.metal3.io", LABELLED),
    ("IPClaim", "ipam.metal3.io", LABELLED),
    ("LeaseClaim", IPAM, LABELLED),
    ("Errand", "field.example.com", &[]),
];

fn crd(&(kind, group, labels): &(&str, &str, &[&str])) -> Value {
    let is_global = kind.starts_with("Global") || kind.ends_with("Identity");
    let mut crd = Crd::new(group, kind, if is_global { Scope::Cluster } else { Scope::Namespaced }, labels).build();
    crd["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved, a test"});
    crd
}

/// Creates an object of one of those kinds on the source, and writes its status if it has one.
async fn add(case: &Case, kind: &str, name: &str, owner: Option<&Value>, mut object: Value) -> Value {
    let definition = KINDS.iter().find(|it| it.0 == kind).unwrap();
    object["apiVersion"] = format!("{}/v1", definition.1).into();
    object["kind"] = kind.into();
    object["metadata"]["name"] = name.into();
    object["metadata"]["ownerReferences"] = owner.map(owner_ref).into_iter().collect();
    if crd(definition)["spec"]["scope"] == "Namespaced" {
        object["metadata"]["namespace"] = case.namespace.as_str().into();
    }
    let created = case.source.create(&object).await.unwrap();
    match object.get("status") {
        Some(status) => case.source.patch_status(&created, &json!({"status": status})).await.unwrap(),
        None => created,
    }
}

fn machine<'a>(fleet: &'a Snapshot, cluster: &str) -> Option<&'a Value> {
    fleet.get("Machine", &format!("{cluster}-cp-0"))
}

/// One test, because the CRDs change what every other move sees.
#[tokio::test]
async fn providers_fleets_move_as_their_rules_say() {
    let case = Case::alone().await;
    let planes = [&case.planes.source, &case.planes.target];
    // The target has no policy engine.
    let installed = || {
        planes.iter().flat_map(|plane| KINDS.iter().map(move |kind| (plane, crd(kind)))).filter(|(plane, crd)| {
            plane.server() == planes[0].server() || crd["spec"]["names"]["kind"] != "PolicyReport"
        })
    };
    for (plane, crd) in installed() {
        plane.install_crd(&crd).await.unwrap();
    }
    tokio::join!(
        a_host_arrives_paused_and_runs_only_with_its_status(case.another().await),
        a_held_move_is_finished_by_the_rules_that_it_began_with(case.another().await),
        hardware_follows_its_cluster_into_a_new_namespace_and_finished_work_stays(case.another().await.renamed()),
        each_remedy_for_an_unknown_kind_works_as_printed(case.another().await),
        a_host_that_an_undo_must_keep_stays_paused(case.another().await),
        a_host_that_was_left_paused_on_the_target_runs_after_the_move(case.another().await),
        a_pool_does_not_leave_the_claims_of_another_namespace(case.another().await),
    );
    a_backup_restores_a_host_with_its_status(case.another().await).await;
    an_identity_is_copied_and_etcds_machines_need_no_node(case.another().await).await;
    a_global_pool_blocks_while_another_namespace_draws_on_it(case.another().await).await;
    a_dead_conversion_webhook_of_an_unrelated_kind_stops_no_move(case.another().await).await;
    for (plane, crd) in installed() {
        plane.client().delete(&crd).await.unwrap();
    }
    for (plane, crd) in installed() {
        eventually("a CRD gone", async || plane.client().get(&crd).await.unwrap().is_none().then_some(())).await;
    }
}

async fn seed_metal3(case: &Case) -> Value {
    let fleet = case.seed(1).await;
    let annotations = json!({"metal3.io/BareMetalHost": format!("{}/node", case.namespace)});
    add(case, "Metal3Machine", "m3m", machine(&fleet, "wc0000"), json!({"metadata": {"annotations": annotations}}))
        .await;
    add(case, "Metal3DataTemplate", "net", None, json!({})).await;
    case.add("Secret", "bmc", &[]).await;
    let host =
        json!({"spec": {"bmc": {"credentialsName": "bmc"}}, "status": {"provisioning": {"state": "provisioned"}}});
    add(case, "BareMetalHost", "node", None, host).await
}

async fn a_host_arrives_paused_and_runs_only_with_its_status(case: Case) {
    let host = seed_metal3(&case).await;
    let before = case.on_source().await;
    let resources = ["baremetalhosts", "metal3datatemplates"];
    let webhook = Webhook::install(&case.target, &case.namespace, &resources, |_| Verdict::Allow).await;

    let graph = ["graph", "--kubeconfig", case.planes.source.kubeconfig().to_str().unwrap(), "-n", &case.namespace];
    Finished::run(ferry(graph)).await.assert(0, "node  [moved: by the rules of metal3]");
    case.move_with(&[]).await.assert(0, "Copied with their status: baremetalhosts.metal3.io");

    let reviews = webhook.remove().await;
    let versions = |of: &'static str| reviews.iter().filter(move |it| it.request.ends_with(of)).map(|it| &it.object);
    let is_paused = |object: &Value, pause: &str| object["metadata"]["annotations"].get(pause).is_some();
    assert!(is_paused(versions("CREATE Metal3DataTemplate/net").next_back().unwrap(), PAUSED));
    assert!(versions("BareMetalHost/node").all(|it| is_paused(it, HOST_PAUSE) || it["status"] == host["status"]));
    assert_eq!(case.target.get(&host).await.unwrap().unwrap()["status"], host["status"]);
    case.assert_moved(&before).await;
}

async fn a_host_that_an_undo_must_keep_stays_paused(case: Case) {
    let host = seed_metal3(&case).await;
    let mover = case.setup().start();
    let directory = case.backed_up().await;
    let held = mover.run_restore(RestoreRequest { handover: keep_paused(), ..restore_request(&directory) }).await;
    let copy = case.target.get(&host).await.unwrap().unwrap();
    let metadata = json!({"name": "theirs", "namespace": case.namespace, "ownerReferences": [owner_ref(&copy)]});
    case.target.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await.unwrap();

    mover.client().cancel_operation(CancelOperationRequest { id: held.id.clone() }).await.unwrap();
    assert_state(&mover.ended(&held.id).await, State::Cancelled);
    let pause = |host: Option<Value>| host.unwrap()["metadata"]["annotations"].get(HOST_PAUSE).is_some();
    assert!(pause(case.target.get(&host).await.unwrap()));
    assert!(!pause(case.source.get(&host).await.unwrap()));
}

/// As `--leave-source` leaves it, for a revert to find.
async fn a_host_that_was_left_paused_on_the_target_runs_after_the_move(case: Case) {
    let host = seed_metal3(&case).await;
    let metadata = json!({"name": "node", "namespace": case.namespace, "annotations": {HOST_PAUSE: ""}});
    let left =
        json!({"apiVersion": host["apiVersion"], "kind": host["kind"], "metadata": metadata, "spec": host["spec"]});
    case.target.create_namespace(&case.namespace).await.unwrap();
    case.target.create(&left).await.unwrap();

    case.move_with(&[]).await.assert(0, "Moved");
    assert_eq!(case.target.get(&host).await.unwrap().unwrap()["metadata"]["annotations"].get(HOST_PAUSE), None);
}

async fn a_pool_does_not_leave_the_claims_of_another_namespace(case: Case) {
    let other = case.another().await;
    case.seed(1).await;
    other.seed(0).await;
    add(&case, "IPPool", "lan", None, json!({})).await;
    add(&other, "IPClaim", "theirs", None, json!({"spec": {"pool": {"name": "lan", "namespace": case.namespace}}}))
        .await;
    case.move_with(&[]).await.assert(3, "[POOL_SHARED]");
}

async fn a_backup_restores_a_host_with_its_status(case: Case) {
    let host = seed_metal3(&case).await;
    let before = case.on_source().await;
    let directory = case.backed_up().await;
    succeeded(&case.setup().start().run_restore(restore_request(&directory)).await);
    assert_eq!(case.target.get(&host).await.unwrap().unwrap()["status"], host["status"]);
    case.assert_holds(&before, &before).await;
}

async fn a_held_move_is_finished_by_the_rules_that_it_began_with(case: Case) {
    let fleet = case.seed(1).await;
    let errand = add(&case, "Errand", "e", fleet.get("Cluster", "wc0000"), json!({})).await;
    let before = case.on_source().await;
    let rules = "rules: [{kind: Errand.field.example.com, moves: whenTied, pause: example.com/halt}]";
    let rules = ferry_graph::Rules::default().with([ferry_graph::rules::RuleFile::parse("site", rules).unwrap()]);
    let first = Setup { rules, ..case.setup() }.start();
    let held = first.run_move(MoveRequest { handover: keep_paused(), ..case.move_request() }).await;
    assert_state(&held, State::Held);
    assert_eq!(case.target.get(&errand).await.unwrap().unwrap()["metadata"]["annotations"]["example.com/halt"], "");

    succeeded(&case.setup().start().resume(&held.id).await);
    case.assert_moved(&before).await;
}

async fn hardware_follows_its_cluster_into_a_new_namespace_and_finished_work_stays(case: Case) {
    const NAMESPACE_LABEL: &str = "v1alpha1.tinkerbell.org/ownerNamespace";
    let fleet = case.seed(2).await;
    for cluster in ["wc0000", "wc0001"] {
        let spec = json!({"spec": {"providerID": format!("tinkerbell://{}/hw", case.namespace)}});
        let user = add(&case, "TinkerbellMachine", cluster, machine(&fleet, cluster), spec).await;
        let labels = json!({"v1alpha1.tinkerbell.org/ownerName": cluster, NAMESPACE_LABEL: case.namespace});
        add(&case, "Hardware", &format!("of-{cluster}"), None, json!({"metadata": {"labels": labels}})).await;
        add(&case, "Workflow", cluster, Some(&user), json!({"status": {"state": "STATE_SUCCESS"}})).await;
        add(&case, "PolicyReport", cluster, Some(&user), json!({})).await;
    }
    let moved = case.move_with(&["--cluster", "wc0000", "--to-namespace", &case.target_namespace]).await;
    moved.assert(0, "spec.providerID holds an old namespace");

    let (source, target) = (case.on_source().await, case.on_target().await);
    let labels = &target.get("Hardware", "of-wc0000").unwrap()["metadata"]["labels"];
    assert_eq!(labels[NAMESPACE_LABEL], case.target_namespace.as_str());
    assert!(source.get("Hardware", "of-wc0000").is_none());
    for (kind, name) in [("Hardware", "of-wc0001"), ("Workflow", "wc0000")] {
        assert!(source.get(kind, name).is_some() && target.get(kind, name).is_none(), "{kind}");
    }
}

async fn each_remedy_for_an_unknown_kind_works_as_printed(case: Case) {
    let fleet = case.seed(1).await;
    let errand = add(&case, "Errand", "e", fleet.get("Cluster", "wc0000"), json!({"status": {"done": true}})).await;
    let refused = case.move_with(&[]).await;
    refused.assert(3, "[UNLABELLED_KIND]");

    let dry_run = async |more: &[&str]| case.move_with(&[more, &["--dry-run"]].concat()).await;
    dry_run(&refused.advised("--include-kind")).await.assert(0, "[STATUS_LOST]");
    let leaving = dry_run(&refused.advised("--leave-kind")).await;
    leaving.assert(0, "would move Machine");
    assert!(!leaving.stdout.contains("Errand"), "{leaving:#?}");
    let directory = tempdir().unwrap();
    let file = directory.path().join("rules.yaml");
    std::fs::write(&file, "rules:\n  - kind: Errand.field.example.com\n    moves: whenTied\n").unwrap();
    dry_run(&["--rules", file.to_str().unwrap()]).await.assert(0, "would move Errand");
    Finished::run(ferry(["rules", "--rules", file.to_str().unwrap()])).await.assert(0, "Errand.field.example.com");

    let both = [refused.advised("--include-kind"), refused.advised("--copy-status")].concat();
    case.move_with(&both).await.assert(0, "Moved");
    assert_eq!(case.target.get(&errand).await.unwrap().unwrap()["status"], errand["status"]);
}

async fn an_identity_is_copied_and_etcds_machines_need_no_node(case: Case) {
    let fleet = case.seed(1).await;
    let cluster = fleet.get("Cluster", "wc0000");
    let identity = add(&case, "VSphereClusterIdentity", "red", None, json!({})).await;
    let spec = json!({"spec": {"identityRef": {"kind": "VSphereClusterIdentity", "name": "red"}}});
    add(&case, "VSphereCluster", "vs", cluster, spec).await;
    let etcd = add(&case, "EtcdadmCluster", "etcd", cluster, json!({})).await;
    let metadata = json!({"name": "member", "namespace": case.namespace, "ownerReferences": [owner_ref(&etcd)]});
    let member = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": metadata});
    case.source.create(&member).await.unwrap();
    let before = case.on_source().await;

    case.move_with(&[]).await.assert(0, "Moved");
    case.assert_moved(&before).await;
    for side in [&case.source, &case.target] {
        assert!(side.get(&identity).await.unwrap().is_some());
    }
}

async fn a_global_pool_blocks_while_another_namespace_draws_on_it(case: Case) {
    let other = case.another().await;
    let pool = add(&case, "GlobalInClusterIPPool", "lan", None, json!({})).await;
    let spec = json!({"spec": {"poolRef": {"apiGroup": IPAM, "kind": pool["kind"], "name": "lan"}}});
    let fleet = case.seed(1).await;
    add(&case, "LeaseClaim", "ours", machine(&fleet, "wc0000"), spec.clone()).await;
    case.move_with(&["--dry-run"]).await.assert(0, "[POOL_COPIED]");

    add(&other, "LeaseClaim", "theirs", None, spec).await;
    let refused = case.move_with(&[]).await;
    refused.assert(3, "[POOL_SHARED]");
    for flag in ["--namespace", "--accept"] {
        case.move_with(&[refused.advised(flag), vec!["--dry-run"]].concat()).await.assert(0, "would move");
    }
}

async fn a_dead_conversion_webhook_of_an_unrelated_kind_stops_no_move(case: Case) {
    let before = case.seed(1).await;
    add(&case.another().await, "Errand", "stranded", None, json!({})).await;
    let definition = crd(KINDS.iter().find(|it| it.0 == "Errand").unwrap());
    let [mut old, mut new] = [0; 2].map(|_| definition["spec"]["versions"][0].clone());
    old["storage"] = false.into();
    new["name"] = "v2".into();
    // The listener is gone by the time that the API server calls it.
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": format!("https://{address}/")}});
    let broken = json!({"spec": {"versions": [old, new], "conversion": {"strategy": "Webhook", "webhook": webhook}}});
    case.source.patch(&definition, &broken).await.unwrap();
    let list = async || case.source.request(Method::GET, "/apis/field.example.com/v2/errands", None).await.err();
    eventually("the kind broken", async || list().await.filter(|error| error.code() != Some(404))).await;

    let moved = case.move_with(&[]).await;
    case.source
        .patch(&definition, &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))
        .await
        .unwrap();
    eventually("the kind mended", async || list().await.is_none().then_some(())).await;
    moved.assert(0, "Moved");
    assert_eq!(before.differences(&case.on_target().await), [""; 0]);
}
