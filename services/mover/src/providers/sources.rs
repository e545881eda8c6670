//! A request's repositories and variables, and the releases that they give.

use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::ProviderConfig;
use ferry_api::status::invalid;
use ferry_graph::{Code, Finding};
use ferry_providers::{Error, ProviderId, Release, Rendered};
use ferry_repository::Repositories;
use serde_json::Value;
use tonic::Status;

use crate::config::Config;
use crate::failure::Failure;
use crate::spec::fields::duration;

const CERT_MANAGER_TIMEOUT: Duration = Duration::from_secs(600);

/// It lives only in the memory of the run that was given it.
#[derive(Clone)]
pub(crate) struct Sources {
    pub config: Arc<ProviderConfig>,
    pub repositories: Repositories,
    pub cert_manager_timeout: Duration,
}

/// A release that was fetched, and its objects or why it has none.
pub(crate) struct Fetched {
    pub variables: Vec<String>,
    pub rendered: Result<Rendered, Finding>,
}

impl Sources {
    pub fn open(mover: &Config, config: ProviderConfig) -> Result<Self, Status> {
        let repositories =
            Repositories::new(&config, &mover.repositories).map_err(|error| match error.is_not_allowed() {
                true => Failure::from(error).into(),
                false => invalid("config", error.to_string()),
            })?;
        let timeout = duration("config.cert_manager.timeout", config.cert_manager.as_ref().and_then(|it| it.timeout))?;
        Ok(Self {
            config: Arc::new(config),
            repositories,
            cert_manager_timeout: timeout.unwrap_or(CERT_MANAGER_TIMEOUT),
        })
    }

    /// `live` are the installed objects, whose values the variables keep unless they are given.
    pub async fn render(
        &self,
        provider: &ProviderId,
        version: &str,
        namespace: &str,
        live: Vec<Value>,
    ) -> Result<Fetched, Failure> {
        let release = self.repositories.release(provider, version).await?;
        let config = self.config.clone();
        let namespace = namespace.to_owned();
        off_the_runtime(move || {
            let rendered = ferry_providers::render(&release, &config, &namespace, &live);
            let Release { provider, version, .. } = &release;
            let rendered = rendered.map_err(|error| unusable(&provider.label(), version, &error));
            Fetched { variables: release.variables().unwrap_or_default(), rendered }
        })
        .await
    }

    pub async fn render_cert_manager(&self) -> Result<Vec<Value>, Failure> {
        let manifest = self.repositories.cert_manager().await?;
        let version = self.repositories.cert_manager_version();
        let config = self.config.clone();
        let rendered = off_the_runtime(move || ferry_providers::render_cert_manager(&manifest, &version, &config));
        rendered.await?.map_err(|error| Failure::new(Code::ReleaseUnusable, format!("cert-manager: {error}"), ""))
    }
}

/// Megabytes of YAML take long enough to hold up the heartbeats of other operations.
async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Failure::new(Code::Internal, "rendering met a bug", ""))
}

fn unusable(label: &str, version: &str, error: &Error) -> Finding {
    match error {
        Error::MissingVariables(names) => Finding::blocker(
            Code::VariablesMissing,
            format!("{label} {version} needs the variables {}", names.join(", ")),
            "set them in the environment, or in clusterctl.yaml",
        ),
        _ => Finding::blocker(Code::ReleaseUnusable, format!("{label} {version}: {error}"), "mend it, or use another"),
    }
}
