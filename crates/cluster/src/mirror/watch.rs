//! The watch behind a mirror.

use std::sync::Arc;
use std::time::Duration;

use ferry_graph::Object;
use http::{Method, Request};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::{Reflection, Shared, version_of};
use crate::objects::{collection_path, encoded};

/// The server ends a watch after this long. One that stays silent for longer has lost its connection.
const WATCH_SECONDS: u64 = 50;
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS + 10);
const PAUSE_MILLISECONDS: std::ops::Range<u64> = 200..1000;

#[derive(Deserialize)]
struct Event {
    r#type: String,
    object: Box<RawValue>,
}

impl<R: Reflection> Shared<R> {
    pub(super) async fn follow(self: Arc<Self>) {
        loop {
            let ended_well = self.watch().await.is_some();
            sleep(Duration::from_millis(fastrand::u64(PAUSE_MILLISECONDS))).await;
            // A list mends whatever broke the watch, such as a version that has expired, or says what is wrong.
            if !ended_well && let Err(error) = self.list().await {
                tracing::warn!(%error, "a watch is down");
            }
        }
    }

    /// `None` if it broke. The cause is dropped, since it may quote an object.
    async fn watch(&self) -> Option<()> {
        let (path, labels) = (collection_path(&self.kind, &self.namespace), encoded(&self.labels));
        let from = format!("resourceVersion={}&labelSelector={labels}", self.state().version);
        let uri = format!("{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&{from}");
        let request = Request::get(uri).body(Vec::new().into()).ok()?;
        let started = Instant::now();
        let reply = timeout(SILENCE, self.cluster.client.send(request)).await.ok().and_then(Result::ok);
        let status = reply.as_ref().map(|reply| reply.status().as_u16());
        ferry_telemetry::metrics::kubernetes_request(self.cluster.name(), &Method::GET, status, started.elapsed());
        let reply = reply?;
        if !reply.status().is_success() {
            tracing::warn!(kind = %self.kind, code = reply.status().as_u16(), "a watch was refused");
            return None;
        }
        let (mut body, mut line) = (reply.into_body(), Vec::new());
        while let Some(frame) = timeout(SILENCE, body.frame()).await.ok()? {
            for piece in frame.ok()?.into_data().unwrap_or_default().split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    self.take(serde_json::from_slice(&line).ok()?)?;
                    line.clear();
                }
            }
        }
        Some(())
    }

    fn take(&self, event: Event) -> Option<()> {
        let object = Object::parse(self.kind.clone(), event.object).ok()?;
        let mut state = self.state();
        match event.r#type.as_str() {
            "ADDED" | "MODIFIED" => state.take_event(object, false),
            "DELETED" => state.take_event(object, true),
            "BOOKMARK" => state.version = state.version.max(version_of(&object)),
            _ => return None,
        }
        Some(())
    }
}
