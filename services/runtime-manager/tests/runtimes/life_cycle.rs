//! A runtime's life under each driver, and the switches that choose the driver.

use ferry_api::runtime::{Driver, Filter, OperationKind, ProvisionRequest, RuntimeState, UpdateRequest};
use ferry_runtime::DRIVER_LABEL;
use ferry_sandbox::kyma::ShootHistory;
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

const ID: &str = "play";

/// Asserts all that there is of a runtime that is up, and gives its id.
async fn assert_up(row: Row, case: &Case<'_>, service: &Service, surge: u32) -> String {
    let shown = service.get(ID).await.unwrap();
    let driver = if row.is_kims() { Driver::Kim } else { Driver::Provisioner };
    assert_eq!((shown.state(), shown.driver(), shown.has_resource), (RuntimeState::Ready, driver, row != Row::Legacy));
    assert_eq!([&shown.plan, &shown.region, &shown.shoot_name], ["trial", "westeurope", ID]);
    assert_eq!(shown.last_operation.as_ref().unwrap().driver(), driver);
    let filter = Filter { state: shown.state, driver: shown.driver, ..Default::default() };
    until("it listed", async || service.list(filter.clone()).await.iter().any(|it| it.runtime_id == shown.runtime_id))
        .await;

    let runtime = case.find("Runtime", ID).await;
    assert_eq!(runtime.is_some(), shown.has_resource);
    if let Some(runtime) = &runtime {
        let label = match row {
            Row::Phase3 => Value::Null,
            _ => (!row.is_kims()).to_string().into(),
        };
        assert_eq!(runtime["metadata"]["name"], shown.runtime_id);
        assert_eq!(runtime["metadata"]["labels"][DRIVER_LABEL], label);
        assert_eq!(runtime["spec"]["shoot"]["provider"]["workers"][0]["maxSurge"], surge);
        assert_eq!(runtime["spec"]["security"]["administrators"], json!(["ada@example.com"]));
        assert_eq!(runtime["spec"], serde_json::from_str::<Value>(&shown.spec_json).unwrap());
    }
    assert_eq!(shown.provisioner.is_some(), !row.is_kims());
    if let Some(view) = &shown.provisioner {
        assert_eq!(serde_json::from_str::<Value>(&view.cluster_config_json).unwrap()["maxSurge"], surge);
        let [legacy] = &case.provisioner.runtimes()[..] else { panic!("the Provisioner has not just one runtime") };
        assert_eq!([&legacy.id, &legacy.tenant, &legacy.sub_account], [&shown.runtime_id, "ga-play", "sa-play"]);
        assert_eq!(legacy.administrators, ["ada@example.com"]);
    }

    let request = case.find("GardenerCluster", ID).await.unwrap();
    let secret =
        json!({"name": format!("kubeconfig-{}", shown.runtime_id), "namespace": case.namespace, "key": "config"});
    assert_eq!(request["metadata"]["name"], shown.runtime_id);
    assert_eq!(request["spec"], json!({"shoot": {"name": ID}, "kubeconfig": {"secret": secret}}));
    assert!(service.kubeconfig(ID).await.unwrap().contains(ID));
    shown.runtime_id
}

async fn assert_no_cluster(case: &Case<'_>) {
    assert_eq!((case.all("Runtime").await, case.all("GardenerCluster").await), (vec![], vec![]));
    assert_eq!(case.provisioner.runtimes(), []);
}

async fn assert_suspended(case: &Case<'_>, service: &Service, expired: bool) {
    let shown = service.get(ID).await.unwrap();
    assert_eq!((shown.state(), shown.runtime_id.as_str(), shown.expired), (RuntimeState::Suspended, "", expired));
    assert_refused(service.kubeconfig(ID).await, Code::FailedPrecondition, "KUBECONFIG_NOT_AVAILABLE");
    assert_no_cluster(case).await;
}

