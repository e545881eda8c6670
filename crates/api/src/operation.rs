//! What the operations of all services have in common: their ids, their times and their order.

use std::time::{Duration, SystemTime};

use pbjson_types::Timestamp;
use tonic::{Code, Status};
use uuid::Uuid;

use crate::mover::operation::Request;
use crate::mover::{Operation, OperationKind};
use crate::status::{error, invalid};

/// How long a finished operation is kept.
pub const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

/// `ListOperations` answers with one such entry of metadata for each cluster whose records it could not read.
pub const WARNING_METADATA: &str = "ferry-warning-bin";

/// An id in the one spelling that records use.
pub fn parse_id(field: &str, text: &str) -> Result<String, Status> {
    Uuid::parse_str(text.trim()).map(|id| id.to_string()).map_err(|_| invalid(field, "it is not a UUID"))
}

/// The present.
pub fn now() -> Timestamp {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Timestamp { seconds: since.as_secs() as i64, nanos: since.subsec_nanos() as i32 }
}

/// The time since a moment, which may be by another machine's clock. It is never negative.
pub fn since(moment: Timestamp) -> Duration {
    let after_epoch = Duration::new(moment.seconds.max(0) as u64, moment.nanos.max(0) as u32);
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(after_epoch)
}

/// An operation's position in a list, for [`crate::page`].
pub fn newest_first(created: Option<Timestamp>, id: &str) -> String {
    let created = created.unwrap_or_default();
    format!("{:020} {:010} {id}", i64::MAX - created.seconds.max(0), i32::MAX - created.nanos.max(0))
}

/// The error for an id that no record has.
pub fn not_found(id: &str) -> Status {
    let message = format!("there is no operation {id}; check the id, the cluster and the state namespace");
    error(Code::NotFound, ferry_graph::Code::OperationNotFound.as_str(), message, &[("operation", id)])
}

impl Operation {
    /// What it does, by its request.
    pub fn kind(&self) -> OperationKind {
        match &self.request {
            Some(Request::Move(_)) => OperationKind::Move,
            Some(Request::Backup(backup)) if backup.snapshot => OperationKind::Snapshot,
            Some(Request::Backup(_)) => OperationKind::Backup,
            Some(Request::Restore(restore)) if restore.recovery.is_some() => OperationKind::Recovery,
            Some(Request::Restore(_)) => OperationKind::Restore,
            Some(Request::Providers(_)) => OperationKind::Providers,
            None => OperationKind::Unspecified,
        }
    }

    /// The registered names of its source and its target. Each is empty if there is none.
    pub fn cluster_names(&self) -> [&str; 2] {
        match &self.request {
            Some(Request::Move(request)) => [&request.source, &request.target],
            Some(Request::Backup(request)) => [&request.source, ""],
            Some(Request::Restore(request)) => ["", &request.target],
            Some(Request::Providers(change)) => [&change.source, &change.cluster],
            None => ["", ""],
        }
    }
}
