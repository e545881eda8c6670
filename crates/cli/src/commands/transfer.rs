//! `ferry move`, `ferry backup` and `ferry restore`.

use ferry_api::{
    MoverClient,
    mover::{
        BackupLocation, BackupRequest, CloneProvidersRequest, MoveRequest, Operation, ProviderRun, RecoverRequest,
        RestoreRequest, backup_location::Place, operation::Request,
    },
    status::invalid,
};
use ferry_backup::{KeyError, Recipients};
use ferry_store::Url;
use tonic::Status;

use super::{
    documents,
    follow::{Follower, Role},
    hints, lookup,
    providers::config,
    revert, snapshots,
};
use crate::{
    args::{
        Globals, MoveArgs, RecipientFlags, Service, given,
        placement::{Placement, Side},
        request::Transfer,
    },
    connection::{Connection, has_default_kubeconfig},
    outcome::{Error, Exit},
    output,
};

pub async fn run(args: &MoveArgs, globals: &Globals) -> Result<Exit, Error> {
    let Transfer { placement, mut request, ignored } = Transfer::new(args, &globals.servers)?;
    given(&args.config).map_or(Ok(()), check_config)?;
    for flag in ignored {
        output::note(&format!("warning: {flag} has no effect here, as in clusterctl"));
    }

    if let (
        Some(path),
        Request::Move(MoveRequest { adaptation, .. }) | Request::Restore(RestoreRequest { adaptation, .. }),
    ) = (&args.adaptation.edits, &mut request)
    {
        adaptation.get_or_insert_default().edits = documents::edits(path)?;
    }

    let rules = documents::rules(&args.selection.overrides.rules)?;
    match &mut request {
        Request::Move(MoveRequest { selection, .. }) | Request::Backup(BackupRequest { selection, .. }) => {
            selection.get_or_insert_default().rules = rules;
        }
        Request::Restore(request) => request.rules = rules,
        Request::Providers(_) => {}
    }

    let connection = Connection::open(Service::Mover, &placement)?;
    // The default namespace comes before the follower, while Ctrl-C still ends a credential plugin that hangs.
    match &mut request {
        Request::Move(request) => connection.fill_namespace(request.selection.get_or_insert_default()).await?,
        Request::Backup(request) => {
            request.recipients =
                recipients(&args.encryption).map_err(|cause| invalid("recipients", cause.to_string()))?;
            anchor(request.location.get_or_insert_default(), &placement)?;
            connection.fill_namespace(request.selection.get_or_insert_default()).await?;
            if args.snapshots.follow {
                return snapshots::follow(&connection, request.clone(), &args.snapshots, args.report.output).await;
            }
        }
        Request::Restore(request) => {
            anchor(request.location.get_or_insert_default(), &placement)?;
            let by_search = placement.is_embedded() && !Side::from(&args.target).kubeconfig.is_given();
            if let Some(recovery) = &mut request.recovery {
                recovery.images = config::images(given(&args.config)).await?;
            } else if request.validate_only && by_search && !has_default_kubeconfig().await {
                output::note("warning: no usable kubeconfig was found, so this dry run checks only the backup");
                request.target.clear();
            }
        }
        Request::Providers(_) => {}
    }

    // The commands that a recovery advises must not wait for the lost cluster.
    let placement = if args.recovery.is_some() { placement.without_source() } else { placement };
    let new_follower = || Follower::new(&connection, &placement, Role::Driver, args.report, globals.verbosity);
    let client = ferry_api::mover_client(connection.channel());
    if let (true, Request::Move(request)) = (args.with_providers, &mut request) {
        let exit = clone_providers(new_follower()?, client.clone(), request, given(&args.config)).await?;
        if exit != Exit::Done {
            return Ok(exit);
        }
    }
    let mut follower = new_follower()?;
    let call = start(client.clone(), request.clone());
    let operation = match follower.start(call).await {
        Ok(Some(operation)) => operation,
        Ok(None) => return Ok(Exit::Interrupted),
        Err(error) => return Err(hints::with_way_past_the_source(error, &request, &placement).await),
    };
    if let Some(archive) =
        operation.request.as_ref().and_then(restored_url).filter(|&it| Some(it) != restored_url(&request))
    {
        output::note(&format!("Taking {archive}"));
    }
    let exit = follower.follow(&operation, 0).await?.into();
    if let Request::Move(MoveRequest { selection: Some(selection), .. })
    | Request::Backup(BackupRequest { selection: Some(selection), .. }) = &request
        && follower.found_no_cluster()
    {
        hints::note_other_clusters(&connection, selection).await;
    }
    drop(follower);
    if args.revert_on_timeout {
        revert::if_timed_out(new_follower, client, &operation.id, exit).await
    } else {
        Ok(exit)
    }
}

