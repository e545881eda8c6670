//! Installs, and what becomes of one that does not serve.

use serde_json::{Value, json};
use uuid::Uuid;

use super::fixtures::{ACME, Cluster, Contents, INSTALL, PASSWORD, Release, VARIABLES};
use crate::rig::{Finished, eventually, ferry};

/// Whether `live` has every field of `rendered`. The API server adds defaults.
fn covers(live: &Value, rendered: &Value) -> bool {
    match (live, rendered) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| covers(&live[name], value)),
        (Value::Array(live), Value::Array(rendered)) => {
            live.len() == rendered.len() && live.iter().zip(rendered).all(|(live, rendered)| covers(live, rendered))
        }
        _ => live == rendered,
    }
}

/// Starts an install that stops because acme does not come up, and returns its id.
async fn stopped_install(cluster: &Cluster) -> String {
    let id = Uuid::new_v4().to_string();
    cluster.repository.publish(Release::acme("v1.0.0").broken());
    let line = format!("{INSTALL} --wait-timeout 3s --request-id {id}");
    cluster.run_configured(&line, &VARIABLES).await.assert(4, "acme-controller");
    assert_eq!(cluster.inventory().await, [""; 0]);
    id
}

#[tokio::test]
async fn an_install_creates_what_render_prints_and_a_second_changes_nothing() {
    let cluster = Cluster::empty().await;
    cluster.repository.configure("images: {infrastructure-acme: {repository: mirror.invalid/acme}}");
    let mut render =
        ferry("providers render --cert-manager --core cluster-api -b kubeadm -c kubeadm -i acme".split(' '));
    render.arg("--config").arg(cluster.repository.config_file()).envs(VARIABLES);
    let rendered = Finished::run(render).await;
    rendered.assert(0, "mirror.invalid/acme/controller:v1.0.0");
    let rendered = Contents(serde_saphyr::from_multiple(&rendered.stdout).unwrap());

    cluster.run_configured("providers install -i acme", &VARIABLES).await.assert(0, "");

    let entries = ["bootstrap-kubeadm v1.13.0", "cluster-api v1.13.0", "control-plane-kubeadm v1.13.0"];
    assert_eq!(cluster.inventory().await, [&entries[..], &["infrastructure-acme v1.0.0"]].concat());
    assert_eq!(cluster.acme_password().await, PASSWORD);
    let installed = cluster.contents().await;
    let is_component = |it: &Value| it["metadata"]["labels"]["clusterctl.cluster.x-k8s.io/core"] != "inventory";
    assert_eq!(installed.clone().only(is_component).names(), rendered.clone().only(is_component).names());
    // The API server turns a Secret's `stringData` into `data`.
    for object in rendered.0.iter().filter(|it| it["kind"] != "Secret") {
        let live = cluster.client.get(object).await.unwrap().unwrap();
        assert!(covers(&live, object), "{live} lacks a part of {object}");
    }
    cluster.assert_released().await;

    cluster.run_configured("providers install -i acme", &VARIABLES).await.assert(0, "");
    cluster.contents().await.assert_untouched_since(&installed);
}

#[tokio::test]
async fn a_missing_variable_and_a_dry_run_leave_the_cluster_empty() {
    let cluster = Cluster::empty().await;
    cluster.run_configured(INSTALL, &[]).await.assert(3, "ACME_PASSWORD");
    assert_eq!(cluster.contents().await.names(), [""; 0]);

    cluster.run_configured(&format!("{INSTALL} --dry-run"), &VARIABLES).await.assert(0, "acme-credentials");
    assert_eq!(cluster.contents().await.names(), [""; 0]);
    cluster.assert_released().await;
}

#[tokio::test]
async fn a_provider_goes_to_the_target_namespace_and_no_second_instance_is_installed() {
    let cluster = Cluster::empty().await;
    cluster.run_configured("providers install -b - -c -", &[]).await.assert(0, "");
    cluster.run_configured("providers simulate -i acme", &[]).await.assert(0, "acme");
    cluster.run_configured("providers install -i acme --target-namespace clouds", &VARIABLES).await.assert(0, "");

    assert!(!cluster.has("Namespace /acme-system").await);
    assert_eq!(cluster.get("Provider clouds/infrastructure-acme").await["version"], "v1.0.0");
    assert_eq!(cluster.get("ClusterRoleBinding /acme-controller").await["subjects"][0]["namespace"], "clouds");
    assert_eq!(
        cluster.get("Certificate clouds/acme-webhook").await["spec"]["dnsNames"],
        json!(["acme-webhook.clouds.svc"])
    );

    let before = cluster.contents().await;
    cluster.repository.publish(Release::acme("v1.1.0"));
    cluster.run_configured("providers install -i acme", &VARIABLES).await.assert(0, "left alone");
    cluster.run_configured("providers install -i acme:v1.1.0", &VARIABLES).await.assert(3, "v1.0.0 in clouds");
    cluster.contents().await.assert_untouched_since(&before);
}

#[tokio::test]
async fn an_install_that_does_not_serve_stops_and_a_resume_without_variables_finishes_it() {
    let cluster = Cluster::empty().await;
    let id = stopped_install(&cluster).await;
    cluster.run("operations list").await.assert(0, &id);

    // The resume has the first run's short timeout.
    cluster.rollouts.repair();
    let is_available = |it: &Value| it["status"]["availableReplicas"] == 1;
    eventually("acme available", async || Some(cluster.get(ACME).await).filter(is_available)).await;
    cluster.run(&format!("operations resume {id}")).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.0.0"]);
    assert_eq!(cluster.acme_password().await, PASSWORD);
    cluster.assert_released().await;
}

#[tokio::test]
async fn a_cancel_leaves_only_namespaces_and_cert_manager() {
    let cluster = Cluster::empty().await;
    let id = stopped_install(&cluster).await;

    cluster.run(&format!("operations cancel {id}")).await.assert(0, "");
    let left = [
        "CustomResourceDefinition /certificates.cert-manager.io",
        "CustomResourceDefinition /issuers.cert-manager.io",
        "Deployment cert-manager/cert-manager",
        "Role kube-system/cert-manager-leader-election",
    ];
    assert_eq!(cluster.contents().await.only(|it| it["kind"] != "Namespace").names(), left);
    cluster.assert_released().await;
}

#[tokio::test]
async fn the_same_command_starts_a_stopped_install_afresh_with_what_it_is_given_now() {
    let cluster = Cluster::empty().await;
    stopped_install(&cluster).await;

    cluster.repository.publish(Release::acme("v1.0.0"));
    cluster.run_configured(INSTALL, &[("ACME_PASSWORD", "another-password")]).await.assert(0, "");
    assert_eq!(cluster.acme_container().await["image"], "registry.invalid/acme/controller:v1.0.0");
    assert_eq!(cluster.acme_password().await, "another-password");
    cluster.assert_released().await;
}

#[tokio::test]
async fn no_wait_installs_a_provider_that_does_not_serve() {
    let cluster = Cluster::empty().await;
    cluster.repository.publish(Release::acme("v1.0.0").broken());
    cluster.run_configured(&format!("{INSTALL} --no-wait"), &VARIABLES).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.0.0"]);
}
