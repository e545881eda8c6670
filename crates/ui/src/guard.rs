//! Keeps out every page but Ferry's own, and confines that one.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::Shared;

/// With Trusted Types and no policy, the browser itself refuses to turn a string into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

/// The secret of one run. It is not a cookie, since a browser sends those to every port of a host.
pub(crate) struct Token(String);

impl Token {
    pub fn new() -> Self {
        Self(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Digests are compared, so that the time taken says nothing about the token.
    fn is(&self, offered: &[u8]) -> bool {
        Sha256::digest(offered) == Sha256::digest(&self.0)
    }
}

pub(crate) async fn require_token(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    if !offered.is_some_and(|offered| shared.token.is(offered)) {
        return (StatusCode::UNAUTHORIZED, "open the link that ferry printed").into_response();
    }
    shared.visited.notify_one();
    next.run(request).await
}

pub(crate) async fn require_own_origin(request: Request, next: Next) -> Response {
    if !is_own_origin(request.headers()) {
        return (StatusCode::FORBIDDEN, "only Ferry's own page, at a loopback address, may ask this").into_response();
    }
    next.run(request).await
}

pub(crate) async fn confine(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A name that was rebound to loopback still shows in `Host`. The port is free, for tunnels.
fn is_own_origin(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok()) else {
        return false;
    };
    let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
    let is_loopback = host.host() == "localhost" || address.is_ok_and(|address| address.is_loopback());
    is_loopback && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}
