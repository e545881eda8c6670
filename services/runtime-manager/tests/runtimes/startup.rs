//! What the service needs in order to start, and what it finds when it does.

use std::path::Path;

use ferry_api::runtime::{OperationKind, RuntimeState};
use ferry_sandbox::Fault;
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

/// Never edit it: clusters hold its like, and every release must open it.
const LEDGER: &str = include_str!("../fixtures/ledger-format-1.json");
const RIGHTS: &str = include_str!("../../../../docs/rights.md");
const RBAC: &str = "rbac.authorization.k8s.io";

async fn refusal(case: &Case<'_>, kubeconfig: &Path) -> String {
    case.start_with(kubeconfig).await.err().expect("it started")
}

#[tokio::test]
async fn a_bad_configuration_stops_the_start_and_names_the_key() {
    let mut case = Case::new(Row::Kim).await;
    let good = case.config.clone();
    for (pointer, value, named) in [
        ("/kubernetesVersion", Value::Null, "kubernetesVersion"),
        ("/enablePlans/0", json!("gold"), "enablePlans"),
        ("/providers/aws/machinesVersions/mi.{size}", json!("m7i.{other}"), "providers.aws.machinesVersions"),
        ("/providers/gcp/regions/us-central1/zones", json!([]), "us-central1"),
        ("/timeouts/settle", json!("soon"), "timeouts.settle"),
        ("/provisioner/url", json!("http://"), "provisioner.url"),
        ("/provisioner/shootDomain", json!(""), "provisioner.shootDomain"),
        ("/namespace", json!("nowhere"), "namespace nowhere"),
    ] {
        case.config = good.clone();
        *case.config.pointer_mut(pointer).unwrap() = value;
        let log = refusal(&case, case.wire.relay.kubeconfig()).await;
        assert!(log.contains(named), "{pointer}: {log}");
    }
    assert_eq!(case.wire.writes(), [""; 0]);
}

#[tokio::test]
async fn a_cluster_that_lacks_one_of_kims_kinds_stops_the_start() {
    let case = Case::new(Row::Kim).await;
    for (plural, kind) in [("runtimes", "Runtime"), ("gardenerclusters", "GardenerCluster")] {
        let absent = Fault::Reply { status: 404, message: "not served".into() };
        case.wire.disturb(move |it| if it.path.ends_with(plural) { absent.clone() } else { Fault::None });
        let log = refusal(&case, case.wire.relay.kubeconfig()).await;
        assert!(log.contains(&format!("no {kind} CRD")), "{log}");
    }
}

/// Gives the tenant the rights in one row of the manual's table.
async fn grant(case: &Case<'_>, row: &str) {
    let [_, _, kind, verbs, _] = Vec::from_iter(row.split('|').map(str::trim))[..] else { panic!("{row}") };
    let (group, namespace) = match kind {
        "ConfigMaps" => ("", &case.state_namespace),
        "Leases" => ("coordination.k8s.io", &case.state_namespace),
        "Secrets" => ("", &case.namespace),
        _ => ("infrastructuremanager.kyma-project.io", &case.namespace),
    };
    let (name, version) = (kind.to_lowercase(), format!("{RBAC}/v1"));
    let metadata = json!({"name": name, "namespace": namespace});
    let rules = json!([{"apiGroups": [group], "resources": [name], "verbs": Vec::from_iter(verbs.split(", "))}]);
    let role = json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": rules});
    let binding = json!({
        "apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": "tenant"}],
    });
    case.client.create(&role).await.unwrap();
    case.client.create(&binding).await.unwrap();
}

