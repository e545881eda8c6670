//! Reads the errors of kube's client by their types. Their text can hold a credential, so it is shown only from here.

use std::error::Error as StdError;
use std::io;

use kube::client::AuthError;

/// Why a client could not be built, or got no reply. Each text is safe to show and to store.
pub(crate) enum ClientError {
    /// An auth-provider other than oidc gave no token.
    Credentials(String),
    /// The server's certificate is not accepted.
    Certificate(String),
    /// TLS failed in another way.
    Tls(String),
    /// Nothing listens at the address.
    ConnectionRefused(String),
    Other(String),
}

impl ClientError {
    pub fn of(error: &kube::Error) -> Self {
        // kube returns a failed first login as `Error::Auth`, but boxes a failed refresh into `Error::Service`.
        if let Some(error) = find::<AuthError>(error) {
            return Self::Credentials(describe_login(error));
        }
        let cause = causes(error).last().unwrap_or(error).to_string();
        let is_refused = |cause: &(dyn StdError + 'static)| {
            cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
        };
        match find::<rustls::Error>(error) {
            Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented) => {
                Self::Certificate(cause)
            }
            Some(_) => Self::Tls(cause),
            None if causes(error).any(is_refused) => Self::ConnectionRefused(cause),
            None => Self::Other(cause),
        }
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::Credentials(cause)
            | Self::Certificate(cause)
            | Self::Tls(cause)
            | Self::ConnectionRefused(cause)
            | Self::Other(cause) => cause,
        }
    }
}

/// kube's own text would quote what a command has printed.
fn describe_login(error: &AuthError) -> String {
    match error {
        AuthError::InvalidBasicAuth(_) => error.to_string(),
        _ => "its auth-provider gave no token; use the exec plugin that replaces it, as kubectl does".into(),
    }
}

fn find<T: StdError + 'static>(error: &kube::Error) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// The error and all below it, outermost first.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        // The `source` of an `io::Error` passes over the error that it wraps.
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}
