//! The three phases of the migration, with the Provisioner and KIM 1.22.1.

use ferry_api::runtime::{Driver, Target, UpdateRequest};
use ferry_sandbox::ControlPlane;
use ferry_sandbox::kyma::ShootTrouble;
use serde_json::{Value, json};

use super::kim;
use super::landscape::{Landscape, administrators, issuers, step};
use super::provisioner::Provisioner;
use crate::rig::*;

/// It has no Runtime until it is migrated.
const OLD: &str = "old";
/// It has a Runtime from the start, and a cluster of its own.
const SHOP: &str = "shop";
/// It is suspended under the Provisioner, and unsuspended under KIM.
const PLAY: &str = "play";

#[tokio::test]
#[ignore = "needs the folder of docs/live-kyma.md"]
async fn runtimes_go_from_the_provisioner_to_kim_in_three_phases() {
    let (plane, cluster) = tokio::join!(start_plane(), start_plane());
    let mut landscape = Landscape::on(&plane, kim::MIGRATING).await;
    landscape.gardener.dedicate(SHOP, &cluster).await.unwrap();
    let provisioner = Provisioner::start(&landscape.gardener).await;

    let service = landscape.serve(Row::Legacy).await;
    tokio::join!(build_without_a_runtime(&landscape, &service), fail_under_the_provisioner(&landscape, &service));
    let service = landscape.restart(service, Row::Mirrored).await;
    tokio::join!(build_with_a_runtime(&landscape, &service, &cluster), suspend(&landscape, &service));
    let identities = async |landscape: &Landscape<'_>| {
        [landscape.shoot(OLD).await, landscape.shoot(SHOP).await].map(|shoot| shoot["metadata"]["uid"].clone())
    };
    let built = identities(&landscape).await;

    let service = landscape.restart(service, Row::Kim).await;
    tokio::join!(
        migrate_and_hand_over(&landscape, &service),
        hand_over_and_revert(&landscape, &service, &cluster),
        async { assert_eq!(service.updated(switch(PLAY, true)).await.driver(), Driver::Kim) },
    );

    drop(provisioner);
    let service = landscape.restart(service, Row::Phase3).await;
    resize(&landscape, &service, OLD, 14, Driver::Kim).await;
    // This KIM takes a Runtime without the label for the Provisioner's, and calls it Ready.
    assert_failed(&service.ended(&service.provision(aws("early")).await.unwrap()).await, "RUNTIME_FAILED", "dry run");
    service.deprovisioned("early").await;

    let landscape = landscape.with_current_kim().await;
    assert_eq!(identities(&landscape).await, built);
    let finish = async |id| {
        resize(&landscape, &service, id, 15, Driver::Kim).await;
        service.deprovisioned(id).await;
        landscape.assert_removed(id).await;
    };
    tokio::join!(finish(OLD), finish(SHOP), async {
        service.provisioned(aws("new")).await;
        landscape.assert_kubeconfig(&service, "new", &plane).await;
    });
}

async fn resize(landscape: &Landscape<'_>, service: &Service, id: &str, maximum: u32, driver: Driver) {
    let update = service.updated(change(id, json!({"autoScalerMax": maximum})));
    assert_eq!(step(&format!("update by {driver:?}"), update).await.driver(), driver);
    assert_eq!(landscape.maximum(id).await, maximum);
}

/// What the Provisioner tells of a runtime.
async fn view(service: &Service, id: &str) -> Value {
    service.get(id).await.unwrap().provisioner.unwrap().cluster_config_json.parse().unwrap()
}

async fn build_without_a_runtime(landscape: &Landscape<'_>, service: &Service) {
    step("provision by the Provisioner", service.provisioned(aws(OLD))).await;
    landscape.assert_kubeconfig(service, OLD, landscape.case.plane).await;
    assert_eq!(view(service, OLD).await["controlPlaneFailureTolerance"], "zone");
    resize(landscape, service, OLD, 11, Driver::Provisioner).await;
    // An upgrade wipes it from the record, though not from the Shoot.
    assert_eq!(view(service, OLD).await["controlPlaneFailureTolerance"], Value::Null);
}

