//! A stand-in for a company's proxy. It speaks HTTP CONNECT and SOCKS 5, and leads every tunnel to one server.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub struct Proxy {
    pub address: String,
    credentials: Arc<Mutex<Option<String>>>,
    _server: JoinSet<()>,
}

impl Proxy {
    pub async fn start(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (credentials, mut tasks) = (Arc::<Mutex<_>>::default(), JoinSet::new());
        let (seen, server) = (credentials.clone(), server.to_owned());
        tasks.spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                tunnels.spawn(tunnel(BufReader::new(client), server.clone(), seen.clone()));
            }
        });
        Self { address, credentials, _server: tasks }
    }

    /// The credentials of its last user, as they were sent. `None` if nobody has used it since the last call.
    pub fn take_use(&self) -> Option<String> {
        self.credentials.lock().unwrap().take()
    }
}

async fn tunnel(mut client: BufReader<TcpStream>, server: String, seen: Arc<Mutex<Option<String>>>) -> io::Result<()> {
    let is_socks = client.fill_buf().await?.first() == Some(&5);
    let credentials = if is_socks { greet_socks(&mut client).await? } else { greet_http(&mut client).await? };
    *seen.lock().unwrap() = Some(credentials);
    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await.map(drop)
}

async fn greet_http(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let (mut credentials, mut line) = (String::new(), String::new());
    while client.read_line(&mut line).await? > "\r\n".len() {
        if let Some((_, encoded)) = line.split_once(": Basic ") {
            credentials = encoded.trim().into();
        }
        line.clear();
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    Ok(credentials)
}

/// It asks for a password, and expects a host's name.
async fn greet_socks(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    client.read_u8().await?;
    counted(client).await?;
    client.write_all(&[5, 2]).await?;
    client.read_u8().await?;
    let credentials = format!("{}:{}", counted(client).await?, counted(client).await?);
    client.write_all(&[1, 0]).await?;
    client.read_u32().await?;
    counted(client).await?;
    client.read_u16().await?;
    client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).await?;
    Ok(credentials)
}

async fn counted(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
