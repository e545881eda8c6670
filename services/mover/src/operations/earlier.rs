//! The unfinished operations that a new request meets.

use std::collections::BTreeSet;

use ferry_api::is_dns_label;
use ferry_cluster::{Decision, Error, Lease, Records};
use ferry_graph::{Code, Finding, Namespaces};
use ferry_server::Caller;
use tonic::Status;

use super::endpoints::Endpoints;
use super::stores::Stored;
use super::takeover::first_leases;
use crate::backups::open::OpenBackup;
use crate::config::Config;
use crate::record::journal::IdempotencyKey;
use crate::record::store::{Record, RecordSummary, operations_in};
use crate::spec::parse::parse;
use crate::spec::shape;
use crate::spec::types::{OperationKind, Spec};

/// What an unfinished operation is to a request.
pub(crate) enum Relation {
    /// The request repeats it, and so finishes it.
    Same,
    /// It can only end in an undo, or is a backup that holds some of the namespaces. The request waits for that undo.
    InTheWay,
    /// It is at work on the same objects, with options that the request would change.
    Conflict(Finding),
}

/// The key of a request. A restore has no `backup` before its archive is chosen.
pub(crate) fn key_of(spec: &Spec, endpoints: &Endpoints, backup: Option<&OpenBackup>) -> IdempotencyKey {
    let scope = spec.scope();
    let adaptation = spec.adaptation();
    let chosen = match (backup, &scope.namespaces) {
        (Some(backup), _) => backup.archive.home_namespaces(),
        (None, Namespaces::Only(names)) => names.iter().cloned().collect(),
        (None, Namespaces::All) => Vec::new(),
    };
    // A clone needs its source only for its checks, and can be finished without it.
    let source = endpoints.source.as_ref().filter(|_| spec.kind() != OperationKind::Providers);
    IdempotencyKey {
        source: source.map(|source| source.identity.clone()),
        target: endpoints.target.as_ref().map(|target| target.identity.clone()),
        namespaces: scope.namespaces.clone(),
        backup: backup.map(|backup| backup.archive.fingerprint()),
        clusters: scope.choice.names.clone(),
        selector: scope.choice.selector.as_ref().map(ToString::to_string),
        renaming: adaptation.renaming_of(chosen),
        edits: adaptation.edits_digest(),
    }
}

/// Whether an operation is about the same objects as a request, and takes them to the same place.
fn has_same_subject(spec: &Spec, asked: &IdempotencyKey, recorded: &IdempotencyKey) -> bool {
    let has_same_origin = match spec.kind() {
        OperationKind::Move => recorded.source.is_some() && (spec.source_is_gone() || recorded.source == asked.source),
        // The same backup may be restored to two namespaces, as in a drill beside the real one.
        OperationKind::Restore if asked.backup.is_some() => {
            recorded.backup == asked.backup && recorded.renaming == asked.renaming
        }
        OperationKind::Restore => recorded.backup.is_some(),
        // A backup is not finished but made anew, so that it is a recent one.
        OperationKind::Backup => false,
        // Only a change of providers and a recovery know their target by this identity.
        OperationKind::Providers => recorded.backup.is_none(),
    };
    has_same_origin
        && recorded.target == asked.target
        && recorded.namespaces == asked.namespaces
        && recorded.clusters == asked.clusters
        && recorded.selector == asked.selector
}

