//! The stand-in for KIM, and the controls that tests have over it.

mod controller;
mod goal;
mod kubeconfig;
mod runtime;
mod status;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use self::kubeconfig::ClusterReconciler;
use self::runtime::RuntimeReconciler;
use super::API_VERSION;
use crate::{ApiError, Client, background};

/// How many objects are worked on at once.
const WORKERS: usize = 16;

/// How the KIM stand-in behaves.
#[derive(Clone, Copy, Debug)]
pub struct KimOptions {
    /// How long each step takes: noticing an update, building or patching a Shoot, deleting it.
    pub delay: Duration,
    /// Leaves the Shoot alone unless the driver label is `"false"`, as KIM did until February 2025.
    pub honours_label: bool,
    /// Does the least, for benchmarks: one status write to `Ready`, no finalizer and no kubeconfig.
    pub minimal: bool,
}

impl Default for KimOptions {
    fn default() -> Self {
        Self { delay: Duration::from_millis(100), honours_label: false, minimal: false }
    }
}

/// What the stand-in has done to the Shoots of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShootHistory {
    /// How often it began to build one.
    pub built: usize,
    /// How often it began to change one, or took one over from the Provisioner.
    pub patched: usize,
    /// How often it deleted one.
    pub removed: usize,
}

/// A stand-in for KIM in one namespace of a real API server. It stops when dropped.
#[derive(Debug)]
pub struct Kim {
    shared: Arc<Shared>,
    _controllers: JoinSet<((), ())>,
}

#[derive(Debug)]
struct Shared {
    client: Client,
    controls: watch::Sender<Controls>,
    workers: Semaphore,
    shoots: Mutex<BTreeMap<String, ShootHistory>>,
}

#[derive(Debug)]
struct Controls {
    options: KimOptions,
    held: bool,
    troubles: BTreeMap<String, Trouble>,
}

/// What Gardener has against a Shoot.
#[derive(Clone, Debug, PartialEq)]
enum Trouble {
    Fatal(String),
    Retried(String),
    /// Its API refuses the change.
    Invalid(String),
}

impl Kim {
    /// Starts reconciling. The CRDs must be installed, either KIM's own or [ours](super::install_crds).
    pub async fn start(client: &Client, namespace: &str, options: KimOptions) -> Result<Self, ApiError> {
        let runtimes = client.collection(API_VERSION, "Runtime", namespace).await?;
        let clusters = client.collection(API_VERSION, "GardenerCluster", namespace).await?;
        let shared = Arc::new(Shared {
            client: client.clone(),
            controls: watch::Sender::new(Controls { options, held: false, troubles: BTreeMap::new() }),
            workers: Semaphore::new(WORKERS),
            shoots: Mutex::default(),
        });
        let controllers = futures::future::join(
            controller::run::<RuntimeReconciler>(Arc::clone(&shared), runtimes),
            controller::run::<ClusterReconciler>(Arc::clone(&shared), clusters),
        );
        Ok(Self { shared, _controllers: background::spawn(controllers) })
    }

    /// Stops reconciling, deletions included. A step that has begun still ends.
    pub fn hold(&self) {
        self.shared.controls.send_modify(|controls| controls.held = true);
    }

    /// Reconciles again.
    pub fn release(&self) {
        self.shared.controls.send_modify(|controls| controls.held = false);
    }

    /// Changes [`KimOptions::delay`] for the steps that begin from now on.
    pub fn set_delay(&self, delay: Duration) {
        self.shared.controls.send_modify(|controls| controls.options.delay = delay);
    }

    /// Changes [`KimOptions::honours_label`].
    pub fn set_honours_label(&self, honours: bool) {
        self.shared.controls.send_modify(|controls| controls.options.honours_label = honours);
    }

    /// Ends each build or change of this Shoot as `Failed`, with `message` as Gardener's error. KIM looks at such a
    /// Runtime again only when its spec changes.
    pub fn fail(&self, shoot: &str, message: &str) {
        self.trouble(shoot, Trouble::Fatal(message.to_owned()));
    }

    /// Keeps the Runtime of this Shoot `Pending`, with `message` in a `False` condition.
    pub fn stall(&self, shoot: &str, message: &str) {
        self.trouble(shoot, Trouble::Retried(message.to_owned()));
    }

    /// Makes Gardener refuse each change of this Shoot, so that its Runtime turns `Failed`. KIM tries again only when
    /// the Runtime's spec, labels or annotations change.
    pub fn refuse(&self, shoot: &str, message: &str) {
        self.trouble(shoot, Trouble::Invalid(message.to_owned()));
    }

    /// Ends a Shoot's trouble. A stalled Runtime turns `Ready`, and a failed one stays as it is.
    pub fn heal(&self, shoot: &str) {
        self.shared.controls.send_modify(|controls| drop(controls.troubles.remove(shoot)));
    }

    /// What has been done to the Shoot of this name.
    pub fn shoot(&self, name: &str) -> ShootHistory {
        self.shared.shoots().get(name).copied().unwrap_or_default()
    }

    /// Every Shoot that has been touched, by name.
    pub fn shoots(&self) -> BTreeMap<String, ShootHistory> {
        self.shared.shoots().clone()
    }

    fn trouble(&self, shoot: &str, trouble: Trouble) {
        self.shared.controls.send_modify(|controls| drop(controls.troubles.insert(shoot.to_owned(), trouble)));
    }
}

impl Shared {
    fn options(&self) -> KimOptions {
        self.controls.borrow().options
    }

    fn shoots(&self) -> MutexGuard<'_, BTreeMap<String, ShootHistory>> {
        self.shoots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
