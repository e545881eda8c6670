//! Holds one object of a release against the cluster: whose it would replace, whether the API server takes it, and
//! what would change.

use ferry_cluster::Error;
use ferry_graph::{Code, Finding, Kind};
use ferry_providers::live::crd::{self, Replacement};
use ferry_providers::live::{Component, Secrets, Tier, Write, differences, installable, replacing, succeeding};

use super::draft::managed_by_helm;
use super::site::Site;

const CHANGES_SHOWN: usize = 100;

pub(crate) struct Tried {
    pub write: Write,
    /// In words. Empty for an object that is new, or stays as it is.
    pub changes: Vec<String>,
    pub findings: Vec<Finding>,
}

/// `try_new` also tries to create what is new. That takes as long as creating it, and an install can simply be undone.
pub(crate) async fn run(site: &Site, wanted: Component, secrets: &Secrets, try_new: bool) -> Result<Tried, Error> {
    let key = wanted.key();
    let live = site.get(&wanted.kind, &key).await?;
    let before = live.as_ref().map(installable);
    let after = match &before {
        Some(before) => succeeding(before, wanted),
        None => wanted,
    };
    let mut tried = Tried { write: Write { before, after }, changes: Vec::new(), findings: Vec::new() };
    let answer = match (objection(live.as_ref(), &tried.write.after), live) {
        (Some(blocker), _) => {
            tried.findings.push(blocker.about(&key));
            Ok(())
        }
        (None, Some(live)) => try_replace(site, live, secrets, &mut tried).await,
        (None, None) if try_new => try_create(site, &tried.write.after).await,
        (None, None) => Ok(()),
    };
    match answer {
        Err(error @ Error::Refused(_)) => {
            tried.findings.push(Finding::blocker(
                Code::ObjectInvalid,
                error.to_string(),
                "mend the release or its variables",
            ));
        }
        answer => answer?,
    }
    Ok(tried)
}

fn objection(live: Option<&Component>, wanted: &Component) -> Option<Finding> {
    if wanted.is_crd() && crd::is_misnamed(wanted) {
        let message = "Cluster API looks a CRD up by the usual plural of its kind, and would not find this one";
        return Some(Finding::blocker(Code::ReleaseUnusable, message, "use another release"));
    }
    let live = live?;
    // Users create a provider's namespace and Secrets ahead of it. These they do not.
    let is_claimed = matches!(live.tier(&[]), Tier::Definition | Tier::Workload | Tier::Webhook);
    if live.is_terminating() {
        Some(Finding::blocker(Code::TargetTerminating, "it is being deleted", "wait until it is gone"))
    } else if let Some(release) = live.helm_release().filter(|_| live.tier(&[]) != Tier::Namespace) {
        Some(managed_by_helm("it", release))
    } else if is_claimed && !live.has_clusterctl_label() {
        let message = "it is there already, and neither clusterctl nor Ferry installed it";
        Some(Finding::blocker(Code::ManagedElsewhere, message, "change it in the way that it was installed"))
    } else if live.is_crd() && crd::replacement(live, wanted) == Replacement::Impossible {
        let message = format!("its objects are stored as {}, which the new release lacks", crd::storage_version(live));
        Some(Finding::blocker(Code::StoredVersionDropped, message, "first upgrade to a release that has both versions"))
    } else {
        None
    }
}

async fn try_create(site: &Site, wanted: &Component) -> Result<(), Error> {
    let key = wanted.key();
    let namespace = Kind::namespace();
    let lacks_namespace =
        wanted.kind.namespaced && site.get(&namespace, &namespace.key("", &key.namespace)).await?.is_none();
    if lacks_namespace || !site.kinds.contains(&wanted.kind) {
        return Ok(());
    }
    match site.client.try_create(&wanted.kind, &key, &replacing(None, wanted)).await {
        // A webhook may look for another object of the release, which a dry run has not created.
        Err(error) if error.is_not_found() => Ok(()),
        answer => answer,
    }
}

async fn try_replace(site: &Site, live: Component, secrets: &Secrets, tried: &mut Tried) -> Result<(), Error> {
    let wanted = &tried.write.after;
    let key = wanted.key();
    // The API server would refuse it until the objects are migrated.
    if live.is_crd() && crd::replacement(&live, wanted) == Replacement::AfterMigration {
        tried.changes = vec![format!("stores every object as {}", crd::storage_version(&live)), "changes spec".into()];
        return Ok(());
    }
    let mut latest = live;
    let stored = loop {
        match site.client.try_replace(&wanted.kind, &key, &replacing(Some(&latest), wanted)).await {
            Err(error) if error.is_immutable() && !wanted.holds_data() => {
                tried.changes = vec!["deletes it and creates it anew, since a field cannot be changed".into()];
                return Ok(());
            }
            Err(error) if error.is_conflict() && !error.is_denied() => {
                latest = site.get(&wanted.kind, &key).await?.ok_or(error)?
            }
            answer => break Component::from(answer?),
        }
    };
    let found = differences(&installable(&latest), &installable(&stored));
    for dropped in found.iter().filter(|it| it.drops_a_setting()) {
        let message = format!("the new release {}", dropped.describe(secrets));
        tried
            .findings
            .push(Finding::warning(Code::SettingDropped, message, "if it was set by hand, set it again").about(&key));
    }
    tried.changes = found.iter().take(CHANGES_SHOWN).map(|it| it.describe(secrets)).collect();
    tried.changes.extend((found.len() > CHANGES_SHOWN).then(|| format!("and {} more", found.len() - CHANGES_SHOWN)));
    Ok(())
}
