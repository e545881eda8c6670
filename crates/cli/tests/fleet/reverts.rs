//! The way back from a target on which the Clusters never became ready.

use ferry_api::mover::{MoveRequest, Operation, RevertOperationRequest};
use ferry_sandbox::Snapshot;
use serde_json::json;
use tonic::Status;

use crate::rig::{Case, Finished, TestMover, blockers, ferry, keep_paused, only, owner_ref, refused, succeeded};

async fn revert(mover: &TestMover, id: &str) -> Result<Operation, Status> {
    let request = RevertOperationRequest { id: id.into(), ..Default::default() };
    let started = mover.client().revert_operation(request).await?.into_inner().operation.unwrap();
    Ok(mover.ended(&started.id).await)
}

#[tokio::test]
async fn a_timeout_says_what_is_awaited_and_its_advice_moves_everything_back_under_the_old_names() {
    let case = Case::new().await.renamed();
    let before = case.seed(1).await;
    let moved = case.move_with(&["--to-namespace", &case.target_namespace, "--wait", "--wait-timeout", "1s"]).await;
    moved.assert(5, "no controller has given it a status; Machine wc0000-");

    let output = format!("{}{}", moved.stdout, moved.stderr);
    let advice = output.lines().find_map(|line| line.strip_prefix("To move the Clusters back: ")).unwrap();
    for _ in 0..2 {
        Finished::run(ferry(advice.split(' ').skip(1))).await.assert(0, "Moved");
        case.assert_not_moved(&before).await;
    }
}

#[tokio::test]
async fn a_revert_takes_only_its_own_clusters_and_waits_for_machines_that_the_target_has_begun() {
    let case = Case::new().await;
    case.seed(2).await;
    let mover = case.setup().start();
    succeeded(&mover.run_move(case.choosing("wc0001")).await);
    let second = mover.run_move(case.choosing("wc0000")).await;
    succeeded(&second);

    let owner = owner_ref(case.on_target().await.get("Cluster", "wc0000").unwrap());
    let metadata = json!({"name": "begun", "namespace": case.namespace, "ownerReferences": [owner]});
    let begun = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": metadata});
    case.target.create(&begun).await.unwrap();
    assert!(blockers(&revert(&mover, &second.id).await.unwrap()).contains(&"NOT_PROVISIONED begun".into()));

    case.target.delete(&begun).await.unwrap();
    assert_eq!(succeeded(&revert(&mover, &second.id).await.unwrap()).clusters, 1);
    let clusters = |side: Snapshot| format!("{:?}", only(&side, |it| it["kind"] == "Cluster"));
    assert_eq!(clusters(case.on_source().await), r#"["Cluster/wc0000"]"#);
    assert_eq!(clusters(case.on_target().await), r#"["Cluster/wc0001"]"#);
}

#[tokio::test]
async fn a_move_reverts_by_itself_also_between_two_waves() {
    let case = Case::new().await;
    let before = case.seed(2).await;
    let options = ["--wave-size", "1", "--wait", "--wait-timeout", "1s", "--revert-on-timeout"];
    case.move_with(&options).await.assert(1, "moved back");

    let after = case.on_source().await;
    let of_clusters = |side: &Snapshot| only(side, |it| it["metadata"]["name"].as_str().unwrap().starts_with("wc"));
    assert_eq!(of_clusters(&before).differences(&of_clusters(&after)), [""; 0]);
    assert_eq!(before.len(), after.len());
    assert!(of_clusters(&case.on_target().await).is_empty());
}

#[tokio::test]
async fn only_a_finished_move_can_be_reverted() {
    let case = Case::new().await;
    case.seed(1).await;
    let mover = case.setup().start();
    let directory = tempfile::tempdir().unwrap();
    let backup = mover.run_backup(case.backup_request(&directory)).await;
    let held = mover.run_move(MoveRequest { handover: keep_paused(), ..case.move_request() }).await;
    for operation in [backup, held] {
        refused(revert(&mover, &operation.id).await, "NOT_REVERTIBLE");
    }
}

#[tokio::test]
async fn a_revert_takes_back_a_namespace_without_clusters_and_accepts_what_the_move_did() {
    let case = Case::new().await;
    let classes = case.another().await;
    let fleet = case.seed(1).await;
    let before = classes.seed(0).await;
    let marked = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "fleet"}}});
    case.source.patch(fleet.get("Cluster", "wc0000").unwrap(), &marked).await.unwrap();
    let mut request = case.move_request();
    let selection = request.selection.as_mut().unwrap();
    selection.namespaces.push(classes.namespace.clone());
    selection.accept.push("GITOPS_MANAGED".into());

    let mover = case.setup().start();
    let moved = mover.run_move(request).await;
    classes.assert_moved(&before).await;
    succeeded(&revert(&mover, &moved.id).await.unwrap());
    classes.assert_not_moved(&before).await;
}

#[tokio::test]
async fn a_plain_move_cannot_pass_for_a_revert() {
    let case = Case::new().await;
    let request = MoveRequest { reverts: "another".into(), ..case.move_request() };
    let status = case.setup().start().client().r#move(request).await.unwrap_err();
    assert_eq!(status.message(), "reverts: only RevertOperation sets it");
}
