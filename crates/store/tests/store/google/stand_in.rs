//! A loopback stand-in for Google: an identity provider, the two token services, and the door of the store.
//!
//! It stores nothing. A request with the right token is passed on to an S3 server, since Google's XML API follows S3's.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub const AUDIENCE: &str = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/k";
pub const SUBJECT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
/// It has the characters that a form must escape.
pub const SUBJECT: &str = "a+subject&token=";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

#[derive(Default)]
pub struct State {
    /// How long the tokens last, in seconds.
    pub lifetime: i64,
    /// How many of the next exchanges fail.
    pub outages: usize,
    pub exchanges: usize,
    /// The token that opens the store: `federated` or `impersonated`.
    pub admits: &'static str,
}

pub struct StandIn {
    pub address: String,
    pub state: Arc<Mutex<State>>,
    _server: JoinSet<()>,
}

impl StandIn {
    pub async fn start(store: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { lifetime: 3600, admits: "federated", ..State::default() }));
        let (shared, mut server) = (state.clone(), JoinSet::new());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                let (state, http, store) = (shared.clone(), http.clone(), store.clone());
                let serve = move |request| answer(request, state.clone(), http.clone(), store.clone());
                let builder = hyper::server::conn::http1::Builder::new();
                connections.spawn(builder.serve_connection(TokioIo::new(socket), hyper::service::service_fn(serve)));
            }
        });
        Self { address, state, _server: server }
    }
}

async fn answer(
    request: Request<Incoming>,
    state: Arc<Mutex<State>>,
    http: reqwest::Client,
    store: String,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    let own = own_answer(&head, &body, &mut state.lock().unwrap());
    if let Some((status, body)) = own {
        return Ok(Response::builder().status(status).body(body.to_string().into()).unwrap());
    }
    head.headers.remove(AUTHORIZATION);
    head.headers.remove(HOST);
    let passed = http.request(head.method, format!("{store}{}", head.uri)).headers(head.headers).body(body);
    let (head, body) = Response::from(passed.send().await.unwrap()).into_parts();
    Ok(Response::from_parts(head, body.collect().await.unwrap().to_bytes().into()))
}

/// `None` for a request that may go on to the store.
fn own_answer(head: &http::request::Parts, body: &[u8], state: &mut State) -> Option<(u16, Value)> {
    let has = |name: &str, value: &str| head.headers.get(name).is_some_and(|it| it == value);
    let denied = (403, json!({"error": {"message": "Permission denied"}}));
    Some(match head.uri.path() {
        "/identity" if has("metadata", "True") => (200, json!({"id_token": SUBJECT})),
        "/token" if state.outages > 0 => {
            state.outages -= 1;
            (503, Value::Null)
        }
        "/token" if has("content-type", "application/x-www-form-urlencoded") && is_good_exchange(body) => {
            state.exchanges += 1;
            (200, json!({"access_token": "federated", "token_type": "Bearer", "expires_in": state.lifetime}))
        }
        "/token" => {
            let request = String::from_utf8_lossy(body);
            (400, json!({"error": "invalid_grant", "error_description": "The token is stale", "request": request}))
        }
        "/impersonate" if has("authorization", "Bearer federated") => {
            assert_eq!(serde_json::from_slice::<Value>(body).unwrap()["scope"], json!([SCOPE]));
            let expiry = Timestamp::now() + SignedDuration::from_secs(state.lifetime);
            (200, json!({"accessToken": "impersonated", "expireTime": expiry}))
        }
        "/identity" | "/impersonate" | "/forbidden" => denied,
        _ if has("authorization", &format!("Bearer {}", state.admits)) => return None,
        _ => denied,
    })
}

fn is_good_exchange(form: &[u8]) -> bool {
    let decode = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8().unwrap().into_owned();
    let pairs = str::from_utf8(form).unwrap().split('&').filter_map(|pair| pair.split_once('='));
    json!(BTreeMap::from_iter(pairs.map(|(name, value)| (name, decode(value)))))
        == json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "audience": AUDIENCE, "scope": SCOPE, "subject_token_type": SUBJECT_TYPE, "subject_token": SUBJECT,
        })
}
