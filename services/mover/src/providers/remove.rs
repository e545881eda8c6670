//! Deletes objects of providers. A CRD is never deleted while it has objects, since they would go with it.

use ferry_api::mover::Outcome;
use ferry_cluster::{Cluster, Deletion, Error};
use ferry_graph::{Code, Key};
use ferry_providers::live::{Component, Stage, Tier};

use super::site::objects_of;
use super::usage;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;

/// What the stage is to delete.
pub(crate) async fn obsolete(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    for batch in stage.deletion_order(&stage.deletes) {
        for namespace in batch.iter().filter(|it| it.tier(&[]) == Tier::Namespace) {
            if let Some(blocker) = usage::of_namespace(client, stage, &namespace.key()).await? {
                let message = format!("{} cannot be deleted: {}", namespace.key(), blocker.message);
                return Err(Failure::new(blocker.code(), message, "remove those"));
            }
        }
        if let Some(kept) = delete_all(cx, client, batch, Outcome::Deleted).await?.first() {
            let message = format!("{kept} has got objects since it was checked");
            return Err(Failure::new(Code::ObjectsRemain, message, "delete them"));
        }
    }
    Ok(())
}

/// What the stage has created, but for namespaces, in which users may have put something by now.
pub(crate) async fn created(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    let created = stage.writes.iter().filter(|write| write.before.is_none()).map(|write| &write.after);
    for batch in stage.deletion_order(created.filter(|it| it.tier(&[]) != Tier::Namespace)) {
        for kept in delete_all(cx, client, batch, Outcome::Removed).await? {
            cx.warn(&kept, Code::CrdKept, "it stays, since it has objects", "");
        }
    }
    Ok(())
}

/// Returns the CRDs that it has kept.
async fn delete_all(
    cx: &Context,
    client: &Cluster,
    batch: Vec<&Component>,
    outcome: Outcome,
) -> Result<Vec<Key>, Error> {
    let kept = client.for_each(batch, |doomed| delete(cx, client, doomed, outcome)).await?;
    Ok(kept.into_iter().flatten().collect())
}

async fn delete(cx: &Context, client: &Cluster, doomed: &Component, outcome: Outcome) -> Result<Option<Key>, Error> {
    let key = doomed.key();
    let live = match client.get(&doomed.kind, &key).await {
        // Its CRD was never written, or is gone.
        Err(error) if error.is_not_found() && !doomed.is_crd() => None,
        found => found?,
    };
    let Some(live) = live else { return Ok(None) };
    if doomed.is_crd() && live.meta().deletion_timestamp.is_none() && has_objects(client, &live.clone().into()).await? {
        return Ok(Some(key));
    }
    client.delete(&live, Deletion::Regardless).await?;
    cx.events.object(&key, outcome, Count::InPhase);
    Ok(None)
}

async fn has_objects(client: &Cluster, definition: &Component) -> Result<bool, Error> {
    match objects_of(&client.skipping_broken_kinds(), definition).await {
        // Only an object can fail to be converted.
        Err(error) if error.is_conversion_failure() => Ok(true),
        // It was never established.
        Err(error) if error.is_not_found() => Ok(false),
        listed => listed.map(|objects| !objects.is_empty()),
    }
}
