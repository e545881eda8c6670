//! `ferry backup list`, `verify`, `diff`, `extract` and `prune`.

use ferry_api::{
    MoverClient,
    discovery::Selection,
    mover::{
        DiffBackupRequest, DiffBackupResponse, ExtractBackupRequest, ListBackupsRequest, ListBackupsResponse,
        PruneBackupsRequest, VerifyBackupRequest, diff_backup_request::Other,
    },
};
use tonic::Status;

use super::{
    documents,
    transfer::{absolute, anchor, check_url},
};
use crate::{
    args::{
        BackupCommand, DiffArgs, Globals, IdentityFlags, Service, StateFlags, Usage,
        placement::{Placement, Side},
        request::{location, selection},
    },
    connection::{Connection, all_pages},
    outcome::{Error, Exit},
    output::{render::backups as render, show},
};

pub async fn run(command: &BackupCommand, globals: &Globals) -> Result<Exit, Error> {
    let place = |keys| placement(globals, Side::default(), keys).map(Placement::without_source);
    let (no_keys, format) = (IdentityFlags::default(), command.format());
    match command {
        BackupCommand::List(args) => {
            check_url(&args.url)?;
            let list = async |mut client: MoverClient| {
                let page = async |page_token| {
                    let request = ListBackupsRequest { url: args.url.clone(), page_size: i32::MAX, page_token };
                    let page = client.list_backups(request).await?.into_inner();
                    Ok((page.archives, page.next_page_token))
                };
                Ok(ListBackupsResponse { archives: all_pages(page).await?, ..Default::default() })
            };
            show(format, &call(&place(&no_keys)?, list).await?, render::list)?;
        }
        BackupCommand::Verify(args) => {
            let (placement, mut location) = (place(&args.keys)?, location(args.location.text()?));
            anchor(&mut location, &placement)?;
            let request = VerifyBackupRequest { location: Some(location) };
            let response = call(&placement, async |mut it| it.verify_backup(request).await).await?.into_inner();
            show(format, &response, render::verification)?;
            return Ok(if response.valid { Exit::Done } else { Exit::Refused });
        }
        BackupCommand::Diff(args) => return diff(args, globals).await,
        BackupCommand::Extract(args) => {
            check_url(&args.url)?;
            let placement = place(&args.keys)?;
            let request =
                ExtractBackupRequest { url: args.url.clone(), directory: absolute(&args.directory, &placement)? };
            let response = call(&placement, async |mut it| it.extract_backup(request).await).await?.into_inner();
            show(format, &response, |response| render::extraction(response, &args.directory))?;
        }
        BackupCommand::Prune(args) => {
            check_url(&args.prefix.url)?;
            let request = PruneBackupsRequest {
                url: args.prefix.url.clone(),
                keep: args.keep,
                keep_hourly: args.keep_hourly,
                keep_daily: args.keep_daily,
                validate_only: args.dry_run,
            };
            let response = call(&place(&no_keys)?, async |mut it| it.prune_backups(request).await).await?.into_inner();
            show(format, &response, |response| render::pruning(response, args.dry_run))?;
        }
    }
    Ok(Exit::Done)
}

async fn diff(args: &DiffArgs, globals: &Globals) -> Result<Exit, Error> {
    let source = Side::from(&args.source);
    let rules = documents::rules(&args.selection.overrides.rules)?;
    let selection =
        Some(Selection { rules, ..selection(&args.selection)? }).filter(|selection| *selection != Selection::default());
    if args.new.is_some() && (source.kubeconfig.is_given() || source.name.is_some() || selection.is_some()) {
        return Err(Usage::Clash("a second backup", "the flags of a cluster").into());
    }
    let placement = placement(globals, source, &args.keys)?;
    let anchored = |text: &str| {
        let mut location = location(text);
        anchor(&mut location, &placement).map(|()| location)
    };
    let other = match &args.new {
        Some(new) => Other::OtherLocation(anchored(new)?),
        None => Other::Cluster(placement.source()?),
    };
    let (location, other) = (Some(anchored(&args.old)?), Some(other));
    let request = DiffBackupRequest { location, other, selection, accept_edits: args.accept_edits };
    let collect = async |mut client: MoverClient| {
        let mut stream = client.diff_backup(request).await?.into_inner();
        let mut whole = DiffBackupResponse::default();
        while let Some(mut batch) = stream.message().await? {
            whole.differences.append(&mut batch.differences);
            whole = DiffBackupResponse { differences: whole.differences, ..batch };
        }
        Ok(whole)
    };
    let response = call(&placement, collect).await?;
    show(args.output, &response, render::differences)?;
    Ok(if args.exit_code && !response.differences.is_empty() { Exit::Refused } else { Exit::Done })
}

fn placement(globals: &Globals, source: Side, keys: &IdentityFlags) -> Result<Placement, Usage> {
    Placement::new(Service::Mover, &globals.servers, source, Side::default(), &StateFlags::default())?.with_keys(keys)
}

async fn call<T>(placement: &Placement, rpc: impl AsyncFnOnce(MoverClient) -> Result<T, Status>) -> Result<T, Error> {
    let connection = Connection::open(Service::Mover, placement)?;
    rpc(ferry_api::mover_client(connection.channel())).await.map_err(|status| connection.explain(status))
}
