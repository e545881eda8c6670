//! gRPC errors with the details that every Ferry error carries.

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The domain of every `ErrorInfo`.
pub const DOMAIN: &str = "ferry.dev";

const MESSAGE_BYTES: usize = 600;
const DETAIL_BYTES: usize = 4000;
/// A message may quote a field of any length. These are the most that is kept of one, and of a variable in it.
const LONGEST_MESSAGE: usize = 1400;
const LONGEST_VARIABLE: usize = 300;

/// An error with a stable reason, and the message's variables as metadata.
pub fn error(code: Code, reason: &str, message: impl Into<String>, metadata: &[(&str, &str)]) -> Status {
    let message = shortened(&message.into(), LONGEST_MESSAGE);
    let metadata: HashMap<String, String> =
        metadata.iter().map(|&(name, value)| (name.into(), shortened(value, LONGEST_VARIABLE))).collect();
    let mut details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
    if code == Code::FailedPrecondition {
        details.add_precondition_failure_violation(reason, DOMAIN, &message);
    }
    Status::with_error_details(code, message, details)
}

/// The error for a bad field of a request.
pub fn invalid(field: &str, problem: impl Into<String>) -> Status {
    invalid_fields(&[(field, &problem.into())])
}

/// The error for several bad fields, each with its problem.
///
/// An error travels in headers, which many clients limit to 8 KiB. So the message names only the first violations, and
/// details that do not fit are counted, not listed.
pub fn invalid_fields(violations: &[(&str, &str)]) -> Status {
    let short =
        |&(field, problem): &(&str, &str)| (shortened(field, LONGEST_VARIABLE), shortened(problem, LONGEST_MESSAGE));
    let violations = Vec::from_iter(violations.iter().map(short));
    let lines: Vec<String> = violations.iter().map(|(field, problem)| format!("{field}: {problem}")).collect();
    let fitting = |budget: usize| {
        let totals = lines.iter().scan(0, |total, line| Some(*total + line.len() + 8).inspect(|sum| *total = *sum));
        totals.take_while(|total| *total <= budget).count().max(1).min(lines.len())
    };
    let named = fitting(MESSAGE_BYTES);
    let listed = fitting(DETAIL_BYTES);
    let mut message = lines[..named].join("\n");
    if named < lines.len() {
        message += &format!("\nand {} more", lines.len() - named);
    }
    let mut metadata: HashMap<_, _> = violations.iter().take(1).map(|it| ("field".into(), it.0.clone())).collect();
    metadata.insert("violations".into(), violations.len().to_string());
    let mut details = ErrorDetails::with_error_info(ferry_graph::Code::InvalidField.as_str(), DOMAIN, metadata);
    for (field, problem) in &violations[..listed] {
        details.add_bad_request_violation(field, problem);
    }
    Status::with_error_details(Code::InvalidArgument, message, details)
}

/// The middle goes, since a cause or a remedy comes after what is quoted.
fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}[{} more bytes]{}", &text[..head], tail - head, &text[tail..])
}

/// The bad fields that an error lists with their problems, and how many more there were.
pub fn violations(status: &Status) -> (Vec<(String, String)>, usize) {
    let listed = status.get_details_bad_request().map(|it| it.field_violations).unwrap_or_default();
    let total = status.get_details_error_info().and_then(|info| info.metadata.get("violations")?.parse().ok());
    let unlisted = total.unwrap_or(0_usize).saturating_sub(listed.len());
    (listed.into_iter().map(|it| (it.field, it.description)).collect(), unlisted)
}

/// The stable reason of an error, if it came from a Ferry service rather than from the transport.
pub fn reason(status: &Status) -> Option<String> {
    status.get_details_error_info().map(|info| info.reason)
}

/// Whether a call failed on the way, rather than in a service. That shows under several codes, and without a reason.
pub fn is_broken_connection(status: &Status) -> bool {
    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Internal | Code::Cancelled)
        && reason(status).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_field_is_not_quoted_in_full_and_the_cause_after_it_is_kept() {
        let huge = "x".repeat(3 << 20);
        let message = format!("{huge:?} is no name");
        for status in [invalid(&huge, &message), error(Code::FailedPrecondition, "A", &message, &[("name", &huge)])] {
            assert!(status.message().ends_with(r#"x" is no name"#));
            let headers = status.into_http::<()>().into_parts().0.headers;
            assert!(headers.values().map(|value| value.len()).sum::<usize>() < 8000);
        }
    }

    #[test]
    fn any_number_of_violations_fits_the_headers_and_the_rest_is_counted() {
        let status = invalid_fields(&[("pools[1].name", "use 1 to 15 of a-z, 0-9 and '-'"); 5000]);
        let (listed, unlisted) = violations(&status);
        assert!(listed.len() > 50 && listed.len() + unlisted == 5000);
        let headers = status.into_http::<()>().into_parts().0.headers;
        assert!(headers.values().map(|value| value.len()).sum::<usize>() < 8000);
    }
}
