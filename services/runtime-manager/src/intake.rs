//! The calls that start operations: they read what the rules of admission need, and store what those decide.

use ferry_api::operation::{now, parse_id};
use ferry_api::runtime::{self as api, Operation};
use ferry_api::status::invalid;
use ferry_cluster::Reflector;
use ferry_graph::Object;
use ferry_runtime::{Config, Generated, INSTANCE_LABEL, Instance, ProvisionRequest, admit, warnings};
use ferry_server::Caller;
use serde_json::Value;
use tonic::{Code, Status};
use uuid::Uuid;

use crate::admission::{Answer, Ticket, preview};
use crate::backend::Backend;
use crate::ledger::Ledger;
use crate::refusal::{about, not_imported, rejected};
use crate::requests;
use crate::store::{Claim, Stored};

/// Seven hex digits do collide in a large fleet, but hardly twice in a row.
const SHOOT_NAME_DRAWS: usize = 8;
const SHOOT_LABEL: &str = "kyma-project.io/shoot-name";

impl Backend {
    pub async fn provision(
        &self,
        caller: &Caller,
        request: api::ProvisionRequest,
    ) -> Result<api::ProvisionResponse, Status> {
        let (request_id, validate_only) = (request.request_id.clone(), request.validate_only);
        let order = requests::order(request);
        let fingerprint = order.check_envelope().and_then(|_| order.fingerprint(&self.config));
        // The full validation has the same violation, and all the others with it.
        let fingerprint =
            fingerprint.map_err(|it| rejected(admit(&self.config, &order, &generated()).err().unwrap_or(it)))?;
        let (_, runtimes) = tokio::try_join!(self.store.watch(), self.runtimes.mirror())?;
        let ticket = self.ticket(&order.instance_id, &request_id)?;

        let admitted = self.admit(&order);
        // A runtime of the Provisioner that is not migrated has nothing here but its GardenerCluster.
        let legacy = match &admitted {
            Ok(instance) if !order.runtime_id.is_empty() => self.legacy_namesake(instance).await?,
            _ => None,
        };
        let runtime_name = admitted.as_ref().ok().and_then(Instance::runtime_name);
        let runtime = runtime_name.and_then(|name| runtimes.get(&name));
        let namesakes = Vec::from_iter(runtime.into_iter().chain(legacy));
        let admitted = admitted.and_then(|instance| self.require_free_ids(&instance, &namesakes).map(|()| instance));
        let unused = match self.unimported_runtime(&order.instance_id, runtimes).await? {
            Some(runtime) => Err(not_imported(&order.instance_id, &runtime)),
            None => require_no_cluster(&order, &namesakes, runtimes),
        };
        let warnings = admitted.as_ref().map(|it| warnings(&self.config, &order, it)).unwrap_or_default();
        // For a new instance, the create itself shows whether the cache was right.
        let is_new =
            admitted.is_ok() && unused.is_ok() && !validate_only && self.store.cached(&order.instance_id).is_none();
        let stored =
            if is_new { Stored::empty(&order.instance_id) } else { self.store.read(&order.instance_id).await? };
        let rule = |ledger: &mut Ledger| {
            // The cluster that an instance already has is no obstacle to a repeat of its order.
            let unused = if ledger.state.is_some() { Ok(()) } else { unused.clone() };
            ticket.provision(ledger, &fingerprint, || admitted.clone().and_then(|instance| unused.map(|()| instance)))
        };
        let operation = self.submit(caller, stored, &ticket, validate_only, rule).await?;
        let rendered = admitted.ok().filter(|_| validate_only && operation.is_none());
        let runtime_json = json(rendered.map(|instance| preview(&self.config, &instance)).transpose()?);
        Ok(api::ProvisionResponse { operation, runtime_json, warnings })
    }

