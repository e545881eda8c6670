//! Dry-run deletes, to learn before the commit whether the source will let go.
//!
//! Many guards deny a delete unless the object has the `delete-for-move` mark, and a dry run cannot pretend that it
//! has. So a denial in Check is only a suspicion. Once the source is paused, the object is marked, tried again, and
//! unmarked.

use std::collections::BTreeMap;

use ferry_cluster::{Cluster, Deletion, Error, Guard};
use ferry_graph::{Code, Fate, Finding, Object};
use ferry_transfer::object::marks;
use ferry_transfer::{ObjectName, SourceSnapshot};

use crate::clusters::locked::Source;
use crate::clusters::read::read;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::spec::types::MoveSpec;

#[derive(Default)]
pub(crate) struct Probed {
    pub findings: Vec<Finding>,
    pub to_try_with_mark: Vec<ObjectName>,
}

/// Tries one object of each kind in each namespace, and every one that will have to go without the mark.
pub(crate) async fn try_deletes(
    cx: &Context,
    spec: &MoveSpec,
    source: &Source,
    snapshot: &SourceSnapshot,
) -> Result<Probed, Failure> {
    let mut probed = Probed::default();
    if spec.handover.leave_source {
        return Ok(probed);
    }
    let moved = snapshot.selected().filter(|(_, fate)| *fate == Fate::Moved).map(|(object, _)| object.clone());
    let (markable, mut samples): (Vec<Object>, Vec<Object>) = moved.partition(marks::has_room_for_marks);
    let by_collection = markable.into_iter().map(|it| ((it.kind().clone(), it.key().namespace.clone()), it));
    samples.extend(BTreeMap::from_iter(by_collection).into_values());

    let client = &cx.client(source);
    for (sample, denial) in client.for_each(samples, |it| denial(cx, client, it)).await?.into_iter().flatten() {
        if marks::is_marked_for_delete(&sample) {
            probed.findings.push(denied(&sample, &denial));
        } else if !marks::has_room_for_marks(&sample) {
            let message = format!("{denial}; and its annotations leave no room for the delete-for-move mark");
            let remedy = "shorten its annotations, or pass --leave-source";
            probed.findings.push(Finding::blocker(Code::DeleteDenied, message, remedy).about(sample.key()));
        } else if spec.dry_run {
            let message = format!("{denial}; a dry run cannot tell whether the delete-for-move mark would settle that");
            probed.findings.push(Finding::warning(Code::DeleteDenied, message, "").about(sample.key()));
        } else {
            probed.to_try_with_mark.push((sample.kind().clone(), sample.key().clone()));
        }
    }
    Ok(probed)
}

/// Tries again, with the mark, the deletes that were denied without it.
pub(crate) async fn try_with_marks(
    cx: &Context,
    journal: &Journal,
    spec: &MoveSpec,
    source: &Source,
) -> Result<(), Failure> {
    let client = &cx.client_with_all_locks(source);
    let probe = |sample: Object| async move {
        match client.edit(&sample, Guard::Yielding, |it| marks::probe(it, &cx.id)).await? {
            Some(marked) => denial(cx, client, marked).await,
            None => Ok(None),
        }
    };
    let wanted = if spec.handover.leave_source { Vec::new() } else { journal.probes.clone() };
    let denials = client.for_each(read(client, wanted).await?.into_values(), probe).await?;
    remove_marks(cx, journal, source).await?;
    cx.report(denials.into_iter().flatten().map(|(sample, denial)| denied(&sample, &denial)))
}

pub(crate) async fn remove_marks(cx: &Context, journal: &Journal, source: &Source) -> Result<(), Failure> {
    let client = &cx.client(source);
    let unmark = |it: Object| async move { client.edit(&it, Guard::Yielding, |it| marks::unprobe(it, &cx.id)).await };
    client.for_each(read(client, journal.probes.clone()).await?.into_values(), unmark).await?;
    Ok(())
}

async fn denial(cx: &Context, source: &Cluster, sample: Object) -> Result<Option<(Object, Error)>, Error> {
    // Their webhooks rightly hold classes and pools for as long as they are in use.
    let may_be_in_use = sample.key().is_class() || cx.rules().of(sample.key()).hands_out.is_some();
    match source.delete(&sample, Deletion::DryRun).await {
        Err(Error::Refused(refusal)) if may_be_in_use && refusal.is_webhook_denial() => Ok(None),
        Err(error) if error.is_denied() => Ok(Some((sample, error))),
        // The check of rights reports the first, and the next snapshot sees the second.
        Err(error) if !error.is_forbidden() && !error.is_conflict() => Err(error),
        _ => Ok(None),
    }
}

fn denied(sample: &Object, denial: &Error) -> Finding {
    let remedy = "let the source delete objects that have the delete-for-move mark, or pass --leave-source";
    Finding::blocker(Code::DeleteDenied, denial.to_string(), remedy).about(sample.key())
}
