//! Tells the user which command to run next, with the flags that reach the same service.

use std::path::Path;

use ferry_api::mover::{Handover, Operation, OperationKind, State, operation::Request};

use super::{lost_source, text::shell_word};
use crate::args::{
    ConfigFlags, credential_flags, given,
    placement::{Kubeconfig, Placement},
};

pub struct Advice {
    program: String,
    /// Empty, or starts with a space.
    flags: String,
    /// The same, for `resume` alone.
    keys: String,
    /// The flags name one cluster. That is enough to find a move, but not to finish it.
    names_one_cluster: bool,
}

impl Advice {
    pub fn new(program: &str, placement: &Placement) -> Self {
        let flag = |name: &str, value: Option<&String>| value.map(|value| format!(" {name} {}", shell_word(value)));
        let flags = match placement {
            Placement::Deployed { url, credentials, .. } => {
                let file = |(name, path): (&str, &Path)| flag(name, Some(&path.display().to_string()));
                [flag("--server", Some(url))].into_iter().chain(credential_flags(credentials).map(file)).collect()
            }
            Placement::Embedded { source, target, state_namespace, .. } => vec![
                flag("--kubeconfig", source.as_ref().and_then(|source| source.path.as_ref())),
                flag("--kubeconfig-context", source.as_ref().and_then(|source| source.context.as_ref())),
                flag("--to-kubeconfig", target.as_ref().and_then(|target| target.path.as_ref())),
                flag("--to-kubeconfig-context", target.as_ref().and_then(|target| target.context.as_ref())),
                // A restore finds its target by the usual search, but `operations` needs a flag to have one.
                (*target == Some(Kubeconfig::default()))
                    .then(|| r#" --to-kubeconfig-context "$(kubectl config current-context)""#.to_owned()),
                flag("--state-namespace", state_namespace.as_ref()),
            ],
        };
        let keys = match placement {
            Placement::Embedded { identities, .. } => {
                identities.iter().filter_map(|it| flag("--identity", Some(it))).collect()
            }
            Placement::Deployed { .. } => String::new(),
        };
        let names_one_cluster = matches!(placement, Placement::Embedded { target: None, .. });
        Self { program: shell_word(program), flags: flags.into_iter().flatten().collect(), keys, names_one_cluster }
    }

    /// What to do about an operation that has ended without finishing, or without ready Clusters.
    pub fn next_step(&self, operation: &Operation) -> Option<String> {
        let step = self.step(operation)?;
        if self.names_one_cluster && operation.kind() == OperationKind::Move {
            return Some(format!("A move needs both clusters, so add --to-kubeconfig for the other one. {step}"));
        }
        Some(step)
    }

    fn step(&self, operation: &Operation) -> Option<String> {
        let resume = self.resume(operation);
        let cancel = self.command("cancel", &operation.id);
        match operation.state() {
            State::Running if operation.mover_is_dead && matches!(operation.request, Some(Request::Backup(_))) => {
                Some(format!("Its mover has died. To lift its pauses: {cancel}"))
            }
            State::Running if operation.mover_is_dead => Some(format!("Its mover has died. To finish it: {resume}")),
            State::Held if matches!(operation.request, Some(Request::Restore(_))) && !operation.committed => {
                Some(format!("The target is still paused. To remove the copies: {cancel} ; to unpause it: {resume}"))
            }
            State::Stopped if operation.summary.as_ref().is_some_and(|summary| !summary.held.is_empty()) => {
                Some(format!("To compare the held Clusters again: {resume}"))
            }
            State::Held => Some(format!("The target is still paused. To unpause it: {resume}")),
            State::Stopped if operation.kind() == OperationKind::Providers && !operation.committed => {
                Some(format!("The operation is not finished. To undo it: {cancel} ; to go on: {resume}"))
            }
            State::Stopped
                if operation.failure.as_ref().is_some_and(|it| lost_source::can_finish(operation, &it.message)) =>
            {
                Some(format!(
                    "The operation is not finished. Once the source is back: {resume} ; {}",
                    self.without_source(operation)
                ))
            }
            State::Stopped => Some(format!("The operation is not finished. Once the cause is mended: {resume}")),
            State::Succeeded if is_a_move_that_is_not_ready(operation) => {
                Some(format!("To move the Clusters back: {}", self.command("revert", &operation.id)))
            }
            _ => None,
        }
    }

    /// How to finish a move whose source does not answer. It is the second half of a sentence.
    pub fn without_source(&self, operation: &Operation) -> String {
        let resume = self.resume(operation);
        let flag = if resume.contains(" --source-is-gone") { "" } else { " --source-is-gone" };
        format!("only if the source will never run again: {resume}{flag}")
    }

    /// What to say when the command goes before the operation has ended.
    pub fn left(&self, operation: &Operation, runs_here: bool) -> Vec<String> {
        let id = &operation.id;
        if runs_here {
            let left = match operation.request {
                Some(Request::Providers(_)) => "the providers may be changed in part",
                _ => "Clusters may be paused",
            };
            vec![
                format!("The operation is not finished, and {left}."),
                format!("To resume it, run the same command again, or: {}", self.resume(operation)),
            ]
        } else {
            vec![
                "No longer watching; this does not stop the operation.".to_owned(),
                format!("To watch it: {}", self.command("watch", id)),
                format!("To cancel it: {}", self.command("cancel", id)),
            ]
        }
    }

    /// What to say when the command goes before it knows its operation.
    pub fn left_before_start(&self, runs_here: bool) -> String {
        if runs_here {
            "Interrupted while starting. Run the same command again to carry on.".to_owned()
        } else {
            format!(
                "Interrupted before the mover answered. To see what runs: {} operations list{}",
                self.program, self.flags
            )
        }
    }

    /// A resume replaces the handover, so the command repeats what would be lost. The mover itself keeps an
    /// interrupted `--keep-paused`.
    fn resume(&self, operation: &Operation) -> String {
        let handover = match &operation.request {
            Some(Request::Move(request)) => request.handover,
            Some(Request::Restore(request)) => request.handover,
            Some(Request::Backup(_) | Request::Providers(_)) | None => None,
        };
        let Handover { leave_source, source_is_gone, ready_timeout, .. } = handover.unwrap_or_default();
        let flags = [
            leave_source.then(|| " --leave-source".into()),
            source_is_gone.then(|| " --source-is-gone".into()),
            ready_timeout.map(|timeout| format!(" --wait --wait-timeout {}s", timeout.seconds.max(1))),
        ];
        self.command("resume", &operation.id) + &flags.into_iter().flatten().collect::<String>()
    }

    fn command(&self, verb: &str, id: &str) -> String {
        let keys = if verb == "resume" { &self.keys } else { "" };
        format!("{} operations {verb} {}{}{keys}", self.program, shell_word(id), self.flags)
    }
}

fn is_a_move_that_is_not_ready(operation: &Operation) -> bool {
    let is_not_ready = operation.summary.as_ref().is_some_and(|summary| !summary.not_ready.is_empty());
    is_not_ready && operation.kind() == OperationKind::Move
}

/// The same for `ferry runtime`, whose operations are neither cancelled nor resumed.
pub struct RuntimeAdvice {
    commands: Advice,
    embedded: bool,
}

impl RuntimeAdvice {
    pub fn new(program: &str, placement: &Placement, files: &ConfigFlags) -> Self {
        let mut commands = Advice::new(program, placement);
        commands.program += " runtime";
        for (flag, path) in files.named() {
            commands.flags.extend(given(path).map(|path| format!(" {flag} {}", shell_word(path))));
        }
        Self { commands, embedded: placement.is_embedded() }
    }

