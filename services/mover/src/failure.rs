//! Why an operation cannot go on.

use ferry_api::{status, types};
use serde::{Deserialize, Serialize};
use tonic::{Code, Status};

/// The cause of a failure. It is stored with the operation, so it outlives the process.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub(crate) struct Failure {
    pub reason: String,
    pub message: String,
    pub remedy: String,
}

impl Failure {
    pub fn new(reason: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into(), remedy: remedy.into() }
    }

    /// The findings hold the causes.
    pub fn blocked(blockers: usize) -> Self {
        let message = if blockers == 1 { "1 check failed".into() } else { format!("{blockers} checks failed") };
        Self::new("BLOCKED", message, "settle what the findings name")
    }

    pub fn interrupted() -> Self {
        ferry_cluster::Error::Interrupted.into()
    }

    /// A cancellation, or the mover's shutdown.
    pub fn is_interruption(&self) -> bool {
        self.reason == ferry_cluster::Error::Interrupted.reason()
    }

    pub fn is_lock_lost(&self) -> bool {
        self.reason == ferry_cluster::Error::LockLost.reason()
    }

    /// Whether a cluster said no, for a reason other than rights or credentials.
    pub fn is_refusal(&self) -> bool {
        self.reason == "REQUEST_REFUSED"
    }

    /// Whether a cluster gave no lasting answer.
    pub fn is_outage(&self) -> bool {
        self.reason == "CLUSTER_UNREACHABLE"
    }
}

impl From<ferry_cluster::Error> for Failure {
    fn from(error: ferry_cluster::Error) -> Self {
        Self::new(error.reason(), error.to_string(), error.remedy())
    }
}

impl From<ferry_backup::Error> for Failure {
    fn from(error: ferry_backup::Error) -> Self {
        Self::new(error.reason(), error.to_string(), "")
    }
}

impl From<ferry_store::Error> for Failure {
    fn from(error: ferry_store::Error) -> Self {
        match error {
            ferry_store::Error::Interrupted => Self::interrupted(),
            error => Self::new(error.reason(), error.to_string(), ""),
        }
    }
}

/// An error of the discovery or the inventory service. Its message holds the remedy.
impl From<Status> for Failure {
    fn from(error: Status) -> Self {
        match status::reason(&error) {
            Some(reason) => Self::new(&reason, error.message(), ""),
            None => Self::new(
                "SERVICE_UNREACHABLE",
                format!("the discovery or the inventory service did not answer: {}", error.message()),
                "check the mover's --discovery and --inventory, and that both run",
            ),
        }
    }
}

impl From<Failure> for types::Failure {
    fn from(Failure { reason, message, remedy }: Failure) -> Self {
        Self { reason, message, remedy }
    }
}

/// A failure to start.
impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let code = match failure.reason.as_str() {
            "DEADLINE_EXCEEDED" => Code::DeadlineExceeded,
            _ if failure.is_outage() => Code::Unavailable,
            _ => Code::FailedPrecondition,
        };
        let message = [failure.message, failure.remedy].into_iter().filter(|part| !part.is_empty());
        status::error(code, &failure.reason, message.collect::<Vec<_>>().join("; "), &[])
    }
}
