//! The mover, and its RPCs.

use std::sync::Arc;

use ferry_api::mover::mover_service_server::{MoverService, MoverServiceServer};
use ferry_api::mover::operation::Request as Asked;
use ferry_api::mover::*;
use ferry_api::operation::{WARNING_METADATA, newest_first, parse_id};
use ferry_api::status::invalid;
use ferry_server::{Caller, Policy};
use futures::stream::BoxStream;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::metadata::MetadataValue;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use super::policy::policy;
use crate::backups::calls as backups;
use crate::backups::permit::Permit;
use crate::config::Config;
use crate::operations::filter::Filter;
use crate::operations::runs::Runs;
use crate::operations::start::Start;
use crate::operations::watch::{Watcher, is_last};
use crate::operations::{control, following, gauges, objects, patrol, revert};
use crate::providers::render;
use crate::recovery::fence;
use crate::spec::parse::of_recovery;
use crate::spec::providers::ProviderRequest;

/// A mover. Its operations run on the Tokio runtime, and outlive the calls that start them.
#[derive(Clone)]
pub struct Mover {
    config: Arc<Config>,
    runs: Arc<Runs>,
}

impl Mover {
    /// A mover with no operations yet.
    pub fn new(config: Config) -> Self {
        Self { config: Arc::new(config), runs: Arc::default() }
    }

    /// The gRPC service.
    pub fn routes(&self) -> Routes {
        Routes::new(MoverServiceServer::new(self.clone()))
    }

    /// Who may call the service.
    pub fn policy(&self) -> Policy {
        policy(&self.config, &self.runs)
    }

    /// From now on, finishes the operations of movers that died, and removes expired records.
    pub fn take_over_orphans(&self) {
        self.runs.in_background(patrol::run(self.config.clone(), self.runs.clone()));
    }

    /// From now on, keeps the gauges of operations, pauses and backups up to date, if the process serves metrics.
    pub fn publish_gauges(&self) {
        if ferry_telemetry::metrics::are_on() {
            self.runs.in_background(gauges::publish_regularly(self.config.clone(), self.runs.clone()));
        }
    }

    /// Stops every operation at its next request, and releases it for another mover to take over at once.
    pub async fn shut_down(&self) {
        self.runs.shut_down().await;
    }

    async fn start(&self, caller: &Caller, request: Asked) -> Result<Operation, Status> {
        Start { config: &self.config, runs: &self.runs, caller, provider_config: None }.answer(request).await
    }