async fn live_a_life(row: Row) {
    let case = Case::new(row).await;
    let service = case.start().await;
    service.provisioned(trial(ID)).await;
    let first_id = assert_up(row, &case, &service, 1).await;
    service.updated(change(ID, json!({"maxSurge": 2}))).await;
    assert_eq!(assert_up(row, &case, &service, 2).await, first_id);

    service.updated(UpdateRequest { parameters_json: r#"{"maxSurge": -1}"#.into(), ..switch(ID, false) }).await;
    assert_suspended(&case, &service, false).await;
    assert_eq!(service.update(switch(ID, false)).await.unwrap(), None);
    service.updated(change(ID, json!({"maxSurge": 3}))).await;
    assert_no_cluster(&case).await;
    service.updated(switch(ID, true)).await;
    assert_ne!(assert_up(row, &case, &service, 3).await, first_id);

    service.succeeds(&service.expire(ID).await.unwrap().unwrap()).await;
    assert_suspended(&case, &service, true).await;
    assert_eq!(service.expire(ID).await.unwrap(), None);
    assert_refused(service.update(switch(ID, true)).await, Code::FailedPrecondition, "EXPIRED");
    let sync = json!({"globalaccount_id": "ga-play", "active": true}).to_string();
    assert_eq!(service.update(UpdateRequest { context_json: sync, ..switch(ID, true) }).await.unwrap(), None);
    service.deprovisioned(ID).await;

    service.provisioned(trial(ID)).await;
    assert_up(row, &case, &service, 1).await;
    service.deprovisioned(ID).await;
    assert_no_cluster(&case).await;
    assert_refused(service.get(ID).await, Code::NotFound, "INSTANCE_NOT_FOUND");
    assert_eq!((service.list(Filter::default()).await, service.deprovision(ID).await), (vec![], None));

    let mut writes = case.wire.log();
    writes.retain(|request| ["POST runtimes", "PUT runtimes"].contains(&describe(request).as_str()));
    assert_eq!(writes.is_empty(), row == Row::Legacy);
    assert!(writes.iter().all(|request| request.query.contains("fieldValidation=Strict")));

    use OperationKind::*;
    let kinds = Vec::from_iter(service.operations(ID).await.iter().map(|it| it.kind()));
    assert_eq!(kinds, [Provision, Update, Suspend, Update, Unsuspend, Expire, Deprovision, Provision, Deprovision]);
    if row.is_kims() {
        assert_eq!(case.kim.shoot(ID), ShootHistory { built: 3, patched: 1, removed: 3 });
        assert!(case.provisioner.calls().is_empty());
    } else {
        let (up, down) = ("provisionRuntime", "deprovisionRuntime");
        assert_eq!(case.mutation_names(ID), [up, "upgradeShoot", down, up, down, up, down]);
        assert_eq!(case.kim.shoot(ID), ShootHistory::default());
    }
}

#[tokio::test]
async fn kim_takes_a_runtime_through_its_life_with_or_without_a_provisioner_beside_it() {
    tokio::join!(live_a_life(Row::Phase3), live_a_life(Row::Kim));
}

#[tokio::test]
async fn the_provisioner_takes_a_runtime_through_its_life_with_or_without_a_resource() {
    tokio::join!(live_a_life(Row::Legacy), live_a_life(Row::Mirrored));
}

#[tokio::test]
async fn the_resource_follows_the_provisioner_on_the_way_up_and_goes_first_on_the_way_down() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    case.provisioner.hold();
    let operation = service.provision(aws(ID)).await.unwrap();
    case.await_state(ID, "Ready").await;
    service.says(&operation, "Provision: InProgress").await;
    assert_eq!(case.runtime(ID).await["metadata"]["name"], case.provisioner.runtimes()[0].id);
    assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Pending, "KIM's Ready is that of a dry run");
    assert_eq!(case.find("GardenerCluster", ID).await, None);
    case.kim.hold();
    case.provisioner.release();
    service.says(&operation, "GardenerCluster").await;
    assert_refused(service.kubeconfig(ID).await, Code::FailedPrecondition, "KUBECONFIG_NOT_AVAILABLE");
    case.kim.release();
    service.succeeds(&operation).await;

    case.kim.hold();
    case.provisioner.hold();
    let operation = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
    service.says(&operation, "UpgradeShoot: InProgress").await;
    assert_eq!(case.main_pool(ID).await["maximum"], 20);
    case.provisioner.release();
    service.succeeds(&operation).await;
    assert_eq!(case.main_pool(ID).await["maximum"], 9);
    let sent = case.mutations(ID)[1].variables["config"].clone();
    let keys = Vec::from_iter(sent["gardenerConfig"].as_object().unwrap().keys().cloned());
    assert_eq!(keys, ["autoScalerMax", "oidcConfig", "shootNetworkingFilterDisabled"]);
    assert_eq!(sent["administrators"], json!(["ada@example.com"]));

    case.provisioner.hold();
    let operation = service.deprovision(ID).await.unwrap();
    case.await_deletion(ID).await;
    service.says(&operation, "remove the Runtime").await;
    assert_eq!(case.provisioner.count("deprovisionRuntime"), 0);
    assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Terminating);
    case.kim.release();
    service.says(&operation, "Deprovision: InProgress").await;
    assert_eq!(case.find("Runtime", ID).await, None);
    case.provisioner.release();
    service.succeeds(&operation).await;
    assert_no_cluster(&case).await;
}

