//! Check: renders and tries everything before the first write, and reports all that stands in the way together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferry_api::inventory::Provider;
use ferry_api::mover::{Outcome, Phase, ProviderAction, ProviderConfig};
use ferry_cluster::{Lease, Listing};
use ferry_graph::{Code, Finding, Key, Kind, Namespaces};
use ferry_providers::live::{Capture, Component, Stage, Tier, inventory, references};
use serde_json::Value;

use super::draft::{Draft, Goal};
use super::site::Site;
use super::sources::Sources;
use super::work::Work;
use super::{capture, plan, trial, usage};
use crate::backups::archive::Archive;
use crate::clusters::locked::{Source, Target};
use crate::config::Config;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::spec::providers::ProviderSpec;
use crate::spec::types::RecoverySpec;
use crate::steps::obstacles::{self, PROVIDERS_NAMESPACE};

const RESTARTED_BY: &str = "ferry.dev/restarted-by";

/// What only the first run of an operation has.
pub(crate) struct Inputs {
    pub sources: Sources,
    pub original: Option<Original>,
}

/// What a clone is made from.
pub(crate) enum Original {
    Cluster(Source),
    Backup(Arc<Capture>),
}

impl Inputs {
    /// `None` if the archive has no providers, or is not to be trusted. The checks of the restore report the latter.
    pub fn of_archive(config: &Config, recovery: &RecoverySpec, archive: &Archive) -> Result<Option<Self>, Failure> {
        let Some(capture) = archive.providers.clone().filter(|_| !archive.is_damaged()) else { return Ok(None) };
        let sources =
            Sources::open(config, ProviderConfig { images: recovery.images.clone(), ..ProviderConfig::default() })?;
        Ok(Some(Self { sources, original: Some(Original::Backup(capture)) }))
    }
}

pub(crate) struct Checked {
    pub work: Work,
    /// The inventory that the plan rests on.
    pub providers: Vec<Provider>,
    /// The namespaces to lock beside Ferry's own. A mover that may not read that one's Lease sees these.
    pub namespaces: BTreeSet<String>,
}

pub(crate) async fn run(
    cx: &Context,
    spec: &ProviderSpec,
    target: &Target,
    inputs: &Inputs,
) -> Result<Checked, Failure> {
    cx.events.phase(Phase::Check, 0);
    if !cx.client(target).may_do_anything("").await? {
        let message = format!("changing providers takes the rights of cluster-admin on {}", target.name());
        cx.report([Finding::blocker(Code::RightMissing, message, "use a kubeconfig that has them")])?;
    }
    // Another change may be halfway, and a plan made now would rest on that. A dry run still makes its draft first,
    // since the CLI learns from the steps which variables to send with the command that clears that change away.
    let other_change = obstacles::changing_providers(cx).await?;
    if !spec.dry_run {
        cx.report(other_change.clone())?;
    }
    let mut site = Site::read(cx, target).await?;
    let mut draft = cx.interruptible(draft(cx, spec, &site, inputs)).await?;
    cx.events.plan_providers(draft.steps.clone());
    cx.report(other_change)?;
    let mut work = Work { stages: Vec::new(), secrets: draft.secrets.clone() };
    site.client = work.client(cx, target);

    let mut findings = std::mem::take(&mut draft.findings);
    if !draft.steps.is_empty() && !findings.iter().any(Finding::blocks) {
        let tried = try_stages(cx, spec, &site, draft, &mut findings).await;
        work.stages = tried.map_err(|failure| work.hide(failure))?;
        findings.extend(other_operations(cx, target).await?);
    }
    cx.report(findings.into_iter().map(|it| Finding { message: work.secrets.hide(&it.message), ..it }))?;
    Ok(Checked { work, namespaces: namespaces_with_clusters(&site).await, providers: site.providers })
}

/// A blocker for each namespace that a move, a backup or a restore holds.
pub(crate) async fn other_operations(cx: &Context, target: &Target) -> Result<Vec<Finding>, Failure> {
    obstacles::among(cx, target, &Lease::list(&cx.client(target), &Namespaces::All).await?).await
}

async fn draft(
    cx: &Context,
    spec: &ProviderSpec,
    site: &Site,
    Inputs { sources, original }: &Inputs,
) -> Result<Draft, Failure> {
    let mut draft = match (spec.change.action(), original) {
        (_, Some(Original::Cluster(source))) => {
            plan::clone::plan(&capture::read(cx, source).await?, site, sources).await?
        }
        (_, Some(Original::Backup(capture))) => plan::clone::plan(capture, site, sources).await?,
        (ProviderAction::Upgrade, None) => plan::upgrade::plan(cx, spec, site, sources).await?,
        (ProviderAction::Delete, None) => plan::delete::plan(spec, site),
        (_, None) => plan::install::plan(cx, spec, site, sources).await?,
    };
    // The providers' Certificates cannot be created until cert-manager serves, so it is always waited for.
    draft.cert_manager.timeout = Some(sources.cert_manager_timeout);
    draft.providers.timeout = spec.timeout;
    if !draft.providers.objects.is_empty() && !site.kinds.contains(&Kind::provider()) {
        draft.providers.objects.push(inventory::definition().body);
    }
    Ok(draft)
}

