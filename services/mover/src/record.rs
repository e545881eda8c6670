//! An operation as it is stored in Kubernetes.

use std::sync::{Mutex, MutexGuard};

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, State};
use ferry_cluster::{Cluster, Error, Head, Records, Revision, Standing};
use pbjson_types::Timestamp;
use serde::{Deserialize, Serialize};

use crate::journal::{Command, Journal};

const FORMAT: u32 = 1;

/// The part that lists and heartbeats handle.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub command: Command,
    /// Without findings and waves, and without the lists in its summary.
    pub operation: Operation,
    #[serde(default)]
    pub vitals: Vitals,
}

/// The fields of the journal that the gauges need, where a list finds them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Vitals {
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
    for head in operations_in(home, namespace).list_unfinished().await? {
        let operation = Brief::of(&head)?.operation;
        let used = match &operation.request {
            Some(Request::Move(request)) => vec![&request.source, &request.target],
            Some(Request::Backup(request)) => vec![&request.source],
            Some(Request::Restore(request)) => vec![&request.target],
            None => Vec::new(),
        };
        if used.iter().any(|name| names.contains(&name.as_str())) {
            ids.push(operation.id);
        }
    }
    Ok(ids)
}

pub(crate) fn abridged(mut operation: Operation) -> Operation {
    (operation.findings, operation.waves) = Default::default();
    if let Some(summary) = &mut operation.summary {
        (summary.uids, summary.leftovers, summary.not_ready, summary.pauses) = Default::default();
    }
    operation
}

impl Brief {
    pub fn new(journal: &Journal, operation: Operation) -> Self {
        let &Journal { advanced, pause_start, paused_clusters, .. } = journal;
        let vitals = Vitals { advanced, pause_start, paused_clusters };
        Self { command: journal.command.clone(), operation: abridged(operation), vitals }
    }

    pub fn of(head: &Head) -> Result<Self, Error> {
        match head.format() {
            Some(FORMAT) => serde_json::from_str(head.summary()).map_err(|error| head.unreadable(error)),
            _ => Err(head.unreadable(format!("it is not in format {FORMAT}; use the release of Ferry that wrote it"))),
        }
    }
}

impl Record {
    /// Reads a record, and the head that goes with it. `None` if there is none.
    pub async fn load(records: &Records, id: &str) -> Result<Option<(Head, Self)>, Error> {
        let mut previous: Option<Head> = None;
        while let Some(head) = records.get(id).await? {
            let latest = Brief::of(&head)?.operation;
            if let Some(body) = records.body(&head).await? {
                let mut record: Self = serde_json::from_slice(&body).map_err(|error| head.unreadable(error))?;
                // Heartbeats keep the progress in the head alone.
                let Operation { findings, summary, waves, .. } = record.operation;
                record.operation = Operation { findings, summary, waves, ..latest };
                return Ok(Some((head, record)));
            }
            if previous.is_some_and(|previous| previous.heartbeat() == head.heartbeat()) {
                return Err(head.unreadable("one of its parts is missing"));
            }
            previous = Some(head);
        }
        Ok(None)
    }
}

/// One run's hold on its operation's record.
pub(crate) struct Recorder {
    pub records: Records,
    /// Names this run in the record and in the Leases.
    pub holder: String,
    /// `None` until the record exists.
    head: Mutex<Option<Head>>,
}

impl Recorder {
    pub fn new(records: Records) -> Self {
        Self { records, holder: uuid::Uuid::new_v4().to_string(), head: Mutex::default() }
    }

    /// Takes a record whose holder is dead or has released it.
    pub async fn take(&self, head: &Head) -> Result<(), Error> {
        let taken = self.records.take(head, &self.holder).await?;
        *self.head() = Some(taken);
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.head().is_some()
    }

    pub fn cancel_requested(&self) -> bool {
        self.head().as_ref().is_some_and(Head::cancel_requested)
    }

    /// Writes the whole record, and creates it if need be.
    pub async fn save(&self, through: Cluster, record: &Record, standing: Standing) -> Result<(), Error> {
        let body = serde_json::to_vec(record).expect("a record has only text keys");
        self.write(through, Brief::new(&record.journal, record.operation.clone()), Some(&body), standing).await
    }

    /// Shows that the holder is alive, publishes its progress, and learns of a request to cancel.
    pub async fn beat(&self, through: Cluster, brief: Brief) -> Result<(), Error> {
        self.write(through, brief, None, Standing::Held).await
    }

    async fn write(
        &self,
        through: Cluster,
        brief: Brief,
        body: Option<&[u8]>,
        standing: Standing,
    ) -> Result<(), Error> {
        let (records, id) = (self.records.through(through), brief.operation.id.clone());
        let summary = serde_json::to_string(&brief).expect("a record has only text keys");
        let revision = Revision { format: FORMAT, summary: &summary, body, standing };
        let head = self.head().clone();
        let written = match head {
            Some(head) => records.update(&head, &self.holder, revision).await?,
            None => records.create(&id, &self.holder, revision).await?,
        };
        if written.holder() != self.holder {
            return Err(Error::LockLost);
        }
        *self.head() = Some(written);
        Ok(())
    }

    fn head(&self) -> MutexGuard<'_, Option<Head>> {
        self.head.lock().expect("no code panics while it holds the head")
    }
}

/// Whether an operation in this state will never change again.
pub(crate) fn is_finished(state: State) -> bool {
    matches!(state, State::Succeeded | State::Failed | State::Cancelled)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use serde_json::Value;

    use super::*;
    use crate::journal::Point;
    use crate::object::merge::unmet;

    /// A move that was cut off while it deleted. Never write this file again.
    const FORMAT_1: &str = include_str!("../tests/fixtures/record-format-1.json");

    #[test]
    fn a_record_in_format_1_opens_whole() {
        let config_map: Value = serde_json::from_str(FORMAT_1).unwrap();
        let compressed = base64::prelude::BASE64_STANDARD.decode(config_map["binaryData"]["body"].as_str().unwrap());
        let body: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&compressed.unwrap()[..])).unwrap();
        let summary: Value = serde_json::from_str(config_map["data"]["summary"].as_str().unwrap()).unwrap();

        let record: Record = serde_json::from_value(body.clone()).unwrap();
        let brief: Brief = serde_json::from_value(summary.clone()).unwrap();
        assert_eq!((record.journal.point, record.journal.plan.items().count()), (Point::Committed, 15));
        assert_eq!(unmet(&body, &serde_json::to_value(record).unwrap()), [""; 0]);
        assert_eq!(unmet(&summary, &serde_json::to_value(brief).unwrap()), [""; 0]);
    }
}