#[tokio::test]
async fn the_rights_in_the_manual_are_enough_and_missing_ones_are_named() {
    let case = Case::new(Row::Mirrored).await;
    let tenant = case.plane.tenant_kubeconfig();
    case.client.create_namespace(&case.state_namespace).await.unwrap();
    let log = refusal(&case, tenant).await;
    for right in ["watch configmaps", "patch leases", "update runtimes", "create gardenerclusters"] {
        assert!(log.contains(right), "{log}");
    }

    let section = RIGHTS.split_once("## The runtime-manager").unwrap().1;
    for row in section.lines().filter(|line| line.starts_with("| The ")) {
        grant(&case, row).await;
    }
    let service = eventually("the rights apply", async || case.start_with(tenant).await.ok()).await;
    service.provisioned(aws("shop")).await;
    service.kubeconfig("shop").await.unwrap();
    service.updated(change("shop", json!({"autoScalerMax": 9}))).await;
    service.deprovisioned("shop").await;
    assert!(!service.log().contains("WARN"), "{}", service.log());
    assert!(service.terminate().await.success());
    assert!(case.client.list("coordination.k8s.io/v1", "Lease", &case.state_namespace).await.unwrap().is_empty());
}

async fn store_fixture(case: &Case<'_>, format: &str) {
    let mut stored: Value = LEDGER.parse().unwrap();
    stored["metadata"]["namespace"] = case.state_namespace.as_str().into();
    stored["data"]["format"] = format.into();
    case.client.create_namespace(&case.state_namespace).await.unwrap();
    case.client.create(&stored).await.unwrap();
}

#[tokio::test]
async fn a_ledger_in_format_1_opens_and_its_pending_operations_go_on() {
    let case = Case::new(Row::Phase3).await;
    store_fixture(&case, "1").await;
    let service = case.start().await;
    assert_succeeded(&service.at_rest("kept").await);
    let shown = service.get("kept").await.unwrap();
    assert_eq!((shown.state(), shown.plan.as_str()), (RuntimeState::Ready, "trial"));
    assert_eq!(shown.last_operation.unwrap().kind(), OperationKind::Update);
    let pool = case.main_pool("kept").await;
    assert_eq!([&pool["maxSurge"], &pool["maxUnavailable"]], [2, 1]);
    assert_eq!(service.provision(trial("kept")).await.unwrap().kind(), OperationKind::Provision);
}

#[tokio::test]
async fn a_ledger_of_a_later_release_is_left_alone_and_stops_no_other_instance() {
    let case = Case::new(Row::Phase3).await;
    store_fixture(&case, "2").await;
    let (before, service) = (case.ledger("kept").await, case.start().await);
    assert_refused(service.get("kept").await, Code::DataLoss, "RECORD_UNREADABLE");
    assert_refused(service.provision(trial("kept")).await, Code::DataLoss, "RECORD_UNREADABLE");
    service.provisioned(trial("other")).await;
    assert_eq!(case.ledger("kept").await, before);
}

#[tokio::test]
async fn old_ledgers_of_removed_instances_go_even_if_one_of_them_cannot() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    join_all(["alive", "recent", "old-1", "old-2"].map(|id| service.provisioned(aws(id)))).await;
    join_all(["recent", "old-1", "old-2"].map(|id| service.deprovisioned(id))).await;
    assert!(service.terminate().await.success());
    let instance = |stored: &Value| stored["metadata"]["labels"]["ferry.dev/instance-id"].as_str().unwrap().to_owned();
    for stored in case.ledgers().await.iter().filter(|it| instance(it) != "recent") {
        let mut ledger = case.ledger(&instance(stored)).await;
        for entry in ledger["entries"].as_array_mut().unwrap() {
            entry["operation"]["updateTime"] = "2020-01-01T00:00:00Z".into();
        }
        case.client.patch(stored, &json!({"data": {"ledger": ledger.to_string()}})).await.unwrap();
    }

    let mut refusal = Some(Fault::Reply { status: 422, message: "not today".into() });
    case.wire.disturb(move |it| refusal.take_if(|_| describe(it) == "DELETE configmaps").unwrap_or(Fault::None));
    let service = case.start().await;
    until("a ledger go", async || case.ledgers().await.len() < 4).await;
    assert_eq!(case.wire.count("DELETE configmaps"), 2);
    assert_eq!((service.operations("alive").await.len(), service.operations("recent").await.len()), (1, 2));
}
