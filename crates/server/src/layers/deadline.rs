//! Ends a call at its caller's deadline, stream included, and passes the deadline on to the calls made for it.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use ferry_api::deadline::{timeout_of, within};
use ferry_api::status::error;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::time::{Instant, timeout_at};
use tonic::{Code, Status};

use super::Refusal;

/// tonic has a timer of its own, which answers CANCELLED and does not bound a stream. This one must come first.
const HEAD_START: Duration = Duration::from_millis(20);

pub(super) async fn enforce(request: Request, next: Next) -> Result<Response, Refusal> {
    let Some(timeout) = timeout_of(request.headers()) else { return Ok(next.run(request).await) };
    let deadline = Instant::now() + timeout;
    let early = deadline - HEAD_START.min(timeout / 2);
    let response = timeout_at(early, within(deadline, next.run(request))).await.map_err(|_| exceeded())?;
    let has_ended = response.headers().contains_key("grpc-status");
    Ok(if has_ended { response } else { response.map(|body| until(deadline, body)) })
}

fn until(deadline: Instant, body: Body) -> Body {
    let frames = futures::stream::unfold(Some(body), move |body| async move {
        let mut body = body?;
        match timeout_at(deadline, body.frame()).await {
            Ok(frame) => Some((frame?, Some(body))),
            Err(_) => Some((Ok(Frame::trailers(exceeded().into_http::<()>().into_parts().0.headers)), None)),
        }
    });
    Body::new(StreamBody::new(frames))
}

fn exceeded() -> Status {
    error(Code::DeadlineExceeded, "DEADLINE_EXCEEDED", "the caller's deadline has passed", &[])
}