    /// What to say when the command goes before the operation has ended.
    pub fn left(&self, id: &str) -> Vec<String> {
        let watch = self.commands.command("watch", id);
        if self.embedded {
            vec![
                "The operation is stored and not finished. Any running runtime-manager finishes it.".to_owned(),
                format!("To finish it from here: {watch}"),
            ]
        } else {
            vec!["The operation goes on.".to_owned(), format!("To watch it: {watch}")]
        }
    }

    /// What to say when the command goes without knowing of an operation.
    pub fn left_early(&self) -> Vec<String> {
        let Advice { program, flags, .. } = &self.commands;
        vec![
            "Interrupted. What has started is stored, and the same command does the rest.".to_owned(),
            format!("To see what has started: {program} operations list{flags}"),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_operation_is_resumed_with_the_same_clusters() {
        let placement = Placement::Embedded {
            source: Some(Kubeconfig { path: None, context: Some("old".into()) }),
            target: Some(Kubeconfig { path: Some("my target".into()), context: None }),
            state_namespace: Some("fleet".into()),
            identities: vec!["key".into()],
        };
        let held = Operation { id: "id".into(), state: State::Held.into(), ..Operation::default() };
        assert!(Advice::new("./ferry", &placement).next_step(&held).unwrap().ends_with(
            "./ferry operations resume id --kubeconfig-context old --to-kubeconfig 'my target' --state-namespace fleet \
             --identity key"
        ));
    }

    #[test]
    fn a_stopped_move_is_resumed_with_its_waits() {
        let placement = Placement::Embedded { source: None, target: None, state_namespace: None, identities: vec![] };
        let handover = serde_json::json!({"leaveSource": true, "readyTimeout": "90s"});
        let stopped = serde_json::json!({"id": "id", "state": "STATE_STOPPED", "move": {"handover": handover}});
        let advice = Advice::new("ferry", &placement).next_step(&serde_json::from_value(stopped).unwrap()).unwrap();
        assert!(advice.ends_with("resume id --leave-source --wait --wait-timeout 90s"), "{advice}");
    }

    #[test]
    fn leaving_a_deployed_operation_says_how_to_watch_and_cancel() {
        let placement = Placement::Deployed {
            url: "http://m".into(),
            credentials: Default::default(),
            source: Some("a".into()),
            target: None,
        };
        let lines =
            Advice::new("ferry", &placement).left(&Operation { id: "id".into(), ..Operation::default() }, false);
        assert!(lines[1].ends_with("ferry operations watch id --server http://m"));
        assert!(lines[2].ends_with("ferry operations cancel id --server http://m"));
    }
}
