//! What a recovery leaves on an empty cluster when it does not go through.

use uuid::Uuid;

use super::management::{add_cluster, run_onto, running, snapshot, url};
use crate::provider_changes::fixtures::{Cluster, Contents};

#[tokio::test]
async fn an_empty_target_stays_empty_after_a_drill_or_a_refusal_and_keeps_only_the_providers_after_a_cancel() {
    let (source, target) = Cluster::pair().await;
    let providers = source.contents().await;
    add_cluster(&source, "one", "no kubeconfig", &[]).await;
    let (whole, without_providers) = (snapshot(&source).await, tempfile::tempdir().unwrap());
    source.run(&format!("backup -n fleet --snapshot --url {}", url(&without_providers))).await.assert(0, "");

    let drill = run_onto(&target, &format!("recover --url {} --dry-run --accept one", url(&whole))).await;
    drill.assert(0, "has yet to get providers");
    for flag in ["--dry-run", "--source-is-fenced"] {
        let refused = run_onto(&target, &format!("recover --url {} {flag}", url(&without_providers))).await;
        refused.assert(3, "the backup has no providers");
    }
    assert_eq!(Contents::read(&target.client).await.names(), [""; 0]);

    let id = Uuid::new_v4();
    let paused = format!("recover --url {} --source-is-fenced --keep-paused --request-id {id}", url(&whole));
    run_onto(&target, &paused).await.assert(0, "To remove the copies");
    assert!(target.has("Cluster fleet/one").await);
    assert_eq!(running(&target, "fleet").await, [""; 0]);
    run_onto(&target, &format!("operations cancel {id}")).await.assert(0, "stay on the target");
    target.contents().await.only(|it| it["metadata"]["name"] != "fleet").assert_same_as(&providers);
    target.assert_released().await;
}
