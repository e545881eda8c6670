//! Puts a request, its clusters and its record together into a run.

use std::sync::Arc;

use ferry_cluster::{Fence, Records};
use ferry_graph::Code;
use ferry_transfer::adaptation::Adaptation;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::endpoints::{Endpoints, other_clusters};
use crate::backups::destination::Destination;
use crate::backups::open::OpenBackup;
use crate::config::Config;
use crate::context::Context;
use crate::events::tracker::Tracker;
use crate::failure::Failure;
use crate::flows::backup::Backup;
use crate::flows::execution::Flow;
use crate::flows::r#move::Move;
use crate::flows::providers::ChangeProviders;
use crate::flows::restore::Restore;
use crate::flows::unrecorded::Unrecorded;
use crate::providers::check::{Inputs, Original};
use crate::providers::sources::Sources;
use crate::record::journal::Journal;
use crate::record::store::Recorder;
use crate::session::Session;
use crate::spec::types::Spec;

/// What an operation reads or writes besides clusters, as far as it has been opened.
#[derive(Clone, Default)]
pub(crate) struct Files {
    pub backup: Option<OpenBackup>,
    pub destination: Option<Destination>,
    pub sources: Option<Sources>,
}

/// Also gives a new journal its rules, and the journal's plan the request's adaptation, which a record does not hold.
pub(crate) fn context(
    config: &Arc<Config>,
    spec: &Spec,
    endpoints: &Endpoints,
    records: Option<Records>,
    journal: &mut Journal,
    events: Tracker,
    shutdown: &CancellationToken,
) -> Context {
    let rules = journal.rules.get_or_insert_with(|| config.rules.with(spec.overrides().rules.clone())).clone();
    let adaptation = Arc::new(Adaptation { renaming: journal.key.renaming.clone(), rules, ..spec.adaptation() });
    journal.plan = std::mem::take(&mut journal.plan).adapted(&adaptation);
    Context {
        id: events.peek(|operation| operation.id.clone()),
        kind: spec.kind(),
        config: config.clone(),
        events: Arc::new(events),
        adaptation,
        accepted: spec.overrides().accepted.clone(),
        clusters: endpoints.clusters(),
        records,
        record_fence: Fence::default(),
        interrupt: shutdown.child_token(),
        peer_timeout: config.patience,
    }
}

pub(crate) fn session(context: Context, recorder: Recorder, shutdown: &CancellationToken) -> Session {
    Session { cancel: context.interrupt.clone(), context, recorder: Arc::new(recorder), shutdown: shutdown.clone() }
}

pub(crate) fn flow(spec: Spec, endpoints: Endpoints, files: Files) -> Result<Flow, Status> {
    let Endpoints { source, target, target_outage } = endpoints;
    let flow = match spec {
        Spec::Move(spec) => match (source, target) {
            (Some(source), Some(target)) => Some(Flow::Move(Move { spec, source, target })),
            (None, Some(target)) => Some(Flow::MoveWithoutSource(target, spec.handover)),
            (source, None) => source.zip(target_outage).map(|(source, cause)| Flow::CancelWithoutTarget(source, cause)),
        },
        Spec::Backup(spec) => {
            source.map(|source| Flow::Backup(Backup { spec, source, destination: files.destination }))
        }
        Spec::Restore(spec) => target.map(|target| Flow::Restore(Restore { spec, target }, files.backup)),
        Spec::Providers(spec) => {
            let inputs = files.sources.map(|sources| Inputs { sources, original: source.map(Original::Cluster) });
            target.map(|target| Flow::Providers(ChangeProviders { spec, target, is_whole_operation: true }, inputs))
        }
    };
    flow.ok_or_else(|| other_clusters().into())
}

pub(crate) fn unrecorded(
    spec: Spec,
    Endpoints { source, target, .. }: Endpoints,
    files: Files,
) -> Result<Unrecorded, Status> {
    let flow = match spec {
        Spec::Move(spec) => source.map(|source| Unrecorded::Move(spec, source, target)),
        Spec::Backup(spec) => source.zip(files.destination).map(|(source, to)| Unrecorded::Backup(spec, source, to)),
        Spec::Restore(spec) => files.backup.map(|backup| Unrecorded::Restore(spec, target, backup)),
        Spec::Providers(spec) => target.zip(files.sources).map(|(target, sources)| {
            Unrecorded::Providers(spec, target, Inputs { sources, original: source.map(Original::Cluster) })
        }),
    };
    flow.ok_or_else(nothing_to_finish)
}

pub(crate) fn nothing_to_finish() -> Status {
    let message = "the source cannot be reached, and no interrupted move of these namespaces is recorded";
    Failure::new(Code::NothingToFinish, message, "").into()
}
