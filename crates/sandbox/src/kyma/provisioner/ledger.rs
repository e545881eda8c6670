//! The Provisioner's runtimes and operations, and the five calls on them.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use uuid::Uuid;

use super::record::{self, LegacyRuntime};
use crate::kyma::placeholder_kubeconfig;

/// An error of the Provisioner's own, as opposed to one in the query.
pub(super) struct Refusal {
    pub(super) code: u16,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

impl Refusal {
    pub(super) fn new(code: u16, message: &str) -> Self {
        Self { code, reason: "err_provisioner_internal", message: message.to_owned() }
    }

    /// The code is the database layer's own, and no HTTP status.
    fn not_found(what: &str, id: &str) -> Self {
        Self { code: 2, reason: "err_db_not_found", message: format!("there is no {what} {id}") }
    }

    /// Gardener's reason is passed on for an order, and is lost for any other call.
    pub(super) fn invalid_shoot(call: &str) -> Self {
        let refusal = Self::new(500, r#"Shoot.core.gardener.cloud "any" is invalid: injected error"#);
        if call == "provisionRuntime" { Self { reason: "Invalid", ..refusal } } else { refusal }
    }

    fn shoot_exists() -> Self {
        Self { reason: "AlreadyExists", ..Self::new(500, "Gardener has a Shoot of this name") }
    }

    fn shoot_gone() -> Self {
        Self::new(500, "Gardener has no Shoot for this runtime")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Provision,
    UpgradeShoot,
    Deprovision,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    InProgress,
    Succeeded,
    Failed,
}

#[derive(Debug)]
struct Operation {
    runtime: String,
    kind: Kind,
    state: State,
    started: Instant,
    /// The error that it will end with.
    failure: Option<String>,
}

impl Operation {
    fn is_running(&self) -> bool {
        self.state == State::InProgress
    }
}

#[derive(Debug)]
struct Entry {
    runtime: LegacyRuntime,
    last_operation: String,
    /// A deprovisioned runtime keeps its record.
    deleted: bool,
}

#[derive(Debug)]
pub(super) struct Ledger {
    pub(super) delay: Duration,
    pub(super) held: bool,
    pub(super) next_failure: Option<String>,
    entries: BTreeMap<String, Entry>,
    operations: HashMap<String, Operation>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            delay: Duration::from_millis(100),
            held: false,
            next_failure: None,
            entries: BTreeMap::new(),
            operations: HashMap::new(),
        }
    }
}

impl Ledger {
    /// Moves each operation on to where its age puts it.
    pub(super) fn advance(&mut self) {
        for operation in self.operations.values_mut().filter(|operation| operation.is_running()) {
            let age = operation.started.elapsed();
            operation.state = match operation.failure {
                _ if age < self.delay || self.held => State::InProgress,
                Some(_) => State::Failed,
                None => State::Succeeded,
            };
            if (operation.kind, operation.state) == (Kind::Deprovision, State::Succeeded) {
                self.entries.entry(operation.runtime.clone()).and_modify(|entry| entry.deleted = true);
            }
        }
    }

    pub(super) fn runtimes(&mut self) -> impl Iterator<Item = &mut LegacyRuntime> {
        self.entries.values_mut().filter(|entry| !entry.deleted).map(|entry| &mut entry.runtime)
    }

    pub(super) fn seed(&mut self, tenant: &str, gardener_config: Value) -> String {
        let id = self.register(tenant, "", &json!({"clusterConfig": {"gardenerConfig": gardener_config}}));
        self.record(&id, Kind::Provision, State::Succeeded, None);
        id
    }

    /// Makes a call whose arguments fit the schema.
    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &Value,
        headers: &BTreeMap<String, String>,
    ) -> Result<Value, Refusal> {
        let header = |name| {
            let value = headers.get(name).filter(|value| !value.is_empty());
            value.ok_or_else(|| Refusal::new(400, &format!("the header {name} is missing")))
        };
        let tenant = header("tenant")?;
        let (id, config) = (arguments["id"].as_str().unwrap_or_default(), &arguments["config"]);
        match name {
            "provisionRuntime" => self.provision(tenant, header("sub-account")?, config),
            "upgradeShoot" => self.upgrade(tenant, id, config),
            "deprovisionRuntime" => {
                self.idle(tenant, id)?;
                Ok(self.start(id, Kind::Deprovision)["id"].take())
            }
            "runtimeOperationStatus" => {
                let operation = self.operations.get(id).ok_or_else(|| Refusal::not_found("operation", id))?;
                self.owned(tenant, &operation.runtime.clone())?;
                Ok(self.operation_status(id))
            }
            "runtimeStatus" => self.runtime_status(tenant, id),
            _ => unreachable!("the schema has five calls"),
        }
    }

