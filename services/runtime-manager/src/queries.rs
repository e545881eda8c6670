//! The calls that only read.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_api::operation::{newest_first, not_found};
use ferry_api::page;
use ferry_api::runtime::{self as api, Filter, Operation, OperationState, Runtime};
use ferry_graph::{Kind, Object};
use ferry_runtime::{Config, Plan, Purpose, can_be_ordered, schema};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tonic::Status;

use crate::backend::Backend;
use crate::ledger::{InstanceState, Ledger};
use crate::refusal::{unknown_instance, wrong_state};
use crate::resources::belongs_to;
use crate::{overview, requests};

/// A silent Provisioner delays a whole page by this much at most.
const VIEW_LIMIT: Duration = Duration::from_secs(10);

/// A runtime before its spec is read.
pub(crate) struct Outlined {
    pub runtime: Runtime,
    ledger: Arc<Ledger>,
    resource: Option<Object>,
}

impl Backend {
    pub async fn get_runtime(&self, instance_id: &str) -> Result<Runtime, Status> {
        let ledger = self.ledger_of(instance_id).await?.ledger;
        let resource = self.runtimes.read(&self.for_calls, &state_of(&ledger)?.instance).await?;
        let outlined = self.outline(ledger, resource).ok_or_else(|| unknown_instance(instance_id))?;
        Ok(self.complete(outlined, Instant::now() + VIEW_LIMIT).await)
    }

    pub async fn list_runtimes(&self, request: api::ListRuntimesRequest) -> Result<api::ListRuntimesResponse, Status> {
        let filter = requests::filter(request.filter)?;
        let (matching, position) = (self.matching(&filter).await?, |it: &Outlined| it.runtime.instance_id.clone());
        let (outlined, next_page_token) =
            page(matching, position, &json!(filter).to_string(), request.page_size, &request.page_token)?;
        let deadline = Instant::now() + VIEW_LIMIT;
        let runtimes = join_all(outlined.into_iter().map(|it| self.complete(it, deadline))).await;
        Ok(api::ListRuntimesResponse { runtimes, next_page_token })
    }

    pub async fn matching(&self, filter: &Filter) -> Result<Vec<Outlined>, Status> {
        let (ledgers, runtimes) = tokio::try_join!(self.store.all(), self.runtimes.mirror())?;
        let outline = |ledger: Arc<Ledger>| {
            let instance = &ledger.state.as_ref()?.instance;
            let resource = instance.runtime_name().and_then(|name| runtimes.get(&name));
            let resource = resource.filter(|resource| belongs_to(resource, instance));
            self.outline(ledger, resource).filter(|it| overview::matches(filter, &it.runtime))
        };
        Ok(ledgers.into_iter().filter_map(|stored| outline(stored.ledger)).collect())
    }

    fn outline(&self, ledger: Arc<Ledger>, resource: Option<Object>) -> Option<Outlined> {
        let brief = resource.as_ref().map(|it| {
            let metadata = json!({"labels": it.meta().labels, "deletionTimestamp": it.meta().deletion_timestamp});
            json!({"metadata": metadata, "status": {"state": it.part(&["status", "state"])}})
        });
        let runtime = overview::outline(&self.config, &ledger, ledger.state.as_ref()?, brief.as_ref());
        Some(Outlined { runtime, ledger, resource })
    }

    async fn complete(&self, Outlined { mut runtime, ledger, resource }: Outlined, deadline: Instant) -> Runtime {
        let Some(state) = &ledger.state else { return runtime };
        let whole: Option<Value> = resource.map(|it| it.value_without(&["metadata"]));
        overview::fill(&mut runtime, &self.config, state, whole.as_ref());
        drop(whole);
        let has_view = runtime.driver() == api::Driver::Provisioner && state.instance.runtime_id.is_some();
        if let Some(provisioner) = self.provisioner().ok().filter(|_| has_view) {
            let status =
                match timeout_at(deadline, async { provisioner.line(&state.instance).await.runtime().await }).await {
                    Ok(status) => status.map_err(|error| error.to_string()),
                    Err(_) => Err(format!("the Provisioner did not answer within {} s", VIEW_LIMIT.as_secs())),
                };
            overview::add_view(&mut runtime, status);
        }
        runtime
    }

