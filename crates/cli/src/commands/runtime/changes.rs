//! The commands that start an operation on one runtime.

use ferry_api::runtime::{
    DeprovisionRequest, ExpireRequest, Operation, OperationState, ProvisionRequest, UpdateRequest,
    WatchOperationResponse,
};
use ferry_runtime::Plan;
use serde_json::json;

use super::{answer::show_document, follow::follow, reads};
use crate::{
    args::{ChangeFlags, Format, Globals, ResourceFormat, RunFlags},
    commands::manager::{Need, Session},
    outcome::{Error, Exit},
    output::{
        self,
        render::{json, runtime::operations},
        report::Form,
    },
};

pub enum Change<'a> {
    Provision(ProvisionRequest),
    Update(UpdateRequest),
    /// Unsuspends this instance, or suspends it.
    Activity(&'a str, bool),
    Expire(&'a str),
    Deprovision(&'a str),
}

pub async fn run(change: Change<'_>, flags: &ChangeFlags, globals: &Globals) -> Result<Exit, Error> {
    Session::run(&flags.manager, globals, Need::of_change(flags.run.dry_run), async |session| {
        let (operation, runtime_json) = send(session, change, &flags.run).await?;
        match operation {
            _ if flags.run.dry_run => show_dry_run(flags.output, operation, &runtime_json),
            Some(operation) if flags.no_wait && operation.state() == OperationState::InProgress => {
                output::notes(&session.advice.left(&operation.id));
                show_start(flags.output, Some(operation))
            }
            Some(operation) => return follow(session, operation, Form::new(flags.output, globals.verbosity)).await,
            None => show_start(flags.output, None),
        }?;
        Ok(Exit::Done)
    })
    .await
}

/// Returns the operation, and the Runtime of a dry run.
async fn send(session: &Session, change: Change<'_>, run: &RunFlags) -> Result<(Option<Operation>, String), Error> {
    let (validate_only, request_id) = (run.dry_run, run.request_id.map(|id| id.to_string()).unwrap_or_default());
    let mut client = session.client();
    let update = match change {
        Change::Provision(request) => {
            let request = ProvisionRequest { validate_only, request_id, ..request };
            let response = session.answer(client.provision(request).await)?;
            warn(&response.warnings);
            return Ok((response.operation, response.runtime_json));
        }
        Change::Expire(instance) => {
            let request = ExpireRequest { instance_id: instance.to_owned(), validate_only, request_id };
            return session.answer(client.expire(request).await).map(|it| (it.operation, String::new()));
        }
        Change::Deprovision(instance) => {
            let request = DeprovisionRequest { instance_id: instance.to_owned(), validate_only, request_id };
            return session.answer(client.deprovision(request).await).map(|it| (it.operation, String::new()));
        }
        Change::Update(request) => request,
        Change::Activity(instance, active) => activity(session, instance, active).await?,
    };
    let request = UpdateRequest { validate_only, request_id, ..update };
    let response = session.answer(client.update(request).await)?;
    warn(&response.warnings);
    Ok((response.operation, response.runtime_json))
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
}

/// The service ignores `active` on other plans than a trial, which here would pass for a success.
async fn activity(session: &Session, instance: &str, active: bool) -> Result<UpdateRequest, Error> {
    let (plan, instance_id) = (reads::fetch(session, instance).await?.plan, instance.to_owned());
    if Plan::find(&plan).is_some_and(|plan| !plan.can_suspend()) {
        return Err(Error::NoTrial { instance: instance_id, plan });
    }
    Ok(UpdateRequest { instance_id, context_json: json!({ "active": active }).to_string(), ..UpdateRequest::default() })
}

fn show_dry_run(format: Format, repeated: Option<Operation>, runtime_json: &str) -> Result<(), Error> {
    repeated.iter().for_each(|first| output::note(&format!("This repeats operation {}.", first.id)));
    output::note("Dry run: the request would be accepted. Nothing was changed.");
    match (format, runtime_json) {
        (Format::Text, "") => Ok(()),
        (Format::Json, "") => show_start(format, repeated),
        (Format::Text, _) => show_document(ResourceFormat::Yaml, runtime_json),
        (Format::Json, _) => show_document(ResourceFormat::Json, runtime_json),
    }
}

fn show_start(format: Format, operation: Option<Operation>) -> Result<(), Error> {
    match (format, &operation) {
        (Format::Json, _) => output::line(&json::line(&WatchOperationResponse { operation })),
        (Format::Text, Some(operation)) => output::lines(&[operations::title(operation)]),
        (Format::Text, None) => output::line("There is nothing to do."),
    }
}
