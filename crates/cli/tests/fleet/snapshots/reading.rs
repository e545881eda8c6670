//! What a snapshot needs, what it saves, and what it warns of.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use ferry_api::mover::{CancelOperationRequest, State};
use ferry_backup::Identities;
use ferry_sandbox::{Fault, Method, Relay};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::shelf::{Shelf, open, run, versions};
use super::stuck::patient_backup;
use crate::rig::script::reply;
use crate::rig::{Case, assert_state, eventually, is_paused};

const RBAC: &str = "rbac.authorization.k8s.io";
const KEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../backup/tests/fixtures/format-1.key");
const RECIPIENT: &str = "age15rmhfz9h5xvcpypasfsvwt0dx9pvgs4xucj0slr06dqdh6e48ctq30rq8w";

/// The kubeconfig of an account that may get and list in the case's namespace, and read CRDs.
async fn reader(case: &Case, relay: &Relay) -> NamedTempFile {
    let Case { source, namespace, .. } = case;
    let metadata = json!({"name": "reader", "namespace": namespace});
    let account = source.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})).await;
    let subjects = json!([{"kind": "ServiceAccount", "name": "reader", "namespace": namespace}]);
    let name = format!("{namespace}-reader");
    for (kind, metadata, group, resource) in [
        ("Role", json!({"name": name, "namespace": namespace}), "*", "*"),
        ("ClusterRole", json!({"name": name}), "apiextensions.k8s.io", "customresourcedefinitions"),
    ] {
        let version = format!("{RBAC}/v1");
        let rules = json!([{"apiGroups": [group], "resources": [resource], "verbs": ["get", "list"]}]);
        let role = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules});
        let binding = json!({
            "apiVersion": version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": subjects,
        });
        for object in [role, binding] {
            source.create(&object).await.unwrap();
        }
        let attributes =
            json!({"namespace": metadata["namespace"], "group": group, "resource": resource, "verb": "list"});
        let spec =
            json!({"user": format!("system:serviceaccount:{namespace}:reader"), "resourceAttributes": attributes});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let is_allowed = async || source.create(&review).await.unwrap()["status"]["allowed"] == true;
        eventually("the right granted", async || is_allowed().await.then_some(())).await;
    }

    let path = source.path(&account.unwrap()).await.unwrap() + "/token";
    let issued = source.request(Method::POST, &path, Some(&json!({"spec": {}}))).await.unwrap();
    let mut config: Value = serde_json::from_slice(&fs::read(relay.kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"]["token"] = issued["status"]["token"].clone();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    file
}

#[tokio::test]
async fn a_snapshot_only_reads_whatever_else_goes_on_and_restores_to_the_same_objects() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    // More than 16 Secrets, so that some are listed and some are read one by one.
    let before = case.seed(3).await;
    let relay = Relay::start(&case.planes.source, async |_| Fault::None).await.unwrap();
    let reader = reader(&case, &relay).await;
    let flags = format!("--snapshot -n {}", case.namespace);
    let snapshot = async || shelf.backup(reader.path(), &flags).await;

    let quiet = snapshot().await;
    quiet.assert(0, &format!("Backed up {} objects (3 Clusters)", before.len()));
    for code in ["IN_TRANSIT", "PART_MISSING", "CA_MISSING"] {
        assert!(!quiet.stdout.contains(code), "{quiet:#?}");
    }
    assert_eq!(versions(&case.on_source().await), versions(&before));
    let state = format!("--state-namespace {}", case.state_namespace);
    shelf.restore(case.planes.target.kubeconfig(), &state).await.assert(0, "Restored");
    case.assert_holds(&before, &before).await;

    case.block_move(&before, true).await;
    let (mover, elsewhere) = (case.setup().start(), tempfile::tempdir().unwrap());
    let id = mover.start_backup(patient_backup(&case, elsewhere.path())).await;
    eventually("the pause", async || is_paused(&case.on_source().await).then_some(())).await;
    let locked = snapshot().await;
    locked.assert(0, &format!("wc0000: the operation {id} has paused it, and may be moving it"));
    assert_eq!(shelf.newest().len(), before.len());
    mover.client().cancel_operation(CancelOperationRequest { id: id.clone() }).await.unwrap();
    assert_state(&mover.ended(&id).await, State::Cancelled);

    for (kind, name) in [("Secret", "wc0001-ca"), ("DevCluster", "wc0002-infra"), ("DevMachine", "wc0002-cp-0")] {
        let object = before.get(kind, name).unwrap();
        case.source.patch(object, &json!({"metadata": {"finalizers": null}})).await.unwrap();
        case.source.delete(object).await.unwrap();
    }
    let leaving = json!({"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}});
    case.source.patch(before.get("Machine", "wc0001-cp-0").unwrap(), &leaving).await.unwrap();
    let unready = json!({"status": {"nodeRef": null}});
    case.source.patch_status(before.get("Machine", "wc0000-cp-0").unwrap(), &unready).await.unwrap();
    let broken = snapshot().await;
    broken.assert(0, "wc0001: its CA, the Secret wc0001-ca, is missing");
    broken.assert(0, &format!("wc0002: it names DevCluster {}/wc0002-infra, which is missing", case.namespace));
    broken.assert(0, "wc0002-cp-0: it names DevMachine");
    broken.assert(0, "wc0001-cp-0: a move is deleting it");
    broken.assert(0, "wc0000-cp-0: it has no node yet [NOT_PROVISIONED]");
    assert_eq!((relay.writes(), shelf.archives().len()), (0, 3));
}

#[tokio::test]
async fn a_snapshot_starts_again_if_its_revision_is_compacted_but_not_for_ever() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    let cluster = case.seed(1).await.get("Cluster", "wc0000").unwrap().clone();
    let (compactions, source) = (Arc::new(Mutex::new(1_usize)), case.source.clone());
    let left = compactions.clone();
    let relay = Relay::start(&case.planes.source, move |request| {
        // A body is asked for only once all the lists are there.
        let mut left = left.lock().unwrap();
        let is_compacted = request.query.contains("wc0000-ca") && *left > 0;
        *left -= usize::from(is_compacted);
        let (source, cluster) = (source.clone(), cluster.clone());
        async move {
            if !is_compacted {
                return Fault::None;
            }
            source.patch(&cluster, &json!({"metadata": {"labels": {"written": "meanwhile"}}})).await.unwrap();
            reply(410, "The resourceVersion for the provided list is too old.")
        }
    });
    let (relay, flags) = (relay.await.unwrap(), format!("--snapshot -n {}", case.namespace));

    shelf.backup(relay.kubeconfig(), &flags).await.assert(0, "Backed up");
    assert_eq!(shelf.newest().get("Cluster", "wc0000").unwrap()["metadata"]["labels"]["written"], "meanwhile");

    *compactions.lock().unwrap() = usize::MAX;
    shelf.backup(relay.kubeconfig(), &flags).await.assert(1, "too old");
    assert_eq!(shelf.archives().len(), 1);
}

#[tokio::test]
async fn the_providers_are_saved_only_encrypted_or_with_an_opt_out() {
    let (case, shelf, directory) = (Case::new().await, Shelf::new(), tempfile::tempdir().unwrap());
    let before = case.seed(0).await;
    let (source, flags) =
        (case.planes.source.kubeconfig(), format!("--snapshot --with-providers -n {}", case.namespace));

    shelf.backup(source, &flags).await.assert(2, "--unencrypted");
    assert_eq!(shelf.archives().len(), 0);
    shelf.backup(source, &format!("{flags} --recipient {RECIPIENT}")).await.assert(0, ".tar.zst.age");
    assert!(open(&shelf.archives()[0], &Identities::read(&[Path::new(KEY)]).unwrap()).components.is_some());

    let line = format!("backup --kubeconfig {} {flags} --directory {}", source.display(), directory.path().display());
    run(&line).await.assert(2, "--unencrypted");
    run(&format!("{line} --unencrypted")).await.assert(0, "Backed up");
    assert!(ferry_backup::read(directory.path(), false).unwrap().components.is_some());
    // clusterctl takes every file for an object, so the providers may have none of their own.
    assert_eq!(fs::read_dir(&directory).unwrap().count(), before.len() + 1);
}
