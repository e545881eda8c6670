//! Unpause, which the API calls Resume: lifts Ferry's pauses, so that each Cluster runs on exactly one side.

use std::collections::HashSet;

use ferry_api::mover::{Outcome, Phase};
use ferry_cluster::{Cluster, Guard};
use ferry_graph::{Code, Fate, Finding, Key, Object};
use ferry_transfer::Item;
use ferry_transfer::object::marks;

use super::pause::pause_all;
use super::verify::TargetVerified;
use crate::clusters::list::Lists;
use crate::clusters::locked::{LockedCluster, Role, Source, Target};
use crate::clusters::read::read;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;

/// Unpauses the target of a move, except for the Clusters that run on the source. Returns the blockers for those.
pub(crate) async fn moved_clusters(
    cx: &Context,
    journal: &Journal,
    source: &Source,
    target: &Target,
    verified: TargetVerified,
) -> Result<Vec<Finding>, Failure> {
    cx.events.phase(Phase::Resume, 0);
    let running = running_on_source(cx, journal, source).await?;
    let held_back = running.iter().map(|item| item.target_key()).collect();
    on_target_except(cx, journal, target, &held_back, verified).await?;

    // The source is asked again, in case a Cluster was applied there in between.
    let running = running_on_source(cx, journal, source).await?;
    let client = cx.client(target);
    let copies = read(&client, running.iter().map(Item::on_target).collect()).await?;
    pause_all(cx, &client, copies.into_values().collect()).await?;
    let message = "it is running on the source, so it stays paused on the target";
    let remedy = "stop what applies it; pause it there, or delete it without its finalizers; then resume";
    Ok(running.iter().map(|item| Finding::blocker(Code::RunningOnSource, message, remedy).about(&item.key)).collect())
}

/// Unpauses a target that has no source to ask.
pub(crate) async fn on_target(
    cx: &Context,
    journal: &Journal,
    target: &Target,
    verified: TargetVerified,
) -> Result<(), Failure> {
    cx.events.phase(Phase::Resume, 0);
    on_target_except(cx, journal, target, &HashSet::new(), verified).await
}

pub(crate) async fn on_target_except(
    cx: &Context,
    journal: &Journal,
    target: &Target,
    held_back: &HashSet<Key>,
    _: TargetVerified,
) -> Result<(), Failure> {
    let client = cx.client(target);
    let mut paused = paused_by_us(cx, journal, target).await?;
    paused.retain(|object| !held_back.contains(object.key()));
    cx.events.phase(Phase::Resume, paused.len());
    lift(cx, &client, paused, &|_| false).await
}

/// Unpauses what stays on the source after a commit. What should have left stays paused.
pub(crate) async fn rest_of_source(
    cx: &Context,
    journal: &Journal,
    source: &Source,
    leave_source: bool,
) -> Result<(), Failure> {
    let is_leftover = |key: &Key| journal.plan.get(key).is_some_and(|item| item.fate != Fate::Copied);
    let paused = paused_by_us(cx, journal, source).await?;
    match lift(cx, &cx.client(source), paused, &is_leftover).await {
        Err(failure) if leave_source && failure.code == Code::RequestRefused => {
            cx.report([Finding::warning(Code::SourceLeft, failure.message, "")])
        }
        lifted => lifted,
    }
}

/// Unpauses a source that has lost nothing: after a backup, or in an undo.
pub(crate) async fn whole_source(cx: &Context, journal: &Journal, source: &Source) -> Result<(), Failure> {
    let paused = paused_by_us(cx, journal, source).await?;
    lift(cx, &cx.client(source), paused, &|_| false).await
}

/// After an undo: unpauses what the target had before. A kept copy of a Cluster, a host or a pool stays paused,
/// since its original runs again.
pub(crate) async fn target_but_copies(cx: &Context, journal: &Journal, target: &Target) -> Result<(), Failure> {
    let is_copy = |key: &Key| journal.plan.with_target_key(key).is_some_and(Item::is_created);
    let would_run_twice = |key: &Key| key.is_cluster() || (cx.rules().of(key).pause.is_some() && is_copy(key));
    let paused = paused_by_us(cx, journal, target).await?;
    lift(cx, &cx.client(target), paused, &would_run_twice).await
}

/// The moved Clusters that the source has again, or still, and unpaused.
async fn running_on_source(cx: &Context, journal: &Journal, source: &Source) -> Result<Vec<Item>, Failure> {
    let mut clusters = journal.plan.filter(|item| item.key.is_cluster());
    let found = read(&cx.client(source), clusters.iter().map(Item::on_source).collect()).await?;
    clusters.retain(|item| found.get(&item.key).is_some_and(|cluster| !marks::is_paused(cluster)));
    Ok(clusters)
}

/// The markers are asked rather than the plan, which may not know of the last pause before a crash.
async fn paused_by_us(cx: &Context, journal: &Journal, cluster: &LockedCluster) -> Result<Vec<Object>, Failure> {
    let mut kinds = journal.kinds.clone();
    kinds.retain(|kind| marks::is_pausable(cx.rules(), &kind.key("", "")));
    let namespaces = journal.locks(cluster.role);
    let mut essential = journal.plan.collections(match cluster.role {
        Role::Source => Item::on_source,
        Role::Target => Item::on_target,
    });
    // Before there is a plan, only the source has pauses, and discovery has shown that it can be listed.
    if essential.is_empty() && cluster.role == Role::Source {
        for namespace in namespaces.iter().filter(|namespace| journal.key.namespaces.contains(namespace)) {
            essential.extend(kinds.iter().filter(|it| it.namespaced).map(|kind| (kind.clone(), namespace.clone())));
        }
    }
    let mut listed = Lists { kinds: &kinds, namespaces, essential: &essential }.objects(&cx.client(cluster)).await?;
    listed.retain(|object| marks::is_marked_by(object, &cx.id));
    Ok(listed)
}

/// Lifts this operation's pauses, the Clusters' after those of what serves them. What `stays_paused` loses only the marker.
async fn lift(
    cx: &Context,
    cluster: &Cluster,
    objects: Vec<Object>,
    stays_paused: &(dyn Fn(&Key) -> bool + Sync),
) -> Result<(), Failure> {
    let lift = |object: Object| async move {
        if stays_paused(object.key()) {
            cluster.edit(&object, Guard::Yielding, |it| marks::remove_marker(it, &cx.id)).await?;
        } else {
            cluster.edit(&object, Guard::Yielding, |it| marks::unpause(it, &cx.id)).await?;
            cx.events.object(object.key(), Outcome::Unpaused, Count::InPhase);
        }
        Ok::<_, Failure>(())
    };
    let (clusters, others): (Vec<Object>, Vec<Object>) = objects.into_iter().partition(|it| it.key().is_cluster());
    cluster.for_each(others, lift).await?;
    cluster.for_each(clusters, lift).await.map(drop)
}