    fn provision(&mut self, tenant: &str, sub_account: &str, input: &Value) -> Result<Value, Refusal> {
        if let Some(objection) = record::provision_objection(&input["clusterConfig"]["gardenerConfig"]) {
            return Err(Refusal::new(400, objection));
        }
        let name = &input["clusterConfig"]["gardenerConfig"]["name"];
        if self.runtimes().any(|runtime| runtime.gardener_config["name"] == *name) {
            return Err(Refusal::shoot_exists());
        }
        let id = self.register(tenant, sub_account, input);
        Ok(self.start(&id, Kind::Provision))
    }

    /// The record changes at once, whatever becomes of the operation.
    fn upgrade(&mut self, tenant: &str, id: &str, input: &Value) -> Result<Value, Refusal> {
        let entry = self.idle(tenant, id)?;
        if let Some(objection) = record::upgrade_objection(&input["gardenerConfig"]) {
            return Err(Refusal::new(400, objection));
        }
        if entry.deleted {
            return Err(Refusal::shoot_gone());
        }
        entry.runtime.upgrade(input);
        Ok(self.start(id, Kind::UpgradeShoot))
    }

    /// The Provisioner asks the Shoot for a kubeconfig each time, so this fails once the Shoot is gone.
    fn runtime_status(&mut self, tenant: &str, id: &str) -> Result<Value, Refusal> {
        let entry = self.owned(tenant, id)?;
        if entry.deleted {
            return Err(Refusal::shoot_gone());
        }
        let (view, last_operation) = (entry.runtime.view(), entry.last_operation.clone());
        let kubeconfig = placeholder_kubeconfig(view["name"].as_str().unwrap_or_default());
        Ok(json!({
            "lastOperationStatus": self.operation_status(&last_operation),
            "runtimeConfiguration": {"kubeconfig": kubeconfig, "clusterConfig": view},
        }))
    }

    fn operation_status(&self, id: &str) -> Value {
        let Operation { runtime, kind, state, failure, .. } = &self.operations[id];
        let failure = failure.as_ref().filter(|_| *state == State::Failed);
        let last_error = match failure {
            Some(message) => json!({"errMessage": message, "reason": "err_shoot", "component": "gardener"}),
            None => json!({"errMessage": "", "reason": "", "component": ""}),
        };
        json!({
            "id": id,
            "runtimeID": runtime,
            "operation": if *kind == Kind::Deprovision { "DeprovisionNoInstall".into() } else { format!("{kind:?}") },
            "state": format!("{state:?}"),
            "message": failure.cloned().unwrap_or_else(|| format!("{kind:?}: {state:?}")),
            "lastError": last_error,
        })
    }

    /// No tenant is refused: the caller becomes the owner, even by reading.
    fn owned(&mut self, tenant: &str, id: &str) -> Result<&mut Entry, Refusal> {
        let entry = self.entries.get_mut(id).ok_or_else(|| Refusal::not_found("runtime", id))?;
        tenant.clone_into(&mut entry.runtime.tenant);
        Ok(entry)
    }

    fn idle(&mut self, tenant: &str, id: &str) -> Result<&mut Entry, Refusal> {
        let busy = self.entries.get(id).is_some_and(|entry| self.operations[&entry.last_operation].is_running());
        let entry = self.owned(tenant, id)?;
        if busy { Err(Refusal::new(400, "another operation on the runtime is in progress")) } else { Ok(entry) }
    }

    fn register(&mut self, tenant: &str, sub_account: &str, input: &Value) -> String {
        let id = Uuid::new_v4().to_string();
        let runtime = LegacyRuntime {
            id: id.clone(),
            tenant: tenant.to_owned(),
            sub_account: sub_account.to_owned(),
            runtime_input: input["runtimeInput"].clone(),
            gardener_config: input["clusterConfig"]["gardenerConfig"].clone(),
            administrators: record::administrators(&input["clusterConfig"]),
        };
        self.entries.insert(id.clone(), Entry { runtime, last_operation: String::new(), deleted: false });
        id
    }

    fn start(&mut self, runtime: &str, kind: Kind) -> Value {
        let failure = self.next_failure.take();
        let id = self.record(runtime, kind, State::InProgress, failure);
        self.operation_status(&id)
    }

    fn record(&mut self, runtime: &str, kind: Kind, state: State, failure: Option<String>) -> String {
        let id = Uuid::new_v4().to_string();
        self.entries.entry(runtime.to_owned()).and_modify(|entry| entry.last_operation.clone_from(&id));
        let operation = Operation { runtime: runtime.to_owned(), kind, state, started: Instant::now(), failure };
        self.operations.insert(id.clone(), operation);
        id
    }
}
