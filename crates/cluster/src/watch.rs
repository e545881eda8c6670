//! One watch request, and its events.

use std::time::Duration;

use ferry_graph::Kind;
use http::header::ACCEPT;
use http::{Method, Request};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use crate::objects::{METADATA, collection_path, encoded};
use crate::{Cluster, Listing};

/// The server ends a watch after this long. One that outlasts that has lost its connection.
const WATCH_TIME: Duration = Duration::from_secs(50);
const GRACE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub(crate) struct Event<'a> {
    pub r#type: &'a str,
    #[serde(borrow)]
    pub object: &'a RawValue,
}

/// A watch that the server has accepted.
pub(crate) struct Watch {
    body: Body,
    deadline: Instant,
}

impl Cluster {
    /// Watches from the version in `not_older_than`. It must be a list's: on an old etcd, Kubernetes 1.34
    /// fails a watch from "0".
    ///
    /// It is not retried. The error is the status of a refusal, if there was one.
    pub(crate) async fn watch(&self, kind: &Kind, listing: Listing<'_>) -> Result<Watch, Option<u16>> {
        let (path, seconds) = (collection_path(kind, listing.namespace), WATCH_TIME.as_secs());
        let from =
            format!("resourceVersion={}&labelSelector={}", encoded(listing.not_older_than), encoded(listing.labels));
        let request =
            Request::get(format!("{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&{from}"))
                .header(ACCEPT, if listing.metadata_only { METADATA } else { "application/json" });
        let request = request.body(Vec::new().into()).map_err(|_| None)?;
        let started = Instant::now();
        let deadline = started + WATCH_TIME + GRACE;
        let reply = timeout_at(deadline, self.client.send(request)).await.ok().and_then(Result::ok);
        let status = reply.as_ref().map(|reply| reply.status().as_u16());
        ferry_telemetry::metrics::kubernetes_request(self.name(), &Method::GET, status, started.elapsed());
        let accepted = reply.filter(|reply| reply.status().is_success()).ok_or(status)?;
        Ok(Watch { body: accepted.into_body(), deadline })
    }
}

impl Watch {
    /// Hands each event to `take`, until the server ends the watch. `None` if it broke, or if `take` says so. The cause
    /// is dropped, since it may quote an object.
    pub async fn follow(mut self, mut take: impl FnMut(Event<'_>) -> Option<()>) -> Option<()> {
        let mut line = Vec::new();
        while let Some(frame) = timeout_at(self.deadline, self.body.frame()).await.ok()? {
            for piece in frame.ok()?.into_data().unwrap_or_default().split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    take(serde_json::from_slice(&line).ok()?)?;
                    line.clear();
                }
            }
        }
        Some(())
    }
}
