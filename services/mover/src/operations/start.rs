//! Answers a request with an operation: a new one, or the one that it repeats.

use std::sync::Arc;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{Operation, ProviderConfig};
use ferry_api::operation::now;
use ferry_api::status::error;
use ferry_cluster::Records;
use ferry_graph::{Code, Finding};
use ferry_server::{Caller, Right, Slot, shutting_down};
use ferry_telemetry::current_trace;
use tonic::Status;

use super::assemble::{self, Files};
use super::earlier::{self, Relation};
use super::endpoints::{Endpoints, require_lost, source_answers};
use super::runs::Runs;
use super::stores::{self, Stored};
use super::takeover::{Claim, Intent, claim};
use super::{control, launch, request_id, restores};
use crate::backups::destination::Destination;
use crate::backups::open::OpenBackup;
use crate::config::Config;
use crate::events::tracker::Tracker;
use crate::flows::execution::{Execution, Flow};
use crate::providers::sources::Sources;
use crate::record::journal::Journal;
use crate::record::store::{Recorder, is_finished, operations_in};
use crate::required_rights::{RequiredRights, confine_for};
use crate::spec::labels;
use crate::spec::parse::{self, parse};
use crate::spec::types::Spec;

/// One call that starts an operation.
pub(crate) struct Start<'a> {
    pub config: &'a Arc<Config>,
    pub runs: &'a Arc<Runs>,
    pub caller: &'a Caller,
    /// The part of a change of providers that is never recorded.
    pub provider_config: Option<ProviderConfig>,
}

/// A new operation that has been let in.
struct Admitted {
    operation: Operation,
    journal: Journal,
    spec: Spec,
    endpoints: Endpoints,
    files: Files,
    slot: Slot,
}

