//! Pause: stops the source's controllers, and keeps the time for which Clusters go unmanaged.

use ferry_api::mover::{ClusterPause, Outcome, Phase};
use ferry_api::operation::{now, since};
use ferry_cluster::{Cluster, Guard};
use ferry_graph::Object;
use ferry_transfer::checkpoint::Event;
use ferry_transfer::object::marks;
use ferry_transfer::{Item, SourceSnapshot};
use pbjson_types::Timestamp;

use super::lock;
use super::selection::SourceSelection;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;

/// Records that the checks have passed, and that from now on the Clusters may be paused.
pub(crate) async fn announce(
    session: &Session,
    journal: &mut Journal,
    snapshot: &SourceSnapshot,
) -> Result<(), Failure> {
    start_clock(journal, snapshot);
    session.advance(journal, Event::Checked).await
}

pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    selection: &SourceSelection<'_>,
    snapshot: &mut SourceSnapshot,
) -> Result<(), Failure> {
    start_clock(journal, snapshot);
    session.recorder.publish(journal);
    session.events.phase(Phase::Pause, selection.unpaused(snapshot).len());
    pause_selected(session, journal, selection, snapshot, Count::InPhase).await
}

/// Pauses the Clusters, then the rest, and puts the paused versions into the snapshot.
pub(crate) async fn pause_selected(
    session: &Session,
    journal: &mut Journal,
    selection: &SourceSelection<'_>,
    snapshot: &mut SourceSnapshot,
    count: Count,
) -> Result<(), Failure> {
    lock::extend(session, journal, selection, snapshot).await?;
    let client = session.client_with_all_locks(selection.source);
    let (clusters, others) = selection.unpaused(snapshot).into_iter().partition(|it| it.key().is_cluster());
    for objects in [clusters, others] {
        for paused in pause_all(session, &client, objects).await? {
            session.events.object(paused.key(), Outcome::Paused, count);
            snapshot.objects.insert(paused.key().clone(), paused);
        }
    }
    Ok(())
}

/// Returns those that are still there, paused.
pub(crate) async fn pause_all(cx: &Context, cluster: &Cluster, objects: Vec<Object>) -> Result<Vec<Object>, Failure> {
    let patch = |it: &Object| marks::pause(cx.rules(), it, &cx.id);
    let pause = |it: Object| async move { cluster.edit(&it, Guard::Yielding, patch).await };
    Ok(cluster.for_each(objects, pause).await?.into_iter().flatten().collect())
}

/// A pause that an earlier run began goes on.
fn start_clock(journal: &mut Journal, snapshot: &SourceSnapshot) {
    journal.pause_start.get_or_insert_with(now);
    journal.paused_clusters = snapshot.clusters().count() as u32;
}

/// Call it once the Clusters run again. It tells when their pause began, unless that has ended before.
pub(crate) fn stop_clock(session: &Session, journal: &mut Journal) -> Option<Timestamp> {
    let start = journal.pause_start.take()?;
    ferry_telemetry::metrics::pause_ended(session.kind, journal.paused_clusters, since(start));
    session.recorder.publish(journal);
    Some(start)
}

/// Stops the clock, and reports how long each Cluster went unmanaged.
pub(crate) fn report_durations(session: &Session, journal: &mut Journal) {
    let Some(start) = stop_clock(session, journal) else { return };
    let duration = Some(since(start).into());
    let pause = |item: &Item| ClusterPause { cluster: Some((&item.key).into()), start_time: Some(start), duration };
    journal.pauses = journal.plan.items().filter(|item| item.is_managed_cluster()).map(pause).collect();
    for pause in &journal.pauses {
        session.events.pause_ended(pause.clone());
    }
}
