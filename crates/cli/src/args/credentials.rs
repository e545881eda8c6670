//! The flags by which the command and a deployed service know each other.

use std::path::{Path, PathBuf};

use clap::Args;
use ferry_api::Credentials;

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct CredentialFlags {
    /// With --server: the authorities that sign its certificate [default: the system's]
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// With --server: your client certificate
    #[arg(long, global = true, value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// With --server: that certificate's key
    #[arg(long, global = true, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// With --server: a Kubernetes token for Ferry's audience
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl CredentialFlags {
    pub fn files(&self) -> Credentials {
        let Self { ca_file, cert_file, key_file, token_file } = self.clone();
        Credentials { ca_file, cert_file, key_file, token_file }
    }
}

/// The flags that give these credentials.
pub fn credential_flags(credentials: &Credentials) -> impl Iterator<Item = (&'static str, &Path)> {
    let Credentials { ca_file, cert_file, key_file, token_file } = credentials;
    [("--ca-file", ca_file), ("--cert-file", cert_file), ("--key-file", key_file), ("--token-file", token_file)]
        .into_iter()
        .filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
}
