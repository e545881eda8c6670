//! Why a release or the configuration cannot be read.

/// A place is a path, or a URL without its credentials and its query. No variant holds a token.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The provider with this label is neither configured nor well known.
    #[error("no repository is known for {0}; add one under `providers` in clusterctl.yaml")]
    UnknownProvider(String),
    /// An address has none of the known forms. It is not quoted, as it may hold a password.
    #[error("the address of {of} is not valid: {problem}")]
    Address {
        /// What it should lead to, such as `infrastructure-aws`.
        of: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// This is no semantic version.
    #[error("{0:?} is no version such as v1.2.3")]
    Version(String),
    /// The mover's operator has not listed this place.
    #[error("{0} is not among the repositories that this mover may read; ask its operator to list it")]
    NotAllowed(String),
    /// There is no such file or repository.
    #[error("{0} was not found")]
    NotFound(String),
    /// The repository of the provider with this label is empty.
    #[error("the repository of {0} has no release")]
    NoRelease(String),
    /// The host wants a token, or another one.
    #[error("{place} refused access with HTTP status {status}; check {credential}")]
    Refused {
        /// What was asked for.
        place: String,
        /// 401 or 403.
        status: u16,
        /// What would open it.
        credential: &'static str,
    },
    /// The host's rate limit is used up.
    #[error("the rate limit of {place} is used up; try again {when}, or set {credential} for a higher one")]
    RateLimited {
        /// What was asked for.
        place: String,
        /// Such as `in 90 seconds`.
        when: String,
        /// What would raise the limit.
        credential: &'static str,
    },
    /// A file or an answer is too large.
    #[error("{place} is larger than the limit of {} KiB", .limit >> 10)]
    TooLarge {
        /// What was asked for.
        place: String,
        /// In bytes.
        limit: usize,
    },
    /// Any other failure of a file or a request.
    #[error("cannot read {place}: {problem}")]
    Unreadable {
        /// What was asked for.
        place: String,
        /// What happened.
        problem: String,
    },
    /// clusterctl.yaml is not valid.
    #[error("{place}: {problem}")]
    Config {
        /// Where the file is.
        place: String,
        /// What is wrong in it.
        problem: ferry_providers::Error,
    },
}

impl Error {
    /// Whether the mover's operator has not listed the place.
    pub fn is_not_allowed(&self) -> bool {
        matches!(self, Self::NotAllowed(_))
    }

    pub(crate) fn unreadable(place: impl ToString, problem: impl ToString) -> Self {
        Self::Unreadable { place: place.to_string(), problem: problem.to_string() }
    }
}

/// `None` in place of [`Error::NotFound`].
pub(crate) fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}
