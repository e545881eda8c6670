//! Installs the programs from conda-forge.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::InstallError;
use crate::watchdog::Scratch;

const TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// Creates an environment at `prefix`, with the programs in its `bin`.
pub(super) async fn install(micromamba: &Path, prefix: &Path) -> Result<(), InstallError> {
    let mut command = Command::new(micromamba);
    command
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(["kubernetes-server", "kubernetes-client", "etcd"]);
    // Under a watchdog, since an orphan would write into the next attempt's directory.
    let mut process =
        Scratch::new().and_then(|scratch| scratch.spawn("micromamba", &command)).map_err(InstallError::io(prefix))?;
    let started = Instant::now();
    while started.elapsed() < TIMEOUT {
        match process.exit_status() {
            Some(status) if status.success() => return Ok(()),
            Some(_) => return Err(InstallError::Micromamba { log_tail: process.log_tail() }),
            None => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    Err(InstallError::Timeout("micromamba"))
}
