//! Clones, and the move that begins with one.

use serde_json::{Value, json};

use super::fixtures::{ACME, Cluster, PASSWORD, Release};
use crate::rig::eventually;

#[tokio::test]
async fn a_clone_has_the_sources_live_objects_and_those_they_name_but_nothing_generated() {
    let (source, target) = Cluster::pair().await;
    source.patch("Secret acme-system/acme-credentials", json!({"stringData": {"password": "rotated"}})).await;
    source.create("Secret acme-system/pull", json!({"stringData": {"login": "a-login"}})).await;
    source
        .edit_acme(|pod| {
            pod["imagePullSecrets"] = json!([{"name": "pull"}]);
            pod["containers"][0]["args"][0] = "--set-by-hand".into();
        })
        .await;
    let expected = source.contents().await;
    source.create("Secret acme-system/unrelated", json!({})).await;
    let issued = json!({
        "labels": source.get(ACME).await["metadata"]["labels"],
        "annotations": {"cert-manager.io/certificate-name": "acme-webhook"},
    });
    source.create("Secret acme-system/acme-webhook-certificate", json!({"metadata": issued})).await;
    let before = source.contents().await;

    source.run_to(&target, "providers clone --dry-run").await.assert(0, "acme-credentials");
    assert_eq!(target.contents().await.names(), [""; 0]);

    source.run_to(&target, "providers clone").await.assert(0, "");
    target.contents().await.assert_same_as(&expected);
    source.contents().await.assert_untouched_since(&before);
    source.assert_released().await;
    target.assert_released().await;
}

#[tokio::test]
async fn a_clone_overrides_images_and_leaves_alone_what_the_target_has() {
    let (source, target) = Cluster::pair().await;
    target.repository.publish(Release::core("v1.13.1"));
    target.run_configured("providers install --core cluster-api:v1.13.1 -b - -c -", &[]).await.assert(0, "");
    let before = target.contents().await;
    source.repository.configure("images: {all: {repository: mirror.invalid/all}}");

    let line = format!("providers clone --config {}", source.repository.config_file().display());
    source.run_to(&target, &line).await.assert(0, "");

    assert_eq!(target.inventory().await, ["cluster-api v1.13.1", "infrastructure-acme v1.0.0"]);
    assert_eq!(target.acme_container().await["image"], "mirror.invalid/all/controller:v1.0.0");
    let was_there = |it: &Value| it["metadata"]["labels"]["cluster.x-k8s.io/provider"] != "infrastructure-acme";
    target.contents().await.only(was_there).assert_untouched_since(&before);
}

#[tokio::test]
async fn a_source_whose_controller_is_scaled_to_zero_is_not_cloned() {
    let (source, target) = Cluster::pair().await;
    source.patch(ACME, json!({"spec": {"replicas": 0}})).await;

    source.run_to(&target, "providers clone").await.assert(3, "acme-controller");
    assert_eq!(target.contents().await.names(), [""; 0]);
}

#[tokio::test]
async fn a_move_with_providers_pauses_nothing_until_they_serve_on_a_target_that_was_empty() {
    let (source, target) = Cluster::pair().await;
    source.add_workload_cluster().await;
    // Only the source can start this image, so far.
    source.rollouts.repair();
    source.edit_acme(|pod| pod["containers"][0]["image"] = "registry.invalid/acme/broken:v1.0.0".into()).await;
    let before = source.contents().await;
    let is_in_fleet = |it: &Value| it["metadata"]["namespace"] == "fleet";

    let repair = async {
        eventually("acme on the target", async || target.has(ACME).await.then_some(())).await;
        target.until_rolled_out(ACME).await;
        source.contents().await.assert_untouched_since(&before);
        target.rollouts.repair();
    };
    let run = async { source.run_to(&target, "move -n fleet --settle 100ms --with-providers").await.assert(0, "") };
    tokio::join!(run, repair);

    target.contents().await.assert_same_as(&before);
    assert_eq!(target.acme_password().await, PASSWORD);
    source.contents().await.assert_untouched_since(&before.only(|it| !is_in_fleet(it)));
    source.assert_released().await;
    target.assert_released().await;
}
