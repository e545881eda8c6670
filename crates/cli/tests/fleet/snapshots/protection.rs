//! Providers that save state only in answer to a pause. Their CRDs here are stand-ins, and no controller runs.

use ferry_sandbox::{ControlPlane, Crd, Scope, Snapshot};
use serde_json::{Value, json};

use super::shelf::{Shelf, cancel_as_advised, versions};
use crate::rig::owner_ref;
use crate::rig::webhook::{Verdict, Webhook};

const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
const EARLIER_POLICY: &str = "sigs.k8s.io/cluster-api-provider-azure-pre-pause-reconcile-policy";
const HOST_PAUSE: &str = "baremetalhost.metal3.io/paused";
const HOST_STATUS: &str = "baremetalhost.metal3.io/status";

/// Creates the CRD, and one object named `real` that the Cluster owns.
async fn add(plane: &ControlPlane, group: &str, kind: &str, annotations: Value, status: &Value) {
    plane.install_crd(&Crd::new(group, kind, Scope::Namespaced, &[]).build()).await.unwrap();
    let cluster = &plane.client().list("cluster.x-k8s.io/v1beta2", "Cluster", "live").await.unwrap()[0];
    let metadata = json!({
        "name": "real",
        "namespace": "live",
        "annotations": annotations,
        "finalizers": ["example.com/finalizer"],
        "ownerReferences": [owner_ref(cluster)],
    });
    let object = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "spec": {}});
    plane.client().create(&object).await.unwrap();
    plane.client().patch_status(&object, &json!({"status": status})).await.unwrap();
}

/// It needs a Cluster in the namespace `live`.
pub async fn copies_from_a_snapshot_never_act_on_real_resources(plane: &ControlPlane) {
    let status = json!({"provisioning": {"state": "provisioned"}});
    add(plane, "metal3.io", "BareMetalHost", json!({}), &status).await;
    add(plane, "network.azure.com", "VirtualNetwork", json!({POLICY: "manage"}), &status).await;
    let take = async |namespace| Snapshot::take(plane.client(), namespace).await.unwrap();
    let (shelf, before) = (Shelf::new(), take("live").await);

    shelf.backup(plane.kubeconfig(), "-n live --snapshot").await.assert(0, "Backed up");
    assert_eq!(versions(&take("live").await), versions(&before));
    let saved = shelf.newest();
    let annotations = |kind| &saved.get(kind, "real").unwrap()["metadata"]["annotations"];
    assert_eq!(*annotations("VirtualNetwork"), json!({POLICY: "skip", EARLIER_POLICY: "manage"}));
    assert_eq!(*annotations("BareMetalHost"), json!({HOST_STATUS: status.to_string()}));

    let resources = ["baremetalhosts", "virtualnetworks"];
    let webhook = Webhook::install(plane.client(), "copy", &resources, |_| Verdict::Allow).await;
    let drill = shelf.restore(plane.kubeconfig(), "--keep-paused --to-namespace copy").await;
    drill.assert(0, "Restored");
    assert_eq!(take("copy").await.get("BareMetalHost", "real").unwrap()["status"], status);
    cancel_as_advised(&drill).await.assert(0, "cancelled");
    assert_eq!(take("copy").await.len(), 0);

    let reviews = webhook.remove().await;
    for kind in ["BareMetalHost", "VirtualNetwork"] {
        let writes = Vec::from_iter(reviews.iter().filter(|it| it.object["kind"] == kind));
        for verb in ["CREATE", "DELETE"] {
            assert!(writes.iter().any(|it| it.request.starts_with(verb)), "no {verb} of a {kind} was seen");
        }
        for write in writes {
            let annotations = &write.object["metadata"]["annotations"];
            let is_protected = match kind {
                "VirtualNetwork" => annotations[POLICY] == "skip",
                _ => annotations[HOST_PAUSE].is_string() && annotations[HOST_STATUS].is_string(),
            };
            assert!(is_protected, "{}: {annotations}", write.request);
        }
    }
}
