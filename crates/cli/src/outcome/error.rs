//! Why a command could not do its work. An operation that ran and failed is an ending, not an error.

use std::io;

use serde_json::{Value, json};
use tonic::{Code, Status};

use super::exit::Exit;
use crate::args::{Service, Usage};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Usage(#[from] Usage),
    #[error("--server {url} cannot be used: {source}")]
    Address { url: String, source: ferry_api::LinkError },
    #[error("cannot read --config {path}: {source}; a plain move needs nothing from it, so the flag can be left out")]
    Config { path: String, source: io::Error },
    #[error("cannot read {path}: {problem}")]
    Document { path: String, problem: String },
    #[error(transparent)]
    Configuration(#[from] ferry_runtime_manager::SetupError),
    #[error(transparent)]
    ProviderConfig(ferry_repository::Error),
    #[error(transparent)]
    Repository(ferry_repository::Error),
    #[error("the request is not valid")]
    Rejected { status: Box<Status>, violations: Vec<(String, String)>, unlisted: usize },
    #[error("{instance} has plan {plan}, and only a trial can be suspended or unsuspended")]
    NoTrial { instance: String, plan: String },
    #[error("cannot write the answer as YAML: {0}")]
    Yaml(String),
    #[error("cannot resolve the directory {path}: {source}")]
    Directory { path: String, source: io::Error },
    #[error("cannot reach the {service} service at {url}: {cause}; check --server and that the service is running")]
    Unreachable { service: Service, url: String, cause: String },
    #[error("the address given with --server does not serve this; give each service its own with --server NAME=URL")]
    OtherService,
    #[error("{}", if .0.message().is_empty() { .0.code().description() } else { .0.message() })]
    Rpc(Box<Status>),
    #[error("the {0} service sent an incomplete answer; check that it is as recent as this program")]
    Incomplete(Service),
    #[error("cannot tell which operation {prefix} stands for, so give the whole id: {gap}")]
    UncertainId { prefix: String, gap: String },
    #[error("lost track of the operation: {cause}. {advice}")]
    LostTrack { cause: Box<Error>, advice: String },
    /// An error that only one command has. Its type lives with that command.
    #[error("{message}")]
    Command { message: String, exit: Exit },
    #[error(transparent)]
    Ui(#[from] ferry_ui::Error),
    #[error("cannot write to stdout: {0}")]
    Stdout(#[source] io::Error),
    #[error("cannot start: {0}")]
    Runtime(#[source] io::Error),
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        if status.code() == Code::Unimplemented { Self::OtherService } else { Self::Rpc(Box::new(status)) }
    }
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) | Self::Address { .. } | Self::ProviderConfig(_) => Exit::Usage,
            Self::Document { .. } | Self::Configuration(_) | Self::Rejected { .. } => Exit::Usage,
            Self::Ui(ferry_ui::Error::NotLoopback(_)) => Exit::Usage,
            Self::Rpc(status) => Exit::of_status(status.code()),
            Self::Command { exit, .. } => *exit,
            // The operation may have changed anything by now.
            Self::LostTrack { .. } => Exit::Stopped,
            _ => Exit::Failed,
        }
    }

    /// Gives each bad field of a refused request a line of its own.
    pub fn itemized(self) -> Self {
        let Self::Rpc(status) = self else { return self };
        match ferry_api::status::violations(&status) {
            (violations, _) if violations.is_empty() => Self::Rpc(status),
            (violations, unlisted) => Self::Rejected { status, violations, unlisted },
        }
    }

    /// Adds a sentence to a service's error. Its code and its reason stay.
    pub fn followed_by(self, sentence: &str) -> Self {
        let Self::Rpc(status) = self else { return self };
        let message = format!("{}. {sentence}", status.message());
        Status::with_details(status.code(), message, status.details().to_vec().into()).into()
    }

    /// The lines that follow the message.
    pub fn details(&self) -> Vec<String> {
        if let Self::Rpc(status) = self {
            return Vec::from_iter(ferry_api::status::reason(status).map(|reason| format!("code: {reason}")));
        }
        let Self::Rejected { violations, unlisted, .. } = self else { return Vec::new() };
        let rest = (*unlisted > 0).then(|| format!("and {unlisted} more"));
        violations.iter().map(|(field, problem)| format!("{field}: {problem}")).chain(rest).collect()
    }

    /// The error for `-o json`. It has a reason if the service gave one.
    pub fn to_json(&self) -> Value {
        let mut error = json!({ "message": self.to_string(), "exitCode": self.exit() as u8 });
        if let Self::Rpc(status) | Self::Rejected { status, .. } = self
            && let Some(reason) = ferry_api::status::reason(status)
        {
            error["reason"] = reason.into();
        }
        if let Self::Rejected { violations, .. } = self {
            error["violations"] =
                violations.iter().map(|(field, problem)| json!({ "field": field, "problem": problem })).collect();
        }
        json!({ "error": error })
    }
}

/// The innermost error. The outer layers of a transport error say only "transport error".
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or_default()
}

/// An error's message, and then those of its sources.
pub fn causes<'a>(error: &'a (dyn std::error::Error + 'static)) -> impl Iterator<Item = String> + 'a {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string)
}
