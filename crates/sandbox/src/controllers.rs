//! A stand-in for Cluster API's controllers.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{ApiError, Client, background};

const POLL: Duration = Duration::from_millis(200);

/// Does the one thing that a move needs of the controllers: once a Cluster is unpaused, it and its parts get their
/// status back. It stops when dropped.
#[derive(Debug)]
pub struct StandInControllers {
    _task: JoinSet<()>,
}

impl StandInControllers {
    /// Looks after the Clusters among `originals`, whose status it copies to the objects of the same names.
    pub fn start(client: &Client, mut originals: Vec<Value>) -> Self {
        originals.retain(|object| object["status"].is_object());
        Self { _task: background::spawn(run(client.clone(), originals)) }
    }
}

async fn run(client: Client, originals: Vec<Value>) {
    loop {
        for cluster in originals.iter().filter(|object| object["kind"] == "Cluster") {
            // A kind may not be served yet, and an object may just be leaving. The next round tries again.
            let _ = reconcile(&client, cluster, &originals).await;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn reconcile(client: &Client, cluster: &Value, originals: &[Value]) -> Result<(), ApiError> {
    let Some(live) = client.get(cluster).await? else { return Ok(()) };
    if live["spec"]["paused"] == true || live["status"].is_object() {
        return Ok(());
    }
    // The Cluster comes last, so that whoever sees it ready finds its Machines ready too.
    let parts = originals.iter().filter(|object| is_part_of(object, cluster));
    for object in parts.chain([cluster]) {
        client.patch_status(object, &json!({"status": object["status"]})).await?;
    }
    Ok(())
}

fn is_part_of(object: &Value, cluster: &Value) -> bool {
    let metadata = &object["metadata"];
    object["kind"] != "Cluster"
        && metadata["namespace"] == cluster["metadata"]["namespace"]
        && metadata["labels"]["cluster.x-k8s.io/cluster-name"] == cluster["metadata"]["name"]
}
