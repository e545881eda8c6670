//! Answers as lines of JSON: `{"result": MESSAGE}` for each message, and `{"error": ...}` last if the call fails.

use std::convert::Infallible;
use std::error::Error;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use serde::Serialize;
use tonic::Status;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Line<T> {
    Result(T),
    Error { code: String, reason: Option<String>, message: String },
}

pub(crate) fn one(message: &impl Serialize) -> Response {
    respond(encode(Ok(message)).into())
}

pub(crate) fn many<T: Serialize>(messages: impl Stream<Item = Result<T, Status>> + Send + 'static) -> Response {
    respond(Body::from_stream(messages.map(|message| Ok::<_, Infallible>(encode(message)))))
}

pub(crate) fn failure(status: Status) -> Response {
    respond(encode::<()>(Err(status)).into())
}

fn respond(body: Body) -> Response {
    ([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response()
}

fn encode<T: Serialize>(message: Result<T, Status>) -> String {
    let line = message.map_or_else(|status| Line::error(&status), Line::Result);
    match serde_json::to_string(&line) {
        Ok(json) => json + "\n",
        // A later release's enum values have no JSON name here.
        Err(cause) => encode::<()>(Err(Status::internal(format!("{cause}; use a ferry as recent as the services")))),
    }
}

impl<T> Line<T> {
    /// Only a status made on this side, by the transport, has a source, and its own message says little.
    fn error(status: &Status) -> Self {
        let code = format!("{:?}", status.code());
        if let Some(cause) = std::iter::successors(status.source(), |&cause| cause.source()).last() {
            let message = format!("cannot reach the service: {cause}");
            return Self::Error { code, reason: Some("NO_ANSWER".into()), message };
        }
        let message = if status.message().is_empty() { status.code().description() } else { status.message() };
        Self::Error { code, reason: ferry_api::status::reason(status), message: message.to_owned() }
    }
}
