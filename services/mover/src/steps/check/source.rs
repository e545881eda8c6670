//! The first reading of the source.

use std::time::Duration;

use ferry_transfer::{SourceSnapshot, checks};
use tokio::time::Instant;

use crate::context::Context;
use crate::failure::Failure;
use crate::steps::selection::SourceSelection;

const POLL: Duration = Duration::from_secs(2);

/// Reads the source, after waiting as long as the request allows for its Clusters and Machines to come to rest.
pub(crate) async fn read_once_provisioned(
    cx: &Context,
    selection: &SourceSelection<'_>,
    dry_run: bool,
) -> Result<SourceSnapshot, Failure> {
    let deadline = Instant::now() + selection.settling.provisioning_timeout;
    let mut snapshot = selection.read(cx, None).await?;
    while Instant::now() < deadline && !dry_run {
        let awaited = checks::awaited(&snapshot);
        let Some(first) = awaited.first() else { break };
        cx.events.waiting(format!("{first} to be provisioned, rolled out or gone ({} in all)", awaited.len()));
        cx.sleep(POLL.min(deadline - Instant::now())).await?;
        snapshot = selection.read(cx, Some(&snapshot)).await?;
    }
    Ok(snapshot)
}
