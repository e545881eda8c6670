//! A plain-HTTP relay in front of an API server, which injects faults.

use std::collections::HashMap;
use std::error::Error;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, select as select_first};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reqwest::Body;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::plane::Kubeconfigs;
use crate::{Client, ControlPlane, PlaneError, background};

/// The user agent goes along because the server derives the default field manager from it.
const REQUEST_HEADERS: [HeaderName; 4] =
    [header::AUTHORIZATION, header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT];
const RESPONSE_HEADERS: [HeaderName; 3] = [header::CONTENT_TYPE, header::WARNING, header::RETRY_AFTER];

/// A request that has reached the relay and not yet the API server.
#[derive(Clone)]
pub struct RelayedRequest {
    /// The HTTP method.
    pub method: Method,
    /// The path, without the query.
    pub path: String,
    /// The query without its `?`, or the empty string.
    pub query: String,
    /// The body, or `Null` if there is none or it is not JSON.
    pub body: Value,
}

impl std::fmt::Debug for RelayedRequest {
    // The body may be a Secret.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}?{}", self.method, self.path, self.query)
    }
}

impl RelayedRequest {
    /// Whether the request can change what is stored. Dry runs and access reviews cannot.
    pub fn is_write(&self) -> bool {
        let mutating = [Method::POST, Method::PUT, Method::PATCH, Method::DELETE].contains(&self.method);
        // A DELETE may carry its options in the body.
        let dry_run = self.query.split('&').any(|pair| pair == "dryRun=All")
            || (self.method == Method::DELETE && self.body["dryRun"][0] == "All");
        let review = ["/apis/authorization.k8s.io/", "/apis/authentication.k8s.io/"]
            .iter()
            .any(|group| self.path.starts_with(group));
        mutating && !dry_run && !review
    }

    /// Whether the request opens a watch.
    pub fn is_watch(&self) -> bool {
        self.query.split('&').any(|pair| pair == "watch=true")
    }

    /// The value of a query parameter, still percent-encoded, or the empty string.
    pub fn parameter(&self, name: &str) -> &str {
        let mut pairs = self.query.split('&').filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// The oldest version that a read accepts from a cache. A read that must be exact has none.
    fn oldest_version(&self) -> Option<u64> {
        if self.parameter("resourceVersionMatch") == "Exact" {
            return None;
        }
        self.parameter("resourceVersion").parse().ok()
    }
}

/// What the relay does to a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Forwards it and passes the answer back.
    None,
    /// Drops the connection without forwarding it.
    Reset,
    /// Forwards it, then drops the connection in place of the answer.
    LoseReply,
    /// Plays an API server whose cache has stopped. A get or a list that allows the cache receives the first answer
    /// that the same read had under this fault, unless it asks for a newer version. All else is forwarded.
    Stale,
    /// Answers with a Kubernetes `Status` without forwarding it.
    Reply {
        /// The HTTP status code.
        status: u16,
        /// The status's message.
        message: String,
    },
}

/// A relay on loopback, which stops when dropped.
///
/// Its kubeconfigs suit kube-rs but not kubectl, which sends no token over plain HTTP.
#[derive(Debug)]
pub struct Relay {
    url: String,
    kubeconfigs: Kubeconfigs,
    counts: Arc<Counts>,
    cuts: watch::Sender<()>,
    _server: JoinSet<()>,
}

#[derive(Debug, Default)]
struct Counts {
    requests: AtomicUsize,
    writes: AtomicUsize,
}

impl Relay {
    /// Starts a relay that asks `hook` about each request.
    ///
    /// Hooks run concurrently on the sandbox's own runtime. One may wait as long as it likes but
    /// must not block its thread, and it is cancelled if the caller hangs up.
    pub async fn start<H, F>(plane: &ControlPlane, hook: H) -> Result<Self, PlaneError>
    where
        H: Fn(RelayedRequest) -> F + Send + Sync + 'static,
        F: Future<Output = Fault> + Send + 'static,
    {
        let failed = || PlaneError::io("open the relay's port");
        let listener = background::run(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await.map_err(failed())?;
        let address = listener.local_addr().map_err(failed())?;
        let url = format!("http://{address}");
        let kubeconfigs = plane.credentials.write_kubeconfigs(&format!("relay-{}-", address.port()), &url)?;
        let counts = Arc::<Counts>::default();
        let forwarder = Arc::new(Forwarder {
            upstream: plane.client().clone(),
            hook: Box::new(move |request| hook(request).boxed()),
            counts: Arc::clone(&counts),
            first_answers: Mutex::default(),
        });
        let cuts = watch::Sender::new(());
        let server = background::spawn(forwarder.serve(listener, cuts.clone()));
        Ok(Self { url, kubeconfigs, counts, cuts, _server: server })
    }

    /// Drops the connections that are open now, and so breaks their watches.
    pub fn cut(&self) {
        self.cuts.send_replace(());
    }

    /// The relay's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The administrator's kubeconfig through this relay.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfigs.admin
    }

    /// The tenant's kubeconfig through this relay.
    pub fn tenant_kubeconfig(&self) -> &Path {
        &self.kubeconfigs.tenant
    }

    /// How many requests have arrived, whatever became of them.
    pub fn requests(&self) -> usize {
        self.counts.requests.load(Ordering::SeqCst)
    }

    /// How many of those were [writes](RelayedRequest::is_write).
    pub fn writes(&self) -> usize {
        self.counts.writes.load(Ordering::SeqCst)
    }
}

