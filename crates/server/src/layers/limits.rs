//! Holds each caller to its rate, and to its number of open calls and streams.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;

use super::{Gate, Refusal};
use crate::Caller;

pub(super) async fn admit(
    State(gate): State<Arc<Gate>>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    gate.rate.take(caller.name(), Instant::now())?;
    let slot = gate.calls.take(caller.name())?;
    let holding_the_slot = move |frame| {
        let _held_until_the_stream_ends = &slot;
        frame
    };
    Ok(next.run(request).await.map(|body| Body::new(body.map_frame(holding_the_slot))))
}