/// The clone is an operation of its own, which has ended before the move pauses anything.
async fn clone_providers(
    mut follower: Follower<'_>,
    mut client: MoverClient,
    moving: &mut MoveRequest,
    config: Option<&str>,
) -> Result<Exit, Error> {
    let request = CloneProvidersRequest {
        source: moving.source.clone(),
        target: moving.target.clone(),
        images: config::images(config).await?,
        run: Some(ProviderRun {
            validate_only: moving.validate_only,
            labels: moving.labels.clone(),
            ..ProviderRun::default()
        }),
    };
    let call = async { Ok(client.clone_providers(request).await?.into_inner().operation) };
    let Some(operation) = follower.start(call).await? else { return Ok(Exit::Interrupted) };
    let exit = follower.follow(&operation, 0).await?.into();
    if moving.validate_only && exit == Exit::Done {
        let planned = lookup::get(client, operation.id).await?.unwrap_or_default().provider_steps;
        if !planned.is_empty() {
            output::note(
                "warning: the target lacks those providers until then, so this dry run checks only the source",
            );
            moving.target.clear();
        }
    }
    Ok(exit)
}

fn restored_url(request: &Request) -> Option<&str> {
    match request {
        Request::Restore(RestoreRequest {
            location: Some(BackupLocation { place: Some(Place::Url(url)) }), ..
        }) => Some(url),
        _ => None,
    }
}

pub async fn start(mut client: MoverClient, request: Request) -> Result<Option<Operation>, Status> {
    Ok(match request {
        Request::Move(request) => client.r#move(request).await?.into_inner().operation,
        Request::Backup(request) => client.backup(request).await?.into_inner().operation,
        Request::Restore(mut restore) => match restore.recovery.take() {
            None => client.restore(restore).await?.into_inner().operation,
            recovery => {
                client.recover(RecoverRequest { restore: Some(restore), recovery }).await?.into_inner().operation
            }
        },
        Request::Providers(_) => return Err(invalid("request", "it is the record of a change of providers")),
    })
}

/// Readies a location for its request.
pub fn anchor(location: &mut BackupLocation, placement: &Placement) -> Result<(), Error> {
    match &mut location.place {
        Some(Place::Directory(path)) => *path = absolute(path, placement)?,
        Some(Place::Url(url)) => check_url(url)?,
        None => {}
    }
    Ok(())
}

/// Makes a local directory absolute, so that the operation's record means the same from any working directory.
pub fn absolute(path: &str, placement: &Placement) -> Result<String, Error> {
    if !placement.is_embedded() || path.contains("://") {
        return Ok(path.to_owned());
    }
    let absolute = std::path::absolute(path).and_then(|absolute| {
        absolute.into_os_string().into_string().map_err(|_| std::io::Error::other("its path is not UTF-8"))
    });
    absolute.map_err(|source| Error::Directory { path: path.to_owned(), source })
}

/// The mover checks this too, but a credential must not even be sent to it.
pub fn check_url(url: &str) -> Result<(), Error> {
    url.parse::<Url>().map(drop).map_err(|cause| invalid("the URL", cause.to_string()).into())
}

/// Checked here for the same reason: one of them may be a private key.
fn recipients(flags: &RecipientFlags) -> Result<Vec<String>, KeyError> {
    let mut keys = flags.recipients.clone();
    for path in &flags.recipients_files {
        keys.extend(Recipients::listed_in(path.as_ref())?);
    }
    Recipients::parse(&keys).map(|_| keys)
}

/// clusterctl fails on a configuration file that is missing, so a script may count on that.
fn check_config(path: &str) -> Result<(), Error> {
    if path.starts_with("http://") || path.starts_with("https://") {
        return Ok(());
    }
    std::fs::metadata(path).map(drop).map_err(|source| Error::Config { path: path.to_owned(), source })
}
