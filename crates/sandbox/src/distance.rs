//! A TCP relay that puts an API server far away, and leaves TLS alone.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::plane::Kubeconfigs;
use crate::{Client, ControlPlane, PlaneError, background};

const READ_BYTES: usize = 64 << 10;

/// A link with a round trip of its own and no limit on bandwidth. It stops when dropped.
#[derive(Debug)]
pub struct Distance {
    url: String,
    kubeconfigs: Kubeconfigs,
    _server: JoinSet<()>,
}

impl Distance {
    /// With a round trip of zero, it leads straight to the server.
    pub async fn start(plane: &ControlPlane, round_trip: Duration) -> Result<Self, PlaneError> {
        let failed = || PlaneError::io("open the relay's port");
        let listener = background::run(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await.map_err(failed())?;
        let near = listener.local_addr().map_err(failed())?;
        let url = format!("https://{}", if round_trip.is_zero() { plane.address() } else { near });
        let kubeconfigs = plane.credentials.write_kubeconfigs(&format!("far-{}-", near.port()), &url)?;
        Ok(Self { url, kubeconfigs, _server: background::spawn(serve(listener, plane.address(), round_trip)) })
    }

    /// The administrator's kubeconfig over this link.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfigs.admin
    }

    /// The administrator's client over this link, with no connection open yet.
    pub fn client(&self, plane: &ControlPlane) -> Result<Client, PlaneError> {
        let credentials = &plane.credentials;
        Client::new(self.url.clone(), &credentials.authority_pem, credentials.admin_token.clone())
            .map_err(PlaneError::Client)
    }
}

async fn serve(listener: TcpListener, server: SocketAddr, round_trip: Duration) {
    let mut connections = JoinSet::new();
    while let Ok((near, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(relay(near, server, round_trip));
    }
}

async fn relay(near: TcpStream, server: SocketAddr, round_trip: Duration) -> io::Result<((), ())> {
    // TCP's own handshake.
    sleep(round_trip).await;
    let far = TcpStream::connect(server).await?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    let ((from_near, to_near), (from_far, to_far)) = (near.into_split(), far.into_split());
    tokio::try_join!(carry(from_near, to_far, round_trip / 2), carry(from_far, to_near, round_trip / 2))
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration) -> io::Result<()> {
    let (sender, mut under_way) = mpsc::unbounded_channel();
    let reading = async move {
        let mut buffer = vec![0; READ_BYTES];
        while let length @ 1.. = from.read(&mut buffer).await? {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
        Ok(())
    };
    let writing = async {
        while let Some((due, bytes)) = under_way.recv().await {
            sleep_until(due).await;
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(reading, writing).map(drop)
}
