//! Why a request, a configuration or a file was refused.

use std::fmt;

/// One thing that is wrong with a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The path of the field, such as `additionalWorkerNodePools[1].name`.
    pub field: String,
    /// What is wrong, with the values that would be accepted.
    pub problem: String,
}

impl Violation {
    /// A violation of `field`.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

/// Why a request cannot be carried out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The request is at fault.
    #[error("{}", .0.iter().map(Violation::to_string).collect::<Vec<_>>().join("; "))]
    Invalid(Vec<Violation>),
    /// The request is sound, but the configuration or the Runtime lacks something that it needs.
    #[error("{0}")]
    Gap(String),
}

impl Rejection {
    /// A rejection with a single violation.
    pub fn of(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid(vec![Violation::new(field, problem)])
    }
}

/// A configuration that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {problem}")]
pub struct ConfigError {
    /// The path of the key, such as `providers.aws.machinesVersions`.
    pub key: String,
    /// What is wrong with it.
    pub problem: String,
}

/// A JSON or YAML file that cannot be read. It names a line and column or a key, and never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(pub(crate) String);

impl DocumentError {
    pub(crate) fn at(line: usize, column: usize, cause: impl fmt::Display) -> Self {
        Self(format!("line {line}, column {column}: {cause}"))
    }
}

impl From<ConfigError> for DocumentError {
    fn from(error: ConfigError) -> Self {
        Self(error.to_string())
    }
}
