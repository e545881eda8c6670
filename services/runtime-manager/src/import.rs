//! Import: gives an instance to each Runtime that another broker made. It writes only Ferry's own records.

use std::collections::HashMap;
use std::sync::Arc;

use ferry_api::runtime::{Filter, ImportRequest, ImportResponse, OperationKind, Report, RuntimeState, Target};
use ferry_api::status::invalid;
use ferry_graph::Object;
use ferry_runtime::legacy::MIGRATOR_LABEL;
use ferry_runtime::{Config, DRIVER_LABEL, Driver, INSTANCE_LABEL, Imported, Mode, Rejection};
use ferry_server::Caller;
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::backend::Backend;
use crate::batch::{self, Reports};
use crate::ledger::{InstanceState, Ledger};
use crate::refusal::{about, rejected, wrong_state};
use crate::{overview, requests, status};

/// One call.
struct Import {
    backend: Arc<Backend>,
    caller: Caller,
    validate_only: bool,
    /// By the instance that their label names.
    runtimes: HashMap<String, Vec<Object>>,
}

pub(crate) async fn all(
    backend: Arc<Backend>,
    caller: Caller,
    ImportRequest { targets, validate_only }: ImportRequest,
) -> Result<Reports<ImportResponse>, Status> {
    let mirror = backend.runtimes.mirror().await?;
    tokio::try_join!(backend.store.refresh(), mirror.refresh())?;
    let mut runtimes: HashMap<String, Vec<Object>> = HashMap::new();
    for runtime in mirror.all() {
        if let Some(id) = runtime.meta().labels.get(INSTANCE_LABEL).cloned() {
            runtimes.entry(id).or_default().push(runtime);
        }
    }

    if !validate_only {
        // A replica that is embedded for this one call has not been started.
        backend.ensure_state_namespace().await?;
    }

    let shutdown = backend.shutdown.clone();
    let import = Arc::new(Import { backend, caller, validate_only, runtimes });
    let targets = batch::resolve(targets, |filter| std::future::ready(Ok(import.matching(&filter)))).await?;
    let work = move |target| import.clone().report_on(target);
    Ok(batch::report_each(&shutdown, targets, work, |report| ImportResponse { report }))
}

impl Import {
    fn matching(&self, filter: &Filter) -> Vec<String> {
        let config = &self.backend.config;
        let matches = |runtime: &Object| overview::matches(filter, &overview::of_resource(config, &runtime.value()));
        self.runtimes.iter().filter(|(_, runtimes)| runtimes.iter().any(matches)).map(|(id, _)| id.clone()).collect()
    }

    async fn report_on(self: Arc<Self>, target: Target) -> Report {
        let mut report = Report { instance_id: target.instance_id.clone(), ..Report::default() };
        let outcome = self.store_instance(target, &mut report).await;
        batch::conclude(report, outcome)
    }

    async fn store_instance(&self, target: Target, report: &mut Report) -> Result<(), Status> {
        let (backend, config, id) = (&self.backend, &self.backend.config, &target.instance_id);
        if target.live.is_some() || !target.shoot_json.is_empty() {
            return Err(invalid("live", "an import reads the Runtime, and takes neither live values nor a Shoot"));
        }
        let stored = backend.store.read(requests::instance_id(id)?).await?;
        require_new(&stored.ledger)?;

        let runtime = self.runtime_of(id)?.value();
        let order = requests::order_of(&target)?;
        let Imported { instance, mut notes } =
            ferry_runtime::import(config, &runtime, order.as_ref()).map_err(|rejection| match rejection {
                Rejection::Gap(gap) => wrong_state(id, "NOT_IMPORTABLE", &format!("cannot be imported: {gap}")),
                invalid => rejected(invalid),
            })?;
        backend.require_free_ids(&instance, &[])?;
        let is_ready = status::state(&runtime) == RuntimeState::Ready;
        if !is_ready {
            notes.push(format!("its Runtime is not ready; see `ferry runtime get {id}`"));
        }
        let driver = config.driver(Some(&runtime));
        if driver == Driver::Provisioner {
            notes.push(format!("the Provisioner drives it, since the label {DRIVER_LABEL} is not \"false\""));
        }
        let parameters_json = json!(instance.parameters).to_string();

        // With the order's fingerprint, a repeat of that order is answered with this operation, and so with a success.
        let fingerprint =
            order.filter(|_| is_ready).map(|order| order.fingerprint(config)).transpose().map_err(rejected)?;
        let ticket = backend.ticket(id, "")?;
        let state = InstanceState::new(instance, &ticket.id, &fingerprint.unwrap_or_default(), mode(config, &runtime));
        let rule = |ledger: &mut Ledger| {
            require_new(ledger)?;
            ledger.state = Some(state.clone());
            let mut entry = ticket.entry(ledger, OperationKind::Import);
            entry.start(driver, ticket.now);
            entry.end("the instance is stored, and its Runtime is as it was");
            ticket.enqueue(ledger, entry)
        };
        report.operation = backend.submit(&self.caller, stored, &ticket, self.validate_only, rule).await?;
        (report.notes, report.parameters_json) = (notes, parameters_json);
        Ok(())
    }

    /// After an unsuspension, the old Runtime may still be on its way out beside the new one.
    fn runtime_of(&self, id: &str) -> Result<&Object, Status> {
        let all = self.runtimes.get(id).map_or(&[][..], Vec::as_slice);
        let living = Vec::from_iter(all.iter().filter(|it| it.meta().deletion_timestamp.is_none()));
        match (&living[..], all) {
            (&[only], _) | (_, [only]) => Ok(only),
            (_, []) => Err(about(id, Code::NotFound, "RUNTIME_NOT_FOUND", "is named by no Runtime's label")),
            _ => {
                let names = Vec::from_iter(all.iter().map(|it| it.key().name.as_str())).join(", ");
                Err(wrong_state(id, "NOT_IMPORTABLE", &format!("is named by several Runtimes: {names}")))
            }
        }
    }
}

fn require_new(ledger: &Ledger) -> Result<(), Status> {
    let refusal = || wrong_state(&ledger.instance_id, "ALREADY_IMPORTED", "is known already, and is left as it is");
    if ledger.state.is_some() { Err(refusal()) } else { Ok(()) }
}

/// Only a runtime that the Provisioner knows can be compared with its view, or given back to it.
fn mode(config: &Config, runtime: &Value) -> Mode {
    let was_migrated = config.provisioner.is_some() && runtime["metadata"]["labels"][MIGRATOR_LABEL] == "true";
    if was_migrated || config.driver(Some(runtime)) == Driver::Provisioner { Mode::ViewOnly } else { Mode::Kim }
}
