//! Certificates and keys in PEM files, with errors that never quote a file.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ConfigBuilder, ConfigSide, RootCertStore, WantsVerifier, WantsVersions};

/// The cryptography of connections between Ferry's parts.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring is the only provider that the workspace builds")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Allows TLS 1.2 and 1.3.
pub fn versions<S: ConfigSide>(builder: ConfigBuilder<S, WantsVersions>) -> ConfigBuilder<S, WantsVerifier> {
    builder.with_safe_default_protocol_versions().expect("ring has ciphers for both")
}

/// A file of credentials that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {problem}", path.display())]
pub struct BadFile {
    path: PathBuf,
    problem: String,
}

/// What a file of credentials held when it was read.
#[derive(Clone, PartialEq, Eq)]
pub struct CredentialFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl CredentialFile {
    /// Reads a file, without the byte order mark that some editors write.
    pub fn read(path: &Path) -> Result<Self, BadFile> {
        let bytes = std::fs::read(path).map_err(|error| BadFile { path: path.into(), problem: error.to_string() })?;
        Ok(Self { path: path.into(), bytes: bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into() })
    }

    /// Its certificates: at least one.
    pub fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, BadFile> {
        let all = CertificateDer::pem_slice_iter(&self.bytes).collect::<Result<Vec<_>, _>>();
        all.ok().filter(|all| !all.is_empty()).ok_or_else(|| self.bad("it holds no certificate in PEM form"))
    }

    /// Its certificates, as the authorities to trust.
    pub fn authorities(&self) -> Result<RootCertStore, BadFile> {
        let mut store = RootCertStore::empty();
        for certificate in self.certificates()? {
            store.add(certificate).map_err(|error| self.bad(error))?;
        }
        Ok(store)
    }

    /// Its private key.
    pub fn key(&self) -> Result<PrivateKeyDer<'static>, BadFile> {
        PrivateKeyDer::from_pem_slice(&self.bytes).map_err(|_| self.bad("it holds no unencrypted key in PEM form"))
    }

    /// The error for a key that TLS does not take with its certificate.
    pub fn mismatch(&self, cause: &rustls::Error) -> BadFile {
        self.bad(format!("it is not the certificate's key, or not of a known sort ({cause})"))
    }

    pub(crate) fn token(&self) -> Result<&str, BadFile> {
        let text = str::from_utf8(&self.bytes).unwrap_or_default().trim();
        let is_token = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        is_token.then_some(text).ok_or_else(|| self.bad("it must hold one token and nothing else, in UTF-8"))
    }

    /// The error for a problem with this file.
    pub fn bad(&self, problem: impl Display) -> BadFile {
        BadFile { path: self.path.clone(), problem: problem.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_trimmed_and_a_bad_file_is_named_but_not_quoted() {
        let file = |text: &str| CredentialFile { path: "login".into(), bytes: text.into() };
        assert_eq!(file(" hunter2\r\n").token().unwrap(), "hunter2");
        let torn = file("-----BEGIN PRIVATE KEY-----\nhunter2\n");
        let errors = [file("").token().err(), torn.token().err(), torn.key().err(), torn.certificates().err()];
        for message in errors.map(|error| error.unwrap().to_string()) {
            assert!(message.starts_with("cannot use login: ") && !message.contains("hunter2"), "{message}");
        }
    }
}
