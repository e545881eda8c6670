//! The checks of the target that a move and a restore share.

use std::collections::BTreeSet;
use std::sync::Arc;

use ferry_api::inventory::CompareClustersRequest;
use ferry_api::inventory::compare_clusters_request::Origin;
use ferry_cluster::Cluster;
use ferry_graph::{Code, Finding, Kind};
use ferry_transfer::{Plan, SourceSnapshot, checks, planning};

use crate::clusters::locked::Target;
use crate::clusters::read::read_for_check;
use crate::context::Context;
use crate::failure::Failure;

pub(crate) const NO_TARGET: &str = "no target was given, so none was checked";

/// The inventory's findings about the target's providers, and these kinds as the target knows them.
pub(crate) async fn compare_providers(
    cx: &Context,
    origin: Origin,
    target: &Target,
    kinds: impl IntoIterator<Item = Arc<Kind>>,
) -> Result<(Vec<Finding>, Vec<Arc<Kind>>), Failure> {
    let kinds = kinds.into_iter().map(|kind| (&*kind).into()).collect();
    let request =
        CompareClustersRequest { origin: Some(origin), target: target.name().into(), kinds, check_deployments: true };
    let verdicts = cx.interruptible(cx.peers().compare(request)).await?;
    let kinds = verdicts.kinds.into_iter().filter_map(|verdict| Some(Arc::new(verdict.kind?.into())));
    Ok((verdicts.findings.into_iter().map(Into::into).collect(), kinds.collect()))
}

/// What a look at the target shows.
pub(crate) struct Inspection {
    /// The plan as it would be now.
    pub plan: Plan,
    /// What stands in its way.
    pub findings: Vec<Finding>,
    /// The namespaces that would have to be created.
    pub missing: BTreeSet<String>,
}

pub(crate) async fn inspect(
    cx: &Context,
    target: Option<&Target>,
    snapshot: &SourceSnapshot,
    keep_paused: bool,
) -> Result<Inspection, Failure> {
    let mut missing = BTreeSet::new();
    let Some(target) = target else {
        let (plan, mut findings) = planning::plan(snapshot, Plan::default(), &Default::default(), &cx.id);
        findings.push(Finding::warning(Code::CheckSkipped, NO_TARGET, ""));
        return Ok(Inspection { plan, findings, missing });
    };
    let client = &cx.client(target);
    let found = read_for_check(client, snapshot.names_on_target().collect()).await?;
    let (plan, mut findings) = planning::plan(snapshot, Plan::default(), &found, &cx.id);
    for state in client.for_each(snapshot.target_namespaces(), |name| namespace_state(client, name)).await? {
        match state {
            NamespaceState::Usable => {}
            NamespaceState::Missing(name) => _ = missing.insert(name),
            NamespaceState::Doubtful(finding) => findings.push(finding),
        }
    }
    findings.extend(running_under_old_names(cx, target, snapshot, keep_paused).await?);
    Ok(Inspection { plan, findings, missing })
}

pub(crate) async fn running_under_old_names(
    cx: &Context,
    target: &Target,
    snapshot: &SourceSnapshot,
    keep_paused: bool,
) -> Result<Vec<Finding>, Failure> {
    let renamed = snapshot.clusters().filter(|cluster| cx.adaptation.key(cluster.key()) != *cluster.key());
    let old_names = renamed.map(|cluster| (cluster.kind().clone(), cluster.key().clone())).collect();
    let found = read_for_check(&cx.client(target), old_names).await?;
    Ok(checks::running_under_old_names(snapshot, &found, keep_paused))
}

enum NamespaceState {
    Usable,
    Missing(String),
    Doubtful(Finding),
}

async fn namespace_state(target: &Cluster, namespace: String) -> Result<NamespaceState, Failure> {
    let key = Kind::namespace().key("", &namespace);
    let finding = match target.get_metadata(&Kind::namespace(), &key).await {
        Ok(Some(found)) if found.meta().deletion_timestamp.is_some() => {
            Finding::blocker(Code::TargetTerminating, "the target is deleting it", "wait until it is gone")
        }
        Ok(Some(_)) => return Ok(NamespaceState::Usable),
        Ok(None) => return Ok(NamespaceState::Missing(namespace)),
        Err(error) if error.is_forbidden() => {
            Finding::unchecked("that it exists on the target and is not terminating", "get namespaces")
        }
        Err(error) => return Err(error.into()),
    };
    Ok(NamespaceState::Doubtful(finding.about(&key)))
}
