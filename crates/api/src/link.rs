//! The way to a service: a channel, and the credentials to use on it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tonic::Code;
use tonic::body::Body;
use tonic::transport::{Channel, Endpoint};
use tower::{BoxError, Service};

use crate::tls::{self, BadFile, CredentialFile};
use crate::{deadline, status};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEPALIVE: Duration = Duration::from_secs(10);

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
    channel: Channel,
    token_file: Option<Arc<Path>>,
}

/// A link without credentials.
pub fn channel(url: &str) -> Result<Link, LinkError> {
    Link::open(url, &Credentials::default())
}

/// Whether the host of a URL is this machine, whatever DNS says.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || unbracketed(host).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

impl Link {
    /// Checks the credentials. The link connects on first use, and notices a peer that has gone silent.
    pub fn open(url: &str, credentials: &Credentials) -> Result<Self, LinkError> {
        let endpoint = Endpoint::from_shared(url.to_owned()).map_err(|_| LinkError::Url)?;
        let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT);
        let endpoint = endpoint.http2_keep_alive_interval(KEEPALIVE).keep_alive_timeout(KEEPALIVE);
        let Credentials { ca_file, cert_file, key_file, token_file } = credentials;
        let channel = match (endpoint.uri().scheme_str(), endpoint.uri().host()) {
            (Some("https"), Some(_)) => {
                credentials.tls()?;
                let credentials = credentials.clone();
                endpoint.connect_with_connector_lazy(tower::service_fn(move |uri| connect(uri, credentials.clone())))
            }
            (Some("http"), Some(host)) if token_file.is_some() && !is_loopback(host) => {
                return Err(LinkError::TokenInTheClear);
            }
            (Some("http"), Some(_)) if ca_file.is_some() || cert_file.is_some() || key_file.is_some() => {
                return Err(LinkError::NoTls);
            }
            (Some("http"), Some(_)) => endpoint.connect_lazy(),
            _ => return Err(LinkError::Url),
        };
        token_file.as_deref().map(bearer).transpose()?;
        Ok(Self { channel, token_file: token_file.as_deref().map(Arc::from) })
    }
}

impl From<Channel> for Link {
    fn from(channel: Channel) -> Self {
        Self { channel, token_file: None }
    }
}

impl Service<Request<Body>> for Link {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.channel.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        match self.token_file.as_deref().map(bearer) {
            Some(Ok(token)) => drop(request.headers_mut().insert(AUTHORIZATION, token)),
            // A file that is being written anew is soon whole again, so this is worth another try.
            Some(Err(cause)) => {
                let status = status::error(Code::Unavailable, "TOKEN_UNREADABLE", cause.to_string(), &[]);
                return Box::pin(std::future::ready(Err(status.into())));
            }
            None => {}
        }
        deadline::pass_on(request.headers_mut());
        let response = self.channel.call(request);
        Box::pin(async { Ok(response.await?) })
    }
}

impl Credentials {
    fn tls(&self) -> Result<ClientConfig, LinkError> {
        let builder = tls::versions(ClientConfig::builder_with_provider(tls::provider()));
        let builder = match &self.ca_file {
            Some(path) => builder.with_root_certificates(CredentialFile::read(path)?.authorities()?),
            None => builder.with_platform_verifier().map_err(LinkError::NoAuthorities)?,
        };
        let mut config = match (&self.cert_file, &self.key_file) {
            (Some(certificate), Some(key)) => {
                let (chain, key) = (CredentialFile::read(certificate)?.certificates()?, CredentialFile::read(key)?);
                builder.with_client_auth_cert(chain, key.key()?).map_err(|cause| key.mismatch(&cause))?
            }
            (None, None) => builder.with_no_client_auth(),
            _ => return Err(LinkError::HalfAnIdentity),
        };
        config.alpn_protocols = vec![b"h2".into()];
        Ok(config)
    }
}

async fn connect(uri: Uri, credentials: Credentials) -> Result<TokioIo<TlsStream<TcpStream>>, BoxError> {
    let host = unbracketed(uri.host().unwrap_or_default());
    let socket = TcpStream::connect((host, uri.port_u16().unwrap_or(443))).await?;
    socket.set_nodelay(true)?;
    let connector = TlsConnector::from(Arc::new(credentials.tls()?));
    Ok(TokioIo::new(connector.connect(ServerName::try_from(host.to_owned())?, socket).await?))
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
