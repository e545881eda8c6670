//! Reads and writes operation records.

use std::time::Duration;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, RestoreRequest, State};
use ferry_cluster::{Cluster, Error, RecordHeader, RecordState, Records, Revision};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::journal::{IdempotencyKey, Journal};

const FORMAT: u32 = 1;
/// A change of providers and a restore that compares have the same layout. Their own number makes a release that knows
/// neither pass over them, where it would unpause every Cluster.
const GUARDED_FORMAT: u32 = 2;

/// The part that lists and heartbeats handle.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RecordSummary {
    #[serde(rename = "command")]
    pub key: IdempotencyKey,
    /// Without findings and waves, and without the lists in its summary.
    pub operation: Operation,
    #[serde(default, rename = "vitals")]
    pub gauges: Gauges,
}

/// The fields of the journal that the gauges need, where a list finds them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gauges {
    pub advanced: Option<Timestamp>,
    pub pause_start: Option<Timestamp>,
    pub paused_clusters: u32,
}

/// The whole record.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub operation: Operation,
    pub journal: Journal,
}

/// The operation records in a cluster's state namespace.
pub(crate) fn operations_in(cluster: Cluster, namespace: &str) -> Records {
    Records::new(cluster, namespace, "operation")
}

/// The ids of the unfinished operations in a state namespace that call their source or target by one of these names.
pub async fn unfinished_on(home: Cluster, namespace: &str, names: &[&str]) -> Result<Vec<String>, Error> {
    let mut ids = Vec::new();
    for header in operations_in(home, namespace).list_unfinished().await? {
        let operation = RecordSummary::of(&header)?.operation;
        let used = match &operation.request {
            Some(Request::Move(request)) => vec![&request.source, &request.target],
            Some(Request::Backup(request)) => vec![&request.source],
            Some(Request::Restore(request)) => vec![&request.target],
            Some(Request::Providers(change)) => vec![&change.cluster],
            None => Vec::new(),
        };
        if used.iter().any(|name| names.contains(&name.as_str())) {
            ids.push(operation.id);
        }
    }
    Ok(ids)
}

pub(crate) fn abridged(mut operation: Operation) -> Operation {
    operation.findings.clear();
    operation.waves.clear();
    if let Some(summary) = &mut operation.summary {
        summary.uids.clear();
        summary.leftovers.clear();
        summary.not_ready.clear();
        summary.pauses.clear();
    }
    operation
}

impl RecordSummary {
    /// Adds to an operation what only its record shows.
    pub fn show(&self, header: &RecordHeader, lease: Duration, operation: Operation) -> Operation {
        let is_running = operation.state() == State::Running;
        let is_pausing = self.gauges.pause_start.is_some() && !is_finished(operation.state());
        Operation {
            mover_is_dead: is_running && header.silence() > 2 * lease,
            paused_clusters: if is_pausing { self.gauges.paused_clusters } else { 0 },
            ..operation
        }
    }

    pub fn of(header: &RecordHeader) -> Result<Self, Error> {
        match header.format() {
            Some(FORMAT | GUARDED_FORMAT) => {
                serde_json::from_str(header.summary()).map_err(|error| header.unreadable(error))
            }
            _ => Err(header.unreadable("its format is unknown; use the release of Ferry that wrote it")),
        }
    }
}

impl Record {
    /// Reads a record, and the header that goes with it. `None` if there is none.
    pub async fn load(records: &Records, id: &str) -> Result<Option<(RecordHeader, Self)>, Error> {
        let mut previous: Option<RecordHeader> = None;
        while let Some(header) = records.get(id).await? {
            let latest = RecordSummary::of(&header)?.operation;
            if let Some(body) = records.body(&header).await? {
                let mut record: Self = serde_json::from_slice(&body).map_err(|error| header.unreadable(error))?;
                // Heartbeats keep the progress in the header alone.
                let Operation { findings, summary, waves, .. } = record.operation;
                record.operation = Operation { findings, summary, waves, ..latest };
                return Ok(Some((header, record)));
            }
            if previous.is_some_and(|previous| previous.heartbeat() == header.heartbeat()) {
                return Err(header.unreadable("one of its parts is missing"));
            }
            previous = Some(header);
        }
        Ok(None)
    }
}

/// One run's hold on its operation's record.
pub(crate) struct Recorder {
    pub records: Records,
    /// Names this run in the record and in the Leases.
    pub holder: String,
    key: IdempotencyKey,
    /// What the heartbeat repeats of the journal, which it does not see.
    gauges: watch::Sender<Gauges>,
    /// `None` until the record exists.
    header: watch::Sender<Option<RecordHeader>>,
}

impl Recorder {
    pub fn new(records: Records, journal: &Journal) -> Self {
        let holder = uuid::Uuid::new_v4().to_string();
        let recorder =
            Self { records, holder, key: journal.key.clone(), gauges: Default::default(), header: Default::default() };
        recorder.publish(journal);
        recorder
    }

