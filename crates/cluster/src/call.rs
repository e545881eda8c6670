//! What a request is, apart from its attempts.

use std::time::Duration;

use http::Method;

use crate::redaction::Redaction;

/// A webhook looks other objects up in a cache, which may be a moment behind the write before.
const DENIAL_TIMEOUT: Duration = Duration::from_secs(4);

/// One request, which may be sent several times.
pub(crate) struct Call {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub body: Vec<u8>,
    /// Completes "cannot …" in an error.
    pub action: String,
    pub writes: bool,
    /// For how long a webhook's denial is retried, at most.
    pub denial_timeout: Duration,
    pub redaction: Redaction,
}

impl Call {
    pub fn new(method: Method, path: String, action: String) -> Self {
        let writes = method != Method::GET;
        Self {
            method,
            path,
            accept: "application/json",
            body: Vec::new(),
            action,
            writes,
            denial_timeout: if writes { DENIAL_TIMEOUT } else { Duration::ZERO },
            redaction: Redaction::default(),
        }
    }
}
