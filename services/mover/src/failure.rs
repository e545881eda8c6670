//! Why an operation cannot go on.

use ferry_api::{status, types};
use ferry_graph::Code;
use serde::{Deserialize, Serialize};
use tonic::Status;

/// The cause of a failure. It is stored with the operation, so it outlives the process.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub(crate) struct Failure {
    #[serde(rename = "reason")]
    pub code: Code,
    pub message: String,
    pub remedy: String,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { code, message: message.into(), remedy: remedy.into() }
    }

    /// The findings hold the causes.
    pub fn blocked(blockers: usize) -> Self {
        let message = if blockers == 1 { "1 check failed".into() } else { format!("{blockers} checks failed") };
        Self::new(Code::Blocked, message, "do what each blocker says, and try again")
    }

    pub fn not_settled(cause: &str) -> Self {
        let remedy = "stop what writes to the objects, or raise --settle-timeout";
        Self::new(Code::NotSettled, format!("the objects did not come to rest: {cause}"), remedy)
    }

    /// A cancellation, or the mover's shutdown.
    pub fn interrupted() -> Self {
        ferry_cluster::Error::Interrupted.into()
    }

    /// Whether this run was told to stop, or has been replaced, rather than having met a problem.
    pub fn ends_the_run(&self) -> bool {
        matches!(self.code, Code::Interrupted | Code::LockLost)
    }

    /// The same failure with one more thing to do.
    #[must_use]
    pub fn then(self, remedy: &str) -> Self {
        let remedy = if self.remedy.is_empty() { remedy.into() } else { format!("{}; {remedy}", self.remedy) };
        Self { remedy, ..self }
    }
}

impl From<ferry_cluster::Error> for Failure {
    fn from(error: ferry_cluster::Error) -> Self {
        Self::new(error.failure_code(), error.to_string(), error.remedy())
    }
}

impl From<ferry_backup::Error> for Failure {
    fn from(error: ferry_backup::Error) -> Self {
        Self::new(error.reason().into(), error.to_string(), "")
    }
}

impl From<ferry_store::Error> for Failure {
    fn from(error: ferry_store::Error) -> Self {
        match error {
            ferry_store::Error::Interrupted => Self::interrupted(),
            error => Self::new(error.reason().into(), error.to_string(), ""),
        }
    }
}

impl From<ferry_repository::Error> for Failure {
    fn from(error: ferry_repository::Error) -> Self {
        let code = if error.is_not_allowed() { Code::LocationNotAllowed } else { Code::RepositoryFailed };
        Self::new(code, error.to_string(), "")
    }
}

/// An error of the discovery or the inventory service. Its message holds the remedy.
impl From<Status> for Failure {
    fn from(error: Status) -> Self {
        match status::reason(&error) {
            Some(reason) => Self::new(reason.as_str().into(), error.message(), ""),
            None => Self::new(
                Code::ServiceUnreachable,
                format!("the discovery or the inventory service did not answer: {}", error.message()),
                "check the mover's --discovery and --inventory, and that both run",
            ),
        }
    }
}

impl From<Failure> for types::Failure {
    fn from(Failure { code, message, remedy }: Failure) -> Self {
        Self { reason: code.to_string(), message, remedy }
    }
}

/// A failure to start.
impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let grpc_code = match failure.code {
            Code::DeadlineExceeded => tonic::Code::DeadlineExceeded,
            Code::LocationNotAllowed => tonic::Code::PermissionDenied,
            Code::ClusterUnreachable => tonic::Code::Unavailable,
            _ => tonic::Code::FailedPrecondition,
        };
        let parts = [failure.message, failure.remedy].into_iter().filter(|part| !part.is_empty());
        status::error(grpc_code, failure.code.as_str(), Vec::from_iter(parts).join("; "), &[])
    }
}
