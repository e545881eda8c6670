//! Makes the connections of a link.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tonic::transport::{Channel, Endpoint};
use tower::{BoxError, service_fn};

use super::{Credentials, LinkError, is_loopback, unbracketed};
use crate::tls::{self, CredentialFile};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The address of a pod that is gone may swallow packets, and the next address must get its turn.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(2);
const KEEPALIVE: Duration = Duration::from_secs(10);

type Addresses = Pin<Box<dyn Future<Output = io::Result<Vec<SocketAddr>>> + Send>>;
type LookUp = Arc<dyn Fn(String, u16) -> Addresses + Send + Sync>;

#[derive(Clone)]
pub(super) struct Dialer {
    endpoint: Endpoint,
    /// `None` without TLS.
    credentials: Option<Credentials>,
    look_up: LookUp,
}

impl Dialer {
    pub fn new(url: &str, credentials: &Credentials, look_up: LookUp) -> Result<Self, LinkError> {
        let endpoint = Endpoint::from_shared(url.to_owned()).map_err(|_| LinkError::Url)?;
        let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT);
        let endpoint = endpoint.http2_keep_alive_interval(KEEPALIVE).keep_alive_timeout(KEEPALIVE);
        let Credentials { ca_file, cert_file, key_file, token_file } = credentials;
        let credentials = match (endpoint.uri().scheme_str(), endpoint.uri().host()) {
            (Some("https"), Some(_)) => credentials.tls().map(|_| Some(credentials.clone()))?,
            (Some("http"), Some(host)) if token_file.is_some() && !is_loopback(host) => {
                return Err(LinkError::TokenInTheClear);
            }
            (Some("http"), Some(_)) if ca_file.is_some() || cert_file.is_some() || key_file.is_some() => {
                return Err(LinkError::NoTls);
            }
            (Some("http"), Some(_)) => None,
            _ => return Err(LinkError::Url),
        };
        Ok(Self { endpoint, credentials, look_up })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { endpoint: self.endpoint.timeout(timeout), ..self }
    }

    /// A channel that connects on first use and after each break: to `preferred` if that answers, and else to any
    /// address of the host. Certificates are checked against the host's name either way.
    pub fn channel(&self, preferred: Option<SocketAddr>) -> Channel {
        let dialer = self.clone();
        match self.credentials.clone() {
            Some(credentials) => self.endpoint.connect_with_connector_lazy(service_fn(move |_| {
                dialer.clone().dial_securely(preferred, credentials.clone())
            })),
            None => self.endpoint.connect_with_connector_lazy(service_fn(move |_| {
                let dialer = dialer.clone();
                async move { dialer.dial(preferred).await.map(TokioIo::new) }
            })),
        }
    }

    pub fn addresses(&self) -> Addresses {
        let port = self.endpoint.uri().port_u16().unwrap_or(if self.credentials.is_some() { 443 } else { 80 });
        (self.look_up)(self.host().into(), port)
    }

    fn host(&self) -> &str {
        unbracketed(self.endpoint.uri().host().unwrap_or_default())
    }

    async fn dial(&self, preferred: Option<SocketAddr>) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::other("the name has no address"));
        if let Some(address) = preferred {
            outcome = connect(address, ADDRESS_TIMEOUT).await;
        }
        if outcome.is_ok() {
            return outcome;
        }
        let mut others = self.addresses().await?;
        // It gets the rest of the time, if it is just slow and no other answers.
        others.sort_by_key(|address| Some(*address) == preferred);
        while let (Err(_), [address, rest @ ..]) = (&outcome, &others[..]) {
            outcome = connect(*address, if rest.is_empty() { CONNECT_TIMEOUT } else { ADDRESS_TIMEOUT }).await;
            others.remove(0);
        }
        outcome
    }

    async fn dial_securely(
        self,
        preferred: Option<SocketAddr>,
        credentials: Credentials,
    ) -> Result<TokioIo<TlsStream<TcpStream>>, BoxError> {
        let socket = self.dial(preferred).await?;
        let connector = TlsConnector::from(Arc::new(credentials.tls()?));
        Ok(TokioIo::new(connector.connect(ServerName::try_from(self.host().to_owned())?, socket).await?))
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dialer").field(&self.host()).finish()
    }
}

async fn connect(address: SocketAddr, limit: Duration) -> io::Result<TcpStream> {
    let socket = timeout(limit, TcpStream::connect(address)).await??;
    socket.set_nodelay(true)?;
    Ok(socket)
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
                let chain = CredentialFile::read(certificate)?.certificates()?;
                let key = CredentialFile::read(key)?;
                builder.with_client_auth_cert(chain, key.key()?).map_err(|cause| key.mismatch(&cause))?
            }
            (None, None) => builder.with_no_client_auth(),
            _ => return Err(LinkError::HalfAnIdentity),
        };
        config.alpn_protocols = vec![b"h2".into()];
        Ok(config)
    }
}
