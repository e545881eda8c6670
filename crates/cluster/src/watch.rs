//! One watch request, and its events.

use std::sync::Arc;
use std::time::Duration;

use ferry_graph::{Kind, Object};
use http::header::ACCEPT;
use http::{Method, Request};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use crate::error::is_transient;
use crate::objects::{METADATA, collection_path, encoded};
use crate::status::Status;
use crate::{Cluster, Listing};

/// How long a watch lasts whose caller has no wish of its own.
pub(crate) const WATCH_TIME: Duration = Duration::from_secs(50);
/// A watch that outlasts its timeout by this much has lost its connection.
const GRACE: Duration = Duration::from_secs(10);

/// Why a watch is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchEnd {
    /// The server ended it cleanly.
    Closed,
    /// The connection failed, or the server is in trouble. It may be opened again from the same version.
    Broken,
    /// The events cannot be had: the right or the kind is missing, the version has expired, or an event is unreadable.
    Refused,
}

impl WatchEnd {
    fn of_status(code: u16) -> Self {
        if is_transient(code) || code >= 500 { Self::Broken } else { Self::Refused }
    }
}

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
    /// Makes one watch request, and hands the last body of each deleted object to `deleted`.
    ///
    /// An empty namespace stands for all. `resource_version` must come from a list. It advances with every event and
    /// bookmark, so that the next call misses and repeats nothing, even if this future is dropped. Dropping it is also
    /// the way to stop early: [`Cluster::cancel_on`] has no effect here.
    pub async fn watch_deletions(
        &self,
        kind: &Arc<Kind>,
        namespace: &str,
        resource_version: &mut String,
        timeout: Duration,
        mut deleted: impl FnMut(Object) + Send,
    ) -> WatchEnd {
        let take = |object, is_deleted| {
            if is_deleted {
                deleted(object);
            }
        };
        self.watch_events(kind, Listing::whole(namespace), resource_version, timeout, take).await
    }

    /// The same for every event. `changed` also learns whether the object was deleted.
    pub async fn watch_events(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        resource_version: &mut String,
        timeout: Duration,
        mut changed: impl FnMut(Object, bool) + Send,
    ) -> WatchEnd {
        let listing = Listing { not_older_than: resource_version, ..listing };
        let watch = match self.watch(kind, listing, timeout).await {
            Ok(watch) => watch,
            Err(code) => return code.map_or(WatchEnd::Broken, WatchEnd::of_status),
        };
        let take = |event: Event<'_>| {
            if event.r#type == "ERROR" {
                let status = Status::parse(event.object.get().as_bytes());
                return Err(status.map_or(WatchEnd::Refused, |status| WatchEnd::of_status(status.code)));
            }
            let version = event.resource_version().ok_or(WatchEnd::Refused)?;
            if event.r#type != "BOOKMARK" {
                let object = Object::parse(kind.clone(), event.object.to_owned()).map_err(|_| WatchEnd::Refused)?;
                changed(object, event.r#type == "DELETED");
            }
            *resource_version = version;
            Ok(())
        };
        watch.run(take).await.err().unwrap_or(WatchEnd::Closed)
    }

    /// Watches from the version in `not_older_than`. It must be a list's: on an old etcd, Kubernetes 1.34
    /// fails a watch from "0".
    ///
    /// It is not retried. The error is the status of a refusal that will last. The client's own error is dropped,
    /// since it may quote a credential.
    pub(crate) async fn watch(
        &self,
        kind: &Kind,
        listing: Listing<'_>,
        timeout: Duration,
    ) -> Result<Watch, Option<u16>> {
        let path = collection_path(kind, listing.namespace);
        // The server takes 0 for half an hour or more.
        let seconds = timeout.as_secs().max(1);
        let from =
            format!("resourceVersion={}&labelSelector={}", encoded(listing.not_older_than), encoded(listing.labels));
        let request =
            Request::get(format!("{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&{from}"))
                .header(ACCEPT, if listing.metadata_only { METADATA } else { "application/json" });
        let request = request.body(Vec::new().into()).map_err(|_| None)?;
        let started = Instant::now();
        let deadline = started + timeout + GRACE;
        let session = self.session(deadline).await.map_err(|_| None)?;
        let reply = timeout_at(deadline, session.client.send(request)).await.ok().and_then(Result::ok);
        let status = reply.as_ref().map(|reply| reply.status().as_u16());
        ferry_telemetry::metrics::kubernetes_request(self.name(), &Method::GET, status, started.elapsed());
        if status == Some(401) && session.reject() {
            return Err(None);
        }
        let accepted = reply.filter(|reply| reply.status().is_success()).ok_or(status)?;
        Ok(Watch { body: accepted.into_body(), deadline })
    }
}

impl Event<'_> {
    fn resource_version(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            resource_version: String,
        }
        let item: Item = serde_json::from_str(self.object.get()).ok()?;
        Some(item.metadata.resource_version)
    }
}

impl Watch {
    /// Hands each event to `take`, until the server ends the watch. `None` if it broke, or if `take` says so.
    pub async fn follow(self, mut take: impl FnMut(Event<'_>) -> Option<()>) -> Option<()> {
        self.run(|event| take(event).ok_or(WatchEnd::Refused)).await.ok()
    }

    /// `Ok` if the server ended the watch. A parser's error is dropped, since it may quote an object.
    async fn run(mut self, mut take: impl FnMut(Event<'_>) -> Result<(), WatchEnd>) -> Result<(), WatchEnd> {
        let mut line = Vec::new();
        while let Some(frame) = timeout_at(self.deadline, self.body.frame()).await.map_err(|_| WatchEnd::Broken)? {
            let data = frame.map_err(|_| WatchEnd::Broken)?.into_data().unwrap_or_default();
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    take(serde_json::from_slice(&line).map_err(|_| WatchEnd::Refused)?)?;
                    line.clear();
                }
            }
        }
        // A proxy can end the stream cleanly in the middle of an event.
        if line.is_empty() { Ok(()) } else { Err(WatchEnd::Broken) }
    }
}
