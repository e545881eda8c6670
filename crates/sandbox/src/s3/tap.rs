//! A TCP relay in front of the S3 server, which breaks uploads.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::S3Server;
use crate::{PlaneError, background};

/// A relay on loopback that lets only so many bytes of uploads through. It stops when dropped.
///
/// The upload that reaches the limit hangs there until [`cut`](Self::cut). From then on it, and each later one, loses
/// its connection. Requests that upload nothing always pass.
#[derive(Debug)]
pub struct Tap {
    pub(super) port: u16,
    state: Arc<State>,
    _server: JoinSet<()>,
}

#[derive(Debug)]
struct State {
    bytes_left: AtomicUsize,
    stalled: watch::Sender<bool>,
    cut: watch::Sender<bool>,
}

impl Tap {
    /// Starts a relay that passes `upload_bytes` of all `PUT` requests together, headers included.
    pub async fn start(server: &S3Server, upload_bytes: usize) -> Result<Self, PlaneError> {
        let failed = || PlaneError::io("open the tap's port");
        let listener = background::run(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await.map_err(failed())?;
        let port = listener.local_addr().map_err(failed())?.port();
        let (stalled, cut) = Default::default();
        let state = Arc::new(State { bytes_left: upload_bytes.into(), stalled, cut });
        let (shared, upstream) = (state.clone(), server.s3_port);
        let server = background::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, upstream, shared.clone()));
            }
        });
        Ok(Self { port, state, _server: server })
    }

    /// Waits until an upload hangs at the limit. It panics after two minutes, so that a broken test ends.
    pub async fn stalled(&self) {
        let stall = tokio::time::timeout(Duration::from_secs(120), raised(&self.state.stalled));
        stall.await.expect("no upload reached the tap's limit");
    }

    /// Breaks the upload that hangs, and all later ones.
    pub fn cut(&self) {
        self.state.cut.send_replace(true);
    }
}

async fn raised(flag: &watch::Sender<bool>) {
    flag.subscribe().wait_for(|raised| *raised).await.map(drop).expect("the sender is at hand");
}

async fn relay(mut client: TcpStream, upstream: u16, state: Arc<State>) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, upstream)).await?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let requests = async {
        let (mut buffer, mut uploading) = (vec![0; 64 << 10], false);
        while let length @ 1.. = from_client.read(&mut buffer).await? {
            // A client waits for each answer, so a request starts at the start of a read.
            let starts = |method: &&str| buffer[..length].starts_with(format!("{method} /").as_bytes());
            uploading =
                ["PUT", "GET", "HEAD", "POST", "DELETE"].into_iter().find(starts).map_or(uploading, |it| it == "PUT");
            let spend = |left: usize| Some(left.saturating_sub(length));
            let left = uploading.then(|| state.bytes_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, spend).ok());
            let passing = left.flatten().map_or(length, |left| left.min(length));
            to_server.write_all(&buffer[..passing]).await?;
            if passing < length {
                state.stalled.send_replace(true);
                raised(&state.cut).await;
                break;
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = requests => ended,
        ended = tokio::io::copy(&mut from_server, &mut to_client) => ended.map(drop),
    }
}
