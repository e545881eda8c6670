//! Serves gRPC on a socket until a signal comes.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;

/// Kubernetes kills a pod 30 seconds after SIGTERM.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Where a service listens. Flatten it into a binary's flags.
#[derive(Debug, clap::Args)]
pub struct ServerFlags {
    /// The address to listen on [default: 127.0.0.1 and the service's own port]. Callers are not authenticated:
    /// whoever can reach it can use every registered cluster
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
}

/// A failure to serve.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The address cannot be had.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    /// Signals cannot be caught.
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
    /// The compiled-in descriptors are broken.
    #[error("cannot serve reflection: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    /// The server itself failed.
    #[error("cannot serve: {0}")]
    Transport(#[from] tonic::transport::Error),
}

impl ServerFlags {
    /// Serves one service, by its full name, with health and reflection.
    ///
    /// On SIGTERM or SIGINT it reports not serving, awaits `drain`, and lets the calls in flight end. A second signal
    /// ends it at once.
    pub async fn serve(
        &self,
        name: &'static str,
        default_port: u16,
        routes: Routes,
        drain: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        let mut terminate = signal(SignalKind::terminate()).map_err(ServeError::Signals)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(ServeError::Signals)?;
        let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_service_status(name, ServingStatus::Serving).await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(ferry_api::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
                .with_service_name(name)
                .with_service_name("grpc.health.v1.Health")
        };
        let routes = routes
            .add_service(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);

        let wanted = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, default_port).into());
        let listener = TcpListener::bind(wanted).await.map_err(|error| ServeError::Listen(wanted, error))?;
        let address = listener.local_addr().map_err(|error| ServeError::Listen(wanted, error))?;
        if !address.ip().is_loopback() {
            tracing::warn!(%address, "listening beyond loopback, and callers are not authenticated");
        }
        tracing::info!(service = name, %address, "listening");

        let drained = CancellationToken::new();
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let mut server = Server::builder().http2_keepalive_interval(Some(KEEPALIVE));
        let serving = server.add_routes(routes).serve_with_incoming_shutdown(incoming, drained.cancelled());
        let stopping = async {
            signalled().await;
            tracing::info!("draining");
            for service in ["", name] {
                health.set_service_status(service, ServingStatus::NotServing).await;
            }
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