async fn try_stages(
    cx: &Context,
    spec: &ProviderSpec,
    site: &Site,
    draft: Draft,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Stage>, Failure> {
    if draft.needs_cert_manager() && draft.cert_manager.objects.is_empty() {
        findings.extend(sick_cert_manager(site).await?);
        if findings.iter().any(Finding::blocks) {
            return Ok(Vec::new());
        }
    }
    let kinds = [site.kinds.clone(), draft.defined_kinds()].concat();
    let try_new = spec.dry_run || spec.change.action() == ProviderAction::Upgrade;
    let mut stages = Vec::new();
    for (title, goal) in [("cert-manager", draft.cert_manager), ("the providers", draft.providers)] {
        let Goal { objects, replaced, deletes, abandoned, timeout } = goal;
        let mut stage = Stage { title: title.into(), writes: Vec::new(), deletes, abandoned, timeout };
        let mut changes = BTreeMap::new();
        let run = |wanted| trial::run(site, wanted, &draft.secrets, try_new);
        for tried in site.client.for_each(components(objects, &kinds, findings), run).await? {
            findings.extend(tried.findings);
            changes.extend((!tried.changes.is_empty()).then(|| (tried.write.after.key(), tried.changes)));
            stage.writes.push(tried.write);
        }
        findings.extend(usage::findings(&site.client, &stage).await?);
        stage.prune(replaced);
        findings.extend(renamed_workloads(&stage));
        restart_for_new_settings(&mut stage, &mut changes, &cx.id);
        if spec.dry_run {
            publish(cx, &stage, changes);
        }
        stages.extend((!stage.is_empty()).then_some(stage));
    }
    Ok(stages)
}

/// Gives each object its kind. Of several with one name, as a namespace that providers share, the last counts.
fn components(objects: Vec<Value>, kinds: &[Arc<Kind>], findings: &mut Vec<Finding>) -> Vec<Component> {
    let mut components = BTreeMap::new();
    for body in objects {
        match kinds.iter().find(|kind| body["kind"] == kind.name && body["apiVersion"] == kind.api_version()) {
            Some(kind) => {
                let component = Component { kind: kind.clone(), body };
                components.insert(component.key(), component);
            }
            None => {
                let message = format!("the cluster does not serve {} in {}", body["kind"], body["apiVersion"]);
                findings.push(Finding::blocker(Code::KindNotServed, message, "install what defines that kind"));
            }
        }
    }
    components.into_values().collect()
}

async fn sick_cert_manager(site: &Site) -> Result<Option<Finding>, Failure> {
    let issuers = Kind::namespaced("cert-manager.io", "v1", "Issuer", "issuers");
    let problem = match site.client.short_timeout().probe_admission(&issuers, "default").await {
        Ok(()) => return Ok(None),
        Err(error) if error.is_not_found() => {
            "the cluster lacks it, and the source's is not clusterctl's or Ferry's".into()
        }
        Err(error @ ferry_cluster::Error::Refused(_)) => error.to_string(),
        Err(error) => return Err(error.into()),
    };
    let message = format!("the providers need cert-manager: {problem}");
    Ok(Some(Finding::blocker(Code::ProviderNotServing, message, "install or mend cert-manager")))
}

/// Live values are found by an object's name, so a workload that comes back under another has the release's defaults.
fn renamed_workloads(stage: &Stage) -> Vec<Finding> {
    if stage.writes_of(&[Tier::Workload]).iter().all(|write| write.before.is_some()) {
        return Vec::new();
    }
    let message = "the new release lacks it, and its feature gates and other settings are not carried to a successor";
    let warning = Finding::warning(Code::SettingDropped, message, "give those variables again");
    let pruned = stage.deletes.iter().filter(|it| it.tier(&[]) == Tier::Workload);
    pruned.map(|it| warning.clone().about(&it.key())).collect()
}

/// A Pod reads its Secrets and ConfigMaps when it starts, so new credentials alone would have no effect.
fn restart_for_new_settings(stage: &mut Stage, changes: &mut BTreeMap<Key, Vec<String>>, operation: &str) {
    for write in stage.writes.iter_mut().filter(|it| it.before.is_some() && it.after.tier(&[]) == Tier::Workload) {
        if references::named_by(&write.after).iter().any(|(_, key)| changes.contains_key(key)) {
            write.after.body["spec"]["template"]["metadata"]["annotations"][RESTARTED_BY] = operation.into();
            changes.entry(write.after.key()).or_default().push("restarts its Pods".into());
        }
    }
}

fn publish(cx: &Context, stage: &Stage, mut changes: BTreeMap<Key, Vec<String>>) {
    for write in &stage.writes {
        let key = write.after.key();
        if write.before.is_none() {
            cx.events.object(&key, Outcome::WouldCreate, Count::InPhase);
        } else if let Some(changes) = changes.remove(&key) {
            cx.events.object_with_changes(&key, Outcome::WouldUpdate, Count::InPhase, changes);
        }
    }
    for doomed in &stage.deletes {
        cx.events.object(&doomed.key(), Outcome::WouldDelete, Count::InPhase);
    }
}

/// Where Clusters cannot be listed no move can run either, and the change may be what mends that.
async fn namespaces_with_clusters(site: &Site) -> BTreeSet<String> {
    let mut definitions = site.labelled.iter().filter(|it| it.is_crd() && it.key().name == "clusters.cluster.x-k8s.io");
    let Some(kind) = definitions.next().and_then(|it| ferry_providers::live::crd::served(&it.body).into_iter().next())
    else {
        return BTreeSet::new();
    };
    // The namespace of a terminating Cluster may go, and take its Lease along.
    let namespace =
        |it: ferry_graph::Object| it.meta().deletion_timestamp.is_none().then(|| it.key().namespace.clone());
    let listed = site.client.short_timeout().list(&kind, Listing::metadata(""), namespace).await;
    listed.unwrap_or_default().into_iter().filter(|it| it != PROVIDERS_NAMESPACE).collect()
}
