//! Looks for what a delete would leave without its controller, or take along.

use std::collections::BTreeSet;
use std::sync::Arc;

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Code, Finding, Key, Kind, Object};
use ferry_providers::live::{Component, Stage, Tier, is_generated};

use super::site::installable_kinds;

/// The findings about the kinds that a stage leaves without a controller, and the namespaces that it deletes.
pub(crate) async fn findings(client: &Cluster, stage: &Stage) -> Result<Vec<Finding>, Error> {
    let doomed = &BTreeSet::from_iter(stage.deletes.iter().map(Component::key));
    let of_kind = |kind: Arc<Kind>| async move {
        let keep = |object: Object| (!doomed.contains(object.key())).then_some(object);
        let objects = client.list(&kind, Listing::metadata(""), keep).await?;
        let loses_crd = stage.deletes.iter().any(|it| it.is_crd() && it.key().name == kind.to_string());
        Ok::<_, Error>(judge(&objects, loses_crd))
    };
    let mut findings = Vec::from_iter(client.for_each(stage.abandoned.clone(), of_kind).await?.into_iter().flatten());
    for namespace in stage.deletes.iter().filter(|it| it.tier(&[]) == Tier::Namespace) {
        findings.extend(of_namespace(client, stage, &namespace.key()).await?);
    }
    Ok(findings)
}

/// Templates and identities can do without their controller, until a Cluster owns them. Nothing outlives its CRD.
fn judge(objects: &[Object], loses_crd: bool) -> Option<Finding> {
    let is_active = |it: &&Object| {
        it.key().is_cluster() || !it.meta().owner_references.is_empty() || !it.meta().finalizers.is_empty()
    };
    let all = format!("{} ({})", objects.first()?.kind(), objects.len());
    Some(match objects.iter().find(is_active) {
        Some(active) => {
            let message = format!("its provider is in use by {all}");
            Finding::blocker(Code::ProviderInUse, message, "move or delete the Clusters first").about(active.key())
        }
        None if loses_crd => {
            let message = format!("deleting their CRD would delete all {all}");
            Finding::blocker(Code::ObjectsRemain, message, "delete them first, or leave out --include-crd")
        }
        None => Finding::warning(Code::ObjectsRemain, format!("the {all} stay without their provider"), ""),
    })
}

/// A blocker if the namespace holds anything but what the stage deletes, what that owns, and what controllers make.
pub(crate) async fn of_namespace(client: &Cluster, stage: &Stage, namespace: &Key) -> Result<Option<Finding>, Error> {
    let doomed = BTreeSet::from_iter(stage.deletes.iter().map(|it| it.text("/metadata/uid")));
    let mut kinds = client.served_kinds().await?;
    kinds.retain(|kind| kind.namespaced);
    // An owner in the namespace is judged in its own right. A cluster-scoped one would outlive what it owns.
    let is_namespaced = |kind: &str| kinds.iter().any(|it| it.name == kind);
    let keep = |object: Object| {
        let key = object.key().clone();
        let is_default = key.kind == "ServiceAccount" && key.name == "default";
        let owners = &object.meta().owner_references;
        let owners_go = owners.iter().all(|it| doomed.contains(it.uid.as_str()) || is_namespaced(&it.kind));
        let goes_anyway = doomed.contains(object.uid()) || (!owners.is_empty() && owners_go);
        (!is_default && !goes_anyway && !is_generated(&object.into())).then_some(key)
    };
    let list = |kind| async move {
        match client.list(&kind, Listing::metadata(&namespace.name), keep).await {
            // Its CRD has just been deleted.
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed,
        }
    };
    let others = client.for_each(installable_kinds(&kinds), list).await?.concat();
    Ok(others.first().map(|first| {
        let message = format!("it holds objects that are not the provider's ({}), such as {first}", others.len());
        Finding::blocker(Code::NamespaceInUse, message, "remove those, or leave out --include-namespace")
            .about(namespace)
    }))
}
