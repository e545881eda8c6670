//! Tests of requests, against a scripted HTTP server on loopback.

mod absence;
mod credentials;
mod edits;
mod failures;
mod slow_links;
mod watches;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferry_graph::{Kind, Object};
use flate2::Compression;
use flate2::read::GzEncoder;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::{Cluster, Error, KubeconfigSource};

/// Long enough for several attempts.
const A_FEW_RETRIES: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Request {
    /// Such as `GET /api/v1/secrets HTTP/1.1`.
    line: String,
    /// Each on a line, with its name in lower case.
    headers: String,
    body: Value,
}

#[derive(Clone, Default)]
struct Reply {
    delay: Duration,
    code: u16,
    body: String,
    /// Before each tenth of the body.
    pause: Duration,
    is_compressed: bool,
    /// The body has no end, as a watch's.
    stays_open: bool,
}

impl Reply {
    fn new(code: u16, body: impl ToString) -> Self {
        Self { code, body: body.to_string(), ..Self::default() }
    }

    fn status(code: u16, message: &str) -> Self {
        Self::new(code, json!({"kind": "Status", "code": code, "message": message}))
    }
}

struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    _task: AbortOnDropHandle<()>,
}

impl Server {
    async fn always(reply: Reply) -> Self {
        Self::start(move |_| reply.clone()).await
    }

    async fn start(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let script = Arc::new(Mutex::new(script));
        let answer = move |request: Request| {
            log.lock().unwrap().push(request.clone());
            script.lock().unwrap()(&request)
        };
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve(stream, answer.clone()));
            }
        });
        Self { address, requests, _task: AbortOnDropHandle::new(task) }
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    async fn cluster(&self) -> Cluster {
        connect(&self.url(), json!({})).await.unwrap()
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

async fn serve(stream: TcpStream, answer: impl Fn(Request) -> Reply) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut line = String::new();
    if stream.read_line(&mut line).await? == 0 {
        return Ok(());
    }
    let mut body = Vec::new();
    let (mut headers, mut header) = (String::new(), String::new());
    while stream.read_line(&mut header).await? > "\r\n".len() {
        if let Some(length) = header.strip_prefix("content-length:") {
            body.resize(length.trim().parse().unwrap(), 0);
        }
        headers += &std::mem::take(&mut header);
    }
    stream.read_exact(&mut body).await?;
    let reply = answer(Request { line, headers, body: serde_json::from_slice(&body).unwrap_or_default() });
    tokio::time::sleep(reply.delay).await;
    let mut body = reply.body.into_bytes();
    let encoding = if reply.is_compressed { "gzip" } else { "identity" };
    if reply.is_compressed {
        let plain = std::mem::take(&mut body);
        std::io::copy(&mut GzEncoder::new(&plain[..], Compression::fast()), &mut body)?;
    }
    let head = format!("HTTP/1.1 {} \r\nconnection: close\r\ncontent-encoding: {encoding}\r\n\r\n", reply.code);
    stream.write_all(head.as_bytes()).await?;
    for part in body.chunks(body.len() / 10 + 1) {
        tokio::time::sleep(reply.pause).await;
        stream.write_all(part).await?;
    }
    if reply.stays_open {
        std::future::pending::<()>().await;
    }
    Ok(())
}

async fn connect(url: &str, user: Value) -> Result<Cluster, Error> {
    let kubeconfig = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": url, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "a", "user": user}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kubeconfig.to_string()).unwrap();
    KubeconfigSource { path: Some(file.path().into()), context: None }.connect("source").await
}

/// The ConfigMap `fleet/a`.
fn object() -> Object {
    let metadata = json!({"namespace": "fleet", "name": "a", "uid": "u", "resourceVersion": "1"});
    Object::from_value(Kind::config_map(), &json!({"metadata": metadata})).unwrap()
}
