//! What an upgrade keeps, and what it puts back.

use serde_json::{Value, json};

use super::fixtures::{ACME, Cluster, INSTALL, PASSWORD, Release, VARIABLES, address};

const UPGRADE: &str = "providers upgrade -i acme:v1.1.0";

/// A release that needs one more variable than the installed one.
fn needing_a_token(release: Release) -> Release {
    release.replacing("  password: ${ACME_PASSWORD}\n", "  password: ${ACME_PASSWORD}\n  token: ${ACME_TOKEN}\n")
}

fn cluster_role(name: &str) -> Value {
    address(&format!("ClusterRole /{name}"))
}

#[tokio::test]
async fn an_upgrade_keeps_the_password_and_the_feature_gate_until_it_is_given_new_ones() {
    let cluster = Cluster::empty().await;
    let variables = [VARIABLES[0], VARIABLES[1], ("ACME_REGION", "north")];
    cluster.run_configured(INSTALL, &variables).await.assert(0, "");
    let second_gate = "FastBoot=${EXP_FAST_BOOT:=false},Spot=${EXP_SPOT:=false}";
    for version in ["v1.1.0", "v1.2.0"] {
        cluster.repository.publish(Release::acme(version).replacing("FastBoot=${EXP_FAST_BOOT:=false}", second_gate));
    }

    cluster.run_configured(UPGRADE, &[]).await.assert(0, "");
    let container = cluster.acme_container().await;
    assert_eq!(container["image"], "registry.invalid/acme/controller:v1.1.0");
    assert_eq!(container["args"], json!(["--leader-elect", "--feature-gates=FastBoot=true,Spot=false"]));
    assert_eq!(container["env"][0]["value"], "north");
    assert_eq!(cluster.acme_password().await, PASSWORD);
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.1.0"]);
    cluster.assert_released().await;

    let new = [("ACME_PASSWORD", "another-password"), ("EXP_SPOT", "true")];
    cluster.run_configured("providers upgrade -i acme:v1.2.0", &new).await.assert(0, "");
    assert_eq!(cluster.acme_container().await["args"][1], "--feature-gates=FastBoot=true,Spot=true");
    assert_eq!(cluster.acme_password().await, "another-password");

    // A Pod reads its Secret only when it starts.
    let pod = cluster.get(ACME).await["spec"]["template"].take();
    cluster.run_configured("providers upgrade -i acme:v1.2.0", &[("ACME_PASSWORD", "a-third")]).await.assert(0, "");
    assert_eq!(cluster.acme_password().await, "a-third");
    assert_ne!(cluster.get(ACME).await["spec"]["template"], pod);
}

#[tokio::test]
async fn an_upgrade_keeps_a_password_and_a_feature_gate_that_were_changed_by_hand() {
    let cluster = Cluster::installed().await;
    cluster.patch("Secret acme-system/acme-credentials", json!({"stringData": {"password": "rotated: #1"}})).await;
    cluster.edit_acme(|pod| pod["containers"][0]["args"][1] = "--feature-gates=FastBoot=false".into()).await;
    cluster.repository.publish(Release::acme("v1.1.0").replacing("EXP_FAST_BOOT:=false", "EXP_FAST_BOOT:=true"));

    cluster.run_configured(UPGRADE, &[]).await.assert(0, "");
    let container = cluster.acme_container().await;
    assert_eq!(container["image"], "registry.invalid/acme/controller:v1.1.0");
    assert_eq!(container["args"][1], "--feature-gates=FastBoot=false");
    assert_eq!(cluster.acme_password().await, "rotated: #1");
}

#[tokio::test]
async fn a_renamed_container_keeps_its_feature_gate_and_a_renamed_deployment_is_warned_of() {
    let cluster = Cluster::installed().await;
    cluster.repository.publish(Release::acme("v1.1.0").replacing("- name: manager", "- name: controller"));
    let named = |name: &str| format!("kind: Deployment\nmetadata:\n  name: {name}");
    cluster.repository.publish(Release::acme("v1.2.0").replacing(&named("acme-controller"), &named("acme-manager")));

    cluster.run_configured(UPGRADE, &[]).await.assert(0, "");
    let container = cluster.acme_container().await;
    assert_eq!(container["name"], "controller");
    assert_eq!(container["args"][1], "--feature-gates=FastBoot=true");

    cluster.run_configured("providers upgrade -i acme:v1.2.0 --dry-run", &[]).await.assert(0, "SETTING_DROPPED");
}

