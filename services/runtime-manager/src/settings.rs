//! How a replica is set up.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_cluster::{Cluster, DEFAULT_STATE_NAMESPACE};
use ferry_runtime::limits::MAX_DOCUMENT_BYTES;
use ferry_runtime::{Config, ConfigError};

/// How a replica is set up. Start from [`Settings::new`].
#[derive(Clone)]
pub struct Settings {
    /// The operator's configuration. All replicas that share a state namespace should have the same.
    pub config: Config,
    /// The cluster that holds the Runtimes and the records. Without one, only Render and ListPlans work.
    pub cluster: Option<Cluster>,
    /// The namespace for the records and the leader's Lease.
    pub state_namespace: String,
    /// How long the leader must be silent before it counts as dead.
    pub lease: Duration,
}

impl Settings {
    /// The defaults: no cluster, and a lease of 15 seconds.
    pub fn new(config: Config) -> Self {
        Self { config, cluster: None, state_namespace: DEFAULT_STATE_NAMESPACE.into(), lease: Duration::from_secs(15) }
    }
}

/// Why a replica cannot start.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A file cannot be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    /// A file holds a bad key.
    #[error("bad configuration in {}: {}", .0.display(), .1)]
    BadFile(PathBuf, ConfigError),
    /// The configuration is enough to render, but not to run.
    #[error("bad configuration: {0}")]
    Config(#[from] ConfigError),
}

/// The files that make up a configuration.
#[derive(Clone, Debug)]
pub struct ConfigFiles {
    /// The configuration itself.
    pub config: PathBuf,
    /// The broker's plans file.
    pub plans: Option<PathBuf>,
    /// The broker's providers file.
    pub providers: Option<PathBuf>,
}

impl ConfigFiles {
    /// Reads and checks them.
    pub fn load(&self) -> Result<Config, SetupError> {
        let config = read(&self.config)?;
        let (plans, providers) = (self.plans.as_deref().map(read), self.providers.as_deref().map(read));
        Config::load(&config, plans.transpose()?.as_deref(), providers.transpose()?.as_deref()).map_err(|error| {
            let own_file = match error.key.split(['.', '[']).next() {
                Some("plans") => self.plans.as_ref(),
                Some("providers") => self.providers.as_ref(),
                _ => None,
            };
            SetupError::BadFile(own_file.unwrap_or(&self.config).clone(), error)
        })
    }
}

/// One byte more than the limit is enough for the parser to refuse the file.
fn read(path: &Path) -> Result<Vec<u8>, SetupError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| SetupError::Unreadable(path.into(), error))
}
