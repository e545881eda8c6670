//! Takes an operation from a mover that has died or let go of it.

use std::sync::Arc;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{BackupRequest, Handover, MoveRequest, Operation, State};
use ferry_api::operation::not_found;
use ferry_api::types::Severity;
use ferry_cluster::{Error, Lease, RecordHeader, RecordState, Records};
use ferry_transfer::checkpoint::{Checkpoint, keeps_paused};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::assemble::{self, Files};
use super::endpoints::{Endpoints, other_clusters, source_answers};
use super::restores::keep_archive;
use super::runs::Runs;
use super::stores::Stored;
use crate::backups::open::OpenBackup;
use crate::config::Config;
use crate::events::tracker::Tracker;
use crate::flows::execution::Execution;
use crate::record::journal::Journal;
use crate::record::store::{Record, Recorder};
use crate::required_rights::{confine, is_confined};
use crate::spec::parse::parse;
use crate::spec::types::{RestoreSpec, Spec};

pub(crate) enum Intent {
    /// Carry on as recorded.
    TakeOver,
    /// Carry on, end in this way, and let these Clusters run whatever a comparison finds.
    Resume(Option<Handover>, Vec<String>),
    /// Carry on under the names, waits and handover of a repeated command, with its backup if it has opened one.
    Repeat(Box<Request>, Option<OpenBackup>),
    /// Undo it.
    Cancel,
    /// Undo it, because it is in the way of this request, whose names for the clusters are known to work.
    Clear(Box<Request>),
}

pub(crate) enum Claim {
    Taken(Box<Execution>),
    /// Its mover is at work.
    Alive(Operation),
    Finished(Operation),
}

pub(crate) async fn claim(config: &Arc<Config>, runs: &Runs, stored: Stored, intent: Intent) -> Result<Claim, Status> {
    let Stored { records, header, record: Record { operation: recorded, mut journal } } = stored;
    if header.standing() == RecordState::Finished {
        return Ok(Claim::Finished(recorded));
    }
    if runs.running(&recorded.id).is_some() {
        return Ok(Claim::Alive(recorded));
    }
    let mut operation = recorded.clone();
    let request = operation.request.as_mut().ok_or_else(|| header.unreadable("it holds no request"))?;
    intent.apply(request, recorded.state() == State::Held);
    let cancelling = matches!(intent, Intent::Cancel | Intent::Clear(_)) || header.cancel_requested();
    let spec = parse(request)?;
    let endpoints = Endpoints::recorded(config, &spec, &journal.key, cancelling).await?;
    if spec.source_is_gone() && endpoints.source.is_some() {
        match intent {
            Intent::Resume(..) | Intent::Repeat(..) => return Err(source_answers("")),
            // The source has come back since the user's word, which therefore no longer holds.
            Intent::TakeOver | Intent::Cancel | Intent::Clear(_) => {
                if let Some(handover) = handover_of(request) {
                    handover.source_is_gone = false;
                }
            }
        }
    }

    // The wait comes first, so that a replica does not download the backup of a restore that is running elsewhere.
    let records = records.through(records.cluster().with_retry_timeout(config.patience));
    let holder = LastHolder { records: &records, endpoints: &endpoints, journal: &journal, id: &recorded.id };
    let Some(signs) = holder.wait_until_dead(config, &header).await? else { return Ok(Claim::Alive(recorded)) };
    let backup = match &spec {
        Spec::Restore(spec) if !cancelling => reopen_backup(config, spec, &journal, intent).await?,
        Spec::Restore(_) | Spec::Move(_) | Spec::Backup(_) | Spec::Providers(_) => None,
    };
    if backup.is_some() && holder.signs_of_life().await? != signs {
        return Ok(Claim::Alive(recorded));
    }
    let recorder = Recorder::new(records.clone(), &journal);
    match recorder.take(&header).await {
        Err(Error::LockLost) => return Ok(Claim::Alive(recorded)),
        taken => taken?,
    }

    if !journal.checkpoint.is_aborted() {
        operation.findings.retain(|finding| finding.severity() == Severity::Warning);
    }
    // A run that was shut down has recorded every event that it sent, so the numbers go on without a jump.
    let was_released_cleanly = header.standing() == RecordState::Released && recorded.state() == State::Running;
    let events = if was_released_cleanly { Tracker::carrying_on(operation) } else { Tracker::new(operation) };
    let context = assemble::context(config, &spec, &endpoints, Some(records), &mut journal, events, &runs.shutdown);
    let session = assemble::session(context, recorder, &runs.shutdown);
    if cancelling || session.recorder.cancel_requested() {
        session.cancel.cancel();
    }
    tracing::info!(operation = session.id, "took an operation over");
    let flow = assemble::flow(spec, endpoints, Files { backup, ..Files::default() })?;
    Ok(Claim::Taken(Box::new(Execution::Real(session, journal, Box::new(flow)))))
}