    async fn change_providers(&self, request: Request<impl Into<ProviderRequest>>) -> Result<Operation, Status> {
        let caller = &Caller::of(&request)?;
        let ProviderRequest { change, config } = request.into_inner().into();
        let start = Start { config: &self.config, runs: &self.runs, caller, provider_config: Some(config) };
        start.answer(Asked::Providers(change)).await
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl MoverService for Mover {
    type DiffBackupStream = BoxStream<'static, Result<DiffBackupResponse, Status>>;
    type FollowSnapshotsStream = ReceiverStream<Result<FollowSnapshotsResponse, Status>>;
    type RenderProvidersStream = BoxStream<'static, Result<RenderProvidersResponse, Status>>;
    type StreamOperationObjectsStream = BoxStream<'static, Result<StreamOperationObjectsResponse, Status>>;
    type WatchOperationStream = ReceiverStream<Result<WatchOperationResponse, Status>>;

    async fn r#move(&self, request: Request<MoveRequest>) -> Reply<MoveResponse> {
        // A later RevertOperation would take such a move for its own, and report its success.
        if !request.get_ref().reverts.is_empty() {
            return Err(invalid("reverts", "only RevertOperation sets it"));
        }
        let operation = self.start(&Caller::of(&request)?, Asked::Move(request.into_inner())).await?;
        Ok(Response::new(MoveResponse { operation: Some(operation) }))
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Reply<BackupResponse> {
        let operation = self.start(&Caller::of(&request)?, Asked::Backup(request.into_inner())).await?;
        Ok(Response::new(BackupResponse { operation: Some(operation) }))
    }

    async fn restore(&self, request: Request<RestoreRequest>) -> Reply<RestoreResponse> {
        if request.get_ref().recovery.is_some() {
            return Err(invalid("recovery", "only Recover sets it"));
        }
        let operation = self.start(&Caller::of(&request)?, Asked::Restore(request.into_inner())).await?;
        Ok(Response::new(RestoreResponse { operation: Some(operation) }))
    }

    async fn follow_snapshots(&self, request: Request<FollowSnapshotsRequest>) -> Reply<Self::FollowSnapshotsStream> {
        following::answer(&self.config, &self.runs, &Caller::of(&request)?, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn recover(&self, request: Request<RecoverRequest>) -> Reply<RecoverResponse> {
        let operation = self.start(&Caller::of(&request)?, of_recovery(request.into_inner())).await?;
        Ok(Response::new(RecoverResponse { operation: Some(operation) }))
    }

    async fn fence(&self, request: Request<FenceRequest>) -> Reply<FenceResponse> {
        fence::answer(&self.config, request.into_inner()).await.map(Response::new)
    }

    async fn verify_backup(&self, request: Request<VerifyBackupRequest>) -> Reply<VerifyBackupResponse> {
        let permit = Permit::take_for(&Caller::of(&request)?).await?;
        let config = self.config.clone();
        permit.spend(async move { backups::verify(&config, request.into_inner()).await }).await.map(Response::new)
    }

    async fn list_backups(&self, request: Request<ListBackupsRequest>) -> Reply<ListBackupsResponse> {
        backups::list(&self.config, request.into_inner()).await.map(Response::new)
    }

    async fn diff_backup(&self, request: Request<DiffBackupRequest>) -> Reply<Self::DiffBackupStream> {
        let messages = backups::diff(&self.config, &Caller::of(&request)?, request.into_inner()).await?;
        Ok(Response::new(Box::pin(tokio_stream::iter(messages.into_iter().map(Ok)))))
    }

    async fn extract_backup(&self, request: Request<ExtractBackupRequest>) -> Reply<ExtractBackupResponse> {
        let permit = Permit::take_for(&Caller::of(&request)?).await?;
        let config = self.config.clone();
        permit.spend(async move { backups::extract(&config, request.into_inner()).await }).await.map(Response::new)
    }

    async fn prune_backups(&self, request: Request<PruneBackupsRequest>) -> Reply<PruneBackupsResponse> {
        backups::prune(&self.config, request.into_inner()).await.map(Response::new)
    }

    async fn install_providers(&self, request: Request<InstallProvidersRequest>) -> Reply<InstallProvidersResponse> {
        Ok(Response::new(InstallProvidersResponse { operation: Some(self.change_providers(request).await?) }))
    }

    async fn upgrade_providers(&self, request: Request<UpgradeProvidersRequest>) -> Reply<UpgradeProvidersResponse> {
        Ok(Response::new(UpgradeProvidersResponse { operation: Some(self.change_providers(request).await?) }))
    }

    async fn delete_providers(&self, request: Request<DeleteProvidersRequest>) -> Reply<DeleteProvidersResponse> {
        Ok(Response::new(DeleteProvidersResponse { operation: Some(self.change_providers(request).await?) }))
    }

    async fn clone_providers(&self, request: Request<CloneProvidersRequest>) -> Reply<CloneProvidersResponse> {
        Ok(Response::new(CloneProvidersResponse { operation: Some(self.change_providers(request).await?) }))
    }

    async fn render_providers(&self, request: Request<RenderProvidersRequest>) -> Reply<Self::RenderProvidersStream> {
        let _slot = Caller::of(&request)?.operation_slot()?;
        let messages = render::answer(&self.config, request.into_inner()).await?;
        Ok(Response::new(Box::pin(tokio_stream::iter(messages.into_iter().map(Ok)))))
    }

    async fn get_operation(&self, request: Request<GetOperationRequest>) -> Reply<GetOperationResponse> {
        let operation = control::get(&self.config, &self.runs, &parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(GetOperationResponse { operation: Some(operation) }))
    }

    async fn stream_operation_objects(
        &self,
        request: Request<StreamOperationObjectsRequest>,
    ) -> Reply<Self::StreamOperationObjectsStream> {
        let messages = objects::answer(&self.config, &self.runs, &parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(Box::pin(tokio_stream::iter(messages.into_iter().map(Ok)))))
    }

    async fn list_operations(&self, request: Request<ListOperationsRequest>) -> Reply<ListOperationsResponse> {
        let filter = Filter::parse(request.get_ref())?;
        let mut visible = control::list(&self.config, &self.runs, &Caller::of(&request)?).await?;
        visible.operations.retain(|operation| filter.matches(operation));
        let ListOperationsRequest { page_size, page_token, .. } = request.into_inner();
        let position = |operation: &Operation| newest_first(operation.create_time, &operation.id);
        let (operations, next_page_token) =
            ferry_api::page(visible.operations, position, &filter.fingerprint(), page_size, &page_token)?;
        let mut response = Response::new(ListOperationsResponse { operations, next_page_token });
        for error in visible.unread {
            let warning = format!("the operations that are recorded on one cluster are missing: {error}");
            response.metadata_mut().append_bin(WARNING_METADATA, MetadataValue::from_bytes(warning.as_bytes()));
        }
        Ok(response)
    }

    async fn watch_operation(&self, request: Request<WatchOperationRequest>) -> Reply<Self::WatchOperationStream> {
        let mut watcher = Watcher::new(&self.config, &self.runs, request.into_inner()).await?;
        // The watcher hears of a shutdown by itself, after the run's last event.
        Ok(Response::new(ferry_server::stream(&CancellationToken::new(), async move |sender| {
            loop {
                let events = watcher.next().await?;
                let has_ended = events.last().is_some_and(is_last);
                for event in events {
                    // If the caller has gone, this task is about to be ended.
                    let _ = sender.send(Ok(event)).await;
                }
                if has_ended {
                    return Ok(());
                }
            }
        })))
    }

    async fn cancel_operation(&self, request: Request<CancelOperationRequest>) -> Reply<CancelOperationResponse> {
        let operation = control::cancel(&self.config, &self.runs, &parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(CancelOperationResponse { operation: Some(operation) }))
    }

    async fn resume_operation(&self, request: Request<ResumeOperationRequest>) -> Reply<ResumeOperationResponse> {
        let ResumeOperationRequest { id, handover, accept_clusters } = request.into_inner();
        let operation =
            control::resume(&self.config, &self.runs, &parse_id("id", &id)?, handover, accept_clusters).await?;
        Ok(Response::new(ResumeOperationResponse { operation: Some(operation) }))
    }

    async fn revert_operation(&self, request: Request<RevertOperationRequest>) -> Reply<RevertOperationResponse> {
        let operation = revert::answer(&self.config, &self.runs, &Caller::of(&request)?, request.into_inner()).await?;
        Ok(Response::new(RevertOperationResponse { operation: Some(operation) }))
    }
}
