//! The rights that the mover's RPCs need.

use ferry_api::mover::diff_backup_request::Other;
use ferry_api::mover::operation::Request;
use ferry_api::mover::*;
use ferry_api::operation::parse_id;
use ferry_server::Audit::{Always, Never};
use ferry_server::{Needs, Policy, Right};
use tonic::Status;

use crate::location::{parse_directory, parse_url};
use crate::reach::{Reach, on_backups};
use crate::{BackupRoot, Location, Mover, SERVICE_NAME};

type Rights = Result<Vec<Right>, Status>;

impl Mover {
    /// Who may call the service.
    pub fn policy(&self) -> Policy {
        Policy::new(SERVICE_NAME)
            .rule("Move", Always, self.by_request(|root, it| to_start(root, Request::Move(it))))
            .rule("Backup", Always, self.by_request(|root, it| to_start(root, Request::Backup(it))))
            .rule("Restore", Always, self.by_request(|root, it| to_start(root, Request::Restore(it))))
            .rule("VerifyBackup", Never, self.by_request(to_verify))
            .rule("ListBackups", Never, self.by_request(|root, it: ListBackupsRequest| at_url(root, "get", &it.url)))
            .rule("DiffBackup", Never, self.by_request(to_diff))
            .rule("ExtractBackup", Always, self.by_request(to_extract))
            .rule(
                "PruneBackups",
                Always,
                self.by_request(|root, it: PruneBackupsRequest| at_url(root, "delete", &it.url)),
            )
            .filtered("ListOperations")
            .lookup("GetOperation", Never, self.by_record(Reach::rights_to_see, |it: GetOperationRequest| it.id))
            .lookup("WatchOperation", Never, self.by_record(Reach::rights_to_see, |it: WatchOperationRequest| it.id))
            .lookup("CancelOperation", Always, self.by_record(Reach::rights_to_run, |it: CancelOperationRequest| it.id))
            .lookup("ResumeOperation", Always, self.by_record(Reach::rights_to_run, |it: ResumeOperationRequest| it.id))
    }

    fn by_request<R>(&self, rights: fn(&BackupRoot, R) -> Rights) -> impl Fn(R) -> Rights + use<R> {
        let root = self.0.config.backup_root.clone();
        move |request| rights(&root, request)
    }

    fn by_record<R>(
        &self,
        rights: fn(Reach) -> Vec<Right>,
        id: fn(R) -> String,
    ) -> impl Fn(R) -> futures::future::BoxFuture<'static, Result<Needs, Status>> + use<R> {
        let operations = self.0.clone();
        move |request| {
            let (operations, id) = (operations.clone(), id(request));
            Box::pin(async move {
                let operation = operations.get(&parse_id("id", &id)?).await?;
                let reach = operations.reach(&operation);
                Ok(Needs::OverOperation(operation.id, rights(reach)))
            })
        }
    }
}

fn to_start(root: &BackupRoot, request: Request) -> Rights {
    crate::job::Job::parse(&request)?;
    Ok(Reach::of_request(root, &request).rights_to_run())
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
