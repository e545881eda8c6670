//! Exit codes. Scripts depend on them, so a code never changes its meaning.

use std::process::ExitCode;

use ferry_api::mover::{Operation, State};
use tonic::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Refused = 3,
    Stopped = 4,
    NotReady = 5,
    Interrupted = 130,
}

impl Exit {
    /// The code for an operation that has ended.
    pub fn of_operation(operation: &Operation) -> Self {
        match operation.state() {
            State::Succeeded | State::Held => match &operation.summary {
                Some(summary) if !summary.not_ready.is_empty() => Self::NotReady,
                _ => Self::Done,
            },
            State::Failed => match operation.failure.as_ref().map(|failure| failure.reason.as_str()) {
                Some("BLOCKED" | "ABORTED") if operation.summary.is_none() => Self::Refused,
                _ => Self::Failed,
            },
            State::Cancelled => Self::Interrupted,
            // A state that this client does not know must not claim that nothing was changed.
            State::Stopped | State::Running | State::Unspecified => Self::Stopped,
        }
    }

    /// The code for a call that failed.
    pub fn of_status(code: Code) -> Self {
        match code {
            Code::InvalidArgument => Self::Usage,
            Code::Aborted => Self::Refused,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[cfg(test)]
mod tests {
    use ferry_api::{mover::Summary, types::Failure, types::ObjectRef};

    use super::*;
    use crate::args::exit_codes::EXIT_CODES;

    #[test]
    fn each_ending_has_its_code() {
        for (state, reason, code) in [
            (State::Succeeded, "", 0),
            (State::Held, "", 0),
            (State::Failed, "DENIED", 1),
            (State::Failed, "BLOCKED", 3),
            (State::Stopped, "BLOCKED", 4),
            (State::Unspecified, "", 4),
            (State::Cancelled, "", 130),
        ] {
            let failure = Some(Failure { reason: reason.into(), ..Failure::default() });
            let operation = Operation { state: state.into(), failure, ..Operation::default() };
            assert_eq!(Exit::of_operation(&operation) as u8, code, "{state:?} {reason}");
            assert!(EXIT_CODES.contains(&format!(" {code}  ")));
        }
    }

    #[test]
    fn clusters_that_are_not_ready_are_not_a_success() {
        let summary = Some(Summary { not_ready: vec![ObjectRef::default()], ..Summary::default() });
        let operation = Operation { state: State::Succeeded.into(), summary, ..Operation::default() };
        assert_eq!(Exit::of_operation(&operation) as u8, 5);
    }

    #[test]
    fn a_refusal_after_a_finished_wave_does_not_claim_that_nothing_changed() {
        let failure = Some(Failure { reason: "BLOCKED".into(), ..Failure::default() });
        let summary = Some(Summary::default());
        let operation = Operation { state: State::Failed.into(), failure, summary, ..Operation::default() };
        assert_eq!(Exit::of_operation(&operation), Exit::Failed);
    }

    #[test]
    fn a_busy_namespace_is_a_refusal() {
        assert_eq!(Exit::of_status(Code::Aborted), Exit::Refused);
        assert_eq!(Exit::of_status(Code::Unavailable), Exit::Failed);
    }
}
