//! Where a recovery gets its providers.

use ferry_cluster::Error;
use ferry_graph::{Code, Finding};

use crate::backups::archive::Archive;
use crate::clusters::locked::Target;
use crate::context::Context;
use crate::failure::Failure;
use crate::providers::check::Inputs;
use crate::spec::types::RecoverySpec;

/// Those of the archive. Without any that can be trusted, the target must have its own.
pub(crate) async fn to_install(
    cx: &Context,
    recovery: &RecoverySpec,
    archive: &Archive,
    target: &Target,
) -> Result<Option<Inputs>, Failure> {
    if let Some(inputs) = Inputs::of_archive(&cx.config, recovery, archive)? {
        return Ok(Some(inputs));
    }
    match cx.client(target).identity().await {
        Err(Error::NoClusterApi { .. }) => {
            let message = format!("{} lacks Cluster API, and the backup has no providers to install", target.name());
            let remedy = "install the source's with `ferry providers install`; next time, back up --with-providers";
            let lack = Finding::blocker(Code::NoProviders, message, remedy);
            cx.report([archive.damage().cloned().unwrap_or(lack)])?;
        }
        found => _ = found?,
    }
    Ok(None)
}