struct Forwarder {
    upstream: Client,
    hook: Box<dyn Fn(RelayedRequest) -> BoxFuture<'static, Fault> + Send + Sync>,
    counts: Arc<Counts>,
    first_answers: Mutex<HashMap<Read, FirstAnswer>>,
}

/// What two requests must share for the answer to one to fit the other.
#[derive(PartialEq, Eq, Hash)]
struct Read {
    path: String,
    labels: String,
    fields: String,
    accept: Option<HeaderValue>,
}

#[derive(Clone)]
struct FirstAnswer {
    version: u64,
    response: Response<Bytes>,
}

/// hyper closes the connection, without an answer, on any error.
type Answer = Result<Response<Body>, Box<dyn Error + Send + Sync>>;

impl Forwarder {
    async fn serve(self: Arc<Self>, listener: TcpListener, cuts: watch::Sender<()>) {
        let mut connections = JoinSet::new();
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Most likely out of file descriptors; do not spin.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let _ = socket.set_nodelay(true);
            let forwarder = Arc::clone(&self);
            let service = service_fn(move |request| Arc::clone(&forwarder).answer(request).boxed());
            let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service).boxed();
            let mut cut = cuts.subscribe();
            connections.spawn(select_first(async move { cut.changed().await }.boxed(), connection).map(drop));
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let relayed = RelayedRequest {
            method: head.method.clone(),
            path: head.uri.path().to_owned(),
            query: head.uri.query().unwrap_or_default().to_owned(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
        };
        self.counts.requests.fetch_add(1, Ordering::SeqCst);
        self.counts.writes.fetch_add(relayed.is_write().into(), Ordering::SeqCst);
        let is_watch = relayed.is_watch();
        match (self.hook)(relayed.clone()).await {
            Fault::None => self.forward(head, body, is_watch).await,
            Fault::Reset => Err("injected reset".into()),
            Fault::LoseReply => self.forward(head, body, is_watch).await.and(Err("injected loss".into())),
            Fault::Stale if relayed.method == Method::GET && !is_watch => self.read_stale(head, &relayed).await,
            Fault::Stale => self.forward(head, body, is_watch).await,
            Fault::Reply { status, message } => refusal(status, &message),
        }
    }

    async fn read_stale(&self, head: http::request::Parts, request: &RelayedRequest) -> Answer {
        let read = Read {
            path: request.path.clone(),
            labels: request.parameter("labelSelector").to_owned(),
            fields: request.parameter("fieldSelector").to_owned(),
            accept: head.headers.get(header::ACCEPT).cloned(),
        };
        let first_answers = || self.first_answers.lock().unwrap_or_else(PoisonError::into_inner);
        let first = first_answers().get(&read).cloned();
        if let Some(first) = first
            && request.oldest_version().is_some_and(|oldest| oldest <= first.version)
        {
            return Ok(first.response.map(Body::from));
        }

        let (head, body) = self.forward(head, Bytes::new(), false).await?.into_parts();
        let response = Response::from_parts(head, body.collect().await?.to_bytes());
        let content: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let field = |name| content["metadata"][name].as_str().unwrap_or_default();
        let is_one_page_of_many = !field("continue").is_empty() || !request.parameter("continue").is_empty();
        if !is_one_page_of_many && let Ok(version) = field("resourceVersion").parse() {
            first_answers().entry(read).or_insert_with(|| FirstAnswer { version, response: response.clone() });
        }
        Ok(response.map(Body::from))
    }

    async fn forward(&self, head: http::request::Parts, body: Bytes, is_watch: bool) -> Answer {
        let target = head.uri.path_and_query().map(|target| target.as_str());
        let target = target.filter(|target| target.starts_with('/')).ok_or("no path")?;
        let client = if is_watch { &self.upstream.watches } else { &self.upstream.http };
        let request = client.request(head.method, format!("{}{target}", self.upstream.server));
        let reply = request.headers(select(&head.headers, &REQUEST_HEADERS)).body(body).send().await?;
        let (status, headers) = (reply.status(), select(reply.headers(), &RESPONSE_HEADERS));
        let mut response = Response::new(if is_watch { reply.into() } else { Body::from(reply.bytes().await?) });
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

fn select(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(name));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn refusal(code: u16, message: &str) -> Answer {
    let status = StatusCode::from_u16(code)?;
    let reason = match code {
        410 => "Expired".to_owned(),
        422 => "Invalid".to_owned(),
        500 => "InternalError".to_owned(),
        504 => "Timeout".to_owned(),
        _ => status.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let body = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": message,
    });
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, "application/json");
    Ok(response.body(Body::from(body.to_string()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dry_runs_and_reviews_are_not_writes() {
        let is_write = |method, path: &str, query: &str, body| {
            RelayedRequest { method, path: path.into(), query: query.into(), body }.is_write()
        };
        let secrets = "/api/v1/namespaces/a/secrets";
        let reviews = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        assert!(is_write(Method::POST, secrets, "fieldManager=x", Value::Null));
        assert!(!is_write(Method::GET, secrets, "", Value::Null));
        assert!(!is_write(Method::POST, secrets, "a=b&dryRun=All", Value::Null));
        assert!(!is_write(Method::DELETE, secrets, "", json!({"dryRun": ["All"]})));
        assert!(!is_write(Method::POST, reviews, "", Value::Null));
    }
}
