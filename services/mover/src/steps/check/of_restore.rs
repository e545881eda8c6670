//! The checks of a restore.

use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_cluster::Listing;
use ferry_graph::{Code, Finding, Key};
use ferry_transfer::adaptation_checks::misfits;
use ferry_transfer::{Item, Plan, SourceSnapshot, checks};

use super::report::{self, Report};
use super::target::{Inspection, compare_providers, inspect, running_under_old_names};
use super::trial;
use crate::backups::archive::Archive;
use crate::clusters::list::Lists;
use crate::clusters::locked::{Role, Target};
use crate::context::Context;
use crate::failure::Failure;
use crate::record::journal::Journal;
use crate::spec::types::RestoreSpec;
use crate::steps::obstacles;
use crate::steps::rights::{self, Needs};

/// Also notes in the journal what is to be locked and created.
pub(crate) async fn run(
    cx: &Context,
    journal: &mut Journal,
    spec: &RestoreSpec,
    target: Option<&Target>,
    archive: &Archive,
) -> Result<Report, Failure> {
    let cx = &report::begin(cx);
    let snapshot = read_backup(cx, spec, target, archive).await?;
    let mut findings = checks::for_restore(&snapshot, &cx.id);
    if snapshot.objects.is_empty() {
        return Ok(Report::early(snapshot, findings));
    }
    findings.extend(misfits(&snapshot, &spec.scope.namespaces));

    journal.add_kinds(&snapshot);
    journal.add_locks(Role::Target, snapshot.target_namespaces(), &cx.config.state_namespace);
    let (rights, busy, for_record, inspection) = tokio::try_join!(
        rights::missing(cx, Needs::default(), Needs::on_target(journal, &snapshot)),
        obstacles::to_locks(cx, journal),
        trial::of_state_namespace(cx),
        inspect(cx, target, &snapshot, spec.handover.keep_paused),
    )?;
    let Inspection { plan, findings: in_the_way, missing } = inspection;
    // A tenant can write to its own folder, and a namespace's labels may grant privileges.
    if cx.config.backup_root.owner_of(&spec.location).is_none() {
        journal.note_new_namespaces(&cx.adaptation, archive.namespace_metadata.clone());
        journal.new_namespaces.retain(|name, _| missing.contains(name));
    }

    // A missing right would fail every trial.
    let is_worth_trying = busy.is_empty() && rights.is_empty();
    let mut findings = [findings, rights, for_record, in_the_way, checks::paused_on_target(&plan)].concat();
    if let Some(target) = target.filter(|_| is_worth_trying) {
        findings.extend(trial::of_copies(cx, journal, target, &plan, &missing, spec.dry_run).await?);
    }
    if let Some(target) = target.filter(|_| !spec.handover.keep_paused) {
        findings.extend(twins(cx, journal, target, &plan).await?);
    }
    let mut findings = report::unless_busy(busy, findings);
    if spec.recovery.is_some() {
        return Ok(Report { snapshot, plan, findings });
    }
    let message = "a restore cannot know whether the backup's source still manages these Clusters";
    findings.push(Finding::warning(Code::SourceUnknown, message, "make sure that it does not, or pass --keep-paused"));
    Ok(Report { snapshot, plan, findings })
}

/// What a resumed restore checks, since it has no Check of its own.
pub(crate) async fn again(
    cx: &Context,
    spec: &RestoreSpec,
    target: &Target,
    archive: &Archive,
) -> Result<SourceSnapshot, Failure> {
    let snapshot = read_backup(cx, spec, Some(target), archive).await?;
    let mut findings = checks::for_restore(&snapshot, &cx.id);
    findings.extend(running_under_old_names(cx, target, &snapshot, spec.handover.keep_paused).await?);
    cx.report(findings).map(|()| snapshot)
}

/// The backup's objects, with their kinds as the target knows them.
pub(crate) async fn read_backup(
    cx: &Context,
    spec: &RestoreSpec,
    target: Option<&Target>,
    archive: &Archive,
) -> Result<SourceSnapshot, Failure> {
    let origin = Origin::SourceInventory(archive.inventory.clone().unwrap_or_default());
    let mut kinds = archive.kinds();
    let all = Vec::from_iter(kinds.iter().map(|kind| &**kind));
    let (rules, conflicts) = cx.rules().with_options(&all, &[], &spec.overrides.leave_kinds);
    kinds.retain(|kind| !rules.of_kind(&kind.group, &kind.name).stays());
    let (findings, kinds) = match target {
        Some(target) => compare_providers(cx, origin, target, kinds).await?,
        None => Default::default(),
    };
    let mut snapshot = archive.snapshot(&kinds, &spec.scope, &rules);
    snapshot.adaptation = cx.adaptation.clone();
    snapshot.graph.findings.extend(findings.into_iter().chain(conflicts));
    Ok(snapshot)
}

/// A drill was let in beside its twin, and a twin may have come during the copy, or while no mover ran.
pub(crate) async fn before_running(cx: &Context, journal: &Journal, target: &Target) -> Result<(), Failure> {
    cx.report(twins(cx, journal, target, &journal.plan).await?)
}

/// The blockers for Clusters whose control plane another Cluster on the target manages already.
async fn twins(cx: &Context, journal: &Journal, target: &Target, plan: &Plan) -> Result<Vec<Finding>, Failure> {
    let Some(Item { kind, .. }) = plan.items().find(|item| item.is_managed_cluster()) else { return Ok(Vec::new()) };
    let client = cx.client(target);
    let mut findings = Vec::new();
    let clusters = match client.list(kind, Listing::default(), Some).await {
        Ok(clusters) => clusters,
        // The inventory reports that.
        Err(error) if error.is_not_found() => Vec::new(),
        Err(error) if error.is_forbidden() => {
            let check = "whether Clusters in other namespaces have the same control plane endpoints";
            findings.push(Finding::unchecked(check, &format!("list {kind} across the cluster")));
            let kinds = std::slice::from_ref(kind);
            Lists { kinds, namespaces: &journal.target_locks, essential: &Default::default() }.objects(&client).await?
        }
        Err(error) => return Err(error.into()),
    };
    // A caller that the mover has authenticated may be a tenant, with no rights in the other namespace.
    let has_own_rights = cx.events.peek(|operation| operation.started_by.is_empty());
    let may_name = |twin: &Key| has_own_rights || journal.target_locks.contains(&twin.namespace);
    findings.extend(checks::endpoints_in_use(plan, &clusters, may_name));
    Ok(findings)
}