    pub async fn kubeconfig(&self, instance_id: &str) -> Result<String, Status> {
        let ledger = self.ledger_of(instance_id).await?.ledger;
        let instance = &state_of(&ledger)?.instance;
        let missing = |why| wrong_state(instance_id, "KUBECONFIG_NOT_AVAILABLE", &format!("has no kubeconfig {why}"));
        let name = instance.runtime_name().ok_or_else(|| missing("while it has no runtime"))?;
        let (kind, cluster) = (Kind::secret(), &self.for_calls);
        let key = kind.key(&self.config.namespace, &format!("kubeconfig-{name}"));
        let (secret, runtime, request) = tokio::try_join!(
            cluster.get(&kind, &key),
            self.runtimes.read(cluster, instance),
            self.legacy_namesake(instance)
        )?;
        if secret.iter().chain(&request).any(|it| !belongs_to(it, instance)) {
            return Err(missing("of its own: another instance has its runtime id"));
        }
        // The Secret is known by its name alone, so it is handed out only beside a resource of this instance.
        let encoded = secret.filter(|_| runtime.or(request).is_some()).map(|it| it.part(&["data", "config"]));
        let bytes = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded.as_str()?).ok());
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.is_empty());
        text.ok_or_else(|| missing("yet; ask again when it is ready"))
    }

    pub async fn get_operation(&self, id: &str) -> Result<Operation, Status> {
        let found = self.store.find(id).await?.ok_or_else(|| not_found(id))?;
        match operation_in(&found.ledger, id)? {
            ended if ended.state() != OperationState::InProgress => Ok(ended),
            _ => operation_in(&self.store.read(&found.ledger.instance_id).await?.ledger, id),
        }
    }

    pub async fn list_operations(
        &self,
        request: api::ListOperationsRequest,
    ) -> Result<api::ListOperationsResponse, Status> {
        let ledgers = match request.instance_id.as_str() {
            "" => self.store.all().await?,
            id => vec![self.ledger_of(requests::instance_id(id)?).await?],
        };
        let all = Vec::from_iter(ledgers.iter().flat_map(|it| &it.ledger.entries).map(|entry| &entry.operation));
        let position = |it: &&Operation| newest_first(it.create_time, &it.id);
        let (operations, next_page_token) =
            page(all, position, &request.instance_id, request.page_size, &request.page_token)?;
        Ok(api::ListOperationsResponse { operations: operations.into_iter().cloned().collect(), next_page_token })
    }

    /// Waits for a version of an operation after the given one. An operation that has ended is returned at once.
    pub async fn operation_after(&self, id: &str, sequence: u64) -> Result<Operation, Status> {
        let mut stored = self.store.find(id).await?;
        loop {
            let current = stored.ok_or_else(|| not_found(id))?;
            let operation = operation_in(&current.ledger, id)?;
            if operation.sequence > sequence || operation.state() != OperationState::InProgress {
                return Ok(operation);
            }
            stored = self.store.next(&current).await?;
        }
    }
}

pub(crate) fn list_plans(config: &Config, request: &api::ListPlansRequest) -> Result<api::ListPlansResponse, Status> {
    let region = &request.platform_region;
    let (plans, next_page_token) =
        page(Plan::all().collect(), |plan| plan.name().into(), region, request.page_size, &request.page_token)?;
    let describe = |plan: Plan| api::Plan {
        name: plan.name().into(),
        id: plan.id().into(),
        enabled: can_be_ordered(config, plan, region),
        provision_schema_json: schema(config, plan, region, Purpose::Provision).to_string(),
        update_schema_json: schema(config, plan, region, Purpose::Update).to_string(),
    };
    Ok(api::ListPlansResponse { plans: plans.into_iter().map(describe).collect(), next_page_token })
}

fn state_of(ledger: &Ledger) -> Result<&InstanceState, Status> {
    ledger.state.as_ref().ok_or_else(|| unknown_instance(&ledger.instance_id))
}

fn operation_in(ledger: &Ledger, id: &str) -> Result<Operation, Status> {
    ledger.entry(id).map(|entry| entry.operation.clone()).ok_or_else(|| not_found(id))
}
