//! `restore --only-missing`.

use ferry_sandbox::{Fault, Relay};
use serde_json::json;

use super::shelf::{Shelf, versions};
use crate::rig::{Case, only, without};

#[tokio::test]
async fn a_lost_secret_is_put_back_beside_running_controllers_and_nothing_else_is_touched() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    let fleet = case.seed(1).await;
    let flags = format!("--snapshot -n {}", case.namespace);
    shelf.backup(case.planes.source.kubeconfig(), &flags).await.assert(0, "Backed up");
    let relay = Relay::start(&case.planes.source, async |_| Fault::None).await.unwrap();
    shelf.restore(relay.kubeconfig(), "--only-missing").await.assert(0, "Nothing was put back.");

    let rotation = json!({"data": {"value": "cm90YXRlZA=="}});
    case.source.patch(fleet.get("Secret", "wc0000-kubeconfig").unwrap(), &rotation).await.unwrap();
    // A scale-down. Dependents go first, so that the garbage collector leaves none of them terminating.
    for kind in ["Secret", "KubeadmConfig", "DevMachine", "Machine"] {
        let object = fleet.get(kind, "wc0000-md-0-0").unwrap();
        case.source.patch(object, &json!({"metadata": {"finalizers": null}})).await.unwrap();
        case.source.delete(object).await.unwrap();
    }
    let whole = case.on_source().await;
    let lost = [("Secret", "wc0000-ca"), ("KubeadmConfigTemplate", "wc0000-md-0")];
    for (kind, name) in lost {
        case.source.delete(fleet.get(kind, name).unwrap()).await.unwrap();
    }

    shelf.restore(relay.kubeconfig(), "--only-missing --dry-run").await.assert(0, "would restore 2 objects");
    assert_eq!(relay.writes(), 0);
    let restored = shelf.restore(relay.kubeconfig(), "--only-missing").await;
    restored.assert(0, "2 created");
    restored.assert(0, "wc0000-md-0-0: it is missing, but a controller would act on it");
    case.assert_not_moved(&whole).await;
    let rest = |all| only(&without(all, &["wc0000-ca"]), |it| it["kind"] != "KubeadmConfigTemplate");
    let after = case.on_source().await;
    assert_eq!(versions(&rest(&after)), versions(&rest(&whole)));
}
