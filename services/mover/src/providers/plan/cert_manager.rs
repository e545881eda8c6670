//! Plans cert-manager from its release.

use ferry_api::mover::ProviderStep;
use ferry_providers::live::cert_manager::{Installation, LABEL};
use ferry_providers::parse_version;

use crate::failure::Failure;
use crate::providers::draft::Draft;
use crate::providers::site::Site;
use crate::providers::sources::Sources;

pub(crate) async fn install_if_missing(draft: &mut Draft, site: &Site, sources: &Sources) -> Result<(), Failure> {
    if site.cert_manager == Installation::Missing { add(draft, site, sources, "").await } else { Ok(()) }
}

/// Only clusterctl's and Ferry's own installation is upgraded, and never to an earlier version.
pub(crate) async fn upgrade_if_older(
    draft: &mut Draft,
    site: &Site,
    sources: &Sources,
    patch_only: bool,
) -> Result<(), Failure> {
    let Installation::Own(installed) = &site.cert_manager else { return Ok(()) };
    let Some((from, to)) = parse_version(installed).zip(parse_version(&sources.repositories.cert_manager_version()))
    else {
        return Ok(());
    };
    let is_patch = (from.major, from.minor) == (to.major, to.minor);
    if from < to && (is_patch || !patch_only) { add(draft, site, sources, installed).await } else { Ok(()) }
}

async fn add(draft: &mut Draft, site: &Site, sources: &Sources, from_version: &str) -> Result<(), Failure> {
    draft.cert_manager.objects = sources.render_cert_manager().await?;
    draft.cert_manager.replaced = site.parts_of_cert_manager();
    draft.steps.insert(0, step(from_version, &sources.repositories.cert_manager_version()));
    Ok(())
}

pub(crate) fn step(from_version: &str, to_version: &str) -> ProviderStep {
    ProviderStep {
        label: LABEL.into(),
        namespace: LABEL.into(),
        from_version: from_version.into(),
        to_version: to_version.into(),
        variables: Vec::new(),
    }
}
