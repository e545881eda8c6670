//! Answers a request with an operation: a new one, or the one that it repeats.

use std::collections::BTreeSet;
use std::sync::Arc;

use ferry_api::is_dns_label;
use ferry_api::mover::Operation;
use ferry_api::mover::operation::Request;
use ferry_api::operation::now;
use ferry_api::status::error;
use ferry_cluster::{Lease, Records};
use ferry_server::{Caller, Right, Slot, shutting_down};
use ferry_telemetry::current_trace;
use tonic::{Code, Status};

use super::claim::{Claim, Intent, is_doomed};
use super::{Operations, Stored, busy};
use crate::archive::Archive;
use crate::job::{Job, Task};
use crate::journal::Journal;
use crate::reach::{Reach, confine_for};
use crate::record::{Brief, Record, Recorder, operations_in};
use crate::run::{Ends, Run};
use crate::side::Side;

impl Operations {
    pub async fn start(&self, caller: &Caller, request: Request) -> Result<Operation, Status> {
        let operation = self.start_or_repeat(caller, request).await?;
        caller.concerns(&operation.id);
        // A request_id can bring up anybody's operation.
        if operation.started_by != caller.name() {
            self.require_rights_over(caller, &operation).await?;
        }
        Ok(operation)
    }

    async fn require_rights_over(&self, caller: &Caller, operation: &Operation) -> Result<(), Status> {
        caller.require_over(&operation.id, &self.reach(operation).rights_to_run()).await
    }

    async fn start_or_repeat(&self, caller: &Caller, mut request: Request) -> Result<Operation, Status> {
        Job::parse(&request)?;
        confine_for(caller, &self.config.backup_root, &mut request).await?;
        let mut job = Job::parse(&request)?;
        if self.shutdown.is_cancelled() {
            return Err(shutting_down());
        }
        if let Some(id) = &job.request_id {
            let local = self.local().iter().find(|it| it.id == *id).map(|it| it.tracker.operation());
            if let Some(first) = local.filter(|it| crate::record::is_finished(it.state()) || self.running(id).is_some())
            {
                return self.require_rights_over(caller, &first).await.map(|()| first);
            }
        }
        let mut ends = self.connect(&job).await?;
        let records = self.records_for(&job, &ends);
        let first = match (&job.request_id, &records) {
            (Some(id), Some(records)) => load(records, id).await?,
            _ => None,
        };
        if let Some(first) = first {
            self.require_rights_over(caller, &first.record.operation).await?;
            return match self.claim(first, Intent::Repeat(request.into())).await? {
                Claim::Taken(run) => Ok(self.launch(run)),
                Claim::Alive(operation) | Claim::Finished(operation) => Ok(operation),
            };
        }
        let slot = caller.operation_slot()?;
        self.pin_archive(caller, &mut request, &mut job, &ends).await?;
        self.open_backup(&job, &mut ends).await?;
        let target_namespaces = self.admit_restore(caller, &request, &job, &ends).await?;

        let mut predecessors = Vec::new();
        for (stored, is_same) in self.unfinished_in_the_way(caller, &job, &ends).await? {
            let id = stored.record.operation.id.clone();
            if !caller.may(&self.reach(&stored.record.operation).rights_to_run()).await? {
                let message = "an operation that the caller has no rights over holds these objects; wait for it to end";
                return Err(error(Code::Aborted, "OPERATION_RUNNING", message, &[]));
            }
            let goes_on = is_same && !is_doomed(&stored, &ends).await?;
            let intent = match is_same {
                true => Intent::Repeat(request.clone().into()),
                false => Intent::Clear(job.source.clone().unwrap_or_default()),
            };
            match self.claim(stored, intent).await? {
                Claim::Taken(run) if goes_on => return Ok(self.launch_after(predecessors, run, Some(slot))),
                Claim::Taken(run) => predecessors.push(run),
                Claim::Alive(_) => return Err(busy(&id)),
                Claim::Finished(_) => {}
            }
        }
        let operation = Operation {
            id: job.request_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            request: Some(request),
            create_time: Some(now()),
            started_by: caller.name().into(),
            target_namespaces,
            ..Default::default()
        };
        self.begin(operation, job, ends, records, predecessors, slot).await
    }

    /// Requires the rights for all that a backup would put on the target, and returns the namespaces of that.
    async fn admit_restore(
        &self,
        caller: &Caller,
        request: &Request,
        job: &Job,
        ends: &Ends,
    ) -> Result<Vec<String>, Status> {
        let Some(archive) = &ends.archive else { return Ok(Vec::new()) };
        let adaptation = job.adaptation.with_renaming(ends.command(job).renaming);
        let written = BTreeSet::from_iter(archive.namespaces().map(|it| adaptation.namespace(it).to_owned()));
        let guessed = Reach::of_request(&self.config.backup_root, request);
        if written.is_empty() {
            return Ok(guessed.target_namespaces());
        }
        let namespaces = if written.contains("") { Vec::new() } else { Vec::from_iter(written) };
        caller.require(&guessed.within(&namespaces).rights_to_run()).await?;
        if let (Some(name), Some(target)) = (&job.target, &ends.target)
            && !caller.may(&[Right::to("restore", "clusters").named(name)]).await?
        {
            require_selectable(archive, target).await?;
        }
        Ok(namespaces)
    }

