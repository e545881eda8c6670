//! A real etcd and kube-apiserver on loopback.

mod commands;
mod credentials;
mod error;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use http::Method;
use serde_json::{Value, json};

use self::commands::Ports;
use self::credentials::Credentials;
pub(crate) use self::credentials::Kubeconfigs;
pub use self::error::PlaneError;
use crate::catalog::stand_in_deployment;
use crate::client::field;
use crate::crd::{self, CRDS};
use crate::watchdog::{Process, Scratch};
use crate::{ApiError, Client, Contract, Programs, Relay};

const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const COLLECTOR: &str = "kube-controller-manager";
const WORKLOAD_CONTROLLERS: &str = "workload-controllers";
const PORT_RETRIES: usize = 5;
/// Generous, because many planes may start at once on a small machine.
const READY_TIMEOUT: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(100);

/// One management cluster, without Cluster API's controllers or webhooks.
///
/// Its servers and files go when it is dropped or when this process ends, however it ends. It may
/// be shared between tokio runtimes.
pub struct ControlPlane {
    programs: Programs,
    ports: Ports,
    pub(crate) credentials: Credentials,
    kubeconfigs: Kubeconfigs,
    client: Client,
    processes: Mutex<Vec<Process>>,
    scratch: Arc<Scratch>,
}

impl fmt::Debug for ControlPlane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ControlPlane").field("server", &self.server()).finish_non_exhaustive()
    }
}

impl ControlPlane {
    /// Starts a cluster with the CRDs and provider inventory of `contract`.
    pub async fn start(programs: &Programs, contract: Contract) -> Result<Self, PlaneError> {
        let plane = Self::boot(programs, Ports::pick).await?;
        try_join_all(contract.crds().iter().map(|crd| plane.install_crd(crd))).await?;
        for provider in contract.providers() {
            plane.client.create_namespace(field(&provider, "/metadata/namespace")?).await?;
            // The server holds a POST to a fresh CRD for two seconds, but not an apply.
            plane.client.apply(&provider, "clusterctl").await?;
            let deployment = plane.client.create(&stand_in_deployment(&provider)).await?;
            let status = json!({"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}});
            plane.client.patch_status(&deployment, &status).await?;
        }
        plane.restart_garbage_collector()?;
        Ok(plane)
    }

    /// Starts a cluster without Cluster API.
    pub async fn start_bare(programs: &Programs) -> Result<Self, PlaneError> {
        let plane = Self::boot(programs, Ports::pick).await?;
        plane.restart_garbage_collector()?;
        Ok(plane)
    }

    /// The administrator's kubeconfig. Its context is named `admin`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfigs.admin
    }

    /// The kubeconfig of the user `tenant`, who has no rights until some are bound.
    pub fn tenant_kubeconfig(&self) -> &Path {
        &self.kubeconfigs.tenant
    }

    /// The administrator's kubeconfig through `relay`, which was started on this plane.
    pub fn kubeconfig_via(&self, relay: &Relay) -> PathBuf {
        relay.kubeconfig().to_owned()
    }

    /// The administrator's client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.client.server
    }

