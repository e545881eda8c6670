//! Serves gRPC on a socket until a signal comes.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use ferry_api::tls::BadFile;
use ferry_cluster::Cluster;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tonic::service::Routes;
use tonic::transport;
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::connections::{KEEPALIVE, accept};
use crate::layers::origins::Browsers;
use crate::layers::{Gate, front};
use crate::tls::{Paths, Tls};
use crate::{Policy, ServerFlags};

/// Kubernetes kills a pod 30 seconds after SIGTERM.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);
/// Then a connection takes no new calls, so that its certificate is checked again and new replicas get their share.
const CONNECTION_AGE: Duration = Duration::from_secs(300);
/// On one connection. It is well above a caller's own limit, which refuses a call where this one makes it wait.
const STREAMS: u32 = 1024;
const STREAMS_OF_PROBES: u32 = 16;
/// Requests for health and reflection hold one name, and count against no caller's bytes.
const LARGEST_QUESTION: usize = 1024;
/// The name under which health is SERVING for as long as the process answers.
const LIVENESS: &str = "liveness";

/// A failure to serve.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The address cannot be had.
    #[error("cannot listen on {0}: {2}; choose another address with {1}")]
    Listen(SocketAddr, &'static str, io::Error),
    /// The address is beyond loopback, and the service is not protected.
    #[error("will not listen on {0}, which is beyond loopback, without {1}")]
    Exposed(SocketAddr, String),
    /// There is no cluster to review tokens and rights.
    #[error("authentication needs a cluster whose RBAC decides; pass --in-cluster or --state-cluster")]
    NoReviewer,
    /// A certificate or a key cannot be used.
    #[error(transparent)]
    Tls(#[from] BadFile),
    /// Signals cannot be caught.
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
    /// The compiled-in descriptors are broken.
    #[error("cannot serve reflection: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    /// The server itself failed.
    #[error("cannot serve: {0}")]
    Transport(#[from] transport::Error),
}

/// A service that is starting. Its health port, if it has one, says that it is not serving.
pub struct Server {
    flags: ServerFlags,
    address: SocketAddr,
    tls: Option<Tls>,
    health: HealthReporter,
    _probes: Option<AbortOnDropHandle<Result<(), transport::Error>>>,
}

impl ServerFlags {
    /// Checks the flags and opens the health port. Call it before anything slow.
    pub async fn open(&self, default_port: u16) -> Result<Server, ServeError> {
        let address = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, default_port).into());
        self.check_exposure(address)?;
        let load =
            |(certificate, key)| Tls::load(Paths { certificate, key, client_authorities: self.client_ca_file.clone() });
        let tls = self.tls_cert_file.clone().zip(self.tls_key_file.clone()).map(load).transpose()?;

        let health = HealthReporter::new();
        health.set_service_status("", ServingStatus::NotServing).await;
        health.set_service_status(LIVENESS, ServingStatus::Serving).await;
        let mut probes = None;
        if let Some(wanted) = self.health_listen {
            let (listener, address) = bind(wanted, "--health-listen").await?;
            tracing::info!(%address, "serving health");
            let serving = http2(STREAMS_OF_PROBES)
                .add_service(health_service(&health))
                .serve_with_incoming(accept(listener, None));
            probes = Some(AbortOnDropHandle::new(tokio::spawn(serving)));
        }
        Ok(Server { flags: self.clone(), address, tls, health, _probes: probes })
    }
}

impl Server {
    /// Serves one service under its policy, with health and reflection. `home` reviews tokens and rights.
    ///
    /// On SIGTERM or SIGINT it reports not serving, awaits `drain`, and lets the calls in flight end. A second signal
    /// ends it at once.
    pub async fn serve(
        self,
        routes: Routes,
        policy: Policy,
        home: Option<&Cluster>,
        drain: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        let mut terminate = signal(SignalKind::terminate()).map_err(ServeError::Signals)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(ServeError::Signals)?;
        let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

        let (name, flags, health) = (policy.service, &self.flags, &self.health);
        let guarded = Gate::new(flags, policy, home)?.guard(with_reflection(routes, name)?);
        let trusts_loopback = self.address.ip().is_loopback() && !flags.authenticates();
        let browsers = Browsers { origins: flags.origins.clone(), trusts_loopback };
        let routes = front(guarded.add_service(health_service(health)), name, browsers);

        let (listener, address) = bind(self.address, "--listen").await?;
        let (tls, authentication) = (self.tls.is_some(), flags.authenticates());
        if !(address.ip().is_loopback() || tls && authentication) {
            tracing::warn!(tls, authentication, "listening beyond loopback without full protection");
        }
        let report = async |status| {
            health.set_service_status("", status).await;
            health.set_service_status(name, status).await;
        };
        report(ServingStatus::Serving).await;
        tracing::info!(service = name, %address, tls, authentication, "listening");

        let drained = CancellationToken::new();
        let router = http2(STREAMS).accept_http1(true).max_connection_age(CONNECTION_AGE).add_routes(routes);
        let serving = router.serve_with_incoming_shutdown(accept(listener, self.tls), drained.cancelled());
        let stopping = async {
            signalled().await;
            report(ServingStatus::NotServing).await;
            tracing::info!("draining");
            let draining = async {
                drain.await;
                drained.cancel();
                std::future::pending::<()>().await;
            };
            tokio::select! { _ = tokio::time::timeout(DRAIN_LIMIT, draining) => {}, () = signalled() => {} }
        };
        tokio::select! { served = serving => served?, () = stopping => {} }
        tracing::info!("stopped");
        Ok(())
    }
}

fn http2(streams: u32) -> transport::Server {
    transport::Server::builder()
        .max_concurrent_streams(streams)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
}

fn health_service(health: &HealthReporter) -> HealthServer<HealthService> {
    HealthServer::new(HealthService::from_health_reporter(health.clone())).max_decoding_message_size(LARGEST_QUESTION)
}

fn with_reflection(routes: Routes, name: &str) -> Result<Routes, ServeError> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(ferry_api::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
            .with_service_name(name)
            .with_service_name("grpc.health.v1.Health")
    };
    let routes = routes.add_service(reflection().build_v1()?.max_decoding_message_size(LARGEST_QUESTION));
    Ok(routes.add_service(reflection().build_v1alpha()?.max_decoding_message_size(LARGEST_QUESTION)))
}

async fn bind(wanted: SocketAddr, flag: &'static str) -> Result<(TcpListener, SocketAddr), ServeError> {
    let failed = |error| ServeError::Listen(wanted, flag, error);
    let listener = TcpListener::bind(wanted).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}
