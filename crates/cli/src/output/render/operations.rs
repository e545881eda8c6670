//! Operations as a table, and one in full.

use ferry_api::mover::{Operation, State};

use super::{
    ending,
    request::purpose,
    text::{count, finding, table, time, words},
};

pub fn list(operations: &[Operation]) -> Vec<String> {
    if operations.is_empty() {
        return vec!["There are no operations.".to_owned()];
    }
    let rows = operations.iter().map(|operation| {
        let phase = if is_finished(operation) { "-".to_owned() } else { phase(operation) };
        [operation.id.clone(), state(operation), phase, time(operation.create_time), purpose(operation)]
    });
    table(["ID", "STATE", "PHASE", "CREATED", "REQUEST"], rows)
}

pub fn describe(operation: &Operation) -> Vec<String> {
    let fields = [
        ("Id:", operation.id.clone()),
        ("Request:", purpose(operation)),
        ("State:", state(operation)),
        ("Phase:", phase(operation)),
        ("Committed:", if operation.committed { "yes" } else { "no" }.to_owned()),
        ("Sequence:", operation.sequence.to_string()),
        ("Created:", time(operation.create_time)),
        ("Updated:", time(operation.update_time)),
    ];
    let mut lines: Vec<_> = fields.iter().map(|(name, value)| format!("{name:<11}{value}")).collect();
    lines.extend((!operation.started_by.is_empty()).then(|| format!("{:<11}{}", "By:", operation.started_by)));
    lines.extend(operation.findings.iter().map(finding));
    lines.extend(ending::summary(operation));
    lines.extend(ending::failure(operation));
    lines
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

fn phase(operation: &Operation) -> String {
    let progress = operation.progress.unwrap_or_default();
    let name = words(progress.phase().as_str_name());
    let name = if progress.waves == 0 { name } else { format!("wave {} of {}: {name}", progress.wave, progress.waves) };
    if progress.total == 0 { name } else { format!("{name} {}/{}", progress.done, progress.total) }
}

#[cfg(test)]
mod tests {
    use ferry_api::{
        discovery::Selection,
        mover::{MoveRequest, Phase, Progress, operation::Request},
    };

    use super::*;

    #[test]
    fn the_list_shows_how_far_an_unfinished_operation_is() {
        let selection = Some(Selection { namespaces: vec!["a".into(), "b".into()], ..Selection::default() });
        let request = MoveRequest { source: "old".into(), target: "new".into(), selection, ..MoveRequest::default() };
        let operation = Operation {
            id: "id".into(),
            request: Some(Request::Move(request)),
            state: State::Stopped.into(),
            progress: Some(Progress { phase: Phase::Delete.into(), done: 3, total: 9, ..Progress::default() }),
            create_time: Some(pbjson_types::Timestamp { seconds: 60, nanos: 5 }),
            ..Operation::default()
        };
        assert_eq!(
            list(&[operation])[1],
            "id   stopped   delete 3/9   1970-01-01T00:01:00Z   move namespaces a, b from old to new"
        );
    }
}
