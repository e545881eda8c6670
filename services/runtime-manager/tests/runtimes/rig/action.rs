//! Each kind of operation as a scenario that can be disturbed, and all that it leaves behind.

use ferry_api::runtime::*;
use ferry_sandbox::kyma::ShootHistory;
use serde_json::{Value, json};
use tonic::Status;

use super::{Case, Row, Service, Task, change, live, named, switch, target, trial};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Provision,
    Update,
    Suspend,
    Unsuspend,
    Expire,
    Deprovision,
    Migrate,
    HandOver,
    Revert,
}

impl Action {
    /// Those that can be taken on a runtime of this row.
    pub fn under(row: Row) -> Vec<Self> {
        let life_cycle =
            [Self::Provision, Self::Update, Self::Suspend, Self::Unsuspend, Self::Expire, Self::Deprovision];
        let migration: &[Self] = match row {
            Row::Legacy => &[Self::Migrate],
            Row::Mirrored => &[Self::HandOver, Self::Revert],
            _ => &[],
        };
        [&life_cycle, migration].concat()
    }

    /// The instance that it is taken on.
    pub fn id(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn builds(self) -> bool {
        matches!(self, Self::Provision | Self::Unsuspend)
    }

    /// Brings the instance to where the action can be taken, with KIM at rest.
    pub async fn prepare(self, row: Row, case: &Case<'_>, service: &Service) {
        let id = &self.id();
        if self == Self::Provision {
            return;
        }
        service.provisioned(trial(id)).await;
        if row == Row::Mirrored {
            case.await_state(id, "Ready").await;
        }
        if self == Self::Unsuspend {
            service.updated(switch(id, false)).await;
        } else if self == Self::Revert {
            service.done(Task::HandOver, target(id)).await;
            case.await_patched(id, 1).await;
            service.updated(change(id, json!({"maxSurge": 5}))).await;
            case.await_patched(id, 2).await;
        }
    }

    /// Sends the request. A caller who gets no answer sends it again, with the same `request_id`.
    pub async fn request(self, service: &Service, request_id: &str) -> Result<(), Status> {
        let (id, mut client) = (&self.id(), service.client());
        let (instance_id, request_id) = (id.clone(), request_id.to_owned());
        let migration = async |task, target| service.reports(task, named([target]), false).await.map(drop);
        match self {
            Self::Provision => service.provision(ProvisionRequest { request_id, ..trial(id) }).await.map(drop),
            Self::Update => {
                service.update(UpdateRequest { request_id, ..change(id, json!({"maxSurge": 4})) }).await.map(drop)
            }
            Self::Suspend | Self::Unsuspend => {
                service.update(UpdateRequest { request_id, ..switch(id, self == Self::Unsuspend) }).await.map(drop)
            }
            Self::Expire => {
                client.expire(ExpireRequest { instance_id, request_id, validate_only: false }).await.map(drop)
            }
            Self::Deprovision => {
                client.deprovision(DeprovisionRequest { instance_id, request_id, validate_only: false }).await.map(drop)
            }
            Self::Migrate => migration(Task::Migrate, Target { live: Some(live()), ..target(id) }).await,
            Self::HandOver => migration(Task::HandOver, target(id)).await,
            Self::Revert => migration(Task::Revert, target(id)).await,
        }
    }

    /// Waits for the end of the action and of what KIM does about it.
    pub async fn outcome(self, case: &Case<'_>, service: &Service) -> Outcome {
        let id = &self.id();
        service.at_rest(id).await;
        if self == Self::HandOver {
            case.await_patched(id, 1).await;
        }
        if self == Self::Update && service.get(id).await.unwrap().driver() == Driver::Kim {
            case.await_patched(id, 1).await;
        }
        Outcome::of(case, service, id).await
    }
}

/// All that is known of an instance anywhere, without ids and times.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub operations: Vec<(OperationKind, OperationState, Driver)>,
    life: Value,
    runtime: Option<(Value, Value)>,
    kubeconfig_request: bool,
    shoot: ShootHistory,
    pub mutations: Vec<String>,
    legacy_clusters: Vec<Value>,
}

impl Outcome {
    async fn of(case: &Case<'_>, service: &Service, id: &str) -> Self {
        let mut life = case.ledger(id).await["life"].take();
        if let Some(life) = life.as_object_mut() {
            life.remove("origin").unwrap();
            life.remove("createdBy").unwrap();
        }
        let runtime_id = service.get(id).await.map(|it| it.runtime_id).unwrap_or_default();
        let anonymous = |value: &Value| match runtime_id.as_str() {
            "" => value.clone(),
            known => serde_json::from_str(&value.to_string().replace(known, "its runtime id")).unwrap(),
        };
        let runtime = case.find("Runtime", id).await;
        Self {
            operations: service.operations(id).await.iter().map(|it| (it.kind(), it.state(), it.driver())).collect(),
            life: anonymous(&life),
            runtime: runtime.map(|it| (anonymous(&it["metadata"]["labels"]), it["spec"].clone())),
            kubeconfig_request: case.find("GardenerCluster", id).await.is_some(),
            shoot: case.kim.shoot(id),
            mutations: case.mutation_names(id),
            legacy_clusters: case.legacy_clusters(id),
        }
    }
}
