//! What an import or a migration command did with each runtime, and with all of them.

use ferry_api::runtime::{Difference, Report, Verdict};

use super::operations::explain;
use crate::{outcome::Exit, output::render::text::count};

/// A command over many runtimes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Import,
    Migrate,
    Compare,
    HandOver,
    Revert,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Import => "import",
            Self::Migrate => "migrate",
            Self::Compare => "compare",
            Self::HandOver => "hand over",
            Self::Revert => "revert",
        }
    }
}

/// Counts the reports of one command, and puts them into words.
pub struct Tally {
    step: Step,
    dry_run: bool,
    done: usize,
    skipped: usize,
    refused: usize,
    failed: usize,
}

impl Tally {
    pub fn new(step: Step, dry_run: bool) -> Self {
        Self { step, dry_run, done: 0, skipped: 0, refused: 0, failed: 0 }
    }

    /// Counts a report, and returns its lines.
    pub fn add(&mut self, report: &Report) -> Vec<String> {
        let [done, skipped, refused, failed] = self.words();
        let (counter, verdict) = match report.verdict() {
            Verdict::Done => (&mut self.done, done),
            Verdict::Skipped => (&mut self.skipped, skipped),
            Verdict::Refused => (&mut self.refused, refused),
            // A verdict that this client does not know must not pass for a success.
            Verdict::Failed | Verdict::Unspecified => (&mut self.failed, failed),
        };
        *counter += 1;
        let headline = format!("[{}/{}] {}: {verdict}", report.done, report.total, report.instance_id);
        std::iter::once(headline).chain(details(report).iter().map(|line| format!("  {line}"))).collect()
    }

    pub fn summary(&self) -> String {
        let counts = [self.done, self.skipped, self.refused, self.failed];
        let parts = counts.iter().zip(self.words()).filter(|(n, _)| **n > 0).map(|(n, word)| format!("{n} {word}"));
        let unchanged = if self.dry_run { " This was a dry run; nothing was changed." } else { "" };
        match counts.iter().sum::<usize>() {
            0 => "No runtime matches.".to_owned(),
            total => format!("{}: {}.{unchanged}", count(total, "runtime"), parts.collect::<Vec<_>>().join(", ")),
        }
    }

    pub fn exit(&self) -> Exit {
        match (self.failed, self.refused) {
            (0, 0) => Exit::Done,
            (0, _) => Exit::Refused,
            _ => Exit::Failed,
        }
    }

    fn words(&self) -> [&'static str; 4] {
        let done = match (self.step, self.dry_run) {
            (Step::Compare, _) => return ["in agreement", "skipped", "not in agreement", "failed"],
            (Step::Import, false) => "imported",
            (Step::Import, true) => "would be imported",
            (Step::Migrate, false) => "migrated",
            (Step::Migrate, true) => "would be migrated",
            (Step::HandOver, false) => "handed over",
            (Step::HandOver, true) => "would be handed over",
            (Step::Revert, false) => "reverted",
            (Step::Revert, true) => "would be reverted",
        };
        [done, "skipped", "refused", "failed"]
    }
}

fn details(report: &Report) -> Vec<String> {
    let mut lines = Vec::from_iter(report.notes.iter().map(|note| format!("note: {note}")));
    if let Some(comparison) = &report.comparison {
        lines.extend(comparison.differences.iter().map(|it| difference("differs", it)));
        lines.extend(comparison.notes.iter().map(|it| difference("note", it)));
        if !comparison.not_compared.is_empty() {
            lines.push(format!("not compared: {}", comparison.not_compared.join(", ")));
        }
    }
    if let Some(cause) = &report.cause {
        lines.extend(explain("cause", cause, report.operation.as_ref().map_or(&[], |it| &it.conditions)));
    }
    lines
}

fn difference(label: &str, Difference { path, legacy_json, runtime_json }: &Difference) -> String {
    format!("{label}: {path}: the Provisioner has {legacy_json}, the Runtime has {runtime_json}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_verdict_gives_the_exit_code() {
        let mut tally = Tally::new(Step::HandOver, false);
        for (verdict, exit) in [
            (Verdict::Skipped, Exit::Done),
            (Verdict::Refused, Exit::Refused),
            (Verdict::Done, Exit::Refused),
            (Verdict::Unspecified, Exit::Failed),
        ] {
            tally.add(&Report { verdict: verdict.into(), ..Report::default() });
            assert_eq!(tally.exit(), exit, "{verdict:?}");
        }
        assert_eq!(tally.summary(), "4 runtimes: 1 handed over, 1 skipped, 1 refused, 1 failed.");
    }
}