    /// Takes a record whose holder is dead or has released it.
    pub async fn take(&self, header: &RecordHeader) -> Result<(), Error> {
        let taken = self.records.take(header, &self.holder).await?;
        self.header.send_replace(Some(taken));
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.header.borrow().is_some()
    }

    pub fn cancel_requested(&self) -> bool {
        self.header.borrow().as_ref().is_some_and(RecordHeader::cancel_requested)
    }

    /// Lets the next heartbeat show the journal's gauges.
    pub fn publish(&self, journal: &Journal) {
        let &Journal { advanced, pause_start, paused_clusters, .. } = journal;
        self.gauges.send_replace(Gauges { advanced, pause_start, paused_clusters });
    }

    /// Writes the whole record, and creates it if need be.
    pub async fn save(&self, through: Cluster, record: &Record, state: RecordState) -> Result<(), Error> {
        self.publish(&record.journal);
        let body = serde_json::to_vec(record).expect("a record has only text keys");
        self.write(through, record.operation.clone(), Some(&body), state).await
    }

    /// Shows that the holder is alive, publishes its progress, and learns of a request to cancel.
    pub async fn beat(&self, through: Cluster, operation: Operation) -> Result<(), Error> {
        self.write(through, operation, None, RecordState::Held).await
    }

    async fn write(
        &self,
        through: Cluster,
        operation: Operation,
        body: Option<&[u8]>,
        standing: RecordState,
    ) -> Result<(), Error> {
        let records = self.records.through(through);
        let summary =
            RecordSummary { key: self.key.clone(), operation: abridged(operation), gauges: *self.gauges.borrow() };
        let text = serde_json::to_string(&summary).expect("a record has only text keys");
        let format = match &summary.operation.request {
            Some(Request::Providers(_) | Request::Restore(RestoreRequest { compare: true, .. })) => GUARDED_FORMAT,
            _ => FORMAT,
        };
        let revision = Revision { format, summary: &text, body, standing };
        let header = self.header.borrow().clone();
        let written = match header {
            Some(header) => records.update(&header, &self.holder, revision).await?,
            None => records.create(&summary.operation.id, &self.holder, revision).await?,
        };
        if written.holder() != self.holder {
            return Err(Error::LockLost);
        }
        self.header.send_replace(Some(written));
        Ok(())
    }
}

/// Whether an operation in this state will never change again.
pub(crate) fn is_finished(state: State) -> bool {
    matches!(state, State::Succeeded | State::Failed | State::Cancelled)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use base64::Engine;
    use ferry_transfer::checkpoint::Checkpoint;
    use ferry_transfer::object::merge::unmet;
    use serde_json::Value;

    use super::*;
    use crate::record::objects;

    /// Asserts that nothing is lost when the record is read and written again.
    fn open_whole(path: &Path) -> Record {
        let config_map: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let compressed = base64::prelude::BASE64_STANDARD.decode(config_map["binaryData"]["body"].as_str().unwrap());
        let body: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&compressed.unwrap()[..])).unwrap();
        let summary: Value = serde_json::from_str(config_map["data"]["summary"].as_str().unwrap()).unwrap();

        let record: Record = serde_json::from_value(body.clone()).unwrap();
        let read: RecordSummary = serde_json::from_value(summary.clone()).unwrap();
        assert_eq!(unmet(&body, &serde_json::to_value(&record).unwrap()), [""; 0], "{path:?}");
        assert_eq!(unmet(&summary, &serde_json::to_value(read).unwrap()), [""; 0], "{path:?}");
        record
    }

    #[test]
    fn the_objects_of_waves_that_an_earlier_release_finished_are_unknown() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/records");
        let count = |record: &Record| objects::of_record(record).map(|objects| objects.iter().count());
        assert_eq!(count(&open_whole(&fixtures.join("second-wave.json"))), None);

        // Within its first wave, the plan has them all.
        let mut record = open_whole(&fixtures.join("committed.json"));
        assert_eq!(count(&record), Some(record.journal.plan.items().count()));
        record.operation.set_state(State::Succeeded);
        record.journal = record.journal.closed(None);
        assert_eq!(count(&record), None);
    }

    /// A released mover wrote the fixtures. Never write them again.
    #[test]
    fn a_record_in_format_1_opens_whole_at_every_checkpoint() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let journal = open_whole(&fixtures.join("record-format-1.json")).journal;
        assert_eq!((journal.checkpoint, journal.plan.items().count()), (Checkpoint::Committed, 15));

        let files = fixtures.join("records").read_dir().unwrap();
        let found = Vec::from_iter(files.map(|file| open_whole(&file.unwrap().path()).journal.checkpoint));
        use Checkpoint::*;
        for checkpoint in [Checking, Preparing, Prepared, Committed, Unpausing, Done, Undoing, Undone] {
            assert!(found.contains(&checkpoint), "{checkpoint:?}");
        }
    }
}
