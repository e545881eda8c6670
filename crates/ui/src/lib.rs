//! Ferry's web view: a page in the binary, and a server on loopback that makes a few reading calls for it.
//!
//! `guard` decides who may ask, `calls` lists what may be asked, `reply` encodes the answers, and `assets` holds the
//! page. The credentials for the services stay in this process.

mod assets;
mod calls;
mod guard;
mod reply;
#[cfg(test)]
mod tests;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio::sync::Notify;

pub use crate::calls::{CommandLine, Services, Session};
use crate::guard::Token;

/// The largest request is a selection.
const MAX_REQUEST_BYTES: usize = 1 << 20;

/// Why the web view cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Other machines could reach the address.
    #[error("{0} is not a loopback address; to look from another machine, forward the port with ssh -L")]
    NotLoopback(SocketAddr),
    /// The address cannot be used.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, #[source] io::Error),
}

/// The web view, listening.
pub struct Ui {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    services: Services,
    session: Session,
    command: CommandLine,
    token: Token,
    visited: Notify,
}

impl Ui {
    /// Listens on a loopback address, with a new token.
    pub async fn bind(address: SocketAddr, services: Services, session: Session) -> Result<Self, Error> {
        Self::bind_with_command(address, services, session, CommandLine::default()).await
    }

    /// The same for a page whose suggested commands are to have these flags.
    pub async fn bind_with_command(
        address: SocketAddr,
        services: Services,
        session: Session,
        command: CommandLine,
    ) -> Result<Self, Error> {
        if !address.ip().is_loopback() {
            return Err(Error::NotLoopback(address));
        }
        let failed = |cause| Error::Listen(address, cause);
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let shared = Arc::new(Shared { services, session, command, token: Token::new(), visited: Notify::new() });
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, shared })
    }

    /// The link that opens a view, such as `/operations`. Its token is in the fragment, which browsers never send.
    pub fn link(&self, view: &str) -> String {
        format!("http://{}/#{view}?token={}", self.address, self.shared.token.reveal())
    }

    /// Waits until someone has opened the link.
    pub fn visited(&self) -> impl Future<Output = ()> + use<> {
        let shared = self.shared.clone();
        async move { shared.visited.notified().await }
    }

    /// Serves until it is dropped.
    pub async fn serve(self) -> Result<(), Error> {
        axum::serve(self.listener, router(self.shared)).await.map_err(|cause| Error::Listen(self.address, cause))
    }
}

fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/api/{*method}", post(calls::answer))
        .route_layer(middleware::from_fn_with_state(shared.clone(), guard::require_token))
        .merge(assets::routes())
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn(guard::require_own_origin))
        .layer(middleware::map_response(guard::confine))
        .with_state(shared)
}
