//! `ferry providers`, and what a move makes of the inventory.

use std::fs;

use ferry_sandbox::{Client, Contract, Crd, Scope};
use serde_json::{Value, json};

use crate::rig::{Case, Finished, eventually, ferry, owner_ref};

const OPERATOR: &str = "operator.cluster.x-k8s.io";

async fn run(line: &str, flags: &[String]) -> Finished {
    let mut command = ferry(line.split_whitespace());
    command.args(flags);
    Finished::run(command).await
}

/// An object of cluster-api-operator, with the status that the operator would give it.
async fn operate(client: &Client, namespace: &str, version: &str) -> Value {
    client.create_namespace(namespace).await.unwrap();
    let object = json!({
        "apiVersion": format!("{OPERATOR}/v1alpha2"),
        "kind": "InfrastructureProvider",
        "metadata": {"name": "aws", "namespace": namespace},
        "spec": {"version": version},
    });
    let status = json!({"status": {"installedVersion": version, "contract": "v1beta1"}});
    client.patch_status(&client.create(&object).await.unwrap(), &status).await.unwrap()
}

async fn remove(client: &Client, objects: &[&Value]) {
    for object in objects {
        client.delete(object).await.unwrap();
        eventually("the object gone", async || client.get(object).await.unwrap().is_none().then_some(())).await;
    }
}

#[tokio::test]
async fn the_operators_providers_are_compared_planned_and_searched_for_credentials() {
    let case = Case::alone().await;
    let home = format!("{}-capa", case.namespace);
    let crd = Crd::new(OPERATOR, "InfrastructureProvider", Scope::Namespaced, &[]).version("v1alpha2").build();
    tokio::try_join!(case.planes.source.install_crd(&crd), case.planes.target.install_crd(&crd)).unwrap();
    tokio::join!(operate(&case.source, &home, "v2.9.0"), operate(&case.target, &home, "v2.8.0"));
    // No spec names the Secret, so only a search of the provider's namespace finds it.
    let (api_version, kind) = (Contract::V1Beta2.api_version("DevClusterIdentity"), "DevClusterIdentity");
    let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "tenant"}});
    let identity = case.source.create(&identity).await.unwrap();
    let metadata = json!({"name": "tenant-keys", "namespace": home, "ownerReferences": [owner_ref(&identity)]});
    let secret =
        case.source.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await.unwrap();

    let repository = tempfile::tempdir().unwrap();
    let metadata = "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries:\n\
                    - {major: 1, minor: 13, contract: v1beta2}\n\
                    - {major: 2, minor: 8, contract: v1beta1}\n\
                    - {major: 2, minor: 9, contract: v1beta1}\n";
    for release in ["cluster-api/v1.13.99", "infrastructure-aws/v2.9.1", "infrastructure-aws/v2.9.2"] {
        fs::create_dir_all(repository.path().join(release)).unwrap();
        fs::write(repository.path().join(release).join("metadata.yaml"), metadata).unwrap();
    }
    let both =
        [&["--repository".into(), repository.path().display().to_string()], &case.move_arguments()[1..5]].concat();
    let (source, target) = (&both[2..4], &both[5]);
    let found = run("providers get aws --type infrastructure -o json", source).await;
    let graph = run(&format!("graph -n {}", case.namespace), source).await;
    let compared = run("providers compare", &both[2..]).await;
    let least = run("providers plan", &both).await;
    let upgrade = run("providers plan", &both[..4]).await;
    let simulated = run("providers simulate -i aws", &both[..4]).await;
    remove(&case.source, &[&secret, &identity, &crd]).await;
    remove(&case.target, &[&crd]).await;

    let expected = json!({
        "name": "aws", "type": "InfrastructureProvider", "version": "v2.9.0", "namespace": home,
        "origin": "PROVIDER_ORIGIN_OPERATOR", "contract": "v1beta1", "requestedVersion": "v2.9.0",
    });
    assert_eq!(serde_json::from_str::<Value>(&found.stdout).unwrap()["provider"], expected);
    graph.assert(0, "tenant-keys");
    compared.assert(3, "aws at v2.8.0, older than the source's v2.9.0; raise spec.version");
    least.assert(0, &format!(r#"--type merge --patch '{{"spec":{{"version":"v2.9.1"}}}}' --kubeconfig {target}"#));
    assert!(!least.stdout.contains("clusterctl upgrade"), "{least:#?}");
    upgrade.assert(0, "clusterctl upgrade apply --core cluster-api:v1.13.99 --kubeconfig");
    upgrade.assert(0, "v2.9.2");
    simulated.assert(3, "aws has 2 instances");
}

#[tokio::test]
async fn a_target_that_breaks_the_rules_is_not_valid_and_takes_no_move() {
    let case = Case::alone().await;
    let before = case.seed(0).await;
    case.target.create_namespace(&case.namespace).await.unwrap();
    let instance = json!({
        "apiVersion": Contract::V1Beta2.api_version("Provider"),
        "kind": "Provider",
        "metadata": {"name": "infrastructure-docker", "namespace": case.namespace},
        "providerName": "docker", "type": "InfrastructureProvider", "version": "v1.13.0", "watchedNamespace": "tenant",
    });
    let target = ["--kubeconfig".into(), case.move_arguments().swap_remove(4)];
    let valid = run("providers validate", &target).await;
    case.target.create(&instance).await.unwrap();
    let old = json!({
        "apiVersion": instance["apiVersion"],
        "kind": "Provider",
        "metadata": {"name": "addon-old", "namespace": case.namespace},
        "providerName": "old", "type": "AddonProvider", "version": "v0.1.0",
    });
    case.target.create(&old).await.unwrap();
    let crd = Crd::new("old.example.com", "OldMachine", Scope::Namespaced, &["cluster.x-k8s.io/v1alpha4"]);
    let crd = crd.label("cluster.x-k8s.io/provider", "addon-old").build();
    case.planes.target.install_crd(&crd).await.unwrap();
    let invalid = run("providers validate", &target).await;
    let moved = run("", &case.move_arguments()).await;
    remove(&case.target, &[&instance, &old, &crd]).await;

    valid.assert(0, "The cluster is valid.");
    for refused in [invalid, moved] {
        refused.assert(3, "the InfrastructureProvider docker has 2 instances");
        refused.assert(3, "watches only the namespace tenant");
        refused.assert(3, "has the contract v1alpha4, and the core provider v1beta2");
    }
    case.assert_not_moved(&before).await;
}
