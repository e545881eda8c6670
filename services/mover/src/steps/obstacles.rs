//! Which Leases other operations hold.

use std::collections::{BTreeSet, HashMap};

use ferry_api::mover::State;
use ferry_api::mover::operation::Request;
use ferry_cluster::{Lease, RecordHeader, RecordState};
use ferry_graph::{Code, Finding, Namespaces};

use crate::clusters::locked::LockedCluster;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::store::{RecordSummary, operations_in};

/// The Lease in this namespace locks the whole cluster, while its providers change.
pub(crate) const PROVIDERS_NAMESPACE: &str = "ferry-providers";

/// The blockers for the namespaces that the operation is to lock.
pub(crate) async fn to_locks(cx: &Context, journal: &Journal) -> Result<Vec<Finding>, Failure> {
    in_each(cx, |cluster| journal.locks(cluster.role).to_vec()).await
}

/// A blocker for each cluster whose providers another operation is changing.
pub(crate) async fn changing_providers(cx: &Context) -> Result<Vec<Finding>, Failure> {
    in_each(cx, |_| Vec::new()).await
}

async fn in_each(cx: &Context, namespaces: impl Fn(&LockedCluster) -> Vec<String>) -> Result<Vec<Finding>, Failure> {
    let mut findings = Vec::new();
    for cluster in &cx.clusters {
        let client = &cx.client(cluster);
        let read = |namespace: String| async move {
            match Lease::read(client, &namespace).await {
                // The check of rights reports that.
                Err(error) if error.is_forbidden() => Ok(None),
                read => read,
            }
        };
        let leases = client.for_each(namespaces(cluster).into_iter().chain([PROVIDERS_NAMESPACE.into()]), read).await?;
        findings.extend(among(cx, cluster, &Vec::from_iter(leases.into_iter().flatten())).await?);
    }
    Ok(findings)
}

/// The same for some namespaces, whatever they hold.
pub(crate) async fn in_namespaces(cx: &Context, namespaces: &Namespaces) -> Result<Vec<Finding>, Failure> {
    let mut findings = Vec::new();
    for cluster in &cx.clusters {
        let leases = Lease::list(&cx.client(cluster), namespaces).await?;
        findings.extend(among(cx, cluster, &leases).await?);
    }
    Ok(findings)
}

/// A blocker for each Lease that may not be taken. Another operation's may, once its record says that it is finished.
pub(crate) async fn among(cx: &Context, cluster: &LockedCluster, leases: &[Lease]) -> Result<Vec<Finding>, Failure> {
    let mut states = HashMap::new();
    let mut findings = Vec::new();
    for lease in leases {
        let operation = lease.operation();
        if operation == cx.id {
            continue;
        }
        let (record_cluster, record_namespace) = lease.record();
        if !states.contains_key(operation) {
            states.insert(operation, record_of(cx, operation, record_namespace).await?.map(|it| it.standing()));
        }
        let remedy = match states[operation] {
            Some(RecordState::Finished) => continue,
            Some(_) => format!("wait for it, or run `ferry operations resume {operation}` or `cancel`"),
            None => {
                "resume or cancel it with access to that cluster; if its record is gone, see docs/runbook.md".into()
            }
        };
        let locked = match lease.namespace() {
            PROVIDERS_NAMESPACE => format!("the providers of {} are being changed", cluster.name()),
            namespace => format!("the namespace {namespace} on {} is locked", cluster.name()),
        };
        let message =
            format!("{locked} by the operation {operation}, recorded in {record_namespace} on {record_cluster}");
        findings.push(Finding::blocker(Code::NamespaceLocked, message, remedy));
    }
    Ok(findings)
}

/// The namespaces that a drill has locked. It waits for a person, perhaps for days.
pub(crate) async fn of_held_restores(cx: &Context, cluster: &LockedCluster) -> Result<BTreeSet<String>, Failure> {
    let mut namespaces = BTreeSet::new();
    for lease in Lease::list(&cx.client(cluster), &Namespaces::All).await? {
        let header = record_of(cx, lease.operation(), lease.record().1).await?;
        let operation = header.and_then(|it| RecordSummary::of(&it).ok()).map(|it| it.operation).unwrap_or_default();
        if operation.state() == State::Held && matches!(operation.request, Some(Request::Restore(_))) {
            namespaces.insert(lease.namespace().into());
        }
    }
    Ok(namespaces)
}

/// `None` if no cluster that this mover can read has the record.
async fn record_of(cx: &Context, operation: &str, namespace: &str) -> Result<Option<RecordHeader>, Failure> {
    let mut clusters = Vec::from_iter(cx.config.registry.home().cloned());
    clusters.extend(cx.clusters.iter().map(|cluster| cluster.unfenced.clone()));
    for cluster in clusters {
        match operations_in(cluster.cancel_on(&cx.interrupt), namespace).get(operation).await {
            Ok(Some(header)) => return Ok(Some(header)),
            Err(error) if !error.is_forbidden() => return Err(error.into()),
            _ => {}
        }
    }
    Ok(None)
}
