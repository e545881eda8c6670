//! Every way in which a call is turned down, as its gRPC status.

use ferry_api::status::{self, error, invalid_fields};
use ferry_api::types::Failure;
use ferry_runtime::Rejection;
use tonic::{Code, Status};

use crate::provisioner;

pub(crate) fn rejected(rejection: Rejection) -> Status {
    match &rejection {
        Rejection::Invalid(violations) => {
            invalid_fields(&Vec::from_iter(violations.iter().map(|it| (it.field.as_str(), it.problem.as_str()))))
        }
        Rejection::Gap(gap) => error(Code::FailedPrecondition, "CONFIGURATION_GAP", gap, &[]),
    }
}

pub(crate) fn unknown_instance(id: &str) -> Status {
    about(id, Code::NotFound, "INSTANCE_NOT_FOUND", "does not exist; check the id, the cluster and the state namespace")
}

pub(crate) fn not_imported(id: &str, runtime: &str) -> Status {
    let problem =
        format!("is unknown here, but the Runtime {runtime} is labelled with it; run `ferry runtime import {id}`");
    wrong_state(id, "NOT_IMPORTED", &problem)
}

pub(crate) fn wrong_state(id: &str, reason: &str, problem: &str) -> Status {
    about(id, Code::FailedPrecondition, reason, problem)
}

/// `problem` completes a sentence about the instance.
pub(crate) fn about(id: &str, code: Code, reason: &str, problem: &str) -> Status {
    error(code, reason, format!("the instance {id} {problem}"), &[("instance", id)])
}

pub(crate) fn no_cluster() -> Status {
    error(Code::FailedPrecondition, "NO_CLUSTER", "this runtime-manager was given no cluster, so it only renders", &[])
}

pub(crate) fn no_provisioner() -> Status {
    error(Code::FailedPrecondition, "NO_PROVISIONER", "this needs the Provisioner, and provisioner.url is not set", &[])
}

pub(crate) fn unanswered(cause: provisioner::Error) -> Status {
    let code = if cause.may_pass() { Code::Unavailable } else { Code::FailedPrecondition };
    error(code, cause.reason(), cause.to_string(), &[])
}

/// A refusal as an operation or a report holds it.
pub(crate) fn as_failure(status: &Status) -> Failure {
    let listed: Vec<String> = status::violations(status).0.iter().map(|it| format!("{}: {}", it.0, it.1)).collect();
    let message = if listed.is_empty() { status.message().into() } else { listed.join("; ") };
    Failure { reason: status::reason(status).unwrap_or_default(), message, remedy: String::new() }
}
