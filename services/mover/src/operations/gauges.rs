//! Counts the gauges from the records, so that they cover the operations of every mover, dead or alive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, State};
use ferry_cluster::{Cluster, Error, RecordHeader, Records};
use ferry_telemetry::Census;
use tokio::time::{Instant, sleep};

use super::runs::Runs;
use super::stores;
use crate::config::Config;
use crate::record::store::{RecordSummary, is_finished};
use crate::spec::types::OperationKind;

const INTERVAL: Duration = Duration::from_secs(2);
/// A month of finished records is a long list, and only the backups of other movers are learned from it.
const HISTORY_INTERVAL: Duration = Duration::from_secs(300);

/// What was last read from one cluster's records. It still counts while they cannot be read.
#[derive(Default)]
struct Known {
    unfinished: Vec<RecordSummary>,
    backups: Vec<Backup>,
    history_read: Option<Instant>,
}

/// A backup that has finished: its source, and its time if it was good.
type Backup = (String, Option<i64>);

pub(crate) async fn publish_regularly(config: Arc<Config>, runs: Arc<Runs>) {
    let mut known: BTreeMap<String, Known> = BTreeMap::new();
    loop {
        let mut counts = Census::default();
        for records in stores::all(&config, Cluster::short_timeout).await.into_iter().flatten() {
            let name = records.cluster().name();
            // The patrol logs what is wrong with a store.
            let is_readable = known.entry(name.into()).or_default().read(&records).await.is_ok();
            counts.store(name, is_readable);
        }
        for summary in known.values().flat_map(|known| &known.unfinished) {
            count(&mut counts, summary);
        }
        let own = Vec::from_iter(runs.all().iter().filter_map(|run| run.events.peek(backup)));
        for (source, good) in known.values().flat_map(|known| &known.backups).chain(&own) {
            counts.backup(source, *good);
        }
        for ([cluster, prefix], current) in runs.snapshots() {
            counts.snapshot(&cluster, &prefix, current);
        }
        counts.publish();
        sleep(INTERVAL).await;
    }
}

impl Known {
    async fn read(&mut self, records: &Records) -> Result<(), Error> {
        let summaries =
            |headers: Vec<RecordHeader>| headers.into_iter().filter_map(|header| RecordSummary::of(&header).ok());
        self.unfinished = summaries(records.list_unfinished().await?).collect();
        if self.history_read.is_none_or(|read| read.elapsed() >= HISTORY_INTERVAL) {
            self.backups = summaries(records.list().await?).filter_map(|summary| backup(&summary.operation)).collect();
            self.history_read = Some(Instant::now());
        }
        Ok(())
    }
}

fn count(counts: &mut Census, RecordSummary { operation, gauges, .. }: &RecordSummary) {
    let (kind, cluster) = match &operation.request {
        // A source that is gone was never looked up, so its name may be any text.
        Some(Request::Move(it)) if it.handover.is_some_and(|it| it.source_is_gone) => (OperationKind::Move, &it.target),
        Some(Request::Move(it)) => (OperationKind::Move, &it.source),
        Some(Request::Backup(it)) => (OperationKind::Backup, &it.source),
        Some(Request::Restore(it)) => (OperationKind::Restore, &it.target),
        Some(Request::Providers(it)) => (OperationKind::Providers, &it.cluster),
        None => return,
    };
    let advanced = gauges.advanced.or(operation.create_time).unwrap_or_default();
    counts.operation(kind, operation.state(), operation.progress.unwrap_or_default().phase(), advanced.seconds);
    if let Some(start) = gauges.pause_start.filter(|_| gauges.paused_clusters > 0) {
        counts.pause(kind, cluster, gauges.paused_clusters, start.seconds);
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
