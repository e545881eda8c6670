//! What a chart, the operator or anyone else has installed is not touched.

use ferry_sandbox::{Crd, Scope};
use serde_json::{Value, json};

use super::fixtures::{ACME, Cluster, INSTALL, Release, VARIABLES};

fn is_cert_managers(object: &Value) -> bool {
    object["metadata"]["name"].as_str().unwrap().contains("cert-manager")
}

/// Runs each command, and asserts that it is refused with a text and writes nothing.
async fn assert_acme_is_left_to(cluster: &Cluster, installer: &str) {
    cluster.repository.publish(Release::acme("v1.1.0"));
    let before = cluster.contents().await;
    cluster.run_configured("providers upgrade -i acme:v1.1.0", &VARIABLES).await.assert(3, installer);
    cluster.run("providers delete -i acme").await.assert(3, installer);
    cluster.run_configured("providers install -i acme:v1.1.0", &VARIABLES).await.assert(3, "acme");
    cluster.contents().await.assert_untouched_since(&before);
}

#[tokio::test]
async fn a_foreign_cert_manager_is_used_and_never_written_to() {
    let cluster = Cluster::empty().await;
    for object in Release::cert_manager().replacing("v1.20.3", "v1.1.1").objects() {
        cluster.client.create(&object).await.unwrap();
    }
    cluster.until_rolled_out("Deployment cert-manager/cert-manager").await;
    let before = cluster.contents().await;
    cluster.repository.publish(Release::acme("v1.1.0"));

    cluster.run_configured(INSTALL, &VARIABLES).await.assert(0, "");
    cluster.run_configured("providers upgrade", &[]).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.1.0"]);
    cluster.run("providers delete --all --include-crd").await.assert(0, "");

    cluster.contents().await.only(is_cert_managers).assert_restored_to(&before);
}

#[tokio::test]
async fn a_charts_provider_is_neither_upgraded_nor_deleted_nor_installed_over() {
    let cluster = Cluster::installed().await;
    let is_acmes = |it: &Value| it["metadata"]["labels"]["cluster.x-k8s.io/provider"] == "infrastructure-acme";
    let marks = json!({
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "acme-chart", "meta.helm.sh/release-namespace": "acme-system"},
    });
    for object in cluster.contents().await.only(is_acmes).0 {
        cluster.client.patch(&object, &json!({"metadata": marks})).await.unwrap();
    }
    cluster.until_rolled_out(ACME).await;

    assert_acme_is_left_to(&cluster, "the Helm release acme-chart").await;

    // Most charts write no entry in the inventory.
    cluster.client.delete(&cluster.get("Provider acme-system/infrastructure-acme").await).await.unwrap();
    let before = cluster.contents().await;
    cluster.run_configured(INSTALL, &VARIABLES).await.assert(3, "the Helm release acme-chart");
    cluster.contents().await.assert_untouched_since(&before);
}

#[tokio::test]
async fn the_operators_provider_is_neither_upgraded_nor_deleted_nor_installed_over() {
    let cluster = Cluster::installed().await;
    let crd = Crd::new("operator.cluster.x-k8s.io", "InfrastructureProvider", Scope::Namespaced, &[]);
    cluster.plane().install_crd(&crd.version("v1alpha2").build()).await.unwrap();
    let provider = json!({
        "apiVersion": "operator.cluster.x-k8s.io/v1alpha2",
        "kind": "InfrastructureProvider",
        "metadata": {"name": "acme", "namespace": "acme-system"},
        "spec": {"version": "v1.0.0"},
    });
    cluster.client.apply(&provider, "person").await.unwrap();
    let status = json!({"status": {"installedVersion": "v1.0.0", "contract": "v1beta2"}});
    cluster.client.patch_status(&provider, &status).await.unwrap();

    assert_acme_is_left_to(&cluster, "cluster-api-operator manages").await;
}
