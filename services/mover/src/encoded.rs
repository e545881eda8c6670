//! Events that are encoded once, however many watch them, and the route that sends them as they are.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::IntoResponse;
use ferry_api::mover::watch_operation_response::Event;
use ferry_api::mover::{WatchOperationRequest, WatchOperationResponse};
use prost::Message;
use prost::bytes::BufMut;
use tonic::codec::{Codec, EncodeBuf, Encoder};
use tonic::server::Grpc;
use tonic::{Response, Status};
use tonic_prost::ProstDecoder;

use crate::Mover;

#[derive(Clone)]
pub(crate) struct Encoded {
    pub sequence: u64,
    pub is_last: bool,
    bytes: Arc<[u8]>,
}

impl From<WatchOperationResponse> for Encoded {
    fn from(response: WatchOperationResponse) -> Self {
        let is_last = matches!(response.event, Some(Event::Ended(_)));
        Self { sequence: response.sequence, is_last, bytes: response.encode_to_vec().into() }
    }
}

impl Encoded {
    pub fn decode(&self) -> WatchOperationResponse {
        WatchOperationResponse::decode(&*self.bytes).expect("this process has encoded it")
    }
}

/// `WatchOperation`. The generated server would copy and encode each event for each watcher, and with a thousand of
/// them that costs twice as much as the move.
pub(crate) async fn watch_operation(State(mover): State<Mover>, request: Request) -> impl IntoResponse {
    let watch = tower::service_fn(|request: tonic::Request<WatchOperationRequest>| {
        let operations = mover.0.clone();
        async move { operations.watch(request.into_inner()).await.map(Response::new) }
    });
    Grpc::new(AsEncoded).server_streaming(watch, request).await
}

struct AsEncoded;

impl Codec for AsEncoded {
    type Encode = Encoded;
    type Decode = WatchOperationRequest;
    type Encoder = Self;
    type Decoder = ProstDecoder<WatchOperationRequest>;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(Default::default())
    }
}

impl Encoder for AsEncoded {
    type Item = Encoded;
    type Error = Status;

    fn encode(&mut self, event: Encoded, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&event.bytes);
        Ok(())
    }
}
