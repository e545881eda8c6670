//! A plain HTTP server on loopback.

use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::background;

/// hyper closes the connection, without an answer, on any error.
pub(super) type Answer<B = Full<Bytes>> = Result<Response<B>, Box<dyn Error + Send + Sync>>;

/// Serves a free port on loopback until the returned set is dropped.
pub(super) async fn serve<F, B>(
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> io::Result<(SocketAddr, JoinSet<()>)>
where
    F: Future<Output = Answer<B>> + Send + 'static,
    B: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let listener = background::run(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await?;
    let address = listener.local_addr()?;
    let server = background::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Most likely out of file descriptors; do not spin.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let _ = socket.set_nodelay(true);
            connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service_fn(answer.clone())));
        }
    });
    Ok((address, server))
}
