//! gRPC errors with the details that every Ferry error carries.

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The domain of every `ErrorInfo`.
pub const DOMAIN: &str = "ferry.dev";

/// An error with a stable reason, and the message's variables as metadata.
pub fn error(code: Code, reason: &str, message: impl Into<String>, metadata: &[(&str, &str)]) -> Status {
    let message = message.into();
    let metadata: HashMap<String, String> = metadata.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let mut details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
    if code == Code::FailedPrecondition {
        details.add_precondition_failure_violation(reason, DOMAIN, &message);
    }
    Status::with_error_details(code, message, details)
}

/// The error for a bad field of a request.
pub fn invalid(field: &str, problem: impl Into<String>) -> Status {
    let problem = problem.into();
    let metadata = HashMap::from([("field".to_owned(), field.to_owned())]);
    let mut details = ErrorDetails::with_error_info("INVALID_FIELD", DOMAIN, metadata);
    details.add_bad_request_violation(field, &problem);
    Status::with_error_details(Code::InvalidArgument, format!("{field}: {problem}"), details)
}

/// The stable reason of an error, if it came from a Ferry service rather than from the transport.
pub fn reason(status: &Status) -> Option<String> {
    status.get_details_error_info().map(|info| info.reason)
}
