//! What an operation was asked to do.

use ferry_api::{
    discovery::Selection,
    mover::{BackupLocation, Operation, OperationKind, backup_location::Place, operation::Request},
};

use super::provider_changes;

/// What an operation was asked to do, such as "move namespace fleet from old to new".
pub fn purpose(operation: &Operation) -> String {
    purpose_between(operation, operation.cluster_names())
}

/// The same, with these names for its source and its target.
pub fn purpose_between(operation: &Operation, [source, target]: [&str; 2]) -> String {
    let Some(request) = &operation.request else { return "unknown".to_owned() };
    let to_target = if target.is_empty() { String::new() } else { format!(" to {target}") };
    let scope = scope(request);
    let purpose = match (request, operation.kind()) {
        (Request::Move(_), _) => format!("move {scope} from {source}{to_target}"),
        (Request::Backup(request), OperationKind::Snapshot) => {
            format!("take a snapshot of {scope} from {source} to {}", place(&request.location))
        }
        (Request::Backup(request), _) => format!("back up {scope} from {source} to {}", place(&request.location)),
        (Request::Restore(_), OperationKind::Recovery) => format!("recover {scope}{to_target}"),
        (Request::Restore(_), _) => format!("restore {scope}{to_target}"),
        (Request::Providers(change), _) => provider_changes::purpose(change, source, target),
    };
    if is_dry_run(request) { purpose + " (dry run)" } else { purpose }
}

/// Where a request takes its objects from: namespaces or a directory.
pub fn scope(request: &Request) -> String {
    match request {
        Request::Move(request) => namespaces(&request.selection),
        Request::Backup(request) => namespaces(&request.selection),
        Request::Restore(request) => place(&request.location).to_owned(),
        Request::Providers(change) => change.cluster.clone(),
    }
}

pub fn is_dry_run(request: &Request) -> bool {
    match request {
        Request::Move(request) => request.validate_only,
        Request::Backup(request) => request.validate_only,
        Request::Restore(request) => request.validate_only,
        Request::Providers(change) => change.run.as_ref().is_some_and(|run| run.validate_only),
    }
}

fn namespaces(selection: &Option<Selection>) -> String {
    let Selection { namespaces, clusters, selector, .. } = selection.clone().unwrap_or_default();
    let place = match &namespaces[..] {
        [] => "all namespaces".to_owned(),
        [one] => format!("namespace {one}"),
        several => format!("namespaces {}", several.join(", ")),
    };
    let chosen: Vec<String> = clusters.into_iter().chain(Some(selector).filter(|it| !it.is_empty())).collect();
    if chosen.is_empty() { place } else { format!("{place} (only {})", chosen.join(", ")) }
}

fn place(location: &Option<BackupLocation>) -> &str {
    match location.as_ref().and_then(|location| location.place.as_ref()) {
        Some(Place::Directory(place) | Place::Url(place)) => place,
        None => "a backup",
    }
}
