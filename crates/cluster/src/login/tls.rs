//! TLS settings that take the certificates which Go takes.

use std::sync::Arc;

use ferry_api::tls::provider;
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::context::Material;
use super::p521;
use crate::client_error::ClientError;

/// Chooses the cryptography for all TLS clients, unless that is done already. Connecting to a cluster does it too.
pub fn set_up_tls() {
    let _ = cryptography().install_default();
}

/// A client computes a key for its first group in every handshake, and each request in flight has a connection of its
/// own. X25519 costs both ends a small part of what the default, P-384, does.
fn cryptography() -> CryptoProvider {
    let ring = Arc::unwrap_or_clone(provider());
    CryptoProvider {
        kx_groups: vec![ring::kx_group::X25519, ring::kx_group::SECP256R1, ring::kx_group::SECP384R1],
        signature_verification_algorithms: p521::added_to(ring.signature_verification_algorithms),
        ..ring
    }
}

pub(super) fn client_config(material: &Material, skips_verification: bool) -> Result<ClientConfig, String> {
    set_up_tls();
    // kube supplies the two ways that need no authority: the system's, and no check at all.
    let mut config = kube::Config::new(Default::default());
    config.accept_invalid_certs = skips_verification;
    config.root_cert = (material.authority.is_some() || skips_verification).then(Vec::new);
    let mut tls = config.rustls_client_config().map_err(|error| ClientError::of(&error).cause().to_owned())?;
    if let Some(authority) = material.authority.as_ref().filter(|_| !skips_verification) {
        tls.dangerous().set_certificate_verifier(Arc::new(Authorities::new(authority)?));
    }
    if let Some(certificate) = &material.certificate {
        let key = material.key.as_ref().ok_or("its client certificate has no key")?;
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity(certificate, key)?));
    }
    Ok(tls)
}

/// The parser's error is dropped: it quotes a line, and a key that has lost its line breaks is one line.
fn certificates(what: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| format!("its {what} is not valid PEM"))
}

fn identity(certificate: &[u8], key: &[u8]) -> Result<CertifiedKey, String> {
    let chain = certificates("client certificate", certificate)?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "its client key is not valid, unencrypted PEM")?;
    let key = p521::signing_key(&key).or_else(|| provider().key_provider.load_private_key(key).ok());
    let key = key.ok_or("its client key is none of RSA with 2048 to 4096 bits, P-256, P-384, P-521 and Ed25519")?;
    let identity = CertifiedKey::new(chain, key);
    match identity.keys_match() {
        Err(Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
            Err("its client key is not that of its client certificate".into())
        }
        // rustls cannot read a certificate of version 1. Only the server has to.
        _ => Ok(identity),
    }
}

/// Trusts what a kubeconfig's certificates have signed, and those certificates themselves.
#[derive(Debug)]
struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Authorities {
    fn new(pem: &[u8]) -> Result<Self, String> {
        let certificates = certificates("certificate authority", pem)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.clone());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), cryptography().into()).build();
        Ok(Self { certificates, chains: chains.map_err(|_| "its certificate authority cannot be parsed")? })
    }
}

impl ServerCertVerifier for Authorities {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.certificates.contains(own) {
            return self.chains.verify_server_cert(own, intermediates, name, ocsp, now);
        }
        verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        let (_, parsed) = x509_parser::parse_x509_certificate(own).map_err(|_| CertificateError::BadEncoding)?;
        match now.as_secs() as i64 {
            now if now < parsed.validity().not_before.timestamp() => Err(CertificateError::NotValidYet.into()),
            now if now > parsed.validity().not_after.timestamp() => Err(CertificateError::Expired.into()),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
