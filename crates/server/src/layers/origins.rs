//! Keeps web pages out, but for those of the allowed origins, and gives those the headers that browsers ask for.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{self, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderName, HeaderValue, Method, StatusCode, Version};

const GRANTS: [(HeaderName, &str); 5] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, "POST"),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "authorization, content-type, grpc-timeout, traceparent, x-grpc-web, x-user-agent",
    ),
    (header::ACCESS_CONTROL_EXPOSE_HEADERS, "grpc-status, grpc-message, grpc-status-details-bin"),
    (header::ACCESS_CONTROL_MAX_AGE, "600"),
    (header::VARY, "origin"),
];

/// An origin, as a browser writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin(String);

pub(crate) struct Browsers {
    pub origins: Vec<Origin>,
    /// Whether being on this machine is all that a caller needs.
    pub trusts_loopback: bool,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
        let is_host = |host: &str| host.parse::<Authority>().is_ok() && !host.contains(['*', '@']);
        let usual_port = match text.split_once("://") {
            Some(("http", host)) if is_host(host) => ":80",
            Some(("https", host)) if is_host(host) => ":443",
            _ => return Err("write one origin, such as https://ui.example, without a path or a wildcard"),
        };
        Ok(Self(text.strip_suffix(usual_port).unwrap_or(&text).into()))
    }
}

pub(super) async fn screen(State(browsers): State<Arc<Browsers>>, request: Request, next: Next) -> Response {
    if browsers.trusts_loopback && may_be_rebound(&request) {
        return (StatusCode::FORBIDDEN, "call this service as localhost, or by its address\n").into_response();
    }
    let Some(origin) = request.headers().get(ORIGIN).cloned() else { return next.run(request).await };
    if !browsers.origins.iter().any(|allowed| origin == allowed.0) {
        return (StatusCode::FORBIDDEN, "this origin is not allowed; see --allow-origin\n").into_response();
    }
    let is_preflight = request.method() == Method::OPTIONS;
    let mut response = if is_preflight { StatusCode::NO_CONTENT.into_response() } else { next.run(request).await };
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.headers_mut().extend(GRANTS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// A page can point its own name at loopback, and then is of the service's origin. Browsers use HTTP/2 only with TLS,
/// where that name would not fit the certificate.
fn may_be_rebound(request: &Request) -> bool {
    let host = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    request.version() != Version::HTTP_2 && !host.is_some_and(|host| ferry_api::is_loopback(host.host()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_read_as_a_browser_would_send_it() {
        for typed in ["https://ui.example", "HTTPS://UI.example/", " https://ui.example:443"] {
            assert_eq!(typed.parse(), Ok(Origin("https://ui.example".into())), "{typed}");
        }
        assert_eq!("http://localhost:8080".parse(), Ok(Origin("http://localhost:8080".into())));
        for typed in ["*", "null", "ui.example", "https://*.example", "https://ui.example/app", "https://", "file://a"]
        {
            assert!(typed.parse::<Origin>().is_err(), "{typed}");
        }
    }
}
