//! Accepts connections, with or without TLS, and notes who is at the other end.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use ferry_cluster::User;
use futures::{Stream, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;
use tonic::transport::server::{Connected, TcpIncoming};

use crate::quota::{Slot, Slots};
use crate::tls::{Tls, user_of};

/// After this long a silent peer is probed: by TCP, since gRPC-Web may come over HTTP/1.1, and by HTTP/2's pings.
pub(crate) const KEEPALIVE: Duration = Duration::from_secs(20);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const HANDSHAKES_AT_ONCE: usize = 512;
const HANDSHAKES_PER_ADDRESS: u32 = 64;

/// The other end of a connection. Every request has it among its extensions.
#[derive(Clone)]
pub(crate) struct Peer {
    pub address: SocketAddr,
    /// The user of its client certificate.
    pub user: Option<Arc<User>>,
}

pub(crate) struct Connection {
    socket: Either<TcpStream, Box<TlsStream<TcpStream>>>,
    peer: Peer,
}

pub(crate) fn accept(listener: TcpListener, mut tls: Option<Tls>) -> impl Stream<Item = io::Result<Connection>> {
    let sockets = TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE));
    let sockets = sockets.with_keepalive_interval(Some(KEEPALIVE / 2)).with_keepalive_retries(Some(2));
    let handshakes = Slots::of_handshakes(HANDSHAKES_PER_ADDRESS);
    let greet = move |socket: TcpStream| {
        let turn = tls.as_mut().map(|tls| take_turn(&handshakes, &socket).map(|slot| (tls.current(), slot)));
        let greeting = async move {
            let (acceptor, _held_until_greeted) = turn.transpose()?.unzip();
            tokio::time::timeout(HANDSHAKE_LIMIT, greet(socket, acceptor)).await?
        };
        async {
            let greeted: io::Result<Connection> = greeting.await;
            Ok(greeted.inspect_err(|error| tracing::info!(%error, "a handshake failed")).ok())
        }
    };
    let greeted = sockets.map_ok(greet).try_buffer_unordered(HANDSHAKES_AT_ONCE);
    greeted.try_filter_map(|connection| std::future::ready(Ok(connection)))
}

/// Keeps the silent connections of one address from taking the place of everybody's handshakes.
fn take_turn(handshakes: &Slots, socket: &TcpStream) -> io::Result<Slot> {
    handshakes.take(&socket.peer_addr()?.ip().to_string()).map_err(|refusal| io::Error::other(refusal.message()))
}

async fn greet(socket: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<Connection> {
    let address = socket.peer_addr()?;
    let Some(tls) = tls else {
        return Ok(Connection { socket: Either::Left(socket), peer: Peer { address, user: None } });
    };
    let socket = tls.accept(socket).await?;
    let user = socket.get_ref().1.peer_certificates().and_then(|chain| user_of(chain.first()?)).map(Arc::new);
    Ok(Connection { socket: Either::Right(Box::new(socket)), peer: Peer { address, user } })
}

impl Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
