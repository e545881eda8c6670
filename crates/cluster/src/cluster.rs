//! A connection to one cluster.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Fence;
use crate::catalog::KnownCrds;
use crate::pace::Pace;

/// How long transient errors are retried: long enough for an API server or a webhook to restart.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// For a first contact, where a wrong address is likelier than an outage.
const BRIEF_PATIENCE: Duration = Duration::from_secs(6);

type WarningSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A connection to one cluster, with the rules for its requests. Clones share their sockets.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) name: Arc<str>,
    pub(crate) server: Arc<str>,
    pub(crate) client: kube::Client,
    pub(crate) patience: Duration,
    pub(crate) fences: Vec<Fence>,
    pub(crate) slots: Option<Arc<Semaphore>>,
    pub(crate) focus: Arc<[String]>,
    pub(crate) interrupt: CancellationToken,
    pub(crate) warnings: Option<WarningSink>,
    pub(crate) outlines_patched: bool,
    pub(crate) pace: watch::Sender<Pace>,
    pub(crate) crds: watch::Sender<Option<KnownCrds>>,
    /// When the server last refused a connection.
    pub(crate) last_down: watch::Sender<Option<Instant>>,
}

impl Cluster {
    pub(crate) fn new(name: &str, server: &str, client: kube::Client) -> Self {
        let (name, server, interrupt) = (name.into(), server.into(), CancellationToken::new());
        Self {
            name,
            server,
            client,
            patience: PATIENCE,
            fences: Vec::new(),
            slots: None,
            focus: Arc::default(),
            interrupt,
            warnings: None,
            outlines_patched: false,
            pace: watch::Sender::default(),
            crds: watch::Sender::new(None),
            last_down: watch::Sender::new(None),
        }
    }

    /// The name under which it is registered.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The host and port of its API server.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The namespace of the kubeconfig's context, or `default`.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// How long transient errors are retried.
    pub fn patience(&self) -> Duration {
        self.patience
    }

    /// The same connection, retrying transient errors for this long.
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The same connection, giving up within seconds.
    #[must_use]
    pub fn briefly(&self) -> Self {
        self.with_patience(self.patience.min(BRIEF_PATIENCE))
    }

    /// The same connection, with at most this many requests in flight among it and its clones.
    #[must_use]
    pub fn limited_to(&self, requests: usize) -> Self {
        Self { slots: Some(Arc::new(Semaphore::new(requests))), ..self.clone() }
    }

    /// The same connection, whose lists leave out what is labelled for Clusters of other names. No names is no limit.
    #[must_use]
    pub fn focused_on(&self, clusters: &[String]) -> Self {
        Self { focus: clusters.into(), ..self.clone() }
    }

    /// Whether its lists are narrowed to some Clusters.
    pub fn is_focused(&self) -> bool {
        !self.focus.is_empty()
    }

    /// The same connection, on which a patch of a custom resource returns its outline. That spares both ends the
    /// encoding of the rest. Secrets stay whole, so that their values can be kept out of later errors.
    #[must_use]
    pub fn outlining_patched(&self) -> Self {
        Self { outlines_patched: true, ..self.clone() }
    }

    /// The same connection, writing only while all these fences are open.
    #[must_use]
    pub fn behind(&self, fences: &[&Fence]) -> Self {
        Self { fences: fences.iter().copied().cloned().collect(), ..self.clone() }
    }

    /// The same connection, starting nothing once the token is cancelled. A write that was sent is still awaited, so
    /// that it cannot land after the caller has cleaned up.
    #[must_use]
    pub fn until(&self, interrupt: &CancellationToken) -> Self {
        Self { interrupt: interrupt.clone(), ..self.clone() }
    }

    /// The same connection, passing on the API server's warnings.
    #[must_use]
    pub fn reporting_warnings(&self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warnings: Some(Arc::new(sink)), ..self.clone() }
    }
}
