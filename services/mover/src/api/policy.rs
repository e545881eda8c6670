//! The rights that the mover's RPCs need.

use std::sync::Arc;

use ferry_api::mover::diff_backup_request::Other;
use ferry_api::mover::mover_service_server::SERVICE_NAME;
use ferry_api::mover::operation::Request;
use ferry_api::mover::*;
use ferry_api::operation::parse_id;
use ferry_server::Audit::{Always, Never};
use ferry_server::{Needs, Policy, Right};
use tonic::Status;

use crate::config::Config;
use crate::location::{BackupRoot, Location, parse_directory, parse_url};
use crate::operations::runs::Runs;
use crate::operations::{control, following};
use crate::required_rights::{RequiredRights, on_backups};
use crate::spec;
use crate::spec::providers::ProviderRequest;

type Rights = Result<Vec<Right>, Status>;

/// Who may call the service.
pub(crate) fn policy(config: &Arc<Config>, runs: &Arc<Runs>) -> Policy {
    let root = &config.backup_root;
    Policy::new(SERVICE_NAME)
        .rule("Move", Always, by_request(root, |root, it| to_start(root, Request::Move(it))))
        .rule("Backup", Always, by_request(root, |root, it| to_start(root, Request::Backup(it))))
        .rule("Restore", Always, by_request(root, |root, it| to_start(root, Request::Restore(it))))
        .rule("FollowSnapshots", Always, by_request(root, to_follow))
        .rule("Recover", Always, by_request(root, |root, it| to_start(root, spec::parse::of_recovery(it))))
        .rule("Fence", Always, |it: FenceRequest| Ok(vec![Right::to("recover", "clusters").named(&it.cluster)]))
        .rule("InstallProviders", Always, by_request(root, to_change::<InstallProvidersRequest>))
        .rule("UpgradeProviders", Always, by_request(root, to_change::<UpgradeProvidersRequest>))
        .rule("DeleteProviders", Always, by_request(root, to_change::<DeleteProvidersRequest>))
        .rule("CloneProviders", Always, by_request(root, to_change::<CloneProvidersRequest>))
        .rule("RenderProviders", Never, |_: RenderProvidersRequest| Ok(vec![Right::to("render", "providers")]))
        .rule("VerifyBackup", Never, by_request(root, to_verify))
        .rule("ListBackups", Never, by_request(root, |root, it: ListBackupsRequest| at_url(root, "get", &it.url)))
        .rule("DiffBackup", Never, by_request(root, to_diff))
        .rule("ExtractBackup", Always, by_request(root, to_extract))
        .rule("PruneBackups", Always, by_request(root, |root, it: PruneBackupsRequest| at_url(root, "delete", &it.url)))
        .filtered("ListOperations")
        .lookup(
            "GetOperation",
            Never,
            by_record(config, runs, RequiredRights::for_seeing, |it: GetOperationRequest| it.id),
        )
        .lookup(
            "StreamOperationObjects",
            Never,
            by_record(config, runs, RequiredRights::for_seeing, |it: StreamOperationObjectsRequest| it.id),
        )
        .lookup(
            "WatchOperation",
            Never,
            by_record(config, runs, RequiredRights::for_seeing, |it: WatchOperationRequest| it.id),
        )
        .lookup(
            "CancelOperation",
            Always,
            by_record(config, runs, RequiredRights::for_running, |it: CancelOperationRequest| it.id),
        )
        .lookup(
            "ResumeOperation",
            Always,
            by_record(config, runs, RequiredRights::for_running, |it: ResumeOperationRequest| it.id),
        )
        .lookup(
            "RevertOperation",
            Always,
            by_record(config, runs, RequiredRights::for_reverting, |it: RevertOperationRequest| it.id),
        )
}

fn by_request<R>(root: &BackupRoot, rights: fn(&BackupRoot, R) -> Rights) -> impl Fn(R) -> Rights + use<R> {
    let root = root.clone();
    move |request| rights(&root, request)
}

fn by_record<R>(
    config: &Arc<Config>,
    runs: &Arc<Runs>,
    rights: fn(RequiredRights) -> Vec<Right>,
    id: fn(R) -> String,
) -> impl Fn(R) -> futures::future::BoxFuture<'static, Result<Needs, Status>> + use<R> {
    let config = config.clone();
    let runs = runs.clone();
    move |request| {
        let config = config.clone();
        let runs = runs.clone();
        let id = id(request);
        Box::pin(async move {
            let operation = control::get(&config, &runs, &parse_id("id", &id)?).await?;
            let required = RequiredRights::of_operation(&config.backup_root, &operation);
            Ok(Needs::OverOperation(operation.id, rights(required)))
        })
    }
}

fn to_start(root: &BackupRoot, request: Request) -> Rights {
    spec::parse::parse(&request)?;
    Ok(RequiredRights::of_request(root, &request).for_running())
}

fn to_change<R: Into<ProviderRequest>>(root: &BackupRoot, request: R) -> Rights {
    to_start(root, Request::Providers(request.into().change))
}

/// It also removes old snapshots.
fn to_follow(root: &BackupRoot, request: FollowSnapshotsRequest) -> Rights {
    let mut rights = to_start(root, following::backup_of(&request))?;
    let location = Location::parse("backup.location", request.backup.unwrap_or_default().location.as_ref())?;
    rights.push(on_backups(root, "delete", &location));
    Ok(rights)
}

fn to_verify(root: &BackupRoot, request: VerifyBackupRequest) -> Rights {
    Ok(vec![on_backups(root, "get", &Location::parse("location", request.location.as_ref())?)])
}

/// A comparison with a cluster shows what a backup of it would hold. Its namespaces may come from the old backup, so
/// they are checked again once they are known.
fn to_diff(root: &BackupRoot, request: DiffBackupRequest) -> Rights {
    let mut rights = to_verify(root, VerifyBackupRequest { location: request.location })?;
    match (request.other, request.selection.unwrap_or_default()) {
        (Some(Other::OtherLocation(other)), _) => {
            rights.push(on_backups(root, "get", &Location::parse("other_location", Some(&other))?));
        }
        (Some(Other::Cluster(cluster)), selection) if selection.all_namespaces || !selection.namespaces.is_empty() => {
            ferry_api::parse_selection(Some(&selection))?;
            rights.extend(Right::to("backup", "clusters").named(&cluster).within_each(&selection.namespaces));
        }
        _ => {}
    }
    Ok(rights)
}

fn to_extract(root: &BackupRoot, request: ExtractBackupRequest) -> Rights {
    let directory = Location::Directory(parse_directory("directory", &request.directory)?);
    Ok([at_url(root, "get", &request.url)?, vec![on_backups(root, "create", &directory)]].concat())
}

fn at_url(root: &BackupRoot, verb: &'static str, url: &str) -> Rights {
    Ok(vec![on_backups(root, verb, &Location::Url(parse_url("url", url)?))])
}
