//! Reads a call's one message, and lets the call pass only if the service's policy allows that message.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::{Extension, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use bytes::{Buf, Bytes, BytesMut};
use ferry_api::status::{error, invalid};
use futures::TryStreamExt;
use tonic::{Code, Status};

use super::{Gate, Refusal};
use crate::quota::{Slot, exhausted};
use crate::{Caller, entries};

/// They tell only what `proto/` does, so an identity is enough.
const REFLECTION: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
/// Before a message come a byte that says whether it is compressed, and its length.
const PREFIX: usize = 5;
/// With one entry for this many bytes of the size limit, a decoded request is about as large as that limit.
const BYTES_PER_ENTRY: usize = 64;
const READ_LIMIT: Duration = Duration::from_secs(10);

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
    let reserve = |size| gate.bytes.take_many(caller.name(), size);
    let (frame, _held_until_answered) = first_frame(body, gate.policy.largest_request, READ_LIMIT, reserve).await?;
    let most = gate.policy.largest_request / BYTES_PER_ENTRY;
    if entries::count(head.uri.path(), &frame[PREFIX..]) > most {
        return Err(
            exhausted("REQUEST_TOO_LARGE", format!("the request has over {most} fields and list entries")).into()
        );
    }
    gate.policy.check(method, caller, frame.slice(PREFIX..)).await?;
    Ok(next.run(Request::from_parts(head, frame.into())).await)
}

/// A message is refused by its prefix, before it is read, if it is too large or `reserve` has no room for it.
async fn first_frame(
    body: Body,
    limit: usize,
    patience: Duration,
    reserve: impl FnOnce(usize) -> Result<Slot, Status>,
) -> Result<(Bytes, Slot), Status> {
    let (mut chunks, mut frame) = (body.into_data_stream(), BytesMut::new());
    let reading = async move {
        fill(&mut frame, &mut chunks, PREFIX).await?;
        let length = (&frame[1..]).get_u32() as usize;
        if frame[0] != 0 {
            return Err(Status::unimplemented("send the request uncompressed"));
        } else if length > limit {
            let message = format!("the request has {length} bytes, and the limit is {limit}");
            return Err(exhausted("REQUEST_TOO_LARGE", message));
        }
        let slot = reserve(PREFIX + length)?;
        frame.reserve((PREFIX + length).saturating_sub(frame.len()));
        fill(&mut frame, &mut chunks, PREFIX + length).await?;
        Ok((frame.freeze().slice(..PREFIX + length), slot))
    };
    tokio::time::timeout(patience, reading).await.map_err(|_| {
        let message = format!("the request did not arrive within {} seconds", patience.as_secs());
        error(Code::DeadlineExceeded, "REQUEST_TOO_SLOW", message, &[])
    })?
}

async fn fill(frame: &mut BytesMut, chunks: &mut BodyDataStream, length: usize) -> Result<(), Status> {
    while frame.len() < length {
        let chunk = chunks.try_next().await.ok().flatten();
        frame.extend_from_slice(&chunk.ok_or_else(|| invalid("request", "it ends before its message does"))?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::{FutureExt, StreamExt, stream};

    use super::*;
    use crate::quota::Slots;

    const TWO: &[u8] = b"\0\0\0\0\x03one\0\0\0\0\x03two";
    const HOUR: Duration = Duration::from_secs(3600);

    async fn read(body: Body, patience: Duration, budget: &Slots) -> Result<Bytes, Code> {
        let read = first_frame(body, 3, patience, |size| budget.take_many("ada", size)).await;
        read.map(|(frame, _)| frame).map_err(|status| status.code())
    }

    async fn read_bytewise(bytes: &'static [u8]) -> Result<Bytes, Code> {
        let chunks = stream::iter(bytes.chunks(1).map(Ok::<_, Infallible>));
        read(Body::from_stream(chunks), HOUR, &Slots::of_bytes(100)).await
    }

    #[tokio::test]
    async fn a_handler_gets_the_message_that_was_checked_and_nothing_after_it() {
        assert_eq!(read_bytewise(TWO).await.unwrap(), TWO[..8]);
        assert_eq!(read(TWO.into(), HOUR, &Slots::of_bytes(8)).await.unwrap(), TWO[..8]);
        assert_eq!(read_bytewise(&TWO[..7]).await, Err(Code::InvalidArgument));
        assert_eq!(read_bytewise(b"\0\0\0\0\x04").await, Err(Code::ResourceExhausted));
        assert_eq!(read_bytewise(b"\x01\0\0\0\0").await, Err(Code::Unimplemented));
    }

    #[tokio::test]
    async fn an_unfinished_request_counts_in_full_against_its_caller_and_is_not_awaited_for_ever() {
        let unfinished = || Body::from_stream(stream::iter([Ok::<_, Infallible>(&TWO[..6])]).chain(stream::pending()));
        let budget = Slots::of_bytes(15);
        let mut first = Box::pin(read(unfinished(), HOUR, &budget));
        assert!((&mut first).now_or_never().is_none());
        assert_eq!(read(TWO.into(), HOUR, &budget).await, Err(Code::ResourceExhausted));
        drop(first);
        assert_eq!(read(unfinished(), Duration::ZERO, &budget).await, Err(Code::DeadlineExceeded));
        assert!(budget.take_many("ada", 15).is_ok());
    }
}
