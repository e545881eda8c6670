//! Stores all objects of a CRD in its storage version, so that older versions can be dropped.

use ferry_cluster::{Cluster, Error, Guard, MANAGER};
use ferry_graph::Object;
use ferry_providers::live::crd::{self, Replacement};
use ferry_providers::live::{Component, Write};
use serde_json::json;

use super::site::objects_of;

/// It must run while the old release still serves, since only that converts from the version that is dropped.
pub(crate) async fn if_needed(client: &Cluster, write: &Write) -> Result<(), Error> {
    let Some(object) = client.get(&crd::kind(), &write.after.key()).await? else { return Ok(()) };
    let live = Component::from(object.clone());
    if crd::replacement(&live, &write.after) != Replacement::AfterMigration {
        return Ok(());
    }
    // The API server writes an object whose stored form is out of date, even if a patch changes nothing.
    let rewrite = |it: Object| async move {
        client.edit(&it, Guard::Yielding, |_| Some(json!({"metadata": {}}))).await.map(drop)
    };
    client.for_each(objects_of(client, &live).await?, rewrite).await?;
    let stored = json!({"status": {"storedVersions": [crd::storage_version(&live)]}});
    client.patch_status(&object, &stored, MANAGER).await.map(drop)
}
