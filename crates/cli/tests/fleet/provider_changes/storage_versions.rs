//! Upgrades that change the versions in which a CRD's objects are stored.

use ferry_sandbox::{Fault, Method, RelayedRequest};
use serde_json::{Value, json};

use super::fixtures::{Cluster, Release};
use crate::rig::Finished;
use crate::rig::wire::Wire;

const CRD: &str = "CustomResourceDefinition /acmeclusters.infrastructure.cluster.x-k8s.io";

async fn stored_versions(cluster: &Cluster) -> Value {
    cluster.get(CRD).await["status"]["storedVersions"].take()
}

/// Upgrades acme, and returns the writes that it took.
async fn upgrade(cluster: &Cluster, version: &str) -> Vec<RelayedRequest> {
    let wire = Wire::between(cluster.plane(), cluster.plane(), |_, _| std::future::ready(Fault::None)).await;
    let upgrade = cluster.spawn_through(&wire.source, &format!("providers upgrade -i acme:{version}"), &[]);
    Finished::of(upgrade).await.assert(0, "");
    wire.writes()
}

#[tokio::test]
async fn a_stored_version_is_dropped_only_by_way_of_a_release_that_has_both_and_after_a_migration() {
    let cluster = Cluster::installed().await;
    cluster.add_workload_cluster().await;
    cluster.repository.publish(Release::acme("v1.1.0").serving(&["v1beta2", "v1beta3"]));
    cluster.repository.publish(Release::acme("v1.2.0").serving(&["v1beta3"]));
    let before = cluster.contents().await;
    let original = cluster.get("AcmeCluster fleet/one").await;

    cluster.run_configured("providers upgrade -i acme:v1.2.0", &[]).await.assert(3, "v1beta2");
    cluster.contents().await.assert_untouched_since(&before);

    let writes = upgrade(&cluster, "v1.1.0").await;
    assert_eq!(stored_versions(&cluster).await, json!(["v1beta2", "v1beta3"]));
    let rollout = writes.iter().position(|it| it.body["kind"] == "Deployment").unwrap();
    let new_storage = writes.iter().position(|it| it.body["spec"]["versions"][1]["storage"] == true).unwrap();
    assert!(rollout < new_storage, "{writes:#?}");

    upgrade(&cluster, "v1.2.0").await;
    assert_eq!(stored_versions(&cluster).await, json!(["v1beta3"]));
    // The API server could not decode an object that is still stored in a version that the CRD has lost.
    let path = "/apis/infrastructure.cluster.x-k8s.io/v1beta3/namespaces/fleet/acmeclusters/one";
    let migrated = cluster.client.request(Method::GET, path, None).await.unwrap();
    assert_eq!(migrated["spec"], original["spec"]);
    assert_eq!(migrated["metadata"]["uid"], original["metadata"]["uid"]);
    assert_ne!(migrated["metadata"]["resourceVersion"], original["metadata"]["resourceVersion"]);
}