#[tokio::test]
async fn the_first_switch_that_matches_decides_and_exactly_one_system_builds() {
    let on = |more: Value| {
        let mut switches = json!({"enabled": true, "plans": ["aws"]});
        switches.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        switches
    };
    // The switches, whether the Provisioner builds, the label of the resource, and whether a spec is shown.
    let rows = [
        (on(json!({"enabled": false, "kimOnlyPlans": ["aws"]})), true, None, false),
        (on(json!({"plans": ["gcp"], "kimOnlyPlans": ["aws"]})), true, None, false),
        (on(json!({"kimOnlyPlans": ["aws"], "dryRun": true})), false, Some("false"), true),
        (on(json!({})), true, None, true),
        (on(json!({"dryRun": false})), true, Some("true"), true),
        (on(json!({"dryRun": false, "viewOnly": false})), false, Some("false"), true),
    ];
    let check = async |(switches, is_legacy, label, has_spec): (Value, bool, Option<&str>, bool)| {
        let mut case = Case::new(Row::Kim).await;
        case.config["kim"] = switches.clone();
        let service = case.start().await;
        service.provisioned(aws(ID)).await;
        let built = (case.provisioner.runtimes().len(), case.kim.shoot(ID).built);
        assert_eq!(built, if is_legacy { (1, 0) } else { (0, 1) }, "{switches}");
        let labelled = case.find("Runtime", ID).await.map(|it| it["metadata"]["labels"][DRIVER_LABEL].clone());
        assert_eq!(labelled, label.map(Value::from), "{switches}");
        let shown = service.get(ID).await.unwrap();
        assert_eq!(
            (shown.has_resource, shown.spec_json.contains("m7i.large")),
            (label.is_some(), has_spec),
            "{switches}"
        );
    };
    join_all(rows.map(check)).await;
}

/// <https://github.com/kyma-project/control-plane/issues/3478>
#[tokio::test]
async fn every_plan_of_the_provisioner_can_keep_a_resource_that_compares_equal() {
    let plans = [
        ("aws", "eu-central-1"),
        ("azure", "eastus"),
        ("azure_lite", "eastus"),
        ("gcp", "us-central1"),
        ("sap-converged-cloud", "eu-de-1"),
        ("free", "eu-west-1"),
        ("trial", "us"),
    ];
    let mut case = Case::new(Row::Mirrored).await;
    case.config["kim"]["plans"] = json!(plans.map(|(plan, _)| plan));
    let service = case.start().await;
    let check = async |(plan, region): (&str, &str)| {
        let id = &plan.replace('_', "-");
        let order = ProvisionRequest { plan: plan.into(), ..trial(id) };
        service.provisioned(with_parameters(order, json!({"region": region}))).await;
        assert_eq!(service.done(Task::Compare, target(id)).await.comparison.unwrap().differences, []);
    };
    join_all(plans.map(check)).await;
    assert_eq!((case.all("Runtime").await.len(), case.provisioner.runtimes().len()), (7, 7));
    assert!(case.kim.shoots().is_empty());
}

#[tokio::test]
async fn the_switches_move_no_runtime_until_it_is_unsuspended() {
    let check = async |before: Row, after: Row| {
        let mut case = Case::new(before).await;
        let service = case.start().await;
        service.provisioned(trial(ID)).await;
        case.switch_to(after);
        let service = case.restart(service).await;
        service.updated(change(ID, json!({"maxSurge": 2}))).await;
        assert_up(before, &case, &service, 2).await;
        assert_eq!(case.provisioner.count("upgradeShoot"), usize::from(!before.is_kims()));
        service.updated(switch(ID, false)).await;
        assert_no_cluster(&case).await;
        service.updated(switch(ID, true)).await;
        assert_up(after, &case, &service, 2).await;
    };
    tokio::join!(check(Row::Legacy, Row::Kim), check(Row::Mirrored, Row::Kim), check(Row::Kim, Row::Legacy));
}

#[tokio::test]
async fn the_label_names_the_driver_and_the_driver_gives_the_status() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.await_state(ID, "Ready").await;
    case.kim.hold();
    case.client.patch_status(&case.runtime(ID).await, &json!({"status": {"state": "Failed"}})).await.unwrap();
    let (kims, provisioners) = ((Driver::Kim, RuntimeState::Failed), (Driver::Provisioner, RuntimeState::Ready));
    for (label, expected) in [(json!("false"), kims), (json!("False"), provisioners), (Value::Null, provisioners)] {
        case.edit(ID, json!({"metadata": {"labels": {DRIVER_LABEL: label}}})).await;
        let shown = service.get(ID).await.unwrap();
        assert_eq!((shown.driver(), shown.state()), expected, "{label}");
    }

    case.provisioner.hold();
    let operation = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
    service.says(&operation, "UpgradeShoot: InProgress").await;
    case.edit(ID, json!({"metadata": {"labels": {DRIVER_LABEL: "false"}}})).await;
    case.provisioner.release();
    assert_eq!(service.succeeds(&operation).await.driver(), Driver::Provisioner, "the driver at its start holds");
}