impl Intent {
    fn apply(&self, request: &mut Request, is_held: bool) {
        let was_asked_to_hold = handover_of(request).is_some_and(|handover| handover.keep_paused);
        match self {
            Self::TakeOver | Self::Cancel => return,
            Self::Clear(newer) => return use_clusters_of(newer, request),
            Self::Resume(asked, accepted) => {
                if let Request::Restore(restore) = request {
                    restore.accept_clusters.clone_from(accepted);
                }
                if let Some(handover) = handover_of(request) {
                    *handover = asked.unwrap_or_default();
                }
            }
            Self::Repeat(repeated, _) => {
                let mut repeated = Request::clone(repeated);
                keep_archive(&mut repeated, request);
                if is_confined(request) {
                    confine(&mut repeated);
                }
                *request = repeated;
            }
        }
        if let Some(handover) = handover_of(request)
            && keeps_paused(was_asked_to_hold, is_held, handover.keep_paused)
            && !handover.keep_paused
        {
            // Clusters that stay paused never become ready.
            *handover = Handover { keep_paused: true, ready_timeout: None, ..*handover };
        }
    }
}

fn use_clusters_of(newer: &Request, recorded: &mut Request) {
    match (newer, recorded) {
        (Request::Move(newer), Request::Move(recorded)) => {
            recorded.source.clone_from(&newer.source);
            recorded.target.clone_from(&newer.target);
            recorded.handover = newer.handover.map(|it| Handover { keep_paused: false, ready_timeout: None, ..it });
        }
        (Request::Providers(newer), Request::Providers(recorded)) => recorded.cluster.clone_from(&newer.cluster),
        (Request::Restore(newer), Request::Restore(recorded)) => recorded.target.clone_from(&newer.target),
        (
            Request::Move(MoveRequest { source, .. }) | Request::Backup(BackupRequest { source, .. }),
            Request::Backup(recorded),
        ) => {
            recorded.source.clone_from(source);
        }
        _ => {}
    }
}

fn handover_of(request: &mut Request) -> Option<&mut Handover> {
    match request {
        Request::Move(request) => Some(request.handover.get_or_insert_default()),
        Request::Restore(request) => Some(request.handover.get_or_insert_default()),
        Request::Backup(_) | Request::Providers(_) => None,
    }
}

/// A restore that is not yet verified needs its backup. A verified one takes it if it is still to be had.
async fn reopen_backup(
    config: &Arc<Config>,
    spec: &RestoreSpec,
    journal: &Journal,
    intent: Intent,
) -> Result<Option<OpenBackup>, Status> {
    let open = async {
        let backup = match intent {
            Intent::Repeat(_, Some(backup)) => backup,
            _ => OpenBackup::open(config, spec).await?,
        };
        let is_the_same = journal.key.backup == Some(backup.archive.fingerprint());
        if is_the_same { Ok(backup) } else { Err(Status::from(other_clusters())) }
    };
    Ok(match journal.checkpoint {
        _ if spec.recovery.is_some() && !journal.has_providers => Some(open.await?),
        _ if journal.awaits_user => None,
        Checkpoint::Checking | Checkpoint::Preparing => Some(open.await?),
        Checkpoint::Prepared | Checkpoint::Committed | Checkpoint::Unpausing => {
            open.await.ok().filter(|backup| !backup.archive.is_damaged())
        }
        Checkpoint::Done | Checkpoint::Undoing | Checkpoint::Undone => None,
    })
}

/// The run that held an operation last.
struct LastHolder<'a> {
    records: &'a Records,
    endpoints: &'a Endpoints,
    journal: &'a Journal,
    id: &'a str,
}

impl LastHolder<'_> {
    /// Its last signs of life, or `None` if it gives a new one. Only time that passes here counts: another machine's
    /// clock says nothing about this one's.
    async fn wait_until_dead(&self, config: &Config, header: &RecordHeader) -> Result<Option<Vec<String>>, Status> {
        let signs = self.signs_of_life().await?;
        let deadline = Instant::now() + config.lease;
        while header.standing() == RecordState::Held && Instant::now() < deadline {
            sleep((config.renewal_interval() / 2).min(deadline - Instant::now())).await;
            if self.signs_of_life().await? != signs {
                return Ok(None);
            }
        }
        Ok(Some(signs))
    }

    /// A mover writes to a cluster only while it renews its first Lease there.
    async fn signs_of_life(&self) -> Result<Vec<String>, Status> {
        let header = self.records.get(self.id).await?.ok_or_else(|| not_found(self.id))?;
        let leases = first_leases(self.endpoints, self.journal, self.id).await?;
        Ok(leases.iter().map(Lease::heartbeat).chain([header.heartbeat().into()]).collect())
    }
}

pub(crate) async fn first_leases(endpoints: &Endpoints, journal: &Journal, id: &str) -> Result<Vec<Lease>, Error> {
    let mut leases = Vec::new();
    for cluster in endpoints.clusters() {
        if let Some(namespace) = journal.locks(cluster.role).first() {
            leases.extend(Lease::read(&cluster.unfenced, namespace).await?.filter(|lease| lease.operation() == id));
        }
    }
    Ok(leases)
}
