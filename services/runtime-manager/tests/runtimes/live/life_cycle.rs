//! Life cycles under today's KIM. Its waits are long constants, so they run side by side.

use ferry_api::runtime::{OperationState, ProvisionRequest, RuntimeState};
use ferry_runtime::{API_VERSION, Plan};
use ferry_sandbox::ControlPlane;
use ferry_sandbox::kyma::ShootTrouble;
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use super::kim;
use super::landscape::{Landscape, administrators, issuers, step};
use crate::rig::*;

const HOLD: &str = "operator.kyma-project.io/suspend-patch-reconciliation";

#[tokio::test]
#[ignore = "needs the folder of docs/live-kyma.md"]
async fn todays_kim_takes_runtimes_through_their_lives() {
    let (plane, cluster) = tokio::join!(start_plane(), start_plane());
    let mut landscape = Landscape::on(&plane, kim::CURRENT).await;
    let service = landscape.serve(Row::Phase3).await;
    tokio::join!(
        update_and_deprovision(&landscape, &service, &cluster),
        suspend_and_unsuspend(&landscape, &service),
        fail_in_gardener(&landscape, &service),
        be_refused_by_gardener(&landscape, &service),
        fail_to_build(&landscape, &service),
        hold_changes_back(&landscape, &service),
        import(&landscape, &service),
        build_on_each_other_cloud(&landscape, &service),
    );
}

async fn update_and_deprovision(landscape: &Landscape<'_>, service: &Service, cluster: &ControlPlane) {
    const ID: &str = "shop";
    landscape.gardener.dedicate(ID, cluster).await.unwrap();
    step("provision", service.provisioned(aws(ID))).await;
    landscape.assert_kubeconfig(service, ID, cluster).await;
    assert_eq!(administrators(cluster).await, ["ada@example.com"]);
    assert_eq!(issuers(cluster).await, ["https://login.example.com"]);

    let pool =
        json!({"name": "batch", "machineType": "c7i.xlarge", "haZones": false, "autoScalerMin": 0, "autoScalerMax": 4});
    let oidc = json!({"clientID": "own", "issuerURL": "https://own.example.com"});
    let parameters = json!({"autoScalerMax": 9, "additionalWorkerNodePools": [pool], "oidc": oidc});
    step("update", service.updated(change(ID, parameters))).await;
    let shoot = landscape.shoot(ID).await;
    let workers = &shoot["spec"]["provider"]["workers"];
    assert_eq!([&workers[0]["maximum"], &workers[1]["maximum"]], [9, 4]);
    assert_eq!(shoot["status"]["lastOperation"]["state"], "Succeeded");
    assert_eq!(issuers(cluster).await, ["https://own.example.com"]);

    // KIM notes in the status that a change has left the Shoot alone, so the second such change leaves no trace there.
    for (name, changes_status) in [("grace", true), ("linus", false)] {
        let before = landscape.case.runtime(ID).await["status"].take();
        step("update of the administrators", service.updated(change(ID, json!({"administrators": [name]})))).await;
        assert_eq!(administrators(cluster).await, [name]);
        assert_eq!(landscape.case.runtime(ID).await["status"] != before, changes_status);
    }

    step("deprovision", service.deprovisioned(ID)).await;
    landscape.assert_removed(ID).await;
}

async fn suspend_and_unsuspend(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "play";
    service.provisioned(trial(ID)).await;
    let first = landscape.shoot(ID).await;
    step("suspend", service.updated(switch(ID, false))).await;
    landscape.assert_removed(ID).await;
    assert_refused(service.kubeconfig(ID).await, Code::FailedPrecondition, "KUBECONFIG_NOT_AVAILABLE");

    step("unsuspend", service.updated(switch(ID, true))).await;
    let second = landscape.shoot(ID).await;
    assert_ne!(second["metadata"]["uid"], first["metadata"]["uid"]);
    assert_eq!(second["spec"], first["spec"]);
    landscape.assert_kubeconfig(service, ID, landscape.case.plane).await;
}

/// KIM does not look at such a Runtime again until its spec changes.
async fn fail_in_gardener(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "failing";
    service.provisioned(aws(ID)).await;
    landscape.gardener.trouble(ID, ShootTrouble::Fatal("the account is locked".into()));
    let update = change(ID, json!({"autoScalerMax": 9}));
    let failed = step("update that fails in Gardener", service.ended(&service.begin(update.clone()).await)).await;
    assert_failed(&failed, "RUNTIME_FAILED", "(ProcessingErr): ERR_INFRA_UNAUTHORIZED; the account is locked");

    landscape.gardener.heal(ID);
    assert_failed(&service.ended(&service.begin(update).await).await, "RUNTIME_FAILED", "the account is locked");
    service.updated(change(ID, json!({"autoScalerMax": 8}))).await;
    assert_eq!(landscape.maximum(ID).await, 8);
    assert_eq!(service.get(ID).await.unwrap().state(), RuntimeState::Ready);
}

async fn be_refused_by_gardener(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "refused";
    service.provisioned(aws(ID)).await;
    landscape.gardener.trouble(ID, ShootTrouble::Invalid("too many nodes".into()));
    let update = change(ID, json!({"autoScalerMax": 99}));
    let failed = step("update that Gardener refuses", service.ended(&service.begin(update.clone()).await)).await;
    assert_failed(&failed, "RUNTIME_FAILED", "too many nodes");
    assert_eq!(landscape.maximum(ID).await, 20);

    landscape.gardener.heal(ID);
    step("the same update again", service.updated(update)).await;
    assert_eq!(landscape.maximum(ID).await, 99);
}

