//! `ferry operations`.

use ferry_api::mover::{
    CancelOperationRequest, ListOperationsRequest, ListOperationsResponse, ResumeOperationRequest,
    RevertOperationRequest,
};

use super::{
    documents,
    follow::{Ending, Follower, Role, see_through},
    lookup::{self, Access, get, whole_id},
    revert,
};
use crate::{
    args::{
        Format, Globals, OperationsCommand, Service,
        placement::{Placement, Side},
        request,
    },
    connection::{Connection, has_default_kubeconfig},
    outcome::{Error, Exit},
    output::{
        self, program,
        render::{advice::Advice, elsewhere, operations},
        show,
    },
};

pub async fn run(command: OperationsCommand, globals: &Globals) -> Result<Exit, Error> {
    let placement = place(&command, globals).await?;
    let connection = Connection::open(Service::Mover, &placement)?;
    let mut client = ferry_api::mover_client(connection.channel());
    let follower = |role, report| Follower::new(&connection, &placement, role, report, globals.verbosity);
    match command {
        OperationsCommand::List { output, filters, .. } => list(&connection, &placement, filters.into(), output).await,
        OperationsCommand::Get { id, output, .. } => {
            let id = whole_id(&connection, &id, Access::Read).await?;
            let operation = get(client, id).await.map_err(|status| connection.explain(status))?;
            let operation = operation.ok_or(Error::Incomplete(Service::Mover))?;
            let next_step = Advice::new(&program(), &placement).next_step(&operation);
            show(output, &operation, |it| operations::describe(it).into_iter().chain(next_step).collect())?;
            Ok(Exit::Done)
        }
        OperationsCommand::Watch { id, after, report, .. } => {
            let id = whole_id(&connection, &id, Access::Read).await?;
            // Fetching it first makes a wrong address or id fail at once, where a watch would keep trying.
            see_through(follower(Role::Observer, report)?, get(client, id), Some(after)).await.map(Exit::from)
        }
        OperationsCommand::Resume { id, accept_clusters, handover, report, .. } => {
            let id = whole_id(&connection, &id, Access::Change).await?;
            let request = ResumeOperationRequest { id, accept_clusters, handover: Some(request::handover(&handover)) };
            let call = async { Ok(client.resume_operation(request).await?.into_inner().operation) };
            see_through(follower(Role::Driver, report)?, call, None).await.map(Exit::from)
        }
        OperationsCommand::Revert { id, dry_run, edits, labels, accept, handover, report, .. } => {
            let access = if dry_run { Access::Read } else { Access::Change };
            let request = RevertOperationRequest {
                handover: Some(request::handover(&handover)),
                validate_only: dry_run,
                accept: accept.codes,
                edits: edits.as_deref().map(documents::edits).transpose()?.unwrap_or_default(),
                labels: labels.to_map()?,
                id: whole_id(&connection, &id, access).await?,
            };
            revert::run(follower(Role::Driver, report)?, client, request).await.map(Exit::from)
        }
        OperationsCommand::Cancel { id, report, .. } => {
            let id = whole_id(&connection, &id, Access::Change).await?;
            let call =
                async { Ok(client.cancel_operation(CancelOperationRequest { id }).await?.into_inner().operation) };
            Ok(match see_through(follower(Role::Driver, report)?, call, None).await? {
                // Here a cancelled operation is what was asked for, and a finished one is not.
                Ending::Reached(Exit::Interrupted) => Exit::Done,
                Ending::Reached(Exit::Done | Exit::NotReady) => {
                    output::note("error: the operation finished before it could be cancelled");
                    Exit::Failed
                }
                other => other.into(),
            })
        }
    }
}

async fn list(
    connection: &Connection,
    placement: &Placement,
    filters: ListOperationsRequest,
    format: Format,
) -> Result<Exit, Error> {
    let is_filtered = filters != ListOperationsRequest::default();
    let listed = lookup::list(connection, filters).await?;
    listed.warn_of_gaps();
    let is_complete = listed.is_complete();
    let if_empty = match (is_complete, is_filtered) {
        (false, _) => "No operation was found on the clusters that could be read.",
        (true, true) => "No operation matches the filters.",
        (true, false) => "There are no operations.",
    };
    let all = ListOperationsResponse { operations: listed.operations, ..Default::default() };
    show(format, &all, |all| operations::list(&all.operations, if_empty))?;
    if all.operations.is_empty() && is_complete {
        output::notes(&elsewhere::operations(placement));
    }
    let advice = Advice::new(&program(), placement);
    let orphans = all.operations.iter().filter(|it| it.mover_is_dead);
    orphans.filter_map(|it| advice.next_step(it)).for_each(|step| output::note(&step));
    Ok(Exit::Done)
}

async fn place(command: &OperationsCommand, globals: &Globals) -> Result<Placement, Error> {
    use OperationsCommand::{Cancel, Get, List, Resume, Revert, Watch};
    let (List { records, .. }
    | Get { records, .. }
    | Watch { records, .. }
    | Cancel { records, .. }
    | Resume { records, .. }
    | Revert { records, .. }) = command;
    let (source, target) = (Side::from(&records.source), Side::from(&records.target));
    let only_target = !source.kubeconfig.is_given() && target.kubeconfig.is_given();
    let placement = Placement::new(Service::Mover, &globals.servers, source, target, &records.state)?;
    let placement = if let Resume { keys, .. } = command { placement.with_keys(keys)? } else { placement };
    // Records are on the target, so having no kubeconfig of one's own must not stand in the way of using them.
    Ok(if only_target && !has_default_kubeconfig().await { placement.without_source() } else { placement })
}
