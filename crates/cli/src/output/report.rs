//! Shows a running operation: with a bar on a terminal, as plain lines in a pipe, or as JSON lines.
//!
//! Failed writes are ignored here. An operation must not be abandoned because nobody reads its progress.

use std::time::{Duration, Instant};

use console::{Term, style};
use ferry_api::mover::{Operation, Phase, Progress, State, WatchOperationResponse, watch_operation_response::Event};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    logging::DEBUG_VERBOSITY,
    render::{
        advice::Advice,
        ending,
        events::{self, Line, Narrator},
        json, request,
        text::clean,
    },
    stdio,
};
use crate::args::{Format, HiddenWarnings, ReportFlags};

pub struct Reporter {
    form: Form,
    hidden: HiddenWarnings,
    narrator: Narrator,
    /// The phase that has a bar, on a terminal.
    running: Option<Running>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Bars,
    Plain,
    Json,
}

impl Form {
    pub fn new(format: Format, verbosity: u32) -> Self {
        let can_redraw = Term::stdout().is_term() && !ProgressDrawTarget::stdout().is_hidden();
        match format {
            Format::Json => Self::Json,
            // Logs would tear the bar.
            Format::Text if can_redraw && verbosity < DEBUG_VERBOSITY => Self::Bars,
            Format::Text => Self::Plain,
        }
    }
}

struct Running {
    bar: ProgressBar,
    progress: Progress,
    began: Instant,
}

impl Reporter {
    pub fn new(flags: ReportFlags, verbosity: u32) -> Self {
        let form = Form::new(flags.output, verbosity);
        Self { form, hidden: flags.hide_api_warnings, narrator: Narrator::new(verbosity > 0), running: None }
    }

    /// Names the operation.
    pub fn begin(&self, operation: &Operation) {
        let title = format!("Operation {}: {}", operation.id, request::purpose(operation));
        if self.form == Form::Json { self.note(&title) } else { self.print(&clean(&title)) }
    }

    pub fn event(&mut self, event: &WatchOperationResponse) {
        let Some(event) = events::without_hidden(event.clone(), self.hidden) else { return };
        if self.form == Form::Json {
            return self.print(&json::line(&event));
        }
        for line in self.narrator.tell(&event) {
            match (self.form, line) {
                (Form::Bars, Line::Phase(phase)) => {
                    self.finish_phase(phase != Phase::Undo);
                    self.running = Some(Running::new(phase));
                }
                (Form::Bars, Line::Waiting(what)) if self.running.is_some() => {
                    self.running.iter().for_each(|running| running.bar.set_message(clean(&what)));
                }
                (Form::Bars, line @ Line::Wave(_)) => {
                    self.finish_phase(true);
                    self.print(&style(line).bold().to_string());
                }
                (Form::Bars, line @ Line::Finding(_)) => self.print(&style(line).yellow().to_string()),
                (_, line) => self.print(&line.to_string()),
            }
        }
        if let (Some(running), Some(progress)) = (&mut self.running, event.progress)
            && progress.phase == running.progress.phase
        {
            running.advance(progress);
        }
        if let Some(Event::Ended(operation)) = &event.event {
            self.finish_phase(matches!(operation.state(), State::Succeeded | State::Held));
        }
    }

    /// Says how the operation ended. In JSON its last event has said so already.
    pub fn end(&self, operation: &Operation, advice: &Advice) {
        if self.form != Form::Json {
            ending::summary(operation).iter().for_each(|line| self.print(&clean(line)));
        }
        ending::failure(operation).iter().chain(&advice.next_step(operation)).for_each(|line| self.note(line));
    }

    /// Tells the user something on stderr.
    pub fn note(&self, text: &str) {
        self.above_bar(|| stdio::note(text));
    }

    fn print(&self, text: &str) {
        self.above_bar(|| drop(stdio::line(text)));
    }

    fn above_bar(&self, write: impl FnOnce()) {
        match &self.running {
            Some(running) => running.bar.suspend(write),
            None => write(),
        }
    }

    /// Replaces the bar with a line that stays.
    fn finish_phase(&mut self, passed: bool) {
        let Some(running) = self.running.take() else { return };
        let line = events::finished_phase(&running.progress, running.began.elapsed());
        drop(running);
        let mark = if passed { style("•").green() } else { style("•").red() };
        self.print(&format!("{mark} {line}"));
    }
}

impl Running {
    fn new(phase: Phase) -> Self {
        let bar = spinner(events::phase_name(phase));
        Self { bar, progress: Progress { phase: phase.into(), ..Progress::default() }, began: Instant::now() }
    }

    fn advance(&mut self, progress: Progress) {
        if progress.total > 0 {
            measure(&self.bar, progress.done, progress.total);
            self.progress = progress;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// A bar that does not know its length yet.
pub fn spinner(title: String) -> ProgressBar {
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
        .with_style(look("{spinner:.cyan} {prefix:<7} {wide_msg}"))
        .with_prefix(title);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// Shows how far the work of a `spinner` is.
pub fn measure(bar: &ProgressBar, done: u32, total: u32) {
    if bar.length().is_none() {
        bar.set_style(look("{spinner:.cyan} {prefix:<7} {bar:30.cyan/blue} {pos}/{len} {wide_msg}"));
    }
    bar.set_length(total.into());
    bar.set_position(done.into());
}

fn look(template: &'static str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constant and valid")
}
