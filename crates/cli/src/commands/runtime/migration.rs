//! `ferry runtime import`, `migrate`, `compare`, `hand-over` and `revert`.

use ferry_api::runtime::{CompareRequest, HandOverRequest, ImportRequest, MigrateRequest, Report, RevertRequest};
use tonic::{Response, Status, Streaming};

use super::answer::{INCOMPLETE, show_document};
use crate::{
    args::{Format, Globals, ResourceFormat, TargetsArgs},
    commands::{
        documents,
        manager::{Need, Session},
    },
    outcome::{Error, Exit},
    output::{
        self,
        gauge::Gauge,
        render::{
            json,
            runtime::reports::{Step, Tally},
        },
        report::Form,
    },
};

pub async fn run(
    step: Step,
    args: &TargetsArgs,
    order: Option<&str>,
    dry_run: bool,
    globals: &Globals,
) -> Result<Exit, Error> {
    let targets = Some(documents::targets(args, order)?);
    // An import ends with its one write, so it has no operation to run.
    let need = Need::of_change(dry_run || matches!(step, Step::Compare | Step::Import));
    Session::run(&args.flags.manager, globals, need, async |session| {
        let (mut client, validate_only) = (session.client(), dry_run);
        let screen = Screen::new(session, step, dry_run, args.flags.output, globals.verbosity);
        match step {
            Step::Import => {
                screen.show(client.import(ImportRequest { targets, validate_only }).await, |it| it.report).await
            }
            Step::Migrate => {
                screen.show(client.migrate(MigrateRequest { targets, validate_only }).await, |it| it.report).await
            }
            Step::Compare => screen.show(client.compare(CompareRequest { targets }).await, |it| it.report).await,
            Step::HandOver => {
                screen.show(client.hand_over(HandOverRequest { targets, validate_only }).await, |it| it.report).await
            }
            Step::Revert => {
                screen.show(client.revert(RevertRequest { targets, validate_only }).await, |it| it.report).await
            }
        }
    })
    .await
}

/// Shows the reports of one call as they come.
struct Screen<'a> {
    session: &'a Session,
    stdout: Content,
    gauge: Gauge,
    tally: Tally,
}

/// What stdout carries. Words go to stderr unless they are that.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Words,
    Reports,
    Runtimes,
}

impl<'a> Screen<'a> {
    fn new(session: &'a Session, step: Step, dry_run: bool, format: Format, verbosity: u32) -> Self {
        let (stdout, form) = match format {
            Format::Json => (Content::Reports, Form::Json),
            Format::Text if step == Step::Migrate && dry_run => (Content::Runtimes, Form::Plain),
            Format::Text => (Content::Words, Form::new(format, verbosity)),
        };
        Self { session, stdout, gauge: Gauge::new(form, step.name()), tally: Tally::new(step, dry_run) }
    }

    async fn show<M>(
        mut self,
        reply: Result<Response<Streaming<M>>, Status>,
        report_of: fn(M) -> Option<Report>,
    ) -> Result<Exit, Error> {
        let mut stream = self.session.answer(reply)?;
        let mut complete = true;
        while let Some(message) = stream.message().await.map_err(|status| self.cut_off(status))? {
            let report = report_of(message).ok_or(INCOMPLETE)?;
            complete = report.done >= report.total;
            self.add(&report)?;
        }
        if !complete {
            return Err(self.cut_off(Status::unavailable("the runtime-manager stopped before the last runtime")));
        }
        self.say(&[self.tally.summary()]);
        Ok(self.tally.exit())
    }

    fn add(&mut self, report: &Report) -> Result<(), Error> {
        self.gauge.measure(report.done, report.total);
        let lines = self.tally.add(report);
        if self.stdout == Content::Reports {
            self.gauge.print(&[json::line(report)]);
            return Ok(());
        }
        self.say(&lines);
        if self.stdout == Content::Runtimes && !report.runtime_json.is_empty() {
            output::line("---")?;
            show_document(ResourceFormat::Yaml, &report.runtime_json)?;
        }
        Ok(())
    }

    fn say(&self, lines: &[String]) {
        if self.stdout == Content::Words { self.gauge.print(lines) } else { self.gauge.note(lines) }
    }

    fn cut_off(&self, status: Status) -> Error {
        let advice = "What has started goes on, and the same command does the rest.".to_owned();
        Error::LostTrack { cause: Box::new(self.session.explain(status)), advice }
    }
}
