//! A service's TLS settings, which follow their files.

use std::path::PathBuf;
use std::sync::Arc;

use ferry_api::tls::{BadFile, CredentialFile, provider, versions};
use ferry_cluster::User;
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;
use tokio_rustls::TlsAcceptor;
use x509_parser::x509::AttributeTypeAndValue;

pub(crate) struct Paths {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_authorities: Option<PathBuf>,
}

#[derive(PartialEq)]
struct Files {
    certificate: CredentialFile,
    key: CredentialFile,
    client_authorities: Option<CredentialFile>,
}

pub(crate) struct Tls {
    paths: Paths,
    /// What was read last, whether or not it was usable. `None` if it could not be read.
    seen: Option<Files>,
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn load(paths: Paths) -> Result<Self, BadFile> {
        let files = paths.read()?;
        Ok(Self { acceptor: files.acceptor()?, seen: Some(files), paths })
    }

    /// The settings for the next connection. While the files are half rotated, the earlier ones stay in force.
    pub fn current(&mut self) -> TlsAcceptor {
        let files = self.paths.read();
        if files.as_ref().ok() != self.seen.as_ref() {
            self.seen = None;
            match files.and_then(|files| self.seen.insert(files).acceptor()) {
                Ok(acceptor) => {
                    tracing::info!("loaded new certificates");
                    self.acceptor = acceptor;
                }
                Err(error) => tracing::warn!(%error, "keeping the earlier certificates"),
            }
        }
        self.acceptor.clone()
    }
}

impl Paths {
    fn read(&self) -> Result<Files, BadFile> {
        Ok(Files {
            certificate: CredentialFile::read(&self.certificate)?,
            key: CredentialFile::read(&self.key)?,
            client_authorities: self.client_authorities.as_deref().map(CredentialFile::read).transpose()?,
        })
    }
}

impl Files {
    fn acceptor(&self) -> Result<TlsAcceptor, BadFile> {
        let verifier = match &self.client_authorities {
            // A client without a certificate may have a token, or ask for health.
            Some(file) => WebPkiClientVerifier::builder_with_provider(file.authorities()?.into(), provider())
                .allow_unauthenticated()
                .build()
                .map_err(|cause| file.bad(cause))?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let builder = versions(ServerConfig::builder_with_provider(provider())).with_client_cert_verifier(verifier);
        let config = builder.with_single_cert(self.certificate.certificates()?, self.key.key()?);
        let mut config = config.map_err(|cause| self.key.mismatch(&cause))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        // A resumed session would not show its certificate again, and so could outlive it.
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        Ok(Arc::new(config).into())
    }
}

/// The user of a verified certificate, as Kubernetes reads it. `None` unless it has exactly one common name.
pub(crate) fn user_of(certificate: &[u8]) -> Option<User> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(String::from);
    let [name] = Vec::from_iter(certificate.subject().iter_common_name())[..] else { return None };
    let groups = certificate.subject().iter_organization().filter_map(text).chain(["system:authenticated".into()]);
    Some(User { username: text(name).filter(|name| !name.is_empty())?, groups: groups.collect(), ..User::default() })
}
