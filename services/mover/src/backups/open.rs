//! The backup of a restore, in memory.

use std::sync::Arc;

use tonic::Status;

use super::archive::Archive;
use super::permit::Permit;
use crate::config::Config;
use crate::spec::types::RestoreSpec;

#[derive(Clone)]
pub(crate) struct OpenBackup {
    pub archive: Arc<Archive>,
    _permit: Permit,
}

impl OpenBackup {
    /// Waits while too many other backups are open.
    pub async fn open(config: &Arc<Config>, spec: &RestoreSpec) -> Result<Self, Status> {
        let location = Archive::find(config, &spec.location).await?;
        let permit = Permit::take().await;
        let config = config.clone();
        let accept_edits = spec.accept_edits;
        let archive = permit.spend(async move { Ok(Archive::open(&config, &location, accept_edits).await?) }).await?;
        Ok(Self { archive: Arc::new(archive), _permit: permit })
    }
}
