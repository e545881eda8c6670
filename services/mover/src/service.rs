//! The mover's RPCs.

use ferry_api::mover::mover_service_server::MoverService;
use ferry_api::mover::operation::Request as Asked;
use ferry_api::mover::*;
use ferry_api::operation::{newest_first, parse_id};
use ferry_server::Caller;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::backups::Turn;
use crate::{Mover, backups};

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl MoverService for Mover {
    type DiffBackupStream = BoxStream<'static, Result<DiffBackupResponse, Status>>;
    type WatchOperationStream = ReceiverStream<Result<WatchOperationResponse, Status>>;

    async fn r#move(&self, request: Request<MoveRequest>) -> Reply<MoveResponse> {
        let operation = self.0.start(&Caller::of(&request)?, Asked::Move(request.into_inner())).await?;
        Ok(Response::new(MoveResponse { operation: Some(operation) }))
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Reply<BackupResponse> {
        let operation = self.0.start(&Caller::of(&request)?, Asked::Backup(request.into_inner())).await?;
        Ok(Response::new(BackupResponse { operation: Some(operation) }))
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<RestoreResponse> {
        let operation = self.0.start(&Caller::of(&request)?, Asked::Restore(request.into_inner())).await?;
        Ok(Response::new(RestoreResponse { operation: Some(operation) }))
    }

    async fn verify_backup(&self, request: Request<VerifyBackupRequest>) -> Reply<VerifyBackupResponse> {
        let (turn, mover) = (Turn::take(&Caller::of(&request)?).await?, self.0.clone());
        turn.spend(async move { backups::verify(&mover.config, request.into_inner()).await }).await.map(Response::new)
    }

    async fn list_backups(&self, request: Request<ListBackupsRequest>) -> Reply<ListBackupsResponse> {
        backups::list(&self.0.config, request.into_inner()).await.map(Response::new)
    }

    async fn diff_backup(&self, request: Request<DiffBackupRequest>) -> Reply<Self::DiffBackupStream> {
        let messages = backups::diff(&self.0.config, &Caller::of(&request)?, request.into_inner()).await?;
        Ok(Response::new(Box::pin(tokio_stream::iter(messages.into_iter().map(Ok)))))
    }

    async fn extract_backup(&self, request: Request<ExtractBackupRequest>) -> Reply<ExtractBackupResponse> {
        let (turn, mover) = (Turn::take(&Caller::of(&request)?).await?, self.0.clone());
        turn.spend(async move { backups::extract(&mover.config, request.into_inner()).await }).await.map(Response::new)
    }

    async fn prune_backups(&self, request: Request<PruneBackupsRequest>) -> Reply<PruneBackupsResponse> {
        backups::prune(&self.0.config, request.into_inner()).await.map(Response::new)
    }

    async fn get_operation(&self, request: Request<GetOperationRequest>) -> Reply<GetOperationResponse> {
        let operation = self.0.get(&parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(GetOperationResponse { operation: Some(operation) }))
    }

    async fn list_operations(&self, request: Request<ListOperationsRequest>) -> Reply<ListOperationsResponse> {
        let visible = self.0.list(&Caller::of(&request)?).await?;
        let ListOperationsRequest { page_size, page_token } = request.into_inner();
        let (operations, next_page_token) =
            ferry_api::page(visible, |it| newest_first(it.create_time, &it.id), "", page_size, &page_token)?;
        Ok(Response::new(ListOperationsResponse { operations, next_page_token }))
    }

    /// For callers of this trait. [`Mover::routes`] sends the same events without decoding them.
    async fn watch_operation(&self, request: Request<WatchOperationRequest>) -> Reply<Self::WatchOperationStream> {
        let mut events = self.0.watch(request.into_inner()).await?;
        Ok(Response::new(ferry_server::stream(&CancellationToken::new(), async move |sender| {
            while let Some(event) = events.try_next().await? {
                // If the caller has gone, this task is about to be ended.
                let _ = sender.send(Ok(event.decode())).await;
            }
            Ok(())
        })))
    }

    async fn cancel_operation(&self, request: Request<CancelOperationRequest>) -> Reply<CancelOperationResponse> {
        let operation = self.0.cancel(&parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(CancelOperationResponse { operation: Some(operation) }))
    }

    async fn resume_operation(&self, request: Request<ResumeOperationRequest>) -> Reply<ResumeOperationResponse> {
        let ResumeOperationRequest { id, handover } = request.into_inner();
        let operation = self.0.resume(&parse_id("id", &id)?, handover).await?;
        Ok(Response::new(ResumeOperationResponse { operation: Some(operation) }))
    }
}
