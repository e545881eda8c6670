//! Wait: for the Clusters to be ready on the target.

use std::time::Duration;

use ferry_api::mover::Phase;
use ferry_api::types::ObjectRef;
use ferry_cluster::{Cluster, Listing};
use ferry_graph::{CLUSTER_NAME_LABEL, Code, Finding, Key, Object, readiness};
use ferry_transfer::{Item, Plan};
use tokio::time::Instant;

use crate::clusters::locked::Target;
use crate::clusters::read::read;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

const POLL: Duration = Duration::from_secs(1);
const MACHINES_NAMED: usize = 3;

/// Nothing is locked between two waves, so a cancel is heard again there. It ends the move in the next wave's Check.
pub(crate) async fn after_wave(
    session: &Session,
    journal: &Journal,
    target: &Target,
    timeout: Option<Duration>,
) -> Result<Vec<ObjectRef>, Failure> {
    if !journal.waves.has_next() {
        return run(&session.uncancellable(), &journal.plan, target, timeout).await;
    }
    match run(session, &journal.plan, target, timeout).await {
        Err(failure) if failure.code == Code::Interrupted && !session.shutdown.is_cancelled() => Ok(Vec::new()),
        waited => waited,
    }
}

/// Returns the Clusters that were not ready in time. Without a timeout it does not look.
pub(crate) async fn run(
    cx: &Context,
    plan: &Plan,
    target: &Target,
    timeout: Option<Duration>,
) -> Result<Vec<ObjectRef>, Failure> {
    let Some(timeout) = timeout else { return Ok(Vec::new()) };
    let deadline = Instant::now() + timeout;
    let mut waiting = Vec::from_iter(plan.items().filter(|item| item.is_managed_cluster()).map(Item::on_target));
    cx.events.phase(Phase::Wait, 0);
    let client = &cx.client(target);
    let found = loop {
        let found = read(client, waiting.clone()).await?;
        waiting.retain(|(_, key)| !found.get(key).is_some_and(readiness::is_ready));
        let Some((_, first)) = waiting.first().filter(|_| Instant::now() < deadline) else { break found };
        cx.events.waiting(format!("{first} to be ready ({} in all)", waiting.len()));
        cx.sleep(POLL.min(deadline - Instant::now())).await?;
    };
    let keys = Vec::from_iter(waiting.into_iter().map(|(_, key)| key));
    let explain = |key: Key| why_not_ready(client, plan, found.get(&key).cloned(), key);
    cx.report(client.for_each(keys.clone(), explain).await?)?;
    Ok(keys.iter().map(Into::into).collect())
}

/// What a Cluster is waiting for, by its conditions and its Machines'.
async fn why_not_ready(target: &Cluster, plan: &Plan, cluster: Option<Object>, key: Key) -> Result<Finding, Failure> {
    let mut causes = vec![match &cluster {
        Some(cluster) => readiness::awaited(cluster).unwrap_or_else(|| "its conditions do not say why".into()),
        None => "it is gone".into(),
    }];
    if let Some(machine) = plan.items().find(|item| item.key.is_machine()) {
        let labels = format!("{CLUSTER_NAME_LABEL}={}", key.name);
        let cause = |it: Object| Some(format!("Machine {}: {}", it.key().name, readiness::awaited(&it)?));
        // The move has succeeded, whether or not this can be told.
        let listed =
            target.list(&machine.kind, Listing { labels: &labels, ..Listing::whole(&key.namespace) }, cause).await;
        let mut of_machines = listed.unwrap_or_else(|error| vec![error.to_string()]);
        if of_machines.len() > MACHINES_NAMED {
            let more = format!("and {} more Machines", of_machines.len() - MACHINES_NAMED);
            of_machines.splice(MACHINES_NAMED.., [more]);
        }
        causes.extend(of_machines);
    }
    let message = format!("it is not ready on the target: {}", causes.join("; "));
    Ok(Finding::warning(Code::NotReady, message, "").about(&key))
}
