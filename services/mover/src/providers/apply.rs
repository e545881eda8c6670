//! Apply: writes a stage's objects in place. Controllers are never scaled to zero, and Certificates are kept.

use std::time::Duration;

use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::{Cluster, Deletion, Error, MANAGER};
use ferry_providers::live::{Component, Stage, Tier, Write, replacing};
use tokio::time::Instant;

use super::{migrate, serve};
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// All that Pods need in order to serve.
const UNTIL_SERVING: [Tier; 5] = [Tier::Namespace, Tier::Definition, Tier::Support, Tier::Workload, Tier::Webhook];

/// Everything that can be undone. CRDs still store their objects as before.
pub(crate) async fn before_commit(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    if stage.writes.is_empty() {
        return Ok(());
    }
    cx.events.phase(Phase::Apply, stage.writes_of(&UNTIL_SERVING).len());
    let replaced = stage.writes_of(&[Tier::Definition]).into_iter().filter(|write| write.before.is_some());
    client.for_each(replaced, |write| migrate::if_needed(client, write)).await?;
    for tier in UNTIL_SERVING {
        put_all(cx, client, stage.writes_of(&[tier]).into_iter().map(Write::staged), Count::InPhase).await?;
    }
    if let Some(timeout) = stage.timeout {
        cx.events.phase(Phase::Wait, 0);
        serve::wait(cx, client, stage.writes.iter().map(Write::staged), timeout).await?;
    }
    put_all(cx, client, stage.writes_of(&[Tier::Custom]).into_iter().map(Write::staged), Count::Aside).await
}

/// Lets CRDs store their objects in the new versions. The old release may be unable to read those.
pub(crate) async fn switch_storage(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    let changed = stage.writes.iter().filter(|write| write.changes_storage());
    put_all(cx, client, changed.map(|write| write.after.clone()), Count::Aside).await
}

pub(crate) async fn entries(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    put_all(cx, client, stage.writes_of(&[Tier::Entry]).into_iter().map(|write| write.after.clone()), Count::Aside)
        .await
}

/// Writes back what the stage has replaced.
pub(crate) async fn saved(cx: &Context, client: &Cluster, stage: &Stage) -> Result<(), Failure> {
    for tier in UNTIL_SERVING.into_iter().chain([Tier::Custom]) {
        put_all(cx, client, stage.writes_of(&[tier]).into_iter().filter_map(|it| it.before.clone()), Count::Aside)
            .await?;
    }
    Ok(())
}

async fn put_all(
    cx: &Context,
    client: &Cluster,
    objects: impl Iterator<Item = Component>,
    count: Count,
) -> Result<(), Failure> {
    let put = |wanted: Component| async move {
        let deadline = Instant::now() + client.retry_timeout();
        let outcome = loop {
            match put(client, &wanted).await {
                // Controllers write too, and a new CRD takes a moment to be served.
                Err(error) if (error.is_conflict() || error.is_not_found()) && Instant::now() < deadline => {
                    cx.sleep(RETRY_INTERVAL).await?;
                }
                written => break written?,
            }
        };
        cx.events.object(&wanted.key(), outcome, count);
        Ok::<_, Failure>(())
    };
    client.for_each(Vec::from_iter(objects), put).await.map(drop)
}

async fn put(client: &Cluster, wanted: &Component) -> Result<Outcome, Error> {
    let key = wanted.key();
    if let Some(object) = client.get(&wanted.kind, &key).await? {
        let live = Component::from(object.clone());
        match client.replace(&wanted.kind, &key, &replacing(Some(&live), wanted)).await {
            Err(error) if error.is_immutable() && !wanted.holds_data() => {
                client.delete(&object, Deletion::Regardless).await?;
            }
            replaced => return replaced.map(|_| Outcome::Updated),
        }
    }
    client.create(&wanted.kind, &key, &replacing(None, wanted), MANAGER).await.map(|_| Outcome::Created)
}
