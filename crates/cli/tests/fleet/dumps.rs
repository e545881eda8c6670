//! Backups that people make by hand, and backups that would not bring a Cluster back.

use ferry_sandbox::{CLUSTERCTL_LABEL, Snapshot};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::rig::{Case, blockers, restore_request, succeeded};

/// Restores what `kubectl get -o json` prints, after a clean-up of each object's metadata.
async fn assert_restores(clean_up: fn(&mut Value)) {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let mut items = Vec::from_iter(before.iter().cloned());
    items.iter_mut().for_each(|item| clean_up(&mut item["metadata"]));
    let metadata = json!({"name": "kube-root-ca.crt", "namespace": case.namespace});
    let root_ca =
        |ca: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ca.crt": ca}});
    items.push(root_ca("the source's"));
    case.target.create_namespace(&case.namespace).await.unwrap();
    case.target.create(&root_ca("the target's")).await.unwrap();
    let directory = tempdir().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    std::fs::write(directory.path().join("all.json"), list.to_string()).unwrap();

    succeeded(&case.setup().start().run_restore(restore_request(&directory)).await);
    let restored = case.on_target().await;
    assert_eq!(restored.get("ConfigMap", "kube-root-ca.crt").unwrap()["data"]["ca.crt"], "the target's");
    let without_managers = |side: &Snapshot| {
        let mut objects =
            Vec::from_iter(side.iter().filter(|it| it["metadata"]["name"] != "kube-root-ca.crt").cloned());
        objects.iter_mut().for_each(|it| it["metadata"]["managedFields"] = json!([]));
        Snapshot::from_iter(objects)
    };
    assert_eq!(without_managers(&before).differences(&without_managers(&restored)), [""; 0]);
}

fn remove(value: &mut Value, field: &str) {
    value.as_object_mut().unwrap().remove(field);
}

#[tokio::test]
async fn a_dump_without_the_objects_own_uids_is_restored_with_its_owners() {
    assert_restores(|metadata| ["uid", "resourceVersion", "managedFields"].iter().for_each(|it| remove(metadata, it)))
        .await;
}

#[tokio::test]
async fn a_dump_without_any_uid_is_restored_with_its_owners() {
    assert_restores(|metadata| {
        remove(metadata, "uid");
        remove(metadata, "managedFields");
        let owners = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut);
        owners.into_iter().flatten().for_each(|owner| remove(owner, "uid"));
    })
    .await;
}

#[tokio::test]
async fn a_backup_without_a_clusters_machines_fails_and_replaces_nothing() {
    let case = Case::alone().await;
    case.seed(1).await;
    let directory = case.backed_up().await;
    let manifest = || std::fs::read(directory.path().join(ferry_backup::MANIFEST_FILE)).unwrap();
    let good = manifest();
    let metadata = json!({"name": "machines.cluster.x-k8s.io"});
    let crd =
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata});
    let label = |value: Value| json!({"metadata": {"labels": {CLUSTERCTL_LABEL: value}}});

    case.source.patch(&crd, &label(Value::Null)).await.unwrap();
    let second = case.setup().start().run_backup(case.backup_request(&directory)).await;
    case.source.patch(&crd, &label("".into())).await.unwrap();
    assert!(blockers(&second).contains(&"UNLABELLED_KIND wc0000-cp-0".into()), "{second:#?}");
    assert_eq!(manifest(), good);
}
