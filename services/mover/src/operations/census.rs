//! Counts the gauges from the records, so that they cover the operations of every mover, dead or alive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, State};
use ferry_cluster::{Error, Head, Records};
use ferry_telemetry::Census;
use tokio::time::{Instant, sleep};

use super::Operations;
use crate::job::Task;
use crate::record::{Brief, is_finished};

const INTERVAL: Duration = Duration::from_secs(2);
/// A month of finished records is a long list, and only the backups of other movers are learned from it.
const HISTORY_INTERVAL: Duration = Duration::from_secs(300);

/// What was last read from one cluster's records. It still counts while they cannot be read.
#[derive(Default)]
struct Known {
    unfinished: Vec<Brief>,
    backups: Vec<Backup>,
    history_read: Option<Instant>,
}

/// A backup that has finished: its source, and its time if it was good.
type Backup = (String, Option<i64>);

impl Operations {
    pub fn publish_gauges(self: &Arc<Self>) {
        if ferry_telemetry::metrics::are_on() {
            self.tasks.spawn(self.shutdown.clone().run_until_cancelled_owned(self.clone().count_regularly()));
        }
    }

    async fn count_regularly(self: Arc<Self>) {
        let mut stores: BTreeMap<String, Known> = BTreeMap::new();
        loop {
            let mut census = Census::default();
            for records in self.stores().await.into_iter().flatten() {
                let name = records.cluster().name();
                // The patrol logs what is wrong with a store.
                census.store(name, stores.entry(name.into()).or_default().read(&records).await.is_ok());
            }
            stores.values().flat_map(|known| &known.unfinished).for_each(|brief| count(&mut census, brief));
            let own: Vec<Backup> = self.local().iter().filter_map(|it| it.tracker.peek(backup)).collect();
            for (source, good) in stores.values().flat_map(|known| &known.backups).chain(&own) {
                census.backup(source, *good);
            }
            census.publish();
            sleep(INTERVAL).await;
        }
    }
}

impl Known {
    async fn read(&mut self, records: &Records) -> Result<(), Error> {
        let briefs = |heads: Vec<Head>| heads.into_iter().filter_map(|head| Brief::of(&head).ok());
        self.unfinished = briefs(records.list_unfinished().await?).collect();
        if self.history_read.is_none_or(|read| read.elapsed() >= HISTORY_INTERVAL) {
            self.backups = briefs(records.list().await?).filter_map(|brief| backup(&brief.operation)).collect();
            self.history_read = Some(Instant::now());
        }
        Ok(())
    }
}

fn count(census: &mut Census, Brief { operation, vitals, .. }: &Brief) {
    let (task, cluster) = match &operation.request {
        // A source that is gone was never looked up, so its name may be any text.
        Some(Request::Move(it)) if it.handover.is_some_and(|it| it.source_is_gone) => (Task::Move, &it.target),
        Some(Request::Move(it)) => (Task::Move, &it.source),
        Some(Request::Backup(it)) => (Task::Backup, &it.source),
        Some(Request::Restore(it)) => (Task::Restore, &it.target),
        None => return,
    };
    let advanced = vitals.advanced.or(operation.create_time).unwrap_or_default();
    census.operation(task, operation.state(), operation.progress.unwrap_or_default().phase(), advanced.seconds);
    if let Some(start) = vitals.pause_start.filter(|_| vitals.paused_clusters > 0) {
        census.pause(task, cluster, vitals.paused_clusters, start.seconds);
    }
}

/// A backup that found nothing succeeds without writing anything, so it is not a good one.
fn backup(operation: &Operation) -> Option<Backup> {
    let Some(Request::Backup(request)) = &operation.request else { return None };
    let is_good = operation.state() == State::Succeeded && operation.summary.as_ref().is_some_and(|it| it.objects > 0);
    let good = operation.update_time.filter(|_| is_good).map(|time| time.seconds);
    (is_finished(operation.state()) && !request.validate_only).then(|| (request.source.clone(), good))
}

#[cfg(test)]
mod tests {
    use ferry_api::mover::{BackupRequest, Summary};
    use pbjson_types::Timestamp;

    use super::*;

    #[test]
    fn only_a_real_backup_that_saved_something_is_good() {
        let judged = |state: State, objects, validate_only| {
            let operation = Operation {
                request: Some(Request::Backup(BackupRequest { validate_only, ..Default::default() })),
                state: state.into(),
                summary: Some(Summary { objects, ..Default::default() }),
                update_time: Some(Timestamp { seconds: 7, nanos: 0 }),
                ..Default::default()
            };
            backup(&operation).map(|(_, good)| good)
        };
        assert_eq!(judged(State::Succeeded, 1, false), Some(Some(7)));
        assert_eq!([judged(State::Succeeded, 0, false), judged(State::Failed, 1, false)], [Some(None); 2]);
        assert_eq!([judged(State::Succeeded, 1, true), judged(State::Running, 1, false)], [None; 2]);
    }
}
