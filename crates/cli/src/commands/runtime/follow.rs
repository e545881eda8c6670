//! Sees an operation on a runtime to its end, however often the connection breaks.

use ferry_api::runtime::{Operation, OperationState, WatchOperationRequest, WatchOperationResponse};
use tokio::time::Instant;
use tonic::Status;

use super::reads;
use crate::{
    args::{Globals, ReadFlags},
    commands::manager::{Need, Session},
    connection::outage::{self, Break, Outage},
    outcome::{Error, Exit},
    output::{
        gauge::Gauge,
        render::{json, runtime::operations},
        report::Form,
    },
};

/// `ferry runtime operations watch`.
pub async fn watch(id: &str, flags: &ReadFlags, globals: &Globals) -> Result<Exit, Error> {
    Session::run(&flags.manager, globals, Need::Operations, async |session| {
        // Fetching it first makes a wrong address or id fail at once, where a watch would keep trying.
        let operation = reads::fetch_operation(session, id).await?;
        follow(session, operation, Form::new(flags.output, globals.verbosity)).await
    })
    .await
}

/// Shows each version of an operation from this one on, and returns the code for its ending.
pub async fn follow(session: &Session, operation: Operation, form: Form) -> Result<Exit, Error> {
    session.follows(&operation.id);
    let mut watch = Watch::begin(session, operation, form);
    while let Err(status) = watch.stream().await {
        match watch.outage.judge(&status) {
            Break::Final => {
                let advice = session.advice.left(&watch.latest.id).join(" ");
                return Err(Error::LostTrack { cause: Box::new(session.explain(status)), advice });
            }
            Break::New => watch.gauge.note(&[outage::NOTICE.to_owned()]),
            Break::Known => {}
        }
        Outage::pause().await;
    }
    Ok(watch.end())
}

struct Watch<'a> {
    session: &'a Session,
    form: Form,
    gauge: Gauge,
    outage: Outage,
    latest: Operation,
}

impl<'a> Watch<'a> {
    fn begin(session: &'a Session, operation: Operation, form: Form) -> Self {
        let (gauge, title) = (Gauge::new(form, &operations::kind(&operation)), [operations::title(&operation)]);
        if form == Form::Json {
            gauge.note(&title)
        } else {
            gauge.print(&title)
        }
        let mut watch = Self { session, form, gauge, outage: Outage::default(), latest: Operation::default() };
        watch.show(operation);
        watch
    }

    /// Reads one stream, up to the operation's end.
    async fn stream(&mut self) -> Result<(), Status> {
        if !self.is_running() {
            return Ok(());
        }
        let request = WatchOperationRequest { id: self.latest.id.clone(), after_sequence: self.latest.sequence };
        let mut stream = self.session.client().watch_operation(request).await?.into_inner();
        let opened = Instant::now();
        while self.is_running() {
            let message = stream.message().await;
            self.outage.end_if_healthy(opened);
            let closed = || Status::unavailable("the runtime-manager closed the watch before the operation ended");
            if let Some(operation) = message?.ok_or_else(closed)?.operation {
                self.outage.end();
                self.show(operation);
            }
        }
        Ok(())
    }

    fn is_running(&self) -> bool {
        self.latest.state() == OperationState::InProgress
    }

    fn show(&mut self, operation: Operation) {
        let before = operations::progress(&std::mem::replace(&mut self.latest, operation));
        let progress = operations::progress(&self.latest);
        match self.form {
            Form::Json => {
                self.gauge.print(&[json::line(&WatchOperationResponse { operation: Some(self.latest.clone()) })])
            }
            Form::Plain if self.is_running() && progress != before => self.gauge.print(&[progress]),
            Form::Plain => {}
            Form::Bars => {
                self.gauge.describe(&self.latest.description);
                self.latest.percent.into_iter().for_each(|percent| self.gauge.measure(percent, 100));
            }
        }
    }

    fn end(self) -> Exit {
        if self.latest.state() != OperationState::Succeeded {
            self.gauge.note(&operations::failure(&self.latest));
            return Exit::Failed;
        }
        if self.form != Form::Json {
            self.gauge.print(&[operations::success(&self.latest)]);
        }
        Exit::Done
    }
}
