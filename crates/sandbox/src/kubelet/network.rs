//! A Pod's network: a namespace that has only loopback, and connections that are forwarded in and out of it.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::io::{AsyncReadExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::process::Command;
use tokio::task::JoinSet;

use crate::background;

const BACKLOG: u32 = 128;

pub(super) struct Network {
    namespace: File,
}

impl Network {
    pub(super) async fn create() -> io::Result<Self> {
        // The shell holds the new namespace only until the open file does.
        let mut shell = Command::new("unshare")
            .args(["--net", "sh", "-c", "ip link set lo up && echo && read -r _"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut output = shell.stdout.take().expect("its output is piped");
        output.read_u8().await.map_err(|_| io::Error::other("`unshare --net` or `ip link set lo up` failed"))?;
        let pid = shell.id().expect("nobody has waited for it");
        Ok(Self { namespace: File::open(format!("/proc/{pid}/ns/net"))? })
    }

    /// Runs `work` on a thread inside the namespace. Sockets and processes that it makes stay there.
    pub(super) fn enter<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        let inside = || {
            move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            work()
        };
        thread::scope(|scope| scope.spawn(inside).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Connects to a port of the Pod.
    pub(super) async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let socket = self.enter(TcpSocket::new_v4)?;
        socket.connect((Ipv4Addr::LOCALHOST, port).into()).await
    }

    /// Lets `port` in the Pod lead to an address of the host, until the result is dropped.
    pub(super) fn route(&self, port: u16, destination: SocketAddr) -> io::Result<JoinSet<()>> {
        let socket = self.enter(TcpSocket::new_v4)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        Ok(forward(socket.listen(BACKLOG)?, move || TcpStream::connect(destination)))
    }
}

/// Joins each connection that `listener` accepts to one from `connect`, until the result is dropped.
pub(super) fn forward<F>(listener: TcpListener, connect: impl Fn() -> F + Send + 'static) -> JoinSet<()>
where
    F: Future<Output = io::Result<TcpStream>> + Send + 'static,
{
    background::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((incoming, _)) = listener.accept().await {
            // A failure closes the connection, which is how its two ends learn of it.
            connections.spawn(join(incoming, connect()));
            while connections.try_join_next().is_some() {}
        }
    })
}

async fn join(mut incoming: TcpStream, outgoing: impl Future<Output = io::Result<TcpStream>>) -> io::Result<()> {
    let mut outgoing = outgoing.await?;
    incoming.set_nodelay(true)?;
    outgoing.set_nodelay(true)?;
    copy_bidirectional(&mut incoming, &mut outgoing).await.map(drop)
}
