//! The leader's work: one task for each instance that has operations pending, and the expiry of old ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ferry_api::operation::now;
use ferry_cluster::{Cluster, Error, Fence};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::backend::Backend;
use crate::ledger::Ledger;
use crate::run::Run;
use crate::store::Stored;

const PAUSE: Duration = Duration::from_secs(1);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

impl Backend {
    pub async fn stand_for_leader(self: Arc<Self>) {
        self.election.stand(&self.shutdown, |fence| self.clone().lead(fence)).await;
    }

    async fn lead(self: Arc<Self>, fence: Fence) {
        let mut tasks = JoinSet::new();
        let leading = async { tokio::join!(self.dispatch(&fence, &mut tasks), self.expire_regularly(&fence)) };
        self.shutdown.run_until_cancelled(leading).await;
        while tasks.join_next().await.is_some() {}
    }

    async fn dispatch(self: &Arc<Self>, fence: &Fence, tasks: &mut JoinSet<()>) {
        // Only the leader advances operations, so from here on the cache is never behind on them.
        let ledgers = loop {
            match async { self.store.refresh().await.and(self.store.all().await) }.await {
                Ok(ledgers) => break ledgers,
                Err(error) => tracing::warn!(%error, "cannot read the instances"),
            }
            sleep(PAUSE).await;
        };
        let mut due: HashSet<String> = ledgers.into_iter().map(|it| it.ledger.instance_id.clone()).collect();
        let (mut busy, mut instances) = (HashSet::new(), HashMap::new());
        loop {
            for id in due {
                let Some(run) = (!busy.contains(&id)).then(|| Run::next(self, fence, &id)).flatten() else { continue };
                instances.insert(tasks.spawn(run.execute()).id(), id.clone());
                busy.insert(id);
            }
            due = tokio::select! {
                due = self.store.due() => due,
                Some(ended) = tasks.join_next_with_id() => {
                    let task = ended.as_ref().map_or_else(|panic| panic.id(), |(task, ())| *task);
                    let id = instances.remove(&task).unwrap_or_default();
                    busy.remove(&id);
                    if ended.is_err() {
                        tracing::error!(instance = id, "an operation panicked");
                        sleep(PAUSE).await;
                    }
                    HashSet::from([id])
                }
            };
        }
    }

    async fn expire_regularly(&self, fence: &Fence) {
        loop {
            if let Err(error) = self.expire(fence).await {
                tracing::warn!(%error, "cannot remove old operations");
            }
            sleep(EXPIRY_INTERVAL).await;
        }
    }

    async fn expire(&self, fence: &Fence) -> Result<(), Error> {
        let cluster = self.for_operations.fenced_by(&[fence]);
        for stored in self.store.all().await? {
            let instance = stored.ledger.instance_id.clone();
            if let Err(error) = self.expire_one(&cluster, stored).await {
                tracing::warn!(instance, %error, "cannot remove old operations");
            }
        }
        Ok(())
    }

    async fn expire_one(&self, cluster: &Cluster, stored: Stored) -> Result<(), Error> {
        let prune = |ledger: &mut Ledger| {
            ledger.prune(now());
            Ok::<_, Error>(())
        };
        let mut left = Ledger::clone(&stored.ledger);
        prune(&mut left)?;
        if left.state.is_none() && left.entries.is_empty() {
            self.store.delete(cluster, &stored).await
        } else {
            self.store.change(cluster, stored, prune).await.map(drop)
        }
    }
}
