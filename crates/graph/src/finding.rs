//! What a user must know or settle.

use crate::{Code, Key};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The operation goes on.
    Warning,
    /// The operation does not go on.
    Blocker,
}

/// Something that a user must know, or must settle before an operation can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Whether it stops the operation.
    pub severity: Severity,
    /// A stable `UPPER_SNAKE_CASE` name for the cause. Decide by [`Finding::code`].
    pub reason: String,
    /// The object concerned, if any.
    pub object: Option<Key>,
    /// What is wrong, without the object's name.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

impl Finding {
    /// A finding that stops the operation.
    pub fn blocker(code: impl AsRef<str>, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            severity: Severity::Blocker,
            reason: code.as_ref().into(),
            object: None,
            message: message.into(),
            remedy: remedy.into(),
        }
    }

    /// A finding that does not.
    pub fn warning(code: impl AsRef<str>, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::blocker(code, message, remedy).lenient()
    }

    /// The warning for a check that the user's rights do not allow.
    pub fn unchecked(check: &str, right: &str) -> Self {
        Self::warning(Code::CheckSkipped, format!("could not check {check}"), format!("grant the right to {right}"))
    }

    /// The cause.
    pub fn code(&self) -> Code {
        Code::from(self.reason.as_str())
    }

    /// The same finding about one object.
    #[must_use]
    pub fn about(self, object: &Key) -> Self {
        Self { object: Some(object.clone()), ..self }
    }

    /// The same finding as a warning.
    #[must_use]
    pub fn lenient(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Whether it stops the operation.
    pub fn blocks(&self) -> bool {
        self.severity == Severity::Blocker
    }
}
