//! From the Provisioner to KIM, and back.

use ferry_api::runtime::*;
use ferry_runtime::DRIVER_LABEL;
use ferry_runtime::legacy::MIGRATOR_LABEL;
use ferry_sandbox::kyma::{CallFault, ShootHistory, sample_gardener_config};
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use crate::rig::*;

const ID: &str = "shop";

fn with_live(id: &str) -> Target {
    Target { live: Some(live()), ..target(id) }
}

/// Resizes the runtime, and gives the maximum of its resource and that of the Provisioner.
async fn resize(case: &Case<'_>, service: &Service, maximum: u32, driver: Driver) -> [Value; 2] {
    assert_eq!(service.updated(change(ID, json!({"autoScalerMax": maximum}))).await.driver(), driver);
    [case.main_pool(ID).await["maximum"].take(), case.legacy_clusters(ID)[0]["autoScalerMax"].take()]
}

#[tokio::test]
async fn one_runtime_goes_through_phase_1_a_handover_a_revert_a_second_handover_and_phase_3() {
    let mut case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    assert_eq!(resize(&case, &service, 11, Driver::Provisioner).await, [11, 11]);
    service.done(Task::Compare, target(ID)).await;
    assert_eq!(case.kim.shoot(ID), ShootHistory::default());

    case.await_state(ID, "Ready").await;
    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 1).await;
    assert_eq!(resize(&case, &service, 12, Driver::Kim).await, [12, 11]);

    service.done(Task::Revert, target(ID)).await;
    assert_eq!(case.runtime(ID).await["metadata"]["labels"][DRIVER_LABEL], "true");
    assert_eq!(case.legacy_clusters(ID)[0]["autoScalerMax"], 12);
    assert_eq!(resize(&case, &service, 13, Driver::Provisioner).await, [13, 13]);
    let is_dry_run = async || case.runtime(ID).await["status"]["conditions"][0]["type"] == "ProvisionedDryRun";
    until("KIM let go", is_dry_run).await;

    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 3).await;
    case.switch_to(Row::Phase3);
    case.kim.set_honours_label(false);
    let (service, calls) = (case.restart(service).await, case.provisioner.calls().len());
    assert_eq!(resize(&case, &service, 14, Driver::Kim).await, [14, 13]);
    service.kubeconfig(ID).await.unwrap();
    assert_refused(
        service.reports(Task::Revert, named([target(ID)]), false).await,
        Code::FailedPrecondition,
        "NO_PROVISIONER",
    );
    service.deprovisioned(ID).await;
    assert_eq!(case.kim.shoot(ID), ShootHistory { built: 0, patched: 4, removed: 1 });
    assert_eq!((case.provisioner.calls().len(), case.all("GardenerCluster").await), (calls, vec![]));
}

#[tokio::test]
async fn a_migration_needs_the_live_values_and_never_overwrites_a_runtime() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.wire.forget();
    assert_verdict(&service.report(Task::HandOver, target(ID)).await, Verdict::Refused, "NOT_MIGRATED");
    let guessed = service.report(Task::Migrate, target(ID)).await;
    assert_verdict(&guessed, Verdict::Refused, "INVALID_FIELD");
    assert!(guessed.cause.unwrap().message.contains("live.podsCidr"));
    let preview = service.reports(Task::Migrate, named([with_live(ID)]), true).await.unwrap().remove(0);
    assert_eq!((preview.verdict(), case.wire.writes()), (Verdict::Done, vec![]));

    service.done(Task::Migrate, with_live(ID)).await;
    let runtime = case.runtime(ID).await;
    assert_eq!(runtime["spec"], preview.runtime_json.parse::<Value>().unwrap()["spec"]);
    assert_eq!([DRIVER_LABEL, MIGRATOR_LABEL].map(|label| &runtime["metadata"]["labels"][label]), ["true", "true"]);
    assert_verdict(&service.report(Task::Migrate, with_live(ID)).await, Verdict::Skipped, "ALREADY_MIGRATED");
    assert_eq!(resize(&case, &service, 9, Driver::Provisioner).await, [9, 9]);
    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 1).await;
    assert_eq!(case.kim.shoot(ID).built, 0);
}

#[tokio::test]
async fn a_runtime_of_an_earlier_broker_is_adopted_with_its_platform_region_and_its_shoots_values() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    let runtime_id = case.provisioner.seed("ga-shop", sample_gardener_config(ID));
    let settings = json!({"kind": "InfrastructureConfig"});
    let workers = json!([{"name": "cpu-worker-0", "machine": {"image": {"version": "1592.4.0"}}}]);
    let shoot = json!({"kind": "Shoot", "metadata": {"name": ID}, "spec": {
        "kubernetes": {"version": "1.34"},
        "networking": {"pods": "100.64.0.0/12", "services": "100.104.0.0/13"},
        "provider": {"workers": workers, "infrastructureConfig": settings},
    }});
    let adoption = |runtime_id: &str, platform_region: &str, shoot: &Value| {
        let (runtime_id, platform_region) = (runtime_id.into(), platform_region.into());
        let order = ProvisionRequest { runtime_id, platform_region, secret_binding_name: String::new(), ..aws(ID) };
        Target { order: Some(order), shoot_json: shoot.to_string(), ..target(ID) }
    };
    let mut another = shoot.clone();
    another["metadata"]["name"] = "another".into();
    for (target, reason) in [
        (target(ID), "INSTANCE_NOT_FOUND"),
        (adoption("unknown", "cf-eu11", &shoot), "UNKNOWN_TO_PROVISIONER"),
        (adoption(&runtime_id, "", &shoot), "INVALID_FIELD"),
        (adoption(&runtime_id, "cf-eu11", &another), "INVALID_FIELD"),
    ] {
        assert_verdict(&service.report(Task::Migrate, target).await, Verdict::Refused, reason);
    }
    assert!(case.ledgers().await.is_empty());

    service.done(Task::Migrate, adoption(&runtime_id, "cf-eu11", &shoot)).await;
    let runtime = case.runtime(ID).await;
    let (labels, migrated) = (&runtime["metadata"]["labels"], &runtime["spec"]["shoot"]);
    assert_eq!([&migrated["platformRegion"], &labels["kyma-project.io/platform-region"]], ["cf-eu11", "cf-eu11"]);
    assert_eq!(labels["kyma-project.io/global-account-id"], "ga-shop");
    assert_eq!([&migrated["networking"]["pods"], &migrated["kubernetes"]["version"]], ["100.64.0.0/12", "1.34"]);
    assert_eq!(migrated["provider"]["infrastructureConfig"], settings);
    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 1).await;
    assert_eq!(resize(&case, &service, 9, Driver::Kim).await, [9, 20]);
}

