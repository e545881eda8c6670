//! Lock: takes and releases the Leases.

use ferry_api::mover::Phase;
use ferry_cluster::{Error, Lease};
use ferry_graph::{Code, Finding};
use ferry_transfer::SourceSnapshot;

use super::obstacles;
use super::selection::SourceSelection;
use crate::clusters::locked::{LockedCluster, Role};
use crate::clusters::namespaces;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

pub(crate) async fn run(session: &Session, journal: &Journal) -> Result<(), Failure> {
    session.events.phase(Phase::Lock, 0);
    acquire(session, journal).await?;
    // A change of providers takes its Lease and then looks for those of others. So one of the two sees the other.
    session.report(obstacles::changing_providers(session).await?)
}

/// Records the namespaces and kinds that a snapshot touches and earlier ones did not, and then locks them.
pub(crate) async fn extend(
    session: &Session,
    journal: &mut Journal,
    selection: &SourceSelection<'_>,
    snapshot: &SourceSnapshot,
) -> Result<(), Failure> {
    if !selection.note_in(session, journal, snapshot) {
        return Ok(());
    }
    session.save(journal).await?;
    acquire(session, journal).await
}

/// Takes every Lease that the journal names and that this run does not hold yet.
///
/// The first of each cluster goes first, in an order that all movers share. So of two operations that want the same
/// namespaces, one gets them all.
pub(crate) async fn acquire(session: &Session, journal: &Journal) -> Result<(), Failure> {
    let mut clusters = session.clusters.clone();
    clusters.sort_by(|a, b| a.identity.cmp(&b.identity));
    let mut took_any = false;
    for how_many in [1, usize::MAX] {
        for cluster in &clusters {
            let locks = journal.locks(cluster.role);
            let missing = cluster.unheld(&locks[..locks.len().min(how_many)]);
            took_any |= !missing.is_empty();
            take(session, journal, cluster, missing).await?;
        }
    }
    // A process that slept through a takeover must learn of it before it writes under new Leases.
    if took_any { Ok(session.beat().await?) } else { Ok(()) }
}

async fn take(
    session: &Session,
    journal: &Journal,
    cluster: &LockedCluster,
    wanted: Vec<String>,
) -> Result<(), Failure> {
    let client = &cluster.unfenced.cancel_on(&session.interrupt);
    let holder = &session.lease_holder();
    let create = |namespace: String| async move {
        let metadata = journal.new_namespaces.get(&namespace).filter(|_| cluster.role == Role::Target);
        client.ensure_namespace_as(&namespace, &namespaces::body(&namespace, metadata)).await?;
        Lease::create(client, &namespace, holder).await
    };
    let leases = client.for_each(wanted, create).await?;
    session.report(obstacles::among(session, cluster, &leases).await?)?;
    hold(session, cluster, journal.locks(cluster.role), leases).await
}

/// Takes up the Leases that earlier runs of this operation left on one cluster, and no others.
pub(crate) async fn reclaim(session: &Session, journal: &Journal, cluster: &LockedCluster) -> Result<(), Failure> {
    let locks = journal.locks(cluster.role);
    let client = &cluster.unfenced.cancel_on(&session.shutdown);
    let read = |namespace: String| async move { Lease::read(client, &namespace).await };
    let found = client.for_each(cluster.unheld(locks), read).await?;
    let own = found.into_iter().flatten().filter(|lease| lease.operation() == session.id).collect();
    hold(session, cluster, locks, own).await
}

async fn hold(session: &Session, cluster: &LockedCluster, locks: &[String], leases: Vec<Lease>) -> Result<(), Failure> {
    if leases.is_empty() {
        return Ok(());
    }
    let holder = &session.lease_holder();
    if !leases.iter().all(|lease| lease.is_held_by(holder)) {
        // The Leases were read before this proof that the record is ours, so their holder is an earlier run.
        session.beat().await?;
    }
    let client = &cluster.unfenced.cancel_on(&session.shutdown);
    let take = |lease: Lease| async move {
        let held = if lease.is_held_by(holder) { lease } else { lease.take(client, holder).await? };
        cluster.hold(held, locks);
        Ok::<_, Error>(())
    };
    client.for_each(leases, take).await?;
    // That opens the fence now, rather than at the next heartbeat, which will also try again if this fails.
    match cluster.renew(holder, session.config.validity()).await {
        Err(Error::LockLost) => Err(Error::LockLost.into()),
        _ => Ok(()),
    }
}

/// With `may_leave`, a Lease that its cluster will not delete is only warned of.
pub(crate) async fn release(session: &Session, journal: &Journal, may_leave: bool) -> Result<(), Failure> {
    // The next wave would take the decision in a Lease that is left for its own.
    let may_leave = may_leave && !journal.waves.has_next();
    for cluster in &session.clusters {
        reclaim(session, journal, cluster).await?;
        match cluster.release(&cluster.unfenced.cancel_on(&session.shutdown), &session.lease_holder()).await {
            Err(error @ Error::Refused(_)) if may_leave => {
                session.events.finding(Finding::warning(Code::LeaseLeft, error.to_string(), "delete it by hand"));
            }
            released => released?,
        }
    }
    Ok(())
}
