//! Decides what each event of a watch is worth saying.

use std::{collections::HashSet, fmt, time::Duration};

use ferry_api::{
    mover::{
        ClusterPause, ObjectOutcome, Outcome, Phase, Progress, WatchOperationResponse, Wave,
        watch_operation_response::Event,
    },
    types::Finding,
};

use super::text::{self, clean, words};
use crate::args::HiddenWarnings;

/// Something to say. Its `Display` is safe for a terminal.
pub enum Line {
    Phase(Phase),
    /// The watch joins an operation that was already under way, perhaps in a process that died.
    Joined(Phase),
    Waiting(String),
    Object(ObjectOutcome),
    /// One field of the object before it.
    Change(String),
    Finding(Finding),
    Wave(Wave),
    Pause(ClusterPause),
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&clean(&match self {
            Self::Phase(phase) => format!("phase: {}", words(phase.as_str_name())),
            Self::Joined(phase) => format!("continuing; it had reached the phase {}", words(phase.as_str_name())),
            Self::Waiting(what) => format!("waiting: {what}"),
            Self::Object(event) => {
                let object = event.object.as_ref().map(ToString::to_string).unwrap_or_default();
                format!("  {} {object}", words(event.outcome().as_str_name()))
            }
            Self::Change(change) => format!("    {change}"),
            Self::Finding(finding) => text::finding(finding),
            Self::Wave(Wave { number, count, clusters }) => {
                let names: Vec<String> = clusters.iter().map(|it| format!("{}/{}", it.namespace, it.name)).collect();
                format!("wave {number} of {count}: {}", names.join(", "))
            }
            Self::Pause(pause) => {
                let cluster = pause.cluster.clone().unwrap_or_default();
                format!("  {cluster} was paused for {:.1}s", text::seconds(pause.duration))
            }
        }))
    }
}

/// Remembers what has been said, because snapshots and the ending repeat it.
pub struct Narrator {
    every_object: bool,
    phase: Phase,
    waiting: String,
    findings: HashSet<Finding>,
}

impl Narrator {
    pub fn new(every_object: bool) -> Self {
        Self { every_object, phase: Phase::Unspecified, waiting: String::new(), findings: HashSet::new() }
    }

    pub fn tell(&mut self, response: &WatchOperationResponse) -> Vec<Line> {
        let mut lines = Vec::new();
        let phase = match &response.event {
            Some(Event::Phase(phase)) => Phase::try_from(*phase).unwrap_or_default(),
            Some(Event::Ended(_)) => Phase::Unspecified,
            // The event that began this phase may lie before the start of the watch.
            _ => response.progress.unwrap_or_default().phase(),
        };
        if phase != Phase::Unspecified && phase != self.phase {
            let joins = self.phase == Phase::Unspecified && matches!(response.event, Some(Event::Snapshot(_)));
            self.phase = phase;
            self.waiting.clear();
            lines.push(if joins { Line::Joined(phase) } else { Line::Phase(phase) });
        }
        match &response.event {
            Some(Event::Object(object)) if self.every_object || is_plan(object.outcome()) => {
                lines.push(Line::Object(object.clone()));
                lines.extend(object.changes.iter().cloned().map(Line::Change));
            }
            Some(Event::Waiting(what)) if *what != self.waiting => {
                self.waiting.clone_from(what);
                lines.push(Line::Waiting(what.clone()));
            }
            Some(Event::Wave(wave)) => {
                // A dry run tells of its waves within its one phase.
                self.phase = phase;
                lines = vec![Line::Wave(wave.clone())];
            }
            // Without waves, all are paused alike, and the summary says for how long.
            Some(Event::Pause(pause)) if self.every_object || response.progress.is_some_and(|it| it.waves > 0) => {
                lines.push(Line::Pause(pause.clone()));
            }
            Some(Event::Finding(finding)) => lines.extend(self.if_new(finding)),
            Some(Event::Snapshot(operation) | Event::Ended(operation)) => {
                lines.extend(operation.findings.iter().filter_map(|finding| self.if_new(finding)));
            }
            _ => {}
        }
        lines
    }

    fn if_new(&mut self, finding: &Finding) -> Option<Line> {
        self.findings.insert(finding.clone()).then(|| Line::Finding(finding.clone()))
    }
}

fn is_plan(outcome: Outcome) -> bool {
    use Outcome::*;
    matches!(outcome, WouldMove | WouldCopy | WouldAdopt | WouldCreate | WouldUpdate | WouldDelete)
}

