//! The checks of a move.

use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_graph::{Code, Finding};
use ferry_transfer::adaptation_checks::misfits;
use ferry_transfer::{SourceSnapshot, checks};

use super::report::{self, Report};
use super::source::read_once_provisioned;
use super::target::{Inspection, compare_providers, inspect};
use super::trial;
use crate::clusters::locked::{Source, Target};
use crate::clusters::namespaces;
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::record::store::RecordSummary;
use crate::spec::types::MoveSpec;
use crate::steps::rights::{self, Needs};
use crate::steps::selection::SourceSelection;
use crate::steps::{obstacles, probe};

/// Also notes in the journal what is to be locked, created and probed.
pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &MoveSpec,
    source: &Source,
    target: Option<&Target>,
) -> Result<Report, Failure> {
    let cx = &report::begin(cx);
    let mut selection = SourceSelection::of_move(source, spec, journal);
    let mut snapshot = read_once_provisioned(cx, &selection, spec.dry_run).await?;
    let mut findings = source_findings(cx, journal, spec, &selection, &snapshot);
    if findings.iter().any(|it| it.blocks() && it.code().is_absence()) && has_moved_before(cx, journal).await? {
        journal.continues_earlier = true;
        selection = SourceSelection::of_move(source, spec, journal);
        snapshot = selection.read(cx, Some(&snapshot)).await?;
        findings = source_findings(cx, journal, spec, &selection, &snapshot);
    }
    if target.is_some_and(|target| target.identity == source.identity) {
        let message = "the source and the target are the same cluster";
        findings.push(Finding::blocker(Code::SameCluster, message, "check both kubeconfigs and their contexts"));
        return Ok(Report::early(snapshot, findings));
    }
    if snapshot.objects.is_empty() {
        // The source may be empty because another operation is halfway through moving it.
        findings.extend(obstacles::in_namespaces(cx, &spec.selected.scope.namespaces).await?);
        return Ok(Report::early(snapshot, findings));
    }

    selection.note_in(cx, journal, &snapshot);
    let deletes = !spec.handover.leave_source;
    let on_source = Needs::on_source(journal, &selection, &snapshot, deletes);
    let on_target = Needs::on_target(journal, &snapshot);
    let (providers, rights, busy, probed, for_record, inspection) = tokio::try_join!(
        async {
            if let Some(target) = target { providers_fit(cx, source, target, &snapshot).await } else { Ok(Vec::new()) }
        },
        rights::missing(cx, on_source, on_target),
        obstacles::to_locks(cx, journal),
        probe::try_deletes(cx, spec, source, &snapshot),
        trial::of_state_namespace(cx),
        inspect(cx, target, &snapshot, spec.handover.keep_paused),
    )?;
    let Inspection { plan, findings: in_the_way, missing } = inspection;
    journal.probes = probed.to_try_with_mark;
    let mut originals = snapshot.namespaces();
    originals.retain(|name| missing.contains(cx.adaptation.namespace(name)));
    journal.note_new_namespaces(&cx.adaptation, namespaces::metadata_of(&cx.client(source), originals).await?);

    // A missing right would fail every trial, and the waves were tried together.
    let is_worth_trying = busy.is_empty() && rights.is_empty() && !journal.waves.are_planned();
    let mut findings = [findings, providers, rights, probed.findings, for_record, in_the_way].concat();
    if let Some(target) = target.filter(|_| is_worth_trying) {
        findings.extend(trial::of_copies(cx, journal, target, &plan, &missing, spec.dry_run).await?);
    }
    let findings = report::unless_busy(busy, findings);
    Ok(Report { snapshot, plan, findings })
}

/// Whether the target's providers and kinds fit the selected objects.
pub(crate) async fn providers_fit(
    cx: &Context,
    source: &Source,
    target: &Target,
    snapshot: &SourceSnapshot,
) -> Result<Vec<Finding>, Failure> {
    let origin = Origin::Source(source.name().into());
    let (findings, _) = compare_providers(cx, origin, target, snapshot.selected_kinds()).await?;
    Ok(findings)
}

/// The source's findings, and those that only the whole selection can show.
fn source_findings(
    cx: &Context,
    journal: &Journal,
    spec: &MoveSpec,
    selection: &SourceSelection<'_>,
    snapshot: &SourceSnapshot,
) -> Vec<Finding> {
    let mut findings = selection.findings(cx, snapshot);
    if !journal.waves.are_planned() && !snapshot.objects.is_empty() {
        let mut misfits = misfits(snapshot, &spec.selected.scope.namespaces);
        selection.absence.excuse(&mut misfits);
        findings.extend(misfits);
        findings.extend(checks::lost_status(snapshot, &spec.selected.scope));
    }
    findings
}

/// Whether an earlier operation of the same command has deleted something from the source.
async fn has_moved_before(cx: &Context, journal: &Journal) -> Result<bool, Failure> {
    let Some(records) = &cx.records else { return Ok(false) };
    let headers = match records.list().await {
        Err(error) if error.is_forbidden() => Vec::new(),
        headers => headers?,
    };
    let mut earlier = headers.iter().filter_map(|header| RecordSummary::of(header).ok());
    Ok(earlier.any(|it| it.key == journal.key && it.operation.summary.is_some_and(|summary| summary.deleted > 0)))
}
