//! Builds the HTTP client for one set of credentials.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::USER_AGENT;
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use serde::Deserialize;
use tower::{BoxError, ServiceBuilder};

use super::context::{Context, Material};
use super::proxy::{Proxy, Route};
use super::tls;
use crate::client_error::ClientError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn client(context: &Context, route: &Route, material: Material) -> Result<kube::Client, String> {
    let (context, route) = (context.clone(), route.clone());
    // Reading the system's authorities blocks, and so does the command of `auth-provider: gcp`.
    let built = tokio::task::spawn_blocking(move || build(&context, &route, &material));
    built.await.map_err(|_| "its login was interrupted")?
}

fn build(context: &Context, route: &Route, material: &Material) -> Result<kube::Client, String> {
    let name = context.text("tls-server-name").map(|name| ServerName::try_from(name.to_owned())).transpose();
    let secured = Secured {
        tls: tls::client_config(material, context.is_on("insecure-skip-tls-verify"))?,
        name: name.map_err(|_| "its tls-server-name is no host name")?,
    };
    let mut config = kube::Config::new(route.server.clone());
    config.auth_info = user(context, material)?;
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("ferry/", env!("CARGO_PKG_VERSION")))));

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let client = match route.proxy.clone() {
        None => over(secured.within_time(tcp), &config),
        Some(Proxy { url, user_and_password }) if matches!(url.scheme_str(), Some("http" | "https")) => {
            // Go too checks a proxy's certificate as it does the server's.
            let mut tunnel = Tunnel::new(url, secured.around(tcp));
            if let Some((user, password)) = user_and_password {
                let header = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
                tunnel = tunnel.with_auth(header.try_into().expect("base64 is printable"));
            }
            over(secured.within_time(tunnel), &config)
        }
        Some(Proxy { url, user_and_password }) => {
            let mut socks = SocksV5::new(url, tcp);
            if let Some((user, password)) = user_and_password {
                socks = socks.with_auth(user, password);
            }
            over(secured.within_time(socks), &config)
        }
    };
    client.map_err(|error| ClientError::of(&error).cause().into())
}

/// What is left for kube to send: the token, a password, and whom to impersonate.
fn user(context: &Context, material: &Material) -> Result<AuthInfo, String> {
    if material.token.as_ref().is_some_and(|token| HeaderValue::try_from(token).is_err()) {
        return Err("its token holds a line break or another control character".into());
    }
    let user = AuthInfo::deserialize(&context.user).map_err(|_| "its user is malformed")?;
    Ok(AuthInfo {
        token: material.token.clone().map(Into::into),
        token_file: None,
        exec: None,
        auth_provider: user.auth_provider.clone().filter(|provider| provider.name != "oidc"),
        ..user
    })
}

struct Secured {
    tls: ClientConfig,
    name: Option<ServerName<'static>>,
}

impl Secured {
    fn around<C>(&self, inner: C) -> HttpsConnector<C> {
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http();
        if let Some(name) = self.name.clone() {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        builder.enable_http1().wrap_connector(inner)
    }

    fn within_time<C>(&self, inner: C) -> TimeoutConnector<HttpsConnector<C>>
    where
        C: tower::Service<Uri, Error: Into<BoxError>, Future: Send + 'static> + Send,
        C::Response: hyper::rt::Read + hyper::rt::Write + hyper_util::client::legacy::connect::Connection,
        C::Response: Send + Unpin + 'static,
    {
        let mut connector = TimeoutConnector::new(self.around(inner));
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector
    }
}

fn over(connector: impl Connect + Clone + Send + Sync + 'static, config: &kube::Config) -> kube::Result<kube::Client> {
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(kube::Client::new(service, &config.default_namespace))
}
