//! What can go wrong with a control plane.

use std::io;

use crate::ApiError;

/// Why a control plane, or a part of one, did not start.
#[derive(Debug, thiserror::Error)]
pub enum PlaneError {
    /// The operating system refused a step.
    #[error("cannot {step}")]
    Io {
        /// The step.
        step: &'static str,
        /// The cause.
        source: io::Error,
    },
    /// The certificates could not be made.
    #[error("cannot make the API server's certificate")]
    Certificate(#[from] rcgen::Error),
    /// The HTTP client could not be set up.
    #[error("cannot set up a client for the API server")]
    Client(#[source] reqwest::Error),
    /// A server ended by itself.
    #[error("{program} exited; its log ends:\n{log_tail}")]
    Exited {
        /// The server.
        program: &'static str,
        /// The end of its log.
        log_tail: String,
    },
    /// Something did not become ready in time.
    #[error("timed out waiting for {what}; the API server's log ends:\n{log_tail}")]
    Timeout {
        /// What was awaited.
        what: String,
        /// The end of the API server's log.
        log_tail: String,
        /// The last failed check.
        source: ApiError,
    },
    /// The API server refused a set-up request.
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl PlaneError {
    pub(crate) fn io(step: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { step, source }
    }

    pub(super) fn is_port_race(&self) -> bool {
        matches!(self, Self::Exited { log_tail, .. } if log_tail.contains("address already in use"))
    }
}
