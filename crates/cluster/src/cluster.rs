//! A connection to one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ferry_graph::Definition;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Fence;
use crate::login::Login;
use crate::pace::Pace;

/// How long transient errors are retried: long enough for an API server or a webhook to restart.
pub const RETRY_TIMEOUT: Duration = Duration::from_secs(60);
/// For a caller that is waited for, and for an address that is likelier to be wrong than down.
pub(crate) const SHORT_TIMEOUT: Duration = Duration::from_secs(6);

type WarningSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A connection to one cluster, with the rules for its requests. Clones share their sockets.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) name: Arc<str>,
    pub(crate) server: Arc<str>,
    pub(crate) login: Arc<Login>,
    pub(crate) retry_timeout: Duration,
    pub(crate) is_first_contact: bool,
    pub(crate) skips_broken_kinds: bool,
    pub(crate) outlasts_denials: bool,
    pub(crate) fences: Vec<Fence>,
    pub(crate) slots: Option<Arc<Semaphore>>,
    pub(crate) interrupt: CancellationToken,
    pub(crate) warnings: Option<WarningSink>,
    pub(crate) pace: watch::Sender<Pace>,
    pub(crate) crds: watch::Sender<Option<KnownCrds>>,
    /// When the server last refused a connection.
    pub(crate) last_down: watch::Sender<Option<Instant>>,
    pub(crate) revision: Option<u64>,
    /// Set only by the deprecated `focused_on`.
    pub(crate) focus: Arc<[String]>,
    /// Set only by the deprecated `outlining_patched`.
    pub(crate) outlines_patched: bool,
}

/// The CRDs as last read, with the UID and resourceVersion of each.
#[derive(Clone)]
pub(crate) struct KnownCrds {
    pub versions: BTreeMap<String, String>,
    pub definitions: Vec<Definition>,
}

impl Cluster {
    pub(crate) fn new(name: &str, login: Arc<Login>) -> Self {
        Self {
            name: name.into(),
            server: login.route.server_name().into(),
            login,
            retry_timeout: RETRY_TIMEOUT,
            is_first_contact: false,
            skips_broken_kinds: false,
            outlasts_denials: false,
            fences: Vec::new(),
            slots: None,
            revision: None,
            focus: Arc::default(),
            interrupt: CancellationToken::new(),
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

    /// The name of the kubeconfig's context.
    pub fn context(&self) -> &str {
        &self.login.context.name
    }

    /// The namespace of the kubeconfig's context, or `default`.
    pub fn default_namespace(&self) -> &str {
        self.login.context.namespace.as_deref().unwrap_or("default")
    }

    /// How long transient errors are retried.
    pub fn retry_timeout(&self) -> Duration {
        self.retry_timeout
    }

    /// The same connection, retrying transient errors for this long.
    #[must_use]
    pub fn with_retry_timeout(&self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self.clone() }
    }

    /// The same connection, giving up within seconds.
    #[must_use]
    pub fn short_timeout(&self) -> Self {
        self.with_retry_timeout(self.retry_timeout.min(SHORT_TIMEOUT))
    }

    /// The same connection, for the first reads from an address that may be wrong. They give up within seconds if no
    /// connection can be made, or each is dropped at once. A server that is slow, silent or overloaded gets the whole retry timeout.
    #[must_use]
    pub fn first_contact(&self) -> Self {
        Self { is_first_contact: true, ..self.clone() }
    }

    /// The same connection, for kinds that the caller can do without. A failed conversion webhook is not retried.
    #[must_use]
    pub fn skipping_broken_kinds(&self) -> Self {
        Self { skips_broken_kinds: true, ..self.clone() }
    }

    /// The same connection, retrying a webhook's denial of a delete for the whole retry timeout.
    #[must_use]
    pub fn outlasting_denials(&self) -> Self {
        Self { outlasts_denials: true, ..self.clone() }
    }

    /// The same connection, with at most this many requests in flight among it and its clones.
    #[must_use]
    pub fn limited_to(&self, requests: usize) -> Self {
        Self { slots: Some(Arc::new(Semaphore::new(requests))), ..self.clone() }
    }

    /// The same connection, writing only while all these fences are open.
    #[must_use]
    pub fn fenced_by(&self, fences: &[&Fence]) -> Self {
        Self { fences: fences.iter().copied().cloned().collect(), ..self.clone() }
    }

    /// The same connection, starting nothing once the token is cancelled. A write that was sent is still awaited, so
    /// that it cannot land after the caller has cleaned up.
    #[must_use]
    pub fn cancel_on(&self, interrupt: &CancellationToken) -> Self {
        Self { interrupt: interrupt.clone(), ..self.clone() }
    }

    /// The same connection, passing on the API server's warnings.
    #[must_use]
    pub fn reporting_warnings(&self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warnings: Some(Arc::new(sink)), ..self.clone() }
    }
}
