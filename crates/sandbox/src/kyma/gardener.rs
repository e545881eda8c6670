//! The stand-in for Gardener, on which the real KIM and the real Provisioner run.

mod front;
mod shoots;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::loopback;
use crate::{ApiError, Client, ControlPlane, Crd, PlaneError, Scope, background};

const GROUP: &str = "core.gardener.cloud";
const API_VERSION: &str = "core.gardener.cloud/v1beta1";
const NAMESPACE: &str = "garden-kyma";

/// What keeps a Shoot from being reconciled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ShootTrouble {
    /// The API refuses each write to it as invalid, with this message.
    Invalid(String),
    /// A reconciliation fails for good, with this message.
    Fatal(String),
    /// A reconciliation does not end.
    Slow,
}

/// A stand-in for Gardener on a real API server. It builds, checks and defaults nothing, and stops when dropped.
#[derive(Debug)]
pub struct Gardener {
    shared: Arc<Shared>,
    kubeconfig: PathBuf,
    _tasks: [JoinSet<()>; 2],
}

#[derive(Debug)]
struct Shared {
    client: Client,
    token: String,
    /// The kubeconfig of each Shoot that has no cluster of its own.
    shared_cluster: Vec<u8>,
    state: Mutex<State>,
}

/// Both are by the Shoot's name.
#[derive(Debug, Default)]
struct State {
    troubles: BTreeMap<String, ShootTrouble>,
    clusters: BTreeMap<String, Vec<u8>>,
}

impl Gardener {
    /// The project that has the Shoots.
    pub const PROJECT: &str = "kyma";

    /// Keeps its Shoots on `plane`, which also plays their clusters.
    pub async fn start(plane: &ControlPlane) -> Result<Self, PlaneError> {
        plane.install_crd(&Crd::new(GROUP, "Shoot", Scope::Namespaced, &[]).version("v1beta1").build()).await?;
        plane.client().create_namespace(NAMESPACE).await?;
        let shared = Arc::new(Shared {
            client: plane.client().clone(),
            token: plane.credentials.admin_token.clone(),
            shared_cluster: prepare_cluster(plane).await?,
            state: Mutex::default(),
        });
        let served = Arc::clone(&shared);
        let front = loopback::serve(move |request| front::answer(Arc::clone(&served), request).boxed()).await;
        let (address, front) = front.map_err(PlaneError::io("open Gardener's port"))?;
        let kubeconfig = plane.credentials.write_kubeconfigs("gardener-", &format!("http://{address}"))?.admin;
        let controller = background::spawn(shoots::reconcile(Arc::clone(&shared)));
        Ok(Self { shared, kubeconfig, _tasks: [front, controller] })
    }

    /// The kubeconfig of its API.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Lets `plane` play the cluster of this Shoot alone.
    pub async fn dedicate(&self, shoot: &str, plane: &ControlPlane) -> Result<(), PlaneError> {
        let kubeconfig = prepare_cluster(plane).await?;
        self.shared.state().clusters.insert(shoot.to_owned(), kubeconfig);
        Ok(())
    }

    /// Gives a present or future Shoot a trouble.
    pub fn trouble(&self, shoot: &str, trouble: ShootTrouble) {
        self.shared.state().troubles.insert(shoot.to_owned(), trouble);
    }

    /// Ends a Shoot's trouble. A Shoot that has failed stays so until its spec changes.
    pub fn heal(&self, shoot: &str) {
        self.shared.state().troubles.remove(shoot);
    }

    /// The Shoot of this name, if it exists.
    pub async fn shoot(&self, name: &str) -> Result<Option<Value>, ApiError> {
        let metadata = json!({"namespace": NAMESPACE, "name": name});
        self.shared.client.get(&json!({"apiVersion": API_VERSION, "kind": "Shoot", "metadata": metadata})).await
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn trouble(&self, shoot: &str) -> Option<ShootTrouble> {
        self.state().troubles.get(shoot).cloned()
    }
}

/// Installs the kind that Gardener's OIDC extension brings to a cluster, and gives the cluster's kubeconfig.
async fn prepare_cluster(plane: &ControlPlane) -> Result<Vec<u8>, PlaneError> {
    let crd = Crd::new("authentication.gardener.cloud", "OpenIDConnect", Scope::Cluster, &[]).version("v1alpha1");
    plane.install_crd(&crd.build()).await?;
    std::fs::read(plane.kubeconfig()).map_err(PlaneError::io("read a kubeconfig"))
}
