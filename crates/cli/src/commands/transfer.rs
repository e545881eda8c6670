//! `ferry move`, `ferry backup` and `ferry restore`.

use ferry_api::{
    MoverClient,
    mover::{BackupLocation, MoveRequest, Operation, RestoreRequest, backup_location::Place, operation::Request},
};
use tonic::Status;

use crate::{
    args::{Globals, MoveArgs, given},
    connection::{Connection, has_default_kubeconfig},
    documents,
    error::Error,
    exit::Exit,
    follow::{Follower, Role},
    output,
    placement::{Placement, Service, Side},
    transfer::Transfer,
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

    let connection = Connection::open(Service::Mover, &placement)?;
    // The default namespace comes before the follower, while Ctrl-C still ends a credential plugin that hangs.
    match &mut request {
        Request::Move(request) => connection.fill_namespace(request.selection.get_or_insert_default()).await?,
        Request::Backup(request) => {
            anchor(request.location.get_or_insert_default(), &placement)?;
            connection.fill_namespace(request.selection.get_or_insert_default()).await?;
        }
        Request::Restore(request) => {
            anchor(request.location.get_or_insert_default(), &placement)?;
            let by_search = placement.is_embedded() && !Side::from(&args.target).kubeconfig.is_given();
            if request.validate_only && by_search && !has_default_kubeconfig().await {
                output::note("warning: no usable kubeconfig was found, so this dry run checks only the backup");
                request.target.clear();
            }
        }
    }

    let mut follower = Follower::new(&connection, &placement, Role::Driver, args.report, globals.verbosity)?;
    match follower.start(start(ferry_api::mover_client(connection.channel()), request)).await? {
        Some(operation) => follower.follow(&operation, 0).await.map(Exit::from),
        None => Ok(Exit::Interrupted),
    }
}

async fn start(mut client: MoverClient, request: Request) -> Result<Option<Operation>, Status> {
    Ok(match request {
        Request::Move(request) => client.r#move(request).await?.into_inner().operation,
        Request::Backup(request) => client.backup(request).await?.into_inner().operation,
        Request::Restore(request) => client.restore(request).await?.into_inner().operation,
    })
}

/// Makes a local directory absolute, so that the operation's record means the same from any working directory.
pub fn anchor(location: &mut BackupLocation, placement: &Placement) -> Result<(), Error> {
    if let (Some(Place::Directory(path)), true) = (&mut location.place, placement.is_embedded()) {
        let absolute = std::path::absolute(&*path).and_then(|absolute| {
            absolute.into_os_string().into_string().map_err(|_| std::io::Error::other("its path is not UTF-8"))
        });
        *path = absolute.map_err(|source| Error::Directory { path: path.clone(), source })?;
    }
    Ok(())
}

/// clusterctl fails on a configuration file that is missing, so a script may count on that.
fn check_config(path: &str) -> Result<(), Error> {
    if path.starts_with("http://") || path.starts_with("https://") {
        return Ok(());
    }
    std::fs::metadata(path).map(drop).map_err(|source| Error::Config { path: path.to_owned(), source })
}
