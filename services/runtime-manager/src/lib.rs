//! The runtime-manager service: it turns broker parameters into Kyma Runtime resources, and follows their life cycle.
//!
//! The translation itself is in `ferry-runtime`. Here, `ledger`, `admission`, `status` and `overview` hold the rules of
//! the life cycle, and do no I/O. Any replica adds operations to an instance's ledger (`intake`, `import`, `migration`); the
//! leader works them off (`dispatch`, `run`).

mod admission;
mod backend;
mod batch;
mod dispatch;
mod gauges;
mod import;
mod intake;
mod ledger;
mod migration;
mod overview;
mod policy;
mod provisioner;
mod queries;
mod refusal;
mod requests;
mod resources;
mod run;
mod service;
mod settings;
mod standby;
mod status;
mod store;
mod time;

use std::sync::Arc;
use std::time::Duration;

use ferry_api::runtime::runtime_service_server::RuntimeServiceServer;
pub use ferry_api::runtime::runtime_service_server::SERVICE_NAME;
use ferry_runtime::Config;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::service::Routes;

use crate::backend::Backend;
pub use crate::settings::{ConfigFiles, Settings, SetupError};

/// A migration call carries a Shoot for each of its runtimes.
const LARGEST_REQUEST: usize = 32 << 20;
/// Long enough for a call to the Provisioner that is under way to be answered and recorded.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(15);

/// One replica of the service.
#[derive(Clone)]
pub struct Manager {
    config: Arc<Config>,
    backend: Option<Arc<Backend>>,
    shutdown: CancellationToken,
    tasks: TaskTracker,
    /// While it is set, calls that need the cluster fail with it.
    obstacle: watch::Sender<Option<ferry_cluster::Error>>,
}

impl Manager {
    /// A replica that answers calls, and runs no operation before [`Manager::start`].
    pub fn new(settings: Settings) -> Result<Self, SetupError> {
        let (config, shutdown) = (Arc::new(settings.config.clone()), CancellationToken::new());
        let backend = settings.cluster.as_ref().map(|it| Backend::new(it, &settings, config.clone(), &shutdown));
        let backend = backend.transpose()?.map(Arc::new);
        Ok(Self { config, backend, shutdown, tasks: TaskTracker::new(), obstacle: watch::Sender::new(None) })
    }

    /// The gRPC service.
    pub fn routes(&self) -> Routes {
        Routes::new(RuntimeServiceServer::new(self.clone()).max_decoding_message_size(LARGEST_REQUEST))
    }

    /// Checks the cluster and stands for leader. The leader runs the operations of all replicas in its state namespace.
    pub async fn start(&self) -> Result<(), ferry_cluster::Error> {
        if let Some(backend) = &self.backend {
            backend.prepare().await?;
            self.tasks.spawn(backend.clone().stand_for_leader());
            if ferry_telemetry::metrics::are_on() {
                self.tasks
                    .spawn(self.shutdown.clone().run_until_cancelled_owned(backend.clone().publish_gauges_regularly()));
            }
        }
        Ok(())
    }

    /// Stops every operation at its next step, and gives up the lead so that another replica goes on at once.
    pub async fn shut_down(&self) {
        self.shutdown.cancel();
        self.tasks.close();
        if tokio::time::timeout(SHUTDOWN_LIMIT, self.tasks.wait()).await.is_err() {
            tracing::warn!("some operations did not stop in time");
        }
    }
}
