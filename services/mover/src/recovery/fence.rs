//! `Fence`: pauses the Clusters of a management cluster that has come back after they were recovered elsewhere.

use ferry_api::mover::{FenceRequest, FenceResponse};
use ferry_cluster::{Cluster, Error, Guard, Listing};
use ferry_graph::{Code, Finding, Key, Kind, Object, Rules};
use ferry_transfer::object::marks;
use tonic::Status;

use super::workload::Workload;
use crate::config::Config;
use crate::spec::fields::required;

pub(crate) async fn answer(config: &Config, request: FenceRequest) -> Result<FenceResponse, Status> {
    let client = &config.registry.connect(&required("cluster", &request.cluster)?).await?;
    let catalog = client.first_contact().catalog().await?;
    let kind = &catalog.of(&Key::cluster("", "")).expect("a catalog has Cluster API").kind;
    // A pause of an operation is lifted when that ends, so it is no fence.
    let may_run = |it: Object| (!marks::is_paused(&it) || it.annotation(marks::PAUSED_BY).is_some()).then_some(it);
    let clusters = client.list(kind, Listing::default(), may_run).await?;

    // Each is paused as soon as its own workload cluster has answered: its controllers are running meanwhile.
    let fence = |cluster: Object| async move {
        Ok::<_, Error>((fence(client, &cluster, request.validate_only).await, cluster))
    };
    let mut response = FenceResponse::default();
    for (outcome, cluster) in client.for_each(clusters, fence).await? {
        match outcome {
            Ok(true) => response.paused.push(cluster.key().into()),
            Ok(false) => response.unclaimed_count += 1,
            Err(error) => {
                let remedy = "if it was recovered elsewhere, pause it by hand, or stop this cluster's controllers";
                response
                    .findings
                    .push(Finding::blocker(Code::NotFenced, error.to_string(), remedy).about(cluster.key()).into());
            }
        }
    }
    Ok(response)
}

/// Tells whether another management cluster has it.
async fn fence(client: &Cluster, cluster: &Object, dry_run: bool) -> Result<bool, Error> {
    let kubeconfig = client.get(&Kind::secret(), &Workload::kubeconfig(cluster.key())).await?;
    let workload = Workload::read(Workload::connect(cluster.key(), kubeconfig.as_ref()).await?).await?;
    // A recovery onto this very cluster takes the Lease before it marks the Cluster.
    let pauser = cluster.annotation(marks::PAUSED_BY).unwrap_or_default();
    let is_replaced = workload.other_manager(cluster, pauser).is_some();
    if is_replaced && !dry_run {
        client.edit(cluster, Guard::Yielding, |it| Some(marks::paused(&Rules::default(), it, None))).await?;
    }
    Ok(is_replaced)
}
