//! Waits until providers really serve: their Pods are the new ones, their webhooks answer, and their kinds can be read.

use std::time::Duration;

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::Code;
use ferry_providers::live::{Component, Tier, crd, readiness};
use tokio::time::Instant;

use crate::context::Context;
use crate::failure::Failure;
use crate::steps::obstacles::PROVIDERS_NAMESPACE;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const CAUSES_SHOWN: usize = 3;

pub(crate) async fn wait(
    cx: &Context,
    client: &Cluster,
    objects: impl Iterator<Item = Component>,
    timeout: Duration,
) -> Result<(), Failure> {
    let deadline = Instant::now() + timeout;
    let objects = Vec::from_iter(objects);
    // Nothing else is worth asking about until the Pods run.
    for tier in [Tier::Workload, Tier::Webhook, Tier::Definition] {
        let mut pending = Vec::from_iter(objects.iter().filter(|it| it.tier(&[]) == tier));
        loop {
            let causes = client.for_each(pending.clone(), |it| awaited(client, it)).await?;
            pending = pending.into_iter().zip(&causes).filter(|(_, cause)| cause.is_some()).map(|(it, _)| it).collect();
            let Some(first) = pending.first() else { break };
            if Instant::now() >= deadline {
                return Err(not_serving(timeout, causes.into_iter().flatten().collect()));
            }
            cx.events.waiting(format!("{} to be ready", first.key()));
            // CRDs are large, and reading all of them again and again would slow the server that they wait for.
            cx.sleep(POLL_INTERVAL).await?;
            while Instant::now() < deadline && awaited(client, first).await?.is_some() {
                cx.sleep(POLL_INTERVAL).await?;
            }
        }
    }
    Ok(())
}

/// Why an object is not ready, if it is not.
async fn awaited(client: &Cluster, wanted: &Component) -> Result<Option<String>, Error> {
    let key = wanted.key();
    let Some(live) = client.get(&wanted.kind, &key).await?.map(Component::from) else {
        return Ok(Some(format!("{key} is gone")));
    };
    if let Some(cause) = readiness::pending(&live) {
        return Ok(Some(format!("{key}: {cause}")));
    }
    match use_kinds(&client.short_timeout(), &live).await {
        Err(error @ Error::Refused(_)) => Ok(Some(error.to_string())),
        used => used.map(|()| None),
    }
}

/// A list at each version calls the conversion webhook, and a create the admission webhooks.
async fn use_kinds(client: &Cluster, live: &Component) -> Result<(), Error> {
    let kinds = if live.is_crd() { crd::served(&live.body) } else { Vec::new() };
    let list = |kind| async move { client.list_metadata(&kind, Listing::default(), |_| None::<()>).await };
    let probe = async {
        match kinds.first() {
            Some(kind) => client.probe_admission(kind, PROVIDERS_NAMESPACE).await,
            None => Ok(()),
        }
    };
    tokio::try_join!(client.for_each(kinds.clone(), list), probe).map(drop)
}

fn not_serving(timeout: Duration, mut causes: Vec<String>) -> Failure {
    if causes.len() > CAUSES_SHOWN {
        let more = causes.split_off(CAUSES_SHOWN).len();
        causes.push(format!("and {more} more"));
    }
    let message = format!("the providers did not serve within {} s: {}", timeout.as_secs(), causes.join("; "));
    Failure::new(Code::ProviderNotServing, message, "look at their Pods' events and logs, or raise --wait-timeout")
}
