//! The service's calls in short, and what is asserted of their answers.

use std::fmt::Debug;

use ferry_api::runtime::*;
use ferry_api::status::{reason, violations};
use ferry_api::types::Failure;
use futures::TryStreamExt;
use tonic::{Code, Status, Streaming};

use super::{Service, Task, eventually, in_time, named};

impl Service {
    pub async fn provision(&self, order: ProvisionRequest) -> Result<Operation, Status> {
        Ok(self.client().provision(order).await?.into_inner().operation.unwrap())
    }

    pub async fn update(&self, request: UpdateRequest) -> Result<Option<Operation>, Status> {
        Ok(self.client().update(request).await?.into_inner().operation)
    }

    /// Sends an update that must be answered with an operation.
    pub async fn begin(&self, request: UpdateRequest) -> Operation {
        self.update(request).await.unwrap().unwrap()
    }

    pub async fn deprovision(&self, id: &str) -> Option<Operation> {
        let request = DeprovisionRequest { instance_id: id.into(), ..Default::default() };
        self.client().deprovision(request).await.unwrap().into_inner().operation
    }

    pub async fn expire(&self, id: &str) -> Result<Option<Operation>, Status> {
        let request = ExpireRequest { instance_id: id.into(), ..Default::default() };
        Ok(self.client().expire(request).await?.into_inner().operation)
    }

    pub async fn provisioned(&self, order: ProvisionRequest) -> Operation {
        self.succeeds(&self.provision(order).await.unwrap()).await
    }

    pub async fn updated(&self, request: UpdateRequest) -> Operation {
        self.succeeds(&self.begin(request).await).await
    }

    pub async fn deprovisioned(&self, id: &str) -> Operation {
        self.succeeds(&self.deprovision(id).await.unwrap()).await
    }

    pub async fn get(&self, id: &str) -> Result<Runtime, Status> {
        let request = GetRuntimeRequest { instance_id: id.into() };
        Ok(self.client().get_runtime(request).await?.into_inner().runtime.unwrap())
    }

    pub async fn list(&self, filter: Filter) -> Vec<Runtime> {
        let request = ListRuntimesRequest { filter: Some(filter), ..Default::default() };
        self.client().list_runtimes(request).await.unwrap().into_inner().runtimes
    }

    pub async fn kubeconfig(&self, id: &str) -> Result<String, Status> {
        let request = GetKubeconfigRequest { instance_id: id.into() };
        Ok(self.client().get_kubeconfig(request).await?.into_inner().kubeconfig)
    }

    /// An instance's operations, oldest first.
    pub async fn operations(&self, id: &str) -> Vec<Operation> {
        let request = ListOperationsRequest { instance_id: id.into(), ..Default::default() };
        self.client().list_operations(request).await.unwrap().into_inner().operations.into_iter().rev().collect()
    }

    /// Waits until all of an instance's operations have ended, and gives the last.
    pub async fn at_rest(&self, id: &str) -> Operation {
        let has_ended = |it: &Operation| it.state() != OperationState::InProgress;
        eventually(&format!("{id} at rest"), async || self.operations(id).await.pop().filter(has_ended)).await
    }

    pub async fn watch(&self, operation: &Operation, after_sequence: u64) -> Streaming<WatchOperationResponse> {
        let request = WatchOperationRequest { id: operation.id.clone(), after_sequence };
        self.client().watch_operation(request).await.unwrap().into_inner()
    }

    pub async fn ended(&self, operation: &Operation) -> Operation {
        self.first(operation, "its end", |it| it.state() != OperationState::InProgress).await
    }

    pub async fn succeeds(&self, operation: &Operation) -> Operation {
        let ended = self.ended(operation).await;
        assert_succeeded(&ended);
        ended
    }

    /// Waits until an operation is in progress with these words in its description.
    pub async fn says(&self, operation: &Operation, words: &str) -> Operation {
        self.first(operation, words, |it| it.description.contains(words)).await
    }

    async fn first(&self, operation: &Operation, what: &str, fits: impl Fn(&Operation) -> bool) -> Operation {
        let (mut stream, mut last) = (self.watch(operation, 0).await, None);
        let what = format!("{what} in the {:?} of {}", operation.kind(), operation.instance_id);
        while let Some(message) = in_time(&what, stream.message()).await.unwrap() {
            match message.operation.unwrap() {
                found if fits(&found) => return found,
                other => last = Some(other),
            }
        }
        panic!("never saw {what}: {last:?}")
    }

    pub async fn reports(&self, task: Task, targets: Targets, validate_only: bool) -> Result<Vec<Report>, Status> {
        async fn all<T>(stream: Streaming<T>, report: fn(T) -> Option<Report>) -> Result<Vec<Report>, Status> {
            in_time("the last report", stream.map_ok(|it| report(it).unwrap()).try_collect()).await
        }
        let (mut client, targets) = (self.client(), Some(targets));
        match task {
            Task::Import => {
                all(client.import(ImportRequest { targets, validate_only }).await?.into_inner(), |it| it.report).await
            }
            Task::Migrate => {
                all(client.migrate(MigrateRequest { targets, validate_only }).await?.into_inner(), |it| it.report).await
            }
            Task::Compare => all(client.compare(CompareRequest { targets }).await?.into_inner(), |it| it.report).await,
            Task::HandOver => {
                let stream = client.hand_over(HandOverRequest { targets, validate_only }).await?;
                all(stream.into_inner(), |it| it.report).await
            }
            Task::Revert => {
                all(client.revert(RevertRequest { targets, validate_only }).await?.into_inner(), |it| it.report).await
            }
        }
    }

    pub async fn report(&self, task: Task, target: Target) -> Report {
        self.reports(task, named([target]), false).await.unwrap().pop().unwrap()
    }

    pub async fn done(&self, task: Task, target: Target) -> Report {
        let report = self.report(task, target).await;
        assert_verdict(&report, Verdict::Done, "");
        report
    }
}

#[track_caller]
pub fn assert_succeeded(operation: &Operation) {
    assert_eq!(operation.state(), OperationState::Succeeded, "{operation:?}");
}

#[track_caller]
pub fn assert_failed(operation: &Operation, reason: &str, words: &str) {
    assert_eq!(operation.state(), OperationState::Failed, "{operation:?}");
    let Failure { reason: actual, message, .. } = operation.failure.as_ref().unwrap();
    assert!(actual == reason && message.contains(words), "{operation:?}");
}

#[track_caller]
pub fn assert_remedy(operation: &Operation, words: &str) {
    assert!(operation.failure.as_ref().unwrap().remedy.contains(words), "{operation:?}");
}

#[track_caller]
pub fn assert_refused<T: Debug>(answer: Result<T, Status>, code: Code, expected: &str) -> Status {
    let status = answer.unwrap_err();
    assert_eq!((status.code(), reason(&status).as_deref()), (code, Some(expected)), "{}", status.message());
    status
}

/// Asserts that just these fields are blamed.
#[track_caller]
pub fn assert_invalid<T: Debug>(answer: Result<T, Status>, fields: &[&str]) {
    let status = assert_refused(answer, Code::InvalidArgument, "INVALID_FIELD");
    assert_eq!(Vec::from_iter(violations(&status).0.into_iter().map(|(field, _)| field)), fields, "{status}");
}

#[track_caller]
pub fn assert_verdict(report: &Report, verdict: Verdict, reason: &str) {
    let cause = report.cause.clone().unwrap_or_default();
    assert_eq!((report.verdict(), cause.reason.as_str()), (verdict, reason), "{report:?}");
}
