//! The way to a service: a channel, and the credentials to use on it.

mod dialer;
mod replicas;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response};
use tonic::Code;
use tonic::body::Body;
use tonic::transport::Channel;
use tower::{BoxError, Service, ServiceExt};

use self::dialer::Dialer;
use self::replicas::Replicas;
use crate::tls::{BadFile, CredentialFile};
use crate::{deadline, status};

/// The files by which a client knows a service, and is known to it.
///
/// The token is read for every call and the others for every connection, so all of them may rotate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    /// The authorities that sign the service's certificate. Without it, the system's are trusted.
    pub ca_file: Option<PathBuf>,
    /// The client's certificate.
    pub cert_file: Option<PathBuf>,
    /// That certificate's key.
    pub key_file: Option<PathBuf>,
    /// A bearer token.
    pub token_file: Option<PathBuf>,
}

/// Why a link cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// The address is not one.
    #[error("it is not a URL such as https://host:7403")]
    Url,
    /// Whoever reads a token on the way can use it.
    #[error("a token is never sent unencrypted beyond loopback; use https://")]
    TokenInTheClear,
    /// Certificates were given for a connection that would not use them.
    #[error("certificates need an https:// URL")]
    NoTls,
    /// Only one of the two was given.
    #[error("a client certificate and its key go together")]
    HalfAnIdentity,
    /// A file is missing or broken.
    #[error(transparent)]
    File(#[from] BadFile),
    /// The machine has no authorities to trust.
    #[error("cannot load the system's certificate authorities: {0}; name a file of them")]
    NoAuthorities(rustls::Error),
}

/// A channel to a service that sends the caller's token and deadline with every call.
#[derive(Clone, Debug)]
pub struct Link {
    route: Route,
    token_file: Option<Arc<Path>>,
}

#[derive(Clone, Debug)]
enum Route {
    One(Channel),
    Replicas(Arc<Replicas>),
}

/// A link without credentials.
pub fn channel(url: &str) -> Result<Link, LinkError> {
    Link::open(url, &Credentials::default())
}

/// A channel to a server that is not Ferry's, with certificates but no token, and a time limit for each call.
pub fn foreign_channel(url: &str, credentials: &Credentials, timeout: Duration) -> Result<Channel, LinkError> {
    let dialer = Dialer::new(url, credentials, Arc::new(|host, port| Box::pin(look_up(host, port))))?;
    Ok(dialer.with_timeout(timeout).channel(None))
}

/// Whether the host of a URL is this machine, whatever DNS says.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || unbracketed(host).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

impl Link {
    /// Checks the credentials. The link connects on first use, and notices a peer that has gone silent.
    pub fn open(url: &str, credentials: &Credentials) -> Result<Self, LinkError> {
        let dialer = Dialer::new(url, credentials, Arc::new(|host, port| Box::pin(look_up(host, port))))?;
        Self::new(Route::One(dialer.channel(None)), credentials)
    }

    /// The same for a service that holds no state: the calls take turns among all the addresses of the URL's host,
    /// which is looked up again every few seconds.
    pub fn to_replicas(url: &str, credentials: &Credentials) -> Result<Self, LinkError> {
        Self::to_replicas_found_by(url, credentials, look_up)
    }

    /// The same, with something in place of DNS.
    pub fn to_replicas_found_by<F: Future<Output = io::Result<Vec<SocketAddr>>> + Send + 'static>(
        url: &str,
        credentials: &Credentials,
        look_up: impl Fn(String, u16) -> F + Send + Sync + 'static,
    ) -> Result<Self, LinkError> {
        let dialer = Dialer::new(url, credentials, Arc::new(move |host, port| Box::pin(look_up(host, port))))?;
        Self::new(Route::Replicas(Arc::new(Replicas::new(dialer))), credentials)
    }

    fn new(route: Route, Credentials { token_file, .. }: &Credentials) -> Result<Self, LinkError> {
        token_file.as_deref().map(bearer).transpose()?;
        Ok(Self { route, token_file: token_file.as_deref().map(Arc::from) })
    }
}

impl From<Channel> for Link {
    fn from(channel: Channel) -> Self {
        Self { route: Route::One(channel), token_file: None }
    }
}

impl Service<Request<Body>> for Link {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        match &mut self.route {
            Route::One(channel) => channel.poll_ready(context).map_err(Into::into),
            Route::Replicas(_) => Poll::Ready(Ok(())),
        }
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        match self.token_file.as_deref().map(bearer) {
            Some(Ok(token)) => drop(request.headers_mut().insert(AUTHORIZATION, token)),
            // A file that is being written anew is soon whole again, so this is worth another try.
            Some(Err(cause)) => {
                let status = status::error(
                    Code::Unavailable,
                    ferry_graph::Code::TokenUnreadable.as_str(),
                    cause.to_string(),
                    &[],
                );
                return Box::pin(std::future::ready(Err(status.into())));
            }
            None => {}
        }
        deadline::pass_on(request.headers_mut());
        match &mut self.route {
            Route::One(channel) => {
                let response = channel.call(request);
                Box::pin(async { Ok(response.await?) })
            }
            Route::Replicas(replicas) => {
                let replicas = replicas.clone();
                Box::pin(async move { Ok(replicas.next().await.oneshot(request).await?) })
            }
        }
    }
}

async fn look_up(host: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((host, port)).await?.collect())
}

fn bearer(path: &Path) -> Result<HeaderValue, BadFile> {
    let header = format!("Bearer {}", CredentialFile::read(path)?.token()?);
    let mut value = HeaderValue::try_from(header).expect("a token is printable");
    value.set_sensitive(true);
    Ok(value)
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opening a link connects to nothing.
    #[tokio::test]
    async fn a_token_goes_unencrypted_to_loopback_alone() {
        let credentials = Credentials { token_file: Some("absent".into()), ..Credentials::default() };
        let open = |host| Link::open(&format!("http://{host}:7403"), &credentials).unwrap_err();
        for host in ["mover.example", "192.0.2.1", "localhost.example", "127.0.0.1.example", "localhost@mover.example"]
        {
            assert!(matches!(open(host), LinkError::TokenInTheClear), "{host}");
        }
        for host in ["localhost", "127.0.0.1", "[::1]"] {
            assert!(matches!(open(host), LinkError::File(_)), "{host}");
        }
    }
}
