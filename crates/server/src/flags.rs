//! How a service listens, and whom it lets in.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use crate::ServeError;
use crate::layers::origins::Origin;

/// How a service listens, and whom it lets in. Flatten it into a binary's flags.
#[derive(Clone, Debug, clap::Args)]
pub struct ServerFlags {
    /// The address to listen on [default: 127.0.0.1 and the service's own port]. Beyond loopback it needs TLS and
    /// authentication
    #[arg(long, value_name = "IP:PORT")]
    pub(crate) listen: Option<SocketAddr>,
    /// Also serve gRPC health, and nothing else, without TLS at this address, for the kubelet's probes
    #[arg(long, value_name = "IP:PORT")]
    pub(crate) health_listen: Option<SocketAddr>,
    /// Speak TLS with this certificate chain. The TLS files are read again when they change
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    pub(crate) tls_cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    pub(crate) tls_key_file: Option<PathBuf>,
    /// Know callers by client certificates of these authorities: the common name is the user, and the organizations
    /// are the groups
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    pub(crate) client_ca_file: Option<PathBuf>,
    /// Know callers by Kubernetes tokens that were issued for this audience
    #[arg(long, value_name = "AUDIENCE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) token_audience: Option<String>,
    /// Listen beyond loopback without TLS. Whoever sees the traffic can read its tokens and kubeconfigs
    #[arg(long)]
    allow_plaintext: bool,
    /// Listen beyond loopback without authentication. Whoever reaches the port can use every registered cluster
    #[arg(long)]
    allow_unauthenticated: bool,
    /// Let web pages of this origin, such as https://ui.example, call by gRPC-Web. Repeatable
    #[arg(long = "allow-origin", value_name = "ORIGIN")]
    pub(crate) origins: Vec<Origin>,
    #[command(flatten)]
    pub(crate) limits: LimitFlags,
}

/// The defaults hold only with authentication, since without it all callers count as one.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct LimitFlags {
    /// How many calls and streams one caller may have open [default with authentication: 200]
    #[arg(long, value_name = "N")]
    pub max_calls_per_caller: Option<NonZeroU32>,
    /// How many calls one caller may start in a second [default with authentication: 200]
    #[arg(long, value_name = "N")]
    pub max_rate_per_caller: Option<NonZeroU32>,
    /// How many operations one caller may have running [default with authentication: 16 on a mover, 1000 on the
    /// runtime-manager]
    #[arg(long, value_name = "N")]
    pub max_operations_per_caller: Option<NonZeroU32>,
}

impl ServerFlags {
    pub(crate) fn authenticates(&self) -> bool {
        self.client_ca_file.is_some() || self.token_audience.is_some()
    }

    pub(crate) fn check_exposure(&self, address: SocketAddr) -> Result<(), ServeError> {
        let lacks = [
            (self.tls_cert_file.is_none() && !self.allow_plaintext)
                .then_some("TLS (give --tls-cert-file and --tls-key-file, or pass --allow-plaintext)"),
            (!self.authenticates() && !self.allow_unauthenticated).then_some(
                "authentication (give --token-audience or --client-ca-file, or pass --allow-unauthenticated)",
            ),
        ];
        match Vec::from_iter(lacks.into_iter().flatten()) {
            lacks if lacks.is_empty() || address.ip().is_loopback() => Ok(()),
            lacks => Err(ServeError::Exposed(address, lacks.join(" and "))),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Program {
        #[command(flatten)]
        flags: ServerFlags,
    }

    /// Nothing is bound.
    #[test]
    fn beyond_loopback_each_missing_protection_needs_its_own_flag() {
        const TLS: &str = "--tls-cert-file=c --tls-key-file=k";
        for (address, words, lacks) in [
            ("127.0.0.1:1", String::new(), [false, false]),
            ("[::1]:1", String::new(), [false, false]),
            ("0.0.0.0:1", String::new(), [true, true]),
            ("[::]:1", "--allow-plaintext".into(), [false, true]),
            ("0.0.0.0:1", "--allow-unauthenticated".into(), [true, false]),
            ("0.0.0.0:1", "--token-audience=ferry".into(), [true, false]),
            ("0.0.0.0:1", TLS.into(), [false, true]),
            ("0.0.0.0:1", format!("{TLS} --client-ca-file=a"), [false, false]),
            ("0.0.0.0:1", "--allow-plaintext --allow-unauthenticated".into(), [false, false]),
        ] {
            let flags = Program::parse_from(["service"].into_iter().chain(words.split_whitespace())).flags;
            let refusal = flags.check_exposure(address.parse().unwrap()).err().map(|it| it.to_string());
            let named = ["--allow-plaintext", "--allow-unauthenticated"];
            assert_eq!(named.map(|it| refusal.as_ref().is_some_and(|text| text.contains(it))), lacks, "{words}");
        }
    }
}