    pub(crate) fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.ports.api).into()
    }

    /// The temporary directory with the data, and each server's `.log` and `.pid` file.
    pub fn directory(&self) -> &Path {
        self.scratch.path()
    }

    /// Whether objects whose owners are gone get deleted.
    pub fn has_garbage_collector(&self) -> bool {
        self.programs.controller_manager.is_some()
    }

    /// Creates a CRD, such as one from [`Crd`](crate::Crd), and waits until it is served.
    ///
    /// The garbage collector takes up to 30 seconds to notice a new kind, unless it is
    /// [restarted](Self::restart_garbage_collector).
    pub async fn install_crd(&self, crd: &Value) -> Result<(), PlaneError> {
        let (api_version, kind) = crd::served_type(crd)?;
        self.client.request(Method::POST, CRDS, Some(crd)).await?;
        // Only an established CRD is in discovery, where `list` looks the kind up.
        self.wait_for(&format!("the {kind} CRD"), || self.client.list(&api_version, kind, "")).await
    }

    /// Starts the garbage collector afresh, if there is one, so that it knows every kind.
    pub fn restart_garbage_collector(&self) -> Result<(), PlaneError> {
        match &self.programs.controller_manager {
            Some(program) => self.spawn(COLLECTOR, &commands::garbage_collector(program, self.kubeconfig())),
            None => Ok(()),
        }
    }

    /// Starts the controllers that turn Deployments into Pods. Without them, a Deployment's status is the test's own.
    pub fn start_workload_controllers(&self) -> Result<(), PlaneError> {
        let Some(program) = &self.programs.controller_manager else {
            return Err(PlaneError::io("find kube-controller-manager")(std::io::ErrorKind::NotFound.into()));
        };
        self.spawn(WORKLOAD_CONTROLLERS, &commands::workload_controllers(program, self.kubeconfig()))
    }

    /// Kills the API server, and with it the controllers. etcd runs on.
    pub fn stop_api_server(&self) {
        self.processes().retain(|process| process.name() == ETCD);
    }

    /// Starts the API server again, on the same port and data, and waits until it is ready.
    pub async fn start_api_server(&self) -> Result<(), PlaneError> {
        self.stop_api_server();
        self.serve().await?;
        self.restart_garbage_collector()
    }

    async fn boot(programs: &Programs, mut pick: impl FnMut() -> std::io::Result<Ports>) -> Result<Self, PlaneError> {
        let mut retries = 0;
        loop {
            let ports = pick().map_err(PlaneError::io("find a free port"))?;
            match Self::boot_on(programs, ports).await {
                Err(error) if error.is_port_race() && retries < PORT_RETRIES => retries += 1,
                outcome => return outcome,
            }
        }
    }

    async fn boot_on(programs: &Programs, ports: Ports) -> Result<Self, PlaneError> {
        let scratch = Scratch::new().map_err(PlaneError::io("create a temporary directory"))?;
        let credentials = Credentials::generate(scratch.path())?;
        let server = format!("https://127.0.0.1:{}", ports.api);
        let plane = Self {
            programs: programs.clone(),
            ports,
            kubeconfigs: credentials.write_kubeconfigs("", &server)?,
            client: Client::new(server, &credentials.authority_pem, credentials.admin_token.clone())
                .map_err(PlaneError::Client)?,
            credentials,
            processes: Mutex::default(),
            scratch,
        };
        plane.spawn(ETCD, &commands::etcd(&programs.etcd, plane.directory(), ports))?;
        plane.serve().await?;
        Ok(plane)
    }

    async fn serve(&self) -> Result<(), PlaneError> {
        self.spawn(API_SERVER, &commands::api_server(&self.programs.api_server, self.directory(), self.ports))?;
        // The system namespaces can appear a moment after the server calls itself ready.
        for path in ["/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default"] {
            self.wait_for("the API server", || self.client.request(Method::GET, path, None)).await?;
        }
        Ok(())
    }

    fn spawn(&self, name: &'static str, command: &Command) -> Result<(), PlaneError> {
        let mut processes = self.processes();
        processes.retain(|process| process.name() != name);
        processes.push(self.scratch.spawn(name, command).map_err(PlaneError::io("start a server"))?);
        Ok(())
    }

    async fn wait_for<T, F>(&self, what: &str, check: impl Fn() -> F) -> Result<(), PlaneError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let started = Instant::now();
        loop {
            let failure = check().await.err();
            self.check_alive()?;
            let Some(source) = failure else { return Ok(()) };
            if started.elapsed() > READY_TIMEOUT {
                let processes = self.processes();
                let api_server = processes.iter().find(|process| process.name() == API_SERVER);
                let log_tail = api_server.map(Process::log_tail).unwrap_or_default();
                return Err(PlaneError::Timeout { what: what.to_owned(), log_tail, source });
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn check_alive(&self) -> Result<(), PlaneError> {
        for process in self.processes().iter_mut() {
            if process.exit_status().is_some() {
                return Err(PlaneError::Exited { program: process.name(), log_tail: process.log_tail() });
            }
        }
        Ok(())
    }

    fn processes(&self) -> MutexGuard<'_, Vec<Process>> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_taken_port_is_replaced() {
        let programs = Programs::locate().await.unwrap();
        let mut squatter = None;
        let plane = ControlPlane::boot(&programs, || {
            let ports = Ports::pick()?;
            if squatter.is_none() {
                squatter = Some(std::net::TcpListener::bind(("127.0.0.1", ports.etcd))?);
            }
            Ok(ports)
        })
        .await
        .unwrap();
        assert_ne!(plane.ports.etcd, squatter.unwrap().local_addr().unwrap().port());
    }

    #[tokio::test]
    async fn a_server_that_cannot_start_is_reported_with_its_log() {
        let empty = tempfile::tempdir().unwrap();
        let absent = empty.path().join("absent-server");
        let programs = Programs { etcd: absent.clone(), api_server: absent, controller_manager: None, kubectl: None };
        let error = ControlPlane::start_bare(&programs).await.unwrap_err();
        assert!(error.to_string().contains("absent-server"), "{error}");
    }
}
