//! A call over many runtimes: which ones it is about, and a report on each.

use std::collections::HashSet;

use ferry_api::runtime::{Filter, Report, Target, Targets, Verdict};
use ferry_api::status::invalid;
use futures::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::refusal::as_failure;
use crate::requests;

const MOST_NAMED: usize = 10_000;
/// Each handover makes KIM patch a Shoot, and each revert makes the Provisioner do so.
const AT_ONCE: usize = 16;
/// The refusals that mean "nothing to do".
const SKIPS: [&str; 6] =
    ["ALREADY_IMPORTED", "ALREADY_MIGRATED", "ALREADY_HANDED_OVER", "ALREADY_REVERTED", "DEPROVISIONING", "SUSPENDED"];

pub(crate) type Reports<T> = ReceiverStream<Result<T, Status>>;

/// The runtimes that a call names, or else those whose ids `matching` gives for its filter.
pub(crate) async fn resolve<F: Future<Output = Result<Vec<String>, Status>>>(
    targets: Option<Targets>,
    matching: impl FnOnce(Filter) -> F,
) -> Result<Vec<Target>, Status> {
    let Targets { runtimes, filter } = targets.unwrap_or_default();
    if runtimes.is_empty() == filter.is_none() {
        return Err(invalid("targets", "give either runtimes or a filter"));
    }
    if runtimes.len() > MOST_NAMED {
        return Err(invalid("targets.runtimes", format!("name at most {MOST_NAMED}")));
    }
    let mut seen = HashSet::new();
    for target in &runtimes {
        if !seen.insert(requests::instance_id(&target.instance_id)?) {
            return Err(invalid("targets.runtimes", format!("{} is named twice", target.instance_id)));
        }
    }
    if filter.is_none() {
        return Ok(runtimes);
    }
    let mut ids = matching(requests::filter(filter)?).await?;
    ids.sort_unstable();
    Ok(ids.into_iter().map(|instance_id| Target { instance_id, ..Target::default() }).collect())
}

/// Streams a report for each runtime as it ends.
pub(crate) fn report_each<T: Send + 'static, F: Future<Output = Report> + Send + 'static>(
    shutdown: &CancellationToken,
    targets: Vec<Target>,
    work: impl Fn(Target) -> F + Send + 'static,
    wrap: fn(Option<Report>) -> T,
) -> Reports<T> {
    ferry_server::stream(shutdown, |sender| async move {
        let total = targets.len() as u32;
        let (mut reports, mut done) = (futures::stream::iter(targets).map(work).buffer_unordered(AT_ONCE).boxed(), 0);
        while let Some(report) = reports.next().await {
            done += 1;
            // A caller that has hung up ends this task.
            let _ = sender.send(Ok(wrap(Some(Report { done, total, ..report })))).await;
        }
        Ok(())
    })
}

/// Gives a report its verdict.
pub(crate) fn conclude(mut report: Report, outcome: Result<(), Status>) -> Report {
    let refusal = outcome.err().as_ref().map(as_failure);
    let failure = report.operation.as_ref().and_then(|operation| operation.failure.clone());
    report.set_verdict(match &refusal {
        None if failure.is_none() => Verdict::Done,
        Some(refusal) if SKIPS.contains(&refusal.reason.as_str()) => Verdict::Skipped,
        Some(_) if report.operation.is_none() => Verdict::Refused,
        _ => Verdict::Failed,
    });
    Report { cause: refusal.or(failure), ..report }
}
