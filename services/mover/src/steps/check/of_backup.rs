//! The checks of a backup.

use std::collections::BTreeSet;

use ferry_cluster::Listing;
use ferry_graph::{Code, Finding, Namespaces};
use ferry_transfer::{Plan, SourceSnapshot, checks, completeness, planning};

use super::report::{self, Report};
use super::source::read_once_provisioned;
use crate::backups::destination::Destination;
use crate::clusters::locked::Source;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::spec::types::BackupSpec;
use crate::steps::obstacles;
use crate::steps::rights::{self, Needs};
use crate::steps::selection::SourceSelection;

const NAMESPACES_NAMED: usize = 20;

/// Also notes in the journal what is to be locked.
pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &BackupSpec,
    source: &Source,
    destination: &Destination,
) -> Result<Report, Failure> {
    let cx = &report::begin(cx);
    if spec.selected.scope.namespaces == Namespaces::All {
        journal.unpaused_namespaces = obstacles::of_held_restores(cx, source).await?;
    }
    let selection = SourceSelection::of_backup(source, spec, journal);
    let snapshot = read_once_provisioned(cx, &selection, spec.dry_run).await?;
    let findings = of_contents(cx, spec, source, &snapshot, destination).await;
    if snapshot.objects.is_empty() {
        return Ok(Report::early(snapshot, findings));
    }

    selection.note_in(cx, journal, &snapshot);
    let on_source = Needs::on_source(journal, &selection, &snapshot, false);
    let (rights, busy) =
        tokio::try_join!(rights::missing(cx, on_source, Needs::default()), obstacles::to_locks(cx, journal))?;
    let mut findings = report::unless_busy(busy, [findings, rights].concat());
    findings.extend(journal.unpaused_namespaces.iter().map(|namespace| {
        let message = format!("a held restore has locked the namespace {namespace}, so it is saved without a pause");
        Finding::warning(Code::NotPaused, message, "resume or cancel that restore, or pass --snapshot")
    }));
    let (plan, _) = planning::plan(&snapshot, Plan::default(), &Default::default(), &cx.id);
    Ok(Report { snapshot, plan, findings })
}

/// What holds for a backup of these objects, whether or not it pauses them.
pub(crate) async fn of_contents(
    cx: &Context,
    spec: &BackupSpec,
    source: &Source,
    snapshot: &SourceSnapshot,
    destination: &Destination,
) -> Vec<Finding> {
    let mut findings = [checks::for_backup(snapshot), completeness::of_backup(snapshot, &cx.id)].concat();
    // The usual remedy is a wait, which a snapshot refuses.
    for finding in findings.iter_mut().filter(|it| spec.snapshot && it.remedy.contains("--wait-for-machines")) {
        finding.remedy.clear();
    }
    if snapshot.objects.is_empty() {
        findings.push(nothing_selected(cx, spec, source, snapshot).await);
    } else {
        let secrets = snapshot.objects.keys().filter(|key| key.is_secret()).count();
        findings.extend(destination.warnings(if spec.recipients.is_empty() { secrets } else { 0 }));
    }
    findings
}

/// A schedule with the wrong namespace would otherwise succeed every night.
async fn nothing_selected(cx: &Context, spec: &BackupSpec, source: &Source, snapshot: &SourceSnapshot) -> Finding {
    let mut namespaces = BTreeSet::new();
    let clusters = snapshot.kinds.iter().find(|kind| kind.key("", "").is_cluster());
    // A confined caller is not to learn of other namespaces, and a user who may not list them gets no hint.
    if let Some(kind) = clusters.filter(|_| !spec.selected.request.confined) {
        let listed = cx.client(source).list(kind, Listing::metadata(""), |it| Some(it.key().namespace.clone())).await;
        namespaces.extend(listed.unwrap_or_default());
    }
    let remedy = match Vec::from_iter(namespaces.into_iter().take(NAMESPACES_NAMED)).join(", ") {
        names if names.is_empty() => "check the namespace, and the kubeconfig's context".into(),
        names => format!("there are Clusters in {names}; pass -n or -A"),
    };
    Finding::warning(Code::NothingSelected, "there is nothing to save, so no backup is written", remedy)
}
