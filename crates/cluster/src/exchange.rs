//! Sends one request and reads its whole reply, for as long as bytes keep coming.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, Method, Request};
use http_body_util::BodyExt;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use crate::call::Call;

/// In bytes a second. A request's progress cannot be seen, so it gets the time that such a link would need.
const SLOWEST_UPLOAD: usize = 32 << 10;

pub(crate) struct Reply {
    pub code: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoReply {
    #[error("silence")]
    Silence,
    #[error(transparent)]
    Failed(#[from] kube::Error),
}

impl From<Elapsed> for NoReply {
    fn from(_: Elapsed) -> Self {
        Self::Silence
    }
}

pub(crate) async fn exchange(
    client: &kube::Client,
    call: &Call,
    silence: Duration,
    compresses: bool,
) -> Result<Reply, NoReply> {
    let content = if call.method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder()
        .method(&call.method)
        .uri(&call.path)
        .header(ACCEPT, call.accept)
        // An API server compresses only replies above 128 KiB.
        .header(ACCEPT_ENCODING, if compresses { "gzip" } else { "identity" })
        .header(CONTENT_TYPE, content)
        .body(call.body.clone().into())
        .map_err(kube::Error::HttpError)?;
    let upload = Duration::from_secs((call.body.len() / SLOWEST_UPLOAD) as u64);
    let (head, mut body) = timeout(upload + silence, client.send(request)).await??.into_parts();
    // Collecting the frames and then joining them would hold a long list twice.
    let mut bytes = Vec::new();
    while let Some(frame) = timeout(silence, body.frame()).await? {
        bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
    }
    if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
        let packed = std::mem::take(&mut bytes);
        MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).map_err(kube::Error::ReadEvents)?;
    }
    Ok(Reply { code: head.status.as_u16(), headers: head.headers, body: bytes.into() })
}
