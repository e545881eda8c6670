//! A control plane's certificates, tokens and kubeconfigs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;
use uuid::Uuid;

use super::PlaneError;

/// It signs the server's certificate, and whatever client certificates a test makes with `ca.key`.
pub(super) const AUTHORITY: &str = "ca.crt";
pub(super) const CERTIFICATE: &str = "tls.crt";
pub(super) const KEY: &str = "tls.key";
pub(super) const PUBLIC_KEY: &str = "tls.pub";
pub(super) const TOKENS: &str = "tokens.csv";

pub(crate) struct Credentials {
    directory: PathBuf,
    pub(crate) authority_pem: String,
    pub(crate) admin_token: String,
    tenant_token: String,
}

/// A kubeconfig for each of the two users.
#[derive(Debug)]
pub(crate) struct Kubeconfigs {
    pub(crate) admin: PathBuf,
    pub(crate) tenant: PathBuf,
}

impl Credentials {
    /// Makes fresh credentials, and writes the API server's share into `directory`.
    pub(super) fn generate(directory: &Path) -> Result<Self, PlaneError> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "ferry-sandbox-ca");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, "localhost");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = server.signed_by(&key, &authority)?;

        let (admin_token, tenant_token) = (Uuid::new_v4().to_string(), Uuid::new_v4().to_string());
        let tokens = format!("{admin_token},admin,1,system:masters\n{tenant_token},tenant,2\n");
        for (name, content) in [
            (AUTHORITY, authority.pem()),
            ("ca.key", authority.key().serialize_pem()),
            (CERTIFICATE, certificate.pem()),
            (KEY, key.serialize_pem()),
            (PUBLIC_KEY, key.public_key_pem()),
            (TOKENS, tokens),
        ] {
            fs::write(directory.join(name), content).map_err(PlaneError::io("write the credentials"))?;
        }
        Ok(Self { directory: directory.to_owned(), authority_pem: authority.pem(), admin_token, tenant_token })
    }

    /// Writes self-contained kubeconfigs for `server`, with file names that start with `prefix`.
    pub(crate) fn write_kubeconfigs(&self, prefix: &str, server: &str) -> Result<Kubeconfigs, PlaneError> {
        let write = |user: &str, token: &str| -> io::Result<PathBuf> {
            let mut cluster = json!({"server": server});
            if server.starts_with("https:") {
                cluster["certificate-authority-data"] = BASE64_STANDARD.encode(&self.authority_pem).into();
            }
            let config = json!({
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": user,
                "clusters": [{"name": "sandbox", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": token}}],
                "contexts": [{"name": user, "context": {"cluster": "sandbox", "user": user}}],
            });
            let path = self.directory.join(format!("{prefix}{user}.kubeconfig"));
            fs::write(&path, format!("{config:#}\n"))?;
            Ok(path)
        };
        let failed = || PlaneError::io("write a kubeconfig");
        Ok(Kubeconfigs {
            admin: write("admin", &self.admin_token).map_err(failed())?,
            tenant: write("tenant", &self.tenant_token).map_err(failed())?,
        })
    }
}