#[tokio::test]
async fn a_variable_that_the_last_provider_lacks_leaves_every_provider_untouched() {
    let cluster = Cluster::installed().await;
    cluster.repository.publish(Release::core("v1.13.1"));
    cluster.repository.publish(needing_a_token(Release::acme("v1.1.0")));
    let before = cluster.contents().await;

    cluster.run_configured("providers upgrade", &[]).await.assert(3, "ACME_TOKEN");
    cluster.contents().await.assert_untouched_since(&before);
    cluster.assert_released().await;

    cluster.run_configured("providers upgrade", &[("ACME_TOKEN", "a-token")]).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.1", "infrastructure-acme v1.1.0"]);
    assert_eq!(cluster.acme_password().await, PASSWORD);
}

#[tokio::test]
async fn a_release_that_never_becomes_ready_is_rolled_back_with_all_that_came_with_it() {
    let cluster = Cluster::empty().await;
    cluster.repository.publish(Release::acme("v1.0.0").with(&cluster_role("acme-old")));
    cluster.install().await;
    cluster.add_workload_cluster().await;
    cluster.edit_acme(|pod| pod["nodeSelector"] = json!({"set": "by-hand"})).await;
    cluster.repository.publish(Release::core("v1.13.1"));
    let release = Release::acme("v1.1.0").broken().serving(&["v1beta2", "v1beta3"]).with(&cluster_role("acme-new"));
    cluster.repository.publish(needing_a_token(release).replacing("watch, patch", "watch, patch, delete"));
    let before = cluster.contents().await;
    let generation = cluster.get(ACME).await["metadata"]["generation"].as_u64().unwrap();

    let variables = [("ACME_PASSWORD", "another-password"), ("ACME_TOKEN", "a-token")];
    cluster.run_configured("providers upgrade --wait-timeout 3s", &variables).await.assert(1, "acme-controller");

    cluster.contents().await.assert_restored_to(&before);
    assert_eq!(cluster.get(ACME).await["metadata"]["generation"], generation + 2, "one rollout, and one back");
    let crd = cluster.get("CustomResourceDefinition /acmeclusters.infrastructure.cluster.x-k8s.io").await;
    assert_eq!(crd["status"]["storedVersions"], json!(["v1beta2"]));
    cluster.assert_released().await;
}

#[tokio::test]
async fn an_upgrade_is_made_in_place_and_prunes_only_what_the_old_release_brought() {
    let cluster = Cluster::empty().await;
    cluster.repository.publish(Release::acme("v1.0.0").with(&cluster_role("acme-old")));
    cluster.install().await;
    cluster.add_workload_cluster().await;
    cluster.create("ConfigMap acme-system/notes", json!({})).await;
    cluster.repository.publish(Release::acme("v1.1.0").with(&cluster_role("acme-new")));
    let before = cluster.contents().await;

    let dry_run = cluster.run_configured(&format!("{UPGRADE} --dry-run"), &[]).await;
    for change in ["acme-old", "acme-new", "registry.invalid/acme/controller:v1.1.0"] {
        dry_run.assert(0, change);
    }
    cluster.contents().await.assert_untouched_since(&before);

    cluster.run_configured(UPGRADE, &[]).await.assert(0, "");
    assert!(cluster.has("ClusterRole /acme-new").await);
    assert!(!cluster.has("ClusterRole /acme-old").await);
    let is_the_same_in_both = |it: &Value| match it["metadata"]["name"].as_str().unwrap() {
        "acme-old" | "acme-new" | "infrastructure-acme" => false,
        name => name != "acme-controller" || it["kind"] != "Deployment",
    };
    cluster.contents().await.only(is_the_same_in_both).assert_restored_to(&before.only(is_the_same_in_both));
}

#[tokio::test]
async fn patch_only_keeps_the_minor_version_of_each_provider_and_of_cert_manager_and_the_whole_plan_does_not() {
    const VERSION: &str = "cert-manager.clusterctl.cluster.x-k8s.io/version";
    const CERT_MANAGER: &str = "Deployment cert-manager/cert-manager";
    let cluster = Cluster::installed().await;
    cluster.patch(CERT_MANAGER, json!({"metadata": {"annotations": {VERSION: "v1.19.0"}}})).await;
    for version in ["v1.0.1", "v1.0.2", "v1.1.0"] {
        cluster.repository.publish(Release::acme(version));
    }

    cluster.run_configured("providers upgrade --patch-only", &[]).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.0.2"]);
    assert_eq!(cluster.get(CERT_MANAGER).await["metadata"]["annotations"][VERSION], "v1.19.0");

    let before = cluster.contents().await;
    cluster.run_configured("providers upgrade --patch-only", &[]).await.assert(0, "");
    cluster.run_configured("providers plan", &[]).await.assert(0, "v1.1.0");
    cluster.contents().await.assert_untouched_since(&before);

    cluster.run_configured("providers upgrade", &[]).await.assert(0, "");
    assert_eq!(cluster.inventory().await, ["cluster-api v1.13.0", "infrastructure-acme v1.1.0"]);
    assert_eq!(cluster.get(CERT_MANAGER).await["metadata"]["annotations"][VERSION], "v1.20.3");
}