#[tokio::test]
async fn a_handover_is_refused_while_the_views_differ_or_an_operation_runs() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    let runtime_id = service.get(ID).await.unwrap().runtime_id;
    assert!(case.provisioner.edit(&runtime_id, |it| it.gardener_config["autoScalerMax"] = 30.into()));
    for task in [Task::Compare, Task::HandOver] {
        let report = service.report(task, target(ID)).await;
        assert_verdict(&report, Verdict::Refused, "VIEWS_DIFFER");
        let [Difference { path, legacy_json, runtime_json }] = &report.comparison.unwrap().differences[..] else {
            panic!("not just one difference")
        };
        assert_eq!([path, legacy_json, runtime_json], ["spec.shoot.provider.workers[0].maximum", "30", "20"]);
    }

    case.provisioner.hold();
    let update = service.begin(change(ID, json!({"autoScalerMax": 30}))).await;
    for task in [Task::HandOver, Task::Revert] {
        assert_verdict(&service.report(task, target(ID)).await, Verdict::Refused, "OPERATION_RUNNING");
    }
    case.provisioner.release();
    service.succeeds(&update).await;
    let newer = LiveValues { kubernetes_version: Some("1.34".into()), ..live() };
    let report = service.done(Task::HandOver, Target { live: Some(newer), ..target(ID) }).await;
    assert_eq!(report.comparison.unwrap().notes[0].path, "spec.shoot.kubernetes.version");
}

#[tokio::test]
async fn a_revert_is_refused_for_what_the_provisioner_cannot_have_and_a_failed_one_is_finished_by_the_next() {
    let mut case = Case::new(Row::Mirrored).await;
    case.config["kim"]["kimOnlyPlans"] = json!(["trial"]);
    let service = case.start().await;
    tokio::join!(service.provisioned(aws(ID)), service.provisioned(trial("play")));
    assert_verdict(&service.report(Task::Revert, target("play")).await, Verdict::Refused, "NEVER_LEGACY");
    assert_verdict(&service.report(Task::Revert, target(ID)).await, Verdict::Skipped, "ALREADY_REVERTED");
    case.await_state(ID, "Ready").await;
    service.done(Task::HandOver, target(ID)).await;
    case.await_patched(ID, 1).await;
    service.updated(change(ID, json!({"ingressFiltering": true, "autoScalerMax": 9}))).await;
    assert_verdict(&service.report(Task::Revert, target(ID)).await, Verdict::Refused, "INEXPRESSIBLE");
    service.updated(change(ID, json!({"ingressFiltering": false}))).await;

    case.provisioner.fault("upgradeShoot", CallFault::Error(400));
    assert_verdict(&service.report(Task::Revert, target(ID)).await, Verdict::Failed, "PROVISIONER_REFUSED");
    assert_eq!(case.legacy_clusters(ID)[0]["autoScalerMax"], 20);
    service.done(Task::Revert, target(ID)).await;
    assert_eq!(case.legacy_clusters(ID)[0]["autoScalerMax"], 9);
}

#[tokio::test]
async fn a_batch_reports_each_runtime_and_a_refusal_stops_no_other() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    join_all([aws("a"), aws("b"), aws("c"), trial("d"), aws("e")].map(|order| service.provisioned(order))).await;
    service.updated(switch("d", false)).await;
    case.provisioner.hold();
    service.deprovision("e").await.unwrap();
    let verdicts = async |task, targets, validate_only| {
        let mut reports = service.reports(task, targets, validate_only).await.unwrap();
        let total = reports.len() as u32;
        assert!(reports.iter().map(|it| (it.done, it.total)).eq((1..=total).map(|done| (done, total))));
        reports.sort_by_key(|report| report.instance_id.clone());
        Vec::from_iter(reports.iter().map(Report::verdict))
    };
    use Verdict::{Done, Refused, Skipped};
    let targets = named([with_live("a"), target("b"), with_live("c"), with_live("d"), with_live("e"), target("f")]);
    assert_eq!(verdicts(Task::Migrate, targets, false).await, [Done, Refused, Done, Skipped, Skipped, Refused]);
    let on_aws = || Targets { runtimes: vec![], filter: Some(Filter { plan: "aws".into(), ..Default::default() }) };
    for validate_only in [true, false] {
        assert_eq!(verdicts(Task::HandOver, on_aws(), validate_only).await, [Done, Refused, Done, Skipped]);
    }
    assert_eq!(verdicts(Task::HandOver, on_aws(), false).await, [Skipped, Refused, Skipped, Skipped]);

    assert_invalid(service.reports(Task::Compare, named([]), false).await, &["targets"]);
    assert_invalid(
        service.reports(Task::Compare, named([target("a"), target("a")]), false).await,
        &["targets.runtimes"],
    );
}
