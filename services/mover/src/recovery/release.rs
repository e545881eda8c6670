//! Lets the Clusters run that match their workload clusters, and holds the others.

use std::collections::{HashMap, HashSet};

use ferry_cluster::Guard;
use ferry_graph::{Code, Key, Object};
use ferry_transfer::health;
use ferry_transfer::object::marks;
use serde_json::json;

use super::compare::{Comparison, Verdict};
use super::workload::RECOVERED_BY;
use crate::clusters::list::Lists;
use crate::clusters::locked::Target;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::session::Session;
use crate::spec::types::RestoreSpec;
use crate::steps::unpause;
use crate::steps::verify::TargetVerified;

/// Returns the Clusters that stay paused.
pub(crate) async fn run(
    session: &Session,
    journal: &mut Journal,
    spec: &RestoreSpec,
    target: &Target,
    verified: TargetVerified,
) -> Result<HashSet<Key>, Failure> {
    let objects = &on_target(session, journal, target).await?;
    let waits = |it: &&Object| it.key().is_cluster() && marks::is_marked_by(it, &session.id) && marks::is_paused(it);
    warn_of_other_pauses(session, journal);
    let comparison = Comparison {
        cx: session,
        objects,
        accepted: &spec.accepted_clusters,
        reported_rivals: &journal.reported_rivals,
        claim_for: spec.recovery.as_ref().map(|_| target.unfenced.server()),
    };
    let verdicts = comparison.run(objects.values().filter(waits).cloned().collect()).await?;
    let held = HashSet::from_iter(verdicts.iter().filter(|it| it.is_held()).map(|it| it.cluster.key().clone()));
    journal.plan.note_verdicts(verdicts.iter().map(Verdict::in_short));

    session.events.reserve(verdicts.iter().map(|verdict| verdict.findings.len()).sum());
    let mut claimed = Vec::new();
    for Verdict { cluster, findings, is_claimed, rival } in verdicts {
        findings.into_iter().for_each(|finding| session.events.finding(finding));
        journal.reported_rivals.extend(rival.map(|rival| (cluster.key().clone(), rival)));
        claimed.extend(is_claimed.then_some(cluster));
    }
    if !held.is_empty() && !journal.awaits_user {
        journal.awaits_user = true;
        session.save(journal).await?;
    }

    // Without the Lease, a new mark would make the Cluster look like a copy that was replaced.
    let client = &session.client(target);
    let mark = |it: &Object| {
        (it.annotation(RECOVERED_BY) != Some(&session.id))
            .then(|| json!({"metadata": {"annotations": {RECOVERED_BY: session.id}}}))
    };
    client.for_each(claimed, |cluster| async move { client.edit(&cluster, Guard::Yielding, mark).await }).await?;
    unpause::on_target_except(session, journal, target, &health::held_with(&journal.plan, &held), verified).await?;
    if !held.is_empty() {
        journal.paused_clusters = held.len() as u32;
    }
    Ok(held)
}

/// A fence or a person may have made a hold final. The operation can then succeed, but not in silence.
fn warn_of_other_pauses(session: &Session, journal: &Journal) {
    let clusters = journal.plan.items().filter(|item| item.is_managed_cluster() && !item.is_adopted());
    for copy in clusters.filter_map(|item| item.target.as_ref()) {
        if marks::is_paused(copy) && !marks::is_marked_by(copy, &session.id) {
            let message = "it is paused, and no longer by this operation, so it stays paused";
            session.warn(
                copy.key(),
                Code::StaysPaused,
                message,
                "unpause it by hand only if no other cluster manages it",
            );
        }
    }
}

/// The copies as they were last read, and any Machine that a user has added for a held Cluster.
async fn on_target(session: &Session, journal: &Journal, target: &Target) -> Result<HashMap<Key, Object>, Failure> {
    let mut objects = Vec::from_iter(journal.plan.items().filter_map(|item| item.target.clone()));
    if journal.awaits_user {
        let lists = Lists { kinds: &journal.kinds, namespaces: &journal.target_locks, essential: &Default::default() };
        objects.extend(lists.objects(&session.client(target)).await?);
    }
    Ok(objects.into_iter().map(|object| (object.key().clone(), object)).collect())
}
