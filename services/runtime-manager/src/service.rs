//! The runtime-manager's RPCs.

use std::sync::Arc;

use ferry_api::operation::parse_id;
use ferry_api::runtime::runtime_service_server::RuntimeService;
use ferry_api::runtime::*;
use ferry_server::Caller;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use crate::backend::Backend;
use crate::migration::Task;
use crate::refusal::no_cluster;
use crate::requests::instance_id;
use crate::{Manager, import, intake, queries};

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = ReceiverStream<Result<T, Status>>;

impl Manager {
    pub(crate) fn backend(&self) -> Result<Arc<Backend>, Status> {
        match self.obstacle.borrow().clone() {
            Some(obstacle) => Err(obstacle.into()),
            None => self.backend.clone().ok_or_else(no_cluster),
        }
    }
}

#[tonic::async_trait]
impl RuntimeService for Manager {
    type WatchOperationStream = Stream<WatchOperationResponse>;
    type ImportStream = Stream<ImportResponse>;
    type MigrateStream = Stream<MigrateResponse>;
    type CompareStream = Stream<CompareResponse>;
    type HandOverStream = Stream<HandOverResponse>;
    type RevertStream = Stream<RevertResponse>;

    async fn render(&self, request: Request<RenderRequest>) -> Reply<RenderResponse> {
        intake::render(&self.config, request.into_inner()).map(Response::new)
    }

    async fn provision(&self, request: Request<ProvisionRequest>) -> Reply<ProvisionResponse> {
        self.backend()?.provision(&Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        self.backend()?.update(&Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }

    async fn deprovision(&self, request: Request<DeprovisionRequest>) -> Reply<DeprovisionResponse> {
        let (backend, caller) = (self.backend()?, Caller::of(&request)?);
        let DeprovisionRequest { instance_id, validate_only, request_id } = request.get_ref();
        let operation =
            backend.apply_rule(&caller, instance_id, request_id, *validate_only, |it, ledger| it.deprovision(ledger));
        Ok(Response::new(DeprovisionResponse { operation: operation.await? }))
    }

    async fn expire(&self, request: Request<ExpireRequest>) -> Reply<ExpireResponse> {
        let (backend, caller) = (self.backend()?, Caller::of(&request)?);
        let ExpireRequest { instance_id, validate_only, request_id } = request.get_ref();
        let operation =
            backend.apply_rule(&caller, instance_id, request_id, *validate_only, |it, ledger| it.expire(ledger));
        Ok(Response::new(ExpireResponse { operation: operation.await? }))
    }

    async fn get_runtime(&self, request: Request<GetRuntimeRequest>) -> Reply<GetRuntimeResponse> {
        let runtime = self.backend()?.get_runtime(instance_id(&request.get_ref().instance_id)?).await?;
        Ok(Response::new(GetRuntimeResponse { runtime: Some(runtime) }))
    }

    async fn list_runtimes(&self, request: Request<ListRuntimesRequest>) -> Reply<ListRuntimesResponse> {
        self.backend()?.list_runtimes(request.into_inner()).await.map(Response::new)
    }

    async fn get_kubeconfig(&self, request: Request<GetKubeconfigRequest>) -> Reply<GetKubeconfigResponse> {
        let kubeconfig = self.backend()?.kubeconfig(instance_id(&request.get_ref().instance_id)?).await?;
        Ok(Response::new(GetKubeconfigResponse { kubeconfig }))
    }

    async fn list_plans(&self, request: Request<ListPlansRequest>) -> Reply<ListPlansResponse> {
        queries::list_plans(&self.config, request.get_ref()).map(Response::new)
    }

    async fn get_operation(&self, request: Request<GetOperationRequest>) -> Reply<GetOperationResponse> {
        let operation = self.backend()?.get_operation(&parse_id("id", &request.get_ref().id)?).await?;
        Ok(Response::new(GetOperationResponse { operation: Some(operation) }))
    }

    async fn list_operations(&self, request: Request<ListOperationsRequest>) -> Reply<ListOperationsResponse> {
        self.backend()?.list_operations(request.into_inner()).await.map(Response::new)
    }

    async fn watch_operation(&self, request: Request<WatchOperationRequest>) -> Reply<Self::WatchOperationStream> {
        let (backend, id) = (self.backend()?, parse_id("id", &request.get_ref().id)?);
        let mut sequence = request.get_ref().after_sequence;
        // An unknown operation is an error of the call, not of the stream.
        backend.operation_after(&id, 0).await?;
        Ok(Response::new(ferry_server::stream(&self.shutdown, |sender| async move {
            loop {
                let operation = backend.operation_after(&id, sequence).await?;
                let has_ended = operation.state() != OperationState::InProgress;
                sequence = operation.sequence;
                if sender.send(Ok(WatchOperationResponse { operation: Some(operation) })).await.is_err() || has_ended {
                    return Ok(());
                }
            }
        })))
    }

    async fn import(&self, request: Request<ImportRequest>) -> Reply<Self::ImportStream> {
        import::all(self.backend()?, Caller::of(&request)?, request.into_inner()).await.map(Response::new)
    }

    async fn migrate(&self, request: Request<MigrateRequest>) -> Reply<Self::MigrateStream> {
        let (caller, wrap) = (Caller::of(&request)?, |report| MigrateResponse { report });
        let MigrateRequest { targets, validate_only } = request.into_inner();
        self.backend()?.work_on_all(caller, Task::Migrate, targets, validate_only, wrap).await.map(Response::new)
    }

    async fn compare(&self, request: Request<CompareRequest>) -> Reply<Self::CompareStream> {
        let (caller, wrap) = (Caller::of(&request)?, |report| CompareResponse { report });
        let CompareRequest { targets } = request.into_inner();
        self.backend()?.work_on_all(caller, Task::Compare, targets, true, wrap).await.map(Response::new)
    }

    async fn hand_over(&self, request: Request<HandOverRequest>) -> Reply<Self::HandOverStream> {
        let (caller, wrap) = (Caller::of(&request)?, |report| HandOverResponse { report });
        let HandOverRequest { targets, validate_only } = request.into_inner();
        self.backend()?.work_on_all(caller, Task::HandOver, targets, validate_only, wrap).await.map(Response::new)
    }

    async fn revert(&self, request: Request<RevertRequest>) -> Reply<Self::RevertStream> {
        let (caller, wrap) = (Caller::of(&request)?, |report| RevertResponse { report });
        let RevertRequest { targets, validate_only } = request.into_inner();
        self.backend()?.work_on_all(caller, Task::Revert, targets, validate_only, wrap).await.map(Response::new)
    }
}
