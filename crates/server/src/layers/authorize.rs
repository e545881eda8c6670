//! Reads a call's one message, and lets the call pass only if the service's policy allows that message.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use bytes::{Bytes, BytesMut};
use ferry_api::status::invalid;
use futures::TryStreamExt;
use tonic::Status;

use super::{Gate, Refusal};
use crate::Caller;
use crate::quota::exhausted;

/// They tell only what `proto/` does, so an identity is enough.
const REFLECTION: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
/// Before a message come a byte that says whether it is compressed, and its length.
const PREFIX: usize = 5;

pub(super) async fn apply_policy(
    State(gate): State<Arc<Gate>>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if REFLECTION.contains(&request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let (head, body) = request.into_parts();
    let other_service = || Status::unimplemented(format!("this is {}", gate.policy.service));
    let method = gate.policy.method(head.uri.path()).ok_or_else(other_service)?;
    let frame = first_frame(body, gate.policy.largest_request).await?;
    gate.policy.check(method, caller, frame.slice(PREFIX..)).await?;
    Ok(next.run(Request::from_parts(head, frame.into())).await)
}

/// One that is too large is refused by its prefix, before it is read.
async fn first_frame(body: Body, limit: usize) -> Result<Bytes, Status> {
    let (mut chunks, mut frame) = (body.into_data_stream(), BytesMut::new());
    loop {
        if let Some(&[compressed, ref length @ ..]) = frame.first_chunk::<PREFIX>() {
            let length = u32::from_be_bytes(*length) as usize;
            if compressed != 0 {
                return Err(Status::unimplemented("send the request uncompressed"));
            } else if length > limit {
                let message = format!("the request has {length} bytes, and the limit is {limit}");
                return Err(exhausted("REQUEST_TOO_LARGE", message));
            } else if frame.len() >= PREFIX + length {
                return Ok(frame.freeze().slice(..PREFIX + length));
            }
        }
        let chunk = chunks.try_next().await.ok().flatten();
        frame.extend_from_slice(&chunk.ok_or_else(|| invalid("request", "it ends before its message does"))?);
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use tonic::Code;

    use super::*;

    async fn read_bytewise(bytes: &'static [u8]) -> Result<Bytes, Code> {
        let chunks = futures::stream::iter(bytes.chunks(1).map(Ok::<_, Infallible>));
        first_frame(Body::from_stream(chunks), 3).await.map_err(|status| status.code())
    }

    #[tokio::test]
    async fn a_handler_gets_the_message_that_was_checked_and_nothing_after_it() {
        let two = b"\0\0\0\0\x03one\0\0\0\0\x03two";
        assert_eq!(read_bytewise(two).await.unwrap(), two[..8]);
        assert_eq!(first_frame(two[..].into(), 3).await.unwrap(), two[..8]);
        assert_eq!(read_bytewise(&two[..7]).await, Err(Code::InvalidArgument));
        assert_eq!(read_bytewise(b"\0\0\0\0\x04").await, Err(Code::ResourceExhausted));
        assert_eq!(read_bytewise(b"\x01\0\0\0\0").await, Err(Code::Unimplemented));
    }
}
