//! A request id stands for one request. Answering another with the first one's result would report work that was
//! never done.

use std::collections::BTreeSet;

use ferry_api::mover::Operation;
use ferry_api::mover::operation::Request;
use ferry_graph::Code;
use tonic::Status;

use super::restores::keep_archive;
use crate::failure::Failure;
use crate::location::Location;
use crate::spec::parse::parse;
use crate::spec::shape;
use crate::spec::types::{OperationKind, Spec};

/// Refuses a request that differs from the one of the operation with its id. The clusters are the caller's to compare.
pub(crate) fn require_same(operation: &Operation, asked: &Request) -> Result<(), Status> {
    let Some(recorded) = &operation.request else { return Ok(()) };
    let mut asked = asked.clone();
    keep_archive(&mut asked, recorded);
    let first = parse(recorded)?;
    let second = parse(&asked)?;
    if first.kind() != second.kind() {
        let kind = match first.kind() {
            OperationKind::Providers => "change of providers".into(),
            kind => format!("{kind:?}").to_lowercase(),
        };
        return Err(reused(operation, &format!("it was a {kind}")));
    }
    let mut flags = shape::differences(&first, &second);
    if location(&first) != location(&second) {
        flags.push("--directory or --url");
    }
    if recipients(recorded) != recipients(&asked) {
        flags.push("--recipient");
    }
    if flags.is_empty() { Ok(()) } else { Err(reused(operation, &format!("it differs in {}", flags.join(", ")))) }
}

pub(crate) fn other_clusters(operation: &Operation) -> Status {
    reused(operation, "it was for other clusters")
}

fn reused(operation: &Operation, difference: &str) -> Status {
    let message = format!("the request id {} belongs to another request: {difference}", operation.id);
    Failure::new(Code::RequestIdReused, message, "use a new id, or none").into()
}

fn location(spec: &Spec) -> Option<&Location> {
    match spec {
        Spec::Move(_) | Spec::Providers(_) => None,
        Spec::Backup(spec) => Some(&spec.location),
        Spec::Restore(spec) => Some(&spec.location),
    }
}

fn recipients(request: &Request) -> BTreeSet<&str> {
    match request {
        Request::Backup(request) => request.recipients.iter().map(|key| key.trim()).collect(),
        Request::Move(_) | Request::Restore(_) | Request::Providers(_) => BTreeSet::new(),
    }
}