impl Start<'_> {
    pub async fn answer(&self, mut request: Request) -> Result<Operation, Status> {
        parse(&request)?;
        confine_for(self.caller, &self.config.backup_root, &mut request).await?;
        if self.runs.shutdown.is_cancelled() {
            return Err(shutting_down());
        }
        let operation = Box::pin(self.repeat_or_begin(request.clone())).await?;
        self.caller.concerns(&operation.id);
        // Two calls with one id may race, and then either gets the other's operation.
        if operation.started_by != self.caller.name() {
            self.require_rights_over(&operation).await?;
        }
        if parse::request_id(&request)?.as_ref() == Some(&operation.id) {
            request_id::require_same(&operation, &request)?;
        }
        Ok(operation)
    }

    async fn repeat_or_begin(&self, mut request: Request) -> Result<Operation, Status> {
        let id = parse::request_id(&request)?;
        if let Some(first) = self.in_memory(id.as_deref(), &request).await? {
            return Ok(first);
        }
        require_lost(self.config, &parse(&request)?).await?;
        let endpoints = Endpoints::named_in(self.config, &parse(&request)?).await?;
        if let Some(id) = &id
            && let Some(first) = self.stored(id, &endpoints).await?
        {
            return self.repeat_by_id(first, request, &endpoints).await;
        }

        let slot = self.caller.operation_slot()?;
        self.choose_archive(&mut request, &endpoints).await?;
        let spec = parse(&request)?;
        let files = self.open_files(&spec).await?;
        let key = earlier::key_of(&spec, &endpoints, files.backup.as_ref());
        let mut target_namespaces = Vec::new();
        if let Some(backup) = &files.backup {
            let adaptation = spec.adaptation().with_renaming(key.renaming.clone());
            let target = endpoints.target.as_ref();
            target_namespaces =
                restores::admit(self.config, self.caller, &request, &adaptation, &backup.archive, target).await?;
        }

        let mut in_the_way = Vec::new();
        let mut refusal = None;
        for (stored, relation) in earlier::find(self.config, self.caller, &spec, &endpoints, &key).await? {
            let id = stored.record.operation.id.clone();
            if !self.caller.may(&self.rights_over(&stored.record.operation)).await? {
                let message = "an operation that the caller has no rights over holds these objects; wait for it to end";
                return Err(error(tonic::Code::Aborted, Code::OperationRunning.as_str(), message, &[]));
            }
            let (intent, goes_on) = match relation {
                Relation::Same => (Intent::Repeat(request.clone().into(), files.backup.clone()), true),
                Relation::InTheWay => (Intent::Clear(request.clone().into()), false),
                Relation::Conflict(blocker) => {
                    refusal = Some(blocker);
                    continue;
                }
            };
            match claim(self.config, self.runs, stored, intent).await? {
                Claim::Taken(execution) if goes_on => {
                    return Ok(launch::repeated(self.runs, in_the_way, *execution, Some(slot)));
                }
                Claim::Taken(execution) => in_the_way.push(*execution),
                Claim::Alive(_) => return Err(control::busy(&id)),
                Claim::Finished(_) => {}
            }
        }
        let operation = Operation {
            id: id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            labels: labels::of(&request)?,
            source: endpoints.source.as_ref().map(|source| source.endpoint()),
            target: endpoints.target.as_ref().map(|target| target.endpoint()),
            request: Some(request),
            create_time: Some(now()),
            started_by: self.caller.name().into(),
            target_namespaces,
            ..Default::default()
        };
        let journal = Journal { key, trace: current_trace(), ..Journal::default() };
        self.begin(Admitted { operation, journal, spec, endpoints, files, slot }, in_the_way, refusal).await
    }

    /// The operation with this id, if it runs here or has finished here. A refusal may be recorded nowhere else.
    async fn in_memory(&self, id: Option<&str>, request: &Request) -> Result<Option<Operation>, Status> {
        let Some(local) = id.and_then(|id| self.runs.get(id)) else { return Ok(None) };
        let first = local.events.operation();
        if !is_finished(first.state()) && !local.events.is_running() {
            return Ok(None);
        }
        self.require_rights_over(&first).await?;
        request_id::require_same(&first, request)?;
        let asked = parse(request)?;
        match first.request.as_ref().map(parse).transpose()? {
            Some(recorded) if recorded.cluster_names() != asked.cluster_names() => {
                Err(request_id::other_clusters(&first))
            }
            _ => Ok(Some(first)),
        }
    }

    /// Without a home cluster, a request of another kind or direction has its record on another cluster.
    async fn stored(&self, id: &str, endpoints: &Endpoints) -> Result<Option<Stored>, Status> {
        let Some(records) = self.records_for(endpoints) else { return Ok(None) };
        Ok(match Stored::load_if_allowed(&records, id).await? {
            // A cluster that this request does not need may well be down.
            None if self.config.registry.home().is_none() => stores::find(self.config, id).await.unwrap_or_default(),
            found => found,
        })
    }

    async fn repeat_by_id(&self, first: Stored, request: Request, endpoints: &Endpoints) -> Result<Operation, Status> {
        let operation = &first.record.operation;
        let recorded = &first.record.journal.key;
        self.require_rights_over(operation).await?;
        request_id::require_same(operation, &request)?;
        let spec = parse(&request)?;
        let asked = earlier::key_of(&spec, endpoints, None);
        if asked.target != recorded.target || (asked.source != recorded.source && !spec.source_is_gone()) {
            return Err(request_id::other_clusters(operation));
        }
        match claim(self.config, self.runs, first, Intent::Repeat(request.into(), None)).await? {
            Claim::Taken(execution) => Ok(launch::taken_over(self.runs, *execution)),
            Claim::Alive(operation) | Claim::Finished(operation) => Ok(operation),
        }
    }

    /// Makes a restore from a prefix name one archive: that of its own unfinished run, or else the newest.
    async fn choose_archive(&self, request: &mut Request, endpoints: &Endpoints) -> Result<(), Status> {
        let Some(prefix) = restores::prefix_of(request)? else { return Ok(()) };
        let spec = parse(request)?;
        let unfinished =
            earlier::find(self.config, self.caller, &spec, endpoints, &earlier::key_of(&spec, endpoints, None)).await?;
        let same = unfinished.iter().filter(|(_, relation)| !matches!(relation, Relation::InTheWay));
        let mut requests = same.filter_map(|(stored, _)| stored.record.operation.request.as_ref());
        if requests.any(|earlier| restores::keep_archive(request, earlier)) {
            return Ok(());
        }
        restores::take_newest(self.config, request, prefix).await
    }

    async fn open_files(&self, spec: &Spec) -> Result<Files, Status> {
        Ok(match spec {
            Spec::Move(_) => Files::default(),
            Spec::Backup(spec) => {
                let mut destination = Destination::open(self.config, spec).await?;
                destination.check_store(self.config, spec.dry_run).await?;
                Files { destination: Some(destination), ..Files::default() }
            }
            Spec::Restore(spec) => {
                Files { backup: Some(OpenBackup::open(self.config, spec).await?), ..Files::default() }
            }
            Spec::Providers(_) => {
                let sources = Sources::open(self.config, self.provider_config.clone().unwrap_or_default())?;
                Files { sources: Some(sources), ..Files::default() }
            }
        })
    }

    async fn begin(
        &self,
        admitted: Admitted,
        in_the_way: Vec<Execution>,
        refusal: Option<Finding>,
    ) -> Result<Operation, Status> {
        let Admitted { operation, mut journal, spec, endpoints, files, slot } = admitted;
        if spec.source_is_gone() && refusal.is_none() {
            // What was taken over for an undo is seen to its end all the same.
            for execution in in_the_way {
                launch::taken_over(self.runs, execution);
            }
            return Err(if endpoints.source.is_some() { source_answers("") } else { assemble::nothing_to_finish() });
        }
        let shutdown = &self.runs.shutdown;
        let records = self.records_for(&endpoints);
        let events = Tracker::new(operation);
        let context =
            assemble::context(self.config, &spec, &endpoints, records.clone(), &mut journal, events, shutdown);
        let Some(records) = records.filter(|_| spec.is_recorded()) else {
            let flow = assemble::unrecorded(spec, endpoints, files)?;
            return Ok(launch::new(
                self.runs,
                in_the_way,
                Execution::Unrecorded(context, journal, Box::new(flow)),
                slot,
            ));
        };

        let flow =
            refusal.map_or_else(|| assemble::flow(spec, endpoints, files), |blocker| Ok(Flow::Refusal(blocker)))?;
        let session = assemble::session(context, Recorder::new(records, &journal), shutdown);
        // Without a home cluster the record would be a write to the target, so it waits until the checks have passed.
        if self.config.registry.home().is_some() {
            match session.save(&journal).await {
                // Another replica has just been given the same request id.
                Err(failure) if failure.code == Code::LockLost => {
                    return control::get(self.config, self.runs, &session.id).await;
                }
                saved => saved?,
            }
        }
        Ok(launch::new(self.runs, in_the_way, Execution::Real(session, journal, Box::new(flow)), slot))
    }

    /// The record goes to the home cluster, or else to the target. A backup has only a source.
    fn records_for(&self, endpoints: &Endpoints) -> Option<Records> {
        let own = endpoints.clusters().pop().map(|cluster| cluster.unfenced.clone());
        let cluster = self.config.registry.home().cloned().or(own)?;
        Some(operations_in(cluster.with_retry_timeout(self.config.patience), &self.config.state_namespace))
    }

    fn rights_over(&self, operation: &Operation) -> Vec<Right> {
        RequiredRights::of_operation(&self.config.backup_root, operation).for_running()
    }

    /// A request id can bring up anybody's operation.
    async fn require_rights_over(&self, operation: &Operation) -> Result<(), Status> {
        self.caller.require_over(&operation.id, &self.rights_over(operation)).await
    }
}
