//! The watch behind a mirror.

use std::sync::Arc;
use std::time::Duration;

use ferry_graph::Object;
use tokio::time::sleep;

use super::{Reflection, Shared, version_of};
use crate::Listing;
use crate::watch::Event;

const PAUSE_MILLISECONDS: std::ops::Range<u64> = 200..1000;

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

    /// `None` if it broke.
    async fn watch(&self) -> Option<()> {
        let not_older_than = &self.state().version.to_string();
        let listing = Listing { labels: &self.labels, not_older_than, ..Listing::whole(&self.namespace) };
        let watch = self.cluster.watch(&self.kind, listing).await;
        if let Err(Some(code)) = watch {
            tracing::warn!(kind = %self.kind, code, "a watch was refused");
        }
        watch.ok()?.follow(|event| self.take(&event)).await
    }

    fn take(&self, event: &Event<'_>) -> Option<()> {
        let object = Object::parse(self.kind.clone(), event.object.to_owned()).ok()?;
        let mut state = self.state();
        match event.r#type {
            "ADDED" | "MODIFIED" => state.take_event(object, false),
            "DELETED" => state.take_event(object, true),
            "BOOKMARK" => state.version = state.version.max(version_of(&object)),
            _ => return None,
        }
        Some(())
    }
}
