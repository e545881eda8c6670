//! Operations as a table, and one in full.

use ferry_api::mover::{Endpoint, Operation, Phase, State};

use super::{
    ending,
    events::hides,
    request::{purpose, purpose_between},
    text::{count, fields, finding, table, time, words},
};
use crate::args::{
    HiddenWarnings,
    placement::{SOURCE, TARGET},
};

pub fn list(operations: &[Operation], if_empty: &str) -> Vec<String> {
    if operations.is_empty() {
        return vec![if_empty.into()];
    }
    let rows = operations.iter().map(|operation| {
        let phase = if is_finished(operation) { "-".to_owned() } else { phase(operation) };
        let [source, target] = clusters(operation);
        let request = purpose_between(operation, [&source, &target]);
        [operation.id.clone(), state(operation), phase, time(operation.create_time), request, labels(operation)]
    });
    table(["ID", "STATE", "PHASE", "CREATED", "REQUEST", "LABELS"], rows)
}

pub fn describe(operation: &Operation) -> Vec<String> {
    let [source, target] = clusters(operation);
    let mut lines = fields([
        ("Id:", operation.id.clone()),
        ("Request:", purpose(operation)),
        ("Source:", if operation.source.is_some() { source } else { String::new() }),
        ("Target:", if operation.target.is_some() { target } else { String::new() }),
        ("Labels:", labels(operation)),
        ("State:", state(operation)),
        ("Phase:", if operation.state() == State::Succeeded { String::new() } else { phase(operation) }),
        ("Committed:", if operation.committed { "yes" } else { "no" }.to_owned()),
        ("Sequence:", operation.sequence.to_string()),
        ("Created:", time(operation.create_time)),
        ("Updated:", time(operation.update_time)),
        ("By:", operation.started_by.clone()),
    ]);
    lines.extend(operation.findings.iter().filter(|it| !hides(HiddenWarnings::Default, it)).map(finding));
    lines.extend(ending::summary(operation));
    lines.extend(ending::failure(operation));
    lines
}

/// For a command that finds its operation finished, as a repeated revert does.
pub fn already_ended(operation: &Operation) -> Option<String> {
    let ended = time(operation.update_time);
    is_finished(operation).then(|| {
        format!(
            "note: this operation had already ended at {ended}. Nothing is done now; what follows is its old result."
        )
    })
}

/// The source and the target, each as "name (server)". A record of an earlier release has only the names.
fn clusters(operation: &Operation) -> [String; 2] {
    let describe = |name: &str, endpoint: &Option<Endpoint>| match endpoint {
        // Without --server the name says nothing, and the context is what the user knows the cluster by.
        Some(Endpoint { server, context }) if [SOURCE, TARGET].contains(&name) => format!("{context} ({server})"),
        Some(Endpoint { server, .. }) => format!("{name} ({server})"),
        None => name.to_owned(),
    };
    let [source, target] = operation.cluster_names();
    [describe(source, &operation.source), describe(target, &operation.target)]
}

fn labels(operation: &Operation) -> String {
    Vec::from_iter(operation.labels.iter().map(|(key, value)| format!("{key}={value}"))).join(",")
}

fn is_finished(operation: &Operation) -> bool {
    matches!(operation.state(), State::Succeeded | State::Failed | State::Cancelled)
}

fn state(operation: &Operation) -> String {
    let notes = [
        operation.mover_is_dead.then(|| "its mover is dead".into()),
        (operation.paused_clusters > 0).then(|| format!("{} paused", count(operation.paused_clusters, "Cluster"))),
    ];
    let state = words(operation.state().as_str_name());
    match Vec::from_iter(notes.into_iter().flatten()).join(", ") {
        notes if notes.is_empty() => state,
        notes => format!("{state} ({notes})"),
    }
}

/// A mover may die before it has recorded a new phase. What else the record says may then prove that a phase is over.
fn phase(operation: &Operation) -> String {
    let progress = operation.progress.unwrap_or_default();
    let is_running = operation.state() == State::Running;
    let name = words(progress.phase().as_str_name());
    let counts = if progress.total == 0 { String::new() } else { format!(" {}/{}", progress.done, progress.total) };
    let phase = match progress.phase() {
        Phase::Unspecified => "-".to_owned(),
        Phase::Check if is_running && operation.paused_clusters > 0 => "past check".to_owned(),
        Phase::Commit if is_running && operation.committed => "past commit".to_owned(),
        // Its counts are those of its last heartbeat.
        _ if operation.mover_is_dead => name.to_string(),
        _ => format!("{name}{counts}"),
    };
    if progress.waves == 0 { phase } else { format!("wave {} of {}: {phase}", progress.wave, progress.waves) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn operation(fields: Value) -> Operation {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn the_list_shows_how_far_an_unfinished_operation_is() {
        let stopped = operation(json!({
            "id": "id",
            "move": {"source": "old", "target": "new", "selection": {"namespaces": ["a", "b"]}},
            "state": "STATE_STOPPED",
            "progress": {"phase": "PHASE_DELETE", "done": 3, "total": 9},
            "createTime": "1970-01-01T00:01:00.5Z",
        }));
        assert_eq!(
            list(&[stopped], "")[1],
            "id   stopped   delete 3/9   1970-01-01T00:01:00Z   move namespaces a, b from old to new"
        );
    }

    #[test]
    fn a_cluster_is_named_by_its_registration_or_else_by_its_context() {
        let moved = operation(json!({
            "move": {"source": "source", "target": "new"},
            "source": {"server": "a:6443", "context": "kind-a"},
            "target": {"server": "b", "context": "admin"},
        }));
        assert_eq!(clusters(&moved), ["kind-a (a:6443)", "new (b)"]);
    }

    #[test]
    fn a_success_is_described_without_a_phase_or_the_warnings_that_its_command_hid() {
        let warning = |message| json!({"severity": "SEVERITY_WARNING", "reason": "API_WARNING", "message": message});
        let findings = [warning("v1beta1 Cluster is deprecated"), warning("over quota")];
        let done = json!({"state": "STATE_SUCCEEDED", "progress": {"phase": "PHASE_WAIT"}, "findings": findings});
        let text = describe(&operation(done)).join("\n");
        assert!(text.contains("over quota") && !text.contains("deprecated") && !text.contains("Phase"), "{text}");
    }

    #[test]
    fn a_dead_movers_phase_claims_no_more_and_no_less_than_its_record_proves() {
        for (recorded, paused, committed, expected) in [
            ("PHASE_CHECK", 0, false, "check"),
            ("PHASE_CHECK", 2, false, "past check"),
            ("PHASE_COMMIT", 2, false, "commit"),
            ("PHASE_COMMIT", 2, true, "past commit"),
            ("PHASE_DELETE", 2, true, "delete"),
        ] {
            let dead = operation(json!({
                "state": "STATE_RUNNING",
                "moverIsDead": true,
                "progress": {"phase": recorded},
                "pausedClusters": paused,
                "committed": committed,
            }));
            assert_eq!(phase(&dead), expected);
        }
    }
}
