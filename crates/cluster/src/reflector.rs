//! A copy in memory of one kind's objects in one namespace, kept current by a single watch.

mod state;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use ferry_graph::{Kind, Object};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use self::state::State;
pub use self::state::{Projection, version_of};
use crate::watch::{Event, WATCH_TIME};
use crate::{Cluster, Error, Listing};

const PAUSE_MILLISECONDS: std::ops::Range<u64> = 200..1000;

/// A copy that may be a moment behind. Its watch ends when it is dropped.
pub struct Reflector<P: Projection = ()> {
    shared: Arc<Shared<P>>,
    _watch: AbortOnDropHandle<()>,
}

struct Shared<P: Projection> {
    cluster: Cluster,
    kind: Arc<Kind>,
    namespace: String,
    labels: String,
    state: Mutex<State<P>>,
}

impl<P: Projection> Reflector<P> {
    /// Lists the objects that match a label selector, and follows them from then on.
    pub async fn start(
        cluster: &Cluster,
        kind: Arc<Kind>,
        namespace: &str,
        labels: &str,
        projection: P,
    ) -> Result<Self, Error> {
        let state = Mutex::new(State::new(projection));
        let shared = Arc::new(Shared {
            cluster: cluster.clone(),
            kind,
            namespace: namespace.into(),
            labels: labels.into(),
            state,
        });
        shared.list().await?;
        Ok(Self { _watch: AbortOnDropHandle::new(tokio::spawn(shared.clone().follow())), shared })
    }

    /// Lists again. Afterwards it has every write that was made before the call.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.shared.list().await
    }

    /// One object.
    pub fn get(&self, name: &str) -> Option<P::Image> {
        self.shared.state().images.get(name).map(|(_, image)| image.clone())
    }

    /// Every object, in no order.
    pub fn all(&self) -> Vec<P::Image> {
        self.shared.state().images.values().map(|(_, image)| image.clone()).collect()
    }

    /// Takes a version that the caller has read or written, ahead of the watch.
    pub fn offer(&self, name: &str, version: u64, image: P::Image) {
        let mut state = self.shared.state();
        if version > state.version {
            state.set(name, version, Some(image));
        }
    }

    /// Waits for a later version of an object than the given one. `None` means that it has been deleted since.
    pub async fn newer_than(&self, name: &str, version: u64) -> Option<P::Image> {
        loop {
            let mut woken = {
                let mut state = self.shared.state();
                if let Some(answer) = state.newer_than(name, version) {
                    return answer;
                }
                state.waiters.entry(name.into()).or_default().subscribe()
            };
            // Dropping the sender is the signal.
            let _ = woken.changed().await;
        }
    }
}

impl<P: Projection> Shared<P> {
    fn state(&self) -> MutexGuard<'_, State<P>> {
        self.state.lock().expect("no code panics while it holds a reflector")
    }

    async fn list(&self) -> Result<(), Error> {
        let seen = self.state().version;
        let listing = Listing { labels: &self.labels, ..Listing::whole(&self.namespace) };
        let parse = |json: &serde_json::value::RawValue| Object::parse(self.kind.clone(), json.to_owned()).map(Some);
        let (objects, version) = self.cluster.list_with_version(&self.kind, listing, parse).await?;
        self.state().take_list(objects, version.parse().unwrap_or_default(), seen);
        Ok(())
    }

    async fn follow(self: Arc<Self>) {
        loop {
            let ended_well = self.watch().await.is_some();
            sleep(Duration::from_millis(fastrand::u64(PAUSE_MILLISECONDS))).await;
            // A list repairs whatever broke the watch, such as a version that has expired, or says what is wrong.
            if !ended_well && let Err(error) = self.list().await {
                tracing::warn!(%error, "a watch is down");
            }
        }
    }

    /// `None` if it broke.
    async fn watch(&self) -> Option<()> {
        let not_older_than = &self.state().version.to_string();
        let listing = Listing { labels: &self.labels, not_older_than, ..Listing::whole(&self.namespace) };
        let watch = self.cluster.watch(&self.kind, listing, WATCH_TIME).await;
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
