//! The checks of a backup.

use ferry_transfer::{Plan, planning};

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

/// Also notes in the journal what is to be locked.
pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &BackupSpec,
    source: &Source,
    destination: &Destination,
) -> Result<Report, Failure> {
    let cx = &report::begin(cx);
    let selection = SourceSelection::of_backup(source, spec);
    let snapshot = read_once_provisioned(cx, &selection, spec.dry_run).await?;
    let findings = selection.findings(cx, &snapshot);
    if snapshot.objects.is_empty() {
        return Ok(Report::early(snapshot, findings));
    }

    selection.note_in(cx, journal, &snapshot);
    let on_source = Needs::on_source(journal, &selection, &snapshot, false);
    let (rights, busy) =
        tokio::try_join!(rights::missing(cx, on_source, Needs::default()), obstacles::to_locks(cx, journal))?;
    let mut findings = report::unless_busy(busy, [findings, rights].concat());
    let secrets = snapshot.objects.keys().filter(|key| key.is_secret()).count();
    findings.extend(destination.warnings(if spec.recipients.is_empty() { secrets } else { 0 }));
    let (plan, _) = planning::plan(&snapshot, Plan::default(), &Default::default(), &cx.id);
    Ok(Report { snapshot, plan, findings })
}
