//! Brings the plan's copies up to date, each after its owners.

use std::collections::HashMap;
use std::time::Duration;

use ferry_api::mover::Outcome;
use ferry_cluster::Guard;
use ferry_graph::{Key, Object, Stage, readiness};
use ferry_transfer::object::marks;
use ferry_transfer::sync::SyncMode;
use ferry_transfer::{Item, Plan, TargetState};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::Instant;

use super::sync::CopyWriter;
use crate::clusters::admission::Admission;
use crate::clusters::read::read;
use crate::events::tracker::Count;
use crate::failure::Failure;

/// Cluster API's webhook waits 4 seconds in each Cluster write for a class that is not ready, so more gains nothing.
const CLASS_WAIT: Duration = Duration::from_secs(5);
const CLASS_POLL: Duration = Duration::from_millis(200);

/// Syncs the items that are `included`, stage by stage.
pub(crate) async fn sync_all(
    writer: &CopyWriter<'_>,
    plan: &mut Plan,
    count: Count,
    included: &(dyn Fn(&Item) -> bool + Sync),
) -> Result<(), Failure> {
    let is_due = |item: &Item| item.source.is_some() && item.is_wanted() && included(item);
    if writer.mode == SyncMode::BeforeCommit {
        // A set or a pool that runs on the target already would answer a new Cluster before its turn to be paused.
        let running = plan.filter(|item| is_due(item) && item.is_adopted() && item.is_pausable());
        sync_each(writer, plan, running, None).await?;
    }
    for stage in Stage::ALL {
        let items = plan.filter(|item| is_due(item) && item.stage == stage);
        sync_each(writer, plan, items, Some(count)).await?;
        if stage == Stage::Classes {
            unpause_classes(writer, plan).await?;
        }
    }
    // Now that all exist, the owners that close a cycle can be linked.
    let unlinked = plan.filter(|item| is_due(item) && !plan.is_linked(item));
    sync_each(writer, plan, unlinked, None).await
}

/// Starts each item as soon as its owners are done. After a failure, what has started is awaited.
async fn sync_each(
    writer: &CopyWriter<'_>,
    plan: &mut Plan,
    items: Vec<Item>,
    count: Option<Count>,
) -> Result<(), Failure> {
    let mut queue = Queue::new(items);
    let mut running = FuturesUnordered::new();
    let mut failure = None;
    let mut done = 0;
    loop {
        while failure.is_none() && running.len() < writer.client.window(done) {
            let Some(mut item) = queue.ready.pop() else { break };
            let owners = plan.owners_of(&item);
            running.push(async move {
                let result = writer.sync_or_give_up(&mut item, owners).await;
                (item, result)
            });
        }
        let Some((item, result)) = running.next().await else { return failure.map_or(Ok(()), Err) };
        match result {
            Ok(outcome) => {
                done += 1;
                queue.release_dependents_of(&item);
                report(writer, &item, outcome, count);
            }
            Err(error) => failure = failure.or(Some(error)),
        }
        plan.put(item);
    }
}

fn report(writer: &CopyWriter<'_>, item: &Item, outcome: Option<Outcome>, count: Option<Count>) {
    let unchanged = if item.is_adopted() { Outcome::Adopted } else { Outcome::Created };
    match (count, outcome) {
        (Some(Count::InPhase), _) => writer.cx.events.object(&item.key, outcome.unwrap_or(unchanged), Count::InPhase),
        (Some(Count::Aside), Some(outcome)) => writer.cx.events.object(&item.key, outcome, Count::Aside),
        _ => {}
    }
}

/// Items that wait for those of their owners that are among them.
struct Queue {
    /// The next is last.
    ready: Vec<Item>,
    /// Each with the number of owners that it waits for.
    waiting: HashMap<Key, (Item, usize)>,
    /// By the owner's source UID.
    dependents: HashMap<String, Vec<Key>>,
}

impl Queue {
    fn new(items: Vec<Item>) -> Self {
        let dependents = items.iter().map(|item| (item.source_uid.clone(), Vec::new())).collect();
        let mut queue = Self { ready: Vec::new(), waiting: HashMap::new(), dependents };
        for item in items.into_iter().rev() {
            let mut awaited = 0;
            for owner in &item.after {
                if let Some(dependents) = queue.dependents.get_mut(owner) {
                    dependents.push(item.key.clone());
                    awaited += 1;
                }
            }
            if awaited == 0 {
                queue.ready.push(item);
            } else {
                queue.waiting.insert(item.key.clone(), (item, awaited));
            }
        }
        queue
    }

    fn release_dependents_of(&mut self, owner: &Item) {
        for key in self.dependents.remove(&owner.source_uid).unwrap_or_default() {
            match self.waiting.remove(&key) {
                Some((item, 1)) => self.ready.push(item),
                Some((item, awaited)) => drop(self.waiting.insert(key, (item, awaited - 1))),
                None => {}
            }
        }
    }
}

/// Unpauses the copied ClusterClasses. Their controller touches no infrastructure, and until it has run, Cluster API's
/// webhook stalls every write of a Cluster.
async fn unpause_classes(writer: &CopyWriter<'_>, plan: &mut Plan) -> Result<(), Failure> {
    let CopyWriter { cx, client, .. } = writer;
    let classes = plan.items().filter(|item| item.key.is_class()).filter_map(|item| item.target.clone());
    let paused = Vec::from_iter(classes.filter(|class| marks::is_marked_by(class, &cx.id)));
    let unpause = |it: Object| async move { client.edit(&it, Guard::Yielding, |it| marks::unpause(it, &cx.id)).await };
    let mut waiting = Vec::from_iter(client.for_each(paused, unpause).await?.into_iter().flatten());
    for class in &waiting {
        plan.note_copy(class);
    }

    let coming = plan.items().find(|item| item.key.is_cluster() && item.target_state == TargetState::Lacking);
    let Some(cluster) = coming.filter(|_| !waiting.is_empty()) else { return Ok(()) };
    if !Admission::read(client).await?.has_webhook_on_creates(&cluster.kind) {
        return Ok(());
    }
    let deadline = Instant::now() + CLASS_WAIT;
    while !waiting.is_empty() && Instant::now() < deadline {
        cx.sleep(CLASS_POLL).await?;
        let names = waiting.iter().map(|class| (class.kind().clone(), class.key().clone())).collect();
        waiting = read(client, names).await?.into_values().filter(|it| !readiness::is_reconciled(it)).collect();
    }
    Ok(())
}