    pub async fn update(&self, caller: &Caller, request: api::UpdateRequest) -> Result<api::UpdateResponse, Status> {
        let (instance_id, validate_only) =
            (requests::instance_id(&request.instance_id)?.to_owned(), request.validate_only);
        let ticket = self.ticket(&instance_id, &request.request_id)?;
        let update = requests::update(request)?;
        let stored = self.ledger_of(&instance_id).await?;
        let instance = stored.ledger.state.as_ref().map(|state| &state.instance);
        let warnings = instance.map(|it| update.warnings(&self.config, it)).unwrap_or_default();
        let live = match &stored.ledger.state {
            Some(state) => self.runtimes.read(&self.for_calls, &state.instance).await?,
            None => None,
        };
        let mut runtime = None;
        let rule = |ledger: &mut Ledger| {
            runtime = live.as_ref().map(Object::value);
            ticket.update(ledger, &update, &mut runtime)
        };
        let operation = self.submit(caller, stored, &ticket, validate_only, rule).await?;
        if let Some(Value::Object(metadata)) = runtime.as_mut().and_then(|runtime| runtime.get_mut("metadata")) {
            metadata.remove("managedFields");
        }
        Ok(api::UpdateResponse { operation, runtime_json: json(runtime.filter(|_| validate_only)), warnings })
    }

    /// A call that names an instance and nothing else.
    pub async fn apply_rule(
        &self,
        caller: &Caller,
        instance_id: &str,
        request_id: &str,
        validate_only: bool,
        rule: fn(&Ticket<'_>, &mut Ledger) -> Answer,
    ) -> Result<Option<Operation>, Status> {
        let ticket = self.ticket(requests::instance_id(instance_id)?, request_id)?;
        self.submit(caller, self.ledger_of(instance_id).await?, &ticket, validate_only, |it| rule(&ticket, it)).await
    }

    pub fn ticket(&self, instance_id: &str, request_id: &str) -> Result<Ticket<'_>, Status> {
        let id = if request_id.is_empty() { Uuid::new_v4().to_string() } else { parse_id("request_id", request_id)? };
        if self.store.is_taken(&Claim::Operation(id.clone()), instance_id) {
            return Err(invalid("request_id", "it was used for another instance; use a new UUID"));
        }
        Ok(Ticket { config: &self.config, id, now: now() })
    }

    /// Stores what a rule makes of a ledger, and returns the operation that answers the request.
    pub async fn submit(
        &self,
        caller: &Caller,
        stored: Stored,
        ticket: &Ticket<'_>,
        validate_only: bool,
        mut rule: impl FnMut(&mut Ledger) -> Answer,
    ) -> Result<Option<Operation>, Status> {
        let mut once = |ledger: &mut Ledger| -> Answer {
            if ledger.entry(&ticket.id).is_some() {
                return Ok(Some(ticket.id.clone()));
            }
            let answer = rule(ledger)?;
            if let Some(started) = ledger.entries.iter_mut().find(|entry| entry.operation.id == ticket.id) {
                caller.require_room(|| self.store.pending_of(caller.name()))?;
                started.operation.started_by = caller.name().into();
            }
            Ok(answer)
        };
        let (stored, answer) = if validate_only {
            let answer = once(&mut Ledger::clone(&stored.ledger))?;
            (stored, answer)
        } else {
            self.store.change(&self.for_calls, stored, once).await?
        };
        let operation = answer.and_then(|id| stored.ledger.entry(&id)).map(|entry| entry.operation.clone());
        Ok(operation.inspect(|operation| caller.concerns(&operation.id)))
    }

    /// The cache spares each new order a list. It may still have a Runtime that has just gone, so it refuses none.
    async fn unimported_runtime(&self, instance_id: &str, runtimes: &Reflector) -> Result<Option<String>, Status> {
        let is_known = self.store.cached(instance_id).is_some_and(|stored| stored.ledger.state.is_some());
        let is_its = |runtime: &Object| runtime.meta().labels.get(INSTANCE_LABEL).is_some_and(|id| id == instance_id);
        if is_known || !runtimes.all().iter().any(is_its) {
            return Ok(None);
        }
        Ok(self.runtimes.labelled_with(instance_id).await?)
    }

    fn admit(&self, order: &ProvisionRequest) -> Result<Instance, Status> {
        let is_free = |ids: &Generated| !self.store.is_taken(&Claim::Shoot(ids.shoot_name.clone()), &order.instance_id);
        let ids = std::iter::repeat_with(generated).take(SHOOT_NAME_DRAWS).find(is_free).unwrap_or_else(generated);
        admit(&self.config, order, &ids).map_err(rejected)
    }

