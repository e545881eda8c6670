//! The operations that take no lock and have no record: dry runs, snapshots, and restores of what is missing.

use ferry_api::mover::{Outcome, Phase, Summary};
use ferry_graph::Fate;
use ferry_transfer::SourceSnapshot;

use super::ending::Ending;
use super::{put_back, snapshot};
use crate::backups::archive::Archive;
use crate::backups::destination::Destination;
use crate::backups::open::OpenBackup;
use crate::clusters::locked::{Source, Target};
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::providers;
use crate::providers::check::Inputs;
use crate::record::journal::Journal;
use crate::record::summary;
use crate::recovery::compare;
use crate::recovery::providers::to_install;
use crate::spec::providers::ProviderSpec;
use crate::spec::types::{BackupSpec, MoveSpec, RestoreSpec};
use crate::steps::check::report::Report;
use crate::steps::check::target::NO_TARGET;
use crate::steps::{check, waves};

/// Without a target, only the source or the backup is checked.
pub(crate) enum Unrecorded {
    Move(MoveSpec, Source, Option<Target>),
    Backup(BackupSpec, Source, Destination),
    Restore(RestoreSpec, Option<Target>, OpenBackup),
    Providers(ProviderSpec, Target, Inputs),
}

impl Unrecorded {
    pub async fn run(&self, cx: &Context, journal: &mut Journal) -> Result<Ending, Failure> {
        let summary = match self {
            Self::Move(spec, source, target) => {
                let report = check::of_move::run(cx, journal, spec, source, target.as_ref()).await?;
                let snapshot = print(cx, journal, report, Outcome::WouldMove)?;
                let planned = waves::plan(cx, &snapshot, spec.wave_size);
                if spec.wave_size > 0 {
                    waves::all(&planned).into_iter().for_each(|wave| cx.events.foresee(wave));
                }
                let deleted = journal.plan.items().filter(|item| item.is_leaving()).count() as u32;
                Summary { deleted, ..summary::of(journal) }
            }
            Self::Backup(spec, source, destination) if spec.snapshot => {
                snapshot::run(cx, journal, spec, source, destination).await?
            }
            Self::Restore(spec, Some(target), backup) if spec.only_missing => {
                put_back::run(cx, journal, spec, target, &backup.archive).await?
            }
            Self::Backup(spec, source, destination) => {
                let report = check::of_backup::run(cx, journal, spec, source, destination).await?;
                waves::plan(cx, &print(cx, journal, report, Outcome::WouldCopy)?, 0);
                Summary { status_kinds: Vec::new(), ..summary::of(journal) }
            }
            Self::Restore(spec, target, backup) => {
                let report = check_restore(cx, journal, spec, target.as_ref(), &backup.archive).await?;
                waves::plan(cx, &print(cx, journal, report, Outcome::WouldCopy)?, 0);
                Summary { archive: spec.location.archive_url(), ..summary::of(journal) }
            }
            Self::Providers(spec, target, inputs) => {
                providers::check::run(cx, spec, target, inputs).await?.work.summary()
            }
        };
        Ok(Ending::Succeeded(summary))
    }
}

/// The checks of a restore, with what a recovery would install and what a comparison would hold.
async fn check_restore(
    cx: &Context,
    journal: &mut Journal,
    spec: &RestoreSpec,
    mut target: Option<&Target>,
    archive: &Archive,
) -> Result<Report, Failure> {
    let has_target = target.is_some();
    if let Some((recovery, cluster)) = spec.recovery.as_ref().zip(target)
        && let Some(inputs) = to_install(cx, recovery, archive, cluster).await?
        && !providers::check::run(cx, &recovery.providers, cluster, &inputs).await?.work.stages.is_empty()
    {
        // It cannot be asked about objects of kinds that it has yet to get.
        target = None;
    }
    let mut report = check::of_restore::run(cx, journal, spec, target, archive).await?;
    if has_target && target.is_none() {
        for skipped in report.findings.iter_mut().filter(|it| it.message == NO_TARGET) {
            skipped.message = "the target has yet to get providers, so the objects were not tried there".into();
        }
    }
    if spec.compares {
        report.findings.extend(compare::dry_run(cx, &mut report.plan, &spec.accepted_clusters).await?);
    }
    Ok(report)
}

/// Publishes the plan, also if it is blocked, and then the findings.
fn print(
    cx: &Context,
    journal: &mut Journal,
    mut report: Report,
    if_moved: Outcome,
) -> Result<SourceSnapshot, Failure> {
    journal.plan = std::mem::take(&mut report.plan);
    let total = journal.plan.items().count();
    cx.events.reserve(total);
    cx.events.phase(Phase::Check, total);
    for item in journal.plan.items() {
        let outcome = match item.fate {
            _ if item.is_adopted() => Outcome::WouldAdopt,
            Fate::Moved => if_moved,
            Fate::Copied | Fate::LeftBehind => Outcome::WouldCopy,
        };
        cx.events.object(&item.key, outcome, Count::InPhase);
    }
    report.pass(cx)
}