/// The event without the API server warnings that are to be hidden, unless it is one.
pub fn without_hidden(mut response: WatchOperationResponse, hidden: HiddenWarnings) -> Option<WatchOperationResponse> {
    match &mut response.event {
        Some(Event::Finding(finding)) if hides(hidden, finding) => return None,
        Some(Event::Snapshot(operation) | Event::Ended(operation)) => {
            operation.findings.retain(|finding| !hides(hidden, finding));
        }
        _ => {}
    }
    Some(response)
}

pub fn hides(hidden: HiddenWarnings, finding: &Finding) -> bool {
    let says = |words| finding.message.contains(words);
    finding.reason == "API_WARNING"
        && match hidden {
            HiddenWarnings::All => true,
            HiddenWarnings::None => false,
            // API servers give their warnings no codes, so clusterctl too goes by the words.
            HiddenWarnings::Default => {
                says(" is deprecated") || (says("cluster.x-k8s.io") && says("prefer a domain-qualified finalizer"))
            }
        }
}

/// "Copy", for a bar.
pub fn phase_name(phase: Phase) -> String {
    let mut name = words(phase.as_str_name());
    if let Some(initial) = name.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    name
}

/// The line that takes the place of a phase's bar.
pub fn finished_phase(progress: &Progress, took: Duration) -> String {
    let counts = if progress.total == 0 { String::new() } else { format!("{}/{}", progress.done, progress.total) };
    format!("{:<7} {counts:>11} {:>6.1}s", phase_name(progress.phase()), took.as_secs_f32())
}

#[cfg(test)]
mod tests {
    use ferry_api::{mover::Operation, types::ObjectRef};

    use super::*;

    fn during_copy(event: Event) -> WatchOperationResponse {
        let progress = Some(Progress { phase: Phase::Copy.into(), total: 1, ..Progress::default() });
        WatchOperationResponse { progress, event: Some(event), ..WatchOperationResponse::default() }
    }

    fn told(every_object: bool, events: impl IntoIterator<Item = Event>) -> Vec<String> {
        let mut narrator = Narrator::new(every_object);
        events.into_iter().flat_map(|event| narrator.tell(&during_copy(event))).map(|line| line.to_string()).collect()
    }

    fn warning(reason: &str, message: &str) -> Finding {
        Finding { reason: reason.into(), message: message.into(), ..Finding::default() }
    }

    fn object(outcome: Outcome) -> Event {
        let object = ObjectRef { kind: "Secret".into(), namespace: "n".into(), name: "s".into(), group: String::new() };
        Event::Object(ObjectOutcome { object: Some(object), outcome: outcome.into(), changes: Vec::new() })
    }

    #[test]
    fn each_finding_is_told_once_however_it_arrives() {
        let with = |messages: &[&str]| Operation {
            findings: messages.iter().map(|message| warning("X", message)).collect(),
            ..Operation::default()
        };
        let events = [
            Event::Finding(warning("X", "a")),
            Event::Snapshot(with(&["a", "b"])),
            Event::Ended(with(&["a", "b", "c"])),
        ];
        assert_eq!(told(false, events), ["phase: copy", "warning: a [X]", "warning: b [X]", "warning: c [X]"]);
    }

    #[test]
    fn objects_are_told_when_verbose_or_when_they_are_the_plan() {
        assert_eq!(told(false, [object(Outcome::Created)]), ["phase: copy"]);
        assert_eq!(told(true, [object(Outcome::Created)])[1], "  created Secret n/s");
        assert_eq!(told(false, [object(Outcome::WouldMove)])[1], "  would move Secret n/s");
    }

    #[test]
    fn a_repeated_wait_is_told_once_and_safely() {
        let wait = || Event::Waiting("a\u{1b}\nb".into());
        assert_eq!(told(false, [wait(), wait()]), ["phase: copy", "waiting: a b"]);
    }

    #[test]
    fn only_api_warnings_of_the_chosen_set_are_hidden() {
        let findings = [
            warning(
                "API_WARNING",
                "metadata.finalizers: \"cluster.x-k8s.io\": prefer a domain-qualified finalizer name to avoid",
            ),
            warning("API_WARNING", "cluster.x-k8s.io/v1beta1 Cluster is deprecated; use v1beta2"),
            warning("API_WARNING", "unknown field"),
            warning("OTHER", "cluster.x-k8s.io/v1beta1 Cluster is deprecated; use v1beta2"),
        ];
        for (hidden, shown) in [(HiddenWarnings::None, 4), (HiddenWarnings::Default, 2), (HiddenWarnings::All, 1)] {
            let events = findings.iter().cloned().map(Event::Finding).map(during_copy);
            assert_eq!(events.filter_map(|event| without_hidden(event, hidden)).count(), shown);
        }
    }
}
