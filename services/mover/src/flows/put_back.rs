//! A restore of only what a running cluster has lost. It creates plain data, and pauses and changes nothing. So it has
//! no lock and no record, and is simply run again if it is interrupted.

use ferry_api::mover::{Outcome, Phase, Summary};
use ferry_graph::{Code, Namespaces};
use ferry_transfer::sync::SyncMode;
use ferry_transfer::{Plan, missing, planning};

use crate::backups::archive::Archive;
use crate::clusters::locked::Target;
use crate::clusters::read::read_if_served;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::spec::types::RestoreSpec;
use crate::steps::check::of_restore::read_backup;
use crate::steps::obstacles;
use crate::steps::sync::CopyWriter;

pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &RestoreSpec,
    target: &Target,
    archive: &Archive,
) -> Result<Summary, Failure> {
    cx.events.phase(Phase::Check, 0);
    let snapshot = read_backup(cx, spec, Some(target), archive).await?;
    // What a move has just deleted is not lost.
    let busy = obstacles::in_namespaces(cx, &Namespaces::Only(snapshot.target_namespaces())).await?;
    cx.report([snapshot.graph.findings.clone(), busy].concat())?;

    let client = target.unfenced.cancel_on(&cx.interrupt);
    let on_target = read_if_served(&client, snapshot.names_on_target().collect()).await?;
    let (mut plan, _) = planning::plan(&snapshot, Plan::default(), &on_target, &cx.id);
    let missing::Choice { wanted, passed_over } = missing::choose(&plan);
    for (key, cause) in passed_over {
        cx.warn(
            &key,
            Code::NotPutBack,
            cause,
            "if it is really lost, pause its Cluster and restore without --only-missing",
        );
    }

    let writer = CopyWriter { client, ..CopyWriter::new(cx, target, SyncMode::CommittedRestore) };
    cx.events.phase(if spec.dry_run { Phase::Check } else { Phase::Copy }, wanted.len());
    let mut created = 0;
    for key in &wanted {
        let mut item = plan.get(key).expect("it was chosen from the plan").clone();
        let owners = plan.owners_of(&item);
        let outcome = if spec.dry_run { Some(Outcome::WouldCopy) } else { writer.sync(&mut item, owners).await? };
        // A controller may have made it anew in the meantime.
        let outcome = outcome.filter(|_| !item.is_adopted());
        created += u32::from(outcome.is_some());
        cx.events.object(key, outcome.unwrap_or(Outcome::Adopted), Count::InPhase);
        journal.plan.put(item.clone());
        plan.put(item);
    }
    let objects = wanted.len() as u32;
    Ok(Summary {
        objects,
        created,
        adopted: objects - created,
        archive: spec.location.archive_url(),
        ..Summary::default()
    })
}