    /// Two Runtimes with one shoot name would be one cluster. `namesakes` are named after its runtime id.
    pub fn require_free_ids(&self, instance: &Instance, namesakes: &[Object]) -> Result<(), Status> {
        let is_taken = |claim| self.store.is_taken(&claim, &instance.instance_id);
        let taken = |reason, what: &str| {
            let problem = format!("cannot have the {what} of another instance");
            Err(about(&instance.instance_id, Code::AlreadyExists, reason, &problem))
        };
        let is_foreign = namesakes.iter().any(|it| it.meta().labels.get(INSTANCE_LABEL) != Some(&instance.instance_id));
        if is_foreign || instance.runtime_name().map(Claim::Runtime).is_some_and(is_taken) {
            taken("RUNTIME_ID_TAKEN", "runtime id")
        } else if is_taken(Claim::Shoot(instance.shoot_name.clone())) {
            taken("SHOOT_NAME_TAKEN", "shoot name")
        } else {
            Ok(())
        }
    }
}

/// An order builds a new cluster. If it took over one that exists, its failure would delete that cluster.
fn require_no_cluster(order: &ProvisionRequest, namesakes: &[Object], runtimes: &Reflector) -> Result<(), Status> {
    let is_living = |object: &Object| object.meta().deletion_timestamp.is_none();
    let has_the_shoot = |runtime: &Object| runtime.meta().labels.get(SHOOT_LABEL) == Some(&order.shoot_name);
    let taken = |reason, what: &str| {
        let problem = format!("cannot have the {what} of a cluster that exists");
        Err(about(&order.instance_id, Code::AlreadyExists, reason, &problem))
    };
    if namesakes.iter().any(is_living) {
        return taken("RUNTIME_ID_TAKEN", "runtime id");
    }
    if !order.shoot_name.is_empty() && runtimes.all().iter().any(|it| has_the_shoot(it) && is_living(it)) {
        return taken("SHOOT_NAME_TAKEN", "shoot name");
    }
    Ok(())
}

/// Provisions and updates an instance in memory, by the same rules as a stored one.
pub(crate) fn render(config: &Config, request: api::RenderRequest) -> Result<api::RenderResponse, Status> {
    let order = requests::order(request.provision.ok_or_else(|| invalid("provision", "it is required"))?);
    let instance = admit(config, &order, &generated()).map_err(rejected)?;
    let (mut runtime, mut notes) = (preview(config, &instance)?, warnings(config, &order, &instance));
    let mode = config.mode(instance.plan);
    if matches!(mode, ferry_runtime::Mode::ProvisionerOnly | ferry_runtime::Mode::DryRun) {
        notes.push("with these switches the Provisioner builds the cluster, and this Runtime is not created".into());
    }
    if let Some(mut update) = request.update {
        if update.instance_id.is_empty() {
            update.instance_id = order.instance_id;
        } else if update.instance_id != order.instance_id {
            return Err(invalid("instanceId", "the update is for another instance than the order"));
        }
        let mut update = requests::update(update)?;
        notes.extend(update.warnings(config, &instance));
        if instance.plan.can_suspend() && update.active() == Some(false) {
            notes.push(
                "the update suspends the instance: its parameters are ignored, and this Runtime is deleted".into(),
            );
            update = update.context_only();
        }
        let updated = ferry_runtime::update(config, &instance, Some(&runtime), &update, mode.driver());
        runtime = updated.map_err(rejected)?.runtime.unwrap_or(runtime);
    }
    Ok(api::RenderResponse { runtime_json: runtime.to_string(), notes })
}

fn generated() -> Generated {
    // A UUID brings the system's randomness, which no two replicas share.
    let bytes = [*Uuid::new_v4().as_bytes(), *Uuid::new_v4().as_bytes()];
    Generated::from_random(std::array::from_fn(|at| bytes[at / 16][at % 16]))
}

fn json(runtime: Option<Value>) -> String {
    runtime.as_ref().map(Value::to_string).unwrap_or_default()
}
