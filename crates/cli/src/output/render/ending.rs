//! How an operation ended.

use ferry_api::mover::{Operation, State, Summary, operation::Request};
use ferry_graph::Code;

use super::{
    provider_changes,
    request::{is_dry_run, scope},
    text::{count, explained, labelled, seconds},
};

/// What an operation did.
pub fn summary(operation: &Operation) -> Vec<String> {
    let (Some(summary), Some(request)) = (&operation.summary, &operation.request) else { return Vec::new() };
    let mut lines = match request {
        Request::Move(_) => vec![headline(request, summary, "move", moved)],
        Request::Backup(_) => vec![headline(request, summary, "back up", |covered, _| format!("Backed up {covered}."))],
        Request::Restore(restore) if restore.only_missing && summary.objects == 0 => {
            vec!["Nothing was put back.".into()]
        }
        Request::Restore(_) => vec![headline(request, summary, "restore", restored)],
        Request::Providers(change) => provider_changes::summary(change, &operation.provider_steps, summary),
    };
    lines.extend(labelled("Archive", &summary.archive));
    lines.extend(labelled("Copied with their status", &summary.status_kinds.join(", ")));
    let longest = summary.pauses.iter().map(|pause| seconds(pause.duration)).reduce(f64::max);
    lines.extend(longest.map(|longest| format!("The longest pause of a Cluster was {longest:.1}s.")));
    lines.extend(summary.held.iter().map(|cluster| format!("held, and still paused: {cluster}")));
    if matches!(request, Request::Restore(restore) if restore.compare && !restore.validate_only)
        && operation.state() == State::Succeeded
    {
        lines.push("No Cluster is held.".into());
    }
    lines.extend(summary.leftovers.iter().map(|object| format!("left on the source: {object}")));
    lines.extend(summary.not_ready.iter().map(|object| format!("not ready on the target: {object}")));
    lines
}

fn headline(request: &Request, summary: &Summary, verb: &str, done: fn(&str, &Summary) -> String) -> String {
    let covered = format!("{} ({})", count(summary.objects, "object"), count(summary.clusters, "Cluster"));
    if summary.objects == 0 {
        format!("There is nothing to {verb} in {}.", scope(request))
    } else if is_dry_run(request) {
        format!("Dry run: would {verb} {covered}. Nothing was changed.")
    } else {
        done(&covered, summary)
    }
}

fn moved(covered: &str, Summary { created, adopted, deleted, .. }: &Summary) -> String {
    format!("Moved {covered}: {created} created, {adopted} adopted, {deleted} deleted from the source.")
}

fn restored(covered: &str, Summary { created, adopted, .. }: &Summary) -> String {
    format!("Restored {covered}: {created} created, {adopted} adopted.")
}

/// Why an operation did not succeed, and the remedy.
pub fn failure(operation: &Operation) -> Vec<String> {
    let progress = operation.progress.unwrap_or_default();
    let ends_early = progress.wave > 1 && matches!(operation.state(), State::Cancelled | State::Failed);
    let waves = ends_early.then(|| {
        let (done, all) = (progress.wave - 1, progress.waves);
        let next = if operation.failure.as_ref().is_some_and(|it| Code::from(&*it.reason) == Code::NothingToFinish) {
            "The rest were only on the lost source; restore them from a backup."
        } else {
            "The same command carries on with the rest."
        };
        format!("{done} of {all} waves finished, and stay moved. {next}")
    });
    let cause = match (operation.state(), &operation.failure) {
        (State::Cancelled, _) if ends_early => vec!["The operation was cancelled.".to_owned()],
        (State::Cancelled, _) => vec!["The operation was cancelled, and its changes were undone.".to_owned()],
        (State::Failed | State::Stopped, Some(failure)) => explained("error", failure, []),
        (State::Failed, None) => vec!["error: the operation failed".to_owned()],
        _ => Vec::new(),
    };
    cause.into_iter().chain(waves).collect()
}

#[cfg(test)]
mod tests {
    use ferry_api::{discovery::Selection, mover::MoveRequest, mover::Progress, types::Failure, types::ObjectRef};

    use super::*;

    fn moved(validate_only: bool, done: Summary) -> Vec<String> {
        let selection = Some(Selection { namespaces: vec!["fleet".into()], ..Selection::default() });
        let request = Some(Request::Move(MoveRequest { selection, validate_only, ..MoveRequest::default() }));
        summary(&Operation { request, summary: Some(done), ..Operation::default() })
    }

    #[test]
    fn an_empty_namespace_says_so() {
        assert_eq!(moved(false, Summary::default()), ["There is nothing to move in namespace fleet."]);
    }

    #[test]
    fn a_dry_run_does_not_claim_to_have_moved() {
        let plan = Summary { objects: 9, clusters: 1, ..Summary::default() };
        assert_eq!(moved(true, plan), ["Dry run: would move 9 objects (1 Cluster). Nothing was changed."]);
    }

    #[test]
    fn leftovers_and_unready_clusters_are_listed() {
        let cluster =
            ObjectRef { kind: "Cluster".into(), namespace: "fleet".into(), name: "a".into(), group: "g".into() };
        let done =
            Summary { objects: 1, leftovers: vec![cluster.clone()], not_ready: vec![cluster], ..Summary::default() };
        assert_eq!(
            moved(false, done)[1..],
            ["left on the source: Cluster fleet/a", "not ready on the target: Cluster fleet/a"]
        );
    }

    #[test]
    fn waves_that_a_lost_source_still_had_are_not_promised_to_the_same_command() {
        let progress = Some(Progress { wave: 2, waves: 3, ..Progress::default() });
        for (reason, advice) in [("NOT_SETTLED", "The same command"), ("NOTHING_TO_FINISH", "from a backup")] {
            let cause = Some(Failure { reason: reason.into(), ..Failure::default() });
            let failed = Operation { state: State::Failed.into(), failure: cause, progress, ..Operation::default() };
            assert!(failure(&failed).concat().contains(advice), "{reason}");
        }
    }

    #[test]
    fn a_failure_shows_its_remedy() {
        let cause = Failure { reason: "DENIED".into(), message: "over budget".into(), remedy: "pay".into() };
        let operation = Operation { state: State::Stopped.into(), failure: Some(cause), ..Operation::default() };
        assert_eq!(failure(&operation), ["error: over budget", "remedy: pay", "code: DENIED"]);
    }
}