/// Backups that hold some of the request's namespaces, then operations on the same objects.
pub(crate) async fn find(
    config: &Config,
    caller: &Caller,
    spec: &Spec,
    endpoints: &Endpoints,
    key: &IdempotencyKey,
) -> Result<Vec<(Stored, Relation)>, Status> {
    if !spec.is_recorded() {
        return Ok(Vec::new());
    }
    let is_backup_here =
        |it: &IdempotencyKey| it.target.is_none() && it.source == key.source && it.namespaces.overlaps(&key.namespaces);
    let mut found: Vec<(Stored, Relation)> = Vec::new();
    for records in stores(config, caller, endpoints, key).await? {
        let headers = match records.list_unfinished().await {
            // The check of rights names what is missing.
            Err(error) if error.is_forbidden() => Vec::new(),
            headers => headers?,
        };
        for summary in headers.iter().filter_map(|header| RecordSummary::of(header).ok()) {
            let id = &summary.operation.id;
            let is_new = found.iter().all(|(other, _)| other.record.operation.id != *id);
            let is_backup = is_backup_here(&summary.key);
            if is_new
                && (is_backup || has_same_subject(spec, key, &summary.key))
                && let Some(stored) = Stored::load_if_allowed(&records, id).await?
            {
                let relation = if is_backup { Relation::InTheWay } else { relation(spec, endpoints, &stored).await? };
                found.push((stored, relation));
            }
        }
    }
    // Of two runs of one command, the one that got the locks has come further.
    let order = |(stored, _): &(Stored, Relation)| {
        (stored.record.journal.key.target.is_some(), std::cmp::Reverse(stored.record.operation.sequence))
    };
    found.sort_by_key(order);
    Ok(found)
}

/// The first run may have had another state namespace, and its Leases say which. But a tenant can write a Lease and a
/// record of its own, and a mover that checks rights must not carry that plan out.
async fn stores(
    config: &Config,
    caller: &Caller,
    endpoints: &Endpoints,
    key: &IdempotencyKey,
) -> Result<Vec<Records>, Error> {
    let own = Vec::from_iter(endpoints.clusters().iter().map(|cluster| cluster.unfenced.clone()));
    let mut namespaces = BTreeSet::from([config.state_namespace.clone()]);
    if !caller.is_authenticated() {
        for cluster in &own {
            let leases = Lease::list(cluster, &key.namespaces).await?;
            namespaces.extend(leases.iter().map(|lease| lease.record().1.to_owned()).filter(|it| is_dns_label(it)));
        }
    }
    let clusters = config.registry.home().map_or(own, |home| vec![home.clone()]);
    Ok(clusters.iter().flat_map(|cluster| namespaces.iter().map(|it| operations_in(cluster.clone(), it))).collect())
}

async fn relation(spec: &Spec, endpoints: &Endpoints, stored: &Stored) -> Result<Relation, Status> {
    if is_doomed(stored, endpoints).await? {
        return Ok(Relation::InTheWay);
    }
    let operation = &stored.record.operation;
    let recorded = operation.request.as_ref().ok_or_else(|| stored.header.unreadable("it holds no request"))?;
    let flags = shape::differences(&parse(recorded)?, spec);
    if flags.is_empty() {
        return Ok(if is_best_begun_again(spec, stored) { Relation::InTheWay } else { Relation::Same });
    }
    let id = &operation.id;
    let message =
        format!("the unfinished operation {id} has these objects, and began with a different {}", flags.join(", "));
    let remedy = format!("give it the same options, or run `ferry operations resume {id}` or `cancel`");
    Ok(Relation::Conflict(Finding::blocker(Code::NamespaceLocked, message, remedy)))
}

/// A change of providers that has saved nothing has nothing to go on with. One whose providers did not come to serve
/// is repeated with mended variables or images, which its saved objects would ignore.
fn is_best_begun_again(spec: &Spec, stored: &Stored) -> bool {
    let Record { operation, journal } = &stored.record;
    let did_not_serve = operation.failure.as_ref().is_some_and(|it| it.reason == Code::ProviderNotServing.as_str());
    spec.kind() == OperationKind::Providers && (journal.saved.is_none() || did_not_serve)
}

/// Whether the operation can only end in an undo, or short of its last wave.
async fn is_doomed(stored: &Stored, endpoints: &Endpoints) -> Result<bool, Error> {
    let Record { operation, journal } = &stored.record;
    let leases = first_leases(endpoints, journal, &operation.id).await?;
    let is_decided = |decision| leases.iter().any(|lease| lease.decision() == Some(decision));
    let is_cancelled = stored.header.cancel_requested();
    Ok(if journal.checkpoint.is_committed() || is_decided(Decision::Committed) {
        is_cancelled && journal.waves.has_next()
    } else {
        is_cancelled || journal.checkpoint.is_aborted() || is_decided(Decision::Aborted)
    })
}
