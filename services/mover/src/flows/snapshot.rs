//! A snapshot. It writes nothing to the cluster, so it has no lock, no record and nothing to undo.

use ferry_api::mover::{Outcome, Phase, Summary};
use ferry_transfer::planning;

use crate::backups::destination::Destination;
use crate::clusters::locked::Source;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::snapshots::read;
use crate::spec::types::BackupSpec;
use crate::steps::check::of_backup;
use crate::steps::save_backup::{self, Contents};
use crate::steps::waves;

pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &BackupSpec,
    source: &Source,
    destination: &Destination,
) -> Result<Summary, Failure> {
    cx.events.phase(Phase::Check, 0);
    let (moment, providers) =
        tokio::try_join!(read::now(cx, source, &spec.selected), save_backup::providers(cx, spec, source))?;
    let snapshot = moment.snapshot;
    cx.report(of_backup::of_contents(cx, spec, source, &snapshot, destination).await)?;
    waves::plan(cx, &snapshot, 0);
    journal.plan = planning::outline(&snapshot, &cx.id);
    let objects = snapshot.objects.len() as u32;
    let summary =
        Summary { objects, created: objects, clusters: snapshot.clusters().count() as u32, ..Summary::default() };
    if spec.dry_run || objects == 0 {
        cx.events.reserve(snapshot.objects.len());
        snapshot.selected().for_each(|(object, _)| cx.events.object(object.key(), Outcome::WouldCopy, Count::InPhase));
        return Ok(summary);
    }
    let contents = Contents::unlocked(cx, source, snapshot, providers).await?;
    Ok(Summary { archive: contents.write(destination.clone(), &spec.recipients).await?, ..summary })
}
