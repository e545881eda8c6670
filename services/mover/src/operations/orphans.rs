//! Finishes the operations of movers that died.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::State;
use ferry_api::operation::RETENTION;
use ferry_cluster::{Error, Records};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::claim::{Claim, Intent};
use super::{Operations, Stored};
use crate::record::{Brief, Record};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

impl Operations {
    pub fn take_over_orphans(self: &Arc<Self>) {
        self.tasks.spawn(self.shutdown.clone().run_until_cancelled_owned(self.clone().patrol()));
    }

    async fn patrol(self: Arc<Self>) {
        let (mut claims, mut watched) = (JoinSet::new(), HashSet::new());
        let mut next_expiry = Instant::now();
        loop {
            while let Some(Ok(id)) = claims.try_join_next() {
                watched.remove(&id);
            }
            let expire = Instant::now() >= next_expiry;
            if expire {
                next_expiry += EXPIRY_INTERVAL;
            }
            for records in self.stores().await.into_iter().flatten() {
                match self.candidates(&records, expire).await {
                    Ok(ids) => {
                        for id in ids.into_iter().filter(|id| watched.insert(id.clone())) {
                            claims.spawn(self.clone().adopt(records.clone(), id));
                        }
                    }
                    Err(error) => tracing::warn!(%error, "cannot look for orphaned operations"),
                }
            }
            sleep(self.config.renewal_interval()).await;
        }
    }

    /// The operations that claim to be running, but not here. Held and stopped ones wait for a user.
    async fn candidates(&self, records: &Records, expire: bool) -> Result<Vec<String>, Error> {
        if expire {
            records.expire(RETENTION).await?;
        }
        let heads = records.list_unfinished().await?;
        let operations = heads.iter().filter_map(|head| Brief::of(head).ok()).map(|brief| brief.operation);
        Ok(operations
            .filter(|it| it.state() == State::Running && self.running(&it.id).is_none())
            .map(|it| it.id)
            .collect())
    }

    async fn adopt(self: Arc<Self>, records: Records, id: String) -> String {
        let attempt = async {
            if let Some((head, record)) = Record::load(&records, &id).await?
                && record.operation.state() == State::Running
                && let Claim::Taken(run) = self.claim(Stored { records, head, record }, Intent::TakeOver).await?
            {
                self.launch(run);
            }
            Ok::<_, Status>(())
        };
        if let Err(error) = attempt.await {
            tracing::warn!(operation = id, error = error.message(), "cannot take an operation over");
            sleep(self.config.lease).await;
        }
        id
    }
}