async fn fail_to_build(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "unbuilt";
    landscape.gardener.trouble(ID, ShootTrouble::Invalid("no such image".into()));
    let operation = service.provision(aws(ID)).await.unwrap();
    assert_eq!(service.says(&operation, "no such image").await.state(), OperationState::InProgress);
    landscape.gardener.trouble(ID, ShootTrouble::Fatal("the account is locked".into()));
    assert_failed(&service.ended(&operation).await, "RUNTIME_FAILED", "Shoot creation failed; the account is locked");
    service.deprovisioned(ID).await;
    landscape.assert_removed(ID).await;
}

/// Under a hold KIM still follows Gardener's own work, so the status changes although the update is not applied.
async fn hold_changes_back(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "held";
    let case = &landscape.case;
    service.provisioned(aws(ID)).await;
    landscape.gardener.trouble(ID, ShootTrouble::Slow);
    let maintenance = json!({"spec": {"kubernetes": {"version": "1.33.1"}}});
    case.client.patch(&landscape.shoot(ID).await, &maintenance).await.unwrap();
    case.edit(ID, json!({"metadata": {"annotations": {HOLD: "true"}}})).await;
    case.await_state(ID, "Pending").await;

    let operation = service.begin(change(ID, json!({"autoScalerMax": 9}))).await;
    service.says(&operation, HOLD).await;
    landscape.gardener.heal(ID);
    case.await_state(ID, "Ready").await;
    assert_eq!(landscape.maximum(ID).await, 20);
    assert_eq!(service.operations(ID).await.pop().unwrap().state(), OperationState::InProgress);

    case.edit(ID, json!({"metadata": {"annotations": {HOLD: null}}})).await;
    service.succeeds(&operation).await;
    assert_eq!(landscape.maximum(ID).await, 9);
}

async fn import(landscape: &Landscape<'_>, service: &Service) {
    const ID: &str = "inherited";
    let case = &landscape.case;
    case.client.create(&anothers_runtime(ID)).await.unwrap();
    case.await_state(ID, "Ready").await;
    let (runtime, mut shoot) = (case.runtime(ID).await, landscape.shoot(ID).await);
    step("import", service.done(Task::Import, target(ID))).await;
    assert_eq!(case.runtime(ID).await, runtime);
    landscape.assert_kubeconfig(service, ID, case.plane).await;

    service.updated(change(ID, json!({"autoScalerMax": 9}))).await;
    shoot["spec"]["provider"]["workers"][0]["maximum"] = 9.into();
    assert_eq!(landscape.shoot(ID).await["spec"], shoot["spec"]);
    service.deprovisioned(ID).await;
    landscape.assert_removed(ID).await;
}

/// A Runtime in the broker's form, with values that Ferry's configuration would not give.
fn anothers_runtime(id: &str) -> Value {
    let runtime_id = "5d0c7f0e-3b1a-4c55-9d0e-6f2a8b7c4e19";
    let labels = json!({
        "kyma-project.io/instance-id": id,
        "kyma-project.io/runtime-id": runtime_id,
        "kyma-project.io/broker-plan-id": Plan::find("aws").unwrap().id(),
        "kyma-project.io/broker-plan-name": "aws",
        "kyma-project.io/global-account-id": "acme",
        "kyma-project.io/subaccount-id": "retail",
        "kyma-project.io/shoot-name": id,
        "kyma-project.io/region": "eu-west-1",
        "kyma-project.io/platform-region": "cf-eu10",
        "kyma-project.io/provider": "AWS",
        "operator.kyma-project.io/kyma-name": runtime_id,
    });
    let worker = json!({
        "name": "cpu-worker-0",
        "machine": {"type": "m6i.large", "image": {"name": "gardenlinux", "version": "1443.3.0"}},
        "volume": {"type": "gp2", "size": "50Gi"},
        "zones": ["eu-west-1c", "eu-west-1a", "eu-west-1b"],
        "minimum": 3, "maximum": 12, "maxSurge": 3, "maxUnavailable": 0,
    });
    let oidc = json!({"clientID": "theirs", "issuerURL": "https://theirs.example.com", "signingAlgs": ["RS256"]});
    let shoot = json!({
        "name": id,
        "purpose": "production",
        "region": "eu-west-1",
        "platformRegion": "cf-eu10",
        "secretBindingName": "their-pool",
        "kubernetes": {"version": "1.32", "kubeAPIServer": {"additionalOidcConfig": [oidc]}},
        "networking": {"type": "calico", "nodes": "10.180.0.0/16", "pods": "100.64.0.0/12", "services": "100.104.0.0/13"},
        "provider": {"type": "aws", "workers": [worker]},
    });
    let filter = json!({"egress": {"enabled": false}, "ingress": {"enabled": false}});
    json!({
        "apiVersion": API_VERSION,
        "kind": "Runtime",
        "metadata": {"namespace": kim::NAMESPACE, "name": runtime_id, "labels": labels},
        "spec": {"shoot": shoot, "security": {"administrators": ["ada@example.com"], "networking": {"filter": filter}}},
    })
}

async fn build_on_each_other_cloud(landscape: &Landscape<'_>, service: &Service) {
    let build = async |(plan, provider, region): (&str, &str, &str)| {
        let order = ProvisionRequest { plan: plan.into(), ..trial(provider) };
        service.provisioned(with_parameters(order, json!({"region": region}))).await;
        let spec = landscape.shoot(provider).await["spec"].take();
        assert_eq!([&spec["provider"]["type"], &spec["region"]], [provider, region]);
    };
    let clouds = [
        ("azure", "azure", "eastus"),
        ("gcp", "gcp", "us-central1"),
        ("sap-converged-cloud", "openstack", "eu-de-1"),
        ("alicloud", "alicloud", "cn-shanghai"),
        ("gdch", "gdch", "us-west16"),
    ];
    join_all(clouds.map(build)).await;
}