async fn fail_under_the_provisioner(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "failing";
    let gardener = &landscape.gardener;
    gardener.trouble(ID, ShootTrouble::Invalid("no such image".into()));
    assert_failed(&service.ended(&service.provision(aws(ID)).await.unwrap()).await, "PROVISIONER_REFUSED", "no such");
    service.deprovisioned(ID).await;
    gardener.heal(ID);
    service.provisioned(aws(ID)).await;

    let update = async || service.ended(&service.begin(change(ID, json!({"autoScalerMax": 99}))).await).await;
    gardener.trouble(ID, ShootTrouble::Invalid("too many nodes".into()));
    assert_failed(&update().await, "PROVISIONER_REFUSED", "too many nodes");
    gardener.trouble(ID, ShootTrouble::Fatal("the account is locked".into()));
    assert_failed(&update().await, "PROVISIONER_FAILED", "the account is locked");
    step("deprovision by the Provisioner", service.deprovisioned(ID)).await;
    landscape.assert_removed(ID).await;
}

async fn build_with_a_runtime(landscape: &Landscape<'_>, service: &Service, cluster: &ControlPlane) {
    service.provisioned(aws(SHOP)).await;
    landscape.assert_kubeconfig(service, SHOP, cluster).await;
    resize(landscape, service, SHOP, 11, Driver::Provisioner).await;
    service.done(Task::Compare, target(SHOP)).await;
    assert_eq!(landscape.case.runtime(SHOP).await["status"]["conditions"][0]["type"], "ProvisionedDryRun");
    let writers = landscape.shoot(SHOP).await["metadata"]["managedFields"].take();
    assert!(writers.as_array().unwrap().iter().all(|it| it["manager"] != "kim"), "KIM has only looked");
}

async fn suspend(landscape: &Landscape<'_>, service: &Service) {
    service.provisioned(trial(PLAY)).await;
    // The Provisioner stores it, and never reads it back.
    assert_eq!(view(service, PLAY).await["licenceType"], Value::Null);
    service.done(Task::Compare, target(PLAY)).await;
    service.updated(switch(PLAY, false)).await;
    landscape.assert_removed(PLAY).await;
}

async fn migrate_and_hand_over(landscape: &Landscape<'_>, service: &Service) {
    let built = landscape.shoot(OLD).await;
    step("migrate", service.done(Task::Migrate, Target { shoot_json: built.to_string(), ..target(OLD) })).await;
    assert_eq!(landscape.case.runtime(OLD).await["spec"]["shoot"]["controlPlane"], built["spec"]["controlPlane"]);
    service.done(Task::Compare, target(OLD)).await;
    step("hand-over, until KIM is done", landscape.hand_over(service, OLD)).await;
    assert_eq!(landscape.shoot(OLD).await["spec"], built["spec"]);

    // For a migrated Runtime this KIM makes no OpenIDConnect, so only the Shoot can name the issuer.
    service.updated(new_issuer(OLD)).await;
    assert_eq!(issuer_of_shoot(landscape, OLD).await, "https://own.example.com");
}

async fn hand_over_and_revert(landscape: &Landscape<'_>, service: &Service, cluster: &ControlPlane) {
    landscape.hand_over(service, SHOP).await;
    landscape.assert_kubeconfig(service, SHOP, cluster).await;
    resize(landscape, service, SHOP, 12, Driver::Kim).await;
    service.updated(new_issuer(SHOP)).await;
    assert_eq!(issuer_of_shoot(landscape, SHOP).await, "https://operators.example.com");
    assert_eq!(issuers(cluster).await, ["https://own.example.com"]);
    // Each of the two removes only its own bindings.
    service.updated(change(SHOP, json!({"administrators": ["grace"]}))).await;
    assert_eq!(administrators(cluster).await, ["ada@example.com", "grace"]);

    step("revert", service.done(Task::Revert, target(SHOP))).await;
    assert_eq!(view(service, SHOP).await["autoScalerMax"], 12);
    assert_eq!(administrators(cluster).await, ["grace", "grace"]);
    assert_eq!(issuer_of_shoot(landscape, SHOP).await, "https://own.example.com");
    assert_eq!(issuers(cluster).await, ["https://own.example.com"], "KIM's OpenIDConnect stays");
    resize(landscape, service, SHOP, 13, Driver::Provisioner).await;
    service.done(Task::Compare, target(SHOP)).await;
    landscape.hand_over(service, SHOP).await;
    assert_eq!(landscape.maximum(SHOP).await, 13);
}

fn new_issuer(id: &str) -> UpdateRequest {
    change(id, json!({"oidc": {"clientID": "own", "issuerURL": "https://own.example.com"}}))
}

async fn issuer_of_shoot(landscape: &Landscape<'_>, id: &str) -> Value {
    landscape.shoot(id).await["spec"]["kubernetes"]["kubeAPIServer"]["oidcConfig"]["issuerURL"].take()
}
