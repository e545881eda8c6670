//! Why a step did not get to its end.

use ferry_api::types::Failure;
use ferry_runtime::Rejection;
use tonic::{Code, Status};

use crate::refusal::{as_failure, rejected, unanswered};
use crate::status::abridged;

pub(super) enum StepError {
    /// The step is run again, until the operation's deadline.
    Retry(String),
    Failed(Failure),
    /// The service is shutting down, or another leader has the operation.
    Stopped,
}

impl StepError {
    pub fn failed(reason: &str, message: &str, remedy: &str) -> Self {
        Self::Failed(Failure { reason: reason.into(), message: abridged(message), remedy: remedy.into() })
    }
}

impl From<ferry_cluster::Error> for StepError {
    fn from(error: ferry_cluster::Error) -> Self {
        match error {
            ferry_cluster::Error::Interrupted | ferry_cluster::Error::LockLost => Self::Stopped,
            _ if error.is_unknown_field() => Self::failed(
                "FIELD_UNSUPPORTED",
                &format!("the Runtime CRD of the installed KIM lacks a field that this request needs: {error}"),
                "upgrade KIM, or do without the parameter or the setting that asks for that field",
            ),
            _ if error.may_pass() || (error.is_conflict() && !error.is_denied()) => Self::Retry(error.to_string()),
            _ => Self::failed(error.reason(), &error.to_string(), error.remedy()),
        }
    }
}

impl From<Status> for StepError {
    fn from(status: Status) -> Self {
        let Failure { reason, message, remedy } = as_failure(&status);
        if status.code() == Code::Unavailable { Self::Retry(message) } else { Self::failed(&reason, &message, &remedy) }
    }
}

impl From<Rejection> for StepError {
    fn from(rejection: Rejection) -> Self {
        rejected(rejection).into()
    }
}

impl From<crate::provisioner::Error> for StepError {
    fn from(error: crate::provisioner::Error) -> Self {
        unanswered(error).into()
    }
}