    async fn begin(
        &self,
        operation: Operation,
        job: Job,
        ends: Ends,
        records: Option<Records>,
        predecessors: Vec<Arc<Run>>,
        slot: Slot,
    ) -> Result<Operation, Status> {
        if job.task == Task::Move && ends.source.is_none() {
            let message = "the source cannot be reached, and no interrupted move of these namespaces is recorded";
            return Err(error(Code::FailedPrecondition, "NOTHING_TO_FINISH", message, &[]));
        }
        let journal = Journal { command: ends.command(&job), trace: current_trace(), ..Journal::default() };
        // Without a home cluster the record would be a write to the target, so it waits until the checks have passed.
        let records_now = self.config.registry.home().is_some() && !job.dry_run;
        let record = Record { operation, journal };
        let run = Run::new(&self.config, job, ends, record, records.map(Recorder::new), &self.shutdown);
        if records_now && let Err(failure) = run.save().await {
            // Another replica has just been given the same request_id.
            return if failure.is_lock_lost() { self.get(&run.id).await } else { Err(failure.into()) };
        }
        Ok(self.launch_after(predecessors, run, Some(slot)))
    }

    fn records_for(&self, job: &Job, ends: &Ends) -> Option<Records> {
        let side = if job.task == Task::Backup { ends.source.as_ref() } else { ends.target.as_ref() };
        let cluster = self.config.registry.home().or(side.map(|side| &side.cluster))?;
        Some(operations_in(cluster.with_patience(self.config.patience), &self.config.state_namespace))
    }

    /// Backups that hold some of the job's namespaces, then runs of the same command, which are marked `true`.
    pub(super) async fn unfinished_in_the_way(
        &self,
        caller: &Caller,
        job: &Job,
        ends: &Ends,
    ) -> Result<Vec<(Stored, bool)>, Status> {
        if job.dry_run {
            return Ok(Vec::new());
        }
        let clusters: Vec<_> = match self.config.registry.home() {
            Some(home) => vec![home.clone()],
            None => ends.source.iter().chain(&ends.target).map(|side: &Side| side.cluster.clone()).collect(),
        };
        let source = ends.source.as_ref().map(|side| &side.identity);
        let mut found: Vec<(Stored, bool)> = Vec::new();
        // The first run may have had another state namespace. Its Leases say which. But a tenant can write a Lease and
        // a record of its own, and a mover that checks rights must not carry that plan out.
        let mut namespaces = BTreeSet::from([self.config.state_namespace.clone()]);
        for side in ends.source.iter().chain(&ends.target).filter(|_| !caller.is_authenticated()) {
            let leases = Lease::list(&side.cluster, &job.scope.namespaces).await?;
            namespaces.extend(leases.iter().map(|lease| lease.record().1.to_owned()).filter(|it| is_dns_label(it)));
        }
        let stores = clusters.iter().flat_map(|cluster| namespaces.iter().map(|it| operations_in(cluster.clone(), it)));
        for records in stores.collect::<Vec<_>>() {
            let heads = match records.list_unfinished().await {
                // The check of rights names what is missing.
                Err(error) if error.is_forbidden() => Vec::new(),
                heads => heads?,
            };
            for Brief { command, operation, .. } in heads.iter().filter_map(|head| Brief::of(head).ok()) {
                let is_backup_here = command.is_backup() && command.source.as_ref() == source;
                let is_same = !command.is_backup() && ends.fit(job, &command);
                let is_new = found.iter().all(|(other, _)| other.record.operation.id != operation.id);
                if is_new && (is_same || (is_backup_here && command.namespaces.overlaps(&job.scope.namespaces))) {
                    found.extend(load(&records, &operation.id).await?.map(|stored| (stored, is_same)));
                }
            }
        }
        // Of two runs of one command, the one that got the locks has come further.
        found.sort_by_key(|(stored, is_same)| (*is_same, std::cmp::Reverse(stored.record.operation.sequence)));
        Ok(found)
    }
}

/// A tenant can write its own backup, and the mover's rights cover more kinds than a fleet has. Those that the target
/// does not know are left to the checks, which block them.
async fn require_selectable(archive: &Archive, target: &Side) -> Result<(), Status> {
    let catalog = target.cluster.briefly().catalog().await?;
    let mut known = archive.kinds().into_iter().filter_map(|kind| catalog.of(&kind.key("", "")));
    let Some(refused) = known.find(|definition| !definition.selectable) else { return Ok(()) };
    let message = format!(
        "the backup holds {}, which no CRD labels for Cluster API; restoring them takes cluster-wide rights",
        refused.kind
    );
    Err(error(Code::PermissionDenied, "KIND_NOT_PERMITTED", message, &[]))
}

async fn load(records: &Records, id: &str) -> Result<Option<Stored>, Status> {
    match Record::load(records, id).await {
        Err(error) if error.is_forbidden() => Ok(None),
        loaded => Ok(loaded?.map(|(head, record)| Stored { records: records.clone(), head, record })),
    }
}
