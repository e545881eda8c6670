//! A certificate authority whose certificates are files.

use std::fs;
use std::path::PathBuf;

use ferry_api::Credentials;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    directory: TempDir,
}

impl Authority {
    pub fn new() -> Self {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, uuid::Uuid::new_v4().to_string());
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
        let authority = Self { issuer, directory: tempfile::tempdir().unwrap() };
        fs::write(authority.file(), authority.issuer.pem()).unwrap();
        authority
    }

    pub fn file(&self) -> PathBuf {
        self.directory.path().join("ca.crt")
    }

    /// Trusts this authority, and is nobody.
    pub fn anonymous(&self) -> Credentials {
        Credentials { ca_file: Some(self.file()), ..Credentials::default() }
    }

    /// A certificate that also serves loopback.
    pub fn issue(&self, user: &str, group: &str) -> Credentials {
        let (mut parameters, key) =
            (CertificateParams::new(["127.0.0.1".into()]).unwrap(), KeyPair::generate().unwrap());
        parameters.distinguished_name.push(DnType::CommonName, user);
        parameters.distinguished_name.push(DnType::OrganizationName, group);
        let certificate = parameters.signed_by(&key, &self.issuer).unwrap();
        let (cert_file, key_file) = (self.save(&certificate.pem()), self.save(&key.serialize_pem()));
        Credentials { cert_file: Some(cert_file), key_file: Some(key_file), ..self.anonymous() }
    }

    pub fn save(&self, text: &str) -> PathBuf {
        let path = self.directory.path().join(uuid::Uuid::new_v4().to_string());
        fs::write(&path, text).unwrap();
        path
    }
}
